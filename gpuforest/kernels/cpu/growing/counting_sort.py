"""The middle step of a counting sort by code."""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.simd import Pointer, load, repeat, running_sums, store
from gpuforest.kernels.rules.scalars import int32

COUNT_LANES = 16


@step
def start_of_each_code(counts: Pointer, lowest: int, highest: int) -> None:
    """Replace each count, in the vectors from `lowest` to `highest`, by the sum of those before it."""
    carried = repeat(int32(0), COUNT_LANES)
    for first in range(lowest & -COUNT_LANES, highest + 1, COUNT_LANES):
        code_counts = load(counts, first, COUNT_LANES)
        sums, carried = running_sums(code_counts, carried)
        store(counts, first, sums - code_counts)
