"""Choosing the splits of grown trees that stay."""

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.cpu.growing.heap import drop_first, offer
from gpuforest.kernels.layout import Array, Trees


def take_best_first(trees: Trees, gains: Array, max_leaves: int) -> Array:
    """Whether each node splits, if each tree always makes its best possible split until it has `max_leaves`."""
    splits, largest = np.zeros(len(gains), np.bool_), np.diff(trees.first_node).max()
    _take_best_first(trees, gains, max_leaves, np.empty((2, largest), np.int64), np.empty(largest), splits)
    return splits


@kernel
def _take_best_first(trees: Trees, gains: Array, max_leaves: int, room: Array, met_gains: Array, splits: Array) -> None:
    """`met` lists the nodes by their numbers in the heap."""
    heap, met = room[0], room[1]
    for tree in range(len(trees.keys)):
        root = first = trees.first_node[tree]
        n_met, n_new, size = 0, 1, 0
        for _ in range(max_leaves - 1):
            for node in range(first, first + n_new):
                if trees.left[node] >= 0:
                    met[n_met], met_gains[n_met] = node, gains[node]
                    size, n_met = offer(heap, size, n_met, met_gains), n_met + 1
            if not size:
                break
            splits[met[heap[0]]] = True
            first, n_new = root + trees.left[met[heap[0]]], 2
            size = drop_first(heap, size, met_gains)


@kernel
def drop_unprofitable(trees: Trees, profits: Array, splits: Array) -> None:
    """Unmark the splits whose best subtree makes no profit. `profits` starts as each split's own."""
    for tree in range(len(trees.keys)):
        root = trees.first_node[tree]
        for node in range(trees.first_node[tree + 1] - 1, root - 1, -1):  # children come after their parent
            if splits[node]:
                left = root + trees.left[node]
                profits[node] += profits[left] + profits[left + 1]
                splits[node] = profits[node] > 0
            if not splits[node]:
                profits[node] = 0
