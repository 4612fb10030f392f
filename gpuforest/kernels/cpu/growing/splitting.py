"""Deciding one node's split, and dividing its rows."""

from typing import Any

from gpuforest.kernels.cpu.compiler import implement, routine, spliced, step
from gpuforest.kernels.cpu.growing.feature_draws import plan_draws, start_draws
from gpuforest.kernels.cpu.growing.layout import (
    Node,
    Scaling,
    Sides,
    Split,
    Task,
    Tree,
    choose_cut,
    place_cut,
    quantize,
)
from gpuforest.kernels.cpu.growing.random_cuts import best_random_cut, leave_as_drawn
from gpuforest.kernels.cpu.growing.refining import refine
from gpuforest.kernels.cpu.growing.search import best_cut
from gpuforest.kernels.cpu.growing.two_rows import split_two_rows
from gpuforest.kernels.cpu.growing.workspace import RandomCutWorkspace, Workspace
from gpuforest.kernels.cpu.simd import Pointer, constant_if, lane_numbers, load, pointer, pointer_as, store_where
from gpuforest.kernels.layout import Array, Job, Table
from gpuforest.kernels.rules import draws, splits
from gpuforest.kernels.rules.scalars import int64
from gpuforest.kernels.rules.scores import POISSON

_SPARSE_NODE = 24  # with under one row in this many, a node is better served by whole rows
_MEMBER_LANES = 8


@step
def tree_of(job: Job, number: int, weight: float, equal_weights: bool, factors: Array) -> Tree:
    values = job.channels.values[number % len(job.channels.values)]
    row_weight = constant_if(equal_weights, job.row_weight[job.weighting[number]])
    return Tree(values, row_weight, factors[number], weight, int64(draws.low_bits_for(len(job.table.first_level))))


@step
def node_of(table: Table, members: Array, start: int, stop: int) -> Node:
    pairs, size, n_rows = pointer(members, 2 * start), stop - start, table.codes.shape[1]
    if len(table.codes_by_row) and (n_rows == 0 or size * _SPARSE_NODE < n_rows):
        # Whole rows are read once, and then stay in cache for the node's descendants.
        return Node(pairs, size, pointer(table.codes_by_row, 0), table.codes_by_row.shape[1], 1)
    return Node(pairs, size, pointer(table.codes, 0), 1, n_rows)


@spliced
def find_split(
    job: Job, tree: Tree, node: Node, depth: int, key: int, searcher: Any, work: Any, waiting: Pointer, cancelled: Array
) -> tuple[Split, float]:
    """The split's codes are left in `work.best_codes`. Its gain is worked out only if a limit needs it."""
    limits, split, gain = job.limits, Split(splits.FORBIDDEN, 0, 0, 0.0, False), 0.0
    may_split = splits.may_split(node.n_rows, depth, limits.min_split, limits.max_depth) and not cancelled[0]
    if may_split and not (job.channels.score == POISSON and _has_lone_count(node, tree.values)):
        needs_gain = limits.min_gain > 0 or limits.max_leaves > 0
        is_pair = node.n_rows == 2 and not needs_gain and limits.min_leaf_weight == 0
        plan = plan_draws(key, 1 if is_pair else limits.max_features, len(job.table.first_level), tree.low_bits)
        start_draws(plan, 0, plan.n_wanted, pointer(work.features, 0))
        scaling = quantize(searcher, node, tree)
        if scaling.largest_unit > 0 and is_pair and not limits.random_cuts:
            split = split_two_rows(node, job.table, plan, work, waiting)
        elif scaling.largest_unit > 0:
            least = splits.least_side_weight(limits.min_leaf_weight * tree.weight, scaling.scale, scaling.shift)
            task = Task(node, key, plan, scaling, Sides(node.n_rows, limits.min_leaf, int64(least)))
            choice = choose_cut(work, task, job.table, searcher, cancelled)
            if choice.score >= 0:
                placed = place_cut(work, task, job.table, choice, searcher, waiting)
                gain = _gain(placed.score, scaling) if needs_gain else 0.0
                if gain >= limits.min_gain * tree.weight:
                    split = placed
    return split, gain


@step
def _gain(score: float, scaling: Scaling) -> float:
    return splits.gain_of(score, scaling.weight, scaling.largest_unit, scaling.scale, scaling.shift)


@step
def _has_lone_count(node: Node, values: Array) -> bool:
    """Whether a channel is above zero in one row only. Poisson then allows no cut, and all features would be drawn."""
    for channel in range(values.shape[1]):
        n_positive = place = 0
        while n_positive < 2 and place < node.n_rows:
            n_positive, place = n_positive + (values[node.members[2 * place], channel] > 0), place + 1
        if n_positive == 1:
            return True
    return False


@routine
def partition(pairs: Pointer, n_rows: int, codes: Pointer, cut: int, room: Pointer) -> int:
    """Move the left child's members to the front, keeping their order, and return their number.

    Each member is written to both sides and only one cursor advances, which needs no branch.
    """
    members, spare, n_left = pointer_as(pairs, 0, int64), pointer_as(room, 0, int64), 0
    for place in range(n_rows):
        members[n_left] = spare[place - n_left] = members[place]
        n_left += splits.code_goes_left(codes[place], cut)
    for first in range(0, n_rows - n_left, _MEMBER_LANES):
        is_member = lane_numbers(_MEMBER_LANES, int64) < n_rows - n_left - first
        store_where(is_member, members, n_left + first, load(spare, first, _MEMBER_LANES))
    return n_left


implement(choose_cut, Workspace, best_cut)
implement(place_cut, Workspace, refine)
implement(choose_cut, RandomCutWorkspace, best_random_cut)
implement(place_cut, RandomCutWorkspace, leave_as_drawn)
