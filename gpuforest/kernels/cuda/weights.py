"""Rows' weights on the training rows, in time and memory that follow the members of their leaves.

A *cell* is a row and a place, numbered `row * training rows + place`. Its terms are added in the order of the trees.
"""

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.copying import download
from gpuforest.kernels.cuda.members import (
    SPANS_SIZE,
    Reached,
    member_of_entry,
    member_share,
    number_entries,
    reached_leaves,
    tree_of_entry,
)
from gpuforest.kernels.cuda.ordered_sums import find_runs
from gpuforest.kernels.cuda.reductions import THREADS
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint64

_UNTOUCHED = -1.0


def spread_weights(
    trees: Trees, row_weight: Array, leaves: Array, tree_weights: Array, places: Array, widest: int
) -> tuple[Array, Array, Array]:
    """Each row's weights on the training rows as CSR parts, with training row i in column `places[i]`.

    `widest` is the most members that a row reaches, or the number of training rows if that is less.
    """
    reached = reached_leaves(trees, row_weight, leaves, tree_weights)
    if widest < reached.n_training:
        cells, sums = _sum_sorted(reached, trees.members, tree_weights, places, widest)
    else:
        cells, sums = _sum_dense(reached, trees.members, tree_weights, places)
    columns, starts = cp.empty(len(cells), np.int32), cp.empty(reached.n_rows + 1, np.int64)
    _split_cells.on_threads(len(cells) + 1, cells, reached.n_training, columns, starts)
    return sums, columns, starts


def _sum_sorted(
    reached: Reached, members: Array, tree_weights: Array, places: Array, widest: int
) -> tuple[Array, Array]:
    room, n_listed = reached.n_rows * widest, cp.zeros(1, np.uint64)
    cells, terms = cp.empty(room, np.int64), cp.empty(room)
    _list_terms.on_blocks(reached.n_rows, THREADS, reached, members, tree_weights, places, n_listed, cells, terms)
    cells = cells[: int(download(n_listed)[0])]
    narrow = reached.n_rows * reached.n_training <= np.iinfo(np.int32).max  # which halves the passes of the sort
    order, bounds = find_runs(cells.astype(np.int32) if narrow else cells)
    run_cells, sums = cp.empty(len(bounds) - 1, np.int64), cp.empty(len(bounds) - 1)
    _sum_runs.on_threads(len(sums), cells, terms, order, bounds, run_cells, sums)
    return run_cells, sums


@rawkernel
def _list_terms(
    reached: Reached, members: Array, tree_weights: Array, places: Array, n_listed: Array, cells: Array, terms: Array
) -> None:
    """Rows are listed in any order, but each row's trees in theirs."""
    spans = jit.shared_memory(int64, SPANS_SIZE)
    shares = jit.shared_memory(float64, THREADS)
    start = jit.shared_memory(int64, 1)
    row, thread = int64(jit.blockIdx.x), int64(jit.threadIdx.x)
    for first_tree in range(0, reached.n_trees, THREADS):
        n_entries = number_entries(reached, tree_weights, row, first_tree, spans, shares)
        if thread == 0:
            start[0] = int64(jit.atomic_add(n_listed, 0, uint64(n_entries)))
        jit.syncthreads()
        for entry in range(thread, n_entries, THREADS):
            tree = tree_of_entry(entry, spans)
            member = member_of_entry(entry, tree, spans)
            cells[start[0] + entry] = row * reached.n_training + int64(places[members[member, 0]])
            terms[start[0] + entry] = member_share(reached, members, member, tree, spans, shares)


@rawkernel
def _sum_runs(cells: Array, terms: Array, order: Array, bounds: Array, run_cells: Array, sums: Array) -> None:
    run = thread_number()
    if run < len(sums):
        total = float64(0)
        for i in range(bounds[run], bounds[run + 1]):
            total += terms[order[i]]
        sums[run] = total
        run_cells[run] = cells[order[bounds[run]]]


def _sum_dense(reached: Reached, members: Array, tree_weights: Array, places: Array) -> tuple[Array, Array]:
    """For rows that reach more members than there are training rows, a sum for every cell is the smaller."""
    sums = cp.full(reached.n_rows * reached.n_training, _UNTOUCHED)
    _add_terms.on_blocks(reached.n_rows, THREADS, reached, members, tree_weights, places, sums)
    cells = cp.flatnonzero(sums != _UNTOUCHED)
    return cells, sums.take(cells)


@rawkernel
def _add_terms(reached: Reached, members: Array, tree_weights: Array, places: Array, sums: Array) -> None:
    """Threads fetch their terms together, and add them a tree at a time. A leaf holds a row once, so none collide."""
    spans = jit.shared_memory(int64, SPANS_SIZE)
    shares = jit.shared_memory(float64, THREADS)
    row, thread = int64(jit.blockIdx.x), int64(jit.threadIdx.x)
    for first_tree in range(0, reached.n_trees, THREADS):
        n_entries = number_entries(reached, tree_weights, row, first_tree, spans, shares)
        for first in range(0, n_entries, THREADS):
            last = min(first + THREADS, n_entries) - 1
            entry = min(first + thread, last)
            tree = tree_of_entry(entry, spans)
            member = member_of_entry(entry, tree, spans)
            cell = row * reached.n_training + int64(places[members[member, 0]])
            term = member_share(reached, members, member, tree, spans, shares)
            for turn in range(tree_of_entry(first, spans), tree_of_entry(last, spans) + 1):
                if tree == turn and first + thread <= last:
                    sums[cell] = max(sums[cell], float64(0)) + term
                jit.syncthreads()


@rawkernel
def _split_cells(cells: Array, n_training: int, columns: Array, starts: Array) -> None:
    """The cells rise. Each starts the rows after that of the cell before it, up to its own."""
    i = thread_number()
    if i <= len(cells):
        row = len(starts) - 1
        if i < len(cells):
            row = cells[i] // n_training
            columns[i] = int32(cells[i] - row * n_training)
        before = cells[i - 1] if i > 0 else int64(-1)
        while row * n_training > before:
            starts[row] = i
            row -= 1


def find_quantiles(data: Array, starts: Array, levels: Array, positions: Array) -> None:
    """For each CSR row and rising level, the position in `data` at which the weights reach the level."""
    _find_quantiles.on_threads(len(positions), data, starts, levels, positions)


@rawkernel
def _find_quantiles(data: Array, starts: Array, levels: Array, positions: Array) -> None:
    """One thread takes a whole row, because no other order of the running sum rounds as the CPU's does."""
    row = thread_number()
    if row < len(positions):
        rules.quantile_positions(data, starts[row], starts[row + 1], levels, positions[row])
