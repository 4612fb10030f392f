"""Binning a block of columns, laid out as (columns, rows)."""

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda.reductions import THREADS, WARP, thread_in_block
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.cuda.sorting import column_and_block
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES, bin_code, cut_column, describe_bins


def transpose(matrix: Array) -> Array:
    return cp.ascontiguousarray(matrix.T)


def cut_columns(ordered: Array, ranks: Array, bounds: Array, zoom_octets: Array) -> tuple[Array, np.ndarray]:
    """Each column gets as many levels as it may need. To ask how many it has would mean waiting."""
    n_columns, most = len(ordered), min(ordered.shape[1], N_CODES)
    levels = cp.empty((n_columns, most))
    _cut_columns.on_blocks(-(-n_columns // WARP), WARP, ordered, ranks, bounds, levels, zoom_octets)
    return levels.ravel(), np.full(n_columns, most)


@rawkernel
def _cut_columns(ordered: Array, ranks: Array, bounds: Array, levels: Array, zoom_octets: Array) -> None:
    column = thread_number()
    if column < len(ordered):
        n_bins = cut_column(ordered[column], ranks, bounds[column])
        zoom_octets[column] = describe_bins(bounds[column], n_bins, len(ranks) + 1, levels[column])


def encode_columns(values: Array, bounds: Array, codes: Array) -> None:
    blocks = -(-values.shape[1] // THREADS)
    _encode_columns.on_blocks(len(values) * blocks, THREADS, values, bounds, codes, blocks)


@rawkernel
def _encode_columns(values: Array, bounds: Array, codes: Array, blocks: int) -> None:
    column, number = column_and_block(blocks)
    row = number * THREADS + thread_in_block()
    if row < values.shape[1]:
        codes[column, row] = bin_code(values[column, row], bounds[column])
