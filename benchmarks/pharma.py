"""Times mRMR and `gpuforest curves`, and compares fitted curves with GDSC's.

python -m benchmarks.pharma --data FOLDER
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.processes import COMMAND, run_python
from benchmarks.screen import simulated_screen
from benchmarks.timing import timed, wants_another_run
from benchmarks.workloads import Size, latent
from gpuforest import RandomForestRegressor
from gpuforest.engine.devices import choose_device
from gpuforest.io import write_table
from gpuforest.pharma import ReliefFSelector, ic50_threshold, pam_thresholds, select_mrmr


def best_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    times = [timed(function, *arguments)[0] for _ in range(2)]  # the first may compile
    while wants_another_run(times, budget_seconds=2):
        times.append(timed(function, *arguments)[0])
    return min(times)


def mrmr_against_the_genome_fit() -> None:
    data, threads = latent(Size(1000, 17_000, 0)), choose_device("cpu", None).threads
    forest = RandomForestRegressor(500, max_features="sqrt", min_samples_leaf=5, random_state=0, device="cpu")
    for X in data.X, data.X.astype(np.float64):
        fit = best_seconds(forest.fit, X, data.y)
        selection = best_seconds(partial(select_mrmr, threads=threads), X, data.y, 50)
        print(
            f"mRMR, 50 of 17,000 genes, {X.dtype}, {threads} threads: {selection:.3f} s, "
            f"{selection / fit:.3f} of the genome fit's {fit:.2f} s (target: at most 0.2)"
        )


def steps_of_a_study(folder: Path) -> None:
    genes = pd.read_csv(folder / "gdsc" / "expression.csv.gz", index_col=0)
    responses = pd.read_csv(folder / "gdsc" / "gdsc2_ln_ic50.csv.gz", index_col=0)
    X, y = genes.to_numpy(), responses["Irinotecan"].reindex(genes.index).to_numpy()
    rows = np.flatnonzero(~np.isnan(y))[:600]
    values = np.random.default_rng(0).beta(0.5, 0.3, 200_000)
    steps = {
        "mRMR, 50 of 6,163 genes, 600 rows, 1 thread": partial(select_mrmr, X, y[rows], 50, rows=rows),
        "ReliefF, the same table": partial(ReliefFSelector().fit, X[rows], y[rows]),
        "IC50 threshold of one drug": partial(ic50_threshold, y),
        "PAM, 2 classes, 200,000 values": partial(pam_thresholds, values),
        "PAM, 3 classes, 200,000 values": partial(pam_thresholds, values, 3),
    }
    for name, step in steps.items():
        print(f"{name}: {1000 * best_seconds(step):.1f} ms")


def run_curves(name: str, plates: Path, out: Path) -> pd.DataFrame:
    seconds = run_python(COMMAND, "curves", plates, "--out", out).seconds
    curves = pd.read_csv(out / "curves.csv", dtype={"drug": str})
    print(f"gpuforest curves, {name}, {len(curves):,} curves: {seconds:.1f} s")
    return curves


def real_plates(folder: Path, scratch: Path) -> None:
    curves = run_curves("GDSC's example plates", folder / "gdsc_raw" / "plates.csv.gz", scratch)
    published = pd.read_csv(folder / "gdsc_raw" / "published_fits.csv.gz").rename(columns={"cosmic_id": "sample"})
    both = curves.merge(published, on=["sample", "drug_id"], suffixes=("", "_published"))
    for name, drug in both.groupby("drug_published"):
        ic50, auc = (drug[column].corr(drug[f"{column}_published"], "spearman") for column in ("ln_ic50", "auc"))
        print(f"  {name}, Spearman with the published fits: ln IC50 {ic50:.3f}, AUC {auc:.3f}")


def simulated_plates(scratch: Path) -> None:
    wells, truth = simulated_screen(960, 250)
    write_table(wells, scratch / "plates.csv")
    curves = run_curves(f"{len(wells):,} simulated wells", scratch / "plates.csv", scratch)
    both = curves.merge(truth, left_on=["sample", "drug_id"], right_on=["COSMIC_ID", "DRUG_ID"])
    print(f"  median error of ln IC50: {(both['ln_ic50_x'] - both['ln_ic50_y']).abs().median():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds gdsc/ and gdsc_raw/")
    folder = parser.parse_args().data
    mrmr_against_the_genome_fit()
    with tempfile.TemporaryDirectory() as scratch:
        if folder:
            steps_of_a_study(folder)
            real_plates(folder, Path(scratch))
        simulated_plates(Path(scratch))


if __name__ == "__main__":
    main()
