"""From a description of a forest to the job that kernels grow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuforest.engine.criteria import ChannelMap, Criterion
from gpuforest.kernels.cpu.growing import count_draws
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

    @property
    def used_rows(self) -> np.ndarray | None:
        """The rows that have weight, or None if all have."""
        return None if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)


def make_job(recipe: Recipe, table: Table) -> tuple[Job, ChannelMap]:
    used = recipe.used_rows
    rows = slice(None) if used is None else used
    targets = np.require(recipe.targets[rows], np.float64, ["C", "W"])
    channels, mapping = recipe.criterion.channels(targets)
    limits = recipe.limits._replace(
        min_gain=recipe.criterion.in_channel_units(recipe.limits.min_gain, mapping)
    )
    with np.errstate(over="ignore"):
        keys = mix(mix(recipe.seed, 0), np.arange(recipe.trees.start, recipe.trees.stop))  # type: ignore[arg-type]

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
    return np.maximum(np.ldexp(weights, -np.frexp(weights.max())[1]), _LEAST_WEIGHT)


def _balance_bags(job: Job, classes: np.ndarray) -> Job:
    row_weight, counts = np.empty((len(job.keys), len(classes))), np.empty(len(classes), np.int32)
    for weights, key in zip(row_weight, job.keys, strict=True):
        count_draws(key, job.limits.n_draws, job.odds, counts)
        weights[:] = job.row_weight[0]
        for column in classes.T:
            weights[:] = _below_one(weights / np.maximum(np.bincount(column, counts), 1)[column])
    return job._replace(row_weight=row_weight, weighting=np.arange(len(job.keys), dtype=np.int32))
