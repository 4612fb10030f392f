"""Mutual information between binned columns, and the greedy search of mRMR.

A bin is a bit set of its rows, so one cell of a joint histogram costs an AND and a bit count per 64 rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from gpuforest.kernels.cpu.compiler import kernel, step

VALUE_BINS = 6
BINS = VALUE_BINS + 1  # the last is for NaN


class BinnedColumns(NamedTuple):
    members: np.ndarray  # (columns, BINS, words) uint64: one bit a row; empty bins are left out
    sizes: np.ndarray  # (columns, BINS) rows in each bin
    occupied: np.ndarray  # (columns,) bins that hold a row
    # (rows + 1,) n log n in fixed point: integer sums ignore the order of bins, so equal tables tie exactly.
    n_log_n: np.ndarray


class Search(NamedTuple):
    """The state of the greedy search."""

    chosen: np.ndarray  # (k,) columns in order of choice
    entropy: np.ndarray  # (k,) H(column) of each of those
    relevance: np.ndarray  # (columns,) I(column; y)
    scores: np.ndarray  # (columns,) relevance less the charges so far; -inf when out of the running
    charged: np.ndarray  # (columns,) how many of the choices a score has been charged for


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


@step
def _shared_rows(members: np.ndarray, first: int, first_bin: int, second: int, second_bin: int) -> int:
    count = 0
    for word in range(members.shape[2]):
        count += _count_bits(members[first, first_bin, word] & members[second, second_bin, word])
    return count


@kernel
def fill_bins(values: np.ndarray, floors: np.ndarray, binned: BinnedColumns, start: int, reached: np.ndarray) -> None:
    """Bin the columns of `values`, as the columns of `binned` from `start` on.

    `floors` is (VALUE_BINS, columns), the least value of each bin. `reached` is scratch of that shape.
    """
    n_rows, n_columns = values.shape
    for word in range(binned.members.shape[2]):
        reached[:] = 0
        every_row = np.uint64(0)
        for row in range(64 * word, min(64 * word + 64, n_rows)):
            bit = np.uint64(1) << np.uint64(row & 63)
            every_row |= bit
            for own_bin in range(VALUE_BINS):
                for column in range(n_columns):  # innermost, and free of branches, to run on vector units
                    reaches = values[row, column] >= floors[own_bin, column]
                    reached[own_bin, column] |= bit if reaches else np.uint64(0)
        for column in range(n_columns):
            higher = np.uint64(0)
            for own_bin in range(VALUE_BINS - 1, -1, -1):
                binned.members[start + column, own_bin, word] = reached[own_bin, column] ^ higher
                higher = reached[own_bin, column]
            binned.members[start + column, VALUE_BINS, word] = every_row ^ higher  # NaN reaches no floor
    for column in range(start, start + n_columns):
        _drop_empty_bins(binned, column)


@step
def _drop_empty_bins(binned: BinnedColumns, column: int) -> None:
    members = binned.members
    occupied = 0
    for own_bin in range(BINS):
        size = _shared_rows(members, column, own_bin, column, own_bin)
        if size > 0:
            for word in range(members.shape[2]):
                members[column, occupied, word] = members[column, own_bin, word]
            binned.sizes[column, occupied] = size
            occupied += 1
    binned.occupied[column] = occupied


@step
def _information(binned: BinnedColumns, first: int, second: int, unmatched: np.ndarray) -> int:
    """I(first; second) times the number of rows, in the units of `n_log_n`. `unmatched` is scratch."""
    n_log_n = binned.n_log_n
    total = n_log_n[len(n_log_n) - 1]
    # The last row and column of the joint histogram are what the others leave of the bins' sizes.
    last_first, last_second = binned.occupied[first] - 1, binned.occupied[second] - 1
    for second_bin in range(last_second + 1):
        unmatched[second_bin] = binned.sizes[second, second_bin]
        total -= n_log_n[unmatched[second_bin]]
    for first_bin in range(last_first):
        rest = binned.sizes[first, first_bin]
        total -= n_log_n[rest]
        for second_bin in range(last_second):
            count = _shared_rows(binned.members, first, first_bin, second, second_bin)
            total += n_log_n[count]
            unmatched[second_bin] -= count
            rest -= count
        total += n_log_n[rest]
        unmatched[last_second] -= rest
    for second_bin in range(last_second + 1):
        total += n_log_n[unmatched[second_bin]]
    return max(total - n_log_n[binned.sizes[first, last_first]], 0)


@kernel
def choose_columns(binned: BinnedColumns, search: Search, scratch: np.ndarray) -> None:
    """Fill `search.chosen`. The last column of `binned` is the response; `scratch` holds BINS integers."""
    response = len(search.scores)
    for column in range(response):
        search.relevance[column] = _information(binned, column, response, scratch)
        search.scores[column] = search.relevance[column] if binned.occupied[column] > 1 else -np.inf
        search.charged[column] = 0
    for n_chosen in range(len(search.chosen)):
        best = _best_column(binned, search, n_chosen, scratch)
        search.chosen[n_chosen] = best
        search.entropy[n_chosen] = _information(binned, best, best, scratch)
        search.scores[best] = -np.inf


@step
def _best_column(binned: BinnedColumns, search: Search, n_chosen: int, scratch: np.ndarray) -> int:
    scores, charged = search.scores, search.charged
    best, best_score = -1, -np.inf
    for column in range(len(scores)):
        # A charge for redundancy only lowers a score, so once it trails the best the others can wait.
        while scores[column] > best_score and charged[column] < n_chosen:
            earlier = search.chosen[charged[column]]
            share = _information(binned, column, earlier, scratch) / search.entropy[charged[column]]
            scores[column] -= search.relevance[earlier] * share
            charged[column] += 1
        if scores[column] > best_score:
            best, best_score = column, scores[column]
    return best
