"""Telling NumPy arrays from CuPy's, without importing CuPy."""

import sys
from typing import Any


def is_on_gpu(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))  # another thread may be importing it


def to_host(array: Any) -> Any:
    """A CuPy array as NumPy; anything else unchanged."""
    return array.get() if is_on_gpu(array) else array


def like(result: Any, X: object) -> Any:
    """`result` where the caller keeps `X`: CuPy in gives CuPy out, except for text, which it cannot hold."""
    if is_on_gpu(X) and result.dtype.kind in "biuf":
        return sys.modules["cupy"].asarray(result)
    return to_host(result)
