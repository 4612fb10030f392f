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
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.fixed_point import CHUNK_ROWS
from gpuforest.kernels.rules.scalars import int32, uint8, uint64
from gpuforest.kernels.rules.splits import MISSING_LEFT

_DENSE_ROWS = 384  # from this size, most bins are in use
_CACHE_LINE = 64
_TWO_LINES, _FOUR_LINES = 2 * RANKED_ROWS, 4 * RANKED_ROWS


@step
def list_cuts(node: Node, n_features: int, shift: int, width: int, scratch: Scratch) -> None:
    """Fill `cuts`, `cut_names` and `first_cut` for the first `n_features` of `scratch.features`."""
    if node.n_rows <= RANKED_ROWS:
        _rank_rows(node, n_features, scratch)
    stop = 0
    for slot in range(n_features):
        start, in_group = stop, slot % HISTOGRAMS
        if node.n_rows <= RANKED_ROWS:
            stop, any_missing = _cuts_by_rank(node.n_rows, slot, start, width, scratch)
        else:
            group = min(HISTOGRAMS, n_features - slot)
            histogram = pointer(scratch.histograms, in_group * N_CODES * width)
            if node.n_rows < _DENSE_ROWS:
                if in_group == 0:
                    _add_rows(node, 0, node.n_rows, slot, group, True, width, scratch)
                if slot + HISTOGRAMS < n_features:
                    _prefetch_column(node, scratch.features[slot + HISTOGRAMS])
                stop = _name_seen_bins(pointer(scratch.seen, in_group * N_CODES), start, scratch)
            else:
                if in_group == 0:
                    _fill_histograms(node, slot, group, shift, width, scratch)
                stop = _name_counted_bins(histogram, start, width, scratch)
            _cuts_by_bin(histogram, start, stop, width, scratch)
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
    store(sums, 0, load(sums, 0, VECTOR) + head)
    for lane in range(VECTOR, width, VECTOR):
        store(sums, lane, load(sums, lane, VECTOR) + load(lanes, lane, VECTOR))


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
    zero = repeat(int32(0), VECTOR)
    for lane in range(0, width, VECTOR):
        cuts, running = pointer(scratch.cuts, lane * MAX_CUTS + start * VECTOR), zero
        for rank in range(n_rows):
            running = running + load(sums, rank * width + lane, VECTOR)
            store(sums, rank * width + lane, zero)
            store(cuts, rank * VECTOR, running)
    return start + n_rows, equal_bits(load(gathered, 0, RANKED_ROWS), repeat(uint8(MISSING), RANKED_ROWS)) != 0


@step
def _add_rows(
    node: Node, start: int, stop: int, slot: int, n_features: int, mark: bool, width: int, scratch: Scratch
) -> None:
    """Sum up to `HISTOGRAMS` features in one pass, and perhaps mark the bins in use."""
    sums, seen = pointer(scratch.histograms, 0), pointer(scratch.seen, 0)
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
def _fill_histograms(node: Node, slot: int, n_features: int, shift: int, width: int, scratch: Scratch) -> None:
    """A node too heavy for 32 bits goes chunk by chunk."""
    size, chunk = N_CODES * width, CHUNK_ROWS if shift else node.n_rows
    narrow, wide = pointer(scratch.histograms, 0), pointer(scratch.wide_histograms, 0)
    for start in range(0, node.n_rows, chunk):
        _add_rows(node, start, min(start + chunk, node.n_rows), slot, n_features, False, width, scratch)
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
