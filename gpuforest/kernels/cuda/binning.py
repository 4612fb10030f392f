"""Binning a block of columns, laid out as (columns, rows)."""

import cupy as cp

from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import bin_code, cut_column


def transpose(matrix: Array) -> Array:
    """Also give NaN a plus sign. Where CuPy sorts floats by their bits, a negative NaN comes first."""
    if matrix.dtype.kind == "f":
        matrix = cp.where(matrix == matrix, matrix, matrix.dtype.type("nan"))
    return cp.ascontiguousarray(matrix.T)


def sort_columns(values: Array) -> Array:
    return cp.sort(values, axis=1)


def cut_columns(ordered: Array, ranks: Array, bounds: Array, n_bins: Array) -> None:
    _cut_columns.on_threads(len(ordered), ordered, ranks, bounds, n_bins)


@rawkernel
def _cut_columns(ordered: Array, ranks: Array, bounds: Array, n_bins: Array) -> None:
    column = thread_number()
    if column < len(ordered):
        n_bins[column] = cut_column(ordered[column], ranks, bounds[column])


def encode_columns(values: Array, bounds: Array, codes: Array) -> None:
    _encode_columns.on_threads(values.size, values, bounds, codes, values.shape[1])


@rawkernel
def _encode_columns(values: Array, bounds: Array, codes: Array, n_rows: int) -> None:
    column = thread_number() // n_rows
    row = thread_number() - column * n_rows
    if column < len(values):
        codes[column, row] = bin_code(values[column, row], bounds[column])
