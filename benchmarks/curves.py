"""Predicted curves on CCLE: how often the band and the IC50's interval hold on held-out lines."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, read_responses
from gpuforest.pharma import ic
from gpuforest.study import fit_panel, predict_curves

_FOLDS = 5
_PAIR = ["sample", "drug"]


def _show_coverage(curves: pd.DataFrame, summaries: pd.DataFrame, points: pd.DataFrame) -> None:
    both = curves.merge(points, on=[*_PAIR, "dose"])
    is_held = both.assign(held=both["response"].between(both["lower"], both["upper"])).groupby(_PAIR)["held"].all()
    by_drug = is_held.groupby("drug").mean()
    print(f"Whole curves in their band: {is_held.mean():.1%} of {len(is_held):,}", end=" ")
    print(f"({by_drug.min():.1%} to {by_drug.max():.1%} by drug)")
    print(f"Mean width: {(both['upper'] - both['lower']).mean():.0f} points of activity")
    measured = -points.pivot(index=_PAIR, columns="dose", values="response").loc[is_held.index] / 100
    truth, predicted = ic(measured.columns, measured), summaries.set_index(_PAIR).loc[is_held.index]
    is_outside = (np.nan_to_num(truth, nan=np.inf) > predicted["ic50_upper"]) | (truth < predicted["ic50_lower"])
    print(f"Measured IC50s in their interval: {1 - is_outside.mean():.1%}")
    is_bound = predicted["ic50_bound"] == "at_least"
    print(f"IC50s above the doses: {is_bound.mean():.1%}, of which {np.isnan(truth[is_bound]).mean():.1%} truly are")
    errors = np.abs(np.log(predicted["ic50"] / truth)[predicted["ic50_bound"] == ""])
    print(f"Where both curves reach it, the median error is {np.exp(errors.median()):.1f}-fold")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.curves", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ccle/")
    folder = parser.parse_args().folder / "ccle"
    X = pd.read_csv(folder / "expression.csv.gz", index_col=0)
    measured = read_responses(folder / "dose_response.csv.gz", "low", response_column="activity_median")
    assert isinstance(measured, DoseResponses)
    folds, curves, summaries = np.random.default_rng(0).permutation(len(X)) % _FOLDS, [], []
    for fold in range(_FOLDS):
        panel = fit_panel(X[folds != fold], measured, measure="low", method="functional_rf")
        curves.append(predict_curves(panel, X[folds == fold]))
        summaries.append(panel.predict(X[folds == fold]))
    _show_coverage(pd.concat(curves), pd.concat(summaries), measured.points)


if __name__ == "__main__":
    main()
