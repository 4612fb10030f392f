"""Rough times of work on either device, by which `device="auto"` chooses. No result depends on them."""

from collections.abc import Sequence
from math import log2
from typing import Any, NamedTuple

from gpuforest.engine.arrays import is_on_gpu
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.forest import Forest
from gpuforest.kernels.layout import Job, Limits

# Seconds on one thread of the CPU:
_BINNING = 12e-9  # a cell of the features
_SPLITTING = 1.7e-9  # a row, at one level of a tree, for one drawn feature
_ROUTING = 3e-9  # a row, at one level of a tree
_FEATURES_PER_SPLIT = 8  # the rest of a split takes as long as this many more features
_CHANNELS_PER_PASS = 7  # this many more channels take as long as the first

# The effort of a reading, in multiples of finding the rows' leaves:
MEMBERS_EFFORT = 3  # forest weights, or the quantiles of one output
PATHS_EFFORT = 3  # contributions and graphs
LEFT_OUT_ROW_EFFORT = 0.01  # the jackknife, for each training row and output

# Seconds on the GPU:
CUDA_START = 1.5  # importing CuPy, making a context and loading the kernels
_FIT_CALL = 2.5e-3
_FURTHER_TABLE = 0.3e-3
_READ_CALL = 0.3e-3
_COPYING = 1e-10  # a byte, to or from the host
_THREADS_PER_GPU = 100  # apart from all these, a GPU is as fast as this many threads
_RANDOM_CUTS_EFFORT = 4  # it tries them one feature at a time, with about this many times the instructions


class Estimate(NamedTuple):
    """Seconds that some work would take, once CUDA has started."""

    on_cpu: float
    on_gpu: float
    starts_on_gpu: bool = False  # some of its data are there, so CUDA has started

    @property
    def saving(self) -> float:
        return self.on_cpu - self.on_gpu


def tree_seconds(n_rows: int, n_channels: int, limits: Limits) -> float:
    """Growing one tree on one thread."""
    n_rows = min(n_rows, limits.n_draws or n_rows)
    n_leaves = min(n_rows / limits.min_leaf, 2 * limits.max_leaves or n_rows)  # a leaf is searched too
    levels = min(limits.max_depth, max(1, log2(n_leaves)))
    passes = 1 + (n_channels - 1) / _CHANNELS_PER_PASS
    return _SPLITTING * n_rows * levels * (limits.max_features + _FEATURES_PER_SPLIT) * passes


def estimate_growing(seconds: float, n_trees: int, n_tables: int, threads: int, random_cuts: bool = False) -> Estimate:
    """For trees that take one thread `seconds` in all. A thread grows whole trees."""
    effort = _RANDOM_CUTS_EFFORT if random_cuts else 1
    on_gpu = _FIT_CALL + _FURTHER_TABLE * (n_tables - 1) + effort * seconds / _THREADS_PER_GPU
    return Estimate(seconds / max(1, min(threads, n_trees)), on_gpu)


def estimate_jobs(jobs: Sequence[Job], threads: int) -> Estimate:
    """For features that are binned already."""
    seconds = sum(len(job.keys) * tree_seconds(len(job.targets), len(job.channels.factors), job.limits) for job in jobs)
    random_cuts = any(job.limits.random_cuts for job in jobs)
    return estimate_growing(seconds, sum(len(job.keys) for job in jobs), 1, threads, random_cuts)


def estimate_fit(recipes: Sequence[Recipe], threads: int) -> Estimate:
    tables = list({id(recipe.X): recipe.X for recipe in recipes}.values())
    binning, growing = _BINNING * sum(X.shape[0] * X.shape[1] for X in tables), 0.0
    for recipe in recipes:
        n_channels = sum(len(term.columns) for term in recipe.criterion.terms)
        growing += len(recipe.trees) * tree_seconds(len(recipe.targets), n_channels, recipe.limits)
    random_cuts = any(recipe.limits.random_cuts for recipe in recipes)
    trees = estimate_growing(growing, sum(len(recipe.trees) for recipe in recipes), len(tables), threads, random_cuts)
    return _with_copies(trees.on_cpu + binning / threads, trees.on_gpu + binning / _THREADS_PER_GPU, tables)


def estimate_reading(forest: Forest, X: Any, effort: float, threads: int) -> Estimate:
    """With the forest on both devices. `effort` is the work in multiples of finding the rows' leaves."""
    seconds = _ROUTING * effort * X.shape[0] * forest.n_trees * log2(1 + forest.n_nodes / forest.n_trees)
    return _with_copies(seconds / threads, _READ_CALL + seconds / _THREADS_PER_GPU, [X])


def copying_seconds(n_bytes: int) -> float:
    return _COPYING * n_bytes


def _with_copies(on_cpu: float, on_gpu: float, tables: Sequence[Any]) -> Estimate:
    """Each device must first fetch the tables that are on the other."""
    for X in tables:
        seconds = copying_seconds(X.shape[0] * X.shape[1] * X.dtype.itemsize)
        on_cpu, on_gpu = (on_cpu + seconds, on_gpu) if is_on_gpu(X) else (on_cpu, on_gpu + seconds)
    return Estimate(on_cpu, on_gpu, any(map(is_on_gpu, tables)))
