"""Drawing the bags of a batch's trees. Each tree's rows are cut into pieces, with a warp for each."""

from typing import NamedTuple

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.copying import upload
from gpuforest.kernels.cuda.growing.batch import KEY, N_DRAWS, N_ROWS, ODDS_AT, Batch, per_tree, plan_of
from gpuforest.kernels.cuda.reductions import ALL_LANES, WARP, lane_in_warp, warp_running_sum, warp_sum
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array, Job
from gpuforest.kernels.rules import draws
from gpuforest.kernels.rules.scalars import int32, int64, uint64

_PIECE = 1024


class _Pieces(NamedTuple):
    tree: Array  # (pieces,)
    first: Array  # (trees + 1,) each tree's first piece
    first_row: Array  # (trees + 1,) where each tree starts in `counts`
    counts: Array  # how often each tree drew each row


def draw_bags(batch: Batch, jobs: list[Job]) -> tuple[Array, Array]:
    """The members of all trees, each tree's in row order, and where each tree's start."""
    n_rows = per_tree(jobs, [len(job.targets) for job in jobs], np.int64)
    n_pieces, starts = -(-n_rows // _PIECE), np.zeros((2, len(n_rows) + 1), np.int64)
    np.cumsum([n_pieces, n_rows], axis=1, out=starts[:, 1:])
    tree = np.repeat(np.arange(len(n_rows), dtype=np.int32), n_pieces)
    first, first_row = upload(starts)
    pieces = _Pieces(upload(tree), first, first_row, cp.zeros(starts[1, -1], np.int32))
    _count_draws.on_blocks(len(tree), WARP, batch, pieces)

    sizes = cp.empty(len(tree), np.int64)
    _count_members.on_blocks(len(tree), WARP, batch, pieces, sizes)
    ends = cp.cumsum(sizes)
    members, bag_starts = cp.empty((int(ends[-1]), 2), np.int32), cp.empty(len(n_rows) + 1, np.int64)
    _list_members.on_blocks(len(tree), WARP, batch, pieces, ends, members, bag_starts)
    return members, bag_starts


@rawkernel
def _count_draws(batch: Batch, pieces: _Pieces) -> None:
    tree = pieces.tree[jit.blockIdx.x]
    plan = plan_of(batch, tree)
    counts = pieces.counts + pieces.first_row[tree]
    key = draws.bag_key(uint64(plan[KEY]))
    n_rows = plan[N_ROWS]
    odds_at = plan[ODDS_AT]
    first = (int64(jit.blockIdx.x) - pieces.first[tree]) * WARP + lane_in_warp()
    step = (pieces.first[tree + 1] - pieces.first[tree]) * WARP
    if plan[N_DRAWS] == 0:
        for row in range(first, n_rows, step):
            counts[row] = 1
    for draw in range(first, plan[N_DRAWS], step):
        if odds_at < 0:
            row = draws.draw_row(key, draw, n_rows)
        else:
            row = draws.draw_row_by_odds(key, draw, batch.odds, odds_at, n_rows)
        jit.atomic_add(counts, row, 1)


def _own_rows(batch: Batch, pieces: _Pieces, tree: int) -> tuple[int, int]:
    start = int32(int64(jit.blockIdx.x) - pieces.first[tree]) * _PIECE
    return start, min(start + _PIECE, int32(plan_of(batch, tree)[N_ROWS]))


@rawkernel
def _count_members(batch: Batch, pieces: _Pieces, sizes: Array) -> None:
    tree = pieces.tree[jit.blockIdx.x]
    counts = pieces.counts + pieces.first_row[tree]
    start, stop = _own_rows(batch, pieces, tree)
    size = int32(0)
    for row in range(start + lane_in_warp(), stop, WARP):
        size += int32(counts[row] > 0)
    size = warp_sum(size)
    if lane_in_warp() == 0:
        sizes[jit.blockIdx.x] = int64(size)


@rawkernel
def _list_members(batch: Batch, pieces: _Pieces, ends: Array, members: Array, bag_starts: Array) -> None:
    piece = int64(jit.blockIdx.x)
    tree = pieces.tree[piece]
    counts = pieces.counts + pieces.first_row[tree]
    start, stop = _own_rows(batch, pieces, tree)
    listed = ends[piece - 1] if piece > 0 else int64(0)
    if lane_in_warp() == 0 and start == 0:
        bag_starts[tree] = listed
    for first in range(start, stop, WARP):
        row = first + lane_in_warp()
        count = counts[row] if row < stop else int32(0)
        so_far = warp_running_sum(int32(count > 0))
        if count > 0:
            members[listed + so_far - 1, 0] = row
            members[listed + so_far - 1, 1] = count
        listed += jit.shfl_sync(ALL_LANES, so_far, WARP - 1)
    if lane_in_warp() == 0 and piece + 1 == len(ends):
        bag_starts[tree + 1] = listed
