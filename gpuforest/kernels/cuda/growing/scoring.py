"""Summing a group of features, and scoring its cuts with a thread for each."""

from typing import NamedTuple

from cupyx import jit

from gpuforest.kernels.cuda.growing import histograms as summing  # a kernel for small nodes replaces it
from gpuforest.kernels.cuda.growing.batch import (
    MAX_FEATURES,
    MIN_GAIN,
    MIN_LEAF,
    MIN_LEAF_WEIGHT,
    N_FLOORS,
    Batch,
    plan_of,
)
from gpuforest.kernels.cuda.growing.columns import (
    Group,
    Sums,
    has_missing,
    quotient,
    reciprocal,
    with_channels,
)
from gpuforest.kernels.cuda.growing.histograms import prepare
from gpuforest.kernels.cuda.growing.nodes import NOTES, Node
from gpuforest.kernels.cuda.growing.quantize import BASE, SHARE, NodePart, Scaling
from gpuforest.kernels.cuda.growing.variants import CHANNELS, SLOTS, has_random_cuts
from gpuforest.kernels.cuda.reductions import ALL_LANES, THREADS, WARP, share_between_warps, thread_in_block
from gpuforest.kernels.rules import scores, splits
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import float32, float64, int32, int64

_CUT_BITS = 9
_REFUSED = float32(-0.5)  # a random cut has divided the rows, so the node draws no spare feature, but none was allowed


class Choice(NamedTuple):
    """The best cut so far."""

    score: float  # negative if none is allowed: `FORBIDDEN` or `_REFUSED`
    feature: int
    draw: int  # the number of the draw that gave the feature
    cut: int
    first_right: int  # the node's lowest code above the cut, or `MISSING`
    is_recoded: bool  # whether those are zoomed or refined codes, and not the table's
    gain: float  # negative if the node does not split, and 0 if no limit needs it


class _Cut(NamedTuple):
    score: float
    rank: int  # the feature's place in the group, and then `_CUT_BITS` of the cut


def no_choice(score: float) -> Choice:
    return Choice(score, int32(0), int32(0), int32(0), int32(0), False, float64(-1))


def is_settled(choice: Choice) -> bool:
    """Whether the node needs no spare feature."""
    return choice.score > splits.FORBIDDEN


def score_group(batch: Batch, node: Node, part: NodePart, scaling: Scaling, group: Group, choice: Choice) -> Choice:
    """The group's best cut, if that beats `choice`."""
    plan = plan_of(batch, node.tree)
    floors = batch.floors + int64(node.tree) * N_FLOORS
    is_spare = group.first_draw >= plan[MAX_FEATURES]
    if has_random_cuts(batch) and is_spare and is_settled(choice):
        return choice
    n_active = int32(1)
    if CHANNELS > 1:
        n_active = scaling.n_active
    best = _Cut(splits.FORBIDDEN, int32(0))
    shift = int32(0)
    weight = int32(0)
    for channel in range(0, n_active, CHANNELS):
        jit.syncthreads()
        group = with_channels(group, channel, n_active)
        shift = prepare(part, group)
        least_weight = int32(0)
        if floors[MIN_LEAF_WEIGHT] > 0:
            least_weight = splits.least_side_weight(floors[MIN_LEAF_WEIGHT], scaling.scale, shift)
        total = summing.sums_up_to(part, 0, MISSING)
        weight = total.weight
        best = _score_cuts(batch, part, scaling, group, total, int32(plan[MIN_LEAF]), least_weight, is_spare)

    best = _best_of_block(best, is_spare)
    slot = best.rank >> _CUT_BITS
    if not splits.beats(best.score, group.first_draw + slot, choice.score, choice.draw, int32(plan[MAX_FEATURES])):
        if has_random_cuts(batch) and choice.score < 0 and summing.sums_up_to(part, 0, 0).n_rows < node.size:
            return no_choice(_REFUSED)
        return choice
    gain = float64(0)
    if floors[MIN_GAIN] != 0:
        gain = splits.gain_of(best.score, weight, scaling.largest_unit, scaling.scale, shift)
        gain = gain if gain >= floors[MIN_GAIN] else float64(-1)
    cut = best.rank & (2**_CUT_BITS - 1)
    first_right = summing.code_after(part, slot, cut & MISSING)
    is_recoded = group.codes.row_step == 0
    return Choice(best.score, group.features[slot], group.first_draw + slot, cut, first_right, is_recoded, gain)


