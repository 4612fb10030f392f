"""Launching kernels, and asking about the card."""

from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.compiler import Function, compile_kernel
from gpuforest.kernels.cuda.named_tuples import by_value, field_dtypes
from gpuforest.kernels.cuda.reductions import THREADS
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import int64


class rawkernel:  # CuPy warns of a decorator by any other name
    """A kernel, compiled at its first launch. The functions that it calls need no decorator.

    Its arguments are arrays, records, NumPy scalars, and Python integers, which it gets as int64. `replacing`
    gives global names other values, in the kernel and all that it calls: one source then makes several kernels.
    """

    def __init__(self, function: Function, **replacing: Any) -> None:
        self.function, self._replacing = function, replacing
        self._compiled: dict[tuple[Any, ...], cp.RawKernel] = {}

    def on_blocks(self, n_blocks: int, threads: int, *args: Any) -> None:
        if not n_blocks:
            return
        signature = tuple(map(_signature_of, args))
        if signature not in self._compiled:
            self._compiled[signature] = compile_kernel(self.function, args, self._replacing)
        values = tuple([by_value(argument) if isinstance(argument, tuple) else argument for argument in args])
        self._compiled[signature]((n_blocks,), (threads,), values)

    def on_threads(self, n_threads: int, *args: Any) -> None:
        """Launch at least `n_threads` threads; each finds its own with `thread_number`."""
        self.on_blocks(-(-n_threads // THREADS), THREADS, *args)


def _signature_of(argument: Any) -> Any:
    if isinstance(argument, cp.ndarray):
        return argument.dtype, argument.ndim, argument._c_contiguous, argument._index_32_bits
    if isinstance(argument, np.ndarray):
        raise TypeError("A kernel cannot read an array on the host.")
    return field_dtypes(argument) if isinstance(argument, tuple) else type(argument)


def thread_number() -> int:
    return int64(jit.blockIdx.x) * int64(jit.blockDim.x) + int64(jit.threadIdx.x)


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
