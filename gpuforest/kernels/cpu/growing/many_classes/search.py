"""Searching one column after another, with the rows sorted by code.

Let a node have weight T and class sums S, and a cut have L and s on its left and R on its right. In real numbers,
its score is

    sum over classes of (s T - S L)**2 / (L R)  =  (T**2 sum(s**2) - 2 T L sum(s S) + L**2 sum(S**2)) / (L R).

A row that moves left changes `sum(s**2)` and `sum(s S)` through its own class only.
"""

from typing import Any, NamedTuple

from gpuforest.kernels.cpu.compiler import lanewise, routine, step
from gpuforest.kernels.cpu.growing.counting_sort import COUNT_LANES, start_of_each_code
from gpuforest.kernels.cpu.growing.layout import BATCH, Batch, Cut, Goal, Neighbours, Scaling, Sides
from gpuforest.kernels.cpu.growing.many_classes.quantize import CHANNEL_SHIFT, NUMBER_BITS, NUMBER_SHIFT, weight_of
from gpuforest.kernels.cpu.growing.sides import are_further_left, is_allowed
from gpuforest.kernels.cpu.simd import (
    Pointer,
    bits_of,
    convert,
    double_from_bits,
    highest_lane,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    pointer_as,
    reinterpret,
    repeat,
    store,
    where,
)
from gpuforest.kernels.rules import scores, splits
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import float32, float64, int32, int64

_LANES = 8
# `Sums.cuts` has a line for each of these, with an entry for each cut of a column.
_N_SORTED, _WEIGHT, _SQUARES, _PRODUCTS, _ESTIMATE = range(0, 5 * (N_CODES + _LANES), N_CODES + _LANES)
_is_allowed = lanewise(splits.is_allowed)


class Sums(NamedTuple):
    """The parts of a searcher that a search needs."""

    records: Pointer
    sorted_records: Pointer
    totals: Pointer
    missing_sums: Pointer
    left_sums: Pointer
    code_counts: Pointer
    cuts: Pointer


class _Left(NamedTuple):
    """What is on the left of a column's every cut: nothing, or the rows with NaN. See also `missing_sums`."""

    n_rows: int
    weight: int
    squares: int
    products: int


@step
def sums_of(searcher: Any) -> Sums:
    return Sums(
        pointer(searcher.records, 0),
        pointer(searcher.sorted_records, 0),
        pointer(searcher.totals, 0),
        pointer(searcher.missing_sums, 0),
        pointer(searcher.left_sums, 0),
        pointer(searcher.code_counts, 0),
        pointer(searcher.cuts, 0),
    )


@routine
def search_classes(sums: Sums, batch: Batch, goal: Goal, scaling: Scaling, sides: Sides) -> Cut:
    total_squares = 0
    for number in range(scaling.n_active):
        total_squares += sums.totals[number] * sums.totals[number]
    # How far a score may be from its estimate. A score is at most T**2 / 2. Float32 moves its root by up to 2**-22 T,
    # and the score by a further share of 2**-24 for each class and operation. The estimate, in float64, is off by
    # under 2**-49 T**2 L / R, where L / R is below 2**31.
    error = (scaling.n_active + 64) * 2.0**-23 * float64(scaling.weight) ** 2
    best, columns = Cut(splits.FORBIDDEN, 0, 0), batch.varied
    while columns and not (goal.first_useful and best.score >= 0):
        column, columns = lowest_bit(columns), columns & (columns - 1)
        has_missing = batch.missing >> column & 1
        highest = MISSING if has_missing else lane(batch.highest, column)
        _sort_records(sums, pointer(batch.codes, column), sides.n_rows, lane(batch.lowest, column), highest)
        for nan_left in range(1 + has_missing):
            left = _set_missing_left(sums, sides.n_rows, scaling) if nan_left else _Left(0, 0, 0, 0)
            n_cuts = _list_cuts(sums, left, sides.n_rows - left.n_rows, scaling.n_active)
            top = _estimate_scores(sums.cuts, n_cuts, left.n_rows, float64(total_squares), scaling, sides)
            least = max(top - 2 * error, max(best.score, goal.least_score) - error, 0.0)
            if top >= least:
                score, code = _score_likely_cuts(sums, n_cuts, least, scaling)
                if score > best.score:
                    best = Cut(score, column, code + nan_left * splits.MISSING_LEFT)
        for number in range(scaling.n_active if has_missing else 0):
            sums.missing_sums[number] = 0
    return best


@step
def _sort_records(sums: Sums, codes: Pointer, n_rows: int, lowest: int, highest: int) -> None:
    starts = sums.code_counts
    for place in range(n_rows):
        starts[codes[place * BATCH]] += 1
    start_of_each_code(starts, lowest, highest)
    for place in range(n_rows):
        code = codes[place * BATCH]
        position = starts[code]
        starts[code], sums.sorted_records[position] = position + 1, sums.records[place] | code
    for first in range(lowest & -COUNT_LANES, highest + 1, COUNT_LANES):
        store(starts, first, repeat(int32(0), COUNT_LANES))


@step
def _set_missing_left(sums: Sums, n_rows: int, scaling: Scaling) -> _Left:
    """As in a histogram, NaN's sums are what the other rows' leave of the totals once both are shifted."""
    _start_left_sums(sums, scaling.n_active)
    n_present = weight = squares = products = 0
    while sums.sorted_records[n_present] & MISSING != MISSING:
        weight += _move_left(sums.sorted_records[n_present], sums.left_sums)
        n_present += 1
    for number in range(scaling.n_active):
        missing = sums.totals[number] - (sums.left_sums[number] >> scaling.shift)
        sums.missing_sums[number] = missing << scaling.shift
        squares, products = squares + missing * missing, products + missing * sums.totals[number]
    return _Left(n_rows - n_present, (scaling.weight - (weight >> scaling.shift)) << scaling.shift, squares, products)


