"""Listing a node's candidate cuts, with the sums to the left of each, for a batch of features.

Large nodes fill histograms. Small ones would spend their time on empty bins, so they rank their rows and
sum by rank. Tied rows then repeat a cut, which is harmless because the first of equal scores wins.
"""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.scratch import (
    COUNT,
    GROUP,
    LONG_VECTOR,
    MAX_CUTS,
    RANKED_ROWS,
    ROWS_AHEAD,
    VECTOR,
    WEIGHT,
    Node,
    Scratch,
)
from gpuforest.kernels.cpu.simd import (
    count_bits,
    equal_bits,
    greater,
    load,
    lowest_bit,
    pointer,
    prefetch,
    repeat,
    store,
)
from gpuforest.kernels.cpu.transposing import first_half, second_half
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.fixed_point import CHUNK_ROWS
from gpuforest.kernels.rules.scalars import int32, uint8, uint64
from gpuforest.kernels.rules.splits import MISSING_LEFT

CACHED_ROWS = 1024  # whole rows that fit the cache together; it divides CHUNK_ROWS
_DENSE_ROWS = 384  # from this size, most bins are in use
_CACHE_LINE = 64
_TWO_LINES, _FOUR_LINES = 2 * RANKED_ROWS, 4 * RANKED_ROWS


@step
def list_cuts(node: Node, n_features: int, shift: int, width: int, scratch: Scratch) -> None:
    """Fill `cuts`, `cut_names` and `first_cut` for the first `n_features` of `scratch.features`."""
    if node.n_rows <= RANKED_ROWS:
        _rank_rows(node, n_features, scratch)
    elif node.n_rows >= _DENSE_ROWS:
        _fill_histograms(node, n_features, shift, width, scratch)
    stop = 0
    for slot in range(n_features):
        start, in_group = stop, slot % GROUP
        if node.n_rows <= RANKED_ROWS:
            stop, any_missing = _cuts_by_rank(node.n_rows, slot, start, width, scratch)
        else:
            dense = node.n_rows >= _DENSE_ROWS
            histogram = pointer(scratch.histograms, (slot if dense else in_group) * N_CODES * width)
            if dense:
                stop = _name_counted_bins(histogram, start, width, scratch)
            else:
                if in_group == 0:
                    _add_rows(node, 0, node.n_rows, slot, n_features - slot, histogram, True, width, scratch)
                if slot + GROUP < n_features:
                    _prefetch_column(node, scratch.features[slot + GROUP])
                stop = _name_seen_bins(pointer(scratch.seen, in_group * N_CODES), start, scratch)
            _accumulate(histogram, pointer(scratch.cut_names, start), True, start, stop - start, width, scratch)
            any_missing = scratch.cut_names[stop - 1] == MISSING
        if any_missing:
            stop = _add_missing_left(node.n_rows, start, stop, width, scratch)
        scratch.first_cut[slot + 1] = stop


@step
def _prefetch_column(node: Node, feature: int) -> None:
    for offset in range(0, node.column_to_prefetch, _CACHE_LINE):
        prefetch(node.codes, feature * node.feature_step + offset)


@step
def _four_columns(node: Node, slot: int, scratch: Scratch) -> tuple[Array, Array, Array, Array]:
    """Slots past the end of the batch hold other features, which are harmless to read."""
    features, codes, apart = pointer(scratch.features, slot), node.codes, node.feature_step
    a, b = pointer(codes, features[0] * apart), pointer(codes, features[1] * apart)
    return a, b, pointer(codes, features[2] * apart), pointer(codes, features[3] * apart)


@step
def _add_row(sums: Array, lanes: Array, head: Array, width: int) -> None:
    """`head` is the first vector of `lanes`, which a caller can keep in a register."""
    if width == VECTOR:
        store(sums, 0, load(sums, 0, VECTOR) + head)
    else:
        for lane in range(0, width, LONG_VECTOR):
            store(sums, lane, load(sums, lane, LONG_VECTOR) + load(lanes, lane, LONG_VECTOR))


@step
def _accumulate(sums: Array, names: Array, by_name: bool, start: int, size: int, width: int, scratch: Scratch) -> None:
    """Move `size` lines of `sums`, the first or the named ones, into `cuts` as running totals."""
    if width == VECTOR:
        cuts, running = pointer(scratch.cuts, start * VECTOR), repeat(int32(0), VECTOR)
        for k in range(size):
            at = (names[k] if by_name else k) * VECTOR
            running = running + load(sums, at, VECTOR)
            store(sums, at, repeat(int32(0), VECTOR))
            store(cuts, k * VECTOR, running)
        return
    for lane in range(0, width, LONG_VECTOR):
        cuts, both = pointer(scratch.cuts, lane * MAX_CUTS + start * VECTOR), repeat(int32(0), LONG_VECTOR)
        for k in range(size):
            at = (names[k] if by_name else k) * width + lane
            both = both + load(sums, at, LONG_VECTOR)
            store(sums, at, repeat(int32(0), LONG_VECTOR))
            store(cuts, k * VECTOR, first_half(both, both))
            store(cuts, (MAX_CUTS + k) * VECTOR, second_half(both, both))


