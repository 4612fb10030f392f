"""From the splits that were noted to the arrays that the CPU would have grown.

A split's place needs no sorting. In depth-first order it comes after one split for each leaf to the left of its
members, and after the ancestors at which its path turned left.
"""

from typing import NamedTuple

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.copying import upload
from gpuforest.kernels.cuda.growing import nodes
from gpuforest.kernels.cuda.growing.batch import TARGETS_AT, WEIGHTS_AT, Batch, per_tree, plan_of
from gpuforest.kernels.cuda.growing.moments import moments_by_block
from gpuforest.kernels.cuda.growing.nodes import Growth, leaf_line
from gpuforest.kernels.cuda.reductions import THREADS, thread_in_block
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array, Job, Trees
from gpuforest.kernels.rules.scalars import float64, int32, int64
from gpuforest.kernels.rules.sums import Rows, weight_and_mean

LARGE_LEAF = 512  # a leaf with more members gets a block for each of its values
_LEAF_BLOCKS = 1024


class _Leaves(NamedTuple):
    tree: Array
    large: Array  # the number of large leaves, and then those leaves


def finish_trees(
    batch: Batch, growth: Growth, jobs: list[Job], members: Array, bag_starts: Array
) -> tuple[Trees, Array]:
    leaves_before = cp.cumsum(growth.is_used, out=growth.is_used)
    n_trees, n_leaves = len(batch.plans), int(leaves_before[-1])
    n_nodes = 2 * n_leaves - n_trees
    trees = Trees(
        first_node=cp.empty(n_trees + 1, np.int64),
        first_leaf=cp.empty(n_trees + 1, np.int64),
        left=cp.empty(n_nodes, np.int32),
        feature=cp.empty(n_nodes, np.int32),
        threshold=cp.empty(n_nodes),
        missing_left=cp.empty(n_nodes, np.bool_),
        first_member=cp.empty(n_leaves + 1, np.int64),
        members=members,
        leaf_weight=cp.empty(n_leaves),
        leaf_value=cp.empty((n_leaves, batch.n_targets)),
        keys=upload(np.concatenate([job.keys for job in jobs])),
        max_features=upload(per_tree(jobs, [job.limits.max_features for job in jobs], np.int32)),
        weighting=upload(np.concatenate([job.weighting for job in jobs])),
        factors=batch.factors,
    )
    most_large = len(members) // (LARGE_LEAF + 1)
    leaves = _Leaves(cp.empty(n_leaves, np.int32), cp.zeros(1 + most_large, np.int32))
    gains = cp.empty(n_nodes)
    _write_nodes.on_threads(len(growth.splits), growth, leaves_before, bag_starts, trees, leaves, gains)
    _summarize_small_leaves.on_threads(trees.leaf_value.size, batch, trees, members, leaves, n_leaves)
    n_blocks = min(most_large * batch.n_targets, _LEAF_BLOCKS)
    _summarize_large_leaves.on_blocks(n_blocks, THREADS, batch, trees, members, leaves)
    return trees, gains


