"""Choosing among the listed cuts."""

from typing import Any

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.layout import BATCH, Batch, Cut, Goal, Neighbours, Scaling, Sides
from gpuforest.kernels.cpu.growing.many_channels.cuts import list_cuts
from gpuforest.kernels.cpu.growing.many_channels.lanes import (
    COUNT,
    FIRST_CHANNEL,
    GROUP,
    MAX_CUTS,
    RANKED_ROWS,
    VECTOR,
    width_for,
)
from gpuforest.kernels.cpu.growing.many_channels.scoring import score_cuts, scoring_of
from gpuforest.kernels.cpu.growing.sides import are_further_left, sum_on_left
from gpuforest.kernels.cpu.simd import (
    Pointer,
    Vector,
    bits_of,
    convert,
    float_bits,
    highest_lane,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    pointer_as,
    repeat,
    store,
    where,
)
from gpuforest.kernels.rules.scalars import int32, int64
from gpuforest.kernels.rules.splits import FORBIDDEN

_SCORE_LANES = 16


def search_batch(searcher: Any, batch: Batch, goal: Goal, scaling: Scaling, sides: Sides) -> Cut:
    width, first_cut, scores = width_for(scaling.n_active), pointer(searcher.first_cut, 0), pointer(searcher.scores, 0)
    best, unlisted = Cut(FORBIDDEN, 0, 0), batch.varied
    while unlisted and not (goal.first_useful and best.score >= 0):
        n_columns = 0
        while unlisted and n_columns < (BATCH if sides.n_rows <= RANKED_ROWS else GROUP):
            searcher.columns[n_columns], unlisted = lowest_bit(unlisted), unlisted & (unlisted - 1)
            n_columns += 1
        if width == VECTOR:  # compiled apart, with the loops over lanes gone
            list_cuts(searcher, batch, sides.n_rows, n_columns, scaling.shift, VECTOR)
        else:
            list_cuts(searcher, batch, sides.n_rows, n_columns, scaling.shift, width)
        score_cuts(scoring_of(searcher), first_cut[n_columns], scaling, sides)
        stop = _end_of_first_useful(scores, first_cut, n_columns) if goal.first_useful else first_cut[n_columns]
        position, number = _first_highest(scores, stop), 0
        if scores[position] > best.score:
            for k in range(1, n_columns):
                number += first_cut[k] <= position
            best = Cut(scores[position], searcher.columns[number], int64(searcher.cut_names[position]))
    return best


@step
def _end_of_first_useful(scores: Pointer, first_cut: Pointer, n_columns: int) -> int:
    for number in range(n_columns):
        for k in range(first_cut[number], first_cut[number + 1]):
            if scores[k] >= 0:
                return first_cut[number + 1]
    return first_cut[n_columns]


@step
def _first_highest(scores: Pointer, n_cuts: int) -> int:
    bits, best = pointer_as(scores, 0, int32), repeat(float_bits(FORBIDDEN), _SCORE_LANES)
    for start in range(0, n_cuts, _SCORE_LANES):
        is_cut = lane_numbers(_SCORE_LANES, int32) < n_cuts - start
        best = max(best, where(is_cut, load(bits, start, _SCORE_LANES), best))
    top, start = highest_lane(best), 0
    while not bits_of(load(bits, start, _SCORE_LANES) == top):
        start += _SCORE_LANES
    return start + lowest_bit(bits_of(load(bits, start, _SCORE_LANES) == top))


def search_neighbours(searcher: Any, near: Neighbours, scaling: Scaling, sides: Sides) -> tuple[float, int]:
    width, n_cuts, n_going_left = width_for(scaling.n_active), 0, pointer(searcher.n_going_left, 0)
    for first in range(0, width, VECTOR):
        lanes, cuts = pointer(searcher.lanes, first), pointer(searcher.cuts, first * MAX_CUTS)
        shifts = where(lane_numbers(VECTOR, int64) + first == COUNT, repeat(int64(0), VECTOR), scaling.shift)
        running, n_cuts = repeat(int64(0), VECTOR), 0
        for place in range(sides.n_rows):
            row = convert(load(lanes, place * width, VECTOR), int64)
            running += row & -int64(are_further_left(near.codes[place], near.cut))
        for k in range(1, near.n_rows):
            running += convert(load(lanes, near.places[k - 1] * width, VECTOR), int64)
            store(cuts, n_cuts * VECTOR, convert(running >> shifts, int32))
            n_going_left[n_cuts] = k
            n_cuts += near.refined_codes[k - 1] != near.refined_codes[k]
    score_cuts(scoring_of(searcher), n_cuts, scaling, sides)
    position = _first_highest(pointer(searcher.scores, 0), n_cuts)
    return searcher.scores[position], n_going_left[position]


def score_sides(searcher: Any, codes: Pointer, n_columns: int, scaling: Scaling, sides: Sides) -> Vector:
    width = width_for(scaling.n_active)
    for line in range(FIRST_CHANNEL + scaling.n_active):
        shift = 0 if line == COUNT else scaling.shift
        sums = sum_on_left(codes, sides.n_rows, pointer(searcher.lanes, line), width, shift)
        cuts = pointer(searcher.cuts, (line & -VECTOR) * MAX_CUTS + line % VECTOR)
        for column in range(BATCH):
            cuts[column * VECTOR] = lane(sums, column)
    score_cuts(scoring_of(searcher), n_columns, scaling, sides)
    return load(pointer_as(searcher.scores, 0, int32), 0, BATCH)
