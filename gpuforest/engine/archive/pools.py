"""Gathering a document's arrays into a few pools, so that a file of many small arrays costs no more than its bytes.

Arrays share a pool if they stand under the same key and have the same type, as `left` does in all the forests of
a panel. Such values are alike, and so compress well together.
"""

import json
import math
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from gpuforest.engine.archive.byte_planes import read_records, write_records

_ARRAY_KEY = "$array"
_JSON_SCALARS = {str, int, float, bool, type(None)}
_MOST_COLUMNS = 8  # up to here, a matrix's columns are compressed apart, as each may have its own range


@dataclass
class Pool:
    number: int
    dtype: np.dtype
    n_columns: int
    pieces: list[np.ndarray] = field(default_factory=list)  # the bytes of each array
    n_values: int = 0

    def add(self, array: np.ndarray) -> int:
        """Return the position of its first value."""
        self.pieces.append(array.ravel().view(np.uint8))
        self.n_values += array.size
        return self.n_values - array.size

    def write(self, file: IO[bytes]) -> dict[str, Any]:
        """Return what `read_pool` needs to know."""
        joined = self.pieces[0] if len(self.pieces) == 1 else np.concatenate(self.pieces)
        records = joined.reshape(-1, self.n_columns * self.dtype.itemsize)
        sizes = write_records(records, file)
        return {"dtype": self.dtype.str, "rows": len(records), "columns": self.n_columns, "planes": sizes}


def read_pool(entry: dict[str, Any], file: IO[bytes]) -> np.ndarray:
    """All the values of a pool, as one vector."""
    dtype = np.dtype(entry["dtype"])
    if not _is_plain(dtype):
        raise ValueError(f"an array has the type {dtype}")
    return read_records(file, entry["planes"], entry["rows"], entry["columns"] * dtype.itemsize).ravel().view(dtype)


def _is_plain(dtype: np.dtype) -> bool:
    """Whether the bytes are the values, and not pointers to objects."""
    return dtype.kind in "biufcmMSU"


def set_arrays_aside(document: Any) -> tuple[Any, list[Pool]]:
    """The document as JSON values, with `[pool, start, shape, order]` in place of each array, and those pools."""
    pools: dict[tuple[Any, np.dtype, int], Pool] = {}

    def reference_to(array: np.ndarray, key: Any) -> list[Any]:
        order = "F" if np.isfortran(array) else "C"  # kept, since BLAS rounds differently for each
        stored = array.T if order == "F" else array
        n_columns = stored.shape[1] if stored.ndim == 2 and 0 < stored.shape[1] <= _MOST_COLUMNS else 1
        pool = pools.setdefault((key, array.dtype, n_columns), Pool(len(pools), array.dtype, n_columns))
        return [pool.number, pool.add(stored), array.shape, order]

    def outline(value: Any, key: Any) -> Any:
        if isinstance(value, np.ndarray) and _is_plain(value.dtype):
            return {_ARRAY_KEY: reference_to(np.asarray(value), key)}
        if isinstance(value, dict):
            return {name: outline(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            is_flat = _JSON_SCALARS.issuperset(map(type, value))  # a list of names may be very long
            return value if is_flat else [outline(item, key) for item in value]
        scalar = value.item() if isinstance(value, np.generic) else value
        if scalar is None or isinstance(scalar, str | int | float):
            return scalar
        raise TypeError(f"A model file holds plain values and arrays, so it cannot hold {value!r}.")

    return outline(document, None), list(pools.values())


def skip_pool(entry: dict[str, Any], file: IO[bytes]) -> np.ndarray:
    file.read(sum(map(sum, entry["planes"])))
    return np.empty(0)


def pools_in(outline: bytes) -> set[int]:
    """The numbers of those that it refers to."""
    numbers: set[int] = set()
    json.loads(outline, object_hook=lambda entry: numbers.update(entry.get(_ARRAY_KEY, [])[:1]))
    return numbers


def put_arrays_back(outline: bytes, pools: list[np.ndarray]) -> Any:
    """The document from the JSON of its outline. Its arrays are views of the pools."""

    def fetch(entry: dict[str, Any]) -> Any:
        if len(entry) != 1 or _ARRAY_KEY not in entry:
            return entry
        number, start, shape, order = entry[_ARRAY_KEY]
        stop = start + math.prod(shape)
        if min(number, start, *shape) < 0 or number >= len(pools) or stop > len(pools[number]):
            raise ValueError("an array lies outside its pool")
        return pools[number][start:stop].reshape(shape, order=order)

    return json.loads(outline, object_hook=fetch)