@rawkernel
def _write_nodes(
    growth: Growth, leaves_before: Array, bag_starts: Array, trees: Trees, leaves: _Leaves, gains: Array
) -> None:
    """A thread for each line of the splits. It writes its split, and those of its children that are leaves."""
    number = thread_number()
    if number + 1 >= len(leaves_before) or leaves_before[number + 1] == leaves_before[number]:
        return
    split = growth.splits + number * nodes.SPLIT_SIZE
    tree = split[nodes.TREE]
    trees.first_member[leaves_before[number]] = int64(split[nodes.MIDDLE])
    leaves.tree[leaves_before[number]] = tree
    first_leaf = leaves_before[leaf_line(growth, tree, bag_starts[tree])]
    root = 2 * int64(first_leaf) - tree
    if split[nodes.START] == split[nodes.MIDDLE]:
        end = leaves_before[leaf_line(growth, tree + 1, split[nodes.STOP])]
        trees.first_leaf[tree], trees.first_node[tree] = int64(first_leaf), root
        if end == first_leaf + 1:
            _write_leaf(trees, root, 0)
        if tree + 2 == len(bag_starts):
            trees.first_leaf[tree + 1], trees.first_node[tree + 1] = int64(end), 2 * int64(end) - tree - 1
            trees.first_member[end] = growth.n_members
        return

    start = leaf_line(growth, tree, split[nodes.START])
    left_leaf = leaves_before[start] - first_leaf
    right_leaf = leaves_before[number] - first_leaf
    order = left_leaf + (split[nodes.TURNS] >> 1)
    place = max(2 * order - 1, 0)  # of a left child, which follows its parent, or of the root
    if split[nodes.TURNS] & 1:
        parent = growth.splits + int64(start) * nodes.SPLIT_SIZE
        parent_leaf = leaves_before[leaf_line(growth, tree, parent[nodes.START])] - first_leaf
        place = 2 * (parent_leaf + (parent[nodes.TURNS] >> 1)) + 2
    _write_split(trees, root + place, 2 * order + 1, split, growth.thresholds[number])
    gains[root + place] = growth.gains[number]
    if right_leaf == left_leaf + 1:
        _write_leaf(trees, root + 2 * order + 1, left_leaf)
    if leaves_before[leaf_line(growth, tree, split[nodes.STOP])] - first_leaf == right_leaf + 1:
        _write_leaf(trees, root + 2 * order + 2, right_leaf)


def _write_split(trees: Trees, node: int, left: int, split: Array, threshold: float) -> None:
    trees.left[node], trees.feature[node] = left, split[nodes.FEATURE]
    trees.threshold[node], trees.missing_left[node] = threshold, split[nodes.MISSING_GOES_LEFT] > 0


def _write_leaf(trees: Trees, node: int, leaf: int) -> None:
    trees.left[node], trees.feature[node] = -1 - leaf, int32(0)
    trees.threshold[node], trees.missing_left[node] = float64(0), False


def _summarize(
    batch: Batch, trees: Trees, members: Array, leaves: _Leaves, leaf: int, column: int, writes: bool
) -> None:
    plan = plan_of(batch, leaves.tree[leaf])
    rows = Rows(members, trees.first_member[leaf], trees.first_member[leaf + 1], batch.row_weight + plan[WEIGHTS_AT])
    weight, mean = weight_and_mean(rows, batch.targets + plan[TARGETS_AT], batch.n_targets, column)
    if writes:
        trees.leaf_value[leaf * batch.n_targets + column] = mean + float64(0)  # the GPU's `min` can make 0 into -0
        if column == 0:
            trees.leaf_weight[leaf] = weight


@rawkernel
def _summarize_small_leaves(batch: Batch, trees: Trees, members: Array, leaves: _Leaves, n_leaves: int) -> None:
    """A thread for each value. It lists the large leaves."""
    leaf = thread_number() // batch.n_targets
    column = thread_number() - leaf * batch.n_targets
    if leaf < n_leaves:
        if trees.first_member[leaf + 1] - trees.first_member[leaf] <= LARGE_LEAF:
            _summarize(batch, trees, members, leaves, leaf, column, True)
        elif column == 0:
            leaves.large[1 + jit.atomic_add(leaves.large, 0, 1)] = int32(leaf)


def _summarize_listed_leaves(batch: Batch, trees: Trees, members: Array, leaves: _Leaves) -> None:
    for item in range(int64(jit.blockIdx.x), leaves.large[0] * batch.n_targets, int64(jit.gridDim.x)):
        listed = item // batch.n_targets
        column = item - listed * batch.n_targets
        _summarize(batch, trees, members, leaves, int64(leaves.large[1 + listed]), column, thread_in_block() == 0)


_summarize_large_leaves = rawkernel(_summarize_listed_leaves, moments=moments_by_block)
