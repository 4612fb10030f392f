"""How plain Python functions become CUDA kernels, and how those are cached."""

import dis
import functools
import hashlib
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit
from cupyx.jit import _compile, _cuda_types

from gpuforest.kernels.cuda.named_tuples import Constructor, record_type
from gpuforest.kernels.digest import KERNELS, digest_sources

Function = Callable[..., Any]

_SOURCE_DIGEST = digest_sources(KERNELS)

_OPTIONS = (
    "--fmad=false",  # a product fused with a sum would differ from the CPU's in the last bit
    "--maxrregcount=64",  # so that a multiprocessor holds 1,024 threads
    "--pre-include=cupy/math_constants.h",  # CuPy writes the name of infinity, but does not define it
)
_BUILTINS = {"min": cp.fmin, "max": cp.fmax}  # CuPy's own choices spend three instructions on NaN
_MOST_FUNCTIONS = 1000  # in one kernel; CuPy's guard against recursion allows 100


def cache_folder() -> Path:
    """Our part of the folder in which CuPy keeps compiled kernels."""
    return Path(os.environ.get("CUPY_CACHE_DIR", "~/.cupy/kernel_cache")).expanduser() / "gpuforest"


def compile_kernel(function: Any, args: Sequence[Any], replacing: Mapping[str, Any]) -> cp.RawKernel:
    """The kernel for arguments of these types. Writing its C++ takes longer than most fits, so that is cached too."""
    types = tuple(map(_type_of, args))
    variant = {name: getattr(value, "__name__", value) for name, value in replacing.items()}
    identity = _SOURCE_DIGEST, cp.__version__, function.__module__, function.__name__, variant, [*map(str, types)]
    path = cache_folder() / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.json"
    try:
        code, name, options = json.loads(path.read_bytes())
    except (OSError, ValueError):
        _say_compiling()
        code, name, options = _transpile(function, types, replacing)
        with suppress(OSError):  # no folder is writable
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
                json.dump([code, name, options], file)
            Path(file.name).replace(path)
    return cp.RawKernel(code, name, (*options, *_OPTIONS))


@functools.cache
def _say_compiling() -> None:
    print("gpuforest: compiling GPU kernels for this machine; they will be cached.", file=sys.stderr)


def _type_of(argument: Any) -> Any:
    if isinstance(argument, cp.ndarray):
        return _cuda_types.CArray.from_ndarray(argument)
    return record_type(argument) if isinstance(argument, tuple) else _cuda_types.Scalar(np.result_type(argument))


def _transpile(kernel: Any, types: tuple[Any, ...], replacing: Mapping[str, Any]) -> tuple[str, str, Sequence[str]]:
    """A kernel may call only device functions, so convert whatever it names, and whatever those name."""

    def converted(function: Any) -> FunctionType:
        names, scope = function.__code__.co_names, {**_BUILTINS, **function.__globals__, **replacing}
        used = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
        scope |= {name: convert(scope[name], names) for name in used if name in scope}
        return FunctionType(function.__code__, scope)

    @functools.cache
    def on_device(function: Function) -> Any:
        return jit.rawkernel(device=True)(converted(function))

    def convert(value: Any, names: Sequence[str]) -> Any:
        if isinstance(value, FunctionType) and value.__module__.startswith("gpuforest."):
            return on_device(value)
        if isinstance(value, type) and issubclass(value, tuple):
            return Constructor(value._fields)  # type: ignore[attr-defined]
        if isinstance(value, np.ufunc):
            return getattr(cp, value.__name__)
        if isinstance(value, ModuleType) and value.__name__.startswith("gpuforest."):
            return SimpleNamespace(**{name: convert(vars(value)[name], ()) for name in names if name in vars(value)})
        return value

    jit._n_functions_upperlimit = _MOST_FUNCTIONS
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "cupyx.jit.rawkernel is experimental")
        result = _compile.transpile(converted(kernel), ['extern "C"', "__global__"], "cuda", types, _cuda_types.void)
    return result.code, result.func_name, result.options
