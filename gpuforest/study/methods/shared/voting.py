"""Methods whose forest predicts the response, and votes on the class itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpuforest.estimators import internals
from gpuforest.study.data.features import Features
from gpuforest.study.data.training import Training
from gpuforest.study.methods.shared.method import MrmrMethod, Plan
from gpuforest.study.methods.shared.predictors import Estimates, Predictor, point_band


@dataclass(eq=False)
class Voter(Predictor):
    votes = True

    def estimate(self, features: Features, alpha: float | None = None) -> Estimates:
        X = self.forest_input(features)
        predictions, calls, shares = internals.predict_with_vote(self.forest, X)
        band = self.forest.predict_quantiles(X, [alpha / 2, 1 - alpha / 2]) if alpha else point_band(predictions)
        return Estimates(predictions, calls, self.in_all_classes(shares), band)


class VotingMethod(MrmrMethod):
    predictor_type = Voter

    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        estimator.thresholds = training.thresholds[0].tolist()
        predictors = [Voter(estimator, genes, training.thresholds[0])]
        return Plan(estimator, X, training.responses[:, 0], np.arange(len(X)), lambda: predictors)
