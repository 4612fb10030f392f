"""Methods that predict responses only. The class is where the prediction falls."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gpuforest import explain
from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.io import TableError
from gpuforest.io.frames import name_some
from gpuforest.study.data.features import Features
from gpuforest.study.data.metrics import standard_deviation
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import Settings
from gpuforest.study.data.training import Training
from gpuforest.study.methods.shared.method import MrmrMethod, Plan
from gpuforest.study.methods.shared.predictors import Estimates, Predictor, normal_shares, point_band

# As SAURON-RF, which the baselines are set against.
BASELINE: dict[str, Any] = {"max_features": 1 / 3, "min_samples_leaf": 15}


@dataclass(eq=False)
class Regressor(Predictor):
    mix: np.ndarray  # each output's part in the response: one of several drugs, the doses of a curve, or a sign
    spread: float  # of the training responses

    def estimate(self, features: Features, alpha: float | None = None) -> Estimates:
        X = self.forest_input(features)
        outputs = self.forest.predict(X).reshape(len(X), -1)
        predictions = (outputs * self.mix).sum(axis=1)
        band, curves = point_band(predictions), None
        if alpha and hasattr(self.forest, "predict_quantiles"):
            quantiles = self.forest.predict_quantiles(X, [alpha / 2, 1 - alpha / 2]).reshape(len(X), -1, 2)
            band = np.sort((quantiles * self.mix[:, None]).sum(axis=1))
            curves = np.dstack([outputs, quantiles]) if self.gives_curves else None
        calls = level_of(predictions, self.thresholds)
        return Estimates(predictions, calls, normal_shares(predictions, self.spread, self.thresholds), band, curves)

    def contributions(self, features: Features) -> explain.Contributions:
        (baseline, values), shape = super().contributions(features), (len(features), len(self.genes), -1)
        return explain.Contributions(baseline.reshape(len(features), -1) @ self.mix, values.reshape(shape) @ self.mix)


class RegressingMethod(MrmrMethod):
    predictor_type = Regressor
    defaults = MrmrMethod.defaults | {"calls": "likeliest"}

    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        """For several drugs, one output each."""
        y = training.responses
        predictors = [
            Regressor(estimator, genes, thresholds, mix, standard_deviation(responses))
            for thresholds, mix, responses in zip(training.thresholds, np.eye(y.shape[1]), y.T, strict=True)
        ]
        return Plan(estimator, X, y if y.shape[1] > 1 else y[:, 0], np.arange(len(X)), lambda: predictors)


class LabelledMethod(RegressingMethod):
    """The trees vote on the user's labels, such as cancer types, and not on sensitivity."""

    reads = "labels"
    needs_every_drug = True

    def prepared(self, screen: Screen, settings: Settings) -> Self:
        if screen.labels is None or not len(screen.labels):
            raise ValueError(f"The method {self.name} needs each sample's class, such as its cancer type (--labels).")
        measured = screen.responses[screen.drugs].dropna(how="all").index
        if len(unlabelled := measured.difference(screen.labels.index)):
            raise TableError(f"The labels lack {len(unlabelled)} of the samples: {name_some(unlabelled)}.")
        return super().prepared(screen, settings)

    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        assert training.screen.labels is not None
        labels = training.screen.labels[training.features.ids[training.rows]].to_numpy(str)
        return super().plan(training, genes, X, estimator)._replace(fit_params={"labels": labels})
