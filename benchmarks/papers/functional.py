"""The functional forest against plain forests, on the paper's synthetic curves, CCLE and HMS-LINCS."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from benchmarks import ccle
from benchmarks.papers.tables import Record, parse_options, show
from gpuforest import FunctionalForest, RandomForestRegressor, fit_together, presets
from gpuforest.conformal import ConformalBand, ConformalRegressor
from gpuforest.datasets import make_curves
from gpuforest.estimators.curves.curve_costs import DIVERGENCES, IMPURITY_OF
from gpuforest.pharma import CurveFeatures, auc

_FOLDS = KFold(5, shuffle=True, random_state=0)
_CCLE = {"n_estimators": 150, "max_features": 10, "min_samples_leaf": 10, "random_state": 0}
# Leaves of 10 distinct rows cannot part five clusters of 12, so only nodes of up to 10 rows are left whole.
_SYNTHETIC = _CCLE | {"n_estimators": 50, "min_samples_leaf": 1, "min_samples_split": 11}
_PAPERS_DRUGS = ["Erlotinib", "Nilotinib", "PD-0325901"]


def _held_out(predict: Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]], n_rows: int) -> dict[str, Any]:
    """Each of `predict(train, test)`'s answers for all rows, by cross-validation."""
    folds = list(_FOLDS.split(np.arange(n_rows)))
    answers, back = [predict(*fold) for fold in folds], np.argsort(np.concatenate([test for _, test in folds]))
    return {name: np.concatenate([answer[name] for answer in answers])[back] for name in answers[0]}


def _forest_per_dose(X: np.ndarray, curves: np.ndarray, X_new: np.ndarray, settings: Record) -> np.ndarray:
    forests = [RandomForestRegressor(**settings | {"random_state": dose}) for dose in range(curves.shape[1])]
    fit_together(forests, [X] * len(forests), list(curves.T))
    return np.column_stack([forest.predict(X_new) for forest in forests])


