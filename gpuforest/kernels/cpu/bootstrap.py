"""How often a tree draws each row."""

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array, Job
from gpuforest.kernels.rules import draws


@step
def count_draws(key: int, n_draws: int, odds: Array, counts: Array) -> None:
    n_rows, stream, tally = len(counts), draws.bag_key(key), pointer(counts, 0)
    for row in range(n_rows):
        tally[row] = n_draws == 0
    if len(odds):
        for draw in range(n_draws):
            tally[draws.draw_row_by_odds(stream, draw, pointer(odds, 0), 0, n_rows)] += 1
    else:
        for draw in range(n_draws):
            tally[draws.draw_row(stream, draw, n_rows)] += 1


def bag_counts(job: Job) -> Array:
    """(trees, rows), for the host's own work on each tree's bag."""
    counts = np.empty((len(job.keys), len(job.targets)), np.int32)
    _count_bags(job.keys, job.limits.n_draws, job.odds, counts)
    return counts


@kernel
def _count_bags(keys: Array, n_draws: int, odds: Array, counts: Array) -> None:
    for tree in range(len(keys)):
        count_draws(keys[tree], n_draws, odds, counts[tree])
