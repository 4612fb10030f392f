"""Splitting a node of two rows, as a third of all splits do when a leaf may hold one.

Every cut between them scores the same, so the first drawn feature in which they differ wins, and nothing is scored.
"""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.growing.feature_draws import Draws, finish_draws
from gpuforest.kernels.cpu.growing.layout import Node, Split
from gpuforest.kernels.cpu.growing.thresholds import prefetch_value
from gpuforest.kernels.cpu.growing.workspace import Workspace
from gpuforest.kernels.cpu.growing.zooming import column_of
from gpuforest.kernels.cpu.simd import Pointer, pointer
from gpuforest.kernels.layout import Table
from gpuforest.kernels.rules import draws
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import INFINITY, NAN, float32, int64
from gpuforest.kernels.rules.splits import FORBIDDEN
from gpuforest.kernels.rules.zooming import value_of


@step
def split_two_rows(node: Node, table: Table, plan: Draws, work: Workspace, waiting: Pointer) -> Split:
    """In place of `best_cut` and `refine`, if no limit needs gains or weights. One draw must have been started."""
    feature, rows = int64(finish_draws(plan, 1, pointer(work.features, 0))[0]), node.members
    for draw in range(plan.n_features):
        if draw:
            feature = int64(draws.draw_feature(plan.key, draw, plan.n_features, plan.low_bits))
        codes, column = pointer(node.codes, feature * node.feature_step), column_of(table, feature)
        first, second = codes[rows[0] * node.row_step], codes[rows[2] * node.row_step]
        differ, right = first != second, int64(first < second)
        if not differ:
            a, b = value_of(column, rows[0], first), value_of(column, rows[2], second)
            differ, right = a < b or b < a, int64(a < b)
        if differ:
            work.best_codes[0], work.best_codes[1] = 1 - right, right
            waiting[1], waiting[2] = rows[2 - 2 * right], min(first, second)
            waiting[3], waiting[4] = rows[2 * right], max(first, second)
            prefetch_value(column, rows[0])
            prefetch_value(column, rows[2])
            saw_missing = max(first, second) == MISSING
            return Split(float32(0), feature, 0, INFINITY if saw_missing else NAN, saw_missing)
    return Split(FORBIDDEN, 0, 0, NAN, False)
