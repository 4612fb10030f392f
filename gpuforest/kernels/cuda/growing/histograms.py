"""The sums left of a cut, from histograms in shared memory.

Each feature of a group has a line of counts, one of weights, and one for each channel. Once filled, the lines are
turned into running sums. `comparing` has the same public functions.
"""

from typing import NamedTuple

from cupyx import jit

from gpuforest.kernels.cuda.growing.columns import (
    Group,
    Sums,
    code_at,
    column_of,
    has_missing,
    highest_octets,
    lowest_octets,
    quotient,
    reciprocal,
)
from gpuforest.kernels.cuda.growing.quantize import NodePart
from gpuforest.kernels.cuda.growing.variants import CHANNELS, SLOTS
from gpuforest.kernels.cuda.reductions import (
    ALL_LANES,
    THREADS,
    WARP,
    lane_in_warp,
    thread_in_block,
    warp_in_block,
    warp_running_sum,
    warp_sum,
)
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import int32, int64, uint8

MOST_CUTS = MISSING  # of a feature with NaN on the right. A node with fewer rows cuts only at their codes
COUNTS, WEIGHTS, FIRST_CHANNEL = range(3)
_VECTOR = 4  # bins that are read at once


class _Entry(NamedTuple):
    code: int
    weight: int
    first: int
    second: int


class _Vector(NamedTuple):
    a: int
    b: int
    c: int
    d: int


def line_of(slot: int, line: int) -> Array:
    lines = jit.shared_memory(int32, SLOTS * (FIRST_CHANNEL + CHANNELS) * N_CODES, 4 * _VECTOR)
    return lines + (slot * (FIRST_CHANNEL + CHANNELS) + line) * N_CODES


def _row_codes() -> Array:
    return jit.shared_memory(uint8, SLOTS * N_CODES)


def place_of(code: int) -> int:
    """A lane scans eight bins as two vectors. Swapping those of every other four lanes avoids bank conflicts."""
    return code ^ ((code >> 3) & _VECTOR)


def first_new_line(group: Group) -> int:
    """Later channels keep the counts and weights of the first."""
    return int32(FIRST_CHANNEL if group.first_channel > 0 else COUNTS)


