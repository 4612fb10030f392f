"""Checking the data that users pass."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_array, validate_data

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.engine.arrays import is_on_gpu, to_host
from gpuforest.engine.growing.jobs import MAX_FEATURES, MAX_RESPONSE, MAX_ROWS, MAX_TARGETS
from gpuforest.engine.infinities import has_infinity

# Types that are read a block at a time, without a copy of the whole. Any other becomes the first.
_EXACT = [np.dtype(code) for code in ("f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?")]


def check_limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"gpuforest takes at most {limit:,} {what}, and got {size:,}.")


def check_features(forest: Any, X: Any, fitting: bool, warm: bool = False) -> Any:
    """X as a NumPy, CuPy or sparse matrix of numbers, NaN allowed. Fitting notes its columns on `forest`."""
    if fitting and len(getattr(X, "shape", ())) == 2:  # before anything reads or copies the values
        check_limit("rows", X.shape[0], MAX_ROWS)
        check_limit("features", X.shape[1], MAX_FEATURES)
    reset = fitting and not warm
    check_column_labels(forest, X, reset)
    if is_on_gpu(X):
        if X.ndim != 2 or not X.size or X.dtype.kind not in "biuf":
            raise ValueError(f"X must be a non-empty 2D array of numbers, not {X.dtype} of shape {X.shape}.")
        X = validate_data(forest, X, reset=reset, skip_check_array=True)
    elif _is_plain(X, 2):
        X = validate_data(forest, X, reset=reset, skip_check_array=True)
    else:
        X, layout = missing_as_nan(X), "csc" if fitting else "csr"
        X = validate_data(forest, X, reset=reset, accept_sparse=layout, dtype=_EXACT, ensure_all_finite=False)
    if has_infinity(X, forest.n_jobs):
        raise ValueError("Input X contains infinity.")
    return X


def _is_plain(values: Any, ndim: int) -> bool:
    """Whether scikit-learn's conversions, which take longer than a small tree, would change nothing."""
    return type(values) is np.ndarray and values.dtype == np.float64 and values.ndim == ndim and values.size > 0


def missing_as_nan(values: Any, name: str = "X") -> Any:
    """Numbers in a form that scikit-learn reads rightly. It would ignore a mask, and take times for numbers."""
    _refuse_times(values, name)
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
    return _with_plain_columns(values, name) if _is_frame(values) else values


def _is_frame(table: Any) -> bool:
    return hasattr(table, "iloc") and table.ndim == 2


def _kind_of(dtype: Any) -> str | None:
    """NumPy's letter for the values, also if they are categories."""
    return getattr(dtype.categories.dtype if hasattr(dtype, "categories") else dtype, "kind", None)


def _refuse_times(values: Any, name: str) -> None:
    """As numbers, times would depend on their unit, and a missing one would be -9e18."""
    if any(map(_is_time, _column_types(values))):
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers first.")


def _column_types(values: Any) -> Iterable[Any]:
    """Of a table or a single column: NumPy's, pandas', polars' or Arrow's."""
    if _is_frame(values):
        return set(values.dtypes)
    if isinstance(values, list | tuple):  # NumPy's times convert to floats without complaint
        first = values[0] if values else None
        return [getattr(item, "dtype", None) for item in (first if isinstance(first, list | tuple) else [first])]
    if hasattr(type(values), "schema"):
        return values.schema.values() if hasattr(values.schema, "values") else values.schema.types
    return [values.dtype if hasattr(values, "dtype") else getattr(values, "type", None)]


def _is_time(dtype: Any) -> bool:
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    if hasattr(dtype, "is_temporal"):  # polars
        return dtype.is_temporal()
    if type(dtype).__module__.startswith("pyarrow"):
        from pyarrow import types

        return _is_time(dtype.value_type) if hasattr(dtype, "value_type") else types.is_temporal(dtype)
    return _kind_of(dtype) in ("m", "M")


