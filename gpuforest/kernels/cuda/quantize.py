"""A node's rows in fixed point. `lanes` is (1 + channels, members), the weight first."""

from cupyx import jit

from gpuforest.kernels.cuda.block import block_max, block_sums
from gpuforest.kernels.cuda.nodes import N_MEMBERS, START
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import fixed_point
from gpuforest.kernels.rules.leaves import member_weight
from gpuforest.kernels.rules.scalars import INFINITY, float64, int64

STAKE, TOTAL = range(2)  # what is noted of each channel


def quantize_weights(node: Array, members: Array, row_weight: Array, lanes: Array, shared: Array) -> tuple[float, int]:
    """Return the node's scale, and its weight in fixed point."""
    first = node[START] + int64(jit.threadIdx.x)
    stop = node[START] + node[N_MEMBERS]
    units = int64(0)
    heaviest = float64(0)
    for i in range(first, stop, int64(jit.blockDim.x)):
        weight = member_weight(members, i, row_weight)
        units += fixed_point.weight_units(weight)
        heaviest = max(heaviest, weight)
    units = block_sums(units, shared)[1]
    scale = fixed_point.weight_scale(units, block_max(heaviest, shared), node[N_MEMBERS])
    total = int64(0)
    for i in range(first, stop, int64(jit.blockDim.x)):
        lanes[0, i] = fixed_point.fixed_weight(member_weight(members, i, row_weight) * scale)
        total += int64(lanes[0, i])
    total = block_sums(total, shared)[1]
    return scale, total


def quantize_channels(
    node: Array,
    members: Array,
    row_weight: Array,
    scale: float,
    channels: Array,
    n_quadratic: int,
    factors: Array,
    lanes: Array,
    notes: Array,
    shared: Array,
) -> float:
    """Note each channel's stake and total. Return the top stake: 0 in a pure node."""
    first = node[START] + int64(jit.threadIdx.x)
    stop = node[START] + node[N_MEMBERS]
    top_stake = float64(0)
    for channel in range(len(factors)):
        low = INFINITY
        high = -INFINITY
        for i in range(first, stop, int64(jit.blockDim.x)):
            z = channels[members[i, 0], channel]
            low = min(low, z)
            high = max(high, z)
        low = -block_max(-low, shared)
        span = fixed_point.channel_span(low, block_max(high, shared), channel < n_quadratic)
        origin = fixed_point.channel_origin(low, channel < n_quadratic)
        stretch = fixed_point.channel_stretch(span)
        total = int64(0)
        for i in range(first, stop, int64(jit.blockDim.x)):
            weight = member_weight(members, i, row_weight) * scale
            fixed = fixed_point.fixed_channel(weight, channels[members[i, 0], channel], origin, stretch)
            lanes[1 + channel, i] = fixed
            total += int64(fixed)
        total = block_sums(total, shared)[1]
        stake = fixed_point.channel_stake(span, factors[channel])
        top_stake = max(top_stake, stake)
        if int64(jit.threadIdx.x) == 0:
            notes[channel, STAKE] = stake
            notes[channel, TOTAL] = float64(total)
    jit.syncthreads()
    return top_stake
