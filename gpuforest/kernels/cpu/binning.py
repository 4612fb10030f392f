"""Binning a block of columns, laid out as (columns, rows)."""

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import bin_code, cut_column

_TILE = 64


def transpose(matrix: Array) -> Array:
    """A contiguous transpose, copied in tiles that fit the cache."""
    if matrix.T.flags.c_contiguous:
        return matrix.T
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    _transpose(matrix, result)
    return result


@kernel
def _transpose(matrix: Array, result: Array) -> None:
    n_rows, n_columns = matrix.shape
    for first_row in range(0, n_rows, _TILE):
        for column in range(n_columns):
            line = pointer(result, column * n_rows + first_row)
            tile = matrix[first_row : first_row + _TILE, column]
            for i in range(len(tile)):
                line[i] = tile[i]


@kernel
def cut_columns(ordered: Array, ranks: Array, bounds: Array, n_bins: Array) -> None:
    for column in range(len(ordered)):
        n_bins[column] = cut_column(ordered[column], ranks, bounds[column])


@kernel
def encode_columns(values: Array, bounds: Array, codes: Array) -> None:
    for column in range(len(values)):
        column_bounds = bounds[column]
        for row in range(values.shape[1]):
            codes[column, row] = bin_code(values[column, row], column_bounds)
