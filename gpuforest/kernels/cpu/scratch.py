"""The working memory of one thread, reused from node to node and from tree to tree."""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import N_CODES

# A row is a line of int32 lanes: 1, its weight, then its channels, padded to whole vectors.
COUNT, WEIGHT, FIRST_CHANNEL = 0, 1, 2
VECTOR = 4

BLOCK_ROWS = 256  # rows converted to fixed point at a time, so that they stay in cache between channels
RANKED_ROWS = 64  # up to this size, a node ranks its rows instead of filling histograms
HISTOGRAMS = 4  # features summed in one pass over a large node
MAX_BATCH = 64  # features scored in one pass
BATCH_CUTS = HISTOGRAMS * N_CODES  # the cuts that a batch aims for; NaN can double them
MAX_CUTS = 2 * BATCH_CUTS + 36  # not a power of two, or the planes of `cuts` would share cache sets


class Scratch(NamedTuple):
    """Histograms and `seen` are all zero between features."""

    draws: Array  # (rows,) how often the tree drew each row
    pending: Array  # the stack of nodes still to split
    spare: Array  # members on their way to the right child
    weights: Array  # (BLOCK_ROWS,)
    ranges: Array  # (channels, 2) this node's
    lanes: Array  # (bag, width) this node's rows in fixed point
    totals: Array  # (width,) their sums, narrowed
    wide_totals: Array
    shares: Array  # (width,) each lane's weight in the score
    features: Array  # this batch's
    histograms: Array  # (HISTOGRAMS, N_CODES, width)
    wide_histograms: Array
    seen: Array  # (N_CODES,) 1 for the bins in use
    gathered: Array  # (MAX_BATCH, RANKED_ROWS) a small node's codes
    ranks: Array  # and their ranks
    cuts: Array  # (width / VECTOR, MAX_CUTS, VECTOR) the sums to the left of each cut in the batch
    cut_names: Array  # (MAX_CUTS,) see `rules.splits`
    first_cut: Array  # where each feature of the batch starts in `cuts`
    scores: Array  # (MAX_CUTS,)


def make_scratch(n_rows: int, bag: int, n_channels: int) -> Scratch:
    width = -(-(FIRST_CHANNEL + n_channels) // VECTOR) * VECTOR
    return Scratch(
        draws=np.empty(n_rows, np.int32),
        pending=np.empty((bag + 1, 5), np.int64),
        spare=np.empty((bag + 1, 2), np.int32),
        weights=np.empty(BLOCK_ROWS),
        ranges=np.empty((n_channels, 2)),
        lanes=np.zeros((bag, width), np.int32),
        totals=np.zeros(width, np.int32),
        wide_totals=np.zeros(width, np.int64),
        shares=np.zeros(width, np.float32),
        features=np.zeros(MAX_BATCH + 8, np.int32),
        histograms=np.zeros((HISTOGRAMS, N_CODES, width), np.int32),
        wide_histograms=np.zeros((HISTOGRAMS, N_CODES, width), np.int64),
        seen=np.zeros(N_CODES, np.uint8),
        gathered=np.zeros((MAX_BATCH, RANKED_ROWS), np.uint8),
        ranks=np.zeros((MAX_BATCH, RANKED_ROWS), np.uint8),
        cuts=np.zeros((width // VECTOR, MAX_CUTS, VECTOR), np.int32),
        cut_names=np.zeros(MAX_CUTS, np.int16),
        first_cut=np.zeros(MAX_BATCH + 1, np.int64),
        scores=np.zeros(MAX_CUTS, np.float32),
    )


class Node(NamedTuple):
    """A node's rows, and where their codes are: `codes[row * row_step + feature * feature_step]`."""

    members: Array  # a pointer to (row, draws) pairs
    n_rows: int
    codes: Array  # a pointer
    row_step: int
    feature_step: int
