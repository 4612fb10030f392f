"""The best of a node's random cuts, for a batch of features at a time. See `rules.random_cuts`.

The features' values are copied into one block. One pass over it finds their ranges, and a second gives the rows their
sides as codes.
"""

from typing import Any

from gpuforest.kernels.cpu.compiler import lanewise, routine
from gpuforest.kernels.cpu.growing.feature_draws import draw_more
from gpuforest.kernels.cpu.growing.gathering_codes import keep_column
from gpuforest.kernels.cpu.growing.gathering_values import Columns, gather_values, has_every_value
from gpuforest.kernels.cpu.growing.layout import BATCH, Node, Split, Task, score_sides
from gpuforest.kernels.cpu.growing.workspace import CUT_LINES, KEPT_ROWS, Workspace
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
    pointer_as,
    repeat,
    store,
    where,
)
from gpuforest.kernels.layout import Array, Table
from gpuforest.kernels.rules import splits
from gpuforest.kernels.rules.random_cuts import RandomCut, draw_cut, name_of
from gpuforest.kernels.rules.scalars import INFINITY, float32, float64, int32, int64, uint8
from gpuforest.kernels.rules.zooming import Window

# Where the lines of `Workspace.values` start. Those of the rows come last.
_LOW, _HIGH, _THRESHOLD, _MISSING_LEFT, _ROWS = range(0, (CUT_LINES + 1) * BATCH, BATCH)
_PIECE_ROWS = 256  # are gathered at a time, and then read from the nearest cache
_is_allowed = lanewise(splits.is_allowed)


def best_random_cut(work: Workspace, task: Task, table: Table, searcher: Any, cancelled: Array) -> Split:
    node, draws, lines, codes = task.node, task.draws, pointer(work.values, 0), pointer(work.batch_codes, 0)
    best, any_varied = Split(splits.FORBIDDEN, 0, 0, 0.0, False), False
    is_direct = has_every_value(table)
    features, n_tried, n_drawn = pointer(work.features, 0), 0, 0
    while (n_tried < draws.n_wanted or (not any_varied and n_tried < draws.n_features)) and not cancelled[0]:
        if n_tried == n_drawn:
            features, n_drawn = draw_more(draws, n_drawn, pointer(work.features, 0))
        size = min(BATCH, n_drawn - n_tried)
        columns = Columns(features, size, pointer(work.offsets, 0), codes, is_direct)
        if is_direct and len(table.values.single):
            source, block = pointer(table.values.single, 0), pointer_as(lines, _ROWS, float32)
            n_left, complete = _divide_rows(node, task.key, table, columns, source, block, lines)
        else:
            wide_source, wide_block = pointer(table.values.double, 0), pointer(lines, _ROWS)
            n_left, complete = _divide_rows(node, task.key, table, columns, wide_source, wide_block, lines)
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


def leave_as_drawn(work: Workspace, task: Task, table: Table, split: Split, searcher: Any, waiting: Pointer) -> Split:
    return split


@routine
def _divide_rows(
    node: Node, key: int, table: Table, columns: Columns, source: Pointer, block: Pointer, lines: Pointer
) -> tuple[Vector, int]:
    """Fill `lines` and `columns.codes`. Return each column's rows on the left, and the set of columns without NaN."""
    is_kept = node.n_rows <= KEPT_ROWS
    is_complete = lane_numbers(BATCH, int32) >= 0
    blank = load(block, 0, BATCH)  # only for its type
    low, high = where(is_complete, INFINITY, blank), where(is_complete, -INFINITY, blank)
    for start in range(0, node.n_rows, _PIECE_ROWS):
        n_rows, piece = min(_PIECE_ROWS, node.n_rows - start), pointer(block, is_kept * start * BATCH)
        gather_values(node, start, n_rows, table, columns, source, piece)
        for place in range(n_rows):
            values = load(piece, place * BATCH, BATCH)
            low, high, is_complete = min(low, values), max(high, values), is_complete & (values == values)
    store(lines, _LOW, convert(low, float64))
    store(lines, _HIGH, convert(high, float64))
    for column in range(BATCH):
        cut = draw_cut(key, columns.features[column], Window(lines[_LOW + column], lines[_HIGH + column]))
        lines[_THRESHOLD + column], lines[_MISSING_LEFT + column] = cut.threshold, cut.missing_left

    thresholds, missing_right = load(lines, _THRESHOLD, BATCH), load(lines, _MISSING_LEFT, BATCH) == 0
    n_right, any_missing_right = repeat(int32(0), BATCH), bits_of(missing_right) & ~bits_of(is_complete) != 0
    for start in range(0, node.n_rows, _PIECE_ROWS):
        n_rows, piece = min(_PIECE_ROWS, node.n_rows - start), pointer(block, is_kept * start * BATCH)
        codes = pointer(columns.codes, start * BATCH)
        if not is_kept:
            gather_values(node, start, n_rows, table, columns, source, piece)
        for place in range(n_rows):  # `side_of` in each lane
            values = convert(load(piece, place * BATCH, BATCH), float64)
            is_right = values > thresholds
            if any_missing_right:
                is_right = where(values == values, is_right, missing_right)
            store(codes, place * BATCH, convert(is_right, uint8))
            n_right += convert(is_right, int32)
    return node.n_rows - n_right, bits_of(is_complete)
