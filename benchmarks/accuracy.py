"""Score gpuforest beside scikit-learn's exact forests, over several seeds."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sklearn
from joblib import Memory, cpu_count
from sklearn.metrics import accuracy_score, r2_score, recall_score

from benchmarks import tables, workloads
from benchmarks.contenders import Contender, GpuforestCpu, ScikitLearn, Settings
from benchmarks.workloads import Data, Size

_METRICS = {"R²": r2_score, "correct": accuracy_score, "recall": recall_score}
_RARE_SHARE = 0.01


class Problem(NamedTuple):
    make: Callable[[], Data]
    settings: Settings | None = None  # None for scikit-learn's defaults


_SMOOTH = {
    "tails": Problem(partial(workloads.tails, Size(20_000, 10, 20_000)), Settings(10, all_features=True)),
    "drug": Problem(partial(workloads.latent, Size(600, 100, 2_000)), Settings(500)),
    "genome": Problem(partial(workloads.latent, Size(1_000, 17_000, 500)), Settings(50)),
    "panel": Problem(partial(workloads.latent, Size(10_000, 300, 10_000)), Settings(20)),
    "tall": Problem(partial(workloads.latent, Size(50_000, 50, 10_000)), Settings(8)),
    "tall-log-normal": Problem(partial(workloads.log_normal, Size(50_000, 50, 10_000)), Settings(8)),
}
_GROUPS = {
    "hard": {name: Problem(make) for name, make in tables.HARD.items()},
    "smooth": _SMOOTH,
    "unseen": {name: Problem(make) for name, make in tables.UNSEEN.items()},
}


def main() -> None:
    options = _parse_options()
    score_exact = Memory(options.cache and options.cache / sklearn.__version__, verbose=0).cache(_score)
    print("Means over the seeds, ± their standard deviation. The gap is followed by its standard error.")
    for group, problems in _GROUPS.items():
        chosen = [name for name in problems if not options.only or {group, name} & set(options.only)]
        if chosen:
            print(
                f"\n## {group}\n\n| table | training rows | score | scikit-learn | gpuforest | gap |\n"
                + "|---" * 6
                + "|"
            )
        for name in chosen:
            data = problems[name].make()
            settings = problems[name].settings or Settings(50, leaf_size=1, all_features=not data.has_classes)
            if options.poisson and (data.has_classes or data.y.min() < 0):
                continue
            settings = replace(
                settings, extra_trees=options.extra_trees, criterion="poisson" if options.poisson else None
            )
            seeded = [replace(settings, seed=seed, threads=options.jobs) for seed in range(options.seeds)]
            exact = np.array([score_exact(ScikitLearn, one, data) for one in seeded])
            ours = np.array([_score(GpuforestCpu, one, data) for one in seeded])
            print(f"| {name} | {len(data.y):,} | {_metric(data)} | {_compare(exact, ours)} |", flush=True)


def _metric(data: Data) -> str:
    """A forest that never names a rare class is nearly always correct, so such a class is scored by its recall."""
    if not data.has_classes:
        return "R²"
    return "recall" if data.y.max() == 1 and data.y.mean() < _RARE_SHARE else "correct"


def _score(contender: type[Contender], settings: Settings, data: Data) -> float:
    return _METRICS[_metric(data)](data.y_test, contender(settings).fit(data).predict(data.X_test))


def _compare(exact: np.ndarray, ours: np.ndarray) -> str:
    means = " | ".join(f"{scores.mean():.4f} ± {scores.std(ddof=1):.4f}" for scores in (exact, ours))
    error = np.sqrt((exact.var(ddof=1) + ours.var(ddof=1)) / len(ours))
    return f"{means} | {ours.mean() - exact.mean():+.4f} ± {error:.4f}"


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.accuracy",
        description=__doc__,
        epilog="groups and their tables:"
        + "".join(f"\n  {name}: {' '.join(group)}" for name, group in _GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    known = [*_GROUPS, *(name for group in _GROUPS.values() for name in group)]
    add = parser.add_argument
    add("--only", nargs="+", choices=known, metavar="NAME", help="groups or tables (default: all)")
    add("--extra-trees", action="store_true", help="in place of random forests")
    add("--poisson", action="store_true", help="that criterion, on the tables whose response is never negative")
    add("--seeds", type=int, default=5, metavar="N", help="forests per library and table (default: 5)")
    add("--jobs", type=int, default=cpu_count(), metavar="N", help="CPU threads (default: all cores)")
    add("--cache", type=Path, metavar="FOLDER", help="keeps scikit-learn's scores for the next run")
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("--seeds must be at least 2, to show their noise.")
    return options


if __name__ == "__main__":
    main()
