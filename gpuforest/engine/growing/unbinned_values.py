"""The features' own values, which growers read where a bin holds several. See `layout.Values`."""

from typing import Any

import numpy as np
from scipy import sparse

from gpuforest.engine.arrays import is_on_gpu, to_host
from gpuforest.engine.devices import Device, choose_device
from gpuforest.engine.float_blocks import dense_block
from gpuforest.kernels.layout import Array, Table, Values

_BLOCK_CELLS = 2**20
_EXACT_IN_SINGLE = 2**24  # whole numbers up to this size


def is_readable(X: Any) -> bool:
    """Whether kernels can read a matrix as it is."""
    if sparse.issparse(X) or X.dtype not in (np.float32, np.float64):
        return False
    return bool((X.flags.c_contiguous or X.flags.f_contiguous) and (is_on_gpu(X) or X.flags.aligned))


def canonical_columns(X: Any) -> Any:
    """A sparse matrix as CSC, with each column's rows rising and distinct. The caller's is never changed."""
    X = X.tocsc()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def keep_values(X: Any, rows: np.ndarray | None, zoom_octets: Array, device: Device) -> Values:
    """`X` must be canonical if it is sparse, and on the device if it is readable."""
    xp, (n_rows, n_features) = device.xp, X.shape
    if rows is None and is_readable(X):
        feature_step, row_step = (1, n_features) if X.flags.c_contiguous else (n_rows, 1)
        first = xp.arange(0, (n_features + 1) * feature_step, feature_step, dtype=np.int64)
        return _values((X if X.flags.c_contiguous else X.T).reshape(-1), first, row_step, xp.empty(0, np.int32), xp)
    wanted = to_host(zoom_octets) > 0
    if sparse.issparse(X):
        kept = X if wanted.all() else X[:, wanted]
        first = device.put(_starts(np.diff(X.indptr) * wanted))
        flat = dense_block(np.ascontiguousarray(kept.data), device)  # SciPy keeps a strided view as it is
        return _values(flat, first, 0, device.put(kept.indices.astype(np.int32)), xp)
    return _dense_copy(X, rows, wanted, device)


def without_unread_columns(table: Table) -> Values:
    """The values of a table on the host, without those of the user's columns whose bins each hold one value."""
    values, n_features = table.values, len(table.zoom_octets)
    flat = values.double if len(values.double) else values.single
    if values.row_step == 0 or len(flat) < table.codes.size or table.zoom_octets.all():
        return values
    X = flat.reshape(n_features, -1).T if values.row_step == 1 else flat.reshape(-1, n_features)
    return _dense_copy(X, None, table.zoom_octets > 0, choose_device("cpu", 1))


def values_on(device: Device, values: Values) -> Values:
    flat = device.put(values.double if len(values.double) else values.single)  # this may widen it
    return _values(flat, device.put(values.first), values.row_step, device.put(values.rows), device.xp)


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _values(flat: Array, first: Array, row_step: int, rows: Array, xp: Any) -> Values:
    if flat.dtype == np.float32:
        return Values(flat, xp.empty(0, np.float64), first, row_step, rows)
    return Values(xp.empty(0, np.float32), flat, first, row_step, rows)


def _dense_copy(X: Any, rows: np.ndarray | None, wanted: np.ndarray, device: Device) -> Values:
    """The `wanted` columns, one after another, in the narrowest float type that is exact."""
    columns = np.flatnonzero(wanted)
    on_gpu, n_rows = is_on_gpu(X) and device.name == "cuda", len(X) if rows is None else len(rows)
    is_single = np.can_cast(X.dtype, np.float32) or not len(columns)
    if not is_single and X.dtype.kind in "iu":
        is_single = max(-int(X.min()), int(X.max())) <= _EXACT_IN_SINGLE
    copy = (device.xp if on_gpu else np).empty((len(columns), n_rows), np.float32 if is_single else np.float64)
    width = max(1, _BLOCK_CELLS // n_rows)

    def copy_block(start: int) -> None:
        block = X[:, columns[start : start + width]]
        block = block if rows is None else block[rows]
        copy[start : start + width] = (block if on_gpu else to_host(block)).T

    list(device.map(copy_block, range(0, len(columns), width)))
    return values_on(device, _values(copy.reshape(-1), _starts(wanted * n_rows), 1, np.empty(0, np.int32), np))
