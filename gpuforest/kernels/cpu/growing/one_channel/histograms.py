"""Searching a large node: a histogram of pairs for each column, scored a vector of bins at a time.

The histograms hold no counts. Rows are counted only for a cut that would win and whose sides are light enough to have
too few.
"""

from typing import NamedTuple

from gpuforest.kernels.cpu.compiler import routine, step
from gpuforest.kernels.cpu.growing.heavy_nodes import move_to_narrow, move_to_wide
from gpuforest.kernels.cpu.growing.layout import BATCH, BYTE_LANES, Batch, Cut, Goal, Scaling, Sides
from gpuforest.kernels.cpu.growing.one_channel.pairs import CHANNEL_SHIFT, WEIGHT_BITS, Buffers, load_pairs, score_sums
from gpuforest.kernels.cpu.simd import (
    Pointer,
    bits_of,
    count_bits,
    float_bits,
    float_from_bits,
    highest_lane,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    pointer_as,
    repeat,
    running_sums,
    store,
)
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.fixed_point import CHUNK_ROWS
from gpuforest.kernels.rules.scalars import int32, int64, uint8
from gpuforest.kernels.rules.splits import FORBIDDEN, MISSING_LEFT

HISTOGRAM_STEP = N_CODES + 8  # keeps the columns' bins out of each other's cache sets
_FIRST_COLUMN = sum(1 << place for place in range(0, BYTE_LANES, BATCH))  # in a vector of a batch's codes


class _Scan(NamedTuple):
    """The cuts of one column with NaN on one side: those after codes from `first` to before `end`."""

    column: int
    nan_left: int  # 0 or 1
    lowest: int  # the column's lowest code
    first: int
    end: int


@routine
def search_histograms(buffers: Buffers, batch: Batch, goal: Goal, scaling: Scaling, sides: Sides) -> Cut:
    _fill_histograms(batch, sides.n_rows, scaling.shift, buffers.pairs, buffers.sums, buffers.wide_sums)
    best, to_beat = Cut(FORBIDDEN, 0, 0), max(float_bits(goal.least_score), 0) - 1
    for column in range(batch.n_columns):
        lowest, highest = lane(batch.lowest, column), lane(batch.highest, column)
        has_missing = batch.missing >> column & 1
        is_wanted = batch.varied >> column & 1 and not (goal.first_useful and best.score >= 0)
        for nan_left in range(1 + has_missing if is_wanted else 0):
            scan = _Scan(column, nan_left, lowest, lowest, highest + has_missing - nan_left)
            top, code = _best_allowed_bin(buffers, batch.codes, scan, to_beat, scaling, sides)
            if top > to_beat:
                best, to_beat = Cut(float_from_bits(top), column, code + nan_left * MISSING_LEFT), top
        histogram = pointer(buffers.sums, column * HISTOGRAM_STEP)
        for start in range(lowest & -BATCH, highest + 1, BATCH):
            store(histogram, start, repeat(int64(0), BATCH))
        histogram[MISSING] = 0
    return best


@step
def _best_allowed_bin(
    buffers: Buffers, codes: Pointer, scan: _Scan, to_beat: int, scaling: Scaling, sides: Sides
) -> tuple[int, int]:
    """`_best_bin`, with the scan's ends moved in if its best cut leaves too few rows on a side."""
    column, nan_left, lowest, first, end = scan
    enough_weight = (sides.min_leaf - 1) * buffers.heaviest + 1 if sides.min_leaf > 1 else 0  # for `min_leaf` rows
    most_left = sides.n_rows - sides.min_leaf
    while True:
        top, code, weight = _best_bin(buffers, _Scan(column, nan_left, lowest, first, end), to_beat, scaling, sides)
        if top <= to_beat or min(weight, scaling.weight - weight) >= enough_weight:
            return top, code
        n_left = _count_left(codes, column, sides.n_rows, code + nan_left * MISSING_LEFT)
        if n_left < sides.min_leaf:
            first = _first_code_with(sides.min_leaf, codes, column, sides.n_rows, nan_left, code, end)
        elif n_left > most_left:
            end = _first_code_with(most_left + 1, codes, column, sides.n_rows, nan_left, first, code)
        else:
            return top, code


