"""Copying a node's values for a batch of features into one block, like `gathering_codes`."""

from typing import NamedTuple

from gpuforest.kernels.cpu.compiler import routine, step
from gpuforest.kernels.cpu.growing.gathering_codes import CACHED_ROWS, gather_codes, gather_lanes
from gpuforest.kernels.cpu.growing.layout import BATCH, ROWS_AHEAD, Node
from gpuforest.kernels.cpu.growing.zooming import column_of
from gpuforest.kernels.cpu.simd import Pointer, pointer, prefetch, repeat, store
from gpuforest.kernels.layout import Table
from gpuforest.kernels.rules.zooming import value_of

_CACHED_CELLS = 2**17  # so small a table stays in the cache


class Columns(NamedTuple):
    features: Pointer  # valid for a whole batch
    size: int
    offsets: Pointer  # (BATCH,) room
    codes: Pointer  # (places, BATCH) room
    is_direct: bool  # the table `has_every_value`, so no code need be read


@step
def has_every_value(table: Table) -> bool:
    n_values = len(table.values.single) + len(table.values.double)
    return table.values.row_step > 0 and n_values == max(table.codes.size, table.codes_by_row.size)


@step
def gather_values(
    node: Node, start: int, n_rows: int, table: Table, columns: Columns, source: Pointer, block: Pointer
) -> None:
    """For some rows from `start`. `source` is the table's values, in the type of `block`."""
    members, codes = pointer(node.members, 2 * start), pointer(columns.codes, start * BATCH)
    if columns.is_direct:
        for column in range(BATCH):
            columns.offsets[column] = pointer(table.values.first, 0)[columns.features[column]]
        is_far = node.n_rows > CACHED_ROWS and len(table.values.single) + len(table.values.double) > _CACHED_CELLS
        _copy_rows(members, n_rows, source, table.values.row_step, columns, is_far, block)
        return
    part = Node(members, n_rows, node.codes, node.row_step, node.feature_step)
    gather_codes(part, columns.features, columns.size, columns.offsets, codes)
    for column in range(columns.size):
        feature_values = column_of(table, columns.features[column])
        for place in range(n_rows):
            block[place * BATCH + column] = value_of(feature_values, members[2 * place], codes[place * BATCH + column])


@routine
def _copy_rows(
    members: Pointer, n_rows: int, source: Pointer, row_step: int, columns: Columns, is_far: bool, block: Pointer
) -> None:
    offsets, size, blank = columns.offsets, columns.size, repeat(source[0], BATCH)
    for place in range(n_rows):
        if is_far:
            ahead = pointer(source, members[2 * (place + ROWS_AHEAD)] * row_step)
            for column in range(size):
                prefetch(ahead, offsets[column])
        store(block, place * BATCH, gather_lanes(blank, pointer(source, members[2 * place] * row_step), offsets, size))