def _with_plain_columns(frame: Any, name: str) -> Any:
    """Nullable, categorical and object columns as floats, so that each way to be missing becomes NaN."""
    dtypes = set(frame.dtypes)
    plain = all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in dtypes)
    if plain or all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):  # or sparse
        return frame
    values = np.full(frame.shape, np.nan, order="F")
    for position, (label, column) in enumerate(frame.items()):
        if _kind_of(column.dtype) == "c":  # the assignment would drop the imaginary part
            raise ValueError(f"Complex data not supported: column {label!r} of {name}.")
        present = np.asarray(column.notna())
        try:
            values[present, position] = np.asarray(column[present])
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {label!r} of {name} is not numeric: {error}") from error
    return type(frame)(values, index=frame.index, columns=frame.columns, copy=False)


def check_column_labels(estimator: Any, X: Any, reset: bool) -> None:
    """scikit-learn compares feature names only if they are text, but gene ids are often numbers."""
    unchecked = _is_frame(X) and not isinstance(next(iter(X.columns), ""), str)
    labels = [str(label) for label in X.columns] if unchecked else None
    if reset:
        estimator._column_labels = labels
    elif labels and (known := estimator._column_labels) and labels != known:
        positional = [str(position) for position in range(len(known))]
        if sorted(labels) == sorted(known) or positional not in (labels, known):
            raise ValueError("The feature names should match those that were passed during fit, in the same order.")


def check_outputs(y: Any, n_rows: int, dtype: Any, name: str = "y", allow_missing: bool = False) -> np.ndarray:
    """A copy of the responses or labels, as (rows, outputs)."""
    if y is None:
        raise ValueError("A forest requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError(f"{name} must be dense, not a sparse matrix.")
    if len(getattr(y, "shape", ())) == 2:
        check_limit("outputs", y.shape[1], MAX_TARGETS)
    if allow_missing:
        y = y.astype(dtype).filled(np.nan) if np.ma.is_masked(y) else y
    elif np.ma.is_masked(y) or (hasattr(y, "isna") and np.asarray(y.isna()).any()):
        raise ValueError(f"Input {name} contains NaN or other missing values.")
    if not _is_frame(y):
        y = np.asarray(to_host(y))  # scikit-learn would turn a Series of Int64 into floats
        y = y.astype(object) if y.dtype.kind == "T" else y  # and it refuses NumPy's StringDType
    finite = "allow-nan" if allow_missing else True
    if _is_plain(y, 1) and dtype is np.float64 and np.isfinite(y).all():
        y = y.copy()
    else:
        y = check_array(y, ensure_2d=False, dtype=dtype, ensure_all_finite=finite, input_name=name, copy=True)
    if len(y) != n_rows:
        raise ValueError(f"X and {name} have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It is read as one output."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
    return y.reshape(n_rows, -1)


def check_responses(y: Any, n_rows: int, name: str = "y", allow_missing: bool = False) -> np.ndarray:
    _refuse_times(y, name)
    responses = np.ascontiguousarray(check_outputs(y, n_rows, np.float64, name, allow_missing))
    if (largest := np.fmax.reduce(np.abs(responses), axis=None)) > MAX_RESPONSE:
        raise ValueError(f"{name} holds {largest:g}; values must lie within ±{MAX_RESPONSE:g}.")
    return responses


def check_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.full(n_rows, weights) if np.isscalar(weights) else to_host(weights)
    if np.ma.is_masked(weights):
        raise ValueError(f"Input {name} contains masked values.")
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name} are not allowed.")
    if not weights.any():
        raise ValueError(f"Every weight in {name} is zero; at least one must be non-zero.")
    return weights


def in_safe_units(weights: np.ndarray) -> np.ndarray:
    """Scaled by a power of two and floored, so that a product with other weights stays finite and above 0."""
    return np.maximum(np.ldexp(weights, -binary_exponent(weights)), 1e-100 * (weights > 0))


def row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """A new array of the checked weights in safe units, or of ones."""
    weights = check_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else in_safe_units(weights)
