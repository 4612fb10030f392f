"""Listing a node's candidate cuts, with the sums to the left of each, for a batch of features.

Large nodes fill histograms. Small ones would spend their time on empty bins, so they rank their rows and
sum by rank. Tied rows then repeat a cut, which is harmless because the first of equal scores wins.
"""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.scratch import (
    COUNT,
    HISTOGRAMS,
    MAX_CUTS,
    RANKED_ROWS,
    VECTOR,
    WEIGHT,
    Node,
    Scratch,
)
from gpuforest.kernels.cpu.simd import equal_bits, greater, load, lowest_bit, pointer, repeat, store
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.fixed_point import CHUNK_ROWS
from gpuforest.kernels.rules.scalars import int32, uint8, uint64
from gpuforest.kernels.rules.splits import MISSING_LEFT

_BYTES = 32  # codes compared at once
_DENSE_ROWS = 384  # from this size, most bins are in use


@step
def list_cuts(node: Node, n_features: int, shift: int, width: int, scratch: Scratch) -> None:
    """Fill `cuts`, `cut_names` and `first_cut` for the first `n_features` of `scratch.features`."""
    if node.n_rows <= RANKED_ROWS:
        _rank_rows(node, n_features, scratch)
    stop = 0
    for slot in range(n_features):
        start = stop
        if node.n_rows <= RANKED_ROWS:
            stop, any_missing = _cuts_by_rank(node.n_rows, slot, start, width, scratch)
        else:
            histogram = pointer(scratch.histograms, slot % HISTOGRAMS * N_CODES * width)
            if node.n_rows < _DENSE_ROWS:
                _fill_one_histogram(node, scratch.features[slot], histogram, width, scratch)
                stop = _name_seen_bins(start, scratch)
            else:
                if slot % HISTOGRAMS == 0:
                    _fill_histograms(node, slot, min(HISTOGRAMS, n_features - slot), shift, width, scratch)
                stop = _name_counted_bins(histogram, start, width, scratch)
            _cuts_by_bin(histogram, start, stop, width, scratch)
            any_missing = scratch.cut_names[stop - 1] == MISSING
        if any_missing:
            stop = _add_missing_left(node.n_rows, start, stop, width, scratch)
        scratch.first_cut[slot + 1] = stop


@step
def _add_row(sums: Array, lanes: Array, width: int) -> None:
    for lane in range(0, width, VECTOR):
        store(sums, lane, load(sums, lane, VECTOR) + load(lanes, lane, VECTOR))


@step
def _rank_rows(node: Node, n_features: int, scratch: Scratch) -> None:
    """Give each row the number of rows with a lower code."""
    for slot in range(n_features):
        column = pointer(node.codes, scratch.features[slot] * node.feature_step)
        gathered = pointer(scratch.gathered, slot * RANKED_ROWS)
        store(gathered, 0, repeat(uint8(0), RANKED_ROWS))
        for i in range(node.n_rows):
            gathered[i] = column[node.members[2 * i] * node.row_step]
    for slot in range(n_features):
        gathered = pointer(scratch.gathered, slot * RANKED_ROWS)
        for start in range(0, node.n_rows, _BYTES):
            codes, ranks = load(gathered, start, _BYTES), repeat(uint8(0), _BYTES)
            for i in range(node.n_rows):
                ranks = ranks + greater(codes, repeat(gathered[i], _BYTES))
            store(scratch.ranks, slot * RANKED_ROWS + start, ranks)


@step
def _cuts_by_rank(n_rows: int, slot: int, start: int, width: int, scratch: Scratch) -> tuple[int, bool]:
    gathered, ranks = (
        pointer(scratch.gathered, slot * RANKED_ROWS),
        pointer(scratch.ranks, slot * RANKED_ROWS),
    )
    sums, names = pointer(scratch.histograms, 0), pointer(scratch.cut_names, start)
    for i in range(n_rows):
        rank = ranks[i]
        names[rank] = gathered[i]
        _add_row(pointer(sums, rank * width), pointer(scratch.lanes, i * width), width)
    zero = repeat(int32(0), VECTOR)
    for lane in range(0, width, VECTOR):
        cuts, running = pointer(scratch.cuts, lane * MAX_CUTS + start * VECTOR), zero
        for rank in range(n_rows):
            running = running + load(sums, rank * width + lane, VECTOR)
            store(sums, rank * width + lane, zero)
            store(cuts, rank * VECTOR, running)
    return start + n_rows, equal_bits(
        load(gathered, 0, RANKED_ROWS), repeat(uint8(MISSING), RANKED_ROWS)
    ) != 0


