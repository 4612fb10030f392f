"""The gain of each split, in float64 from the real targets, and the importances that follow from it."""

import numpy as np
from scipy.special import rel_entr

from gpuforest.engine.criteria import ChannelMap
from gpuforest.engine.forest import Forest
from gpuforest.engine.trees import slice_trees, tree_of_node
from gpuforest.kernels.cpu.nodes import summarize_nodes
from gpuforest.kernels.layout import Trees

_BLOCK_CELLS = 2**21


def split_gains(trees: Trees, mapping: ChannelMap) -> np.ndarray:
    """For each node that splits, the drop in weight times impurity, in the units of the channels."""
    weights, means = np.empty(len(trees.left)), np.empty((len(trees.left), len(mapping.columns)))
    summarize_nodes(trees, np.ascontiguousarray(mapping.apply(trees.leaf_value)), weights, means)
    splits = np.flatnonzero(trees.left >= 0)
    tree = tree_of_node(trees)[splits]
    left = trees.first_node[tree] + trees.left[splits]
    quadratic, entropy = slice(mapping.n_quadratic), slice(mapping.n_quadratic, None)

    drops = np.empty((len(splits), means.shape[1]))
    gap = means[left, quadratic] - means[left + 1, quadratic]
    drops[:, quadratic] = gap**2 * (weights[left] / weights[splits] * weights[left + 1])[:, None]
    drops[:, entropy] = sum(
        weights[child, None] * rel_entr(means[child, entropy], means[splits, entropy]) / np.log(2)
        for child in (left, left + 1)
    )
    return np.maximum((drops * trees.factors[tree]).sum(axis=1), 0)


def impurity_importances(forest: Forest) -> np.ndarray:
    """Each feature's share of a tree's gain, averaged over the trees that gained anything."""
    whole, total = forest.trees, np.zeros(forest.n_features)
    step = max(1, _BLOCK_CELLS * forest.n_trees // whole.leaf_value.size)
    for start in range(0, forest.n_trees, step):
        trees = slice_trees(whole, start, start + step)
        gains, splits = split_gains(trees, forest.channel_map), trees.left >= 0
        tree = tree_of_node(trees)[splits]
        tree_gain = np.bincount(tree, gains)[tree]
        shares = np.divide(gains, tree_gain, out=np.zeros_like(gains), where=tree_gain > 0)
        total += np.bincount(trees.feature[splits], shares, forest.n_features)
    return total / total.sum() if total.any() else total
