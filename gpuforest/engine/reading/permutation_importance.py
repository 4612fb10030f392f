"""Breiman's permutation importance: each tree's error on the rows that it did not draw, with a feature shuffled."""

import numpy as np

from gpuforest.engine.devices import Device
from gpuforest.engine.grown.forest import Forest
from gpuforest.kernels.cpu.reading.permuting import add_shuffling_losses


def shuffling_losses(
    forest: Forest,
    leaf_values: np.ndarray,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    seed: int,
    host: Device,
) -> np.ndarray:
    """(trees with rows to shuffle, features): the rise in the tree's mean squared error."""
    trees = forest.trees._replace(leaf_value=np.ascontiguousarray(leaf_values))
    X, targets, bags = np.ascontiguousarray(X), np.array(targets, order="C"), trees.first_member[trees.first_leaf]

    def shuffle(tree: int) -> np.ndarray | None:
        unseen = (forest.row_weight[trees.weighting[tree]] > 0) & (weights > 0)
        unseen[trees.members[bags[tree] : bags[tree + 1], 0]] = False
        rows, losses = np.flatnonzero(unseen), np.zeros(forest.n_features)
        if len(rows) < 2:
            return None
        sample = rows, np.random.default_rng([seed, tree]).permutation(rows), weights[rows] / weights[rows].sum()
        add_shuffling_losses(trees, tree, X, targets, sample, np.full(forest.n_features, -1), losses)
        return losses

    return np.array([losses for losses in host.map(shuffle, range(forest.n_trees)) if losses is not None])
