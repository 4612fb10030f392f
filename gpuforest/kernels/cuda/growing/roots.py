"""Making each tree's root, and scaling the tree's floors and factors by its bag."""

import cupy as cp
from cupyx import jit

from gpuforest.kernels.cuda.copying import upload
from gpuforest.kernels.cuda.growing.batch import CHANNELS_AT, KEY, N_FLOORS, WEIGHTS_AT, Batch, plan_of
from gpuforest.kernels.cuda.growing.moments import moments_by_block
from gpuforest.kernels.cuda.growing.nodes import Growth, Node, enqueue, note_split
from gpuforest.kernels.cuda.reductions import THREADS, WARP, thread_in_block
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array, Job
from gpuforest.kernels.rules.roots import scale_by_root_impurity
from gpuforest.kernels.rules.scalars import int32, int64, uint64
from gpuforest.kernels.rules.sums import STRETCH, Rows, weight_and_mean


def plant_roots(batch: Batch, growth: Growth, jobs: list[Job], members: Array, bag_starts: Array) -> Batch:
    n_trees, terms = len(batch.plans), jobs[0].channels.terms
    _enqueue_roots.on_threads(n_trees, batch, growth, bag_starts)
    if terms[0] < 0 and not any(job.limits.min_leaf_weight or job.limits.min_gain for job in jobs):
        return batch
    scaled = batch.factors if terms[0] < 0 else cp.empty_like(batch.factors)
    threads = WARP if len(members) <= n_trees * WARP * STRETCH else THREADS
    _scale_by_bags.on_blocks(n_trees, threads, batch, members, bag_starts, upload(terms), scaled)
    return batch._replace(factors=scaled)


@rawkernel
def _enqueue_roots(batch: Batch, growth: Growth, bag_starts: Array) -> None:
    tree = thread_number()
    if tree + 1 < len(bag_starts):
        size = int32(bag_starts[tree + 1] - bag_starts[tree])
        root = Node(int32(tree), int32(bag_starts[tree]), size, int32(0), int32(0), uint64(plan_of(batch, tree)[KEY]))
        note_split(growth, root, 0)
        enqueue(growth, root)


def _scale_by_bag(batch: Batch, members: Array, bag_starts: Array, terms: Array, scaled: Array) -> None:
    tree = int64(jit.blockIdx.x)
    plan = plan_of(batch, tree)
    bag = Rows(members, bag_starts[tree], bag_starts[tree + 1], batch.row_weight + plan[WEIGHTS_AT])
    channels = batch.channels + plan[CHANNELS_AT]
    weight = weight_and_mean(bag, channels, batch.n_channels, 0)[0]
    if thread_in_block() < N_FLOORS:
        batch.floors[tree * N_FLOORS + thread_in_block()] *= weight
    if terms[0] >= 0:
        factors = batch.factors + tree * batch.n_channels
        scale_by_root_impurity(bag, channels, terms, batch.n_quadratic, factors, scaled[tree])


_scale_by_bags = rawkernel(_scale_by_bag, moments=moments_by_block)
