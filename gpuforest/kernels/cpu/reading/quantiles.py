"""Quantiles without putting a row's weights in order.

The members of the row's leaves are summed in buckets of their places in the sorted response. Only the bucket
in which a level is reached is then searched.
"""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.simd import bits_of, load, lowest_bit, pointer, prefetch, repeat, store
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import INFINITY, int32, uint32, uint64

_COPIED = 12  # members copied at once: overshooting is cheaper than a mispredicted exit
_COMPARED = 32
_TILE_ROWS = 16  # rows whose leaves are looked up together
_AHEAD = 16  # leaves between a prefetch and its use
_LEAST_BUCKETS = 64
_ROUNDING = 2.0**-50  # more, for each member, than two ways to sum the weights can differ by


class Members(NamedTuple):
    """The members of all leaves, and some padding."""

    first: Array  # as `Trees.first_member`
    places: Array  # int32, in the first output's order
    shares: Array  # of their leaf's weight
    other_places: Array  # (further outputs, training rows) int32: theirs, by the place in the first
    widest: int  # the most that one row can reach


class _Scratch(NamedTuple):
    spans: Array  # (rows of a tile * trees, 2) where their leaves' members start and stop
    masses: Array  # of the buckets; all zero between rows
    shares: Array  # from here on, for the members of one row's leaves
    places: Array
    other_places: Array
    buckets: Array
    inside: Array  # those in one bucket


def place_members(trees: Trees, row_weight: Array, places: Array, most: int) -> Members | None:
    """`places` is (outputs, training rows). None if a row could reach more than `most` members."""
    widest = int(np.maximum.reduceat(np.diff(trees.first_member), trees.first_leaf[:-1]).sum())
    if widest > most:
        return None
    size, others = len(trees.members) + _COPIED, np.empty_like(places[1:])
    others[:, places[0]] = places[1:]
    members = Members(trees.first_member, np.zeros(size, np.int32), np.zeros(size), others, widest)
    _place_members(trees, row_weight, places[0], members)
    return members


@kernel
def _place_members(trees: Trees, row_weight: Array, places: Array, members: Members) -> None:
    for tree in range(len(trees.weighting)):
        weights = row_weight[trees.weighting[tree]]
        for leaf in range(trees.first_leaf[tree], trees.first_leaf[tree + 1]):
            for i in range(uint64(trees.first_member[leaf]), uint64(trees.first_member[leaf + 1])):
                members.places[i] = places[trees.members[i, 0]]
                members.shares[i] = rules.member_weight(trees.members, i, weights) / trees.leaf_weight[leaf]


def select_quantiles(members: Members, leaves: Array, tree_weights: Array, levels: Array) -> Array:
    """(rows, outputs, levels) places, for rising levels. Where rounding could decide one, an output's are all -1."""
    size = max(members.widest, _LEAST_BUCKETS) + _COMPARED
    spans = np.zeros((_TILE_ROWS * len(leaves) + _AHEAD, 2), np.int64)
    scratch = _Scratch(spans, np.zeros(size), np.empty(size), *np.empty((4, size), np.int32))
    selected = np.empty((leaves.shape[1], 1 + len(members.other_places), len(levels)), np.int32)
    _select_quantiles(members, leaves, tree_weights, levels, scratch, selected)
    return selected


@kernel
def _select_quantiles(
    members: Members, leaves: Array, tree_weights: Array, levels: Array, scratch: _Scratch, selected: Array
) -> None:
    n_trees, n_rows = leaves.shape
    for row in range(n_rows):
        if row % _TILE_ROWS == 0:
            _find_spans(members, leaves, row, scratch.spans)
        spans = pointer(scratch.spans, 2 * (row % _TILE_ROWS) * n_trees)
        n_members = _list_members(members, spans, n_trees, tree_weights, row, scratch)
        total = rules.total_tree_weight(tree_weights, row, n_trees)
        for output in range(selected.shape[1]):
            places = pointer(scratch.places, 0)
            if output:
                place_of, other_places = pointer(members.other_places[output - 1], 0), pointer(scratch.other_places, 0)
                for i in range(n_members):
                    other_places[i] = place_of[places[i]]
                places = other_places
            margin = _select(places, n_members, total, levels, scratch, selected[row, output]) if n_members else 0.0
            if margin <= n_members * total * _ROUNDING:
                for k in range(len(levels)):
                    selected[row, output, k] = -1


