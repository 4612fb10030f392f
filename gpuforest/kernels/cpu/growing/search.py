"""Finding a node's best cut: draw its features, search them a batch at a time, and zoom in on the narrow ones."""

from typing import Any, NamedTuple

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.feature_draws import draw_more
from gpuforest.kernels.cpu.growing.gathering_codes import describe_codes, gather_codes, keep_column, prefetch_columns
from gpuforest.kernels.cpu.growing.layout import BATCH, Batch, Goal, Node, Task, search_batch
from gpuforest.kernels.cpu.growing.workspace import Workspace
from gpuforest.kernels.cpu.growing.zooming import column_of, columns_to_zoom, zoom
from gpuforest.kernels.cpu.simd import Pointer, lowest_bit, pointer
from gpuforest.kernels.layout import Array, Table
from gpuforest.kernels.rules import splits
from gpuforest.kernels.rules.scalars import int64

_SHORT_COLUMN, _CACHE_BYTES = 2048, 2**19


class Choice(NamedTuple):
    """The best cut so far. Its rows' codes are in `Workspace.best_codes`."""

    score: float  # negative if no feature can split the node
    draw: int
    feature: int
    cut: int
    is_zoomed: bool


def best_cut(work: Workspace, task: Task, table: Table, searcher: Any, cancelled: Array) -> Choice:
    node, _, draws, scaling, sides = task
    n_features, wanted, best = draws.n_features, draws.n_wanted, Choice(splits.FORBIDDEN, 0, 0, 0, False)
    prefetches = node.row_step == 1 and node.feature_step <= _SHORT_COLUMN and table.codes.size > _CACHE_BYTES
    features, n_searched, n_drawn = pointer(work.features, 0), 0, 0
    while (n_searched < wanted or (best.score < 0 and n_searched < n_features)) and not cancelled[0]:
        if n_searched == n_drawn:
            features, n_drawn = draw_more(draws, n_drawn, pointer(work.features, 0))
        size = min(BATCH, n_drawn - n_searched)
        batch = gather_codes(node, features, size, pointer(work.offsets, 0), pointer(work.batch_codes, 0))
        if prefetches:
            prefetch_columns(node, pointer(features, size), min(BATCH, n_drawn - n_searched - size))
        for column in range(size):
            work.zoom_octets[column] = pointer(table.zoom_octets, 0)[features[column]]
        narrow, is_spare, is_zoomed = columns_to_zoom(batch, node.n_rows, work.zoom_octets), n_searched >= wanted, False
        while True:
            if batch.varied:
                goal = Goal(is_spare, splits.FORBIDDEN if is_spare else best.score)
                cut = search_batch(searcher, batch, goal, scaling, sides)
                column = pointer(work.zoomed_columns, 0)[cut.column] if is_zoomed else cut.column
                if splits.beats(cut.score, n_searched + column, best.score, best.draw, wanted):
                    best = Choice(cut.score, n_searched + column, int64(features[column]), cut.name, is_zoomed)
                    keep_column(pointer(batch.codes, cut.column), node.n_rows, pointer(work.best_codes, 0))
            if not narrow:
                break
            batch, narrow, is_zoomed = _zoomed(node, table, features, batch, narrow, work), 0, True
        features, n_searched = pointer(features, size), n_searched + size
    return best


@step
def _zoomed(node: Node, table: Table, features: Pointer, batch: Batch, narrow: int, work: Workspace) -> Batch:
    """A batch of the narrow columns' zoomed codes, written over the old one."""
    n_zoomed, codes, values = 0, batch.codes, pointer(work.values, 0)
    while narrow:
        column, narrow = lowest_bit(narrow), narrow & (narrow - 1)
        pointer(work.zoomed_columns, 0)[n_zoomed] = column
        source = column_of(table, features[column])
        n_zoomed += zoom(node, source, pointer(codes, column), values, pointer(codes, n_zoomed))
    return describe_codes(codes, node.n_rows if n_zoomed else 0, n_zoomed)
