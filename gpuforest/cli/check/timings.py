"""Timing both devices on the reference workloads, from host arrays to the result."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from gpuforest.engine.devices import describe_error, is_gpu_error, is_out_of_memory
from gpuforest.engine.placement.costs import estimate_fit
from gpuforest.estimators import RandomForestRegressor, internals


class Workload(NamedTuple):
    name: str
    rows: int
    features: int
    trees: int
    new_rows: int


class Timing(NamedTuple):
    """A workload as it was run. Times are by device, and a GPU that could not run it has none."""

    name: str
    rows: int
    features: int
    trees: int
    new_rows: int
    fit_seconds: dict[str, float]
    predict_seconds: dict[str, float]
    fault: str | None = None


_WORKLOADS = (
    Workload("drug", 600, 100, 500, 2_000),
    Workload("genome", 1_000, 17_000, 500, 1_000),
    Workload("panel", 100_000, 300, 500, 50_000),
    Workload("tall", 1_000_000, 50, 100, 50_000),
)
_MOST_FIT_SECONDS = 8  # on the CPU; beyond this, both devices grow fewer trees
_MOST_RUNS, _REPEAT_SECONDS = 5, 2
_N_FACTORS = 20


def time_workloads(threads: int) -> Iterator[Timing]:
    slowness = 1.0  # of this CPU, against the estimates
    for workload in _WORKLOADS:
        X, y, new = _make_data(workload)
        forest = RandomForestRegressor(
            workload.trees, max_features="sqrt", min_samples_leaf=5, random_state=0, n_jobs=threads
        )
        share = _MOST_FIT_SECONDS / (slowness * _expected_seconds(forest, X, y, threads))
        forest.n_estimators = max(1, int(workload.trees * min(1, share)))
        timing = _time_both(workload._replace(trees=forest.n_estimators), forest, X, y, new)
        slowness = timing.fit_seconds["cpu"] / _expected_seconds(forest, X, y, threads)
        yield timing


def _expected_seconds(forest: RandomForestRegressor, X: np.ndarray, y: np.ndarray, threads: int) -> float:
    return estimate_fit([internals.plan_fit(forest, X, y)], threads).on_cpu


def _time_both(
    workload: Workload, forest: RandomForestRegressor, X: np.ndarray, y: np.ndarray, new: np.ndarray
) -> Timing:
    timing = Timing(*workload, {}, {})

    def time_on(device: str) -> np.ndarray:
        forest.set_params(device=device)
        if device == "cuda":
            forest.fit(X, y)  # a new shape may compile more kernels
        timing.fit_seconds[device] = _best_time(partial(forest.fit, X, y))
        predicted = forest.predict(new)  # the first call also prepares the trees
        timing.predict_seconds[device] = _best_time(partial(forest.predict, new))
        return predicted

    expected = time_on("cpu")
    try:
        agrees = np.allclose(time_on("cuda"), expected, rtol=1e-9, atol=1e-9)
    except Exception as error:
        if is_out_of_memory(error):
            return timing
        if is_gpu_error(error):
            return timing._replace(fault=describe_error(error))
        raise
    return timing._replace(fault=None if agrees else "it differs from the CPU in its predictions")


def _best_time(run: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _REPEAT_SECONDS:
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    return min(times)


def _make_data(workload: Workload) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training features that share factors, as genes do, their noisy and non-linear response, and new features."""
    rng, n_rows = np.random.default_rng(0), workload.rows + workload.new_rows
    factors = rng.standard_normal((n_rows, _N_FACTORS), np.float32)
    loadings = rng.standard_normal((_N_FACTORS, workload.features), np.float32)
    X = factors @ (loadings * (rng.random(loadings.shape) < 0.1))
    X += 0.5 * rng.standard_normal(X.shape, np.float32)
    strong, weak, gated, gate, periodic = factors.T[:5]
    y = strong + 0.7 * weak + 0.5 * gated * (gate > 0) + 0.5 * np.sin(2 * periodic) + 0.6 * rng.standard_normal(n_rows)
    return X[: workload.rows], y[: workload.rows], X[workload.rows :]
