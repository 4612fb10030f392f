"""Sums along the paths that a block of rows has taken. See `cpu.paths`.

A thread for each path lists its nodes, in the order in which the CPU adds them. A stable sort by row and slot then
leaves a short run of terms for each sum, so the work follows the length of the paths and not the number of slots.
"""

from typing import NamedTuple

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda.copying import download
from gpuforest.kernels.cuda.ordered_sums import find_runs
from gpuforest.kernels.cuda.runtime import free_memory, rawkernel, thread_number
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import leaves
from gpuforest.kernels.rules.scalars import int32, int64

_MOST_TERMS = 2**24  # listed at once
_FEW_TERMS = 2**17  # are not worth asking the driver how much memory is free
_BYTES_PER_TERM = 128  # with the sort's copies, and room to spare


class _Paths(NamedTuple):
    ends: Array  # (trees, rows)
    parents: Array
    slots: Array
    n_paths: int
    n_rows: int
    n_slots: int


class _Terms(NamedTuple):
    """The terms `first` to `stop` of all paths. Each is the values of a node, times a weight."""

    cells: Array  # int32: row * slots + slot
    nodes: Array
    weights: Array
    first: int
    stop: int


def sum_paths(ends: Array, tree_weights: Array, parents: Array, slots: Array, values: Array, n_slots: int) -> Array:
    n_rows, n_columns = ends.shape[1], values.shape[1]
    paths, lengths = _Paths(ends, parents, slots, ends.size, n_rows, n_slots), cp.empty(ends.size, np.int64)
    _count_terms.on_threads(paths.n_paths, paths, tree_weights, lengths)
    stops, sums = cp.cumsum(lengths), cp.zeros((n_rows * n_slots, n_columns))
    n_terms = int(download(stops[-1:])[0])
    most = _FEW_TERMS if n_terms <= _FEW_TERMS else max(1, min(_MOST_TERMS, free_memory() // _BYTES_PER_TERM))
    for first in range(0, n_terms, most):
        size = min(most, n_terms - first)
        terms = _Terms(cp.empty(size, np.int32), cp.empty(size, np.int64), cp.empty(size), first, first + size)
        _list_terms_of_paths.on_threads(paths.n_paths, paths, tree_weights, stops, terms)
        order, bounds = find_runs(terms.cells)
        _add_runs.on_threads((len(bounds) - 1) * n_columns, terms, order, bounds, values, sums, n_columns)
    return sums.reshape(n_rows, n_slots, n_columns)


def _row_and_weight(paths: _Paths, tree_weights: Array, path: int) -> tuple[int, float]:
    tree = path // paths.n_rows
    row = path - tree * paths.n_rows
    return row, leaves.tree_weight(tree_weights, tree, row)


@rawkernel
def _count_terms(paths: _Paths, tree_weights: Array, lengths: Array) -> None:
    path = thread_number()
    if path < paths.n_paths:
        _row, weight = _row_and_weight(paths, tree_weights, path)
        node, length = paths.ends[path], int64(0)
        while node >= 0 and weight > 0:
            length += int64(paths.slots[node] >= 0)
            node = paths.parents[node]
        lengths[path] = length


@rawkernel
def _list_terms_of_paths(paths: _Paths, tree_weights: Array, stops: Array, terms: _Terms) -> None:
    path = thread_number()
    if path < paths.n_paths and stops[path] > terms.first:
        row, weight = _row_and_weight(paths, tree_weights, path)
        node, term, stop = paths.ends[path], stops[path - 1] if path > 0 else int64(0), min(stops[path], terms.stop)
        while term < stop:
            slot = paths.slots[node]
            if slot >= 0 and term >= terms.first:
                terms.cells[term - terms.first] = int32(row * paths.n_slots + slot)
                terms.nodes[term - terms.first] = node
                terms.weights[term - terms.first] = weight
            term += int64(slot >= 0)
            node = paths.parents[node]


@rawkernel
def _add_runs(terms: _Terms, order: Array, bounds: Array, values: Array, sums: Array, n_columns: int) -> None:
    run = thread_number() // n_columns
    column = thread_number() - run * n_columns
    if run + 1 < len(bounds):
        cell = terms.cells[order[bounds[run]]]
        total = sums[cell, column]
        for i in range(bounds[run], bounds[run + 1]):
            total += terms.weights[order[i]] * values[terms.nodes[order[i]], column]
        sums[cell, column] = total
