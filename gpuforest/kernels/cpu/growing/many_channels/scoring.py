"""Scoring all the cuts of a batch, in loops that run in vectors."""

from typing import Any, NamedTuple

from gpuforest.kernels.cpu.compiler import routine, step
from gpuforest.kernels.cpu.growing.layout import Scaling, Sides
from gpuforest.kernels.cpu.growing.many_channels.lanes import (
    COUNT,
    FIRST_CHANNEL,
    MAX_CUTS,
    VECTOR,
    WEIGHT,
    whole_vectors,
)
from gpuforest.kernels.cpu.growing.many_channels.transposing import rows_to_lines
from gpuforest.kernels.cpu.simd import Pointer, pointer
from gpuforest.kernels.rules.scalars import float32, int32
from gpuforest.kernels.rules.scores import (
    BARRED,
    GAUSSIAN,
    HELLINGER,
    POISSON,
    entropy_score,
    gaussian_score,
    hellinger_score,
    poisson_score,
    quadratic_score,
)
from gpuforest.kernels.rules.splits import final_score, is_allowed


class Scoring(NamedTuple):
    """The parts of a searcher that scoring needs."""

    score: int
    cuts: Pointer
    lines: Pointer
    totals: Pointer
    shares: Pointer
    bases: Pointer
    scores: Pointer


@step
def scoring_of(searcher: Any) -> Scoring:
    cuts, lines, totals = pointer(searcher.cuts, 0), pointer(searcher.lines, 0), pointer(searcher.totals, 0)
    shares, bases = pointer(searcher.shares, 0), pointer(searcher.bases, 0)
    return Scoring(searcher.score, cuts, lines, totals, shares, bases, pointer(searcher.scores, 0))


@routine
def score_cuts(scoring: Scoring, n_cuts: int, scaling: Scaling, sides: Sides) -> None:
    """Fill `scores`."""
    min_leaf, least_weight = int32(sides.min_leaf), int32(sides.least_weight)
    padded, scores, lines = whole_vectors(n_cuts), scoring.scores, scoring.lines
    counts, weights = pointer(lines, COUNT * MAX_CUTS), pointer(lines, WEIGHT * MAX_CUTS)
    n_rows, w_total = scoring.totals[COUNT], scoring.totals[WEIGHT]
    rows_to_lines(scoring.cuts, n_cuts, lines, MAX_CUTS)
    for k in range(padded):
        scores[k] = float32(0)
    for lane in range(FIRST_CHANNEL, FIRST_CHANNEL + scaling.n_active, 2):
        if lane % VECTOR == 0:  # later planes go below the counts and weights
            cuts = pointer(scoring.cuts, lane * MAX_CUTS)
            rows_to_lines(cuts, n_cuts, pointer(lines, FIRST_CHANNEL * MAX_CUTS), MAX_CUTS)
        sums = pointer(lines, (lane if lane < VECTOR else FIRST_CHANNEL + lane % VECTOR) * MAX_CUTS)
        _add_two_lanes(lane, sums, padded, scaling, scoring)
    for k in range(padded):
        allowed = is_allowed(counts[k], n_rows, min_leaf) & is_allowed(weights[k], w_total, least_weight)
        scores[k] = final_score(scores[k], allowed & (scores[k] > BARRED))


@step
def _add_two_lanes(lane: int, a: Pointer, n_cuts: int, scaling: Scaling, scoring: Scoring) -> None:
    scores, w, b = scoring.scores, pointer(scoring.lines, WEIGHT * MAX_CUTS), pointer(a, MAX_CUTS)
    w_total, a_total, b_total = scoring.totals[WEIGHT], scoring.totals[lane], scoring.totals[lane + 1]
    if scoring.score == HELLINGER:
        for k in range(n_cuts):
            scores[k] += hellinger_score(w[k], a[k], b[k], w_total, a_total, b_total)
    elif scoring.score == GAUSSIAN:
        for k in range(n_cuts):
            scores[k] += gaussian_score(w[k], a[k], b[k], w_total, a_total, b_total)
    elif lane + 1 < FIRST_CHANNEL + scaling.n_quadratic:  # the two share a division
        a_share, b_share = scoring.shares[lane], scoring.shares[lane + 1]
        for k in range(n_cuts):
            so_far = scores[k] + quadratic_score(w[k], a[k], w_total, a_total, a_share)
            scores[k] = so_far + quadratic_score(w[k], b[k], w_total, b_total, b_share)
    else:
        for single in range(lane, min(lane + 2, FIRST_CHANNEL + scaling.n_active)):
            sums, total, share = pointer(a, (single - lane) * MAX_CUTS), scoring.totals[single], scoring.shares[single]
            if single < FIRST_CHANNEL + scaling.n_quadratic:
                for k in range(n_cuts):
                    scores[k] += quadratic_score(w[k], sums[k], w_total, total, share)
            elif scoring.score == POISSON:
                base = scoring.bases[single]
                for k in range(n_cuts):
                    scores[k] += poisson_score(w[k], sums[k], w_total, total, share, base)
            else:
                for k in range(n_cuts):
                    scores[k] += entropy_score(w[k], sums[k], w_total, total, share)