def _score_cuts(
    batch: Batch,
    part: NodePart,
    scaling: Scaling,
    group: Group,
    total: Sums,
    min_leaf: int,
    least_weight: int,
    is_spare: bool,
) -> _Cut:
    """Add the group's channels to the scores of this thread's cuts, and return the best so far."""
    best = _Cut(splits.FORBIDDEN, int32(0))
    n_cuts = min(part.size, summing.MOST_CUTS)
    by_cuts = reciprocal(n_cuts)
    for item in range(thread_in_block(), group.n_features * n_cuts, THREADS):
        slot = quotient(item, by_cuts)
        code = summing.code_of_cut(part, slot, item - slot * n_cuts)
        left = summing.sums_up_to(part, slot, code)
        missing_left = int32(0)
        while True:
            is_open = (missing_left != group.barred_side) & splits.is_allowed(left.n_rows, total.n_rows, min_leaf)
            if is_open & splits.is_allowed(left.weight, total.weight, least_weight):
                score = _score(batch, scaling, group, left, total, 2 * item + missing_left)
                rank = (slot << _CUT_BITS) + missing_left * splits.MISSING_LEFT + code
                is_allowed = CHANNELS == 1 or score > scores.BARRED
                best = _better(best, _Cut(splits.final_score(score, is_allowed), rank), is_spare)
            if missing_left == has_missing()[slot] or left.n_rows == 0 or code == MISSING:  # else NaN counts twice
                break
            left = _with_missing(left, total, summing.sums_up_to(part, slot, MISSING - 1))
            missing_left = int32(1)
    return best


def _with_missing(left: Sums, total: Sums, present: Sums) -> Sums:
    return Sums(
        left.n_rows + (total.n_rows - present.n_rows),
        left.weight + (total.weight - present.weight),
        left.first + (total.first - present.first),
        left.second + (total.second - present.second),
    )


def _score(batch: Batch, scaling: Scaling, group: Group, left: Sums, total: Sums, place: int) -> float:
    """Of the channels up to the group's. A cut always belongs to the same thread, which keeps its score at `place`."""
    if CHANNELS == 1:
        return scores.quadratic_score(left.weight, left.first, total.weight, total.first, float32(1))
    else:  # noqa: RET505, so that the first kernel does not get the shared memory
        kept = jit.shared_memory(float32, 2 * SLOTS * summing.MOST_CUTS)
        score = kept[place] if group.first_channel > 0 else float32(0)
        if batch.score == scores.HELLINGER:
            score += scores.hellinger_score(
                left.weight, left.first, left.second, total.weight, total.first, total.second
            )
        elif batch.score == scores.GAUSSIAN:
            score += scores.gaussian_score(
                left.weight, left.first, left.second, total.weight, total.first, total.second
            )
        else:
            active = group.first_channel
            score += _channel_score(batch, scaling, active, left.weight, left.first, total.weight, total.first)
            if group.n_channels > 1:
                active += 1
                score += _channel_score(batch, scaling, active, left.weight, left.second, total.weight, total.second)
        kept[place] = score
        return score


def _channel_score(
    batch: Batch, scaling: Scaling, active: int, w_left: int, s_left: int, w_total: int, s_total: int
) -> float:
    share = float32(scaling.notes[NOTES * active + SHARE])
    if active < scaling.n_quadratic:
        return scores.quadratic_score(w_left, s_left, w_total, s_total, share)
    if batch.score == scores.POISSON:
        base = float32(scaling.notes[NOTES * active + BASE])
        return scores.poisson_score(w_left, s_left, w_total, s_total, share, base)
    return scores.entropy_score(w_left, s_left, w_total, s_total, share)


def _better(a: _Cut, b: _Cut, is_spare: bool) -> _Cut:
    """Of spare features, the first that allows a cut wins."""
    by_rank = a.score == b.score
    if is_spare:
        by_rank = by_rank or (min(a.score, b.score) >= 0 and a.rank >> _CUT_BITS != b.rank >> _CUT_BITS)
    takes_b = b.rank < a.rank if by_rank else b.score > a.score
    return _Cut(b.score if takes_b else a.score, b.rank if takes_b else a.rank)


def _best_of_block(best: _Cut, is_spare: bool) -> _Cut:
    for level in range(5):
        score = jit.shfl_xor_sync(ALL_LANES, best.score, 1 << level)
        best = _better(best, _Cut(score, jit.shfl_xor_sync(ALL_LANES, best.rank, 1 << level)), is_spare)
    if THREADS > WARP:
        warp_scores = jit.shared_memory(float32, THREADS // WARP)
        warp_ranks = jit.shared_memory(int32, THREADS // WARP)
        share_between_warps(best.score, warp_scores)
        share_between_warps(best.rank, warp_ranks)
        for warp in range(THREADS // WARP):
            best = _better(best, _Cut(warp_scores[warp], warp_ranks[warp]), is_spare)
    return best