def _synthetic(noise: float, seed: int) -> Iterator[Record]:
    data = make_curves(noise=noise, seed=seed)

    def predict(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
        X, curves, X_new = data.features[train], data.curves[train], data.features[test]
        together = {
            "functional": presets.functional_rf(doses=data.doses, **_SYNTHETIC),
            "functional, smooth=False": FunctionalForest(doses=data.doses, **_SYNTHETIC),
            "scikit-learn, multi-output": ensemble.RandomForestRegressor(**_SYNTHETIC),
        }
        by_method = {name: forest.fit(X, curves).predict(X_new) for name, forest in together.items()}
        by_method["the true curves"] = data.true_curves[test]
        return {"a forest per dose": _forest_per_dose(X, curves, X_new, _SYNTHETIC)} | by_method

    for method, predicted in _held_out(predict, len(data.curves)).items():
        yield {
            "case": f"{noise:.0%} noise",
            "unit": seed,
            "method": method,
            "NMAE": np.abs(predicted - data.curves).mean() / np.ptp(data.curves),
            "MAE from the true curve": np.abs(predicted - data.true_curves).mean(),
        }


def _auc_scores(predicted: np.ndarray, truth: np.ndarray) -> Record:
    errors = predicted - truth
    return {"r": np.corrcoef(predicted, truth)[0, 1], "MAE": np.abs(errors).mean(), "bias": errors.mean()}


def _ccle_auc(folder: Path, drug: str) -> Iterator[Record]:
    X, doses, curves, _ = ccle.drug_curves(folder, drug)
    areas = auc(doses, curves)

    def predict(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
        plain, peer = RandomForestRegressor(**_CCLE), ensemble.RandomForestRegressor(**_CCLE)
        forest = presets.functional_rf(doses=doses, random_state=0)
        ys, extras = [areas[train], curves[train]], [{}, {"summaries": areas[train]}]
        fit_together([plain, forest], [X[train]] * 2, ys, extras)
        by_method = {
            "plain forest on the AUC": plain.predict(X[test]),
            "FRFL: stored AUC": forest.predict_summaries(X[test]),
            "FRF: AUC of the curve": auc(doses, forest.predict(X[test])),
        }
        if drug in _PAPERS_DRUGS:
            by_method["scikit-learn, multi-output"] = auc(doses, peer.fit(X[train], curves[train]).predict(X[test]))
        return by_method

    for method, predicted in _held_out(predict, len(X)).items():
        scores = _auc_scores(predicted, areas)
        if not method.startswith("scikit-learn"):
            yield {"case": "all drugs", "unit": drug, "method": method} | scores
        if drug in _PAPERS_DRUGS:
            yield {"case": drug, "unit": drug, "method": method} | scores


def _ccle_criteria(folder: Path, drug: str) -> Iterator[Record]:
    X, doses, curves, sd = ccle.drug_curves(folder, drug)

    def predict(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
        forests = [presets.functional_rf(doses=doses, criterion=name, random_state=0) for name in IMPURITY_OF]
        extras = [{"sd": sd[train]} if name in DIVERGENCES else {} for name in IMPURITY_OF]
        fit_together(forests, [X[train]] * len(forests), [curves[train]] * len(forests), extras)
        return {forest.criterion: auc(doses, forest.predict(X[test])) for forest in forests}

    for method, predicted in _held_out(predict, len(X)).items():
        yield {"case": "three drugs", "unit": drug, "method": method} | _auc_scores(predicted, auc(doses, curves))


def _ccle_curves(folder: Path, drug: str) -> Iterator[Record]:
    X, doses, curves, _ = ccle.drug_curves(folder, drug)

    def predict(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
        forest = presets.functional_rf(doses=doses, random_state=0).fit(X[train], curves[train])
        per_dose = _forest_per_dose(X[train], curves[train], X[test], _CCLE)
        return {"a forest per dose": per_dose, "functional": forest.predict(X[test])}

    for method, predicted in _held_out(predict, len(X)).items():
        correlations = [np.corrcoef(pair)[0, 1] for pair in zip(predicted.T, curves.T, strict=True)]
        scores = {"r": np.mean(correlations), "MAE": np.abs(predicted - curves).mean()}
        yield {"case": "curves", "unit": drug, "method": method} | scores


def _ccle_bands(folder: Path, drug: str, seed: int) -> Iterator[Record]:
    X, doses, curves, _ = ccle.drug_curves(folder, drug)
    order = np.random.default_rng(seed).permutation(len(X))
    train, calibration, test = np.split(order, [len(X) // 2, len(X) * 3 // 4])
    forest = presets.functional_rf(doses=doses, random_state=0).fit(X[train], curves[train])
    for wrapper in ConformalRegressor, ConformalBand:
        band = wrapper(forest).calibrate(X[calibration], curves[calibration]).predict_interval(X[test])
        covered = ((band[..., 0] <= curves[test]) & (curves[test] <= band[..., 1])).all(axis=1)
        scores = {"whole curves covered": covered.mean(), "width": np.diff(band).mean()}
        yield {"case": "alpha 0.1", "unit": drug, "method": wrapper.__name__} | scores


def _lincs(folder: Path, protein: str) -> Iterator[Record]:
    """The study's viabilities are not in the table, so one protein's curve is predicted from the others'."""
    table = pd.read_csv(folder / "hms_lincs" / "rppa_median.csv.gz").query("time_h == 48")
    wide = table.set_index(["cell_line", "drug", "time_h", "dose_uM"]).unstack()
    wide = wide[wide[protein].notna().all(axis=1)]
    doses, curves, X = wide[protein].columns, wide[protein].to_numpy(), wide.drop(columns=protein, level=0).to_numpy()
    forest = partial(presets.functional_rf, doses=doses, **_SYNTHETIC)
    by_method = _held_out(
        lambda train, test: {"a forest per dose": _forest_per_dose(X[train], curves[train], X[test], _SYNTHETIC)},
        len(X),
    )
    for method, model in {
        "the mean curve": DummyRegressor(),
        "scikit-learn, multi-output": ensemble.RandomForestRegressor(**_SYNTHETIC),
        "functional, raw points": forest(),
        "functional, AUC and ICs": make_pipeline(CurveFeatures(doses), forest()),
        "functional, ICs": make_pipeline(CurveFeatures(doses, ["ic25", "ic50", "ic75"]), forest()),
    }.items():
        by_method[method] = cross_val_predict(model, X, curves, cv=_FOLDS)
    for method, predicted in by_method.items():
        by_line = pd.Series(np.abs(predicted - curves).mean(axis=1), wide.index).groupby("cell_line").mean()
        yield from ({"case": protein, "unit": line, "method": method, "MAE": error} for line, error in by_line.items())


def main() -> None:
    folder = parse_options("functional", __doc__, ["ccle", "gdsc", "hms_lincs"]).data
    drugs = ccle.drugs(folder)
    show("Synthetic curves", [_synthetic(noise, seed) for noise in (0, 0.05, 0.1, 0.2) for seed in range(5)])
    show("CCLE, AUC", [_ccle_auc(folder, drug) for drug in drugs])
    show("CCLE, criteria", [_ccle_criteria(folder, drug) for drug in _PAPERS_DRUGS])
    show("CCLE, curves", [_ccle_curves(folder, drug) for drug in drugs])
    show("CCLE, bands", [_ccle_bands(folder, drug, seed) for seed, drug in enumerate(drugs)])
    show("HMS-LINCS", [_lincs(folder, protein) for protein in ("cPARP", "p-Histone H3(S10)")])


if __name__ == "__main__":
    main()
