"""Binning a node's rows again, on their own range of values. See `rules.zooming`."""

from gpuforest.kernels.cpu.compiler import lanewise, routine, step
from gpuforest.kernels.cpu.growing.layout import BATCH, Batch, Node
from gpuforest.kernels.cpu.simd import Pointer, bits_of, convert, lane, load, pointer, repeat, where
from gpuforest.kernels.layout import Table
from gpuforest.kernels.rules import zooming
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import INFINITY, int64, uint8
from gpuforest.kernels.rules.zooming import OCTET_BITS, Column, Window

_VALUE_LANES = 8
_FEW_ROWS = 12  # these often have a bin each
_is_narrow = lanewise(zooming.is_narrow)


@step
def column_of(table: Table, feature: int) -> Column:
    values, first = table.values, pointer(table.values.first, feature)
    levels = pointer(table.levels, pointer(table.first_level, 0)[feature])
    single, double, rows = pointer(values.single, 0), pointer(values.double, 0), pointer(values.rows, 0)
    return Column(levels, single, double, len(values.double) > 0, first[0], first[1], values.row_step, rows)


@step
def columns_to_zoom(batch: Batch, n_rows: int, zoom_octets: Pointer) -> int:
    """The set of narrow columns, without some whose own bins are sure to give every cut."""
    narrow = _is_narrow(batch.lowest >> OCTET_BITS, batch.highest >> OCTET_BITS, load(zoom_octets, 0, BATCH))
    columns = bits_of(narrow & (batch.lowest < MISSING)) & ((1 << batch.n_columns) - 1)
    if columns and n_rows <= _FEW_ROWS:
        least_gap = repeat(uint8(MISSING), BATCH)
        for place in range(1, n_rows):
            codes = load(batch.codes, place * BATCH, BATCH)
            for earlier in range(place):
                least_gap = min(least_gap, codes ^ load(batch.codes, earlier * BATCH, BATCH))
        columns &= bits_of(least_gap == 0)
    return columns


@routine
def zoom(node: Node, column: Column, codes: Pointer, values: Pointer, zoomed: Pointer) -> bool:
    """From one column of a batch, fill another or the same. Return False instead if the rows have but one value."""
    low, high = INFINITY, -INFINITY
    for place in range(node.n_rows):
        values[place] = value = zooming.value_of(column, node.members[2 * place], codes[place * BATCH])
        low, high = value if value < low else low, value if value > high else high
    if low == high:
        return False
    if node.n_rows <= zooming.MOST_RANKED_ROWS:
        _rank_values(values, node.n_rows, zoomed)
    else:
        for place in range(node.n_rows):
            zoomed[place * BATCH] = zooming.zoomed_code(values[place], Window(low, high))
    return True


@step
def _rank_values(values: Pointer, n_rows: int, zoomed: Pointer) -> None:
    """`zooming.ranked_code` for a vector of rows at a time."""
    for first in range(0, n_rows, _VALUE_LANES):
        row_values, n_lower = load(values, first, _VALUE_LANES), repeat(int64(0), _VALUE_LANES)
        for place in range(n_rows):
            n_lower += convert(values[place] < row_values, int64)
        codes = where(row_values == row_values, n_lower, MISSING)
        for k in range(_VALUE_LANES):
            zoomed[(first + k) * BATCH] = lane(codes, k)
