"""The conformal result files, which MORGOTH and SAURON-RF's pipeline share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuforest.conformal import ConformalClassifier, ConformalRegressor
from gpuforest.estimators import JointForest
from gpuforest.legacy.config import Config, Tool
from gpuforest.legacy.samples import Samples

_SCORES = ("true_class", "mondrian", "summation")


@dataclass(frozen=True)
class _Votes:
    """The forest's vote shares, with 0 for the classes that its training samples lack."""

    forest: JointForest
    classes_: np.ndarray

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict_proba(X) @ (self.forest.classes_[:, None] == self.classes_)


class ConformalColumns:
    def __init__(self, config: Config, classes: np.ndarray) -> None:
        self._classes, self._morgoth = classes, config.tool == Tool.MORGOTH
        self.alpha = config.number("error_rate")
        if not 0 < self.alpha < 1:
            raise config.refuse("error_rate", "but must lie between 0 and 1, such as 0.1 for 90% coverage")
        self._score: Any = config.choice("score_classification", _SCORES, "summation" if self._morgoth else None, [""])
        self._heading = f"conformal_prediction_{int((1 - self.alpha) * 100)}_quantile"

    def intervals(self, forest: JointForest, calibration: Samples, test: Samples) -> dict[str, Any]:
        calibrated = ConformalRegressor(forest, self.alpha).calibrate(calibration.X, calibration.y)
        lower, upper = calibrated.predict_interval(test.X).T
        raw_lower, raw_upper = forest.predict_quantiles(test.X, [self.alpha / 2, 1 - self.alpha / 2]).T
        return {
            f"{self._heading}_lower": lower,
            f"{self._heading}_upper": upper,
            "quantile_lower": raw_lower,
            "quantile_upper": raw_upper,
            "actual": test.y,
            "actual_in_interval": (lower <= test.y) & (test.y <= upper),
            "plain_rf": forest.predict(test.X),
        }

    def sets(self, forest: JointForest, calibration: Samples, test: Samples) -> dict[str, Any]:
        votes = _Votes(forest, self._classes)
        calibrated = ConformalClassifier(votes, self.alpha, self._score).calibrate(calibration.X, calibration.labels)
        shares, kept = votes.predict_proba(test.X), calibrated.predict_set(test.X)
        merits = self._ranks(shares, votes, calibration) if self._score == "mondrian" else shares
        orders = np.argsort(-merits, axis=1, kind="stable")
        sets = [self._classes[order[inside[order]]].tolist() for order, inside in zip(orders, kept, strict=True)]
        predicted = forest.predict_class(test.X)
        return {
            "predicted": predicted,
            self._heading: [str(members if self._morgoth else list(map(str, members))) for members in sets],
            "actual": test.labels,
            "outcome": np.char.add(np.where(predicted == test.labels, "T", "F"), predicted.astype(str)),
            f"outcome_after_{self._heading}": list(map(self._outcome, sets, predicted, test.labels)),
            **{f"score{label}": column for label, column in zip(self._classes, shares.T, strict=True)},
        }

    def _ranks(self, shares: np.ndarray, votes: _Votes, calibration: Samples) -> np.ndarray:
        """The part of each class's calibration samples that got no more of its votes than the sample does."""
        by_class = zip(votes.predict_proba(calibration.X).T, self._classes, strict=True)
        peers = [np.sort(column[calibration.labels == label]) for column, label in by_class]
        pairs = zip(peers, shares.T, strict=True)
        return np.column_stack([np.searchsorted(seen, new, "right") / max(len(seen), 1) for seen, new in pairs])

    def _outcome(self, members: list[int], predicted: int, actual: int) -> str:
        if len(members) == len(self._classes):
            return "NaN"
        if not members:
            return "empty"
        if actual in members:
            return f"T{predicted if self._morgoth else actual}"
        return f"F{predicted}"
