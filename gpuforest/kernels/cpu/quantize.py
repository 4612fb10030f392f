"""A node's rows in fixed point."""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.scratch import BLOCK_ROWS, COUNT, FIRST_CHANNEL, WEIGHT, Node, Scratch
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array, Channels
from gpuforest.kernels.rules import fixed_point
from gpuforest.kernels.rules.scalars import INFINITY


@step
def measure_channels(node: Node, channels: Channels, factors: Array, scratch: Scratch) -> float:
    """Note each channel's origin and stretch, and its share. Return the top stake: 0 in a pure node."""
    n_channels = channels.values.shape[1]
    ranges = scratch.ranges
    for channel in range(n_channels):
        ranges[channel, 0], ranges[channel, 1] = INFINITY, -INFINITY
    for start in range(0, node.n_rows, BLOCK_ROWS):
        block = pointer(node.members, 2 * start)
        for channel in range(n_channels):
            values = pointer(channels.values, channel)
            low, high = ranges[channel, 0], ranges[channel, 1]
            for i in range(min(BLOCK_ROWS, node.n_rows - start)):
                z = values[block[2 * i] * n_channels]
                low, high = low if low < z else z, high if high > z else z
            ranges[channel, 0], ranges[channel, 1] = low, high

    top_stake = 0.0
    for channel in range(n_channels):
        low, quadratic = ranges[channel, 0], channel < channels.n_quadratic
        span = fixed_point.channel_span(low, ranges[channel, 1], quadratic)
        ranges[channel, 0], ranges[channel, 1] = fixed_point.channel_origin(low, quadratic), span
        top_stake = max(top_stake, fixed_point.channel_stake(span, factors[channel]))
    for channel in range(n_channels):
        stake = fixed_point.channel_stake(ranges[channel, 1], factors[channel])
        scratch.shares[FIRST_CHANNEL + channel] = fixed_point.channel_share(stake, top_stake)
        ranges[channel, 1] = fixed_point.channel_stretch(ranges[channel, 1])
    return top_stake


@step
def _weight_scale(node: Node, row_weight: Array) -> float:
    units, heaviest = 0, 0.0
    for i in range(node.n_rows):
        weight = node.members[2 * i + 1] * row_weight[node.members[2 * i]]
        units += fixed_point.weight_units(weight)
        heaviest = heaviest if heaviest > weight else weight
    return fixed_point.weight_scale(units, heaviest, node.n_rows)


@step
def fill_lanes(node: Node, channels: Channels, row_weight: Array, scratch: Scratch) -> tuple[float, int]:
    """Fill `lanes` and `totals` after `measure_channels`. Return the node's scale and shift."""
    n_channels, width = channels.values.shape[1], scratch.lanes.shape[1]
    scale = _weight_scale(node, row_weight)
    weights, totals = scratch.weights, scratch.wide_totals
    for lane in range(width):
        totals[lane] = 0
    for start in range(0, node.n_rows, BLOCK_ROWS):
        block, size = pointer(node.members, 2 * start), min(BLOCK_ROWS, node.n_rows - start)
        lanes = pointer(scratch.lanes, start * width)
        total = 0
        for i in range(size):
            weights[i] = block[2 * i + 1] * row_weight[block[2 * i]] * scale
            fixed = fixed_point.fixed_weight(weights[i])
            lanes[i * width + COUNT], lanes[i * width + WEIGHT] = 1, fixed
            total += fixed
        totals[WEIGHT] += total
        for channel in range(n_channels):
            values, lane = pointer(channels.values, channel), FIRST_CHANNEL + channel
            origin, stretch = scratch.ranges[channel, 0], scratch.ranges[channel, 1]
            total = 0
            for i in range(size):
                fixed = fixed_point.fixed_channel(
                    weights[i], values[block[2 * i] * n_channels], origin, stretch
                )
                lanes[i * width + lane] = fixed
                total += fixed
            totals[lane] += total
    shift = fixed_point.narrowing_shift(totals[WEIGHT])
    for lane in range(width):
        scratch.totals[lane] = totals[lane] >> shift
    scratch.totals[COUNT] = node.n_rows
    return scale, shift
