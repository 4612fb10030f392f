"""Finding a node's best cut: draw a batch of features, list their cuts, score them all in one loop."""

from typing import NamedTuple

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.cuts import list_cuts
from gpuforest.kernels.cpu.histograms import CACHED_ROWS
from gpuforest.kernels.cpu.scoring import score_cuts
from gpuforest.kernels.cpu.scratch import (
    BATCH_CUTS,
    GROUP,
    HISTOGRAMS,
    MAX_BATCH,
    VECTOR,
    Node,
    Scaling,
    Scratch,
    whole_vectors,
)
from gpuforest.kernels.cpu.simd import equal_bits, float_bits, load, lowest_bit, pointer, repeat
from gpuforest.kernels.layout import Array, Limits
from gpuforest.kernels.rules import draws, splits
from gpuforest.kernels.rules.bins import N_CODES
from gpuforest.kernels.rules.scalars import int32

_SPARE_BATCH = 4  # features drawn at a time once `max_features` have failed


class Search(NamedTuple):
    key: int  # of the node's feature draws
    n_features: int
    score: int  # of the channels that are not quadratic
    shift: int
    least_weight: int  # of a side, in fixed point


@step
def best_cut(
    node: Node, search: Search, scaling: Scaling, limits: Limits, scratch: Scratch, cancelled: Array
) -> tuple[float, int, int]:
    """Return the score, feature and cut. The score is negative if no feature can split the node."""
    key, n_features, kind, shift, least_weight = search
    best, best_feature, best_name = splits.FORBIDDEN, 0, 0
    width, low_bits = scaling.width, draws.low_bits_for(n_features)
    full_batch = min(MAX_BATCH, BATCH_CUTS // min(node.n_rows, N_CODES) & -GROUP)
    if node.row_step > 1 and node.n_rows > CACHED_ROWS:  # each batch fetches the node's rows again
        full_batch = HISTOGRAMS
    wanted = limits.max_features if node.n_rows > 2 else 1  # all cuts between two rows score the same
    drawn = 0
    while (drawn < wanted or (best < 0 and drawn < n_features)) and not cancelled[0]:
        spare = drawn >= wanted
        size = min(_SPARE_BATCH, n_features - drawn) if spare else min(full_batch, wanted - drawn)
        _draw_features(key, drawn, size, n_features, low_bits, pointer(scratch.features, 0))
        drawn += size
        if width == VECTOR:  # compiled apart, with the loops over lanes gone
            list_cuts(node, size, shift, VECTOR, scratch)
        else:
            list_cuts(node, size, shift, width, scratch)
        score_cuts(scratch.first_cut[size], scaling, kind, limits.min_leaf, least_weight, scratch)

        stop = scratch.first_cut[size]
        if spare:
            stop = _end_of_first_useful_feature(size, scratch)
        position = _first_highest(pointer(scratch.scores, 0), stop)
        if scratch.scores[position] > best:
            best, best_name = scratch.scores[position], scratch.cut_names[position]
            slot = 0
            for k in range(1, size):
                slot += scratch.first_cut[k] <= position
            best_feature = scratch.features[slot]
    return best, best_feature, best_name


@step
def _draw_features(key: int, first: int, size: int, n_features: int, low_bits: int, features: Array) -> None:
    """`draws.draw_feature` with its loops turned inside out, so that they run in vectors."""
    for k in range(whole_vectors(size)):
        features[k] = min(int32(first + k), int32(n_features - 1))
    for turn in range(draws.n_rounds(low_bits)):
        for k in range(whole_vectors(size)):
            features[k] = draws.shuffle_round(key, turn, features[k], n_features, low_bits)
    for k in range((size + 3) & ~3):  # columns are read four at a time
        features[k] = draws.settle(key, features[k], n_features, low_bits)


@step
def _end_of_first_useful_feature(size: int, scratch: Scratch) -> int:
    for slot in range(size):
        for k in range(scratch.first_cut[slot], scratch.first_cut[slot + 1]):
            if scratch.scores[k] >= 0:
                return scratch.first_cut[slot + 1]
    return scratch.first_cut[size]


@step
def _first_highest(scores: Array, n_cuts: int) -> int:
    """Compare as integers, because LLVM will not vectorise a maximum of floats."""
    top = float_bits(splits.FORBIDDEN)
    for k in range(n_cuts):
        top = max(top, float_bits(scores[k]))
    start = 0
    while True:
        bits = equal_bits(load(scores, start, 16), repeat(top, 16))
        if bits:
            return start + lowest_bit(bits)
        start += 16
