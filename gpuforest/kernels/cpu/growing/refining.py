"""Moving the winning cut within the two bins beside it, and placing its threshold. See `rules.zooming`."""

from typing import Any

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.counting_sort import start_of_each_code
from gpuforest.kernels.cpu.growing.layout import BYTE_LANES, Neighbours, Node, Split, Task, search_neighbours
from gpuforest.kernels.cpu.growing.search import Choice
from gpuforest.kernels.cpu.growing.thresholds import prefetch_value
from gpuforest.kernels.cpu.growing.workspace import Workspace
from gpuforest.kernels.cpu.growing.zooming import column_of
from gpuforest.kernels.cpu.simd import (
    Pointer,
    bits_of,
    count_bits,
    lane_numbers,
    load,
    lowest_bit,
    lowest_lane,
    pointer,
    repeat,
    store,
    where,
)
from gpuforest.kernels.layout import Table
from gpuforest.kernels.rules import zooming
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import INFINITY, NAN, int32, int64, uint8
from gpuforest.kernels.rules.zooming import Column, Window

_LANES = 16


def refine(work: Workspace, task: Task, table: Table, choice: Choice, searcher: Any, waiting: Pointer) -> Split:
    """Afterwards `choice.cut` divides `best_codes` as the threshold divides the rows.

    If each bin has one row, there is nothing to refine, and the two are only noted in `waiting`: see `thresholds`.
    """
    node, _, _, scaling, sides = task
    codes, left_code, column = pointer(work.best_codes, 0), choice.cut & MISSING, column_of(table, choice.feature)
    right_code, saw_missing = _next_code(codes, node.n_rows, left_code)
    if not choice.is_zoomed:
        below, above = column.levels[left_code], INFINITY if right_code == MISSING else column.levels[right_code]
        if below == below and above == above:
            return Split(choice.score, choice.feature, choice.cut, zooming.threshold_between(below, above), saw_missing)
    places = pointer(work.near_places, 0)
    n_left = n_near = _list_bin(codes, node.n_rows, left_code, places)
    if right_code != MISSING:
        n_near += _list_bin(codes, node.n_rows, right_code, pointer(places, n_left))
    for k in range(min(n_near, _LANES)):
        prefetch_value(column, node.members[2 * places[k]])
    if n_left == 1 and n_near == 2:
        waiting[1], waiting[2] = _row_and_code(node, choice, places[0], left_code)
        waiting[3], waiting[4] = _row_and_code(node, choice, places[1], right_code)
        return Split(choice.score, choice.feature, choice.cut, NAN, saw_missing)
    left = _read_values(node, choice, column, left_code, 0, n_left, work)
    right = _read_values(node, choice, column, right_code, n_left, n_near, work)
    if left.low < left.high or right.low < right.high:
        values, refined_codes = pointer(work.values, 0), pointer(work.near_codes, 0)
        for k in range(n_near):
            refined_codes[k] = zooming.refined_code(values[k], k >= n_left, right if k >= n_left else left)
        _sort_neighbours(n_near, work)
        near = Neighbours(pointer(work.sorted_places, 0), pointer(work.sorted_codes, 0), n_near, codes, choice.cut)
        score, n_going_left = search_neighbours(searcher, near, scaling, sides)
        if score > choice.score:
            threshold = _move_cut(near, n_going_left, pointer(work.sorted_values, 0))
            return Split(score, choice.feature, choice.cut, threshold, saw_missing)
    return Split(choice.score, choice.feature, choice.cut, zooming.threshold_between(left.high, right.low), saw_missing)


@step
def _next_code(codes: Pointer, n_rows: int, code: int) -> tuple[int, bool]:
    """The lowest code above this one, and whether any is `MISSING`."""
    least_gap, missing = repeat(uint8(MISSING), BYTE_LANES), 0
    for first in range(0, n_rows, BYTE_LANES):
        is_row = lane_numbers(BYTE_LANES, uint8) < min(n_rows - first, BYTE_LANES)
        row_codes = where(is_row, load(codes, first, BYTE_LANES), code)
        least_gap = min(least_gap, row_codes - (code + 1))  # codes up to this one wrap round to large gaps
        missing |= bits_of(row_codes == MISSING)
    return min(code + 1 + lowest_lane(least_gap), MISSING), missing != 0


@step
def _list_bin(codes: Pointer, n_rows: int, code: int, places: Pointer) -> int:
    """List the rows with this code, and return their number."""
    count = 0
    for first in range(0, n_rows, BYTE_LANES):
        is_row = lane_numbers(BYTE_LANES, uint8) < min(n_rows - first, BYTE_LANES)
        matching_lanes = bits_of(is_row & (load(codes, first, BYTE_LANES) == code))
        while matching_lanes:
            places[count], matching_lanes = first + lowest_bit(matching_lanes), matching_lanes & (matching_lanes - 1)
            count += 1
    return count


@step
def _row_and_code(node: Node, choice: Choice, place: int, best_code: int) -> tuple[int, int]:
    """A row's number and code in the table."""
    row = int64(node.members[2 * place])
    if choice.is_zoomed:
        return row, int64(node.codes[row * node.row_step + choice.feature * node.feature_step])
    return row, best_code


@step
def _read_values(
    node: Node, choice: Choice, column: Column, code: int, start: int, stop: int, work: Workspace
) -> Window:
    """Fill `values` for some of `near_places`, which have this code in `best_codes`."""
    places, values, low, high = pointer(work.near_places, 0), pointer(work.values, 0), INFINITY, -INFINITY
    for k in range(start, stop):
        row, own_code = _row_and_code(node, choice, places[k], code)
        values[k] = value = zooming.value_of(column, row, own_code)
        low, high = value if value < low else low, value if value > high else high
    return Window(low, high)


@step
def _sort_neighbours(n_near: int, work: Workspace) -> None:
    codes, starts, is_few = pointer(work.near_codes, 0), pointer(work.code_counts, 0), n_near <= _LANES
    numbers = lane_numbers(_LANES, int32)
    keys = where(numbers < n_near, load(codes, 0, _LANES), N_CODES) * _LANES + numbers
    if not is_few:
        for first in range(0, N_CODES, _LANES):
            store(starts, first, repeat(int32(0), _LANES))
        for k in range(n_near):
            starts[codes[k]] += 1
        start_of_each_code(starts, 0, MISSING)
    for k in range(n_near):
        if is_few:
            position = count_bits(bits_of(keys < codes[k] * _LANES + k))
        else:
            position = starts[codes[k]]
            starts[codes[k]] += 1
        pointer(work.sorted_places, 0)[position] = pointer(work.near_places, 0)[k]
        pointer(work.sorted_values, 0)[position] = pointer(work.values, 0)[k]
        pointer(work.sorted_codes, 0)[position] = codes[k]


@step
def _move_cut(near: Neighbours, n_going_left: int, values: Pointer) -> float:
    """Give the neighbours the codes of their new sides, and return the threshold."""
    below, above = -INFINITY, INFINITY
    for k in range(near.n_rows):
        goes_left = k < n_going_left
        near.codes[near.places[k]] = (near.cut & MISSING) + 1 - goes_left
        below = max(below, values[k] if goes_left else -INFINITY)
        above = min(above, INFINITY if goes_left else values[k])
    return zooming.threshold_between(below, above)
