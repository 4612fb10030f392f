"""A node's rows in fixed point. Only the channels that vary in the node get a line, after that of the weights."""

from typing import NamedTuple

from cupyx import jit

from gpuforest.kernels.cuda.growing.batch import CHANNELS_AT, WEIGHT_MASK, WEIGHTS_AT, Batch, plan_of
from gpuforest.kernels.cuda.growing.nodes import NOTES, Growth, Node, members_at
from gpuforest.kernels.cuda.growing.variants import CHANNELS, score_of
from gpuforest.kernels.cuda.reductions import THREADS, block_max, block_sums, thread_in_block
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import fixed_point
from gpuforest.kernels.rules.scalars import INFINITY, float32, float64, int32, int64
from gpuforest.kernels.rules.scores import POISSON, partner_of

ORIGIN, SPAN, SHARE, BASE = range(NOTES)  # the first two by channel, the others by line


class NodePart(NamedTuple):
    """The members of a node that one block works on: all of them, unless the node is huge."""

    members: Array
    first: int  # the number of the node's members before these
    size: int
    fixed: Array  # their part of `Growth.fixed`
    line_step: int
    codes: Array  # their part of `Growth.member_codes`
    row_weight: Array
    weight_mask: int
    channels: Array
    n_channels: int
    ranges: Array  # of a huge node's chunks


class Scaling(NamedTuple):
    """How a node was turned into fixed point."""

    largest_unit: float  # 0 in a pure node
    scale: float
    n_active: int
    n_quadratic: int  # of the active channels
    notes: Array


def part_of(batch: Batch, growth: Growth, node: Node, first: int, size: int, ranges: Array) -> NodePart:
    plan = plan_of(batch, node.tree)
    start = node.start + first
    n_channels = int32(1)
    if CHANNELS > 1:
        n_channels = int32(batch.n_channels)
    return NodePart(
        members_at(growth, node.depth) + start,
        first,
        size,
        growth.fixed + start,
        growth.n_members,
        growth.member_codes + start,
        batch.row_weight + plan[WEIGHTS_AT],
        int32(plan[WEIGHT_MASK]),
        batch.channels + plan[CHANNELS_AT],
        n_channels,
        ranges,
    )


def row_of(part: NodePart, i: int) -> int:
    return int32(part.members[i])


def _weight_of(part: NodePart, member: int) -> float:
    return float64(int32(member >> 32)) * part.row_weight[int32(member) & part.weight_mask]


def _channel_of(part: NodePart, member: int, channel: int) -> float:
    return part.channels[int64(int32(member)) * part.n_channels + channel]


def weight_range(part: NodePart) -> tuple[int, float]:
    """The rows' weight in units, and the heaviest."""
    units = int64(0)
    heaviest = float64(0)
    for i in range(thread_in_block(), part.size, THREADS):
        weight = _weight_of(part, part.members[i])
        units += fixed_point.weight_units(weight)
        heaviest = max(heaviest, weight)
    units = block_sums(units)[1]
    return units, block_max(heaviest)


def channel_range(part: NodePart, channel: int) -> tuple[float, float]:
    low = INFINITY
    high = -INFINITY
    for i in range(thread_in_block(), part.size, THREADS):
        value = _channel_of(part, part.members[i], channel)
        low = min(low, value)
        high = max(high, value)
    low = -block_max(-low)
    return low, block_max(high)


def quantize(batch: Batch, node: Node, part: NodePart, notes: Array) -> Scaling:
    """Fill the part's lines, and note their shares."""
    factors = batch.factors + int64(node.tree) * part.n_channels
    largest_unit = float64(0)
    for channel in range(part.n_channels):
        low, high = channel_range(part, channel)
        own_range = CHANNELS == 1 or fixed_point.has_own_range(channel, batch.n_quadratic, batch.score)
        origin = fixed_point.channel_origin(low, own_range)
        span = fixed_point.channel_span(low, high, own_range)
        largest_unit = max(largest_unit, fixed_point.score_unit(origin, span, factors[channel], score_of(batch)))
        if thread_in_block() == 0:
            notes[NOTES * channel + ORIGIN] = origin
            notes[NOTES * channel + SPAN] = span
    jit.syncthreads()

    scale = float64(1)
    n_active = int32(0)
    n_quadratic = int32(0)
    if largest_unit > 0:
        units, heaviest = weight_range(part)
        scale = fixed_point.weight_scale(units, heaviest, node.size)
        for channel in range(part.n_channels):
            share = _share_of(batch, channel, factors, notes, largest_unit)
            if share > 0:
                _fill_line(batch, part, channel, n_active, scale, notes)
                if thread_in_block() == 0:
                    notes[NOTES * n_active + SHARE] = float64(share)
                n_active += 1
                n_quadratic += int32(channel < batch.n_quadratic)
    jit.syncthreads()
    return Scaling(largest_unit, scale, n_active, n_quadratic, notes)


def _share_of(batch: Batch, channel: int, factors: Array, notes: Array, largest_unit: float) -> float:
    if CHANNELS == 1:
        return float32(1)
    unit = _unit_of(batch, channel, factors, notes)
    partner_unit = _unit_of(batch, partner_of(channel, score_of(batch)), factors, notes)
    return fixed_point.channel_share(max(unit, partner_unit), largest_unit, batch.score)


def _unit_of(batch: Batch, channel: int, factors: Array, notes: Array) -> float:
    channel_notes = notes + NOTES * channel
    return fixed_point.score_unit(channel_notes[ORIGIN], channel_notes[SPAN], factors[channel], batch.score)


def _fill_line(batch: Batch, part: NodePart, channel: int, active: int, scale: float, notes: Array) -> None:
    """The first active channel brings the weights."""
    origin = notes[NOTES * channel + ORIGIN]
    stretch = fixed_point.inverse_span(notes[NOTES * channel + SPAN])
    line = part.fixed + (1 + active) * part.line_step
    if score_of(batch) == POISSON and thread_in_block() == 0:
        notes[NOTES * active + BASE] = float64(fixed_point.channel_base(origin, notes[NOTES * channel + SPAN]))
    for i in range(thread_in_block(), part.size, THREADS):
        member = part.members[i]
        weight = _weight_of(part, member) * scale
        if score_of(batch) == POISSON:
            line[i] = fixed_point.fixed_count(weight, _channel_of(part, member, channel), origin, stretch)
        else:
            line[i] = fixed_point.fixed_channel(weight, _channel_of(part, member, channel), origin, stretch)
        if active == 0:
            part.fixed[i] = fixed_point.fixed_weight(weight)


def has_lone_count(part: NodePart) -> bool:
    """Whether a channel is above zero in one row only. Poisson then allows no cut, and all features would be drawn."""
    for channel in range(part.n_channels):
        n_positive = int64(0)
        for i in range(thread_in_block(), part.size, THREADS):
            n_positive += int64(_channel_of(part, part.members[i], channel) > 0)
        if block_sums(n_positive)[1] == 1:
            return True
    return False
