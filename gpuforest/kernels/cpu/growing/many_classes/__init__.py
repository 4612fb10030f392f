"""The searcher for Gini on many classes, whose time does not grow with their number.

Only one of a row's channels is not zero. So with the rows in the order of their codes, two running sums give every
cut's score as real numbers would. The rules' float32 score, which adds a term for each class, is then worked out only
for the cuts that come within its rounding error of the best.

A node with few classes left is handed to the searcher for many channels.
"""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.compiler import implement, kernel
from gpuforest.kernels.cpu.growing import layout, many_channels
from gpuforest.kernels.cpu.growing.layout import BATCH, BYTE_LANES, Batch, Cut, Goal, Neighbours, Scaling, Sides
from gpuforest.kernels.cpu.growing.many_classes.quantize import FEW_CLASSES, quantize
from gpuforest.kernels.cpu.growing.many_classes.search import search_class_neighbours, search_classes, sums_of
from gpuforest.kernels.cpu.growing.many_classes.two_sides import score_class_sides
from gpuforest.kernels.cpu.memory import aligned_empty, aligned_zeros
from gpuforest.kernels.cpu.simd import Pointer, Vector, pointer
from gpuforest.kernels.layout import Array, Job
from gpuforest.kernels.rules.bins import N_CODES
from gpuforest.kernels.rules.scores import QUADRATIC


class ClassSearcher(NamedTuple):
    classes: Array  # (rows,)
    few: many_channels.ChannelSearcher
    is_present: Array  # (classes,) all zero between nodes
    numbers: Array  # (classes,) each one's among those in the node, by which the other arrays go
    records: Array  # (places,) see `quantize`
    sorted_records: Array  # the same in the order of one column's codes; before that, the rows' weights
    totals: Array  # (classes,) the node's sums, shifted
    missing_sums: Array  # (classes,) those of one column's NaN, if it goes left
    left_sums: Array  # (classes,)
    code_counts: Array  # (N_CODES,) all zero between columns
    cuts: Array  # (5, N_CODES + spare) see `search`
    column_sums: Array  # (classes, BATCH) for `two_sides`; all zero between batches


def _search_batch(searcher: ClassSearcher, batch: Batch, goal: Goal, scaling: Scaling, sides: Sides) -> Cut:
    if scaling.n_active <= FEW_CLASSES:
        return layout.search_batch(searcher.few, batch, goal, scaling, sides)
    return search_classes(sums_of(searcher), batch, goal, scaling, sides)


def _search_neighbours(searcher: ClassSearcher, near: Neighbours, scaling: Scaling, sides: Sides) -> tuple[float, int]:
    if scaling.n_active <= FEW_CLASSES:
        return layout.search_neighbours(searcher.few, near, scaling, sides)
    return search_class_neighbours(sums_of(searcher), near, scaling, sides)


def _score_sides(searcher: ClassSearcher, codes: Pointer, n_columns: int, scaling: Scaling, sides: Sides) -> Vector:
    if scaling.n_active <= FEW_CLASSES:
        return layout.score_sides(searcher.few, codes, n_columns, scaling, sides)
    return score_class_sides(searcher, codes, n_columns, scaling, sides)


def make_class_searcher(classes: Array, n_classes: int, n_places: int) -> ClassSearcher:
    n_few, room = min(n_classes, FEW_CLASSES), n_classes + BYTE_LANES
    return ClassSearcher(
        classes=classes,
        few=many_channels.make_channel_searcher(n_few, n_few, QUADRATIC, n_places),
        is_present=np.zeros(room, np.uint8),
        numbers=np.empty(n_classes, np.int64),
        records=aligned_empty(n_places, np.int64),
        sorted_records=aligned_empty(n_places, np.int64),
        totals=aligned_zeros(room, np.int64),
        missing_sums=aligned_zeros(room, np.int64),
        left_sums=aligned_zeros(room, np.int64),
        code_counts=aligned_zeros(N_CODES, np.int32),
        cuts=aligned_zeros(5 * (N_CODES + 8), np.int64),
        column_sums=aligned_zeros(n_classes * BATCH, np.int64),
    )


def find_classes(job: Job) -> Array | None:
    """Each row's class, if the job's channels and targets are the indicators of one, and are scored alike by Gini."""
    channels, (n_rows, n_columns) = job.channels, job.targets.shape
    if channels.values.shape != (1, n_rows, n_columns) or not n_columns == channels.n_quadratic > 2:
        return None
    if channels.n_whitened or np.ptp(channels.factors) or np.ptp(channels.terms):
        return None
    classes = np.empty(n_rows, np.int32)
    return classes if _read_indicators(channels.values[0], job.targets, classes) else None


@kernel
def _read_indicators(values: Array, targets: Array, classes: Array) -> bool:
    n_columns = targets.shape[1]
    for row in range(len(classes)):
        own_values, own_targets = pointer(values, row * n_columns), pointer(targets, row * n_columns)
        label = n_ones = n_faults = 0
        for column in range(n_columns):
            is_one = own_targets[column] == 1
            label, n_ones = label + column * is_one, n_ones + is_one
            n_faults += (own_targets[column] != is_one) | (own_values[column] != is_one)
        if n_faults or n_ones != 1:
            return False
        classes[row] = label
    return True


implement(layout.quantize, ClassSearcher, quantize)
implement(layout.search_batch, ClassSearcher, _search_batch)
implement(layout.search_neighbours, ClassSearcher, _search_neighbours)
implement(layout.score_sides, ClassSearcher, _score_sides)
