"""How a block of threads shares out the members of the leaves that one row has reached.

The block takes `THREADS` trees at a time, and numbers their leaves' members one after another. Each thread then
takes every `THREADS`-th of these *entries*, so all have the same work whatever the sizes of the leaves:

    tree     0      1  2            ends = [3, 4, 9]
    entry    0 1 2  3  4 5 6 7 8
"""

from typing import NamedTuple

import cupy as cp
from cupyx import jit

from gpuforest.kernels.cuda.reductions import THREADS, block_sums
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import float64, int32, int64

# `spans` in shared memory has three parts, each with a number for each tree.
_END = 0  # where its entries end
_MEMBER = THREADS  # added to an entry, this gives the member
_WEIGHTS = 2 * THREADS  # where its line of `row_weight` starts
SPANS_SIZE = 3 * THREADS
_HALVINGS = THREADS.bit_length() - 1


class Reached(NamedTuple):
    """The leaves that rows have reached, and what is needed to weigh their members."""

    leaves: Array  # (trees, rows)
    total_tree_weight: Array  # (rows,)
    first_member: Array  # these three as in `Trees`
    leaf_weight: Array
    weighting: Array
    row_weight: Array  # (weightings, training rows)
    n_trees: int
    n_rows: int
    n_training: int


def reached_leaves(trees: Trees, row_weight: Array, leaves: Array, tree_weights: Array) -> Reached:
    n_trees, n_rows = leaves.shape
    totals = cp.empty(n_rows)
    _total_tree_weights.on_threads(n_rows, tree_weights, n_trees, totals)
    of_forest = trees.first_member, trees.leaf_weight, trees.weighting, cp.ascontiguousarray(row_weight)
    return Reached(cp.ascontiguousarray(leaves), totals, *of_forest, n_trees, n_rows, row_weight.shape[1])


@rawkernel
def _total_tree_weights(tree_weights: Array, n_trees: int, totals: Array) -> None:
    row = thread_number()
    if row < len(totals):
        totals[row] = rules.total_tree_weight(tree_weights, row, n_trees)


def number_entries(
    reached: Reached, tree_weights: Array, row: int, first_tree: int, spans: Array, shares: Array
) -> int:
    """Fill `spans` and the leaves' `shares` for the trees from `first_tree` on, and count their entries.

    Every thread must call this. Its first barrier lets them finish with the trees before.
    """
    thread = int32(jit.threadIdx.x)
    tree = first_tree + int64(thread)
    start, size, weights, share = int64(0), int64(0), int64(0), float64(0)
    if tree < reached.n_trees and rules.tree_weight(tree_weights, tree, row) > 0:
        leaf = reached.leaves[tree * reached.n_rows + row]
        start = reached.first_member[leaf]
        size = reached.first_member[leaf + 1] - start
        weights = int64(reached.weighting[tree]) * reached.n_training
        share = rules.tree_weight(tree_weights, tree, row) / reached.total_tree_weight[row] / reached.leaf_weight[leaf]
    before, n_entries = block_sums(size)
    spans[_END + thread] = before + size
    spans[_MEMBER + thread] = start - before
    spans[_WEIGHTS + thread] = weights
    shares[thread] = share
    jit.syncthreads()
    return n_entries


def tree_of_entry(entry: int, spans: Array) -> int:
    """Counted from the `first_tree` of `number_entries`."""
    tree = int32(0)
    for halving in range(_HALVINGS):
        step = (THREADS // 2) >> halving
        if spans[_END + tree + step - 1] <= entry:
            tree += step
    return tree


def member_of_entry(entry: int, tree: int, spans: Array) -> int:
    return spans[_MEMBER + tree] + entry


def member_share(reached: Reached, members: Array, member: int, tree: int, spans: Array, shares: Array) -> float:
    """The member's part in the row's prediction."""
    return rules.row_share(members, member, reached.row_weight + spans[_WEIGHTS + tree], shares[tree])
