"""A node's rows in fixed point.

Rows are gathered a block at a time, so that the arithmetic runs in vectors. A node that fits one block is
gathered once for both passes.
"""

from typing import Any

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.layout import ROWS_AHEAD, Node, Scaling, Tree
from gpuforest.kernels.cpu.growing.many_channels.lanes import (
    COUNT,
    FIRST_CHANNEL,
    PADDING,
    VECTOR,
    WEIGHT,
    whole_vectors,
    width_for,
)
from gpuforest.kernels.cpu.growing.many_channels.transposing import lines_to_rows
from gpuforest.kernels.cpu.simd import load, pointer, prefetch, repeat, store
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import fixed_point
from gpuforest.kernels.rules.scalars import INFINITY, int32, int64, uint32
from gpuforest.kernels.rules.scores import POISSON, partner_of

_ORIGIN, _SPAN, _UNIT = range(3)


@step
def _gather(node: Node, start: int, size: int, values: Array, row_weight: Array, block: Array) -> tuple[int, float]:
    """Fill `block`, padded with weightless copies of a row. Return its weight in units, and its heaviest."""
    members, n_channels = pointer(node.members, 2 * start), values.shape[1]
    weights, first, first_values = pointer(block, 0), pointer(block, block.shape[1]), pointer(values, 0)
    units, heaviest = 0, 0.0
    for i in range(size):
        row = members[2 * i]
        prefetch(first_values, members[2 * (i + ROWS_AHEAD)] * n_channels)
        weights[i] = weight = members[2 * i + 1] * row_weight[uint32(row)]
        first[i] = first_values[row * n_channels]
        units += fixed_point.weight_units(weight)
        heaviest = heaviest if heaviest > weight else weight
    store(weights, size, repeat(0.0, PADDING))
    channel, apart = 1, block.shape[1]
    while channel < n_channels:  # four at a time if possible, as the rows do not all stay in the nearest cache
        line, source = pointer(first, channel * apart), pointer(values, channel)
        if channel + 4 <= n_channels:
            for i in range(size):
                row = members[2 * i] * n_channels
                prefetch(source, row + 11)  # for the pass after the next
                for k in range(4):
                    line[k * apart + i] = source[row + k]
            channel += 4
        else:
            for i in range(size):
                line[i] = source[members[2 * i] * n_channels]
            channel += 1
    for channel in range(n_channels):
        store(first, channel * apart + size, repeat(first[channel * apart], PADDING))
    return units, heaviest


def quantize(searcher: Any, node: Node, tree: Tree) -> Scaling:
    values, row_weight = tree.values, tree.row_weight
    block, ranges, n_channels = searcher.block, searcher.ranges, len(tree.factors)
    block_rows = block.shape[1] - PADDING
    units, heaviest, start = 0, 0.0, 0
    while start < node.n_rows:
        size = min(block_rows, node.n_rows - start)
        block_units, block_heaviest = _gather(node, start, size, values, row_weight, block)
        units, heaviest = units + block_units, max(heaviest, block_heaviest)
        for channel in range(n_channels):
            line, ends = pointer(block, (1 + channel) * block.shape[1]), pointer(ranges, 2 * VECTOR * channel)
            low = load(ends, 0, VECTOR) if start else repeat(INFINITY, VECTOR)
            high = load(ends, VECTOR, VECTOR) if start else repeat(-INFINITY, VECTOR)
            for i in range(0, size, VECTOR):
                loaded = load(line, i, VECTOR)
                low, high = min(low, loaded), max(high, loaded)
            store(ends, 0, low)
            store(ends, VECTOR, high)
        start += size

    largest_unit, n_active, n_quadratic = _choose_channels(searcher, tree.factors)
    scale = fixed_point.weight_scale(units, heaviest, node.n_rows)
    shift = _fill_lanes(searcher, node, tree, scale, n_active) if largest_unit > 0 else 0
    return Scaling(largest_unit, scale, shift, int64(searcher.totals[WEIGHT]), n_active, n_quadratic)


