"""Histograms in shared memory, for a few features and one channel at a time.

Each feature has five lines of uint32: counts, weights, the sums of the last even and odd channels, and the
carries that a node too heavy for 32 bits produces. Once filled, the lines hold running sums, narrowed.
"""

from cupyx import jit

from gpuforest.kernels.cuda.block import warp_running_sum
from gpuforest.kernels.cuda.nodes import N_MEMBERS, START
from gpuforest.kernels.cuda.quantize import TOTAL
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import splits
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import int32, int64, uint32
from gpuforest.kernels.rules.scores import (
    ENTROPY,
    HELLINGER,
    QUADRATIC,
    entropy_score,
    gaussian_score,
    hellinger_score,
    quadratic_score,
)

_LINE = N_CODES + N_CODES // 8  # a lane scans eight bins, and a gap after them keeps it in its own bank
HISTOGRAM_SIZE = 5 * _LINE
_COUNTS, _WEIGHTS, _EVEN_SUMS, _CARRIES, _ODD_SUMS = range(0, HISTOGRAM_SIZE, _LINE)
_WEIGHT_CARRY, _SUM_CARRY = 16, 0  # the two share a word, from these bits
CUTS = 2 * N_CODES  # the scores of one feature, by the name of the cut


def _place(slot: int, code: int) -> int:
    return int32(slot * HISTOGRAM_SIZE + code + (code >> 3))


def _sums_of(channel: int) -> int:
    return int32(_ODD_SUMS if channel & 1 else _EVEN_SUMS)


def _add(histograms: Array, place: int, line: int, value: int, shift: int, carry_bit: int) -> None:
    if shift == 0:
        jit.atomic_add(histograms, place + line, uint32(value))
    else:
        before = jit.atomic_add(histograms, place + line, uint32(value))
        if uint32(before + uint32(value)) < before:
            jit.atomic_add(histograms, place + _CARRIES, uint32(1 << carry_bit))


def _bin_total(histograms: Array, place: int, line: int) -> int:
    total = int64(histograms[place + line])
    if line == _COUNTS:
        return total
    carries = int64(histograms[place + _CARRIES]) >> int64(_WEIGHT_CARRY if line == _WEIGHTS else _SUM_CARRY)
    return total + ((carries & 0xFFFF) << 32)


def _scan(histograms: Array, slot: int, line: int, shift: int) -> None:
    """One warp turns a line into running sums."""
    first = _place(slot, (int32(jit.threadIdx.x) & 31) * 8)
    own = int64(0)
    for k in range(8):
        own += _bin_total(histograms, first + k, line)
    running = warp_running_sum(own) - own
    for k in range(8):
        running += _bin_total(histograms, first + k, line)
        histograms[first + k + line] = uint32(running >> int64(shift))


def fill_histograms(
    histograms: Array,
    columns: Array,
    n_slots: int,
    codes: Array,
    row_step: int,
    node: Array,
    members: Array,
    lanes: Array,
    channel: int,
    shift: int,
) -> None:
    """Sum a channel over the features whose codes start at `columns`. Channel 0 brings counts and weights."""
    thread = int32(jit.threadIdx.x)
    threads = int32(jit.blockDim.x)
    sums = _sums_of(channel)
    first_line = int32(_COUNTS) if channel == 0 else min(sums, _CARRIES)
    jit.syncthreads()
    for slot in range(n_slots):
        for k in range(first_line + thread, max(sums, _CARRIES) + _LINE, threads):
            histograms[slot * HISTOGRAM_SIZE + k] = uint32(0)
    jit.syncthreads()
    for i in range(node[START] + int64(thread), node[START] + node[N_MEMBERS], int64(threads)):
        row = int64(members[i, 0]) * row_step
        weight = lanes[0, i]
        value = lanes[1 + channel, i]
        for slot in range(n_slots):
            place = _place(slot, int32(codes[columns[slot] + row]))
            if channel == 0:
                jit.atomic_add(histograms, place + _COUNTS, uint32(1))
                _add(histograms, place, _WEIGHTS, weight, shift, _WEIGHT_CARRY)
            _add(histograms, place, sums, value, shift, _SUM_CARRY)
    jit.syncthreads()
    for slot in range(thread >> 5, n_slots, threads >> 5):
        if channel == 0:
            _scan(histograms, slot, _COUNTS, 0)
            _scan(histograms, slot, _WEIGHTS, shift)
        _scan(histograms, slot, sums, shift)
    jit.syncthreads()


