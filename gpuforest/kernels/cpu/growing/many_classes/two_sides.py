"""Scoring a batch of columns that have one cut each, with a column in each lane."""

from typing import Any

from gpuforest.kernels.cpu.compiler import lanewise, step
from gpuforest.kernels.cpu.growing.layout import BATCH, Scaling, Sides
from gpuforest.kernels.cpu.growing.many_classes.quantize import CHANNEL_SHIFT, NUMBER_BITS, NUMBER_SHIFT, weight_of
from gpuforest.kernels.cpu.growing.sides import final_bits
from gpuforest.kernels.cpu.simd import (
    Pointer,
    Vector,
    add_into,
    convert,
    lane_numbers,
    load,
    pointer,
    repeat,
    store,
    where,
)
from gpuforest.kernels.rules.scalars import float32, int32, int64
from gpuforest.kernels.rules.scores import quadratic_score

_quadratic_score = lanewise(quadratic_score)


@step
def score_class_sides(searcher: Any, codes: Pointer, n_columns: int, scaling: Scaling, sides: Sides) -> Vector:
    records, totals, sums = pointer(searcher.records, 0), pointer(searcher.totals, 0), searcher.column_sums
    wide_weights = repeat(int64(0), BATCH)
    for place in range(sides.n_rows):
        is_left, channel = load(codes, place * BATCH, BATCH) == 0, records[place] >> CHANNEL_SHIFT
        number = records[place] >> NUMBER_SHIFT & NUMBER_BITS
        add_into(sums, number * BATCH, where(is_left, repeat(channel, BATCH), 0))
        wide_weights += where(is_left, repeat(weight_of(channel), BATCH), 0)
    weights, scores = convert(wide_weights >> scaling.shift, int32), repeat(float32(0), BATCH)
    for number in range(scaling.n_active):
        channels = convert(load(sums, number * BATCH, BATCH) >> scaling.shift, int32)
        store(sums, number * BATCH, repeat(int64(0), BATCH))
        scores += _quadratic_score(weights, channels, int32(scaling.weight), int32(totals[number]), float32(1))
    return final_bits(scores, weights, scaling.weight, sides.least_weight, lane_numbers(BATCH, int32) < n_columns)
