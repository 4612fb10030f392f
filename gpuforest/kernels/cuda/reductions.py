"""Sums and maxima over a warp or a block. Every thread must call them, and all get the result."""

from typing import Any

from cupyx import jit

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint32

WARP = 32
THREADS = 256  # of a block; a kernel for blocks of one warp replaces it
ALL_LANES = 0xFFFFFFFF


def thread_in_block() -> int:
    return int32(jit.threadIdx.x)


def lane_in_warp() -> int:
    return thread_in_block() & (WARP - 1)


def warp_in_block() -> int:
    if THREADS == WARP:
        return int32(0)
    return thread_in_block() >> 5


def warp_max(value: Any) -> Any:
    for level in range(5):
        value = max(value, jit.shfl_xor_sync(ALL_LANES, value, 1 << level))
    return value


def warp_sum(value: int) -> int:
    for level in range(5):
        value += jit.shfl_xor_sync(ALL_LANES, value, 1 << level)
    return value


def warp_running_sum(value: int) -> int:
    """The sum over this lane and those before it."""
    for level in range(5):
        before = jit.shfl_up_sync(ALL_LANES, value, uint32(1 << level))
        if lane_in_warp() >= 1 << level:
            value += before
    return value


def share_between_warps(value: Any, shared: Array) -> None:
    """Put each warp's value into `shared`, once its last readers are done."""
    jit.syncthreads()
    if lane_in_warp() == 0:
        shared[warp_in_block()] = value
    jit.syncthreads()


def block_max(value: float) -> float:
    value = warp_max(value)
    if THREADS > WARP:
        shared = jit.shared_memory(float64, THREADS // WARP)
        share_between_warps(value, shared)
        for warp in range(THREADS // WARP):
            value = max(value, shared[warp])
    return value


def block_sums(value: int) -> tuple[int, int]:
    """The sum over the threads before this one, and over all."""
    running = warp_running_sum(value)
    before, total = running - value, jit.shfl_sync(ALL_LANES, running, WARP - 1)
    if THREADS > WARP:
        shared = jit.shared_memory(int64, THREADS // WARP)
        share_between_warps(total, shared)
        total = int64(0)
        for warp in range(THREADS // WARP):
            before += shared[warp] if warp < warp_in_block() else int64(0)
            total += shared[warp]
    return before, total
