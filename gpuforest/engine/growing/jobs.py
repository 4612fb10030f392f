"""From a description of a forest to the job that kernels grow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.engine.grown.criteria import ChannelMap, Criterion
from gpuforest.engine.grown.whitening import whiten
from gpuforest.kernels.cpu.growing.bootstrap import bag_counts
from gpuforest.kernels.layout import Job, Limits, Table
from gpuforest.kernels.rules.draws import mix

MAX_ROWS = 10**9  # also the most draws
MAX_FEATURES = 2**24
MAX_TARGETS = 2**15
MAX_RESPONSE = 1e290  # so that sums over rows and trees stay finite
_LEAST_WEIGHT = 2.0**-200


@dataclass(frozen=True, eq=False)
class Recipe:
    X: Any  # a NumPy, CuPy or CSC matrix, without infinities
    targets: np.ndarray  # (rows, columns) float64
    criterion: Criterion
    limits: Limits
    seed: int
    trees: range  # their numbers, which with the seed fix their draws
    max_bins: int = 255
    weights: np.ndarray | None = None  # rows of weight 0 take no part at all
    draw_by_weight: bool = False  # weights set the chance of a draw, instead of entering the sums
    balanced_classes: np.ndarray | None = None  # (rows, outputs) classes to give equal weight in each bag
    copies: np.ndarray | None = None  # (rows,) upsampling: each copy of a row is drawn and counted on its own
    keys: np.ndarray | None = None  # (trees,) uint64, in place of the keys that follow from the seed
    leaf_cost: float = 0.0  # what a further leaf must gain, per unit of the root's weight; see `pruning`

    @cached_property
    def used_rows(self) -> np.ndarray | None:
        """The rows that have weight, in order and with their copies, or None if that is each row once."""
        if self.copies is None and (self.weights is None or self.weights.all()):
            return None
        times = (1 if self.copies is None else self.copies) * (1 if self.weights is None else self.weights > 0)
        return np.repeat(np.arange(len(self.targets)), times)


def make_job(recipe: Recipe, table: Table) -> tuple[Job, ChannelMap]:
    used = recipe.used_rows
    rows = slice(None) if used is None else used
    targets = np.require(recipe.targets[rows], np.float64, ["C", "W"])
    channels, mapping = recipe.criterion.channels(recipe.targets, rows)
    limits = recipe.limits._replace(min_gain=recipe.criterion.in_channel_units(recipe.limits.min_gain, mapping))
    with np.errstate(over="ignore"):
        keys = mix(mix(recipe.seed, 0), np.arange(recipe.trees.start, recipe.trees.stop))  # type: ignore[arg-type]
    keys = keys if recipe.keys is None else recipe.keys  # type: ignore[assignment]

    weights = np.ones(len(targets)) if recipe.weights is None else _below_one(recipe.weights[rows])
    odds = np.empty(0)
    if recipe.draw_by_weight and limits.n_draws:
        odds = np.cumsum(weights) if np.ptp(weights) else odds
        weights = np.ones(len(targets))
    row_weight, weighting = weights[None], np.zeros(len(keys), np.int32)  # type: ignore[arg-type]
    job = Job(table, channels, limits, keys, odds, row_weight, weighting, targets)
    if recipe.balanced_classes is not None:
        job = _balance_bags(job, recipe.balanced_classes[rows])
    return job, mapping


def _below_one(weights: np.ndarray) -> np.ndarray:
    """An exact change of unit, with a floor that keeps every node's fixed-point scale finite."""
    return np.maximum(np.ldexp(weights, -binary_exponent(weights, axis=-1)[..., None]), _LEAST_WEIGHT)


def _balance_bags(job: Job, classes: np.ndarray) -> Job:
    counts = bag_counts(job)
    row_weight = np.broadcast_to(job.row_weight, counts.shape)
    for column in classes.T:
        drawn = counts @ sparse.csr_array((np.ones(len(column)), (np.arange(len(column)), column)))
        row_weight = _below_one(row_weight / np.maximum(drawn, 1)[:, column])
    return job._replace(row_weight=np.ascontiguousarray(row_weight), weighting=np.arange(len(counts), dtype=np.int32))


def take_trees(job: Job, start: int, stop: int) -> Job:
    """Some of a job's trees, ready for a kernel."""
    job = job._replace(keys=job.keys[start:stop], weighting=job.weighting[start:stop])
    channels = job.channels
    if not channels.n_whitened:
        return job
    values = whiten(channels.values[0], channels.n_whitened, bag_counts(job), job.row_weight[job.weighting])
    return job._replace(channels=channels._replace(values=values))