def prepare(part: NodePart, group: Group) -> int:
    """Return the node's shift."""
    fill(part, group)
    for slot in range(warp_in_block(), group.n_features, THREADS // WARP):
        for line in range(FIRST_CHANNEL + CHANNELS):
            if line >= first_new_line(group):
                scan(line_of(slot, line), slot, line, 0)
    jit.syncthreads()
    return int32(0)


def fill(part: NodePart, group: Group) -> None:
    """Each thread keeps to one feature. Neighbouring threads read neighbouring codes, in either layout."""
    for vector in range(
        thread_in_block(), group.n_features * (FIRST_CHANNEL + CHANNELS) * (N_CODES // _VECTOR), THREADS
    ):
        if group.first_channel == 0 or (vector >> 6) & 3 >= FIRST_CHANNEL:
            for k in range(_VECTOR):
                line_of(0, 0)[vector * _VECTOR + k] = 0
    jit.syncthreads()

    step = quotient(THREADS, reciprocal(group.n_features))
    by_row = group.codes.feature_step == 1
    run = group.n_features if by_row else step
    high = quotient(thread_in_block(), reciprocal(run))
    low = thread_in_block() - high * run
    slot = low if by_row else high
    if thread_in_block() < step * group.n_features:
        column = column_of(group.codes, group.features[slot])
        for i in range(high if by_row else low, part.size, 4 * step):  # four loads wait for memory together
            a = _entry(part, group, column, i)
            b = _entry(part, group, column, i + step)
            c = _entry(part, group, column, i + 2 * step)
            d = _entry(part, group, column, i + 3 * step)
            _add(part, group, slot, i, a)
            _add(part, group, slot, i + step, b)
            _add(part, group, slot, i + 2 * step, c)
            _add(part, group, slot, i + 3 * step, d)
    jit.syncthreads()


def _entry(part: NodePart, group: Group, column: Array, i: int) -> _Entry:
    i = min(i, part.size - 1)
    channels = part.fixed + (1 + group.first_channel) * part.line_step
    second = channels[part.line_step + i] if group.n_channels > 1 else int32(0)
    return _Entry(code_at(group.codes, column, part, i), part.fixed[i], channels[i], second)


def _add(part: NodePart, group: Group, slot: int, i: int, entry: _Entry) -> None:
    if i < part.size:
        bins = line_of(slot, 0) + place_of(entry.code)
        if group.first_channel == 0:
            jit.atomic_add(bins, COUNTS * N_CODES, 1)
            jit.atomic_add(bins, WEIGHTS * N_CODES, entry.weight)
        jit.atomic_add(bins, FIRST_CHANNEL * N_CODES, entry.first)
        if entry.second > 0:
            jit.atomic_add(bins, (FIRST_CHANNEL + 1) * N_CODES, entry.second)
        if part.size < MOST_CUTS:
            _row_codes()[slot * N_CODES + i] = uint8(entry.code)


def scan(source: Array, slot: int, line: int, shift: int) -> None:
    """One warp sets a line to the running sums of `source`, shifted right."""
    low = place_of(2 * _VECTOR * lane_in_warp())
    high = low ^ _VECTOR
    first = _running_sums(source + low)
    second = _running_sums(source + high)
    lane_total = first.d + second.d
    before = warp_running_sum(lane_total) - lane_total
    _store(line_of(slot, line) + low, before, first, shift)
    _store(line_of(slot, line) + high, before + first.d, second, shift)
    if line == COUNTS:
        _note_range(slot, int32(before), int32(before + first.d + second.c), int32(before + lane_total))


def _note_range(slot: int, before: int, before_last: int, after: int) -> None:
    """From the rows before this lane's octet, before its last bin, and up to its end. The very last bin is NaN's."""
    n_present = jit.shfl_sync(ALL_LANES, before_last, WARP - 1)
    if lane_in_warp() == WARP - 1:
        has_missing()[slot] = int32(after > n_present)
    if before == 0 and after > 0:
        lowest_octets()[slot] = lane_in_warp()
    if (before < n_present or lane_in_warp() == 0) and after >= n_present:
        highest_octets()[slot] = lane_in_warp()


def _running_sums(bins: Array) -> _Vector:
    return _Vector(bins[0], bins[0] + bins[1], bins[0] + bins[1] + bins[2], bins[0] + bins[1] + bins[2] + bins[3])


def _store(bins: Array, before: int, sums: _Vector, shift: int) -> None:
    bins[0], bins[1] = _narrowed(before + sums.a, shift), _narrowed(before + sums.b, shift)
    bins[2], bins[3] = _narrowed(before + sums.c, shift), _narrowed(before + sums.d, shift)


def _narrowed(total: int, shift: int) -> int:
    return int32(int64(total) >> int64(shift))


def code_of_cut(part: NodePart, slot: int, number: int) -> int:
    """An empty bin repeats the cut before it, which is harmless: the first of equal scores wins."""
    return int32(_row_codes()[slot * N_CODES + number]) if part.size < MOST_CUTS else number


def code_after(part: NodePart, slot: int, code: int) -> int:
    """The next code that a row has, or `MISSING`. It is the number of bins that add no row to those up to `code`."""
    counts = line_of(slot, COUNTS)
    n_rows = counts[place_of(code)]
    n_bins = int32(0)
    for k in range(2 * _VECTOR):
        n_bins += int32(counts[2 * _VECTOR * lane_in_warp() + k] <= n_rows)
    return min(warp_sum(n_bins), MISSING)


def sums_up_to(part: NodePart, slot: int, code: int) -> Sums:
    bins = line_of(slot, 0) + place_of(code)
    second = int32(0)
    if CHANNELS > 1:
        second = bins[(FIRST_CHANNEL + 1) * N_CODES]
    return Sums(bins[COUNTS * N_CODES], bins[WEIGHTS * N_CODES], bins[FIRST_CHANNEL * N_CODES], second)
