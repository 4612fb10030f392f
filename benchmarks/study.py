"""Whole commands on GDSC2 and on synthetic screens of ten times its size: their time, memory and files.

targets   fit, study and predict with the method auto, beside a loop of scikit-learn's RidgeCV (the default)
morgoth   a tuned study, beside the time that scikit-learn needs for as many forests
growth    fit with ten times the samples, genes or drugs, and predict 10,000 samples by 1,500 drugs
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestRegressor

from benchmarks.machine import find_machine
from benchmarks.processes import COMMAND, ROOT, Cost, run_python
from benchmarks.timing import timed
from gpuforest.pharma.mrmr import select_mrmr
from gpuforest.study import Study
from gpuforest.study.data.splits import FOLDS

_SAMPLED_FORESTS = 24
_RIDGE_LOOP = """
import sys, numpy, pandas
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X, Y = pandas.read_csv(sys.argv[1], index_col=0).align(pandas.read_csv(sys.argv[2], index_col=0), "inner", axis=0)
for y in Y.to_numpy().T:
    rows = ~numpy.isnan(y)
    make_pipeline(StandardScaler(), RidgeCV(numpy.logspace(1, 6, 21))).fit(X.to_numpy()[rows], y[rows])
"""
_SHAPES = (1_000, 6_000, 15), (10_000, 6_000, 15), (1_000, 60_000, 15), (1_000, 6_000, 150), (1_000, 6_000, 1_500)


def _run(label: str | None, *arguments: object, code: str = COMMAND, source: Path = ROOT, runs: int = 1) -> Cost:
    """The quickest of some runs of a whole process, with gpuforest from the folder `source`."""
    costs = [run_python(code, *arguments, source=source) for _ in range(runs)]
    if label:
        print("{:<50} {:7.2f} s {:7.1f} s of CPU {:6,.0f} MB".format(label, *min(costs)), flush=True)
    return min(costs)


def _show_size(path: Path) -> None:
    print(f"{path.name:<50} {path.stat().st_size / 1e6:7.1f} MB", flush=True)


def _targets(given: argparse.Namespace, features: Path, responses: Path, folder: Path) -> None:
    tables = "--features", features, "--responses", responses, "--measure", "ln_ic50", "--device", given.device
    pd.read_csv(features, nrows=1).to_csv(one := folder / "one.csv", index=False)

    def fit_and_predict(name: str, source: Path, runs: int) -> list[Cost]:
        model = folder / f"{name}.gpf"
        predict = "predict", model, "--device", given.device, "--out", folder / "predictions.csv", "--features"
        _run(None, "fit", *tables, "--drugs", "Irinotecan", "--out", model, source=source)  # compiles the kernels
        for table in one, features:
            _run(None, *predict, table, source=source)
        costs = [
            _run(f"{name}: fit", "fit", *tables, "--out", model, source=source, runs=runs),
            _run(f"{name}: predict one sample", *predict, one, source=source, runs=runs + 1),
            _run(f"{name}: predict all samples", *predict, features, source=source, runs=runs),
        ]
        _show_size(model)
        return costs

    _run("--help", "--help", runs=5)
    ours = fit_and_predict("model", ROOT, 2)
    _show_size(folder / "model.gpf.training")
    ridges = _run("a loop of RidgeCV", features, responses, code=_RIDGE_LOOP)
    _run(None, "study", *tables, "--drugs", "Irinotecan", "--out", folder / "compiling")
    study = _run("study", "study", *tables, "--out", folder / "study")
    ranking = "--by", "selectivity", "--out", folder / "ranked.csv"
    _run("prioritize all samples", "prioritize", folder / "model.gpf", "--features", features, *ranking)
    print(f"fit leads RidgeCV by {ridges.seconds / ours[0].seconds:.2f}")
    print(f"study takes {study.seconds / ours[0].seconds:.2f} times as long as fit")
    if given.release:
        theirs = fit_and_predict("release", given.release.resolve(), 1)
        shares = (cost.seconds / other.seconds for cost, other in zip(ours, theirs, strict=True))
        print("Of the release's time, fit takes {:.2f}, and predict {:.2f} and {:.2f}".format(*shares))


def _fit_peer(X: np.ndarray, y: np.ndarray, threads: int) -> None:
    RandomForestRegressor(500, max_features="sqrt", min_samples_leaf=10, max_depth=20, n_jobs=threads).fit(X, y)


def _morgoth(given: argparse.Namespace, features: Path, responses: Path, folder: Path) -> None:
    """scikit-learn only fits, on one response and without weights, for folds of drugs spread over the table."""
    line = "study", "--features", features, "--responses", responses, "--measure", "ln_ic50", "--method", "morgoth"
    _run(None, *line, "--device", given.device, "--drugs", "Irinotecan", "--trees", 2, "--out", folder / "compiling")
    _run("morgoth, 2 trees on one thread", *line, "--trees", 2, "--jobs", 1, "--out", folder / "small")
    tuned = _run("study --method morgoth", *line, "--device", given.device, "--out", folder / "morgoth").seconds
    study, threads, random = Study.load(folder / "morgoth"), find_machine([]).threads, np.random.default_rng(0)
    n_forests = FOLDS * len(study.tuning) + len(study.metrics)

    X, Y = (pd.read_csv(path, index_col=0) for path in (features, responses))
    drugs, folds = study.metrics.iloc[np.linspace(0, len(study.metrics) - 1, _SAMPLED_FORESTS).astype(int)], []
    for drug, training in zip(drugs["drug"], drugs["training"], strict=True):
        measured = Y[drug].dropna().index.intersection(X.index)
        ids = random.choice(measured, round(training * (FOLDS - 1) / FOLDS), replace=False)
        table, y = X.loc[ids].to_numpy(), Y.loc[ids, drug].to_numpy()
        folds.append((table[:, select_mrmr(table, y, 50)], y))
    with Parallel(threads) as parallel:
        parallel(delayed(_fit_peer)(*fold, 1) for fold in folds[:threads])  # starts the processes
        in_processes = timed(parallel, (delayed(_fit_peer)(*fold, 1) for fold in folds))[0]
    on_threads = timed(lambda: [_fit_peer(*fold, threads) for fold in folds])[0]
    for way, seconds in {"a forest in each process": in_processes, "each forest on all threads": on_threads}.items():
        print(f"scikit-learn, {way}: {seconds * n_forests / len(folds) / tuned:.1f} times as long for {n_forests:,}")


def _write_screen(n_samples: int, n_genes: int, n_drugs: int, folder: Path) -> None:
    """Genes and drugs that follow 30 hidden programmes. Each drug lacks 2% of the samples."""
    random, ids = np.random.default_rng(0), pd.Index([f"S{row}" for row in range(n_samples)], name="sample")
    hidden = random.normal(size=(n_samples, 30)) / 30**0.5
    X, Y = (hidden @ random.normal(size=(30, n)) + random.normal(size=(n_samples, n)) for n in (n_genes, n_drugs))
    features = pd.DataFrame(X.astype(np.float32), ids).add_prefix("G")
    (features if n_genes < 10 * n_samples else features.T.rename_axis("gene")).to_parquet(folder / "features.parquet")
    pd.DataFrame(np.where(random.random(Y.shape) < 0.02, np.nan, Y), ids).add_prefix("D").to_csv(folder / "drugs.csv")


def _growth(given: argparse.Namespace, _features: Path, _responses: Path, folder: Path) -> None:
    model, common = folder / "model.gpf", ("--features", folder / "features.parquet", "--device", given.device)
    fit = "fit", *common, "--responses", folder / "drugs.csv", "--measure", "low", "--out", model
    _write_screen(*_SHAPES[0], folder)
    _run(None, *fit)  # compiles the kernels
    for shape in _SHAPES:
        _write_screen(*shape, folder)
        _run("fit {:,} samples, {:,} genes, {:,} drugs".format(*shape), *fit)
        _show_size(model)
    for n_samples in 1, 10_000:
        _write_screen(n_samples, _SHAPES[-1][1], 1, folder)
        _run(f"predict {n_samples:,} samples with the last", "predict", model, *common, "--out", folder / "p.csv")
    _show_size(folder / "p.csv")


def main() -> None:
    parts = {"targets": _targets, "morgoth": _morgoth, "growth": _growth}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds gdsc/")
    parser.add_argument("--only", choices=parts, default="targets")
    parser.add_argument("--release", type=Path, help="a folder with another release's source, to fit and predict too")
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)  # each process takes gpuforest from its working folder
    print(find_machine([]).hardware)
    tables = (given.data.resolve() / "gdsc" / f"{name}.csv.gz" for name in ("expression", "gdsc2_ln_ic50"))
    with tempfile.TemporaryDirectory() as folder:
        parts[given.only](given, *tables, Path(folder))


if __name__ == "__main__":
    main()
