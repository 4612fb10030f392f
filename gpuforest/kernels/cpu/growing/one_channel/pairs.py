"""A node's rows as pairs of fixed-point numbers, and the scores of vectors of their sums."""

from typing import Any, NamedTuple

from gpuforest.kernels.cpu.compiler import lanewise, routine, step
from gpuforest.kernels.cpu.growing.layout import BATCH, ROWS_AHEAD, Node, Scaling, Sides, Tree
from gpuforest.kernels.cpu.growing.sides import final_bits, sum_on_left
from gpuforest.kernels.cpu.simd import (
    Pointer,
    Vector,
    convert,
    lane_numbers,
    load,
    pointer,
    pointer_as,
    prefetch,
    reinterpret,
    repeat,
    shuffler,
    store,
    sum_of_lanes,
    where,
)
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import fixed_point, scores
from gpuforest.kernels.rules.scalars import INFINITY, float32, int32, int64, uint32

PAIR_LANES = 8
CHANNEL_SHIFT, WEIGHT_BITS = 32, 2**32 - 1

_fixed_weight, _fixed_channel = lanewise(fixed_point.fixed_weight), lanewise(fixed_point.fixed_channel)
_quadratic_score = lanewise(scores.quadratic_score)
_even_lanes, _odd_lanes = shuffler(*range(0, 2 * BATCH, 2)), shuffler(*range(1, 2 * BATCH, 2))


class Buffers(NamedTuple):
    """A searcher's arrays as a search needs them, and its totals."""

    pairs: Pointer
    sums: Pointer
    wide_sums: Pointer
    ranks: Pointer
    scores: Pointer
    total_channel: int
    heaviest: int


def quantize(searcher: Any, node: Node, tree: Tree) -> Scaling:
    weights = pointer(searcher.floats, 0)
    values = pointer(weights, (node.n_rows + 2 * PAIR_LANES) & -PAIR_LANES)
    units, heaviest, low, high = _gather(node, pointer(tree.values, 0), tree.row_weight, weights, values)
    span = fixed_point.channel_span(low, high, True)
    largest_unit = fixed_point.score_unit(low, span, tree.factors[0], scores.QUADRATIC)
    if largest_unit == 0:
        return Scaling(largest_unit, 0.0, 0, 0, 0, 0)
    scale, stretch = fixed_point.weight_scale(units, heaviest, node.n_rows), fixed_point.inverse_span(span)
    weight_sums = channel_sums = repeat(int64(0), PAIR_LANES)
    for first in range(0, node.n_rows, PAIR_LANES):
        is_row = lane_numbers(PAIR_LANES, int64) < node.n_rows - first
        scaled = where(is_row, load(weights, first, PAIR_LANES), 0.0) * scale
        weight = where(is_row, convert(_fixed_weight(scaled), int64), 0)
        row_values = where(is_row, load(values, first, PAIR_LANES), low)
        channel = convert(_fixed_channel(scaled, row_values, low, stretch), int64)
        store(searcher.pairs, first, weight | channel << CHANNEL_SHIFT)
        weight_sums, channel_sums = weight_sums + weight, channel_sums + channel
    total_weight = sum_of_lanes(weight_sums)
    shift = int64(fixed_point.narrowing_shift(total_weight))
    searcher.totals[0] = sum_of_lanes(channel_sums) >> shift
    searcher.totals[1] = fixed_point.fixed_weight(heaviest * scale)
    return Scaling(largest_unit, scale, shift, total_weight >> shift, 1, 1)


@routine
def _gather(
    node: Node, channel: Pointer, row_weight: Array, weights: Pointer, values: Pointer
) -> tuple[int, float, float, float]:
    """Return the node's weight in units, its heaviest row's weight, and the channel's lowest and highest value."""
    members, units, heaviest, low, high = node.members, 0, 0.0, INFINITY, -INFINITY
    for place in range(node.n_rows):
        row = members[2 * place]
        prefetch(channel, members[2 * (place + ROWS_AHEAD)])
        weights[place] = weight = members[2 * place + 1] * row_weight[uint32(row)]
        values[place] = value = channel[row]
        units += fixed_point.weight_units(weight)
        heaviest = heaviest if heaviest > weight else weight
        low, high = low if low < value else value, high if high > value else value
    return units, heaviest, low, high


@step
def load_pairs(pairs: Pointer, first: int) -> tuple[Vector, Vector]:
    """The weights and the channels of `BATCH` pairs."""
    a = reinterpret(load(pairs, first, PAIR_LANES), int32)
    b = reinterpret(load(pairs, first + PAIR_LANES, PAIR_LANES), int32)
    return _even_lanes(a, b), _odd_lanes(a, b)


@step
def score_sums(
    weights: Vector, channels: Vector, total_weight: int, total_channel: int, least_weight: int, is_cut: Vector
) -> Vector:
    """`final_bits` of the cuts with these sums on their left."""
    score = _quadratic_score(weights, channels, int32(total_weight), int32(total_channel), float32(1))
    return final_bits(score, weights, total_weight, least_weight, is_cut)


def score_sides(searcher: Any, codes: Pointer, n_columns: int, scaling: Scaling, sides: Sides) -> Vector:
    halves, is_cut = pointer_as(searcher.pairs, 0, int32), lane_numbers(BATCH, int32) < n_columns
    weights = sum_on_left(codes, sides.n_rows, halves, 2, scaling.shift)
    channels = sum_on_left(codes, sides.n_rows, pointer(halves, 1), 2, scaling.shift)
    return score_sums(weights, channels, scaling.weight, searcher.totals[0], sides.least_weight, is_cut)
