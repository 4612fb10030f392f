"""Quantiles without putting a row's weights in order, or storing them.

A block sums the members of one row's leaves in 512 buckets of their places in the sorted response. It does so again
within the bucket in which a level is reached, until a bucket is one place. The sums are in fixed point, so they do
not depend on the order of the threads.
"""

from typing import NamedTuple

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.members import (
    SPANS_SIZE,
    Reached,
    member_of_entry,
    member_share,
    number_entries,
    reached_leaves,
    tree_of_entry,
)
from gpuforest.kernels.cuda.reductions import ALL_LANES, THREADS, WARP, warp_running_sum
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint32, uint64

_LEVELS = 4  # that a block seeks together, with a warp and a line of buckets for each
_BUCKET_BITS = 9
_LANE_BITS = 4  # a lane searches 16 buckets
_LANE_SIZE = (1 << _LANE_BITS) + 1  # padded, so that the lanes read different banks
_LINE_SIZE = WARP * _LANE_SIZE
_ONE = float64(2**60)  # in fixed point
_ROUNDING = 2**8  # in fixed point, twice what one float64 addition can lose from a sum of weights


class Members(NamedTuple):
    trees: Trees
    row_weight: Array
    places: Array  # (outputs, training rows)


def place_members(trees: Trees, row_weight: Array, places: Array, most: int) -> Members:
    """What `select_quantiles` reads. It lists no members, so a row may reach more than `most`."""
    return Members(trees, row_weight, places)


def select_quantiles(members: Members, leaves: Array, tree_weights: Array, levels: Array) -> Array:
    """(rows, outputs, levels) places, for rising levels. Those that rounding could decide are -1."""
    trees, row_weight, places = members
    reached, n_groups = reached_leaves(trees, row_weight, leaves, tree_weights), -(-len(levels) // _LEVELS)
    selected = cp.empty((reached.n_rows, len(places), len(levels)), np.int32)
    n_blocks, place_bits = reached.n_rows * len(places) * n_groups, max(1, (reached.n_training - 1).bit_length())
    arrays = trees.members, tree_weights, places, levels, selected
    _select_quantiles.on_blocks(n_blocks, THREADS, reached, *arrays, n_groups, place_bits)
    return selected


@rawkernel
def _select_quantiles(
    reached: Reached,
    members: Array,
    tree_weights: Array,
    places: Array,
    levels: Array,
    selected: Array,
    n_groups: int,
    place_bits: int,
) -> None:
    masses = jit.shared_memory(uint64, _LEVELS * _LINE_SIZE)
    lowest = jit.shared_memory(int32, _LEVELS)  # each level lies in the 2**bits places from here
    below = jit.shared_memory(int64, _LEVELS)  # the mass of the places before those
    task = jit.blockIdx.x // uint32(n_groups)
    row = int64(task // uint32(len(places)))
    output = int64(task) - row * len(places)
    first_level = int32(jit.blockIdx.x - task * uint32(n_groups)) * _LEVELS
    n_levels = min(int32(len(levels)) - first_level, _LEVELS)
    thread = int32(jit.threadIdx.x)
    if thread < n_levels:
        lowest[thread] = 0
        below[thread] = int64(0)
        selected[row, output, first_level + thread] = int32(-1)

    level, bits = int32(jit.threadIdx.x // uint32(WARP)), int32(place_bits)
    while bits > 0:
        shift = max(bits - _BUCKET_BITS, 0)
        jit.syncthreads()
        for i in range(thread, n_levels * _LINE_SIZE, THREADS):
            masses[i] = uint64(0)
        line = _line_of(lowest[min(level, n_levels - 1)], lowest, n_levels, bits)
        n_entries = _fill_buckets(
            reached, members, tree_weights, places, output, row, lowest, n_levels, bits, shift, masses
        )
        if level < n_levels:
            goal = rules.quantile_goal(levels[first_level + level])
            bucket, before, margin = _find_bucket(masses, line, below[level], goal)
            if bucket >= 0:
                lowest[level] += bucket << shift
                below[level] = before
                # The running sum in order adds a term for each tree to a place, and then each place to the sum.
                doubt = n_entries + (reached.n_trees + min(n_entries, reached.n_training)) * _ROUNDING
                if shift == 0 and (margin > doubt or goal <= 0 or goal > 1):
                    selected[row, output, first_level + level] = lowest[level]
        bits = shift


def _line_of(place: int, lowest: Array, n_levels: int, bits: int) -> int:
    """The first level that is sought among places like this one, or -1. Later ones share its line of buckets."""
    for level in range(n_levels):
        if place >> bits == lowest[level] >> bits:
            return level
    return int32(-1)


def _fill_buckets(
    reached: Reached,
    members: Array,
    tree_weights: Array,
    places: Array,
    output: int,
    row: int,
    lowest: Array,
    n_levels: int,
    bits: int,
    shift: int,
    masses: Array,
) -> int:
    """Sum the row's members in buckets of 2**shift places, and count them."""
    spans = jit.shared_memory(int64, SPANS_SIZE)
    shares = jit.shared_memory(float64, THREADS)
    total = int64(0)
    for first_tree in range(0, reached.n_trees, THREADS):
        n_entries = number_entries(reached, tree_weights, row, first_tree, spans, shares)
        total += n_entries
        for entry in range(int64(jit.threadIdx.x), n_entries, THREADS):
            tree = tree_of_entry(entry, spans)
            member = member_of_entry(entry, tree, spans)
            place = places[output, members[member, 0]]
            line = _line_of(place, lowest, n_levels, bits)
            if line >= 0:
                bucket = (place - lowest[line]) >> shift
                # Rounded up, because levels 0 and 1 find even the lightest member.
                mass = uint64(member_share(reached, members, member, tree, spans, shares) * _ONE) + uint64(1)
                jit.atomic_add(masses, line * _LINE_SIZE + bucket + (bucket >> _LANE_BITS), mass)
    jit.syncthreads()
    return total


def _find_bucket(masses: Array, line: int, start: int, goal: float) -> tuple[int, int, int]:
    """Where a sum from `start` reaches the goal, or else its end. A whole warp must call this.

    One lane gets the bucket, the sum before it, and the goal's distance from the nearer of that sum and the next.
    The others get the bucket -1.
    """
    lane = int32(jit.threadIdx.x) & (WARP - 1)
    first, mass = line * _LINE_SIZE + lane * _LANE_SIZE, int64(0)
    for k in range(1 << _LANE_BITS):
        mass += int64(masses[first + k])
    before = start + warp_running_sum(mass) - mass
    end = jit.shfl_sync(ALL_LANES, before + mass, WARP - 1)
    target = min(max(int64(min(goal, float64(2)) * _ONE), int64(1)), end)
    if target <= before or target > before + mass:
        return int32(-1), before, int64(0)
    at = first
    while before + int64(masses[at]) < target:
        before += int64(masses[at])
        at += 1
    return (lane << _LANE_BITS) + at - first, before, min(target - before, before + int64(masses[at]) - target)
