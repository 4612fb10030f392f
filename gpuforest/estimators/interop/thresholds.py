"""Thresholds for readers that round features to float32 before they compare them, as scikit-learn's trees do."""

import numpy as np

from gpuforest.engine.trees import parent_of_node
from gpuforest.kernels.layout import Trees

_LOW_BITS = np.uint64(2**16 - 1)
_MOST_LOST = 0.01  # of a tree's weight. Large tables always have a few pairs of values that float32 merges.


def float32_thresholds(tree: Trees, node_weights: np.ndarray, random_cuts: bool) -> np.ndarray:
    """For each node of one tree. Raises ValueError if float32 would make it another tree.

    All values that round to the same float32 as the threshold must go one way. They go left, as the middle of a gap
    does: on a grid, that is the likeliest of them. A random cut knows no grid, and stays where it is.
    No threshold is lowered, because treelite compares float64 features as they are.
    """
    exact = tree.threshold
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
    is_between_float32s = exact.view(np.uint64) & _LOW_BITS == 0  # so it came from such features, and parts them
    is_kept = random_cuts | is_between_float32s | np.isinf(nearest)
    thresholds = np.where(is_kept, exact, np.maximum(exact, nearest))
    _refuse_merged_splits(tree, thresholds, node_weights)
    return thresholds


def _refuse_merged_splits(tree: Trees, thresholds: np.ndarray, node_weights: np.ndarray) -> None:
    """A split that float32 cannot tell from one above it has a side that no row reaches."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    highest_left = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    tests = tree.feature.astype(np.int64) << 32 | highest_left.view(np.uint32)
    splits = np.flatnonzero(tree.left >= 0)
    _, test_of_split, counts = np.unique(tests[splits], return_inverse=True, return_counts=True)
    splits = splits[counts[test_of_split] > 1]
    if not len(splits):
        return
    parents, is_merged, above = parent_of_node(tree), np.zeros(len(tests), bool), splits
    while len(splits := splits[parents[above] >= 0]):
        above = parents[above][parents[above] >= 0]
        is_merged[splits] |= (tests[above] == tests[splits]) & (tree.threshold[above] != tree.threshold[splits])
    left = tree.left[is_merged]
    lost = np.bincount(tree.feature[is_merged], np.minimum(node_weights[left], node_weights[left + 1]))
    if lost.sum() > _MOST_LOST * node_weights[0]:
        raise ValueError(
            f"scikit-learn's trees read features as float32, which cannot tell apart the values of feature "
            f"{lost.argmax()} that this tree splits. Centre and scale that feature, and fit again."
        )
