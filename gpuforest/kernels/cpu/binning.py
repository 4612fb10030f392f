"""Binning a block of columns, laid out as (columns, rows)."""

from collections.abc import Iterator

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.memory import transient
from gpuforest.kernels.cpu.simd import bits_of, count_bits, load, pointer, prefetch
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES, code_of, cut_column, describe_bins

_TILE = 64
_SORTED_CELLS = 2**18
_LONG_TIE_PARTS, _SHORT_TIE = 64, 8  # a long tie fills one of so many parts of a column, and more rows than this
_FAN = 16  # the square root of N_CODES


def transpose(matrix: Array) -> Array:
    """A contiguous transpose."""
    if matrix.T.flags.c_contiguous:
        return matrix.T
    result = transient(matrix.shape[::-1], matrix.dtype)
    transpose_into(matrix, result)
    return result


@kernel
def transpose_into(matrix: Array, result: Array) -> None:
    """Fill the first lines of a contiguous `result`, in tiles that fit the cache."""
    n_rows, n_columns = matrix.shape
    row_step, column_step = matrix.strides[0] // matrix.itemsize, matrix.strides[1] // matrix.itemsize
    for first_row in range(0, n_rows, _TILE):
        size = min(_TILE, n_rows - first_row)
        for row in range(first_row + _TILE, first_row + 2 * _TILE if n_columns <= _TILE else 0):
            prefetch(matrix, row * row_step)
            prefetch(matrix, row * row_step + (n_columns - 1) * column_step)
        for column in range(n_columns):
            line, tile = pointer(result, column * result.shape[1] + first_row), matrix[first_row:, column]
            for i in range(size):
                line[i] = tile[i]


def sort_columns(values: Array) -> Iterator[Array]:
    """The sorted columns, a few at a time in the same memory, which so stays in the cache."""
    room = transient((min(max(1, _SORTED_CELLS // values.shape[1]), len(values)), values.shape[1]), values.dtype)
    for first in range(0, len(values), len(room)):
        ordered = room[: len(values) - first]
        ordered[:] = values[first : first + len(room)]
        ordered.sort(axis=1)
        yield ordered


def cut_columns(pieces: Iterator[Array], ranks: Array, bounds: Array, zoom_octets: Array) -> tuple[Array, np.ndarray]:
    """Fill `bounds` and `zoom_octets`. Return the columns' levels, one after another, and how many each has."""
    levels, n_levels = np.empty(len(bounds) * N_CODES), np.empty(len(bounds), np.int64)
    first = n_kept = 0
    for ordered in pieces:
        n_kept += _cut_columns(ordered, ranks, bounds[first:], zoom_octets[first:], levels[n_kept:], n_levels[first:])
        first += len(ordered)
    return levels[:n_kept].copy(), n_levels


@kernel
def _cut_columns(ordered: Array, ranks: Array, bounds: Array, octets: Array, levels: Array, n_levels: Array) -> int:
    """A continuous column keeps no levels: they would be nearly all NaN, and outweigh a short column's codes."""
    kept = 0
    for column in range(len(ordered)):
        n_bins = cut_column(ordered[column], ranks, bounds[column])
        octets[column] = describe_bins(bounds[column], n_bins, len(ranks) + 1, pointer(levels, kept))
        n_levels[column] = n_bins if octets[column] == 0 or _has_long_tie(ordered[column]) else 0
        kept += n_levels[column]
    return kept


@step
def _has_long_tie(ordered: Array) -> bool:
    stride, has_tie = max(len(ordered) // _LONG_TIE_PARTS, _SHORT_TIE), False
    for i in range(stride, len(ordered), stride):
        has_tie |= ordered[i - stride] == ordered[i]
    return has_tie


def encode_columns(values: Array, bounds: Array, codes: Array) -> None:
    _encode_columns(values, bounds, np.empty(N_CODES + _FAN, values.dtype), codes)


@kernel
def _encode_columns(values: Array, bounds: Array, tops: Array, codes: Array) -> None:
    """Count the bins below each value in two vector comparisons: whole groups, then within a group."""
    n_rows = values.shape[1]
    for column in range(len(values)):
        for code in range(N_CODES):
            tops[code] = tops[N_CODES + code // _FAN] = bounds[column, code, 1]
        group_tops = load(tops, N_CODES, _FAN)
        source, target = pointer(values, column * n_rows), pointer(codes, column * n_rows)
        for row in range(n_rows):
            value = source[row]
            below = _FAN * count_bits(bits_of(group_tops < value))
            target[row] = code_of(value, below + count_bits(bits_of(load(tops, below, _FAN) < value)))
