"""The method auto against that of another release, on the same splits of real drugs and of step-like signals."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gpuforest.study import run_study

_SCORES = ["pcc", "mcc", "width", "coverage", "set_coverage", "efficiency"]
_REPEATS, _FOLDS = 6, 5
_SIGNALS: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # of six standardised genes
    "one step": lambda Z: Z[0] > 0.5,
    "three steps": lambda Z: (Z[:3] > 0).sum(axis=0),
    "six steps": lambda Z: (Z > 0).sum(axis=0),
    "two genes together": lambda Z: (Z[0] > 0) & (Z[1] > 0),
    "either of three": lambda Z: (Z[:3] > 1).any(axis=0),
    "a band": lambda Z: np.abs(Z[0]) < 0.7,
}


def _step_like(genes: pd.DataFrame, noise: float, seed: int) -> pd.DataFrame:
    """Responses to real expression. `noise` is in standard deviations of the signal."""
    random, columns = np.random.default_rng(seed), {}
    for name, signal in _SIGNALS.items():
        for repeat in range(_REPEATS):
            chosen = genes.to_numpy().T[random.choice(genes.shape[1], 6, replace=False)]
            y = signal((chosen - np.median(chosen, axis=1, keepdims=True)) / chosen.std(axis=1, keepdims=True))
            columns[f"{name}: {repeat}"] = y / y.std() + random.normal(0, noise, len(y))
    return pd.DataFrame(columns, genes.index)


def _cases(data: Path, seed: int) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str]]:
    genes, ln_ic50 = (
        pd.read_csv(data / "gdsc" / f"{name}.csv.gz", index_col=0) for name in ("expression", "gdsc2_ln_ic50")
    )
    yield "GDSC2", genes, ln_ic50, "ln_ic50"
    yield "steps, 900 lines", genes, _step_like(genes, 0.7, seed), "low"
    yield "steps, 250 lines", genes[:250], _step_like(genes[:250], 0.5, seed), "low"


def _split(ids: pd.Index, seed: int) -> pd.Series:
    """Releases draw their own splits differently. Five seeds in a row test each line once."""
    is_test = np.random.default_rng(0).permutation(len(ids)) % _FOLDS == seed % _FOLDS
    return pd.Series(np.where(is_test, "test", "train"), ids)


def _measure(options: argparse.Namespace) -> pd.DataFrame:
    tables = [
        run_study(X, Y, measure=measure, split=_split(X.index, seed), seed=seed).metrics.assign(case=case, seed=seed)
        for seed in options.seeds
        for case, X, Y, measure in _cases(options.data, seed)
        if not options.only or options.only in case
    ]
    table = pd.concat(tables)
    table["mcc"] = table.get("mcc_balanced", table["mcc"])  # the calls of release 0.2.0 are the balanced ones
    return table[["case", "seed", "drug", *_SCORES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds gdsc/")
    parser.add_argument("--release", type=Path, help="a folder with that release's source, or its scores from --out")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(_FOLDS))
    parser.add_argument("--only", help="only the cases with this in their name")
    parser.add_argument("--out", type=Path, help="a CSV file for each drug's scores")
    options = parser.parse_args()
    ours = _measure(options)
    if options.out:
        ours.to_csv(options.out, index=False)
    if options.release is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        scores = options.release
        if scores.is_dir():
            line = [sys.executable, "-P", __file__, "--data", options.data, "--only", options.only or "", "--seeds"]
            line += [*map(str, options.seeds), "--out", scores := Path(folder, "scores.csv")]
            subprocess.run(line, env=os.environ | {"PYTHONPATH": str(options.release)}, check=True)
        theirs = pd.read_csv(scores)
    ours, theirs = (table.set_index(["case", "seed", "drug"]) for table in (ours, theirs))
    changes = (ours - theirs.reindex(ours.index)).groupby(["case", "drug"]).mean()
    pd.set_option("display.width", 200, "display.max_columns", 20)
    print("Means", ours.groupby("case").mean().round(3), sep="\n")
    print("Changes from the release", changes.groupby("case").mean().round(4), sep="\n")
    print("Their standard errors over drugs", changes.groupby("case").sem().round(4), sep="\n")
    steps = changes.drop("GDSC2", errors="ignore")
    print("By signal", steps.groupby(lambda key: f"{key[0]}, {key[1].partition(':')[0]}").mean().round(3), sep="\n")


if __name__ == "__main__":
    main()