@step
def _choose_channels(searcher: Any, factors: Array) -> tuple[float, int, int]:
    """Reduce `ranges` to each channel's origin, span and unit, and list the channels that have a share."""
    ranges, largest_unit = searcher.ranges, 0.0
    for channel in range(len(factors)):
        ends = pointer(ranges, 2 * VECTOR * channel)
        own_range = fixed_point.has_own_range(channel, searcher.n_quadratic, searcher.score)
        low, high = min(ends[0], ends[1], ends[2], ends[3]), max(ends[4], ends[5], ends[6], ends[7])
        ends[_ORIGIN] = fixed_point.channel_origin(low, own_range)
        ends[_SPAN] = fixed_point.channel_span(low, high, own_range)
        ends[_UNIT] = fixed_point.score_unit(ends[_ORIGIN], ends[_SPAN], factors[channel], searcher.score)
        largest_unit = max(largest_unit, ends[_UNIT])
    n_active = n_quadratic = 0
    for channel in range(len(factors) if largest_unit > 0 else 0):
        ends, partner = pointer(ranges, 2 * VECTOR * channel), partner_of(channel, searcher.score)
        share = fixed_point.channel_share(max(ends[_UNIT], ranges[partner, 0, _UNIT]), largest_unit, searcher.score)
        if share > 0:
            searcher.active[n_active], searcher.shares[FIRST_CHANNEL + n_active] = channel, share
            if searcher.score == POISSON:
                searcher.bases[FIRST_CHANNEL + n_active] = fixed_point.channel_base(ends[_ORIGIN], ends[_SPAN])
            n_active += 1
            n_quadratic += channel < searcher.n_quadratic
    return largest_unit, n_active, n_quadratic


@step
def _fill_lanes(searcher: Any, node: Node, tree: Tree, scale: float, n_active: int) -> int:
    """Fill `lanes` and `totals`, and return the node's shift."""
    block, totals, width = searcher.block, searcher.wide_totals, width_for(n_active)
    line_step, weights, values, row_weight = block.shape[1], pointer(block, 0), tree.values, tree.row_weight
    start = 0
    while start < node.n_rows:
        size = min(line_step - PADDING, node.n_rows - start)
        if size < node.n_rows:
            _gather(node, start, size, values, row_weight, block)
        padded = whole_vectors(size)
        counts, fixed = pointer(searcher.fixed, COUNT * line_step), pointer(searcher.fixed, WEIGHT * line_step)
        total = int32(0)  # a block is less than a chunk
        for i in range(padded):
            counts[i] = 1
            fixed[i] = value = fixed_point.fixed_weight(weights[i] * scale)
            total = int32(total + value)
        totals[WEIGHT] = (totals[WEIGHT] if start else 0) + total - (padded - size)  # padding rounds up to 1
        for lane in range(FIRST_CHANNEL, FIRST_CHANNEL + n_active):
            channel = searcher.active[lane - FIRST_CHANNEL]
            line, ends = pointer(block, (1 + channel) * line_step), pointer(searcher.ranges, 2 * VECTOR * channel)
            origin, stretch = ends[_ORIGIN], fixed_point.inverse_span(ends[_SPAN])
            fixed, total = pointer(searcher.fixed, lane % VECTOR * line_step), int32(0)
            if searcher.score == POISSON:
                for i in range(padded):
                    fixed[i] = value = fixed_point.fixed_count(weights[i] * scale, line[i], origin, stretch)
                    total = int32(total + value)
            else:
                for i in range(padded):
                    fixed[i] = value = fixed_point.fixed_channel(weights[i] * scale, line[i], origin, stretch)
                    total = int32(total + value)
            totals[lane] = (totals[lane] if start else 0) + total
            if lane % VECTOR == VECTOR - 1 or lane == FIRST_CHANNEL + n_active - 1:
                lanes = pointer(searcher.lanes, start * width + (lane & -VECTOR))
                lines_to_rows(pointer(searcher.fixed, 0), line_step, size, lanes, width)
        start += size
    shift = fixed_point.narrowing_shift(totals[WEIGHT])
    for lane in range(width):
        searcher.totals[lane] = totals[lane] >> shift
    searcher.totals[COUNT] = node.n_rows
    return int64(shift)
