"""Rebuilding trees from some of their splits."""

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.layout import Array, Job, Trees
from gpuforest.kernels.rules import sums


def rebuild(trees: Trees, splits: Array, job: Job) -> Trees:
    """The trees that end at the first unmarked node of each path, bit for bit as a grower would leave them."""
    n_trees, n_rows, largest = len(trees.keys), len(job.targets), np.diff(trees.first_node).max()
    most_leaves = n_trees + np.count_nonzero(splits)
    room = trees._replace(
        first_node=np.zeros(n_trees + 1, np.int64),
        first_leaf=np.zeros(n_trees + 1, np.int64),
        left=np.empty(2 * most_leaves, np.int32),
        feature=np.zeros(2 * most_leaves, np.int32),
        threshold=np.zeros(2 * most_leaves),
        missing_left=np.zeros(2 * most_leaves, np.bool_),
        first_member=np.zeros(most_leaves + 1, np.int64),
        members=np.empty((len(trees.members) + 1, 2), np.int32),
        leaf_weight=np.empty(most_leaves),
        leaf_value=np.empty((most_leaves, trees.leaf_value.shape[1])),
    )
    _copy_nodes(trees, splits, np.empty((largest, 2), np.int64), room)
    _sort_members(trees.members, np.zeros((n_rows, 2), np.int32), np.empty(largest + 1, np.int64), room)
    _sum_leaves(room, job.row_weight, job.targets.ravel())
    n_nodes, n_leaves = room.first_node[-1], room.first_leaf[-1]
    return room._replace(
        **{name: getattr(room, name)[:n_nodes] for name in ("left", "feature", "threshold", "missing_left")},
        first_member=room.first_member[: n_leaves + 1],
        members=room.members[:-1],
        leaf_weight=room.leaf_weight[:n_leaves],
        leaf_value=room.leaf_value[:n_leaves],
    )


@kernel
def _copy_nodes(trees: Trees, splits: Array, pending: Array, out: Trees) -> None:
    """A subtree's members are adjacent, so a new leaf's end where those of its last old leaf do."""
    for tree in range(len(trees.keys)):
        old_root, new_root, first_leaf = trees.first_node[tree], out.first_node[tree], out.first_leaf[tree]
        pending[0, 0], pending[0, 1] = old_root, new_root
        n_nodes, n_leaves, n_pending = 1, 0, 1
        while n_pending:
            n_pending -= 1
            old, new = pending[n_pending, 0], pending[n_pending, 1]
            if splits[old]:
                out.left[new], out.feature[new] = n_nodes, trees.feature[old]
                out.threshold[new], out.missing_left[new] = trees.threshold[old], trees.missing_left[old]
                for side in range(1, -1, -1):
                    pending[n_pending, 0] = old_root + trees.left[old] + side
                    pending[n_pending, 1] = new_root + n_nodes + side
                    n_pending += 1
                n_nodes += 2
            else:
                while trees.left[old] >= 0:
                    old = old_root + trees.left[old] + 1
                out.left[new] = ~n_leaves
                n_leaves += 1
                last_leaf = trees.first_leaf[tree] + ~trees.left[old]
                out.first_member[first_leaf + n_leaves] = trees.first_member[last_leaf + 1]
        out.first_node[tree + 1], out.first_leaf[tree + 1] = new_root + n_nodes, first_leaf + n_leaves


@kernel
def _sort_members(members: Array, by_row: Array, cursors: Array, out: Trees) -> None:
    """Put each leaf's members in the order of their rows. `by_row` holds a row's cursor and its draws.

    Rows outside the bag have cursor 0, which stays on the spare last member, so that the loop needs no branch.
    """
    for tree in range(len(out.keys)):
        cursors[0] = len(members)
        for cursor in range(1, out.first_leaf[tree + 1] - out.first_leaf[tree] + 1):
            leaf = out.first_leaf[tree] + cursor - 1
            cursors[cursor] = out.first_member[leaf]
            for i in range(out.first_member[leaf], out.first_member[leaf + 1]):
                by_row[members[i, 0], 0], by_row[members[i, 0], 1] = cursor, members[i, 1]
        for row in range(len(by_row)):
            cursor = by_row[row, 0]
            out.members[cursors[cursor], 0], out.members[cursors[cursor], 1] = row, by_row[row, 1]
            cursors[cursor] += cursor > 0
            by_row[row, 0] = 0


@kernel
def _sum_leaves(trees: Trees, row_weight: Array, targets: Array) -> None:
    width = trees.leaf_value.shape[1]
    for tree in range(len(trees.keys)):
        weights = row_weight[trees.weighting[tree]]
        for leaf in range(trees.first_leaf[tree], trees.first_leaf[tree + 1]):
            rows = sums.Rows(trees.members, trees.first_member[leaf], trees.first_member[leaf + 1], weights)
            for column in range(width):
                weight, mean = sums.weight_and_mean(rows, targets, width, column)
                trees.leaf_weight[leaf], trees.leaf_value[leaf, column] = weight, mean
