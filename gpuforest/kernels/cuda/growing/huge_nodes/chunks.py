"""A level of huge nodes as chunks, and what each node keeps between launches."""

from typing import NamedTuple

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda.copying import upload
from gpuforest.kernels.cuda.growing import nodes, partition
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.histograms import FIRST_CHANNEL
from gpuforest.kernels.cuda.growing.nodes import NOTES, Growth, Node
from gpuforest.kernels.cuda.growing.quantize import NodePart, Scaling, part_of
from gpuforest.kernels.cuda.growing.scoring import Choice
from gpuforest.kernels.cuda.reductions import (
    THREADS,
    WARP,
)
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES
from gpuforest.kernels.rules.scalars import float32, float64, int32
from gpuforest.kernels.rules.zooming import Window

WARPS = THREADS // WARP
_FIRST_CHUNK = nodes.NODE_SIZE - 1  # a node leaves this field free

# A chunk's line of `Level.ranges`. The lows and highs of the channels follow.
N_CHUNKS, UNITS, HEAVIEST, FIRST_RANGE = range(4)
# A node's line of `Level.states`: its `Scaling`, its `Choice`, the `Window` if that is zoomed, and the draws so far.
_SCALING = 0
_CHOICE = _SCALING + 4
WINDOW = _CHOICE + len(Choice._fields)
DRAWN = WINDOW + len(Window._fields)
_STATE_SIZE = DRAWN + 1


class Level(NamedTuple):
    nodes: Array  # (nodes, NODE_SIZE)
    node_of_chunk: Array
    chunk_rows: int
    ranges: Array  # (chunks, FIRST_RANGE + 2 * channels) float64
    notes: Array  # (chunks, channels, NOTES)
    states: Array  # (nodes, _STATE_SIZE) float64
    surveys: Array  # (chunks, WARPS, SURVEY_SIZE)
    refined_totals: Array


class Chunk(NamedTuple):
    node: Node
    node_number: int
    first_chunk: int  # of the node
    part: NodePart
    state: Array  # the node's


def zero_totals(n_nodes: int, n_features: int, n_channels: int) -> Array:
    return cp.zeros((n_nodes, n_features, FIRST_CHANNEL + n_channels, N_CODES), np.uint64)


def cut_into_chunks(waiting: np.ndarray, chunk_rows: int, n_channels: int) -> Level:
    chunks = -(-waiting[:, nodes.SIZE_FIELD] // chunk_rows)
    waiting[:, _FIRST_CHUNK], n_chunks = np.cumsum(chunks) - chunks, int(chunks.sum())
    return Level(
        upload(waiting),
        upload(np.repeat(np.arange(len(waiting), dtype=np.int32), chunks)),
        chunk_rows,
        cp.empty((n_chunks, FIRST_RANGE + 2 * n_channels)),
        cp.empty((n_chunks, n_channels, NOTES)),
        cp.zeros((len(waiting), _STATE_SIZE)),
        cp.empty((n_chunks, WARPS, partition.SURVEY_SIZE)),
        zero_totals(len(waiting), 1, n_channels),
    )


def first_chunk_of(level: Level, node_number: int) -> int:
    return level.nodes[node_number * nodes.NODE_SIZE + _FIRST_CHUNK]


def chunk_at(batch: Batch, growth: Growth, level: Level, chunk: int) -> Chunk:
    number = level.node_of_chunk[chunk]
    node = nodes.load_node(level.nodes, number)
    first_chunk = first_chunk_of(level, number)
    first = (chunk - first_chunk) * int32(level.chunk_rows)
    size = min(int32(level.chunk_rows), node.size - first)
    ranges = level.ranges + first_chunk * (FIRST_RANGE + 2 * batch.n_channels)
    part = part_of(batch, growth, node, first, size, ranges)
    return Chunk(node, number, first_chunk, part, level.states + number * _STATE_SIZE)


def count_chunks(level: Level, node: Node) -> int:
    return int32((node.size + level.chunk_rows - 1) // level.chunk_rows)


def notes_of(batch: Batch, level: Level, chunk: int) -> Array:
    return level.notes + chunk * batch.n_channels * NOTES


def store_scaling(scaling: Scaling, state: Array) -> None:
    line = state + _SCALING
    line[0], line[1] = scaling.largest_unit, scaling.scale
    line[2], line[3] = float64(scaling.n_active), float64(scaling.n_quadratic)


def load_scaling(batch: Batch, level: Level, chunk: Chunk) -> Scaling:
    line = chunk.state + _SCALING
    return Scaling(line[0], line[1], int32(line[2]), int32(line[3]), notes_of(batch, level, chunk.first_chunk))


def store_choice(choice: Choice, state: Array) -> None:
    line = state + _CHOICE
    line[0], line[1], line[2] = float64(choice.score), float64(choice.feature), float64(choice.draw)
    line[3], line[4] = float64(choice.cut), float64(choice.first_right)
    line[5], line[6] = float64(choice.is_recoded), choice.gain


def load_choice(state: Array) -> Choice:
    line = state + _CHOICE
    return Choice(
        float32(line[0]), int32(line[1]), int32(line[2]), int32(line[3]), int32(line[4]), line[5] > 0, line[6]
    )
