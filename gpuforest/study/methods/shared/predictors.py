"""One drug's view of a fitted estimator, the same for every method. Responses and thresholds are signed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gpuforest import explain
from gpuforest.engine.arithmetic import ratio
from gpuforest.estimators import internals
from gpuforest.study.data.distribution import rounded_to_groups
from gpuforest.study.data.features import Features
from gpuforest.study.methods.ridge.model import RidgeInput


class Estimates(NamedTuple):
    """What a predictor says of some samples, before calibration."""

    predictions: np.ndarray
    calls: np.ndarray
    probabilities: np.ndarray  # (samples, classes), from resistant to sensitive; only sets are made of them
    band: np.ndarray  # (samples, 2): the interval that calibration widens or narrows
    curves: np.ndarray | None = None  # (samples, doses, 3): the prediction and such a band at each dose

    def take(self, rows: np.ndarray) -> "Estimates":
        return Estimates._make(None if values is None else values[rows] for values in self)

    def moved_to(self, predictions: np.ndarray) -> "Estimates":
        """The bands go along. A curve moves most at the doses where its band is widest."""
        shifts, curves = predictions - self.predictions, self.curves
        if curves is not None:
            widths = np.abs(curves[..., 2:] - curves[..., 1:2])
            curves = curves + shifts[:, None, None] * ratio(widths, widths.mean(axis=1, keepdims=True), 1)
        return self._replace(predictions=predictions, band=self.band + shifts[:, None], curves=curves)


@dataclass(eq=False)
class Predictor(ABC):
    """Its fields are what a model file holds of it."""

    forest: Any  # in a study, any scikit-learn estimator
    genes: pd.Index  # all that it reads
    thresholds: np.ndarray
    forest_importances: np.ndarray | None = field(default=None, kw_only=True)  # of the columns of `forest_input`
    gives_curves = False
    forest_share = 1.0  # of the prediction
    may_be_moved = False  # to the likelier side of a threshold. The papers' predictions stay as published
    votes = False  # on the class, apart from the prediction

    @property
    def n_classes(self) -> int:
        return len(self.thresholds) + 1

    @abstractmethod
    def estimate(self, features: Features, alpha: float | None = None) -> Estimates:
        """Without `alpha`, the band may be left at the prediction."""

    @property
    def forest_names(self) -> list[str]:
        return list(self.genes)

    def forest_input(self, features: Features) -> np.ndarray:
        return features.values(self.genes)

    @property
    def other_inputs(self) -> dict[str, float]:
        """What its contributions cover after the genes."""
        return {}

    def contributions(self, features: Features) -> explain.Contributions:
        """The parts of the prediction, by gene and then by other input. Only for our own forests."""
        return explain.contributions(self.forest, self.forest_input(features))

    def importances(self) -> np.ndarray | None:
        """Each gene's share of the predictions' variation, or None for an estimator that does not tell."""
        shares = self.forest_importances
        return None if shares is None or len(shares) < len(self.genes) else shares[: len(self.genes)]

    def lone_shares(self) -> np.ndarray | None:
        """The same if each gene varied on its own, as a faulty or missing value does."""
        return self.importances()

    def missing_share(self, is_missing: np.ndarray) -> np.ndarray:
        """The part of the `lone_shares` that each row lacks."""
        shares = self.lone_shares()
        return is_missing @ (shares / shares.sum()) if shares is not None and shares.any() else is_missing.mean(axis=1)

    def ridge_input(self, features: Features) -> RidgeInput:
        """Its genes with their scale, for a ridge that these samples are to teach."""
        return RidgeInput.of(Features(features.values(self.genes), features.ids, self.genes))

    def on_own_scale(self, training_responses: Any) -> Any:
        """These responses on the scale of its predictions and thresholds, which recalibrating changes."""
        return training_responses

    def pooled_forest(self) -> Any:
        """Our own forest, without what tells its training samples apart. Its bands still need rounded responses."""
        return internals.with_pooled_rows(self.forest, rounded_to_groups)

    def with_held_out(self, estimates: Estimates, y: np.ndarray, alpha: float) -> tuple[Self, Estimates]:
        """Itself and these cross-fitted estimates of its training samples, once it has learnt what it can from them."""
        return self, estimates

    def in_all_classes(self, shares: np.ndarray) -> np.ndarray:
        """An estimator knows only the classes that it was shown."""
        padded = np.zeros((len(shares), self.n_classes))
        padded[:, self.forest.classes_] = shares
        return padded


def importances_of(estimator: Any) -> np.ndarray | None:
    return getattr(getattr(estimator, "classifier_", estimator), "feature_importances_", None)


def point_band(predictions: np.ndarray) -> np.ndarray:
    return np.repeat(predictions[:, None], 2, axis=1)


def normal_shares(means: np.ndarray, spread: float, thresholds: np.ndarray) -> np.ndarray:
    """(rows, classes): how a normal distribution around each mean falls into the classes."""
    gaps = thresholds[::-1] - means[:, None]
    below = ndtr(gaps / spread) if spread else (gaps > 0).astype(float)
    return -np.diff(below, prepend=1, append=0)


def contributions_within(bounds: np.ndarray, baseline: np.ndarray, values: np.ndarray) -> explain.Contributions:
    """Those of a prediction that is clipped to `bounds`. All its parts shrink alike."""
    total = values.sum(axis=1)
    allowed = np.clip(total, bounds[0] - baseline, bounds[1] - baseline)
    return explain.Contributions(baseline, values * ratio(allowed, total, 1)[:, None])
