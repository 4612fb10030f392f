"""The instructions that compute one value from others."""

import ctypes
import functools
import operator
from collections.abc import Callable

import numpy as np

from benchmarks.cost.ptx.parsing import DTYPES, Instruction

Function = Callable[..., np.ndarray]

_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")}
_COMPARISONS |= {"ne": lambda x, y: (x < y) | (x > y), "num": lambda x, y: (x == x) & (y == y)}
_COMPARISONS |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
_TO_WHOLE = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_LOGIC = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_UNDERSTOOD = {"rn", "ftz", "approx", "full", "lo"}


def _on_integers(function: Callable[..., int], dtype: np.dtype) -> Function:
    """For rare instructions, which are plainest in Python's unbounded integers."""

    def apply(*inputs: np.ndarray) -> np.ndarray:
        results = [function(*values) % 2**64 for values in zip(*(x.tolist() for x in inputs), strict=True)]
        return np.array(results, np.uint64).astype(dtype)

    return apply


def _fused(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    fma = ctypes.CDLL("libm.so.6")["fma" if x.itemsize == 8 else "fmaf"]
    fma.restype = np.ctypeslib.as_ctypes_type(x.dtype)
    fma.argtypes = [fma.restype] * 3
    return np.array(list(map(fma, x.tolist(), y.tolist(), z.tolist())), x.dtype)


def _divide(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def _least(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A GPU takes -0 to be less than 0."""
    return np.where(x == y, np.where(np.signbit(x), x, y), np.fmin(x, y))


def _greatest(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.where(x == y, np.where(np.signbit(x), y, x), np.fmax(x, y))


def _shift(direction: Function) -> Function:
    return lambda x, places: direction(x, np.minimum(places, 64).astype(x.dtype))


def _permute_bytes(low: int, high: int, selectors: int) -> int:
    result = 0
    for place in range(4):
        selector = selectors >> 4 * place
        byte = (high << 32 | low) >> 8 * (selector & 7) & 255
        result |= (255 * (byte >> 7) if selector & 8 else byte) << 8 * place
    return result


def _extract_field(x: int, start: int, length: int, is_signed: bool) -> int:
    field = x >> (start & 255) & (1 << (length & 255)) - 1
    return field - (is_signed and field << 1 & 1 << (length & 255))


def _insert_field(field: int, x: int, start: int, length: int) -> int:
    mask = (1 << (length & 255)) - 1 << (start & 255)
    return x & ~mask | field << (start & 255) & mask


_SAME_TYPE = {
    **_LOGIC,
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": _divide, "rem": np.fmod, "fma": _fused},
    **{"min": _least, "max": _greatest, "abs": np.abs, "neg": np.negative, "not": np.invert},
    **{"sqrt": np.sqrt, "rcp": np.reciprocal, "ex2": np.exp2, "lg2": np.log2},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "mad": lambda x, y, z: _fused(x, y, z) if x.dtype.kind == "f" else x * y + z,
    "copysign": lambda sign, x: np.copysign(x, sign),
    "popc": np.bitwise_count,
}


@functools.cache
def find_function(instruction: Instruction) -> tuple[Function, list[np.dtype]] | None:
    """What the instruction computes, and the types of its inputs. None if it is unknown."""
    if not instruction.types or not (typed := _find(instruction)):
        return None
    function, dtypes = typed
    if "ftz" in instruction.modifiers:
        return lambda *inputs: _flushed(function(*map(_flushed, inputs))), dtypes
    return typed


def _flushed(x: np.ndarray) -> np.ndarray:
    return np.where(abs(x) < np.finfo(np.float32).tiny, 0 * x, x) if x.dtype == np.float32 else x


def _find(instruction: Instruction) -> tuple[Function, list[np.dtype]] | None:
    dtype, u32, pred = DTYPES[instruction.types[-1]], DTYPES["u32"], DTYPES["pred"]
    bits, n_inputs = 8 * dtype.itemsize, len(instruction.operands) - 1
    modifiers = [modifier for modifier in instruction.modifiers if modifier not in _UNDERSTOOD]
    match instruction.name, *modifiers:
        case (name,) if name in _SAME_TYPE:
            return _SAME_TYPE[name], [dtype] * n_inputs
        case "mul" | "mad", "wide":
            wide = np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")
            return lambda x, y, z=0: x.astype(wide) * y + z, [dtype, dtype, wide][:n_inputs]
        case "mul" | "mad", "hi":
            return _on_integers(lambda x, y, z=0: (x * y >> bits) + z, dtype), [dtype] * n_inputs
        case ("shl" | "shr" as name,):
            return _shift(np.left_shift if name == "shl" else np.right_shift), [dtype, u32]
        case "shf", side, "wrap":
            first = (lambda places: 32 - places % 32) if side == "l" else (lambda places: places % 32)
            return _on_integers(lambda low, high, places: (high << 32 | low) >> first(places), dtype), [u32] * 3
        case ("selp",):
            return lambda x, y, choice: np.where(choice, x, y), [dtype, dtype, pred]
        case "setp", *_:
            return _comparison(*(m for m in instruction.modifiers if m != "ftz")), [dtype, dtype, pred][:n_inputs]
        case ("cvt",):
            return functools.partial(_convert, dtype=DTYPES[instruction.types[0]]), [dtype]
        case "cvt", rounding if rounding in _TO_WHOLE:
            return lambda x: _convert(_TO_WHOLE[rounding](x), DTYPES[instruction.types[0]]), [dtype]
        case ("clz",):
            return _on_integers(lambda x: bits - x.bit_length(), u32), [dtype]
        case ("bfind",) if dtype.kind == "u":
            return _on_integers(lambda x: x.bit_length() - 1, u32), [dtype]
        case "bfind", "shiftamt" if dtype.kind == "u":
            return _on_integers(lambda x: bits - x.bit_length() if x else -1, u32), [dtype]
        case ("brev",):
            return _on_integers(lambda x: int(f"{x:0{bits}b}"[::-1], 2), dtype), [dtype]
        case ("prmt",):
            return _on_integers(_permute_bytes, dtype), [u32] * 3
        case ("bfe",):
            return _on_integers(functools.partial(_extract_field, is_signed=dtype.kind == "i"), dtype), [
                dtype,
                u32,
                u32,
            ]
        case ("bfi",):
            return _on_integers(_insert_field, dtype), [dtype, dtype, u32, u32]
    return None


def _comparison(name: str, logic: str | None = None) -> Function:
    def compare(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if name in _COMPARISONS:
            return _COMPARISONS[name](x, y)
        is_unordered = np.isnan(x) | np.isnan(y)
        return is_unordered if name == "nan" else is_unordered | _COMPARISONS[name.removesuffix("u")](x, y)

    return compare if logic is None else lambda x, y, other: _LOGIC[logic](compare(x, y), other)


def _convert(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A float that is too large for an integer becomes the largest one."""
    if x.dtype.kind != "f" or dtype.kind == "f":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.nan_to_num(x).astype(np.longdouble), limits.min, np.longdouble(limits.max)).astype(dtype)
