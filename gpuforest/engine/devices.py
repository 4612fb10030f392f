"""The CPU and the GPU as the engine uses them. `placement` chooses between them for users' work."""

import functools
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeVar

import joblib

from gpuforest.engine.arrays import to_host
from gpuforest.kernels import cpu
from gpuforest.kernels.cpu.threads import map_on_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_BYTES_PER_CELL = 128  # a block has several 8-byte temporaries, and must leave room for the results
INSTALL_ADVICE = (
    "gpuforest needs an NVIDIA GPU with its driver, and CuPy: in its folder, run "
    "`pip install '.[cuda12]'`, which also serves drivers that show CUDA 13. Take '.[cuda13]' only if other "
    "packages need CUDA 13."
)
GPU_IS_FULL = "the GPU has too little free memory"
_FORKED = (
    "this process was forked after its parent had started CUDA, which a child cannot share. Start workers "
    'with multiprocessing.get_context("spawn")'
)

# Work sizes itself to the GPU's free memory, so threads take turns there.
gpu_lock = threading.RLock()


class DeviceError(RuntimeError):
    """The GPU was asked for and cannot be used."""


@dataclass(frozen=True)
class Device:
    name: str
    threads: int  # of the host, also while a GPU is in use
    kernels: ModuleType

    @property
    def xp(self) -> Any:
        """NumPy or CuPy."""
        return self.kernels.xp

    @property
    def blocks_at_once(self) -> int:
        """How many blocks of work `map` runs side by side. One block fills a GPU."""
        return self.threads if self.name == "cpu" else 1

    @property
    def description(self) -> str:
        if self.name == "cuda":
            return self.kernels.gpu_name()
        return f"CPU, {self.threads} thread{'s' * (self.threads > 1)}"

    @property
    def place(self) -> int | None:
        """The number of the current GPU, which a caller can change; None for the host."""
        return self.kernels.gpu_number() if self.name == "cuda" else None

    def cells_that_fit(self, most: int) -> int:
        """The size of a block of work: `most`, or less when the GPU is short of memory."""
        if self.name == "cpu":
            return most
        return max(1, min(most, self.kernels.free_memory() // _BYTES_PER_CELL))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A GPU serves only this thread within the block, and afterwards gives back the memory that it took."""
        if self.name == "cpu":
            yield
            return
        from gpuforest.kernels.cuda.memory_pool import releasing_new_memory

        with gpu_lock, releasing_new_memory():
            yield
            self.xp.cuda.get_current_stream().synchronize()  # a kernel's error shows only when the host waits for it

    def put(self, array: Any) -> Any:
        return self.kernels.upload(array) if self.name == "cuda" else to_host(array)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return map_on_threads(function, items, self.blocks_at_once)


def check_device_name(name: str) -> None:
    if name not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be 'auto', 'cpu' or 'cuda', not {name!r}.")


def choose_device(name: str = "auto", n_jobs: int | None = None) -> Device:
    """Here "auto" is any GPU that can run a kernel, whatever the work, so only "cpu" leaves CUDA unstarted."""
    check_device_name(name)
    if name != "cpu":
        obstacle = why_no_gpu()
        if obstacle is None:
            return Device("cuda", _count_threads(n_jobs), importlib.import_module("gpuforest.kernels.cuda"))
        if name == "cuda":
            advice = "" if obstacle in (_FORKED, GPU_IS_FULL) else f" {INSTALL_ADVICE}"
            raise DeviceError(f"device='cuda' cannot be used: {obstacle}.{advice}")
    return Device("cpu", _count_threads(n_jobs), cpu)


def _count_threads(n_jobs: int | None) -> int:
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, _count_cores())  # BLAS threads spin while they wait, so any beyond the cores cost dearly
    return max(1, _allowed_cores() + 1 + (n_jobs or -1))


def _allowed_cores() -> int:
    # joblib sets this limit in its workers, so that a parallel grid search does not oversubscribe.
    limit = os.environ.get("NUMBA_NUM_THREADS")
    return min(_count_cores(), int(limit)) if limit else _count_cores()


_count_cores = functools.cache(joblib.cpu_count)  # it heeds affinity and container quotas


def why_no_gpu() -> str | None:
    """What keeps this process from using a GPU, or None."""
    if not gpu_was_probed():
        try:
            with gpu_lock:  # of several threads, one starts CUDA
                _probe()
        except MemoryError:  # not remembered, since another program may soon free some
            return GPU_IS_FULL
    process, obstacle = _probe()
    return _FORKED if obstacle is None and process != os.getpid() else obstacle


def gpu_was_probed() -> bool:
    return _probe.cache_info().currsize > 0


@functools.cache
def _probe() -> tuple[int, str | None]:
    try:
        importlib.import_module("gpuforest.kernels.cuda").check_gpu()
    except Exception as error:  # a missing package, driver, device or compiler each fail in their own way
        if is_out_of_memory(error):
            raise MemoryError from error
        missing = isinstance(error, ModuleNotFoundError) and error.name in ("cupy", "cupyx")
        return os.getpid(), "CuPy is not installed" if missing else describe_error(error)
    return os.getpid(), None


def describe_error(error: BaseException) -> str:
    """One line, to go inside a sentence."""
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    """Only CuPy's pool raises a MemoryError. The driver and the libraries each have a status of their own."""
    statuses = "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "ALLOC_FAILED", "bad_alloc"
    return isinstance(error, MemoryError) or any(status in str(error) for status in statuses)


def is_gpu_error(error: BaseException) -> bool:
    """Whether it came from CuPy or our CUDA kernels. They raise many types, some of them Python's own."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(name.startswith(("cupy", "gpuforest.kernels.cuda")) for name in [type(error).__module__, *modules])


def on_current_gpu(function: Callable[[Item], Result], device: str) -> Callable[[Item], Result]:
    """`function` for other threads, which would otherwise use GPU 0 whichever one this thread has chosen."""
    cupy = sys.modules.get("cupy")  # without it, no GPU has been chosen
    try:
        number = cupy.cuda.runtime.getDevice() if cupy and device != "cpu" else 0
    except (RuntimeError, AttributeError):  # no driver, no GPU, or another thread is still importing CuPy
        number = 0

    def on_that_gpu(item: Item) -> Result:
        sys.modules["cupy"].cuda.Device(number).use()  # `with` would end on GPU 0, and so make a context there
        return function(item)

    return on_that_gpu if number else function
