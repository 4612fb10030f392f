"""A user's scikit-learn estimator as a method of a study."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier

from gpuforest.study.data.features import Features
from gpuforest.study.data.metrics import standard_deviation
from gpuforest.study.data.training import Training
from gpuforest.study.methods.shared.method import Candidate, MrmrMethod, Plan, parameters_of
from gpuforest.study.methods.shared.predictors import Estimates, Predictor, point_band
from gpuforest.study.methods.shared.regressing import Regressor


@dataclass(eq=False)
class Classifier(Predictor):
    """An estimator of classes only. The response is the mean of the classes' means."""

    class_means: np.ndarray
    votes = True

    def estimate(self, features: Features, alpha: float | None = None) -> Estimates:
        X = self.forest_input(features)
        if hasattr(self.forest, "predict_proba"):
            shares = self.in_all_classes(self.forest.predict_proba(X))
        else:
            shares = np.eye(self.n_classes)[self.forest.predict(X)]
        predictions = (shares * self.class_means).sum(axis=1)
        return Estimates(predictions, shares.argmax(axis=1), shares, point_band(predictions))


class Comparator(MrmrMethod):
    is_ours = False

    @classmethod
    def of(cls, name: str, estimator: Any) -> "Comparator":
        return cls(name, partial(_copy_with, clone(estimator)), "")

    def select_genes(self, training: Training, count: int) -> np.ndarray:
        n_genes = len(training.features.genes)
        return np.arange(n_genes) if count >= n_genes else super().select_genes(training, count)

    def estimator_for(self, training: Training, candidate: Candidate, device: str, n_jobs: int | None) -> Any:
        estimator = self.new_estimator(**parameters_of(candidate))
        unset = [name for name, value in estimator.get_params().items() if value is None]
        # A resumed study must repeat it.
        return estimator.set_params(**{name: training.seed for name in unset if name.endswith("random_state")})

    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        y, thresholds, measure = training.responses[:, 0], training.thresholds[0], training.screen.measure
        predictor: Predictor
        if is_classifier(estimator):
            targets = training.classes()
            estimator = estimator if np.ptp(targets) else DummyClassifier()  # many classifiers refuse a single class
            sums, sizes = (np.bincount(targets, weights, len(thresholds) + 1) for weights in (y, None))
            predictor = Classifier(estimator, genes, thresholds, sums / sizes.clip(1))
        else:  # it learns the responses as the user gave them, since it may need them positive, or rising with a gene
            targets = measure.signed(y)
            predictor = Regressor(estimator, genes, thresholds, np.array([measure.sign]), standard_deviation(y))
        return Plan(estimator, X, targets, np.arange(len(X)), lambda: [predictor])


def _copy_with(estimator: Any, /, **parameters: Any) -> Any:
    """A parameter may itself be an estimator, such as a pipeline's step, which no two fits may share."""
    return clone(estimator).set_params(**{name: clone(value, safe=False) for name, value in parameters.items()})
