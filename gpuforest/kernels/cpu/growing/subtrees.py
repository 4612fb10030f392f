"""Growing one tree on several threads, which share out its subtrees.

A node's draws depend only on its path, so a subtree can be grown apart from the rest.
"""

from threading import Semaphore
from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.growing.bootstrap import Bags
from gpuforest.kernels.cpu.growing.depth_first import Roots
from gpuforest.kernels.cpu.growing.jobs import JobTraits, ThreadMemory, grow_nodes, make_thread_memory
from gpuforest.kernels.cpu.threads import map_on_threads
from gpuforest.kernels.layout import Array, Job, Trees
from gpuforest.kernels.rules.draws import child_key

_PARTS_PER_THREAD = 3  # so that the threads finish together
_LEAST_ROWS = 8192  # a smaller node is not worth dividing between threads
_MOST_LEVELS = 16  # each holds a waiting thread, and a lopsided tree has hundreds


class SpareThreads(NamedTuple):
    """Threads that some trees share, because there are too few trees to give each thread its own."""

    free: Semaphore
    per_tree: float


def grow_in_parts(job: Job, traits: JobTraits, bags: Bags, spare: SpareThreads, cancelled: Array) -> Trees:
    """`grow_nodes`, for a job of one tree."""
    most_rows = max(_LEAST_ROWS, bags.roots.stop[0] / (_PARTS_PER_THREAD * spare.per_tree))
    return _SharedTree(job, traits, bags, spare.free, most_rows, cancelled, idle=[]).grow_below(bags.roots)


class _SharedTree(NamedTuple):
    job: Job
    traits: JobTraits
    bags: Bags
    free_threads: Semaphore
    most_rows: float  # of a subtree that one thread grows whole
    cancelled: Array
    idle: list[ThreadMemory]  # kept for the next part, since fresh pages are slow to get

    def grow_below(self, root: Roots) -> Trees:
        depth, max_depth = int(root.depth[0]), self.job.limits.max_depth
        if root.stop[0] - root.start[0] <= self.most_rows or depth == _MOST_LEVELS:
            return self.grow_part(root, max_depth)
        top = self.grow_part(root, min(max_depth, depth + 1))
        if len(top.left) == 1:
            return top
        return _graft(top, *map_on_threads(self.grow_below, [_child(root, top, side) for side in (0, 1)], 2))

    def grow_part(self, root: Roots, max_depth: int) -> Trees:
        job = self.job._replace(limits=self.job.limits._replace(max_depth=max_depth))
        with self.free_threads:
            try:
                memory = self.idle.pop()
            except IndexError:
                memory = make_thread_memory(job, self.traits, self.bags)
            part = grow_nodes(job, self.traits, self.bags, root, memory, self.cancelled)
            self.idle.append(memory)
        return part


def _child(root: Roots, top: Trees, side: int) -> Roots:
    with np.errstate(over="ignore"):
        key = child_key(root.key, side)
    start, stop = top.first_member[side : side + 1], top.first_member[side + 1 : side + 2]
    return root._replace(start=start, stop=stop, depth=root.depth + 1, key=key)


def _graft(top: Trees, left: Trees, right: Trees) -> Trees:
    """Put two subtrees in place of the leaves of `top`, and number the nodes as if they had been grown together."""

    def in_order(root: Array, on_left: Array, on_right: Array) -> Array:
        return np.concatenate([root[:1], on_left[:1], on_right[:1], on_left[1:], on_right[1:]])

    n_left_leaves = len(left.first_member) - 1
    left_links = np.where(left.left < 0, left.left, left.left + 2)
    right_links = np.where(right.left < 0, right.left - n_left_leaves, right.left + len(left.left) + 1)
    return top._replace(
        first_node=np.array([0, 1 + len(left.left) + len(right.left)], np.int64),
        first_leaf=left.first_leaf + right.first_leaf,
        left=in_order(top.left, left_links, right_links),
        feature=in_order(top.feature, left.feature, right.feature),
        threshold=in_order(top.threshold, left.threshold, right.threshold),
        missing_left=in_order(top.missing_left, left.missing_left, right.missing_left),
        first_member=np.concatenate([left.first_member, right.first_member[1:]]),
    )
