"""Scoring all the cuts of a batch, in loops that run in vectors."""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.scratch import (
    COUNT,
    FIRST_CHANNEL,
    MAX_CUTS,
    VECTOR,
    WEIGHT,
    Scaling,
    Scratch,
    whole_vectors,
)
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.cpu.transposing import rows_to_lines
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float32, int32
from gpuforest.kernels.rules.scores import (
    GAUSSIAN,
    HELLINGER,
    entropy_score,
    gaussian_score,
    hellinger_score,
    quadratic_score,
)
from gpuforest.kernels.rules.splits import final_score, is_allowed


@step
def score_cuts(n_cuts: int, scaling: Scaling, kind: int, min_leaf: int, least_weight: int, scratch: Scratch) -> None:
    """Fill `scores`. `kind` is the score of the channels that are not quadratic."""
    padded, scores, lines = whole_vectors(n_cuts), pointer(scratch.scores, 0), pointer(scratch.lines, 0)
    counts, weights = pointer(lines, COUNT * MAX_CUTS), pointer(lines, WEIGHT * MAX_CUTS)
    n_rows, w_total = scratch.totals[COUNT], scratch.totals[WEIGHT]
    rows_to_lines(pointer(scratch.cuts, 0), n_cuts, lines, MAX_CUTS)
    if scaling.n_active == 1 and scaling.n_quadratic == 1:  # the usual case, in one pass
        sums, s_total = pointer(lines, FIRST_CHANNEL * MAX_CUTS), scratch.totals[FIRST_CHANNEL]
        for k in range(padded):
            allowed = is_allowed(counts[k], n_rows, int32(min_leaf)) & is_allowed(weights[k], w_total, least_weight)
            scores[k] = final_score(quadratic_score(weights[k], sums[k], w_total, s_total, float32(1)), allowed)
        return

    for k in range(padded):
        scores[k] = float32(0)
    for lane in range(FIRST_CHANNEL, FIRST_CHANNEL + scaling.n_active, 2):
        if lane % VECTOR == 0:  # later planes go below the counts and weights
            cuts = pointer(scratch.cuts, lane * MAX_CUTS)
            rows_to_lines(cuts, n_cuts, pointer(lines, FIRST_CHANNEL * MAX_CUTS), MAX_CUTS)
        sums = pointer(lines, (lane if lane < VECTOR else FIRST_CHANNEL + lane % VECTOR) * MAX_CUTS)
        _add_two_lanes(lane, sums, padded, scaling, kind, scratch)
    for k in range(padded):
        allowed = is_allowed(counts[k], n_rows, int32(min_leaf)) & is_allowed(weights[k], w_total, least_weight)
        scores[k] = final_score(scores[k], allowed)


@step
def _add_two_lanes(lane: int, a: Array, n_cuts: int, scaling: Scaling, kind: int, scratch: Scratch) -> None:
    scores, w, b = pointer(scratch.scores, 0), pointer(scratch.lines, WEIGHT * MAX_CUTS), pointer(a, MAX_CUTS)
    w_total, a_total, b_total = scratch.totals[WEIGHT], scratch.totals[lane], scratch.totals[lane + 1]
    if kind == HELLINGER:
        for k in range(n_cuts):
            scores[k] += hellinger_score(w[k], a[k], b[k], w_total, a_total, b_total)
    elif kind == GAUSSIAN:
        for k in range(n_cuts):
            scores[k] += gaussian_score(w[k], a[k], b[k], w_total, a_total, b_total)
    elif lane + 1 < FIRST_CHANNEL + scaling.n_quadratic:  # the two share a division
        a_share, b_share = scratch.shares[lane], scratch.shares[lane + 1]
        for k in range(n_cuts):
            so_far = scores[k] + quadratic_score(w[k], a[k], w_total, a_total, a_share)
            scores[k] = so_far + quadratic_score(w[k], b[k], w_total, b_total, b_share)
    else:
        for single in range(lane, min(lane + 2, FIRST_CHANNEL + scaling.n_active)):
            sums, total, share = pointer(a, (single - lane) * MAX_CUTS), scratch.totals[single], scratch.shares[single]
            if single < FIRST_CHANNEL + scaling.n_quadratic:
                for k in range(n_cuts):
                    scores[k] += quadratic_score(w[k], sums[k], w_total, total, share)
            else:
                for k in range(n_cuts):
                    scores[k] += entropy_score(w[k], sums[k], w_total, total, share)
