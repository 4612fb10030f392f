"""Returning memory from CuPy's pool to the driver, so that other programs can have it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import cupy as cp

from gpuforest.kernels.layout import Array

_MOST_IDLE_BYTES = 2**27  # asking the driver is slow, so a loop of small calls keeps its memory
_ALIGNMENT = 512  # as the pool's


@contextmanager
def releasing_new_memory() -> Iterator[None]:
    """A block that did not enlarge the pool leaves it alone, since the caller may want what is idle there."""
    pool = cp.get_default_memory_pool()
    size = pool.total_bytes()
    yield
    if pool.total_bytes() > size:
        release_idle_memory()


def release_idle_memory() -> None:
    pool = cp.get_default_memory_pool()
    if pool.free_bytes() > _MOST_IDLE_BYTES:
        pool.free_all_blocks()


def outside_pool(arrays: Sequence[Array]) -> Sequence[Array]:
    """Copies of results that will stay on the GPU, because one array in a large block of the pool holds all of it.

    The arrays stay where they are if the pool is small, if the user has limited it, or if there is no room.
    """
    pool = cp.get_default_memory_pool()
    if pool.free_bytes() <= _MOST_IDLE_BYTES or pool.get_limit():
        return arrays
    *starts, size = accumulate((-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays), initial=0)
    if size >= cp.cuda.runtime.memGetInfo()[0] // 2:
        return arrays
    memory, copies = cp.cuda.Memory(size), []
    for array, start in zip(arrays, starts, strict=True):
        copies.append(cp.ndarray(array.shape, array.dtype, cp.cuda.MemoryPointer(memory, start)))
        copies[-1][...] = array
    return copies