@step
def _fill_histograms(batch: Batch, n_rows: int, shift: int, pairs: Pointer, sums: Pointer, wide_sums: Pointer) -> None:
    halves = pointer_as(sums, 0, int32)
    for start in range(0, n_rows, CHUNK_ROWS):
        for place in range(start, min(start + CHUNK_ROWS, n_rows)):
            pair, codes = pairs[place], pointer(batch.codes, place * BATCH)
            for column in range(BATCH):
                sums[column * HISTOGRAM_STEP + codes[column]] += pair
                if column + 1 == batch.n_columns:
                    break
        if shift:
            move_to_wide(halves, wide_sums, 2 * batch.n_columns * HISTOGRAM_STEP)
    for column in range(batch.n_columns if shift else 0):
        for half in range(2 * column * HISTOGRAM_STEP, 2 * column * HISTOGRAM_STEP + 2):
            move_to_narrow(pointer(wide_sums, half), pointer(halves, half), int64(2), shift)


@step
def _best_bin(buffers: Buffers, scan: _Scan, to_beat: int, scaling: Scaling, sides: Sides) -> tuple[int, int, int]:
    """The bits of the best score, its code and the weight on its left; or just `to_beat`, if no score does."""
    column, nan_left, lowest, first, end = scan
    histogram, scores = pointer(buffers.sums, column * HISTOGRAM_STEP), buffers.scores
    missing_left = histogram[MISSING] * nan_left
    carried_weight = repeat(int32(missing_left & WEIGHT_BITS), BATCH)
    carried_channel = repeat(int32(missing_left >> CHANNEL_SHIFT), BATCH)
    best, left_weights = repeat(float_bits(FORBIDDEN), BATCH), pointer(scores, N_CODES)
    for start in range(lowest & -BATCH, end, BATCH):
        weights, channels = load_pairs(histogram, start)
        weights, carried_weight = running_sums(weights, carried_weight)
        channels, carried_channel = running_sums(channels, carried_channel)
        codes = lane_numbers(BATCH, int32) + start
        is_cut = (codes >= first) & (codes < end)
        cut_scores = score_sums(weights, channels, scaling.weight, buffers.total_channel, sides.least_weight, is_cut)
        store(scores, start, cut_scores)
        store(left_weights, start, weights)
        best = max(best, cut_scores)
    if not bits_of(best > to_beat):
        return to_beat, 0, 0
    top, start = highest_lane(best), lowest & -BATCH
    while not bits_of(load(scores, start, BATCH) == top):
        start += BATCH
    code = start + lowest_bit(bits_of(load(scores, start, BATCH) == top))
    return top, code, int64(left_weights[code])


@routine
def _count_left(codes: Pointer, column: int, n_rows: int, cut: int) -> int:
    """`splits.code_goes_left` in bytes, whose wrapping takes NaN from the highest code to the lowest."""
    nan_left, n_left = cut >> 8, 0
    for start in range(0, n_rows * BATCH, BYTE_LANES):
        is_row = lane_numbers(BYTE_LANES, uint8) < min(n_rows * BATCH - start, BYTE_LANES)
        is_left = load(codes, start, BYTE_LANES) + nan_left <= (cut & MISSING) + nan_left
        n_left += count_bits(bits_of(is_row & is_left) >> column & _FIRST_COLUMN)
    return n_left


@routine
def _first_code_with(n_left: int, codes: Pointer, column: int, n_rows: int, nan_left: int, low: int, high: int) -> int:
    """The first cut from `low` with at least so many rows on its left, or `high` if none is before that."""
    while low < high:
        middle = (low + high) >> 1
        if _count_left(codes, column, n_rows, middle + nan_left * MISSING_LEFT) < n_left:
            low = middle + 1
        else:
            high = middle
    return low
