"""Several jobs packed into single arrays. Rows are numbered through the whole batch."""

from typing import NamedTuple

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda.runtime import free_memory
from gpuforest.kernels.layout import Array, Job
from gpuforest.kernels.rules.draws import low_bits_for

# The columns of `Batch.plans`.
(
    FIRST_ROW,
    N_ROWS,
    FIRST_CODE,
    FIRST_FEATURE,
    N_FEATURES,
    LOW_BITS,
    N_DRAWS,
    FIRST_ODDS,  # -1 for equal chances
    MAX_FEATURES,
    MAX_DEPTH,
    MIN_SPLIT,
    MIN_LEAF,
    WEIGHTING,
    VERSION,  # of the channels
) = range(14)
# The columns of `Batch.floors`.
MIN_LEAF_WEIGHT, MIN_GAIN = range(2)

_MOST_BYTES = 2**34  # which also keeps a batch's nodes and members countable in 31 bits


class Batch(NamedTuple):
    plans: Array  # (trees, 14) int64
    floors: Array  # (trees, 2) float64
    keys: Array
    factors: Array  # (trees, channels)
    codes: Array  # flat
    codes_by_row: Array  # flat; empty unless every table has it
    bounds: Array
    first_bin: Array
    channels: Array  # (versions, rows, channels)
    terms: Array
    n_quadratic: int
    score: int
    odds: Array
    row_weight: Array  # (weightings, rows)
    targets: Array


def bytes_per_tree(job: Job) -> int:
    """A generous estimate of the memory that growing one tree takes."""
    _, n_rows, n_channels = job.channels.values.shape
    most_leaves = n_rows // job.limits.min_leaf + 1
    return n_rows * (56 + 20 * n_channels) + most_leaves * (360 + 8 * job.targets.shape[1])


def batch_budget() -> int:
    return min(free_memory() * 3 // 4, _MOST_BYTES)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else cp.concatenate(arrays)


def _uploaded(arrays: list[np.ndarray]) -> Array:
    return cp.asarray(arrays[0] if len(arrays) == 1 else np.concatenate(arrays))


def _side_by_side(arrays: list[np.ndarray]) -> Array:
    """Join (versions, rows, ...) arrays by rows. A job with fewer versions than another repeats its own."""
    most = max(map(len, arrays))
    padded = [array if len(array) == most else np.resize(array, (most, *array.shape[1:])) for array in arrays]
    return cp.asarray(np.concatenate(padded, axis=1))


def _starts(sizes: list[int]) -> list[int]:
    return np.cumsum([0, *sizes]).tolist()


def pack(jobs: list[Job]) -> Batch:
    """The jobs must agree in the form of their channels and targets."""
    tables = {id(job.table): job.table for job in jobs}
    first_code = dict(zip(tables, _starts([table.codes.size for table in tables.values()]), strict=False))
    first_feature = dict(zip(tables, _starts([len(table.codes) for table in tables.values()]), strict=False))
    first_bound = _starts([len(table.bounds) for table in tables.values()])
    first_row, first_odds = (_starts([len(job.targets) for job in jobs]), _starts([len(job.odds) for job in jobs]))
    lines = [np.unique(job.weighting, return_inverse=True) for job in jobs]

    plans = []
    for number, job in enumerate(jobs):
        (n_features, n_rows), limits = job.table.codes.shape, job.limits
        where = first_row[number], n_rows, first_code[id(job.table)], first_feature[id(job.table)], n_features
        draws = low_bits_for(n_features), limits.n_draws, first_odds[number] if len(job.odds) else -1
        plans.append((*where, *draws, limits.max_features, limits.max_depth, limits.min_split, limits.min_leaf, 0, 0))

    n_trees = [len(job.keys) for job in jobs]
    tree_plans = np.repeat(np.array(plans, np.int64), n_trees, axis=0)
    tree_plans[:, WEIGHTING] = np.concatenate([line for _, line in lines])
    tree_plans[:, VERSION] = np.concatenate([np.arange(len(job.keys)) % len(job.channels.values) for job in jobs])
    floors = np.array([(job.limits.min_leaf_weight, job.limits.min_gain) for job in jobs], np.float64)
    by_row = [table.codes_by_row.ravel() for table in tables.values()]
    return Batch(
        plans=cp.asarray(tree_plans),
        floors=cp.asarray(np.repeat(floors, n_trees, axis=0)),
        keys=_uploaded([job.keys for job in jobs]),
        factors=cp.asarray(np.repeat([job.channels.factors for job in jobs], n_trees, axis=0)),
        codes=_joined([table.codes.ravel() for table in tables.values()]),
        codes_by_row=_joined(by_row) if all(map(len, by_row)) else by_row[0][:0],
        bounds=_joined([table.bounds for table in tables.values()]),
        first_bin=_joined(
            [table.first_bin + first for table, first in zip(tables.values(), first_bound, strict=False)]
        ),
        channels=_side_by_side([job.channels.values for job in jobs]),
        terms=cp.asarray(jobs[0].channels.terms),
        n_quadratic=jobs[0].channels.n_quadratic,
        score=jobs[0].channels.score,
        odds=_uploaded([job.odds for job in jobs]),
        row_weight=_side_by_side([job.row_weight[used] for job, (used, _) in zip(jobs, lines, strict=True)]),
        targets=_uploaded([job.targets for job in jobs]),
    )
