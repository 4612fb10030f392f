"""A node's rows in fixed point, from their classes. Each class in an impure node has span 1 and the same share."""

from typing import Any

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.layout import BYTE_LANES, ROWS_AHEAD, Node, Scaling, Tree
from gpuforest.kernels.cpu.growing.many_channels.lanes import COUNT, FIRST_CHANNEL, LONG_VECTOR, WEIGHT, width_for
from gpuforest.kernels.cpu.simd import (
    bits_of,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    pointer_as,
    prefetch,
    repeat,
    store,
    where,
    with_lane,
)
from gpuforest.kernels.rules import fixed_point
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint8, uint32
from gpuforest.kernels.rules.scores import QUADRATIC

FEW_CLASSES = LONG_VECTOR - FIRST_CHANNEL
# A row's *record* holds its channel from bit 32, its class's number from bit 8, and room for a code.
CHANNEL_SHIFT, NUMBER_SHIFT, NUMBER_BITS = 32, 8, 2**24 - 1


@step
def weight_of(channel: int) -> int:
    """A row's fixed-point weight, from its own class's channel: they differ only if that is rounded to nothing."""
    return max(channel, 1)


def quantize(searcher: Any, node: Node, tree: Tree) -> Scaling:
    members, classes, is_present = node.members, pointer(searcher.classes, 0), pointer(searcher.is_present, 0)
    records, weights = pointer(searcher.records, 0), pointer_as(searcher.sorted_records, 0, float64)
    units, heaviest = 0, 0.0
    for place in range(node.n_rows):
        row = members[2 * place]
        prefetch(classes, members[2 * (place + ROWS_AHEAD)])
        weights[place] = weight = members[2 * place + 1] * tree.row_weight[uint32(row)]
        records[place] = label = classes[row]
        is_present[label] = 1
        units += fixed_point.weight_units(weight)
        heaviest = heaviest if heaviest > weight else weight
    numbers, totals, n_active = pointer(searcher.numbers, 0), pointer(searcher.totals, 0), 0
    for first in range(0, len(searcher.numbers), BYTE_LANES):
        present = bits_of(load(is_present, first, BYTE_LANES) == 1)
        store(is_present, first, repeat(uint8(0), BYTE_LANES))
        while present:
            numbers[first + lowest_bit(present)], present, totals[n_active] = n_active, present & (present - 1), 0
            n_active += 1
    if n_active == 1:
        return Scaling(0.0, 0.0, 0, 0, 0, 0)

    scale, total_weight = fixed_point.weight_scale(units, heaviest, node.n_rows), 0
    few, width = searcher.few, width_for(n_active)
    for place in range(node.n_rows):
        number = numbers[records[place]]
        channel = int64(fixed_point.fixed_channel(weights[place] * scale, 1.0, 0.0, 1.0))
        totals[number] += channel
        total_weight += weight_of(channel)
        if n_active <= FEW_CLASSES:
            is_own = lane_numbers(LONG_VECTOR, int32) == FIRST_CHANNEL + number
            lanes = where(is_own, repeat(int32(channel), LONG_VECTOR), 0)
            store(few.lanes, place * width, with_lane(with_lane(lanes, COUNT, 1), WEIGHT, weight_of(channel)))
        else:
            records[place] = channel << CHANNEL_SHIFT | number << NUMBER_SHIFT
    shift = int64(fixed_point.narrowing_shift(total_weight))
    for number in range(n_active):
        totals[number] >>= shift
        if n_active <= FEW_CLASSES:
            few.totals[FIRST_CHANNEL + number] = totals[number]
    few.totals[COUNT], few.totals[WEIGHT] = node.n_rows, total_weight >> shift
    unit = fixed_point.score_unit(0.0, 1.0, tree.factors[0], QUADRATIC)
    return Scaling(unit, scale, shift, total_weight >> shift, n_active, n_active)
