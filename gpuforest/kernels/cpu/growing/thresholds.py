"""Placing thresholds a few nodes late, so that no node waits for the values, which are seldom in the cache."""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.zooming import column_of
from gpuforest.kernels.cpu.simd import Pointer, pointer, prefetch
from gpuforest.kernels.layout import Array, Table, Trees
from gpuforest.kernels.rules import zooming
from gpuforest.kernels.rules.zooming import Column

MOST_WAITING = 32  # the next leaf then places them
WAITING_FIELDS = 5  # the node, and the row and code on either side of its threshold


@step
def prefetch_value(column: Column, row: int) -> None:
    if column.is_double:
        prefetch(column.double, column.start + row * column.row_step)
    else:
        prefetch(column.single, column.start + row * column.row_step)


@step
def place_thresholds(table: Table, waiting: Array, count: int, trees: Trees) -> None:
    for k in range(count):
        entry = pointer(waiting, k * WAITING_FIELDS)
        pointer(trees.threshold, 0)[entry[0]] = waiting_threshold(table, pointer(trees.feature, 0)[entry[0]], entry)


@step
def waiting_threshold(table: Table, feature: int, entry: Pointer) -> float:
    column = column_of(table, feature)
    below, above = zooming.value_of(column, entry[1], entry[2]), zooming.value_of(column, entry[3], entry[4])
    return zooming.threshold_between(below, above)
