"""`rules.sums.moments` with a thread for each stretch, for bags and large leaves."""

from cupyx import jit

from gpuforest.kernels.cuda.reductions import THREADS, thread_in_block
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float64, int64
from gpuforest.kernels.rules.sums import STRETCH, Moments, Rows, joined, no_moments, stretch_moments

_FIELDS = len(Moments._fields)


def moments_by_block(rows: Rows, values: Array, width: int, column: int, centre: float) -> Moments:
    """Every thread must call it, and all get the result. The block may be smaller than `THREADS`."""
    shared = jit.shared_memory(float64, _FIELDS * THREADS)
    threads = int64(jit.blockDim.x)
    accumulated = no_moments()
    for first in range(rows.start, rows.stop, threads * STRETCH):
        part = stretch_moments(rows, first + thread_in_block() * STRETCH, values, width, column, centre)
        line = shared + _FIELDS * thread_in_block()
        jit.syncthreads()
        line[0], line[1], line[2], line[3], line[4] = part.weight, part.total, part.squares, part.low, part.high
        jit.syncthreads()
        for stretch in range(min((rows.stop - first + STRETCH - 1) // STRETCH, threads)):
            line = shared + _FIELDS * stretch
            accumulated = joined(accumulated, Moments(line[0], line[1], line[2], line[3], line[4]))
    return accumulated
