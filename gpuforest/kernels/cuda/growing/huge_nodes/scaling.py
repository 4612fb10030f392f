"""Huge nodes in fixed point: each chunk measures its rows, and then scales them by the ranges of all."""

from cupyx import jit

from gpuforest.kernels.cuda.growing import nodes
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.huge_nodes.chunks import (
    FIRST_RANGE,
    HEAVIEST,
    N_CHUNKS,
    UNITS,
    Level,
    chunk_at,
    count_chunks,
    notes_of,
    store_choice,
    store_scaling,
)
from gpuforest.kernels.cuda.growing.nodes import Growth
from gpuforest.kernels.cuda.growing.quantize import NodePart, Scaling, channel_range, quantize, weight_range
from gpuforest.kernels.cuda.growing.scoring import no_choice
from gpuforest.kernels.cuda.growing.variants import Variants
from gpuforest.kernels.cuda.reductions import THREADS, block_max, block_sums, thread_in_block
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import INFINITY, float64, int32, int64
from gpuforest.kernels.rules.splits import FORBIDDEN


def quantize_nodes(batch: Batch, growth: Growth, level: Level) -> None:
    _measure.on_blocks(len(level.node_of_chunk), THREADS, batch, growth, level)
    _quantize.on_blocks(len(level.node_of_chunk), THREADS, batch, growth, level)


@rawkernel
def _measure(batch: Batch, growth: Growth, level: Level) -> None:
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    line = _ranges_of(chunk.part, int32(jit.blockIdx.x) - chunk.first_chunk)
    units, heaviest = weight_range(chunk.part)
    if thread_in_block() == 0:
        line[N_CHUNKS], line[UNITS], line[HEAVIEST] = (
            float64(count_chunks(level, chunk.node)),
            float64(units),
            heaviest,
        )
    for channel in range(chunk.part.n_channels):
        low, high = channel_range(chunk.part, channel)
        if thread_in_block() == 0:
            line[FIRST_RANGE + 2 * channel], line[FIRST_RANGE + 2 * channel + 1] = -low, high


def _ranges_of(part: NodePart, chunk: int) -> Array:
    return part.ranges + int64(chunk) * (FIRST_RANGE + 2 * part.n_channels)


def _most_over_chunks(part: NodePart, column: int) -> float:
    most = -INFINITY
    for chunk in range(thread_in_block(), int32(part.ranges[N_CHUNKS]), THREADS):
        most = max(most, _ranges_of(part, chunk)[column])
    return block_max(most)


def _weight_range_of_chunks(part: NodePart) -> tuple[int, float]:
    units = int64(0)
    for chunk in range(thread_in_block(), int32(part.ranges[N_CHUNKS]), THREADS):
        units += int64(_ranges_of(part, chunk)[UNITS])
    units = block_sums(units)[1]
    return units, _most_over_chunks(part, HEAVIEST)


def _channel_range_of_chunks(part: NodePart, channel: int) -> tuple[float, float]:
    low = -_most_over_chunks(part, FIRST_RANGE + 2 * channel)
    return low, _most_over_chunks(part, FIRST_RANGE + 2 * channel + 1)


def _quantize_chunk(batch: Batch, growth: Growth, level: Level) -> None:
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    scaling = Scaling(float64(0), float64(1), int32(0), int32(0), notes_of(batch, level, int32(jit.blockIdx.x)))
    if nodes.may_split(batch, chunk.node):
        scaling = quantize(batch, chunk.node, chunk.part, scaling.notes)
    if chunk.part.first == 0 and thread_in_block() == 0:
        store_scaling(scaling, chunk.state)
        store_choice(no_choice(FORBIDDEN), chunk.state)


_quantize = Variants(_quantize_chunk, weight_range=_weight_range_of_chunks, channel_range=_channel_range_of_chunks)
