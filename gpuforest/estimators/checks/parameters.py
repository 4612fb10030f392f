"""Checking the parameters that all forests share, and turning them into the engine's limits."""

import functools
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
from sklearn.utils import check_random_state

from gpuforest.engine.arrays import to_host
from gpuforest.engine.growing.jobs import MAX_ROWS
from gpuforest.estimators.options import DeviceName
from gpuforest.kernels.layout import Limits

MAX_TREES = 10**7


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def refuse(name: str, value: Any, expected: str) -> ValueError:
    return ValueError(f"{name} must be {expected}, not {value!r}.")


def choice(name: str, value: Any, options: Collection[Any]) -> Any:
    if not (value is None or isinstance(value, str | bool | np.bool_)) or value not in options:
        raise refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def count(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not (_is_count(value) and least <= value <= most):
        bounds = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise refuse(name, value, f"an integer {bounds}")
    return int(value)


def number(name: str, value: Any, most: float = math.inf) -> float:
    if not (_is_number(value) and 0 <= value <= most and math.isfinite(value)):
        bounds = f"from 0 to {most}" if most < math.inf else "of at least 0"
        raise refuse(name, value, f"a finite number {bounds}")
    return float(value)


def open_share(name: str, value: Any, alternatives: str = "") -> float:
    if not (_is_number(value) and 0 < value < 1):
        raise refuse(name, value, f"{alternatives}a share above 0 and below 1")
    return float(value)


def levels(name: str, value: Any) -> np.ndarray:
    """One level gives an array without axes."""
    try:
        given = np.asarray(to_host(value), np.float64)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.ndim > 1 or not given.size or not ((given >= 0) & (given <= 1)).all():
        raise refuse(name, value, "a level or a list of levels from 0 to 1")
    return given


def _draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


_seed_of_number = functools.lru_cache(_draw_seed)  # a study starts thousands of forests from one number


def seed(random_state: Any) -> int:
    try:
        return _seed_of_number(random_state) if type(random_state) is int else _draw_seed(random_state)
    except ValueError as error:
        expected = "None, an integer from 0 to 2**32 - 1 or a numpy.random.RandomState"
        raise refuse("random_state", random_state, expected) from error


def _count_or_share(name: str, value: Any, least: int, whole: int) -> int:
    if _is_count(value) and value >= least:
        return min(int(value), MAX_ROWS)
    # Whoever writes 1.0 for a count that may be 1 does not mean all the rows.
    if not _is_count(value) and _is_number(value) and 0 < value <= 1 and value != least:
        return max(least, math.ceil(value * whole))
    raise refuse(name, value, f"an integer of at least {least}, or a share of the rows between 0 and 1")


def _max_features(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(1, int(math.sqrt(n_features) if value == "sqrt" else math.log2(n_features)))
    if _is_count(value) and value >= 1:
        return min(int(value), n_features)
    if _is_number(value) and 0 < value <= 1:
        return max(1, int(value * n_features))
    raise refuse("max_features", value, "'sqrt', 'log2', None, a positive integer or a share above 0 and at most 1")


def _n_draws(forest: Any, n_rows: int, total_weight: float) -> int:
    size = forest.max_samples
    if not choice("bootstrap", forest.bootstrap, (True, False)):
        if size is not None or forest.oob_score:
            raise ValueError(f"{'oob_score' if size is None else 'max_samples'} needs bootstrap=True.")
        return 0
    if size is None:
        return n_rows
    if _is_count(size):
        return count("max_samples", size, 1, MAX_ROWS)
    if not (_is_number(size) and 0 < size * total_weight <= MAX_ROWS):
        raise refuse("max_samples", size, f"None, or a count or share that gives 1 to {MAX_ROWS:,} draws")
    if size * total_weight < 2 <= size * n_rows:
        raise ValueError(
            f"max_samples={size} is a share of the total sample weight, {total_weight:g}, so each tree would "
            "get one row. Give max_samples as a number of rows."
        )
    return max(1, int(size * total_weight))


def tree_limits(forest: Any, n_rows: int, n_features: int, total_weight: float) -> Limits:
    """Read a forest's parameters as scikit-learn does."""
    min_leaf = _count_or_share("min_samples_leaf", forest.min_samples_leaf, 1, n_rows)
    depth = MAX_ROWS if forest.max_depth is None else count("max_depth", forest.max_depth, 1)
    return Limits(
        n_draws=_n_draws(forest, n_rows, total_weight),
        max_features=_max_features(forest.max_features, n_features),
        max_depth=min(depth, MAX_ROWS),
        min_split=max(2 * min_leaf, _count_or_share("min_samples_split", forest.min_samples_split, 2, n_rows)),
        min_leaf=min_leaf,
        min_leaf_weight=number("min_weight_fraction_leaf", forest.min_weight_fraction_leaf, 0.5),
        min_gain=number("min_impurity_decrease", forest.min_impurity_decrease),
    )


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and not (_is_count(n_jobs) and n_jobs != 0):
        raise refuse("n_jobs", n_jobs, "None or an integer other than 0")


def check_running_options(forest: Any) -> None:
    choice("device", forest.device, get_args(DeviceName))
    check_n_jobs(forest.n_jobs)
    if not callable(forest.oob_score):
        choice("oob_score", forest.oob_score, (True, False))
    if not isinstance(forest.verbose, bool | np.bool_):
        count("verbose", forest.verbose, 0)
