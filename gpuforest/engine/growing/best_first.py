"""`Limits.max_leaves` on a GPU, which splits many nodes of a tree at once and so cannot take them best first.

A node's draws depend only on its path. So growing best first gives the same tree as growing in full, and then taking
the splits best first. Growing in full is not needed either: if the splits that gain more than some *floor* already
give enough leaves, best-first growth takes no others. Shallow trial trees suggest the floor, and a tree for which it
was too high is grown again. The floor changes the time, and never the trees.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuforest.engine.devices import Device
from gpuforest.engine.grown.trees import join_trees, slice_trees, take_trees
from gpuforest.kernels.cpu.pruning.choosing import take_best_first
from gpuforest.kernels.cpu.pruning.rebuilding import rebuild
from gpuforest.kernels.cpu.threads import map_on_threads
from gpuforest.kernels.layout import Job, Trees

_TREES_PER_TRIAL = 32
_TRIAL_EXTRA_DEPTH = 2  # beyond that of a balanced tree
_FLOOR_SHARES = 0.6, 0.2, 0.05, 0.0  # of the trials' weakest split, in each round


class _Grown(NamedTuple):
    job: Job
    trees: Trees
    gains: np.ndarray  # (nodes,)
    splits: np.ndarray  # (nodes,) whether best-first growth splits each
    is_full: np.ndarray  # (trees,) whether that gives `max_leaves`

    def cut_back(self, numbers: np.ndarray) -> Trees:
        """Some consecutive trees, with only the splits that best-first growth makes."""
        trees, start, stop = self.trees, numbers[0], numbers[-1] + 1
        splits = self.splits[trees.first_node[start] : trees.first_node[stop]]
        return rebuild(slice_trees(trees, start, stop), splits, self.job)


def grow_best_first(jobs: list[Job], device: Device) -> Trees:
    """The trees of all jobs, in order and on the host."""
    weakest = [_weakest_gain(grown) for grown in _grow([_trial(job) for job in jobs], device)]
    first_tree = np.cumsum([0, *(len(job.keys) for job in jobs)])
    waiting = {number: np.arange(len(job.keys)) for number, job in enumerate(jobs)}
    parts: list[Trees] = []
    places = []
    for share in _FLOOR_SHARES:
        floored = [_floored(jobs[number], pending, share * weakest[number]) for number, pending in waiting.items()]
        for number, grown in zip(list(waiting), _grow(floored, device), strict=True):
            pieces = np.array_split(np.arange(len(grown.is_full)), min(device.threads, len(grown.is_full)))
            parts += map_on_threads(grown.cut_back, pieces, device.threads)
            is_done = grown.is_full | (grown.job.limits.min_gain == jobs[number].limits.min_gain)
            places.append(first_tree[number] + waiting[number])
            waiting[number] = waiting[number][~is_done]
        if not (waiting := {number: pending for number, pending in waiting.items() if len(pending)}):
            break
    trees, last_attempt = join_trees(parts, device.threads), np.zeros(first_tree[-1], np.int64)
    np.maximum.at(last_attempt, np.concatenate(places), np.arange(len(trees.keys)))
    return trees if len(trees.keys) == len(last_attempt) else take_trees(trees, last_attempt)


def _floored(job: Job, numbers: np.ndarray | slice, floor: float, depth: float = math.inf) -> Job:
    limits = job.limits
    depth = min(depth, limits.max_depth, limits.max_leaves - 1)
    limits = limits._replace(max_depth=int(depth), min_gain=max(limits.min_gain, floor))
    return job._replace(limits=limits, keys=job.keys[numbers], weighting=job.weighting[numbers])


def _trial(job: Job) -> Job:
    depth = math.ceil(math.log2(job.limits.max_leaves)) + _TRIAL_EXTRA_DEPTH
    return _floored(job, slice(None, None, _TREES_PER_TRIAL), 0.0, depth)


def _grow(jobs: list[Job], device: Device) -> Iterator[_Grown]:
    on_gpu, gains = device.kernels.grow(jobs)
    whole, gains, start = Trees(*map(device.kernels.download, on_gpu)), device.kernels.download(gains), 0
    for job in jobs:
        stop = start + len(job.keys)
        trees, job_gains = slice_trees(whole, start, stop), gains[whole.first_node[start] : whole.first_node[stop]]
        splits = take_best_first(trees, job_gains, job.limits.max_leaves)
        n_splits = np.add.reduceat(splits, trees.first_node[:-1], dtype=np.int64)
        yield _Grown(job, trees, job_gains, splits, n_splits == job.limits.max_leaves - 1)
        start = stop


def _weakest_gain(grown: _Grown) -> float:
    """The least gain among a typical tree's splits, per unit of its weight; 0 if it runs out of splits."""
    trees = grown.trees
    least = np.minimum.reduceat(np.where(grown.splits, grown.gains, np.inf), trees.first_node[:-1])
    weights = np.add.reduceat(trees.leaf_weight, trees.first_leaf[:-1])
    return float(np.median(np.where(grown.is_full, least / weights, 0)))
