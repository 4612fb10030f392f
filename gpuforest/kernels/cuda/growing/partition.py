"""Dividing a node's members between its children, in their order. Each warp takes one run of them.

A first pass surveys the runs, which tells each warp where its members go, and finds the values beside the cut. A second
moves the members to the other depth's array.
"""

from typing import NamedTuple

from cupyx import jit

from gpuforest.kernels.cuda.growing import nodes
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.columns import code_at, codes_of, column_of, member_codes
from gpuforest.kernels.cuda.growing.nodes import Growth, Node
from gpuforest.kernels.cuda.growing.quantize import NodePart
from gpuforest.kernels.cuda.growing.recoding import value_at, warp_window
from gpuforest.kernels.cuda.growing.scoring import Choice
from gpuforest.kernels.cuda.growing.variants import has_random_cuts
from gpuforest.kernels.cuda.reductions import (
    ALL_LANES,
    THREADS,
    WARP,
    lane_in_warp,
    thread_in_block,
    warp_in_block,
    warp_running_sum,
    warp_sum,
)
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import random_cuts, splits
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint8, uint32
from gpuforest.kernels.rules.zooming import Window, no_window, threshold_between, widened

SURVEY_SIZE = 6  # float64


class Survey(NamedTuple):
    n_left: int
    n_missing: int
    left: Window  # of the two bins beside the cut
    right: Window
    earlier_left: int  # of those on the left, how many are in the runs before this warp's


def _own_run(part: NodePart) -> tuple[int, int]:
    if THREADS == WARP:
        return int32(0), part.size
    length = int32(uint32(part.size + THREADS - 1) // uint32(THREADS)) * WARP
    return min(warp_in_block() * length, part.size), min((warp_in_block() + 1) * length, part.size)


def _over_warp(n_left: int, n_missing: int, left: Window, right: Window, earlier_left: int) -> Survey:
    n_left = warp_sum(n_left)
    n_missing = warp_sum(n_missing)
    left = warp_window(left)
    return Survey(n_left, n_missing, left, warp_window(right), earlier_left)


def survey_run(batch: Batch, node: Node, part: NodePart, choice: Choice) -> Survey:
    """Also leave each member the code in which the choice was made."""
    codes = codes_of(batch, node)
    if choice.is_recoded:
        codes = member_codes(part)
    column = column_of(codes, choice.feature)
    start, stop = _own_run(part)
    n_left = int32(0)
    n_missing = int32(0)
    left = no_window()
    right = no_window()
    for i in range(start + lane_in_warp(), stop, WARP):
        code = code_at(codes, column, part, i)
        part.codes[i] = uint8(code)
        n_left += int32(splits.code_goes_left(code, choice.cut))
        n_missing += int32(code == MISSING)
        if code == (choice.cut & MISSING) or code == choice.first_right:
            value = value_at(batch, node, part, choice.feature, i)
            n_missing += int32(has_random_cuts(batch) and value != value)  # its code is that of its side
            if code == choice.first_right:
                right = widened(right, value, value)
            else:
                left = widened(left, value, value)
    return _over_warp(n_left, n_missing, left, right, int32(0))


def store_survey(survey: Survey, table: Array, run: int) -> None:
    if lane_in_warp() == 0:
        line = table + run * SURVEY_SIZE
        line[0], line[1] = float64(survey.n_left), float64(survey.n_missing)
        line[2], line[3], line[4], line[5] = survey.left.low, survey.left.high, survey.right.low, survey.right.high


def join_surveys(table: Array, n_runs: int, own_run: int) -> Survey:
    n_left = int32(0)
    n_missing = int32(0)
    left = no_window()
    right = no_window()
    earlier_left = int32(0)
    for run in range(lane_in_warp(), n_runs, WARP):
        line = table + run * SURVEY_SIZE
        n_left += int32(line[0])
        n_missing += int32(line[1])
        left = widened(left, line[2], line[3])
        right = widened(right, line[4], line[5])
        earlier_left += int32(line[0]) if run < own_run else int32(0)
    return _over_warp(n_left, n_missing, left, right, warp_sum(earlier_left))


def can_refine(batch: Batch, survey: Survey) -> bool:
    return not has_random_cuts(batch) and (survey.left.low < survey.left.high or survey.right.low < survey.right.high)


def move_run(growth: Growth, node: Node, part: NodePart, choice: Choice, survey: Survey) -> None:
    target = nodes.members_at(growth, node.depth + 1) + node.start
    start, stop = _own_run(part)
    earlier_left = survey.earlier_left
    for done in range(start, stop, WARP):
        i = min(done + lane_in_warp(), stop - 1)
        is_member = done + lane_in_warp() < stop
        member = part.members[i]
        goes_left = int32(is_member and splits.code_goes_left(int32(part.codes[i]), choice.cut))
        so_far = earlier_left + warp_running_sum(goes_left)
        if is_member:
            target[so_far - 1 if goes_left else survey.n_left + part.first + i - so_far] = member
        earlier_left = jit.shfl_sync(ALL_LANES, so_far, WARP - 1)


def note_choice(batch: Batch, growth: Growth, node: Node, choice: Choice, survey: Survey) -> None:
    number = nodes.note_split(growth, node, survey.n_left)
    growth.gains[number] = choice.gain
    cut = choice.cut
    if has_random_cuts(batch):  # the two bins beside it hold all the rows
        drawn = random_cuts.draw_cut(
            node.key, choice.feature, widened(survey.left, survey.right.low, survey.right.high)
        )
        growth.thresholds[number] = drawn.threshold
        cut = random_cuts.name_of(drawn)
    else:
        growth.thresholds[number] = threshold_between(survey.left.high, survey.right.low)
    line = growth.splits + int64(number) * nodes.SPLIT_SIZE
    line[nodes.FEATURE] = choice.feature
    missing_goes_left = splits.missing_goes_left(cut, survey.n_missing > 0, survey.n_left, node.size)
    line[nodes.MISSING_GOES_LEFT] = int32(missing_goes_left)


def finish_leaf(growth: Growth, node: Node, part: NodePart) -> None:
    """Every leaf's members end in the array of the even depths."""
    if node.depth & 1:
        for i in range(thread_in_block(), part.size, THREADS):
            growth.members[node.start + part.first + i] = part.members[i]
