"""The functional random forest, which learns whole dose-response curves."""

from typing import Any, Self

import numpy as np
import pandas as pd

from gpuforest.estimators import presets
from gpuforest.estimators.curves.curve_costs import DIVERGENCES
from gpuforest.study.data.curves import dose_shares
from gpuforest.study.data.metrics import standard_deviation
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import Settings
from gpuforest.study.data.training import Training
from gpuforest.study.methods.shared.method import Plan
from gpuforest.study.methods.shared.regressing import RegressingMethod, Regressor


class CurveRegressor(Regressor):
    gives_curves = True


class CurveMethod(RegressingMethod):
    predictor_type = CurveRegressor

    def prepared(self, screen: Screen, settings: Settings) -> Self:
        if not screen.curves:
            raise ValueError(f"The method {self.name} needs a long table of responses with a column of doses.")
        return super().prepared(screen, settings)

    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        curves, samples = training.screen.curves[training.drugs[0]], training.features.ids[training.response_rows]
        estimator.doses, spread = curves.doses, standard_deviation(training.responses)
        predictors = [CurveRegressor(estimator, genes, training.thresholds[0], dose_shares(curves.doses), spread)]
        extra = {"sd": curves.sd.loc[samples].to_numpy()} if estimator.criterion in DIVERGENCES else {}
        y = training.screen.measure.signed(curves.values.loc[samples].to_numpy())
        return Plan(estimator, X, y, np.arange(len(X)), lambda: predictors, extra)


METHOD = CurveMethod(
    "functional_rf", presets.functional_rf, "predicts a whole curve, and gives its mean over log dose."
)
