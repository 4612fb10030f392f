"""How callers with thousands of forests to fit should batch them, without knowing the device."""

import ctypes
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from math import isqrt
from typing import NamedTuple, TypeVar

from gpuforest.engine.devices import choose_device, on_current_gpu
from gpuforest.engine.placement import costs
from gpuforest.engine.placement.choosing import place
from gpuforest.kernels.cpu.threads import map_in_background, map_on_threads
from gpuforest.kernels.layout import Limits

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workload(NamedTuple):
    """Some forests of one size."""

    n_forests: int
    n_trees: int
    n_rows: int
    n_features: int

    @property
    def bag_rows(self) -> int:
        """The rows of all their trees, which memory grows with."""
        return self.n_forests * self.n_trees * self.n_rows


class BatchLimits(NamedTuple):
    """The most that one call to the engine should take."""

    workloads: int
    bag_rows: int


_LIMITS = {"cpu": BatchLimits(8, 2**24), "cuda": BatchLimits(64, 2**26)}


def batch_limits(workloads: Iterable[Workload], device: str, n_jobs: int | None) -> BatchLimits:
    """For the device that would take all this work, as typical joint forests. Each fit then chooses its own."""
    seconds, n_trees, n_forests = 0.0, 0, 0
    for workload in workloads:
        limits = Limits(0, isqrt(workload.n_features), 100, min_split=10, min_leaf=5, min_leaf_weight=0, min_gain=0)
        seconds += costs.tree_seconds(workload.n_rows, 2, limits) * workload.n_trees * workload.n_forests
        n_trees, n_forests = n_trees + workload.n_trees * workload.n_forests, n_forests + workload.n_forests
    chosen = place(device, n_jobs, lambda threads: costs.estimate_growing(seconds, n_trees, n_forests, threads))
    return _LIMITS[chosen.name]


def host_threads(n_jobs: int | None) -> int:
    return choose_device("cpu", n_jobs).threads


def release_free_memory() -> None:
    """Hand back what glibc keeps of freed arrays. Neither another thread nor a large array could reuse it."""
    with suppress(AttributeError, OSError, TypeError):  # on other systems
        ctypes.CDLL(None).malloc_trim(0)


def map_on_host(
    function: Callable[[Item], Result], items: Sequence[Item], device: str, n_jobs: int | None
) -> list[Result]:
    """Call `function` on the host's threads. Forests that it fits or reads use this thread's GPU, if any."""
    return list(map_on_threads(on_current_gpu(function, device), items, host_threads(n_jobs)))


def map_in_pairs(
    function: Callable[[Item], Result], items: Sequence[Item], device: str, cancel: Callable[[], None]
) -> Generator[Result, None, None]:
    """`map_on_host` for long calls, two at a time. After an error or Ctrl-C, `cancel` stops the running ones."""
    return map_in_background(on_current_gpu(function, device), items, 2, cancel)
