"""Where a node finds its rows' codes, and the group of features that it is summing."""

from typing import NamedTuple

from cupyx import jit

from gpuforest.kernels.cuda.growing.batch import (
    BY_ROW_BELOW,
    CODES_AT,
    N_FEATURES,
    N_ROWS,
    ROW_CODES_AT,
    Batch,
    plan_of,
)
from gpuforest.kernels.cuda.growing.nodes import Node
from gpuforest.kernels.cuda.growing.quantize import NodePart, row_of
from gpuforest.kernels.cuda.growing.variants import CHANNELS, SLOTS
from gpuforest.kernels.cuda.reductions import THREADS
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import int32, int64, uint32

EITHER_SIDE = int32(-1)


class Codes(NamedTuple):
    table: Array
    row_step: int  # 0 if the codes are the members' own
    feature_step: int


class Group(NamedTuple):
    """Up to `SLOTS` features, and up to `CHANNELS` of the node's active channels."""

    codes: Codes
    features: Array
    n_features: int
    first_draw: int  # the number of the draw that gave the first
    barred_side: int  # NaN may not go right if 0, or left if 1
    first_channel: int
    n_channels: int
    totals: Array  # the first feature's histograms over all the chunks of a huge node


class Sums(NamedTuple):
    """Over some of a node's rows, in fixed point."""

    n_rows: int
    weight: int
    first: int  # of the group's channels
    second: int


def codes_of(batch: Batch, node: Node) -> Codes:
    plan = plan_of(batch, node.tree)
    if node.size < plan[BY_ROW_BELOW]:
        return Codes(batch.codes + plan[ROW_CODES_AT], int32(plan[N_FEATURES]), int32(1))
    return Codes(batch.codes + plan[CODES_AT], int32(1), int32(plan[N_ROWS]))


def member_codes(part: NodePart) -> Codes:
    return Codes(part.codes, int32(0), int32(0))


def column_of(codes: Codes, feature: int) -> Array:
    return codes.table + int64(feature) * codes.feature_step


def code_at(codes: Codes, column: Array, part: NodePart, i: int) -> int:
    return int32(column[int64(row_of(part, i)) * codes.row_step if codes.row_step else int64(i)])


def with_channels(group: Group, first_channel: int, n_active: int) -> Group:
    n_channels = min(n_active - first_channel, CHANNELS)
    return Group(
        group.codes,
        group.features,
        group.n_features,
        group.first_draw,
        group.barred_side,
        first_channel,
        n_channels,
        group.totals,
    )


def drawn_group(batch: Batch, node: Node, features: Array, size: int, first_draw: int, totals: Array) -> Group:
    return Group(codes_of(batch, node), features, size, first_draw, EITHER_SIDE, int32(0), int32(0), totals)


def recoded_group(part: NodePart, feature: Array, draw: int, barred_side: int, totals: Array) -> Group:
    """One feature, for which the members have been given codes of their own."""
    return Group(member_codes(part), feature, int32(1), draw, barred_side, int32(0), int32(0), totals)


def drawn_features() -> Array:
    return jit.shared_memory(int32, THREADS)


def has_missing() -> Array:
    """For each feature of the group, 1 if the node holds NaN."""
    return jit.shared_memory(int32, SLOTS)


def lowest_octets() -> Array:
    """For each feature of the group, that of the node's lowest code. It means nothing if all are NaN."""
    return jit.shared_memory(int32, SLOTS)


def highest_octets() -> Array:
    return jit.shared_memory(int32, SLOTS)


def reciprocal(divisor: int) -> int:
    """For `quotient`, which is exact for divisors up to 256 and numbers up to 4,096. The GPU divides slowly."""
    return int32(uint32(2**20 - 1) // uint32(divisor)) + 1


def quotient(number: int, by_reciprocal: int) -> int:
    return int32(uint32(number) * uint32(by_reciprocal) >> uint32(20))
