"""Thresholds for readers that round features to float32 before they compare them, as scikit-learn's trees do."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuforest.engine.devices import choose_device
from gpuforest.engine.float_blocks import rows_to_route
from gpuforest.engine.grown.trees import parent_of_node
from gpuforest.kernels.layout import Trees

_LOW_BITS = np.uint64(2**16 - 1)
_MOST_LOST = 0.01  # of a tree's weight. Large tables always have a few pairs of values that float32 merges.
_SAMPLE = np.arange(48) * (5**0.5 - 1) / 2 % 1  # places in a table, spread evenly but without a period
_CHANCE_ROWS = 4  # of those; among thousands of features, some have a pair or two that float32 merges
_NOISE = 1e-9  # of a feature's range. Smaller gaps are rounding errors, as between 0.3 and 0.1 + 0.2.


class Cuts(NamedTuple):
    """What a tree's nodes do not tell of their thresholds."""

    are_random: bool
    merged_features: Sequence[int]


def find_merged_features(X: Any) -> list[int]:
    """The features in which float32 makes common values equal, such as the dates 20240103 and 20240104.

    A lone split between two such values looks like any other, so only the training rows can show it.
    """
    if np.can_cast(X.dtype, np.float32):
        return []
    rows = np.unique((_SAMPLE * X.shape[0]).astype(np.intp)) if X.shape[0] > len(_SAMPLE) else slice(None)
    values = np.sort(rows_to_route(X[rows], choose_device("cpu", 1)).T)
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
        merges = (rounded[:, 1:] == rounded[:, :-1]) & (values[:, 1:] != values[:, :-1])
        merged = []
        for feature in np.flatnonzero(merges.any(axis=1)).tolist():
            column = values[feature]
            is_real = merges[feature] & (np.diff(column) > _NOISE * (np.nanmax(column) - column[0]))
            if np.isin(rounded[feature], rounded[feature, 1:][is_real]).sum() > min(_CHANCE_ROWS, len(column) / 2):
                merged.append(feature)
    return merged


def float32_thresholds(tree: Trees, node_weights: np.ndarray, cuts: Cuts) -> np.ndarray:
    """For each node of one tree. Raises ValueError if float32 would make it another tree.

    All values that round to the same float32 as the threshold must go one way. They go left, as the middle of a gap
    does: on a grid, that is the likeliest of them. A random cut knows no grid, and stays where it is.
    No threshold is lowered, because treelite compares float64 features as they are.
    """
    exact = tree.threshold
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
    is_between_float32s = exact.view(np.uint64) & _LOW_BITS == 0  # so it came from such features, and parts them
    is_kept = cuts.are_random | is_between_float32s | np.isinf(nearest)
    thresholds = np.where(is_kept, exact, np.maximum(exact, nearest))
    is_on_merged_feature = (tree.left >= 0) & np.isin(tree.feature, cuts.merged_features)
    _refuse_merged_splits(tree, is_on_merged_feature | _repeats_a_split_above(tree, thresholds), node_weights)
    return thresholds


def _repeats_a_split_above(tree: Trees, thresholds: np.ndarray) -> np.ndarray:
    """For each node, whether float32 cannot tell its split from one above it, so that no row reaches one side."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    highest_left = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    tests = tree.feature.astype(np.int64) << 32 | highest_left.view(np.uint32)
    splits = np.flatnonzero(tree.left >= 0)
    _, test_of_split, counts = np.unique(tests[splits], return_inverse=True, return_counts=True)
    splits = splits[counts[test_of_split] > 1]
    parents, is_merged, above = parent_of_node(tree), np.zeros(len(tests), bool), splits
    while len(splits := splits[parents[above] >= 0]):
        above = parents[above][parents[above] >= 0]
        is_merged[splits] |= (tests[above] == tests[splits]) & (tree.threshold[above] != tree.threshold[splits])
    return is_merged


def _refuse_merged_splits(tree: Trees, is_merged: np.ndarray, node_weights: np.ndarray) -> None:
    left = tree.left[is_merged]
    lost = np.bincount(tree.feature[is_merged], np.minimum(node_weights[left], node_weights[left + 1]))
    if lost.sum() > _MOST_LOST * node_weights[0]:
        raise ValueError(
            f"scikit-learn's trees read features as float32, which cannot tell apart the values of feature "
            f"{lost.argmax()} that this tree splits. Centre and scale that feature, and fit again."
        )
