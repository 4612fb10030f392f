"""The calls that are timed on a fitted forest, and how their answers are scored."""

import copy
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from benchmarks.contenders import Contender
from benchmarks.workloads import Data
from gpuforest.conformal import ConformalClassifier, ConformalRegressor

_LEVELS = [0.05, 0.5, 0.95]
Score = tuple[str, float]  # a metric's name and its value


class Trial(NamedTuple):
    forest: Contender
    data: Data
    path: Path  # for the saved model

    def calibration_rows(self) -> tuple[np.ndarray, np.ndarray]:
        return self.data.X_test[::2], self.data.y_test[::2]

    def new_rows(self) -> tuple[np.ndarray, np.ndarray]:
        return self.data.X_test[1::2], self.data.y_test[1::2]


@dataclass(frozen=True)
class Operation:
    name: str
    run: Callable[[Trial], Any]
    score: Callable[[Trial, Any], Score] | None = None
    needs: str = "fit"  # contenders without this method sit out
    prepare: Callable[[Trial], None] | None = None  # before each run, untimed


def _fit(trial: Trial) -> None:
    trial.forest.model = trial.forest.fit(trial.data)


def _drop_model(trial: Trial) -> None:
    trial.forest.model = None


def _predict(trial: Trial) -> np.ndarray:
    return trial.forest.predict(trial.data.X_test)


def _score_predictions(trial: Trial, predicted: np.ndarray) -> Score:
    if trial.data.has_classes:
        return "correct", accuracy_score(trial.data.y_test, predicted)
    return "R²", r2_score(trial.data.y_test, predicted, multioutput="variance_weighted")


def _predict_row(trial: Trial) -> np.ndarray:
    return trial.forest.predict(trial.data.X_test[:1])


def _quantiles(trial: Trial) -> np.ndarray:
    return trial.forest.predict_quantiles(trial.data.X_test, _LEVELS)


def _score_quantiles(trial: Trial, quantiles: np.ndarray) -> Score:
    return _coverage(trial.data.y_test, quantiles)


def _forest_weights(trial: Trial) -> Any:
    return trial.forest.forest_weights(trial.data.X_test)


def _score_weights(trial: Trial, weights: Any) -> Score:
    return _score_predictions(trial, weights @ trial.data.y)


def _intervals(trial: Trial) -> np.ndarray:
    conformal = ConformalRegressor(trial.forest).calibrate(*trial.calibration_rows())
    return conformal.predict_interval(trial.new_rows()[0])


def _score_intervals(trial: Trial, intervals: np.ndarray) -> Score:
    return _coverage(trial.new_rows()[1], intervals)


def _coverage(y: np.ndarray, bounds: np.ndarray) -> Score:
    return "covered", np.mean((bounds[:, 0] <= y) & (y <= bounds[:, -1]))


def _sets(trial: Trial) -> np.ndarray:
    conformal = ConformalClassifier(trial.forest.model).calibrate(*trial.calibration_rows())
    return conformal.predict_set(trial.new_rows()[0])


def _score_sets(trial: Trial, sets: np.ndarray) -> Score:
    return "covered", sets[np.arange(len(sets)), trial.new_rows()[1]].mean()


def _save(trial: Trial) -> None:
    trial.forest.save(trial.path)


def _delete_file(trial: Trial) -> None:
    shutil.rmtree(trial.path, ignore_errors=True)  # YDF saves a folder
    trial.path.unlink(missing_ok=True)


def _file_size(trial: Trial, _: None) -> Score:
    files = trial.path.iterdir() if trial.path.is_dir() else [trial.path]
    return "file MB", sum(file.stat().st_size for file in files) / 1e6


def _load(trial: Trial) -> Trial:
    loaded = trial._replace(forest=copy.copy(trial.forest))
    loaded.forest.model = trial.forest.load(trial.path)
    _predict_row(loaded)  # some libraries put off work until the first prediction
    return loaded


def _score_loaded(_: Trial, loaded: Trial) -> Score:
    return _score_predictions(loaded, _predict(loaded))


FIT = Operation("fit", _fit, prepare=_drop_model)
PREDICT = Operation("predict", _predict, _score_predictions)
PREDICT_ROW = Operation("predict one row", _predict_row)
QUANTILES = Operation("quantiles", _quantiles, _score_quantiles, needs="predict_quantiles")
WEIGHTS = Operation("forest weights", _forest_weights, _score_weights, needs="forest_weights")
INTERVALS = Operation("conformal intervals", _intervals, _score_intervals, needs="predict_quantiles")
SETS = Operation("conformal sets", _sets, _score_sets)
SAVE = Operation("save", _save, _file_size, prepare=_delete_file)
LOAD = Operation("load", _load, _score_loaded)
