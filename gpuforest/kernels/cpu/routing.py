"""The leaf that each row reaches in each tree.

Rows *walk* down a large tree. A small one is *swept*: every split is tested on a vector of rows, and moves
those that wait at its node. That does ten times the tests, but many at once and with no loads to wait for.
"""

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.cpu.simd import advance, load, pointer, repeat, store
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import uint8

_WALKERS = 16  # rows that descend a tree together, so that their memory accesses overlap
_LANES, _SWEPT_ROWS = 32, 256
_SWEPT_NODES = 256  # a node's number must fit a byte
_SWEPT_FEATURES = 1024  # the rows are transposed first, and should stay in cache


def route(trees: Trees, X: Array) -> Array:
    """(trees, rows), numbered through the whole forest."""
    n_trees, (n_rows, n_features) = len(trees.weighting), X.shape
    leaves = np.empty((n_trees, n_rows), np.int64)
    small = len(trees.left) < _SWEPT_NODES * n_trees and n_features <= min(_SWEPT_FEATURES, 16 * n_trees)
    sweep = small and n_rows >= _LANES and not np.isnan(X).any()
    if sweep:
        _sweep(trees, X, np.zeros((n_features, _SWEPT_ROWS + 8)), np.empty(_SWEPT_ROWS, np.uint8), leaves)
    _walk(trees, X, _SWEPT_NODES if sweep else 0, leaves)
    return leaves


@kernel
def _sweep(trees: Trees, X: Array, columns: Array, at: Array, leaves: Array) -> None:
    n_rows, n_features = X.shape
    for start in range(0, n_rows, _SWEPT_ROWS):
        size = min(_SWEPT_ROWS, n_rows - start)
        for i in range(size):
            for column in range(n_features):
                columns[column, i] = X[start + i, column]
        for tree in range(len(leaves)):
            root = trees.first_node[tree]
            n_nodes, left = trees.first_node[tree + 1] - root, pointer(trees.left, root)
            if n_nodes >= _SWEPT_NODES:
                continue
            store(at, 0, repeat(uint8(0), _SWEPT_ROWS))
            for node in range(n_nodes):  # children come after their parents
                if left[node] >= 0:
                    x = pointer(columns, trees.feature[root + node] * columns.shape[1])
                    here, child = repeat(uint8(node), _LANES), repeat(uint8(left[node]), _LANES)
                    threshold = repeat(trees.threshold[root + node], _LANES)
                    for i in range(0, size, _LANES):
                        store(at, i, advance(load(at, i, _LANES), here, child, load(x, i, _LANES), threshold))
            reached, first_leaf = pointer(leaves, tree * n_rows + start), trees.first_leaf[tree]
            for i in range(size):
                reached[i] = first_leaf + ~left[at[i]]


@kernel
def _walk(trees: Trees, X: Array, least_nodes: int, leaves: Array) -> None:
    n_rows, n_features = X.shape
    for tree in range(len(leaves)):
        root = trees.first_node[tree]
        if trees.first_node[tree + 1] - root < least_nodes:
            continue
        left, feature = pointer(trees.left, root), pointer(trees.feature, root)
        threshold, missing_left = pointer(trees.threshold, root), pointer(trees.missing_left, root)
        for start in range(0, n_rows, _WALKERS):
            size, at = min(_WALKERS, n_rows - start), pointer(leaves, tree * n_rows + start)
            rows = pointer(X, start * n_features)
            for i in range(size):
                at[i] = 0
            arrived = 0
            while arrived >= 0:
                arrived = -1
                for i in range(size):
                    node = at[i]
                    child, x = left[node], rows[i * n_features + feature[node]]
                    below = child + rules.value_goes_right(x, node, threshold, missing_left)
                    at[i] = below ^ ((below ^ node) & (child >> 31))  # a leaf keeps its row, without a branch
                    arrived &= child
            for i in range(size):
                at[i] = trees.first_leaf[tree] + ~left[at[i]]
