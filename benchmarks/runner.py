"""Running a case for all of its contenders."""

import statistics
import sys
from dataclasses import replace

from benchmarks import worker
from benchmarks.cases import Case
from benchmarks.contenders import OURS, PEERS, Contender
from benchmarks.machine import Machine
from benchmarks.operations import FIT, PREDICT
from benchmarks.results import Result
from benchmarks.workloads import Data


def run_case(case: Case, machine: Machine, scale: float) -> tuple[str, list[Result]]:
    """A description of the case, and its rows."""
    if case.make is None:
        return "skipped, as it needs --data", []
    data = case.make(case.size.scaled(scale))
    trees = max(2, round(case.settings.trees * scale))
    case = replace(case, settings=replace(case.settings, trees=trees, threads=machine.threads))
    results = []
    for contender in (*OURS, *(PEERS[name] for name in case.peers)):
        if contender in machine.contenders:
            print(f"{case.name}: {contender.label}", file=sys.stderr)
            results += _run_contender(case, contender, data)
    order = [operation.name for operation in case.operations]
    return _describe(case, data), sorted(results, key=lambda result: order.index(result.operation))


def _run_contender(case: Case, contender: type[Contender], data: Data) -> list[Result]:
    seeded = (replace(case, settings=replace(case.settings, seed=seed)) for seed in range(case.seeds))
    by_seed = [worker.measure(one, contender, data) for one in seeded]
    results = {rows[0].operation: _pool_seeds(rows) for rows in zip(*by_seed, strict=False)}
    if predicted := results.get(PREDICT.name):  # a fit is judged by its predictions
        score = {name: getattr(predicted, name) for name in ("metric", "score", "score_spread")}
        results[FIT.name] = replace(results[FIT.name], **score)
    return list(results.values())


def _pool_seeds(rows: tuple[Result, ...]) -> Result:
    if unfinished := [row for row in rows if not row.runs]:
        return unfinished[0]
    best = min(rows, key=lambda row: row.seconds)
    if len(rows) > 1 and best.metric:
        scores = [row.score for row in rows]
        return replace(best, score=statistics.fmean(scores), score_spread=statistics.stdev(scores))
    return best


def _describe(case: Case, data: Data) -> str:
    (rows, features), settings = data.X.shape, case.settings
    return (
        f"{rows:,} rows of {features:,} {data.X.dtype} features, {settings.trees} trees, "
        f"leaf size {settings.leaf_size}, {settings.features_per_split(data)} features per split, "
        f"{len(data.X_test):,} test rows" + f", {case.seeds} seeds" * (case.seeds > 1)
    )
