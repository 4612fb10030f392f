"""Averaging the leaves that a block of rows has reached. `leaves` and `tree_weights` are (trees, rows)."""

import cupy as cp

from gpuforest.kernels.cuda.reductions import WARP
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import float64, int64

_THREADS = 2 * WARP  # small blocks spread a few rows over several multiprocessors
_UNROLLED = 8  # trees whose loads are under way together


def average(leaves: Array, tree_weights: Array, values: Array) -> Array:
    """The weighted mean over trees of the leaves' `values`."""
    means = cp.empty((leaves.shape[1], values.shape[1]))
    _average.on_blocks(-(-means.size // _THREADS), _THREADS, leaves, tree_weights, values, means, values.shape[1])
    return means


@rawkernel
def _average(leaves: Array, tree_weights: Array, values: Array, means: Array, n_columns: int) -> None:
    """A thread owns one column of a row and takes the trees in turn, so it sums as the CPU does."""
    row = thread_number() // n_columns
    column = thread_number() - row * n_columns
    if row < len(means):
        total, tree = float64(0), int64(0)
        while tree + _UNROLLED <= len(leaves):
            for k in range(_UNROLLED):
                total += _weighted_value(leaves, tree_weights, values, tree + k, row, column)
            tree += _UNROLLED
        for remaining in range(tree, len(leaves)):
            total += _weighted_value(leaves, tree_weights, values, remaining, row, column)
        means[row, column] = total / rules.total_tree_weight(tree_weights, row, len(leaves))


def _weighted_value(leaves: Array, tree_weights: Array, values: Array, tree: int, row: int, column: int) -> float:
    return rules.tree_weight(tree_weights, tree, row) * values[leaves[tree, row], column]
