"""Each tree's bag: how often it draws each row."""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.growing.depth_first import Roots
from gpuforest.kernels.cpu.growing.layout import ROWS_AHEAD
from gpuforest.kernels.cpu.memory import aligned_empty, transient
from gpuforest.kernels.cpu.simd import constant_if, pointer
from gpuforest.kernels.layout import Array, Channels, Job
from gpuforest.kernels.rules import draws, sums
from gpuforest.kernels.rules.roots import scale_by_root_impurity


class Bags(NamedTuple):
    roots: Roots
    members: Array  # as in `Trees`, but in the order of the rows, and with some to spare that may be read
    factors: Array  # as in `Trees`


def draw_bags(job: Job, equal_weights: bool) -> Bags:
    n_trees, n_rows = len(job.keys), len(job.targets)
    bounds, depths = np.zeros(n_trees + 1, np.int64), np.zeros(n_trees, np.int64)
    roots = Roots(np.arange(n_trees), bounds[:-1], bounds[1:], depths, job.keys, np.zeros(n_trees))
    members = transient((n_trees * min(n_rows, job.limits.n_draws or n_rows) + ROWS_AHEAD, 2), np.int32)
    bags = Bags(roots, members, np.tile(job.channels.factors, (n_trees, 1)))
    _fill_bags(job.limits.n_draws, job.odds, aligned_empty(n_rows, np.int32), roots, members)
    if job.channels.terms[0] >= 0 or job.limits.min_gain > 0 or job.limits.min_leaf_weight > 0:
        _weigh_bags(job.channels, job.row_weight, job.weighting, equal_weights, bags)
    return bags


@kernel
def _fill_bags(n_draws: int, odds: Array, counts: Array, roots: Roots, members: Array) -> None:
    pairs, stop = pointer(members, 0), 0
    for tree in range(len(roots.key)):
        _count_draws(roots.key[tree], n_draws, odds, counts)
        for row in range(len(counts)):
            pairs[2 * stop], pairs[2 * stop + 1] = row, counts[row]
            stop += counts[row] > 0
        roots.stop[tree] = stop


@kernel
def _weigh_bags(channels: Channels, row_weight: Array, weighting: Array, equal_weights: bool, bags: Bags) -> None:
    """Fill in each tree's weight, and scale its factors. Most jobs need neither."""
    roots = bags.roots
    for tree in range(len(weighting)):
        weights = constant_if(equal_weights, row_weight[weighting[tree]])
        bag = sums.Rows(bags.members, roots.start[tree], roots.stop[tree], weights)
        values = pointer(channels.values[tree % len(channels.values)], 0)
        if channels.terms[0] >= 0:
            scale_by_root_impurity(
                bag, values, channels.terms, channels.n_quadratic, channels.factors, bags.factors[tree]
            )
        roots.tree_weight[tree] = sums.weight_and_mean(bag, values, len(channels.factors), 0)[0]


@step
def _count_draws(key: int, n_draws: int, odds: Array, counts: Array) -> None:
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
        _count_draws(keys[tree], n_draws, odds, counts[tree])
