"""Copying a node's codes for a batch of features into one block, which is all that a search then reads."""

from gpuforest.kernels.cpu.compiler import routine, step
from gpuforest.kernels.cpu.growing.layout import BATCH, BYTE_LANES, ROWS_AHEAD, Batch, Node
from gpuforest.kernels.cpu.memory import CACHE_LINE
from gpuforest.kernels.cpu.simd import (
    Pointer,
    Vector,
    bits_of,
    load,
    pointer,
    prefetch,
    repeat,
    shuffler,
    store,
    with_lane,
)
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import uint8

CACHED_ROWS = 256  # so few whole rows are still in the cache from the node's parent
_first_column = shuffler(*range(0, 2 * BYTE_LANES, BATCH))


@routine
def gather_codes(node: Node, features: Pointer, n_columns: int, offsets: Pointer, codes: Pointer) -> Batch:
    """`features` must be valid for a whole batch."""
    for column in range(BATCH):
        offsets[column] = features[column] * node.feature_step
    ends = _no_codes()
    for place in range(node.n_rows):
        row = pointer(node.codes, node.members[2 * place] * node.row_step)
        if node.row_step > 1 and node.n_rows > CACHED_ROWS:
            ahead = pointer(node.codes, node.members[2 * (place + ROWS_AHEAD)] * node.row_step)
            if node.row_step <= CACHE_LINE:
                prefetch(ahead, 0)
                prefetch(ahead, node.row_step - 1)
            else:
                for column in range(n_columns):
                    prefetch(ahead, offsets[column])
        gathered = gather_lanes(repeat(uint8(0), BATCH), row, offsets, n_columns)
        store(codes, place * BATCH, gathered)
        ends = _widened(ends, gathered)
    return _batch(codes, n_columns, ends)


@step
def gather_lanes(blank: Vector, row: Pointer, offsets: Pointer, n_columns: int) -> Vector:
    gathered = _with_four(blank, 0, row, offsets)
    if n_columns > 4:
        gathered = _with_four(gathered, 4, row, offsets)
        if n_columns > 8:
            gathered = _with_four(gathered, 8, row, offsets)
            if n_columns > 12:
                gathered = _with_four(gathered, 12, row, offsets)
    return gathered


@step
def _with_four(gathered: Vector, first: int, row: Pointer, offsets: Pointer) -> Vector:
    gathered = with_lane(with_lane(gathered, first, row[offsets[first]]), first + 1, row[offsets[first + 1]])
    return with_lane(with_lane(gathered, first + 2, row[offsets[first + 2]]), first + 3, row[offsets[first + 3]])


@step
def describe_codes(codes: Pointer, n_rows: int, n_columns: int) -> Batch:
    """The batch of codes that are in their block already."""
    ends = _no_codes()
    for place in range(n_rows):
        ends = _widened(ends, load(codes, place * BATCH, BATCH))
    return _batch(codes, n_columns, ends)


@step
def _no_codes() -> tuple[Vector, Vector, Vector]:
    return repeat(uint8(MISSING), BATCH), repeat(uint8(0), BATCH), repeat(uint8(0), BATCH)


@step
def _widened(ends: tuple[Vector, Vector, Vector], codes: Vector) -> tuple[Vector, Vector, Vector]:
    """The lowest code, the highest, and one more than the highest but for `MISSING`, which wraps round to zero."""
    return min(ends[0], codes), max(ends[1], codes), max(ends[2], codes + 1)


@step
def _batch(codes: Pointer, n_columns: int, ends: tuple[Vector, Vector, Vector]) -> Batch:
    lowest, top, past_highest = ends
    varied = bits_of(lowest < top) & ((1 << n_columns) - 1)
    return Batch(codes, n_columns, lowest, past_highest - 1, varied, varied & bits_of(top == MISSING))


@step
def prefetch_columns(node: Node, features: Pointer, n_columns: int) -> None:
    """For a table that is held by feature, in short columns."""
    for column in range(n_columns):
        start = pointer(node.codes, features[column] * node.feature_step)
        for offset in range(0, node.feature_step, CACHE_LINE):
            prefetch(start, offset)


@step
def keep_column(column: Pointer, n_rows: int, kept: Pointer) -> None:
    for first in range(0, n_rows, 2 * BYTE_LANES // BATCH):
        start = first * BATCH
        store(kept, first, _first_column(load(column, start, BYTE_LANES), load(column, start + BYTE_LANES, BYTE_LANES)))
