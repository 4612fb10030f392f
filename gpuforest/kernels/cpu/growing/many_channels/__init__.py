"""The searcher for any channels and any score. It lists the cuts that a node's rows allow, and scores them together."""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.compiler import implement
from gpuforest.kernels.cpu.growing import layout
from gpuforest.kernels.cpu.growing.layout import BATCH
from gpuforest.kernels.cpu.growing.many_channels.lanes import (
    FIRST_CHANNEL,
    GROUP,
    MAX_CUTS,
    PADDING,
    RANKED_ROWS,
    VECTOR,
    width_for,
)
from gpuforest.kernels.cpu.growing.many_channels.quantize import quantize
from gpuforest.kernels.cpu.growing.many_channels.search import score_sides, search_batch, search_neighbours
from gpuforest.kernels.cpu.growing.ranking import RANKED_TOGETHER
from gpuforest.kernels.cpu.memory import aligned_empty, aligned_zeros
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES

_BLOCK_CELLS = 4096  # of the rows that are converted to fixed point at a time


class ChannelSearcher(NamedTuple):
    """Histograms and `seen` are all zero between batches. Arrays that kernels index by hand are flat."""

    n_quadratic: int  # as in `Channels`
    score: int
    block: Array  # (1 + channels, rows) weights and channels, gathered
    fixed: Array  # (VECTOR, rows) and on their way into `lanes`
    ranges: Array  # (channels, 2, VECTOR) this node's lows and highs
    active: Array  # the channels that vary in this node, which alone get lanes
    lanes: Array  # this node's rows in fixed point, at its own width
    totals: Array  # (width,) their sums, shifted
    wide_totals: Array
    shares: Array  # (width,) each lane's weight in the score
    bases: Array  # (width,) see `rules.scores.poisson_score`
    columns: Array  # (BATCH,) those of the batch whose cuts are listed
    histograms: Array  # (GROUP, N_CODES, width)
    wide_histograms: Array
    seen: Array  # (GROUP, N_CODES) 1 for the bins in use
    ranks: Array  # (RANKED_ROWS, BATCH)
    cuts: Array  # (width / VECTOR, MAX_CUTS, VECTOR) the sums to the left of each listed cut
    cut_names: Array  # (MAX_CUTS,) see `rules.splits`
    first_cut: Array  # where each of `columns` starts in `cuts`
    lines: Array  # (VECTOR + 2, MAX_CUTS) a plane of `cuts` transposed, after its counts and weights
    scores: Array  # (MAX_CUTS,)
    n_going_left: Array  # (N_CODES,) of the neighbours, at each refined cut


def make_channel_searcher(n_channels: int, n_quadratic: int, score: int, n_places: int) -> ChannelSearcher:
    width = width_for(n_channels)
    block_rows = max(64, _BLOCK_CELLS // (1 + n_channels) // PADDING * PADDING)
    return ChannelSearcher(
        n_quadratic=n_quadratic,
        score=score,
        block=np.zeros((1 + n_channels, block_rows + PADDING)),
        fixed=np.zeros((VECTOR, block_rows + PADDING), np.int32),
        ranges=np.empty((n_channels, 2, VECTOR)),
        active=np.zeros(n_channels, np.int32),
        lanes=aligned_empty(n_places * width, np.int32),
        totals=np.zeros(width, np.int32),
        wide_totals=np.zeros(width, np.int64),
        shares=np.ones(width, np.float32),
        bases=np.zeros(width, np.float32),
        columns=np.zeros(BATCH, np.int64),
        histograms=aligned_zeros(GROUP * N_CODES * width, np.int32),
        wide_histograms=np.zeros(GROUP * N_CODES * width, np.int64),
        seen=np.zeros((GROUP, N_CODES), np.uint8),
        ranks=aligned_empty((RANKED_ROWS + RANKED_TOGETHER) * BATCH, np.uint8),
        cuts=aligned_empty(width * MAX_CUTS, np.int32),
        cut_names=np.empty(MAX_CUTS, np.int16),
        first_cut=np.zeros(BATCH + 1, np.int64),
        lines=aligned_empty((FIRST_CHANNEL + VECTOR) * MAX_CUTS, np.int32),
        scores=aligned_empty(MAX_CUTS, np.float32),
        n_going_left=np.empty(N_CODES, np.int64),
    )


implement(layout.quantize, ChannelSearcher, quantize)
implement(layout.search_batch, ChannelSearcher, search_batch)
implement(layout.search_neighbours, ChannelSearcher, search_neighbours)
implement(layout.score_sides, ChannelSearcher, score_sides)
