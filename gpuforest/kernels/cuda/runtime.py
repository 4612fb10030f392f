"""CuPy's quirks in one place: compiling plain functions, launching them, and moving data."""

import functools
import warnings
from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import int64

BLOCK = 256  # the most threads that can always launch, however many registers the compiler takes


def _compiled(function: Any, device: bool) -> Any:
    """A device function may call only device functions, so convert whatever `function` names."""
    names = function.__code__.co_names

    def convert(value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__module__.startswith("gpuforest."):
            return _device_function(value)
        if isinstance(value, np.ufunc):
            return getattr(cp, value.__name__)
        if isinstance(value, ModuleType) and value.__name__.startswith("gpuforest."):
            return SimpleNamespace(**{name: convert(getattr(value, name)) for name in names if hasattr(value, name)})
        return value

    scope = function.__globals__
    scope = scope | {name: convert(scope[name]) for name in names if name in scope}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "cupyx.jit.rawkernel is experimental")
        return jit.rawkernel(device=device)(FunctionType(function.__code__, scope, closure=function.__closure__))


@functools.cache
def _device_function(function: Any) -> Any:
    return _compiled(function, device=True)


class rawkernel:  # CuPy warns of a decorator by any other name
    """A kernel, compiled at its first launch. The functions that it calls need no decorator."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function

    @functools.cached_property
    def _kernel(self) -> Any:
        return _compiled(self.function, device=False)

    def on_blocks(self, n_blocks: int, threads: int, *args: Any) -> None:
        if n_blocks:
            # A Python integer would be typed by its size, and compile the kernel again.
            self._kernel[n_blocks, threads](*(int64(a) if isinstance(a, int) else a for a in args))

    def on_threads(self, n_threads: int, *args: Any) -> None:
        """Launch at least `n_threads` threads; each finds its own with `thread_number`."""
        self.on_blocks(-(-n_threads // BLOCK), BLOCK, *args)


def thread_number() -> int:
    return int64(jit.blockIdx.x) * int64(jit.blockDim.x) + int64(jit.threadIdx.x)


def upload(array: Any) -> Array:
    """An array on the GPU. CuPy's kernels read float32 denormals as zero, so those go as float64."""
    on_gpu = cp.asarray(array)
    if on_gpu.dtype == np.float32:
        magnitude = on_gpu.view(np.int32) & np.int32(0x7FFFFFFF)
        if ((magnitude > 0) & (magnitude < 0x800000)).any():
            return cp.asarray(cp.asnumpy(on_gpu).astype(np.float64))
    return on_gpu


def free_memory() -> int:
    pool = cp.get_default_memory_pool()
    free = cp.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free


def gpu_name() -> str:
    return cp.cuda.runtime.getDeviceProperties(gpu_number())["name"].decode()


def gpu_number() -> int:
    return cp.cuda.runtime.getDevice()


def check_gpu() -> None:
    """Raise unless there is a driver, a device, and a compiler that makes kernels for it."""
    cp.cuda.runtime.getDeviceCount()
    numbers = cp.zeros(1, np.int64)
    _answer.on_blocks(1, 32, numbers)
    if numbers.tolist() != [31]:
        raise RuntimeError("a test kernel gave a wrong result")


@rawkernel
def _answer(numbers: Array) -> None:
    if thread_number() == 31:
        numbers[0] = thread_number()
