"""Reductions over a block. Every thread must call them, and all get the result."""

from cupyx import jit

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint32

WARP = 32
_ALL_LANES = 0xFFFFFFFF


def _share_across_warps(value: float, lane: int, shared: Array) -> None:
    """Put the value of one lane of each warp into `shared`, once its last readers are done."""
    jit.syncthreads()
    if int32(jit.threadIdx.x) & 31 == lane:
        shared[int32(jit.threadIdx.x) >> 5] = float64(value)
    jit.syncthreads()


def block_max(value: float, shared: Array) -> float:
    top = float64(value)
    for level in range(5):
        top = max(top, jit.shfl_xor_sync(_ALL_LANES, top, 1 << level))
    _share_across_warps(top, 0, shared)
    for warp in range(int32(jit.blockDim.x) >> 5):
        top = max(top, shared[warp])
    return top


def warp_running_sum(value: int) -> int:
    """The sum over this lane and those before it."""
    total = value
    for level in range(5):
        before = jit.shfl_up_sync(_ALL_LANES, total, uint32(1 << level))
        if int32(jit.threadIdx.x) & 31 >= 1 << level:
            total += before
    return total


def block_sums(value: int, shared: Array) -> tuple[int, int]:
    """The sum over the threads before this one, and over all. Exact for integers below 2**53."""
    running = warp_running_sum(int64(value))
    _share_across_warps(running, 31, shared)
    before = running - int64(value)
    total = int64(0)
    for warp in range(int32(jit.blockDim.x) >> 5):
        total += int64(shared[warp])
        if warp < int32(jit.threadIdx.x) >> 5:
            before += int64(shared[warp])
    return before, total
