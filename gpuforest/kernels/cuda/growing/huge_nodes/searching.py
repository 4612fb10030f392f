"""The best cut of each huge node, in the table's codes or zoomed ones."""

from typing import NamedTuple

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.growing import histograms
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.columns import (
    EITHER_SIDE,
    Group,
    drawn_features,
    drawn_group,
    recoded_group,
)
from gpuforest.kernels.cuda.growing.histograms import COUNTS, FIRST_CHANNEL
from gpuforest.kernels.cuda.growing.huge_nodes.chunks import (
    DRAWN,
    WINDOW,
    Chunk,
    Level,
    chunk_at,
    count_chunks,
    first_chunk_of,
    load_choice,
    load_scaling,
    store_choice,
    zero_totals,
)
from gpuforest.kernels.cuda.growing.huge_nodes.totals import add_chunk, prepare_from_totals, totals_of, without_rows
from gpuforest.kernels.cuda.growing.nodes import Growth, Node
from gpuforest.kernels.cuda.growing.quantize import NodePart, Scaling
from gpuforest.kernels.cuda.growing.recoding import has_new_cuts, is_narrow, note_zoomed_codes, warp_window, window_of
from gpuforest.kernels.cuda.growing.scoring import Choice, score_group
from gpuforest.kernels.cuda.growing.search import draw_features, draws_left, search
from gpuforest.kernels.cuda.growing.variants import BLOCK_SLOTS, Variants, is_general
from gpuforest.kernels.cuda.reductions import THREADS, WARP, lane_in_warp, thread_in_block, warp_max
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import float64, int32, int64
from gpuforest.kernels.rules.zooming import OCTET_BITS, Window, no_window, widened

_TOTALS_BYTES = 2**29  # of the histograms that are summed before any is scored


class _Round(NamedTuple):
    """The next `n_features` draws of every node that needs them. A draw's `place` counts from the first."""

    n_features: int
    n_groups: int
    group_size: int
    totals: Array
    zoomed_totals: Array
    windows: Array  # (chunks, n_features, 2); empty for a feature that is not narrow
    unfinished: Array  # the number of nodes that need another round


