"""Giving a node's members codes of their own for one feature, from their values, by `rules.zooming`.

Random cuts take the same way: every feature counts as narrow, and its zoomed codes are the sides of its cut.
"""

from cupyx import jit

from gpuforest.kernels.cuda.growing import batch as plans
from gpuforest.kernels.cuda.growing.batch import Batch, plan_of
from gpuforest.kernels.cuda.growing.columns import code_at, codes_of, column_of
from gpuforest.kernels.cuda.growing.nodes import Node
from gpuforest.kernels.cuda.growing.quantize import NodePart, row_of
from gpuforest.kernels.cuda.growing.scoring import Choice
from gpuforest.kernels.cuda.growing.variants import has_random_cuts
from gpuforest.kernels.cuda.reductions import THREADS, block_max, thread_in_block, warp_max
from gpuforest.kernels.rules import random_cuts, zooming
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import float64, int32, uint8
from gpuforest.kernels.rules.zooming import Column, Window, no_window, widened


def value_at(batch: Batch, node: Node, part: NodePart, feature: int, i: int) -> float:
    plan = plan_of(batch, node.tree)
    first = batch.first_value + plan[plans.FIRST_VALUE_AT] + feature
    column = Column(
        batch.levels + plan[plans.LEVELS_AT] + batch.first_level[plan[plans.FIRST_LEVEL_AT] + feature],
        batch.single + plan[plans.SINGLE_AT],
        batch.double + plan[plans.DOUBLE_AT],
        plan[plans.IS_DOUBLE] > 0,
        first[0],
        first[1],
        plan[plans.ROW_STEP],
        batch.value_rows + plan[plans.VALUE_ROWS_AT],
    )
    codes = codes_of(batch, node)
    return zooming.value_of(column, row_of(part, i), code_at(codes, column_of(codes, feature), part, i))


def is_narrow(batch: Batch, node: Node, feature: int, lowest_octet: int, highest_octet: int) -> bool:
    zoom_octets = int32(batch.zoom_octets[plan_of(batch, node.tree)[plans.ZOOM_OCTETS_AT] + feature])
    return has_random_cuts(batch) or zooming.is_narrow(lowest_octet, highest_octet, zoom_octets)


def has_new_cuts(batch: Batch, window: Window) -> bool:
    """Whether a narrow feature with this window is worth new codes. A random cut may part one value from NaN."""
    return window.low < window.high or (has_random_cuts(batch) and window.low == window.high)


def warp_window(window: Window) -> Window:
    low = -warp_max(-window.low)
    return Window(low, warp_max(window.high))


def window_of(batch: Batch, node: Node, part: NodePart, feature: int) -> Window:
    window = no_window()
    for i in range(thread_in_block(), part.size, THREADS):
        value = value_at(batch, node, part, feature, i)
        window = widened(window, value, value)
    low = -block_max(-window.low)
    return Window(low, block_max(window.high))


def note_zoomed_codes(batch: Batch, node: Node, part: NodePart, feature: int, window: Window) -> None:
    if has_random_cuts(batch):
        cut = random_cuts.draw_cut(node.key, feature, window)
        for i in range(thread_in_block(), part.size, THREADS):
            part.codes[i] = uint8(random_cuts.side_of(value_at(batch, node, part, feature, i), cut))
    elif node.size <= zooming.MOST_RANKED_ROWS:
        values = jit.shared_memory(float64, zooming.MOST_RANKED_ROWS)
        for i in range(thread_in_block(), node.size, THREADS):
            values[i] = value_at(batch, node, part, feature, i - part.first)
        jit.syncthreads()
        for i in range(thread_in_block(), part.size, THREADS):
            part.codes[i] = uint8(zooming.ranked_code(values[part.first + i], values, node.size))
    else:
        for i in range(thread_in_block(), part.size, THREADS):
            part.codes[i] = uint8(zooming.zoomed_code(value_at(batch, node, part, feature, i), window))
    jit.syncthreads()


def note_refined_codes(batch: Batch, node: Node, part: NodePart, choice: Choice, left: Window, right: Window) -> None:
    """Replace the codes in which the choice was made. NaN keeps its own."""
    for i in range(thread_in_block(), part.size, THREADS):
        code = int32(part.codes[i])
        if code != MISSING:
            is_right = code > (choice.cut & MISSING)
            refined = int32(zooming.FAR_RIGHT if is_right else zooming.FAR_LEFT)
            if code == (choice.cut & MISSING) or code == choice.first_right:
                value = value_at(batch, node, part, choice.feature, i)
                window = Window(right.low if is_right else left.low, right.high if is_right else left.high)
                refined = zooming.refined_code(value, is_right, window)
            part.codes[i] = uint8(refined)
    jit.syncthreads()