def _left_of(histograms: Array, slot: int, line: int, cut: int, total: int) -> int:
    left = int32(histograms[_place(slot, cut & MISSING) + line])
    if cut >= splits.MISSING_LEFT:
        left += int32(total) - int32(histograms[_place(slot, MISSING - 1) + line])
    return left


def _end_of_cuts(histograms: Array, slot: int, code: int, n_rows: int) -> int:
    """A bin has no cut if it is empty, and a second one, `MISSING_LEFT` further, if the node holds NaN."""
    before = histograms[_place(slot, code - 1)] if code > 0 else uint32(0)
    if code == MISSING or histograms[_place(slot, code)] == before:
        return int32(0)
    return int32(CUTS if int32(histograms[_place(slot, MISSING - 1)]) < n_rows else N_CODES)


def add_scores(
    scores: Array,
    histograms: Array,
    n_slots: int,
    n_rows: int,
    w_total: int,
    notes: Array,
    shift: int,
    channel: int,
    kind: int,
    share: float,
    first: bool,
) -> None:
    """Add the part of a channel, or of the pair that it ends. A cut always belongs to the same thread."""
    total = int32(int64(notes[channel, TOTAL]) >> int64(shift))
    even_total = int32(int64(notes[channel & -2, TOTAL]) >> int64(shift))
    for item in range(int32(jit.threadIdx.x), n_slots * N_CODES, int32(jit.blockDim.x)):
        slot = item >> 8
        for cut in range(item & MISSING, _end_of_cuts(histograms, slot, item & MISSING, n_rows), N_CODES):
            w_left = _left_of(histograms, slot, _WEIGHTS, cut, w_total)
            left = _left_of(histograms, slot, _sums_of(channel), cut, total)
            if kind == QUADRATIC:
                part = quadratic_score(w_left, left, w_total, total, share)
            elif kind == ENTROPY:
                part = entropy_score(w_left, left, w_total, total, share)
            else:
                even_left = _left_of(histograms, slot, _EVEN_SUMS, cut, even_total)
                if kind == HELLINGER:
                    part = hellinger_score(w_left, even_left, left, w_total, even_total, total)
                else:
                    part = gaussian_score(w_left, even_left, left, w_total, even_total, total)
            scores[slot * CUTS + cut] = part if first else scores[slot * CUTS + cut] + part


def own_best_cut(
    scores: Array, histograms: Array, n_slots: int, n_rows: int, min_leaf: int, w_total: int, least_weight: int
) -> tuple[float, int]:
    """The best of this thread's allowed cuts: its score, and its place in `scores`."""
    best = splits.FORBIDDEN
    best_place = int32(0)
    for item in range(int32(jit.threadIdx.x), n_slots * N_CODES, int32(jit.blockDim.x)):
        slot = item >> 8
        for cut in range(item & MISSING, _end_of_cuts(histograms, slot, item & MISSING, n_rows), N_CODES):
            enough_rows = splits.is_allowed(_left_of(histograms, slot, _COUNTS, cut, n_rows), n_rows, min_leaf)
            enough_weight = splits.is_allowed(_left_of(histograms, slot, _WEIGHTS, cut, w_total), w_total, least_weight)
            place = slot * CUTS + cut
            score = splits.final_score(scores[place], enough_rows & enough_weight)
            if score > best or (score == best and place < best_place):
                best = score
                best_place = place
    return best, best_place