@step
def _start_left_sums(sums: Sums, n_active: int) -> None:
    for first in range(0, n_active, _LANES):
        store(sums.left_sums, first, load(sums.missing_sums, first, _LANES))


@step
def _move_left(record: int, left_sums: Pointer) -> int:
    """Return the row's weight."""
    left_sums[record >> NUMBER_SHIFT & NUMBER_BITS] += record >> CHANNEL_SHIFT
    return weight_of(record >> CHANNEL_SHIFT)


@routine
def _list_cuts(sums: Sums, left: _Left, n_sorted: int, n_active: int) -> int:
    """Each row writes the sums so far, and the last of its code keeps them. Return the number of cuts."""
    _start_left_sums(sums, n_active)
    records, cuts, left_sums, totals = sums.sorted_records, sums.cuts, sums.left_sums, sums.totals
    weight, squares, products, n_cuts, following = left.weight, left.squares, left.products, 0, records[0]
    for k in range(1, n_sorted):
        record, following = following, records[k]
        channel, number = record >> CHANNEL_SHIFT, record >> NUMBER_SHIFT & NUMBER_BITS
        before = left_sums[number]
        left_sums[number] = before + channel
        cuts[_N_SORTED + n_cuts] = k
        cuts[_WEIGHT + n_cuts] = weight = weight + weight_of(channel)
        cuts[_SQUARES + n_cuts] = squares = squares + channel * (2 * before + channel)
        cuts[_PRODUCTS + n_cuts] = products = products + channel * totals[number]
        n_cuts += (record ^ following) & MISSING != 0
    return n_cuts


@step
def _estimate_scores(
    cuts: Pointer, n_cuts: int, n_missing: int, total_squares: float, scaling: Scaling, sides: Sides
) -> float:
    """Return the highest estimate. It is -1 for a forbidden cut.

    In a heavy node the sums overflow, and shifting would add errors of its own. There, all cuts get a huge estimate.
    """
    total, best = float64(scaling.weight), repeat(-1.0, _LANES)
    for first in range(0, n_cuts, _LANES):
        weights = load(cuts, _WEIGHT + first, _LANES) >> scaling.shift
        left = convert(weights, float64)
        squares = convert(load(cuts, _SQUARES + first, _LANES), float64)
        products = convert(load(cuts, _PRODUCTS + first, _LANES), float64)
        gaps = squares * (total * total) + left * (left * total_squares - products * (2 * total))
        estimates = gaps / (left * (total - left))
        estimates = repeat(total * total, _LANES) if scaling.shift else max(repeat(0.0, _LANES), estimates)
        allowed = _is_allowed(load(cuts, _N_SORTED + first, _LANES) + n_missing, sides.n_rows, sides.min_leaf)
        allowed &= _is_allowed(weights, scaling.weight, sides.least_weight)
        allowed &= lane_numbers(_LANES, int64) < n_cuts - first
        estimates = where(allowed, estimates, -1.0)
        store(cuts, _ESTIMATE + first, estimates)
        best = max(best, estimates)
    return double_from_bits(highest_lane(reinterpret(best, int64)))


@step
def _score_likely_cuts(sums: Sums, n_cuts: int, least: float, scaling: Scaling) -> tuple[float, int]:
    """The best score, and its code, among the cuts with an estimate of at least `least`."""
    _start_left_sums(sums, scaling.n_active)
    best, best_code, n_moved = splits.FORBIDDEN, 0, 0
    for first in range(0, n_cuts, _LANES):
        likely = bits_of(load(pointer_as(sums.cuts, _ESTIMATE, float64), first, _LANES) >= least)
        while likely:
            cut, likely = first + lowest_bit(likely), likely & (likely - 1)
            for k in range(n_moved, sums.cuts[_N_SORTED + cut]):
                _move_left(sums.sorted_records[k], sums.left_sums)
            n_moved = sums.cuts[_N_SORTED + cut]
            score = _score(sums, sums.cuts[_WEIGHT + cut], scaling)
            if score > best:
                best, best_code = score, sums.sorted_records[n_moved - 1] & MISSING
    return best, best_code


@step
def _score(sums: Sums, weight: int, scaling: Scaling) -> float:
    """The rules' own, for an allowed cut with `left_sums` and this weight on its left."""
    score, left_weight = float32(0), weight >> scaling.shift
    for number in range(scaling.n_active):
        channel = sums.left_sums[number] >> scaling.shift
        score += scores.quadratic_score(left_weight, channel, scaling.weight, sums.totals[number], float32(1))
    return splits.final_score(score, True)


@routine
def search_class_neighbours(sums: Sums, near: Neighbours, scaling: Scaling, sides: Sides) -> tuple[float, int]:
    _start_left_sums(sums, scaling.n_active)
    n_left, weight, best, n_best = 0, 0, splits.FORBIDDEN, 0
    for place in range(sides.n_rows):
        is_left, record = int64(are_further_left(near.codes[place], near.cut)), sums.records[place]
        sums.left_sums[record >> NUMBER_SHIFT & NUMBER_BITS] += is_left * (record >> CHANNEL_SHIFT)
        n_left, weight = n_left + is_left, weight + is_left * weight_of(record >> CHANNEL_SHIFT)
    for k in range(1, near.n_rows):
        weight += _move_left(sums.records[near.places[k - 1]], sums.left_sums)
        is_cut = near.refined_codes[k - 1] != near.refined_codes[k]
        if is_cut and is_allowed(n_left + k, weight >> scaling.shift, scaling, sides):
            score = _score(sums, weight, scaling)
            if score > best:
                best, n_best = score, k
    return best, n_best
