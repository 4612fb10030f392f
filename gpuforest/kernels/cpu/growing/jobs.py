"""From a job to its trees: choosing the searcher, and giving the kernels their arrays."""

from typing import Any, NamedTuple

import numpy as np

from gpuforest.kernels.cpu.growing.best_first import grow_best_first, make_draft
from gpuforest.kernels.cpu.growing.bootstrap import Bags
from gpuforest.kernels.cpu.growing.depth_first import Roots, grow_from_roots
from gpuforest.kernels.cpu.growing.many_channels import make_channel_searcher
from gpuforest.kernels.cpu.growing.many_classes import find_classes, make_class_searcher
from gpuforest.kernels.cpu.growing.one_channel import make_pair_searcher
from gpuforest.kernels.cpu.growing.workspace import Workspace, make_workspace
from gpuforest.kernels.cpu.memory import reserve
from gpuforest.kernels.layout import Array, Job, Table, Trees


class JobTraits(NamedTuple):
    """What is found out once about a job, for all the calls that grow its trees."""

    equal_weights: bool
    classes: Array | None  # each row's, if the targets are their indicators and are scored by Gini


class ThreadMemory(NamedTuple):
    work: Workspace
    searcher: Any  # see `layout`


def find_traits(job: Job) -> JobTraits:
    return JobTraits(len(job.row_weight) == 1 and not np.ptp(job.row_weight), find_classes(job))


def make_thread_memory(job: Job, traits: JobTraits, bags: Bags) -> ThreadMemory:
    work = make_workspace(int((bags.roots.stop - bags.roots.start).max()), job.limits)
    return ThreadMemory(work, _make_searcher(job, traits, work))


def grow_nodes(job: Job, traits: JobTraits, bags: Bags, roots: Roots, memory: ThreadMemory, cancelled: Array) -> Trees:
    """A tree for each root, without its leaves' weights and values. The roots' members must follow each other."""
    sizes, n_roots = roots.stop - roots.start, len(roots.tree)
    most_leaves = int(np.clip(sizes // job.limits.min_leaf, 1, job.limits.max_leaves or None).sum())
    room = Trees(
        first_node=np.zeros(n_roots + 1, np.int64),
        first_leaf=np.zeros(n_roots + 1, np.int64),
        left=reserve((2 * most_leaves,), np.int32),
        feature=reserve((2 * most_leaves,), np.int32),
        threshold=reserve((2 * most_leaves,), np.float64),
        missing_left=reserve((2 * most_leaves,), np.bool_),
        first_member=reserve((most_leaves + 1,), np.int64),
        members=bags.members,
        leaf_weight=np.empty(0),
        leaf_value=np.empty((0, 0)),
        keys=job.keys,
        max_features=np.full(len(job.keys), job.limits.max_features, np.int32),
        weighting=job.weighting,
        factors=bags.factors,
    )
    room.first_member[0] = roots.start[0]
    job = job._replace(table=_in_usual_types(job.table))
    arguments = job, roots, traits.equal_weights, memory.searcher, memory.work, room, cancelled
    if job.limits.max_leaves:
        grow_best_first(*arguments, make_draft(int(sizes.max()), job.limits.max_leaves))
    else:
        grow_from_roots(*arguments)
    n_nodes, n_leaves = room.first_node[-1], room.first_leaf[-1]
    return room._replace(
        left=room.left[:n_nodes],
        feature=room.feature[:n_nodes],
        threshold=room.threshold[:n_nodes],
        missing_left=room.missing_left[:n_nodes],
        first_member=room.first_member[: n_leaves + 1],
        members=room.members[: roots.stop[-1]],
    )


def _make_searcher(job: Job, traits: JobTraits, work: Workspace) -> Any:
    channels, n_places = job.channels, len(work.best_codes)
    if traits.classes is not None:
        return make_class_searcher(traits.classes, len(channels.factors), n_places)
    if len(channels.factors) == channels.n_quadratic == 1:
        return make_pair_searcher(n_places, work.batch_codes.view(np.float64))
    return make_channel_searcher(len(channels.factors), channels.n_quadratic, channels.score, n_places)


def _in_usual_types(table: Table) -> Table:
    """Numba compiles again for an array that is not contiguous, or is writable in one fit and not in the next."""
    codes = table.codes if table.codes.flags.c_contiguous else np.empty((0, 0), np.uint8)
    single, double, rows = views = table.values.single[:], table.values.double[:], table.values.rows[:]
    for view in views:
        view.flags.writeable = False
    values = table.values._replace(single=single, double=double, rows=rows)
    return table._replace(codes=codes, values=values)
