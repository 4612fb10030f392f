"""Reading a forest for a block of rows. `leaves` and `tree_weights` are (trees, rows)."""

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.cpu.simd import lowest_bit, pointer
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import uint64

_WALKERS = 16  # rows that descend a tree together, so that their memory accesses overlap


def route(trees: Trees, X: Array) -> Array:
    """The leaf that each row reaches in each tree, numbered through the whole forest."""
    leaves = np.empty((len(trees.weighting), len(X)), np.int64)
    _route(trees, X, leaves)
    return leaves


@kernel
def _route(trees: Trees, X: Array, leaves: Array) -> None:
    n_rows, n_features = X.shape
    for tree in range(len(leaves)):
        root = trees.first_node[tree]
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


def average(leaves: Array, tree_weights: Array, values: Array) -> Array:
    """The weighted mean over trees of the leaves' `values`."""
    means = np.zeros((leaves.shape[1], values.shape[1]))
    _average(leaves, tree_weights, values, means)
    return means


@kernel
def _average(leaves: Array, tree_weights: Array, values: Array, sums: Array) -> None:
    n_rows, n_columns = sums.shape
    for tree in range(len(leaves)):
        for row in range(n_rows):
            weight = rules.tree_weight(tree_weights, tree, row)
            value = pointer(values, leaves[tree, row] * n_columns)
            if n_columns == 1:
                sums[row, 0] += weight * value[0]
            else:
                for column in range(n_columns):
                    sums[row, column] += weight * value[column]
    for row in range(n_rows):
        total = rules.total_tree_weight(tree_weights, row, len(leaves))
        for column in range(n_columns):
            sums[row, column] /= total


def spread_weights(
    trees: Trees, row_weight: Array, leaves: Array, tree_weights: Array, places: Array, widest: int
) -> tuple[Array, Array, Array]:
    """Each row's weights on the training rows as CSR parts, with training row i in column `places[i]`.

    No row has more than `widest` entries.
    """
    most = widest * leaves.shape[1]
    data, columns, starts = np.empty(most), np.empty(most, np.int32), np.zeros(leaves.shape[1] + 1, np.int64)
    sums, marks = np.zeros(len(places)), np.zeros(len(places) // 64 + 1, np.uint64)
    _spread_weights(trees, row_weight, leaves, tree_weights, places, (sums, marks), (data, columns, starts))
    return data[: starts[-1]], columns[: starts[-1]], starts


@kernel
def _spread_weights(
    trees: Trees,
    row_weight: Array,
    leaves: Array,
    tree_weights: Array,
    places: Array,
    scratch: tuple[Array, Array],
    out: tuple[Array, Array, Array],
) -> None:
    sums, marks, place_of = pointer(scratch[0], 0), scratch[1], pointer(places, 0)
    data, columns, starts = out
    n_entries = 0
    for row in range(leaves.shape[1]):
        total = rules.total_tree_weight(tree_weights, row, len(leaves))
        for tree in range(len(leaves)):
            say = rules.tree_weight(tree_weights, tree, row)
            if say > 0:
                leaf = leaves[tree, row]
                weights = pointer(row_weight, trees.weighting[tree] * row_weight.shape[1])
                share = say / total / trees.leaf_weight[leaf]
                members = trees.members[trees.first_member[leaf] : trees.first_member[leaf + 1]]
                for i in range(len(members)):
                    place = uint64(place_of[members[i, 0]])
                    sums[place] += rules.row_share(members, i, weights, share)
                    marks[place >> uint64(6)] |= uint64(1) << (place & uint64(63))
        for word in range(len(marks)):  # the marks give the columns in order, without a sort
            bits, marks[word] = marks[word], 0
            while bits:
                column = 64 * word + lowest_bit(bits)
                data[n_entries], columns[n_entries], sums[column] = sums[column], column, 0
                n_entries += 1
                bits &= bits - uint64(1)
        starts[row + 1] = n_entries


@kernel
def find_quantiles(data: Array, starts: Array, levels: Array, positions: Array) -> None:
    """For each CSR row and rising level, the position in `data` at which the weights reach the level."""
    for row in range(len(positions)):
        rules.quantile_positions(data, starts[row], starts[row + 1], levels, positions[row])