@step
def _find_spans(members: Members, leaves: Array, first_row: int, spans: Array) -> None:
    n_trees, n_rows = leaves.shape
    for tree in range(n_trees):
        reached = pointer(leaves, tree * n_rows + first_row)
        for i in (0, _TILE_ROWS // 2, _TILE_ROWS - 1):
            prefetch(reached, 4 * n_rows + i)  # four trees on
        for i in range(min(_TILE_ROWS, n_rows - first_row)):
            store(spans, 2 * (i * n_trees + tree), load(members.first, reached[i], 2))


@step
def _list_members(
    members: Members, spans: Array, n_trees: int, tree_weights: Array, row: int, scratch: _Scratch
) -> int:
    n_members, shares = 0, pointer(scratch.shares, 0)
    for tree in range(n_trees):
        coming = spans[2 * (tree + _AHEAD)]
        prefetch(members.places, coming)
        prefetch(members.places, coming + _COPIED - 1)
        prefetch(members.shares, coming)
        prefetch(members.shares, coming + _COPIED // 2)
        prefetch(members.shares, coming + _COPIED - 1)
        say, start = rules.tree_weight(tree_weights, tree, row), spans[2 * tree]
        size, copied = (spans[2 * tree + 1] - start) * (say > 0), 0
        while True:
            store(scratch.places, n_members + copied, load(members.places, start + copied, _COPIED))
            weighed = load(members.shares, start + copied, _COPIED) * repeat(say, _COPIED)
            store(shares, n_members + copied, weighed)
            copied += _COPIED
            if copied >= size:
                break
        n_members += size
    return n_members


@step
def _select(places: Array, n_members: int, total: float, levels: Array, scratch: _Scratch, selected: Array) -> float:
    """Fill `selected`, and return the least distance between a level's goal and the sums on either side of it."""
    shares, buckets, masses = pointer(scratch.shares, 0), pointer(scratch.buckets, 0), pointer(scratch.masses, 0)
    lowest = highest = places[0]
    for i in range(n_members):
        lowest, highest = min(lowest, places[i]), max(highest, places[i])
    shift = 0
    while (highest - lowest) >> shift >= max(n_members, _LEAST_BUCKETS):
        shift += 1
    for i in range(n_members):
        buckets[i] = bucket = uint32(places[i] - lowest) >> (shift & 31)
        masses[bucket] += shares[i]
    store(buckets, n_members, repeat(int32(-1), _COMPARED))

    last, bucket, before, margin = (highest - lowest) >> shift, 0, 0.0, INFINITY
    for k in range(len(levels)):
        goal = rules.quantile_goal(levels[k]) * total
        if goal <= 0 or goal > total:
            selected[k] = lowest if goal <= 0 else highest
            continue
        while bucket < last and before + masses[bucket] < goal:
            before, bucket = before + masses[bucket], bucket + 1
        place, low, high = lowest + bucket, before, before + masses[bucket]
        if shift:
            place, low, high = _search_bucket(places, _list_bucket(bucket, n_members, scratch), before, goal, scratch)
        selected[k], margin = place, min(margin, goal - low, high - goal)
    for bucket in range(last + 1):
        masses[bucket] = 0
    return margin


@step
def _list_bucket(bucket: int, n_members: int, scratch: _Scratch) -> int:
    inside, n_inside = pointer(scratch.inside, 0), 0
    for first in range(0, n_members, _COMPARED):
        bits = bits_of(load(scratch.buckets, first, _COMPARED) == bucket)
        while bits:
            inside[n_inside], bits = first + lowest_bit(bits), bits & (bits - 1)
            n_inside += 1
    return n_inside


@step
def _search_bucket(
    places: Array, n_inside: int, before: float, goal: float, scratch: _Scratch
) -> tuple[int, float, float]:
    """Quickselect. Return the place at which the sum reaches the goal, and the sum without and with it."""
    inside, shares = pointer(scratch.inside, 0), pointer(scratch.shares, 0)
    while True:
        pivot, low, tied = places[inside[n_inside >> 1]], before, 0.0
        for j in range(n_inside):
            low += shares[inside[j]] * (places[inside[j]] < pivot)
            tied += shares[inside[j]] * (places[inside[j]] == pivot)
        if low < goal and goal <= low + tied:
            return pivot, low, low + tied
        side, n_kept = 1 if low < goal else -1, 0
        for j in range(n_inside):
            inside[n_kept] = i = inside[j]
            n_kept += side * (places[i] - pivot) > 0
        if n_kept == 0:  # by rounding
            return pivot, goal, goal
        n_inside, before = n_kept, low + tied if low < goal else before
