"""Listing a node's candidate cuts, with the sums to the left of each, for a batch of features."""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.cpu.histograms import (
    add_rows,
    fill_histograms,
    name_counted_bins,
    name_seen_bins,
    prefetch_column,
)
from gpuforest.kernels.cpu.ranks import cuts_by_rank, rank_rows
from gpuforest.kernels.cpu.scratch import (
    COUNT,
    GROUP,
    MAX_CUTS,
    RANKED_ROWS,
    VECTOR,
    Node,
    Scratch,
)
from gpuforest.kernels.cpu.simd import (
    load,
    pointer,
    store,
)
from gpuforest.kernels.cpu.sums import accumulate
from gpuforest.kernels.rules.bins import MISSING, N_CODES
from gpuforest.kernels.rules.splits import MISSING_LEFT

_DENSE_ROWS = 384  # from this size, most bins are in use


@step
def list_cuts(node: Node, n_features: int, shift: int, width: int, scratch: Scratch) -> None:
    """Fill `cuts`, `cut_names` and `first_cut` for the first `n_features` of `scratch.features`."""
    if node.n_rows <= RANKED_ROWS:
        rank_rows(node, n_features, scratch)
    elif node.n_rows >= _DENSE_ROWS:
        fill_histograms(node, n_features, shift, width, scratch)
    stop = 0
    for slot in range(n_features):
        start, in_group = stop, slot % GROUP
        if node.n_rows <= RANKED_ROWS:
            stop, any_missing = cuts_by_rank(node.n_rows, slot, start, width, scratch)
        else:
            dense = node.n_rows >= _DENSE_ROWS
            histogram = pointer(scratch.histograms, (slot if dense else in_group) * N_CODES * width)
            if dense:
                stop = name_counted_bins(histogram, start, width, scratch)
            else:
                if in_group == 0:
                    add_rows(node, 0, node.n_rows, slot, n_features - slot, histogram, True, width, scratch)
                if slot + GROUP < n_features:
                    prefetch_column(node, scratch.features[slot + GROUP])
                stop = name_seen_bins(pointer(scratch.seen, in_group * N_CODES), start, scratch)
            accumulate(histogram, pointer(scratch.cut_names, start), True, start, stop - start, width, scratch)
            any_missing = scratch.cut_names[stop - 1] == MISSING
        if any_missing:
            stop = _add_missing_left(node.n_rows, start, stop, width, scratch)
        scratch.first_cut[slot + 1] = stop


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
