"""The best of a node's random cuts, for a batch of features at a time. See `rules.random_cuts`.

The features' values are copied into one block. One pass over it finds their ranges, and a second gives the rows their
sides as codes.
"""

from typing import Any

from gpuforest.kernels.cpu.compiler import lanewise, routine, step
from gpuforest.kernels.cpu.growing.drawing import draw_more
from gpuforest.kernels.cpu.growing.gathering import gather_codes, keep_column
from gpuforest.kernels.cpu.growing.layout import BATCH, Node, Split, Task, score_sides
from gpuforest.kernels.cpu.growing.workspace import CUT_LINES, KEPT_ROWS, Workspace
from gpuforest.kernels.cpu.growing.zooming import column_of
from gpuforest.kernels.cpu.simd import (
    Pointer,
    Vector,
    bits_of,
    convert,
    float_bits,
    float_from_bits,
    highest_lane,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    repeat,
    store,
    where,
)
from gpuforest.kernels.layout import Array, Table
from gpuforest.kernels.rules import splits
from gpuforest.kernels.rules.random_cuts import RandomCut, draw_cut, name_of
from gpuforest.kernels.rules.scalars import INFINITY, int32, int64, uint8
from gpuforest.kernels.rules.zooming import Window, value_of

# Where the lines of `Workspace.values` start. Those of the rows come last.
_LOW, _HIGH, _THRESHOLD, _MISSING_LEFT, _ROWS = range(0, (CUT_LINES + 1) * BATCH, BATCH)
_is_allowed = lanewise(splits.is_allowed)


def cut_at_random(
    work: Workspace, task: Task, table: Table, searcher: Any, waiting: Pointer, cancelled: Array
) -> Split:
    node, draws, lines, codes = task.node, task.draws, pointer(work.values, 0), pointer(work.batch_codes, 0)
    best, any_varied = Split(splits.FORBIDDEN, 0, 0, 0.0, False), False
    features, n_tried, n_drawn = pointer(work.features, 0), 0, 0
    while (n_tried < draws.n_wanted or (not any_varied and n_tried < draws.n_features)) and not cancelled[0]:
        if n_tried == n_drawn:
            features, n_drawn = draw_more(draws, n_drawn, pointer(work.features, 0))
        size = min(BATCH, n_drawn - n_tried)
        n_left, complete = _divide_rows(node, task.key, table, features, size, pointer(work.offsets, 0), lines, codes)
        varied = bits_of(_is_allowed(n_left, node.n_rows, 1)) & ((1 << size) - 1)
        tried = varied if n_tried < draws.n_wanted else varied & -varied  # of spare features, only the first
        allowed = tried & bits_of(_is_allowed(n_left, node.n_rows, task.sides.min_leaf))
        if allowed:
            is_allowed = repeat(int32(allowed), BATCH) >> lane_numbers(BATCH, int32) & 1 == 1
            scores = score_sides(searcher, codes, size, task.scaling, task.sides)
            scores = where(is_allowed, scores, float_bits(splits.FORBIDDEN))
            top = int32(highest_lane(scores))
            if float_from_bits(top) > best.score:
                column = lowest_bit(bits_of(scores == top))
                cut = RandomCut(lines[_THRESHOLD + column], lines[_MISSING_LEFT + column] > 0)
                saw_missing = complete >> column & 1 == 0
                feature, name = int64(features[column]), int64(name_of(cut))
                best = Split(float_from_bits(top), feature, name, cut.threshold, saw_missing)
                keep_column(pointer(codes, column), node.n_rows, pointer(work.best_codes, 0))
        features, n_tried, any_varied = pointer(features, size), n_tried + size, any_varied or varied != 0
    return best


@routine
def _divide_rows(
    node: Node, key: int, table: Table, features: Pointer, size: int, offsets: Pointer, lines: Pointer, codes: Pointer
) -> tuple[Vector, int]:
    """Fill `lines` and `codes`. Return each column's rows on the left, and the set of columns without NaN."""
    low, high, values = repeat(INFINITY, BATCH), repeat(-INFINITY, BATCH), pointer(lines, _ROWS)
    is_complete = low == low
    for start in range(0, node.n_rows, KEPT_ROWS):
        for place in range(_gather_values(node, start, table, features, size, offsets, codes, values)):
            found = load(values, place * BATCH, BATCH)
            low, high, is_complete = min(low, found), max(high, found), is_complete & (found == found)
    store(lines, _LOW, low)
    store(lines, _HIGH, high)
    for column in range(BATCH):
        cut = draw_cut(key, features[column], Window(lines[_LOW + column], lines[_HIGH + column]))
        lines[_THRESHOLD + column], lines[_MISSING_LEFT + column] = cut.threshold, cut.missing_left

    thresholds, missing_right = load(lines, _THRESHOLD, BATCH), load(lines, _MISSING_LEFT, BATCH) == 0
    n_right = repeat(int32(0), BATCH)
    for start in range(0, node.n_rows, KEPT_ROWS):
        own_codes, n_rows = pointer(codes, start * BATCH), node.n_rows
        if n_rows > KEPT_ROWS:
            n_rows = _gather_values(node, start, table, features, size, offsets, own_codes, values)
        for place in range(n_rows):
            found = load(values, place * BATCH, BATCH)
            is_right = where(found == found, found > thresholds, missing_right)  # `side_of` in each lane
            store(own_codes, place * BATCH, convert(is_right, uint8))
            n_right += convert(is_right, int32)
    return node.n_rows - n_right, bits_of(is_complete)


@step
def _gather_values(
    node: Node,
    start: int,
    table: Table,
    features: Pointer,
    size: int,
    offsets: Pointer,
    codes: Pointer,
    values: Pointer,
) -> int:
    """For up to `KEPT_ROWS` rows from `start`; return their number. `codes` is only room."""
    members, n_rows, kept = pointer(node.members, 2 * start), min(KEPT_ROWS, node.n_rows - start), table.values
    if kept.row_step and len(kept.single) + len(kept.double) == max(table.codes.size, table.codes_by_row.size):
        for column in range(BATCH):  # every value is at hand, so no code is needed
            offsets[column] = pointer(kept.first, 0)[features[column]]
        if len(kept.double):
            _copy_rows(pointer(kept.double, 0), kept.row_step, members, n_rows, offsets, size, values)
        else:
            _copy_rows(pointer(kept.single, 0), kept.row_step, members, n_rows, offsets, size, values)
        return n_rows
    gather_codes(Node(members, n_rows, node.codes, node.row_step, node.feature_step), features, size, offsets, codes)
    for column in range(size):
        source = column_of(table, features[column])
        for place in range(n_rows):
            values[place * BATCH + column] = value_of(source, members[2 * place], codes[place * BATCH + column])
    return n_rows


@routine
def _copy_rows(
    source: Pointer, row_step: int, members: Pointer, n_rows: int, offsets: Pointer, size: int, values: Pointer
) -> None:
    for place in range(n_rows):
        row, line = pointer(source, members[2 * place] * row_step), pointer(values, place * BATCH)
        for column in range(BATCH):
            line[column] = row[offsets[column]]
            if column + 1 == size:
                break