@step
def _rank_rows(node: Node, n_features: int, scratch: Scratch) -> None:
    """Give each row the number of rows with a lower code."""
    for slot in range(0, n_features, 4):
        a, b, c, d = _four_columns(node, slot, scratch)
        gathered = pointer(scratch.gathered, slot * RANKED_ROWS)
        store(gathered, 0, repeat(uint8(0), _FOUR_LINES))
        for i in range(node.n_rows):
            at = node.members[2 * i] * node.row_step
            gathered[i], gathered[i + RANKED_ROWS] = a[at], b[at]
            gathered[i + 2 * RANKED_ROWS], gathered[i + 3 * RANKED_ROWS] = c[at], d[at]
    for slot in range(0, n_features, 2):  # two at a time, to halve the cost of the loop
        ranks = pointer(scratch.ranks, slot * RANKED_ROWS)
        # Bytes compare as signed, so move the codes to that range.
        store(ranks, 0, load(scratch.gathered, slot * RANKED_ROWS, _TWO_LINES) - repeat(uint8(128), _TWO_LINES))
        first, second = load(ranks, 0, RANKED_ROWS), load(ranks, RANKED_ROWS, RANKED_ROWS)
        below_first = below_second = repeat(uint8(0), RANKED_ROWS)
        for i in range(node.n_rows):
            below_first = below_first + greater(first, repeat(ranks[i], RANKED_ROWS))
            below_second = below_second + greater(second, repeat(ranks[i + RANKED_ROWS], RANKED_ROWS))
        store(ranks, 0, below_first)
        store(ranks, RANKED_ROWS, below_second)


@step
def _cuts_by_rank(n_rows: int, slot: int, start: int, width: int, scratch: Scratch) -> tuple[int, bool]:
    gathered, ranks = (pointer(scratch.gathered, slot * RANKED_ROWS), pointer(scratch.ranks, slot * RANKED_ROWS))
    sums, names = pointer(scratch.histograms, 0), pointer(scratch.cut_names, start)
    for i in range(n_rows):
        rank, lanes = ranks[i], pointer(scratch.lanes, i * width)
        names[rank] = gathered[i]
        _add_row(pointer(sums, rank * width), lanes, load(lanes, 0, VECTOR), width)
    _accumulate(sums, names, False, start, n_rows, width, scratch)
    return start + n_rows, equal_bits(load(gathered, 0, RANKED_ROWS), repeat(uint8(MISSING), RANKED_ROWS)) != 0


@step
def _add_rows(
    node: Node, start: int, stop: int, slot: int, n_features: int, sums: Array, mark: bool, width: int, scratch: Scratch
) -> None:
    """Sum up to `GROUP` of the `n_features` from `slot` in one pass, and perhaps mark the bins in use."""
    seen = pointer(scratch.seen, 0)
    a, b, c, d = _four_columns(node, slot, scratch)
    for i in range(start, stop):
        at, lanes = node.members[2 * i] * node.row_step, pointer(scratch.lanes, i * width)
        head = load(lanes, 0, VECTOR)
        if not mark:
            ahead = node.members[2 * (i + ROWS_AHEAD)] * node.row_step
            prefetch(a, ahead)
            prefetch(b, ahead)
            prefetch(c, ahead)
            prefetch(d, ahead)
        _add_to_bin(sums, seen, a[at], lanes, head, mark, width)
        if n_features > 1:
            _add_to_bin(sums, seen, N_CODES + b[at], lanes, head, mark, width)
        if n_features > 2:
            _add_to_bin(sums, seen, 2 * N_CODES + c[at], lanes, head, mark, width)
        if n_features > 3:
            _add_to_bin(sums, seen, 3 * N_CODES + d[at], lanes, head, mark, width)


@step
def _add_to_bin(sums: Array, seen: Array, code: int, lanes: Array, head: Array, mark: bool, width: int) -> None:
    if mark:
        seen[code] = 1
    _add_row(pointer(sums, code * width), lanes, head, width)


@step
def _fill_histograms(node: Node, n_features: int, shift: int, width: int, scratch: Scratch) -> None:
    """A node too heavy for 32 bits is moved to 64 chunk by chunk."""
    size, narrow, wide = N_CODES * width, pointer(scratch.histograms, 0), pointer(scratch.wide_histograms, 0)
    for start in range(0, node.n_rows, CACHED_ROWS):
        stop = min(start + CACHED_ROWS, node.n_rows)
        for slot in range(0, n_features, GROUP):
            _add_rows(node, start, stop, slot, n_features - slot, pointer(narrow, slot * size), False, width, scratch)
        if shift and (stop % CHUNK_ROWS == 0 or stop == node.n_rows):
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
def _name_seen_bins(seen: Array, start: int, scratch: Scratch) -> int:
    names, stop = pointer(scratch.cut_names, 0), start
    for first in range(0, N_CODES, 64):
        bits = equal_bits(load(seen, first, 64), repeat(uint8(1), 64))
        store(seen, first, repeat(uint8(0), 64))
        end = stop + count_bits(bits)
        for eight in range(stop, end, 8):  # overshooting is cheaper than a mispredicted exit
            for k in range(8):
                names[eight + k] = first + lowest_bit(bits)
                bits &= bits - uint64(1)
        stop = end
    return stop


@step
def _name_counted_bins(histogram: Array, start: int, width: int, scratch: Scratch) -> int:
    names, stop = pointer(scratch.cut_names, 0), start
    for code in range(N_CODES):
        names[stop] = code
        stop += histogram[code * width + COUNT] > 0
    return stop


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
