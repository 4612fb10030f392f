"""The histograms of huge nodes. A chunk's fit 32 bits, and are added to its node's in 64."""

from cupyx import jit

from gpuforest.kernels.cuda.growing import histograms
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.columns import Group, with_channels
from gpuforest.kernels.cuda.growing.histograms import COUNTS, FIRST_CHANNEL, WEIGHTS
from gpuforest.kernels.cuda.growing.huge_nodes.chunks import WARPS, Chunk
from gpuforest.kernels.cuda.growing.nodes import Growth
from gpuforest.kernels.cuda.growing.quantize import NodePart, part_of
from gpuforest.kernels.cuda.growing.variants import CHANNELS
from gpuforest.kernels.cuda.reductions import THREADS, WARP, lane_in_warp, thread_in_block, warp_in_block, warp_sum
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES
from gpuforest.kernels.rules.fixed_point import narrowing_shift
from gpuforest.kernels.rules.scalars import int32, int64, uint64


def totals_of(totals: Array, n_features: int, chunk: Chunk, place: int) -> Array:
    return totals + (int64(chunk.node_number) * n_features + place) * (FIRST_CHANNEL + chunk.part.n_channels) * N_CODES


def _line_of_totals(part: NodePart, group: Group, slot: int, line: int) -> Array:
    """The node's line that matches one of the group's."""
    node_line = line if line < FIRST_CHANNEL else line + group.first_channel
    return group.totals + (slot * (FIRST_CHANNEL + part.n_channels) + node_line) * N_CODES


def add_chunk(part: NodePart, group: Group, n_active: int) -> None:
    if CHANNELS == 1:
        n_active = int32(1)
    for channel in range(0, n_active, CHANNELS):
        group = with_channels(group, channel, n_active)
        histograms.fill(part, group)
        for slot in range(group.n_features):
            for line in range(histograms.first_new_line(group), FIRST_CHANNEL + group.n_channels):
                for place in range(thread_in_block(), N_CODES, THREADS):
                    total = histograms.line_of(slot, line)[place]
                    if total > 0:
                        jit.atomic_add(_line_of_totals(part, group, slot, line), place, uint64(total))
        jit.syncthreads()


def without_rows(batch: Batch, growth: Growth, chunk: Chunk) -> NodePart:
    """What is scored from totals: no row is read, and every bin is a cut."""
    return part_of(batch, growth, chunk.node, int32(0), N_CODES, chunk.part.ranges)


def prepare_from_totals(part: NodePart, group: Group) -> int:
    """`histograms.prepare`, for sums that the chunks have made."""
    weight = int64(0)
    for place in range(lane_in_warp(), N_CODES, WARP):
        weight += int64(_line_of_totals(part, group, 0, WEIGHTS)[place])
    shift = narrowing_shift(warp_sum(weight))
    for slot in range(warp_in_block(), group.n_features, WARPS):
        for line in range(histograms.first_new_line(group), FIRST_CHANNEL + group.n_channels):
            histograms.scan(_line_of_totals(part, group, slot, line), slot, line, shift if line > COUNTS else int32(0))
    jit.syncthreads()
    return shift
