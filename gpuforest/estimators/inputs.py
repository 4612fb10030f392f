"""Checking the data that users pass."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_array, validate_data

from gpuforest.engine.arrays import is_on_gpu, to_host
from gpuforest.engine.jobs import MAX_FEATURES, MAX_RESPONSE, MAX_ROWS, MAX_TARGETS


def check_limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"gpuforest takes at most {limit:,} {what}, and got {size:,}.")


def check_features(forest: Any, X: Any, fitting: bool, warm: bool = False) -> Any:
    """X as a NumPy, CuPy or sparse matrix of numbers, NaN allowed. Fitting notes its columns on `forest`."""
    if fitting and len(getattr(X, "shape", ())) == 2:  # before anything reads or copies the values
        check_limit("rows", X.shape[0], MAX_ROWS)
        check_limit("features", X.shape[1], MAX_FEATURES)
    reset = fitting and not warm
    _check_column_labels(forest, X, reset)
    if is_on_gpu(X):
        if X.ndim != 2 or not X.size or X.dtype.kind not in "biuf":
            raise ValueError(f"X must be a non-empty 2D array of numbers, not {X.dtype} of shape {X.shape}.")
        if X.dtype.kind == "f" and bool((abs(X) == np.inf).any()):
            raise ValueError("Input X contains infinity.")
        return validate_data(forest, X, reset=reset, skip_check_array=True)
    if np.ma.isMaskedArray(X):
        X = X.astype(np.result_type(X.dtype, np.float32)).filled(np.nan)
    layout = "csc" if fitting else "csr"
    return validate_data(
        forest, X, reset=reset, accept_sparse=layout, dtype=_EXACT, ensure_all_finite="allow-nan"
    )


# Types that are read a block at a time, without a copy of the whole. Any other becomes the first.
_EXACT = [np.dtype(code) for code in ("f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?")]


def _check_column_labels(forest: Any, X: Any, reset: bool) -> None:
    """scikit-learn compares feature names only if they are text, but gene ids are often numbers."""
    columns = getattr(X, "columns", None)
    labels = (
        None if columns is None or isinstance(next(iter(columns), ""), str) else [str(c) for c in columns]
    )
    if reset:
        forest._column_labels = labels
    elif labels and (known := forest._column_labels) and labels != known:
        positional = [str(position) for position in range(len(known))]
        if sorted(labels) == sorted(known) or positional not in (labels, known):
            raise ValueError(
                "The feature names should match those that were passed during fit, in the same order."
            )


def check_outputs(forest: Any, y: Any, n_rows: int, dtype: Any, name: str = "y") -> np.ndarray:
    """Responses or labels as (rows, outputs)."""
    if y is None:
        raise ValueError(f"{type(forest).__name__} requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError(f"{name} must be dense, not a sparse matrix.")
    if np.ma.is_masked(y):
        raise ValueError(f"Input {name} contains masked values.")
    y = check_array(to_host(y), ensure_2d=False, dtype=dtype, input_name=name, copy=True)
    if len(y) != n_rows:
        raise ValueError(f"X and {name} have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It is read as one output."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
    return y.reshape(n_rows, -1)


def check_responses(forest: Any, y: Any, n_rows: int) -> np.ndarray:
    responses = np.ascontiguousarray(check_outputs(forest, y, n_rows, np.float64))
    check_limit("outputs", responses.shape[1], MAX_TARGETS)
    if np.abs(responses).max() > MAX_RESPONSE:
        raise ValueError(f"y holds {np.abs(responses).max():g}; values must lie within ±{MAX_RESPONSE:g}.")
    return responses


def check_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.full(n_rows, weights) if np.isscalar(weights) else to_host(weights)
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name} are not allowed.")
    if not weights.any():
        raise ValueError(f"Every weight in {name} is zero; at least one must be non-zero.")
    return weights


def find_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each row's position among them."""
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"Labels must be all text or all numbers, with none missing ({error}).") from error


def class_indicators(classes: np.ndarray, sizes: list[int]) -> np.ndarray:
    """One column for each class of each output. `classes` is (rows, outputs)."""
    check_limit("classes", sum(sizes), MAX_TARGETS)
    indicators = np.zeros((len(classes), sum(sizes)))
    indicators[np.arange(len(classes))[:, None], classes + np.cumsum([0, *sizes[:-1]])] = 1
    return indicators
