"""Drawing the bags of a batch's trees."""

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.batch import FIRST_ODDS, FIRST_ROW, N_DRAWS, N_ROWS, Batch
from gpuforest.kernels.cuda.runtime import BLOCK, rawkernel
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import draws
from gpuforest.kernels.rules.scalars import int64

_DRAWS_PER_BLOCK = 16 * BLOCK


def draw_bags(batch: Batch) -> tuple[Array, Array]:
    """The members of all trees, each tree's in row order, and where each tree's start."""
    n_trees, n_rows = len(batch.plans), batch.plans[:, N_ROWS]
    first_count = cp.concatenate([cp.zeros(1, np.int64), cp.cumsum(n_rows)])
    counts = cp.zeros(int(first_count[-1]), np.int32)
    blocks_per_tree = -(-len(counts) // (n_trees * _DRAWS_PER_BLOCK))
    arguments = batch.plans, batch.keys, batch.odds, first_count, counts, blocks_per_tree
    _count_draws.on_blocks(n_trees * blocks_per_tree, BLOCK, *arguments)

    drawn = cp.flatnonzero(counts)
    tree = cp.searchsorted(first_count, drawn, side="right") - 1
    members = cp.empty((len(drawn), 2), np.int32)
    members[:, 0] = drawn + (batch.plans[:, FIRST_ROW] - first_count[:-1])[tree]
    members[:, 1] = counts[drawn]
    return members, cp.searchsorted(drawn, first_count)


@rawkernel
def _count_draws(plans: Array, keys: Array, odds: Array, first_count: Array, counts: Array, blocks: int) -> None:
    tree = int64(jit.blockIdx.x) // blocks
    first = (int64(jit.blockIdx.x) - tree * blocks) * BLOCK + int64(jit.threadIdx.x)
    plan = plans[tree]
    key = draws.bag_key(keys[tree])
    if plan[N_DRAWS] == 0:
        for row in range(first, plan[N_ROWS], blocks * BLOCK):
            counts[first_count[tree] + row] = 1
    for draw in range(first, plan[N_DRAWS], blocks * BLOCK):
        if plan[FIRST_ODDS] < 0:
            row = draws.draw_row(key, draw, plan[N_ROWS])
        else:
            row = draws.draw_row_by_odds(key, draw, odds, plan[FIRST_ODDS], plan[N_ROWS])
        jit.atomic_add(counts, first_count[tree] + row, 1)
