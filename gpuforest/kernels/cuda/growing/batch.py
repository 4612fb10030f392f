"""Several jobs as one record of flat arrays, with a plan for each tree that says where its part of each starts."""

from typing import NamedTuple

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda.copying import upload
from gpuforest.kernels.layout import Array, Job, Values
from gpuforest.kernels.rules.draws import low_bits_for
from gpuforest.kernels.rules.scalars import int64

# The columns of `Batch.plans`.
(
    N_ROWS,
    N_FEATURES,
    LOW_BITS,
    N_DRAWS,
    MAX_FEATURES,
    MAX_DEPTH,
    MIN_SPLIT,
    MIN_LEAF,
    CODES_AT,
    ROW_CODES_AT,
    BY_ROW_BELOW,  # nodes smaller than this read the codes by row
    LEVELS_AT,
    FIRST_LEVEL_AT,
    ZOOM_OCTETS_AT,
    SINGLE_AT,
    DOUBLE_AT,
    IS_DOUBLE,
    FIRST_VALUE_AT,
    ROW_STEP,
    VALUE_ROWS_AT,
    ODDS_AT,  # -1 for equal chances
    TARGETS_AT,
    WEIGHT_MASK,  # 0 if all rows weigh the same, and one weight serves them all
    WEIGHTS_AT,
    CHANNELS_AT,
    KEY,
) = range(PLAN_SIZE := 26)
# The columns of `Batch.floors`. Gains are worked out unless `MIN_GAIN` is 0; a negative one is no limit.
MIN_LEAF_WEIGHT, MIN_GAIN = range(N_FLOORS := 2)

_SPARSE_NODE = 12  # with under one row in this many, a node is better served by whole rows


class Batch(NamedTuple):
    plans: Array  # (trees, PLAN_SIZE) int64
    floors: Array  # (trees, N_FLOORS) float64
    factors: Array  # (trees, channels)
    codes: Array  # these eight are the first job's; the plans give the distances to the other tables
    levels: Array
    first_level: Array
    zoom_octets: Array
    single: Array
    double: Array
    first_value: Array
    value_rows: Array
    odds: Array
    targets: Array
    row_weight: Array
    channels: Array
    n_targets: int
    n_channels: int
    n_quadratic: int
    score: int
    random_cuts: int  # as in `Limits`


def plan_of(batch: Batch, tree: int) -> Array:
    return batch.plans + int64(tree) * PLAN_SIZE


def distance(array: Array, origin: Array) -> int:
    """In items. A kernel reaches one array from a pointer to another, so tables need not be copied into one."""
    return (array.data.ptr - origin.data.ptr) // origin.itemsize


def per_tree(jobs: list[Job], values: list[object], dtype: type) -> np.ndarray:
    """Each job's value, for each of its trees."""
    return np.repeat(np.array(values, dtype), [len(job.keys) for job in jobs], axis=0)


class _Joined:
    """Arrays on their way into a single one."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._size = 0

    def add(self, array: np.ndarray) -> int:
        """Return where it will start."""
        self._parts.append(array.ravel())
        self._size += array.size
        return self._size - array.size

    def uploaded(self) -> Array:
        return upload(self._parts[0] if len(self._parts) == 1 else np.concatenate(self._parts))


def _plan_values(values: Values, origin: Values) -> tuple[int, ...]:
    return (
        *(distance(values.single, origin.single), distance(values.double, origin.double), len(values.double) > 0),
        *(distance(values.first, origin.first), values.row_step, distance(values.rows, origin.rows)),
    )


def pack(jobs: list[Job]) -> Batch:
    """The jobs must agree in the form of their channels and targets, and in `random_cuts`."""
    first, form = jobs[0].table, jobs[0].channels
    odds, targets, weights, channels = _Joined(), _Joined(), _Joined(), _Joined()
    plans = []
    for job in jobs:
        table, limits, values = job.table, job.limits, job.channels.values
        n_features, n_rows = table.codes.shape
        lines = slice(job.weighting.min(), job.weighting.max() + 1)
        plan = np.empty((len(job.keys), PLAN_SIZE), np.int64)
        plan[:, :WEIGHTS_AT] = (
            *(n_rows, n_features, low_bits_for(n_features), limits.n_draws),
            *(limits.max_features, limits.max_depth, limits.min_split, limits.min_leaf),
            *(distance(table.codes, first.codes), distance(table.codes_by_row, first.codes)),
            len(table.codes_by_row) // _SPARSE_NODE,
            *(distance(table.levels, first.levels), distance(table.first_level, first.first_level)),
            distance(table.zoom_octets, first.zoom_octets),
            *_plan_values(table.values, first.values),
            odds.add(job.odds) if len(job.odds) else -1,
            targets.add(job.targets),
            -1 if np.ptp(job.row_weight[lines]) else 0,
        )
        plan[:, WEIGHTS_AT] = weights.add(job.row_weight[lines]) + (job.weighting - lines.start) * int64(n_rows)
        plan[:, CHANNELS_AT] = channels.add(values) + np.arange(len(plan)) % len(values) * values[0].size
        plan[:, KEY] = job.keys.view(np.int64)
        plans.append(plan)

    floors = [(job.limits.min_leaf_weight, job.limits.min_gain or -bool(job.limits.max_leaves)) for job in jobs]
    return Batch(
        plans=upload(np.concatenate(plans)),
        floors=upload(per_tree(jobs, [*floors], np.float64)),
        factors=upload(per_tree(jobs, [job.channels.factors for job in jobs], np.float64)),
        codes=first.codes,
        levels=first.levels,
        first_level=first.first_level,
        zoom_octets=first.zoom_octets,
        single=first.values.single,
        double=first.values.double,
        first_value=first.values.first,
        value_rows=first.values.rows,
        odds=odds.uploaded() if any(len(job.odds) for job in jobs) else cp.empty(0),
        targets=targets.uploaded(),
        row_weight=weights.uploaded(),
        channels=channels.uploaded(),
        n_targets=jobs[0].targets.shape[1],
        n_channels=len(form.factors),
        n_quadratic=int(form.n_quadratic),
        score=form.score,
        random_cuts=int(jobs[0].limits.random_cuts),
    )