def choose_cuts(batch: Batch, growth: Growth, level: Level, n_wanted: int) -> None:
    """Search as many features at a time as fit, until every node has a cut or has run out of features."""
    n_nodes, n_chunks = len(level.nodes), len(level.node_of_chunk)
    most = max(1, _TOTALS_BYTES // (2 * n_nodes * (FIRST_CHANNEL + batch.n_channels) * N_CODES * 8))
    while True:
        n_features = min(n_wanted, most)
        n_groups = -(-n_features // BLOCK_SLOTS[is_general(batch)])
        search_round = _Round(
            n_features,
            n_groups,
            -(-n_features // n_groups),
            zero_totals(n_nodes, n_features, batch.n_channels),
            zero_totals(n_nodes, n_features, batch.n_channels),
            cp.empty((n_chunks, n_features, 2)),
            cp.zeros(1, np.int32),
        )
        if not batch.random_cuts:
            _sum_chunks.on_blocks(n_chunks * n_groups, THREADS, batch, growth, level, search_round)
        _find_windows.on_blocks(n_chunks, THREADS, batch, growth, level, search_round)
        _sum_zoomed.on_blocks(n_chunks, THREADS, batch, growth, level, search_round)
        _score.on_blocks(n_nodes, THREADS, batch, growth, level, search_round)
        if not search_round.unfinished.get():
            return
        n_wanted = 2 * n_features


def _draws_in_round(batch: Batch, level: Level, search_round: _Round, chunk: Chunk) -> int:
    if load_scaling(batch, level, chunk).largest_unit == 0:
        return int32(0)
    left = draws_left(batch, chunk.node, load_choice(chunk.state), int32(chunk.state[DRAWN]))
    return min(left, int32(search_round.n_features))


def _sum_chunk(batch: Batch, growth: Growth, level: Level, search_round: _Round) -> None:
    """A block for each chunk and group of features."""
    number = int32(int64(jit.blockIdx.x) // search_round.n_groups)
    first = int32((int64(jit.blockIdx.x) - number * search_round.n_groups) * search_round.group_size)
    chunk = chunk_at(batch, growth, level, number)
    size = min(_draws_in_round(batch, level, search_round, chunk) - first, int32(search_round.group_size))
    if size > 0:
        draw = int32(chunk.state[DRAWN]) + first
        draw_features(batch, chunk.node, draw, size)
        totals = totals_of(search_round.totals, search_round.n_features, chunk, first)
        group = drawn_group(batch, chunk.node, drawn_features(), size, draw, totals)
        add_chunk(chunk.part, group, load_scaling(batch, level, chunk).n_active)


def _window_line(search_round: _Round, chunk_number: int, place: int) -> Array:
    return search_round.windows + 2 * (chunk_number * search_round.n_features + place)


@rawkernel
def _find_windows(batch: Batch, growth: Growth, level: Level, search_round: _Round) -> None:
    """Each warp finds for itself whether a feature is narrow, with a lane for each octet."""
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    count = _draws_in_round(batch, level, search_round, chunk)
    for k in range(count):
        if k % THREADS == 0:
            draw_features(batch, chunk.node, int32(chunk.state[DRAWN]) + k, min(count - k, THREADS))
        feature = drawn_features()[k % THREADS]
        counts = totals_of(search_round.totals, search_round.n_features, chunk, k) + COUNTS * N_CODES
        is_used = False
        for code in range(lane_in_warp() << OCTET_BITS, min((lane_in_warp() + 1) << OCTET_BITS, MISSING)):
            is_used = is_used or int64(counts[histograms.place_of(code)]) > 0
        lowest = -warp_max(-lane_in_warp() if is_used else int32(-WARP))
        highest = warp_max(lane_in_warp() if is_used else int32(0))
        window = no_window()
        if is_narrow(batch, chunk.node, feature, lowest, highest):
            window = window_of(batch, chunk.node, chunk.part, feature)
        if thread_in_block() == 0:
            line = _window_line(search_round, int32(jit.blockIdx.x), k)
            line[0], line[1] = window.low, window.high


def _node_window(level: Level, search_round: _Round, chunk: Chunk, place: int) -> Window:
    window = no_window()
    for number in range(lane_in_warp(), count_chunks(level, chunk.node), WARP):
        line = _window_line(search_round, chunk.first_chunk + number, place)
        window = widened(window, line[0], line[1])
    return warp_window(window)


def _zoomed_group(batch: Batch, search_round: _Round, chunk: Chunk, place: int) -> Group:
    draw = int32(chunk.state[DRAWN]) + place
    draw_features(batch, chunk.node, draw, 1)
    totals = totals_of(search_round.zoomed_totals, search_round.n_features, chunk, place)
    return recoded_group(chunk.part, drawn_features(), draw, EITHER_SIDE, totals)


@rawkernel
def _sum_zoomed(batch: Batch, growth: Growth, level: Level, search_round: _Round) -> None:
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    for k in range(_draws_in_round(batch, level, search_round, chunk)):
        window = _node_window(level, search_round, chunk, k)
        if has_new_cuts(batch, window):
            group = _zoomed_group(batch, search_round, chunk, k)
            note_zoomed_codes(batch, chunk.node, chunk.part, group.features[0], window)
            add_chunk(chunk.part, group, load_scaling(batch, level, chunk).n_active)


def _score_node(batch: Batch, growth: Growth, level: Level, search_round: _Round) -> None:
    """A block for each node."""
    chunk = chunk_at(batch, growth, level, first_chunk_of(level, int32(jit.blockIdx.x)))
    state = chunk.state
    scaling = load_scaling(batch, level, chunk)
    part = without_rows(batch, growth, chunk)
    drawn = int32(state[DRAWN])
    count = _draws_in_round(batch, level, search_round, chunk)
    totals = totals_of(search_round.totals, search_round.n_features, chunk, 0)
    choice = search(batch, chunk.node, part, scaling, load_choice(state), drawn, count, totals)
    for k in range(count):
        window = _node_window(level, search_round, chunk, k)
        if has_new_cuts(batch, window):
            choice = score_group(batch, chunk.node, part, scaling, _zoomed_group(batch, search_round, chunk, k), choice)
            if choice.draw == drawn + k and thread_in_block() == 0:
                state[WINDOW], state[WINDOW + 1] = window.low, window.high
    jit.syncthreads()
    if count > 0 and thread_in_block() == 0:
        store_choice(choice, state)
        state[DRAWN] = float64(drawn + count)
        jit.atomic_add(search_round.unfinished, 0, int32(draws_left(batch, chunk.node, choice, drawn + count) > 0))


def _zoom_later(batch: Batch, node: Node, part: NodePart, scaling: Scaling, group: Group, choice: Choice) -> Choice:
    return choice


_sum_chunks = Variants(_sum_chunk)
_score = rawkernel(_score_node, SLOTS=BLOCK_SLOTS[1], prepare=prepare_from_totals, zoom_group=_zoom_later)
