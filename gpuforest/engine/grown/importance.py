"""The gain of each split, in float64 from the real targets, and the importances that follow from it."""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr, xlog1py

from gpuforest.engine.grown.criteria import ChannelMap
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import bag_draws, slice_trees, summarize, tree_of_node
from gpuforest.engine.grown.whitening import whiten
from gpuforest.kernels.cpu.reading.nodes import count_candidates
from gpuforest.kernels.layout import Trees
from gpuforest.kernels.rules.scores import GAUSSIAN, HELLINGER, LEAST_VARIANCE, POISSON

_BLOCK_CELLS = 2**21


def _leaf_channels(trees: Trees, mapping: ChannelMap, row_weight: np.ndarray) -> np.ndarray:
    """(leaves, channels): the weighted means."""
    if not mapping.values.size:
        return mapping.apply(trees.leaf_value)
    values, (rows, draws) = mapping.values, trees.members.T
    tree = np.repeat(np.arange(len(trees.keys)), np.diff(trees.first_member[trees.first_leaf]))
    weights = draws * row_weight[trees.weighting[tree], rows]
    if mapping.n_whitened:
        by_tree = whiten(values, mapping.n_whitened, bag_draws(trees, len(values)), row_weight[trees.weighting])
        values, rows = by_tree.reshape(-1, values.shape[1]), rows + tree * len(values)
    leaves = sparse.csr_array((weights, rows, trees.first_member), shape=(len(trees.leaf_weight), len(values)))
    return leaves @ values / trees.leaf_weight[:, None]


def poisson_deviance(counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Half the deviance, in a form that keeps its digits when the two are large and close."""
    excess = counts - means
    share = np.divide(excess, means, out=np.zeros_like(excess), where=means > 0)
    return xlog1py(counts, np.maximum(share, np.nextafter(-1, 0))) - excess


def _divergence(child: np.ndarray, parent: np.ndarray, score: int) -> np.ndarray:
    """(splits, channels): a child's part of the gain per unit of its weight. Pairs repeat their half."""
    if score == POISSON:
        return poisson_deviance(child, parent)
    if score not in (HELLINGER, GAUSSIAN):
        return rel_entr(child, parent) / np.log(2)
    if score == HELLINGER:
        half = child[:, 1::2] * (np.sqrt(child[:, ::2]) - np.sqrt(parent[:, ::2]))
    else:
        narrow, wide = (
            np.maximum(moments[:, 1::2] - moments[:, ::2] ** 2, LEAST_VARIANCE) for moments in (child, parent)
        )
        half = np.log(wide / narrow) / 4
    return np.repeat(half, 2, axis=1)


def split_gains(trees: Trees, mapping: ChannelMap, row_weight: np.ndarray) -> np.ndarray:
    """For each node that splits, the drop in weight times impurity, in the units of the channels."""
    weights, means = summarize(trees, _leaf_channels(trees, mapping, row_weight))
    splits = np.flatnonzero(trees.left >= 0)
    tree = tree_of_node(trees)[splits]
    left = trees.first_node[tree] + trees.left[splits]
    quadratic, other = slice(mapping.n_quadratic), slice(mapping.n_quadratic, None)

    drops = np.empty((len(splits), means.shape[1]))
    gap = means[left, quadratic] - means[left + 1, quadratic]
    drops[:, quadratic] = gap**2 * (weights[left] / weights[splits] * weights[left + 1])[:, None]
    drops[:, other] = sum(
        weights[child, None] * _divergence(means[child, other], means[splits, other], mapping.score)
        for child in (left, left + 1)
    )
    return (drops * trees.factors[tree]).sum(axis=1)


def impurity_importances(forest: Forest) -> np.ndarray:
    """Each feature's share of a tree's gain, averaged over the trees that gained anything."""
    whole, mapping, total = forest.trees, forest.channel_map, np.zeros(forest.n_features)
    cells = len(whole.left) * len(mapping.columns) // forest.n_trees + mapping.values.size
    step = max(1, _BLOCK_CELLS // cells)
    for start in range(0, forest.n_trees, step):
        trees = slice_trees(whole, start, start + step)
        gains, splits = np.maximum(split_gains(trees, mapping, forest.row_weight), 0), trees.left >= 0
        tree = tree_of_node(trees)[splits]
        tree_gain = np.bincount(tree, gains)[tree]
        shares = np.divide(gains, tree_gain, out=np.zeros_like(gains), where=tree_gain > 0)
        total += np.bincount(trees.feature[splits], shares, forest.n_features)
    return total / total.sum() if total.any() else total


def frequency_importances(forest: Forest) -> np.ndarray:
    """How often each feature was chosen, over how often a node that split drew it; 0 if none did."""
    trees, drawn = forest.trees, np.zeros(forest.n_features, np.int64)
    count_candidates(trees, np.empty(np.diff(trees.first_node).max(), np.uint64), drawn)
    return np.bincount(trees.feature[trees.left >= 0], minlength=forest.n_features) / np.maximum(drawn, 1)
