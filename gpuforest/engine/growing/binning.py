"""From a feature matrix to a table of bin codes, a block of columns at a time."""

import threading
from typing import Any

import numpy as np
from scipy import sparse

from gpuforest.engine.devices import Device
from gpuforest.engine.float_blocks import dense_block
from gpuforest.engine.growing.unbinned_values import canonical_columns, is_readable, keep_values
from gpuforest.kernels.cpu.binning import transpose_into
from gpuforest.kernels.cpu.memory import CACHE_LINE, transient
from gpuforest.kernels.layout import Array, Table
from gpuforest.kernels.rules.bins import N_CODES

_BLOCK_CELLS = {"cpu": 2**23, "cuda": 2**26}
_BLOCK_COLUMNS = {"cpu": 256, "cuda": 2**15}
_TALL_BLOCK_COLUMNS = 32  # enough to use the cache lines of a row well; more would only take memory
_LEAST_CELLS = 2**15  # less than this is not worth a thread
_TRANSPOSED_CELLS = 2**21  # of the codes, by one thread at a time
_TALL_ROWS, _TALL_CELLS = 2048, 2**21  # beyond these, the small nodes of a tree read whole rows


def cut_ranks(n_rows: int, max_bins: int) -> np.ndarray:
    """The `max_bins - 1` ranks at which a column is cut.

    Equal counts would lump the tails together, so a quarter of the ranks are spaced geometrically from
    the two ends.
    """
    n_tail = (max_bins - 1) // 8
    n_body = max_bins - 2 * n_tail
    body = np.arange(1, n_body) * n_rows // n_body
    tail = np.rint(max(1, n_rows / n_body) ** (np.arange(n_tail) / max(1, n_tail))).astype(np.int64)
    return np.clip(np.sort(np.concatenate([tail, body, n_rows - tail])), 1, n_rows)


def bin_features(X: Any, rows: np.ndarray | None, max_bins: int, device: Device) -> Table:
    """Bin the given rows of `X`, or all of them."""
    xp, kernels = device.xp, device.kernels
    X, rows = _placed(X, rows, device)
    n_rows, n_features = X.shape[0] if rows is None else len(rows), X.shape[1]
    ranks = xp.asarray(cut_ranks(n_rows, max_bins))
    codes, zoom_octets = xp.empty((n_features, n_rows), np.uint8), xp.empty(n_features, np.uint8)
    width, scratch = _block_width(n_rows, n_features, device), threading.local()

    def bin_block(first: int) -> tuple[Array, np.ndarray]:
        columns = slice(first, first + width)
        block = X[:, columns] if rows is None else X[:, columns][rows]
        block = block if is_readable(X) else dense_block(block, device)
        if device.name == "cuda" or block.T.flags.c_contiguous:
            values = kernels.transpose(block)
        else:  # fresh pages for each block would take as long as the copy
            scratch.room = scratch.room if hasattr(scratch, "room") else transient((width, n_rows), block.dtype)
            transpose_into(block, values := scratch.room[: block.shape[1]])
        bounds = xp.empty((len(values), N_CODES, 2))
        levels = kernels.cut_columns(kernels.sort_columns(values), ranks, bounds, zoom_octets[columns])
        kernels.encode_columns(values, bounds, codes[columns])
        return levels

    parts, sizes = zip(*device.map(bin_block, range(0, n_features, width)), strict=True)
    scratch = threading.local()  # frees this thread's buffer
    levels, first_level = _join_levels(parts, np.concatenate(sizes), device)
    is_tall = n_rows > _TALL_ROWS and codes.size > _TALL_CELLS
    by_row = _by_row(codes, device) if is_tall else xp.empty((0, n_rows), np.uint8)
    if len(by_row) and n_features <= CACHE_LINE and device.name == "cpu":
        codes = by_row.T  # rows this short serve large nodes too, which halves the memory
    return Table(codes, by_row, levels, first_level, zoom_octets, keep_values(X, rows, zoom_octets, device))


def _block_width(n_rows: int, n_features: int, device: Device) -> int:
    """The columns in a block, so that each thread gets as many blocks."""
    fitting = device.cells_that_fit(_BLOCK_CELLS[device.name]) // max(n_rows, N_CODES)
    most = max(1, min(_BLOCK_COLUMNS[device.name], fitting))
    if device.name == "cpu" and n_rows > _TALL_ROWS:
        most = min(most, _TALL_BLOCK_COLUMNS)
    n_blocks = -(-n_features // (most * device.blocks_at_once)) * device.blocks_at_once
    return max(-(-n_features // n_blocks), min(most, _LEAST_CELLS // n_rows))


def _by_row(codes: Array, device: Device) -> Array:
    if device.name == "cuda":
        return device.kernels.transpose(codes)
    n_features, n_rows = codes.shape
    by_row, step = transient((n_rows, n_features), np.uint8), max(1, _TRANSPOSED_CELLS // n_features)
    list(device.map(lambda row: transpose_into(codes[:, row : row + step], by_row[row:]), range(0, n_rows, step)))
    return by_row


def _placed(X: Any, rows: np.ndarray | None, device: Device) -> tuple[Any, np.ndarray | None]:
    """`X` where its blocks are best taken from, and the rows that are still to be picked from it."""
    if sparse.issparse(X):
        return canonical_columns(X if rows is None else X[rows]), None
    if device.name == "cpu":
        return device.put(X) if is_readable(X) else X, rows
    if X.dtype in (np.float32, np.float64):  # the GPU will need these values anyway
        on_gpu = device.put(X if rows is None else X[rows])
        return on_gpu if is_readable(on_gpu) else device.xp.ascontiguousarray(on_gpu), None
    if isinstance(X, np.ndarray) and 8 * X.nbytes < device.kernels.free_memory():
        return device.put(X), rows  # one copy is much faster than gathering each block's columns on the host
    return X, rows


def _join_levels(parts: tuple[Array, ...], n_levels: np.ndarray, device: Device) -> tuple[Array, Array]:
    """`Table.levels` and `first_level`. The features that kept no levels share a run of NaN at the end."""
    first_level = np.where(n_levels > 0, np.cumsum(n_levels) - n_levels, n_levels.sum())
    if not n_levels.all():
        parts = (*parts, device.xp.full(N_CODES, np.nan))
    return parts[0] if len(parts) == 1 else device.xp.concatenate(parts), device.put(first_level)
