"""Sorting each line of a matrix: tiles in shared memory, and then by merging. CuPy sorts along an axis slowly."""

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.reductions import THREADS, WARP, thread_in_block
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float32, float64, int32, int64, uint32

TILE = 4096
_FLOAT = float32  # replaced by the matrix's type


def sort_columns(values: Array) -> Array:
    """`values` is (columns, rows). NaN becomes infinity, and so comes last."""
    n_columns, n_rows = values.shape
    ordered, run = cp.empty(values.shape, values.dtype), min(TILE, 1 << (n_rows - 1).bit_length())
    tiles, threads = -(-n_rows // run), min(max(run // 4, WARP), 2 * THREADS)
    _sort_tiles[values.dtype.type].on_blocks(n_columns * tiles, threads, values, ordered, tiles, run)
    merged, blocks = cp.empty_like(ordered) if run < n_rows else None, -(-n_rows // THREADS)
    while run < n_rows:
        _merge_runs.on_blocks(n_columns * blocks, THREADS, ordered, merged, blocks, run)
        ordered, merged, run = merged, ordered, 2 * run
    return ordered


def column_and_block(blocks_per_column: int) -> tuple[int, int]:
    column = jit.blockIdx.x // uint32(blocks_per_column)
    return int32(column), int32(jit.blockIdx.x - column * uint32(blocks_per_column))


def _sort_tile(values: Array, ordered: Array, tiles: int, size: int) -> None:
    """A bitonic sort of `size` values, which is a power of two."""
    tile = jit.shared_memory(_FLOAT, TILE)
    column, number = column_and_block(tiles)
    first = number * size
    n_values = min(size, int64(values.shape[1]) - first)
    threads = int32(jit.blockDim.x)
    for i in range(thread_in_block(), int32(size), threads):
        tile[i] = min(values[column, first + i], _FLOAT(np.inf)) if i < n_values else _FLOAT(np.inf)
    length = int32(2)
    while length <= size:
        gap = length >> 1
        while gap > 0:
            jit.syncthreads()
            for pair in range(thread_in_block(), int32(size >> 1), threads):
                low = 2 * pair - (pair & (gap - 1))
                a, b = tile[low], tile[low + gap]
                if (a > b) == (low & length == 0):
                    tile[low], tile[low + gap] = b, a
            gap >>= 1
        length <<= 1
    jit.syncthreads()
    for i in range(thread_in_block(), int32(n_values), threads):
        ordered[column, first + i] = tile[i]


_sort_tiles = {kind: rawkernel(_sort_tile, _FLOAT=kind) for kind in (float32, float64)}


@rawkernel
def _merge_runs(ordered: Array, merged: Array, blocks: int, length: int) -> None:
    """Each value moves on by the number of lower ones in the other run. Of equal values, the left run's come first."""
    column, number = column_and_block(blocks)
    line, n_rows, run = ordered[column], int32(ordered.shape[1]), int32(length)
    i = number * THREADS + thread_in_block()
    if i < n_rows:
        value, other = line[i], (i & -run) ^ run
        low, high = other, max(min(other + run, n_rows), other)
        while low < high:
            middle = (low + high) >> 1
            if line[middle] < value or (line[middle] == value and other < i):
                low = middle + 1
            else:
                high = middle
        merged[column, (i & ~run) + low - other] = value
