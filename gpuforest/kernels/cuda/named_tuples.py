"""Named tuples in kernels, which Numba has and `cupyx.jit` lacks.

A record is compiled as nested pairs, whose layout C++ fixes. One that the host passes holds flat arrays and
integers. The kernel sees pointers and int64, eight bytes each, and a launch has one argument to convert, not twenty.
"""

import ast
import functools
from collections.abc import Sequence
from types import MethodType
from typing import Any

import cupy as cp
import numpy as np
from cupyx.jit import _compile, _cuda_types
from cupyx.jit._internal_types import BuiltinFunc, Constant, Data


def _nested(items: Sequence[Any], pair: Any) -> Any:
    half = len(items) // 2
    return pair([_nested(items[:half], pair), _nested(items[half:], pair)]) if half else items[0]


class RecordType(_cuda_types.Tuple):
    def __init__(self, names: tuple[str, ...], types: Sequence[Any]) -> None:
        super().__init__(_nested(types, _cuda_types.Tuple).types)
        self._names = names

    def __getattr__(self, name: str) -> MethodType:
        if name.startswith("_") or name not in self._names:
            raise AttributeError(name)
        return MethodType(functools.partial(RecordType._field, name=name), self)

    def _field(self, value: Data, name: str) -> Data:
        names = self._names
        while half := len(names) // 2:
            side = int(name in names[half:])
            value, names = _compile._indexing(value, Constant(side), None), names[half:] if side else names[:half]
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RecordType) and (self._names, str(self)) == (other._names, str(other))

    def __hash__(self) -> int:
        return hash(self._names)


class Constructor(BuiltinFunc):
    """What the class of a named tuple means in a kernel."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def call(self, env: Any, *args: Any, **named: Any) -> Data:
        values = [Data.init(value, env) for value in (*args, *(named[name] for name in self._names[len(args) :]))]
        pairs = _compile._transpile_expr(_nested([ast.Constant(value) for value in values], ast.Tuple), env)
        return Data(pairs.code, RecordType(self._names, [value.ctype for value in values]))


def field_dtypes(record: tuple[Any, ...]) -> tuple[Any, ...]:
    """Of a record's arrays, and None for its integers."""
    return tuple([field.dtype if isinstance(field, cp.ndarray) else None for field in record])


def record_type(record: Any) -> RecordType:
    scalar = _cuda_types.Scalar
    types = [scalar(np.int64) if dtype is None else _cuda_types.Ptr(scalar(dtype)) for dtype in field_dtypes(record)]
    return RecordType(record._fields, types)


def by_value(record: tuple[Any, ...]) -> np.ndarray:
    """The record's bytes as one item, which CuPy copies into the launch. Its arrays must be C-contiguous."""
    words = np.array([field.data.ptr if isinstance(field, cp.ndarray) else field for field in record], np.int64)
    return words.view(f"V{words.nbytes}")
