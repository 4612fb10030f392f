"""Growing a batch of trees together, one level at a time."""

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda import nodes as fields
from gpuforest.kernels.cuda.batch import MIN_GAIN, MIN_LEAF_WEIGHT, VERSION, WEIGHTING, Batch, pack
from gpuforest.kernels.cuda.block import WARP
from gpuforest.kernels.cuda.bootstrap import draw_bags
from gpuforest.kernels.cuda.finishing import finish_trees
from gpuforest.kernels.cuda.runtime import BLOCK, rawkernel, thread_number
from gpuforest.kernels.cuda.splitting import choose_large_cuts, choose_small_cuts, split_nodes
from gpuforest.kernels.layout import Array, Job, Trees
from gpuforest.kernels.rules import leaves, roots


def grow(jobs: list[Job]) -> Trees:
    """The trees of all jobs, in order. The jobs must agree in the form of their channels and targets."""
    batch = pack(jobs)
    members, first_member = draw_bags(batch)
    most_leaves = len(members) // min(job.limits.min_leaf for job in jobs) + len(batch.plans)
    nodes = _grow_nodes(batch, members, first_member, most_leaves)
    return finish_trees(batch, nodes, members, cp.asarray(np.concatenate([job.weighting for job in jobs])))


def _grow_nodes(batch: Batch, members: Array, first_member: Array, most_leaves: int) -> Array:
    n_trees, n_channels = batch.factors.shape
    nodes = cp.empty((2 * most_leaves, fields.N_FIELDS), np.int64)
    queues, next_queues = (cp.empty((2, most_leaves), np.int32) for _ in range(2))
    counters = cp.asarray(np.array([0, 0, n_trees], np.int32))
    spare, lanes = cp.empty_like(members), cp.empty((1 + n_channels, len(members)), np.int32)
    notes = cp.empty((len(members) // 2 + 1, n_channels, 2))

    tree_data = batch.plans, batch.floors, batch.factors
    row_data = batch.channels, batch.n_quadratic, batch.row_weight, members
    _plant.on_threads(n_trees, *tree_data, batch.terms, *row_data, first_member, batch.keys, nodes, queues, counters)
    by_feature = batch.codes, np.False_
    by_row = (batch.codes_by_row, np.True_) if len(batch.codes_by_row) else by_feature
    while True:
        n_small, n_large, n_nodes = counters.tolist()
        if not n_small + n_large:
            return nodes[:n_nodes]
        counters[: fields.N_NODES] = 0
        for choose_cuts, queue, size, threads, codes in (
            (choose_large_cuts, queues[fields.LARGE], n_large, BLOCK, by_feature),
            (choose_small_cuts, queues[fields.SMALL], n_small, WARP, by_row),
        ):
            choose_cuts.on_blocks(size, threads, queue, nodes, *tree_data, *codes, *row_data, batch.score, lanes, notes)
            split_nodes.on_blocks(
                size, threads, queue, nodes, batch.plans, *codes, members, spare, next_queues, counters
            )
        queues, next_queues = next_queues, queues


@rawkernel
def _plant(
    plans: Array,
    floors: Array,
    factors: Array,
    terms: Array,
    channels: Array,
    n_quadratic: int,
    row_weights: Array,
    members: Array,
    first_member: Array,
    keys: Array,
    nodes: Array,
    queues: Array,
    counters: Array,
) -> None:
    """Make each tree's root, and scale its floors and factors by its bag."""
    tree = thread_number()
    if tree < len(plans):
        start = first_member[tree]
        stop = first_member[tree + 1]
        row_weight = row_weights[plans[tree, WEIGHTING]]
        if floors[tree, MIN_LEAF_WEIGHT] > 0 or floors[tree, MIN_GAIN] > 0:
            weight = leaves.total_weight(members, start, stop, row_weight)
            floors[tree, MIN_LEAF_WEIGHT] *= weight
            floors[tree, MIN_GAIN] *= weight
        if terms[0] >= 0:
            values = channels[plans[tree, VERSION]]
            roots.scale_by_root_impurity(factors[tree], terms, n_quadratic, values, members, start, stop, row_weight)
        fields.fill_node(nodes[tree], tree, start, stop - start, 0, keys[tree])
        fields.enqueue(tree, nodes[tree], plans[tree], queues, counters)
