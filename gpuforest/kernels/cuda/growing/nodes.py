"""A batch while it grows: its members, the queues of nodes that wait, and the splits that have been made."""

from typing import NamedTuple

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.copying import upload
from gpuforest.kernels.cuda.growing.batch import MAX_DEPTH, MIN_SPLIT, Batch, distance, plan_of
from gpuforest.kernels.cuda.growing.variants import is_general
from gpuforest.kernels.layout import Array, Job
from gpuforest.kernels.rules import draws, splits
from gpuforest.kernels.rules.scalars import int32, int64, uint32, uint64

SMALL, MEDIUM, LARGE, HUGE = range(N_QUEUES := 4)
NODE_SIZE = 8  # int32 in a queue
SIZE_FIELD = 2  # the one that holds `Node.size`
NOTES = 4  # float64 that `quantize` keeps for each channel of a node

# The columns of `Growth.splits`. MIDDLE is the first member of the right child.
TREE, START, MIDDLE, STOP, TURNS, FEATURE, MISSING_GOES_LEFT = range(SPLIT_SIZE := 7)


class Node(NamedTuple):
    tree: int
    start: int  # of its members
    size: int
    depth: int
    turns: int  # twice the left turns on the way to it, plus 1 if it is a right child
    key: int


class Growth(NamedTuple):
    members: Array  # a row and its draws in each int64. Nodes at odd depths keep theirs in `odd_members`
    odd_members: Array
    odd_members_at: int
    n_members: int
    fixed: Array  # (1 + channels, members) int32: the weights and channels in fixed point
    member_codes: Array  # (members,) uint8: each one's code for the feature that its node is looking at
    notes: Array  # (members / least_split, channels, NOTES)
    least_split: int  # the fewest members of a node that splits
    queues: Array  # (nodes, NODE_SIZE), one queue after another
    queue_starts: Array
    queue_lengths: Array
    most_small: int  # the largest nodes in the first three queues
    most_medium: int
    most_large: int
    splits: Array  # (lines, SPLIT_SIZE); see `leaf_line`
    thresholds: Array  # (lines,)
    gains: Array  # (lines,)
    is_used: Array  # (1 + lines,) int32
    least_leaf: int


def start_growth(batch: Batch, jobs: list[Job], members: Array, size_limits: tuple[int, int, int]) -> Growth:
    n_members, pairs, odd = len(members), members.view(np.int64), cp.empty(len(members), np.int64)
    least_leaf, least_split = min(job.limits.min_leaf for job in jobs), min(job.limits.min_split for job in jobs)
    most_leaves = n_members // least_leaf + len(batch.plans)
    starts = np.cumsum([0, most_leaves, *(n_members // (most + 1) for most in size_limits)])
    return Growth(
        pairs,
        odd,
        distance(odd, pairs),
        n_members,
        cp.empty((1 + batch.n_channels, n_members), np.int32),
        cp.empty(n_members, np.uint8),
        cp.empty((n_members // least_split + 1 if is_general(batch) else 0, batch.n_channels, NOTES)),
        least_split,
        cp.empty((starts[-1], NODE_SIZE), np.int32),
        upload(starts),
        cp.zeros(N_QUEUES, np.int32),
        *size_limits,
        cp.empty((most_leaves + 1, SPLIT_SIZE), np.int32),
        cp.empty(most_leaves + 1),
        cp.empty(most_leaves + 1),
        cp.zeros(most_leaves + 2, np.int32),
        least_leaf,
    )


def members_at(growth: Growth, depth: int) -> Array:
    return growth.members + int64(depth & 1) * growth.odd_members_at


def may_split(batch: Batch, node: Node) -> bool:
    plan = plan_of(batch, node.tree)
    return splits.may_split(node.size, node.depth, plan[MIN_SPLIT], plan[MAX_DEPTH])


def child_of(node: Node, side: int, n_left: int) -> Node:
    size = node.size - n_left if side else n_left
    turns = node.turns | 1 if side else (node.turns & -2) + 2
    return Node(node.tree, node.start + side * n_left, size, node.depth + 1, turns, draws.child_key(node.key, side))


def store_node(node: Node, table: Array, number: int) -> None:
    line = table + number * NODE_SIZE
    line[0], line[1], line[SIZE_FIELD], line[3], line[4] = node.tree, node.start, node.size, node.depth, node.turns
    line[5], line[6] = int32(node.key), int32(node.key >> uint64(32))


def load_node(table: Array, number: int) -> Node:
    line = table + number * NODE_SIZE
    key = uint64(uint32(line[5])) | uint64(uint32(line[6])) << uint64(32)
    return Node(line[0], line[1], line[SIZE_FIELD], line[3], line[4], key)


def enqueue(growth: Growth, node: Node) -> None:
    size = node.size
    queue = int32(size > growth.most_small) + int32(size > growth.most_medium) + int32(size > growth.most_large)
    store_node(node, growth.queues, growth.queue_starts[queue] + jit.atomic_add(growth.queue_lengths, queue, 1))


def leaf_line(growth: Growth, tree: int, member: int) -> int:
    """The line of `splits` for the leaf that starts at this member.

    Each split starts one new leaf, at its middle, and each root one. So the lines in use are the leaves, in order.
    """
    return int32(uint32(member) // uint32(growth.least_leaf)) + tree


def note_split(growth: Growth, node: Node, n_left: int) -> int:
    """Return the number of the line, in which the caller notes the test. A root is noted with nothing on the left."""
    number = leaf_line(growth, node.tree, node.start + n_left)
    growth.is_used[1 + number] = 1
    line = growth.splits + int64(number) * SPLIT_SIZE
    line[TREE], line[TURNS] = node.tree, node.turns
    line[START], line[MIDDLE], line[STOP] = node.start, node.start + n_left, node.start + node.size
    return number
