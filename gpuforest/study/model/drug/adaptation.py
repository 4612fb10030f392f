"""A predictor that a laboratory's own responses have moved onto its scale. Responses are signed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuforest import explain
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.features import Features
from gpuforest.study.methods.ridge.model import Ridge
from gpuforest.study.methods.shared.predictors import Estimates, Predictor, contributions_within, normal_shares


@dataclass(frozen=True, eq=False)
class Line:
    offset: float
    slope: float

    def __call__(self, values: Any) -> Any:
        return self.offset + self.slope * values


@dataclass(frozen=True, eq=False)
class Original:
    """A drug's model as it was fitted. Every recalibration starts from it."""

    predictor: Predictor
    distribution: Distribution
    spread: float  # of its held-out errors
    is_relative: bool


@dataclass(eq=False)
class Adapted(Predictor):
    """Its forest and genes are the original's. Its thresholds are on the laboratory's scale."""

    original: Original
    line: Line  # from the original's predictions to the laboratory's responses
    correction: Ridge | None  # what the laboratory's own features add
    scale: Line  # from the training responses to the laboratory's
    bounds: np.ndarray  # of the predictions
    spread: float  # of the held-out errors
    may_be_moved = True

    def __post_init__(self) -> None:
        predictor = self.original.predictor
        self.gives_curves, self.forest_share = predictor.gives_curves, predictor.forest_share

    def estimate(self, features: Features, alpha: float | None = None) -> Estimates:
        estimates = self.original.predictor.estimate(features, alpha)
        return self.at(
            self.line(estimates.predictions) + (self.correction.predict(features) if self.correction else 0), estimates
        )

    def at(self, predictions: np.ndarray, original: Estimates) -> Estimates:
        """The original's bands keep their shape. Its votes were for other classes, so normal errors stand in."""
        predictions = predictions.clip(*self.bounds)
        shares = normal_shares(predictions, self.spread, self.thresholds)
        return original.moved_to(predictions)._replace(calls=shares.argmax(axis=1), probabilities=shares)

    def contributions(self, features: Features) -> explain.Contributions:
        baseline, values = self.original.predictor.contributions(features)
        baseline, values = self.line(baseline), self.line.slope * values
        if self.correction:
            values[:, self.genes.get_indexer(self.correction.input.genes)] += self.correction.terms(features)
        return contributions_within(self.bounds, baseline, values)

    def on_own_scale(self, training_responses: Any) -> Any:
        return self.scale(training_responses)

    @property
    def forest_names(self) -> list[str]:
        return self.original.predictor.forest_names

    def forest_input(self, features: Features) -> np.ndarray:
        return self.original.predictor.forest_input(features)

    @property
    def other_inputs(self) -> dict[str, float]:
        return self.original.predictor.other_inputs

    def importances(self) -> np.ndarray | None:
        return self.original.predictor.importances()

    def lone_shares(self) -> np.ndarray | None:
        return self.original.predictor.lone_shares()

    def missing_share(self, is_missing: np.ndarray) -> np.ndarray:
        return self.original.predictor.missing_share(is_missing)
