"""The sums left of a cut in a small node, from comparing the cut with every row. Histograms would be nearly empty.

`histograms` has the same functions.
"""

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
from gpuforest.kernels.cuda.reductions import THREADS, thread_in_block, warp_max
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.scalars import int32
from gpuforest.kernels.rules.zooming import OCTET_BITS

MOST_CUTS = 48  # of a feature with NaN on the right, and so the most rows
_VECTOR = 4  # rows that are read at once


def _codes() -> Array:
    return jit.shared_memory(int32, SLOTS * MOST_CUTS, 4 * _VECTOR)


def _lines() -> Array:
    return jit.shared_memory(int32, (1 + CHANNELS) * MOST_CUTS, 4 * _VECTOR)


def prepare(part: NodePart, group: Group) -> int:
    """Bring the codes and lines into shared memory, padded with rows that are never on the left. Return the shift."""
    padded = (part.size + _VECTOR - 1) & -_VECTOR
    if group.first_channel == 0:
        by_padded = reciprocal(padded)
        for item in range(thread_in_block(), group.n_features * padded, THREADS):
            slot = quotient(item, by_padded)
            i = item - slot * padded
            code = int32(N_CODES)
            if i < part.size:
                code = code_at(group.codes, column_of(group.codes, group.features[slot]), part, i)
            _codes()[slot * MOST_CUTS + i] = code
    for i in range(thread_in_block(), part.size, THREADS):
        _lines()[i] = part.fixed[i]
        for channel in range(group.n_channels):
            _lines()[(1 + channel) * MOST_CUTS + i] = part.fixed[
                (1 + group.first_channel + channel) * part.line_step + i
            ]
    jit.syncthreads()
    if group.first_channel == 0 and thread_in_block() < group.n_features:
        _note_range(part, thread_in_block())
    jit.syncthreads()
    return int32(0)


def _note_range(part: NodePart, slot: int) -> None:
    """Adding 1 within a byte takes NaN below all other codes, and the padding to the lowest of those."""
    lowest = int32(MISSING)
    lowest_turned = int32(MISSING)
    highest_turned = int32(1)
    for vector in range((part.size + _VECTOR - 1) >> 2):
        codes = _codes() + slot * MOST_CUTS + vector * _VECTOR
        for i in range(_VECTOR):
            turned = (codes[i] + 1) & MISSING
            lowest = min(lowest, codes[i])
            lowest_turned = min(lowest_turned, turned)
            highest_turned = max(highest_turned, turned)
    has_missing()[slot] = int32(lowest_turned == 0)
    lowest_octets()[slot], highest_octets()[slot] = lowest >> OCTET_BITS, (highest_turned - 1) >> OCTET_BITS


def code_of_cut(part: NodePart, slot: int, number: int) -> int:
    return _codes()[slot * MOST_CUTS + number]


def code_after(part: NodePart, slot: int, code: int) -> int:
    following = int32(MISSING)
    for i in range(thread_in_block(), part.size, THREADS):
        other = code_of_cut(part, slot, i)
        following = min(following, other) if other > code else following
    return -warp_max(-following)


def sums_up_to(part: NodePart, slot: int, code: int) -> Sums:
    n_rows = int32(0)
    weight = int32(0)
    first = int32(0)
    second = int32(0)
    for vector in range((part.size + _VECTOR - 1) >> 2):
        codes = _codes() + slot * MOST_CUTS + vector * _VECTOR
        lines = _lines() + vector * _VECTOR
        for i in range(_VECTOR):
            is_left = int32(codes[i] <= code)
            n_rows += is_left
            weight += is_left * lines[i]
            first += is_left * lines[MOST_CUTS + i]
            if CHANNELS > 1:
                second += is_left * lines[2 * MOST_CUTS + i]
    return Sums(n_rows, weight, first, second)
