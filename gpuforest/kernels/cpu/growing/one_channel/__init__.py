"""The searcher for one quadratic channel: one response, or two classes.

A row is a *pair* of its weight and its channel, in the two halves of an int64, so that one addition sums both.
"""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.compiler import implement
from gpuforest.kernels.cpu.growing import layout
from gpuforest.kernels.cpu.growing.layout import BATCH, Batch, Cut, Goal, Scaling, Sides
from gpuforest.kernels.cpu.growing.one_channel.histograms import HISTOGRAM_STEP, search_histograms
from gpuforest.kernels.cpu.growing.one_channel.neighbours import search_neighbours
from gpuforest.kernels.cpu.growing.one_channel.pairs import Buffers, quantize, score_sides
from gpuforest.kernels.cpu.growing.one_channel.ranks import most_ranked_rows, search_ranks
from gpuforest.kernels.cpu.growing.ranking import RANKED_TOGETHER
from gpuforest.kernels.cpu.memory import aligned_empty, aligned_zeros
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES


class PairSearcher(NamedTuple):
    pairs: Array  # (places,)
    totals: Array  # the node's channel, summed and shifted, and the weight of its heaviest row
    floats: Array  # (2, places) the rows on their way into `pairs`
    sums: Array  # pairs summed by code or by rank; all zero between batches
    wide_sums: Array  # the same in 64 bits each
    ranks: Array  # (places, BATCH) of a small node
    scores: Array  # (2, N_CODES) the bits of each cut's score, and the weight on its left


def _search_batch(searcher: PairSearcher, batch: Batch, goal: Goal, scaling: Scaling, sides: Sides) -> Cut:
    buffers = Buffers(
        pointer(searcher.pairs, 0),
        pointer(searcher.sums, 0),
        pointer(searcher.wide_sums, 0),
        pointer(searcher.ranks, 0),
        pointer(searcher.scores, 0),
        searcher.totals[0],
        searcher.totals[1],
    )
    if sides.n_rows <= most_ranked_rows(batch.n_columns):
        return search_ranks(buffers, batch, goal, scaling.weight, sides)
    return search_histograms(buffers, batch, goal, scaling, sides)


def make_pair_searcher(n_places: int, floats: Array) -> PairSearcher:
    """`floats` has room for two numbers for each place. It is used only within `quantize`, so it may be borrowed."""
    return PairSearcher(
        pairs=aligned_empty(n_places, np.int64),
        totals=np.zeros(2, np.int64),
        floats=floats,
        sums=aligned_zeros(BATCH * HISTOGRAM_STEP, np.int64),
        wide_sums=np.zeros(2 * BATCH * HISTOGRAM_STEP, np.int64),
        ranks=aligned_empty((most_ranked_rows(BATCH) + RANKED_TOGETHER) * BATCH, np.uint8),
        scores=aligned_empty(2 * N_CODES, np.int32),
    )


implement(layout.quantize, PairSearcher, quantize)
implement(layout.search_batch, PairSearcher, _search_batch)
implement(layout.search_neighbours, PairSearcher, search_neighbours)
implement(layout.score_sides, PairSearcher, score_sides)