@step
def _fill_one_histogram(node: Node, feature: int, histogram: Array, width: int, scratch: Scratch) -> None:
    column = pointer(node.codes, feature * node.feature_step)
    for i in range(node.n_rows):
        code = column[node.members[2 * i] * node.row_step]
        scratch.seen[code] = 1
        _add_row(pointer(histogram, code * width), pointer(scratch.lanes, i * width), width)


@step
def _fill_histograms(
    node: Node, slot: int, n_features: int, shift: int, width: int, scratch: Scratch
) -> None:
    """Sum up to `HISTOGRAMS` features in one pass. A node too heavy for 32 bits goes chunk by chunk."""
    size = N_CODES * width
    narrow, wide = pointer(scratch.histograms, 0), pointer(scratch.wide_histograms, 0)
    features, codes, apart = pointer(scratch.features, slot), node.codes, node.feature_step
    a, b = pointer(codes, features[0] * apart), pointer(codes, features[1] * apart)
    c, d = pointer(codes, features[2] * apart), pointer(codes, features[3] * apart)
    chunk = CHUNK_ROWS if shift else node.n_rows
    for start in range(0, node.n_rows, chunk):
        for i in range(start, min(start + chunk, node.n_rows)):
            at, lanes = node.members[2 * i] * node.row_step, pointer(scratch.lanes, i * width)
            _add_row(pointer(narrow, a[at] * width), lanes, width)
            if n_features > 1:
                _add_row(pointer(narrow, size + b[at] * width), lanes, width)
            if n_features > 2:
                _add_row(pointer(narrow, 2 * size + c[at] * width), lanes, width)
            if n_features > 3:
                _add_row(pointer(narrow, 3 * size + d[at] * width), lanes, width)
        if shift:
            for k in range(n_features * size):
                wide[k], narrow[k] = wide[k] + narrow[k], 0
    if shift:
        for k in range(n_features):
            _narrow(pointer(wide, k * size), pointer(narrow, k * size), shift, width)


@step
def _narrow(wide: Array, narrow: Array, shift: int, width: int) -> None:
    """Shift the running sums rather than the bins, so that rounding errors do not add up."""
    for lane in range(width):
        running, bits = 0, shift if lane >= WEIGHT else 0
        for code in range(N_CODES):
            k = code * width + lane
            narrow[k] = ((running + wide[k]) >> bits) - (running >> bits)
            running += wide[k]
            wide[k] = 0


@step
def _name_seen_bins(start: int, scratch: Scratch) -> int:
    names, stop = pointer(scratch.cut_names, 0), start
    for first in range(0, N_CODES, 64):
        bits = equal_bits(load(scratch.seen, first, 64), repeat(uint8(1), 64))
        store(scratch.seen, first, repeat(uint8(0), 64))
        while bits:
            names[stop] = first + lowest_bit(bits)
            bits &= bits - uint64(1)
            stop += 1
    return stop


@step
def _name_counted_bins(histogram: Array, start: int, width: int, scratch: Scratch) -> int:
    names, stop = pointer(scratch.cut_names, 0), start
    for code in range(N_CODES):
        names[stop] = code
        stop += histogram[code * width + COUNT] > 0
    return stop


@step
def _cuts_by_bin(histogram: Array, start: int, stop: int, width: int, scratch: Scratch) -> None:
    names, zero = pointer(scratch.cut_names, start), repeat(int32(0), VECTOR)
    for lane in range(0, width, VECTOR):
        cuts, running = pointer(scratch.cuts, lane * MAX_CUTS + start * VECTOR), zero
        for k in range(stop - start):
            at = names[k] * width + lane
            running = running + load(histogram, at, VECTOR)
            store(histogram, at, zero)
            store(cuts, k * VECTOR, running)


@step
def _add_missing_left(n_rows: int, start: int, stop: int, width: int, scratch: Scratch) -> int:
    """NaN sorts last, so the cuts so far send it right. List them again with it on the left."""
    last_value, counts = stop - 1, pointer(scratch.cuts, COUNT)
    while last_value >= start and counts[last_value * VECTOR] == n_rows:
        last_value -= 1
    if last_value <= start:
        return stop
    for lane in range(0, width, VECTOR):
        cuts = pointer(scratch.cuts, lane * MAX_CUTS)
        missing = load(scratch.totals, lane, VECTOR) - load(cuts, last_value * VECTOR, VECTOR)
        for k in range(last_value - start):
            store(cuts, (stop + k) * VECTOR, load(cuts, (start + k) * VECTOR, VECTOR) + missing)
    names = pointer(scratch.cut_names, 0)
    for k in range(last_value - start):
        names[stop + k] = names[start + k] | MISSING_LEFT
    return stop + last_value - start
