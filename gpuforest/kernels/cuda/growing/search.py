"""Finding a node's best cut: draw features, score them a group at a time, zoom in on some, and refine the winner."""

from cupyx import jit

from gpuforest.kernels.cuda.growing.batch import LOW_BITS, MAX_FEATURES, N_FEATURES, Batch, plan_of
from gpuforest.kernels.cuda.growing.columns import (
    EITHER_SIDE,
    Group,
    drawn_features,
    drawn_group,
    highest_octets,
    lowest_octets,
    recoded_group,
)
from gpuforest.kernels.cuda.growing.histograms import FIRST_CHANNEL
from gpuforest.kernels.cuda.growing.nodes import Node
from gpuforest.kernels.cuda.growing.quantize import NodePart, Scaling
from gpuforest.kernels.cuda.growing.recoding import has_new_cuts, is_narrow, note_zoomed_codes, window_of
from gpuforest.kernels.cuda.growing.scoring import Choice, is_settled, score_group
from gpuforest.kernels.cuda.growing.variants import SLOTS, has_random_cuts
from gpuforest.kernels.cuda.reductions import THREADS, lane_in_warp, thread_in_block, warp_sum
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import draws, splits
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import int32, int64
from gpuforest.kernels.rules.zooming import FIRST_RIGHT_PART, Window, refined_code


def draws_left(batch: Batch, node: Node, choice: Choice, drawn: int) -> int:
    """How many more features the search may need, before it knows more."""
    plan = plan_of(batch, node.tree)
    if drawn < plan[MAX_FEATURES]:
        return int32(plan[MAX_FEATURES]) - drawn
    return int32(0) if is_settled(choice) else int32(plan[N_FEATURES]) - drawn


def draw_features(batch: Batch, node: Node, first: int, count: int) -> None:
    plan = plan_of(batch, node.tree)
    jit.syncthreads()
    if thread_in_block() < count:
        draw = first + thread_in_block()
        feature = draws.draw_feature(draws.feature_key(node.key), draw, int32(plan[N_FEATURES]), int32(plan[LOW_BITS]))
        drawn_features()[thread_in_block()] = feature
    jit.syncthreads()


def search(
    batch: Batch, node: Node, part: NodePart, scaling: Scaling, choice: Choice, first: int, count: int, totals: Array
) -> Choice:
    """Go on from `choice`, through `count` draws from the `first`. A huge node brings their histograms in `totals`."""
    is_spare = first >= plan_of(batch, node.tree)[MAX_FEATURES]
    for done in range(0, count, THREADS):
        n_drawn = min(count - done, THREADS)
        draw_features(batch, node, first + done, n_drawn)
        for slot in range(0, n_drawn, SLOTS):
            own_totals = totals + int64(done + slot) * ((FIRST_CHANNEL + part.n_channels) * N_CODES)
            size = min(n_drawn - slot, SLOTS)
            group = drawn_group(batch, node, drawn_features() + slot, size, first + done + slot, own_totals)
            if not has_random_cuts(batch):
                choice = score_group(batch, node, part, scaling, group, choice)
            choice = zoom_group(batch, node, part, scaling, group, choice)
            if is_spare and is_settled(choice):
                return choice
    return choice


def zoom_group(batch: Batch, node: Node, part: NodePart, scaling: Scaling, group: Group, choice: Choice) -> Choice:
    """Search the narrow features of the group that has just been scored again, one at a time."""
    slot = min(lane_in_warp(), group.n_features - 1)
    is_wanted = is_narrow(batch, node, group.features[slot], lowest_octets()[slot], highest_octets()[slot])
    waiting = warp_sum(int32(is_wanted and slot == lane_in_warp()) << slot)  # a bit for each
    slot = int32(0)
    while waiting > 0:
        while (waiting >> slot) & 1 == 0:
            slot += 1
        waiting &= waiting - 1
        window = window_of(batch, node, part, group.features[slot])
        if has_new_cuts(batch, window):
            note_zoomed_codes(batch, node, part, group.features[slot], window)
            zoomed = recoded_group(part, group.features + slot, group.first_draw + slot, EITHER_SIDE, group.totals)
            choice = score_group(batch, node, part, scaling, zoomed, choice)
    return choice


def refined_group(part: NodePart, choice: Choice, totals: Array) -> Group:
    jit.syncthreads()
    if thread_in_block() == 0:
        drawn_features()[0] = choice.feature
    jit.syncthreads()
    return recoded_group(part, drawn_features(), choice.draw, int32(choice.cut < splits.MISSING_LEFT), totals)


def refine(
    batch: Batch, node: Node, part: NodePart, scaling: Scaling, choice: Choice, left: Window, totals: Array
) -> Choice:
    """The best cut in the members' refined codes. Those outside the two bins were scored before, and cannot win."""
    cut = (choice.cut & splits.MISSING_LEFT) + refined_code(left.high, False, left)
    first_right = int32(MISSING if choice.first_right == MISSING else FIRST_RIGHT_PART)
    same = Choice(choice.score, choice.feature, choice.draw, cut, first_right, True, choice.gain)
    return score_group(batch, node, part, scaling, refined_group(part, choice, totals), same)
