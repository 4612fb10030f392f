"""Sums and tests on the two sides of a cut, which all searchers need."""

from gpuforest.kernels.cpu.compiler import lanewise, step
from gpuforest.kernels.cpu.growing.layout import BATCH, Scaling, Sides
from gpuforest.kernels.cpu.simd import Pointer, Vector, convert, load, reinterpret, repeat, where
from gpuforest.kernels.rules import splits
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.fixed_point import CHUNK_ROWS
from gpuforest.kernels.rules.scalars import int32, int64

_goes_left, _is_allowed = lanewise(splits.code_goes_left), lanewise(splits.is_allowed)


@step
def is_allowed(n_left: int, left_weight: int, scaling: Scaling, sides: Sides) -> bool:
    has_rows = splits.is_allowed(n_left, sides.n_rows, sides.min_leaf)
    return has_rows & splits.is_allowed(left_weight, scaling.weight, sides.least_weight)


@step
def are_further_left(codes: Vector, cut: int) -> Vector:
    """Whether a code, or each of a vector, goes left without being the last that does."""
    return _goes_left(codes, cut) & (codes != cut & MISSING)


@step
def final_bits(scores: Vector, weights: Vector, total_weight: int, least_weight: int, is_cut: Vector) -> Vector:
    """`splits.final_score` of the cuts with these weights on their left, as the int32 with its bits."""
    allowed = is_cut & _is_allowed(weights, int32(total_weight), int32(least_weight))
    return reinterpret(where(allowed, where(scores > 0, scores, 0), splits.FORBIDDEN), int32)


@step
def sum_on_left(codes: Pointer, n_rows: int, numbers: Pointer, apart: int, shift: int) -> Vector:
    """For each column of a batch, the shifted sum of an int32 of each row whose code is 0."""
    total = repeat(int64(0), BATCH)
    for start in range(0, n_rows, CHUNK_ROWS):
        chunk = repeat(int32(0), BATCH)
        for place in range(start, min(start + CHUNK_ROWS, n_rows)):
            chunk += where(load(codes, place * BATCH, BATCH) == 0, repeat(numbers[place * apart], BATCH), 0)
        total += convert(chunk, int64)
    return convert(total >> shift, int32)
