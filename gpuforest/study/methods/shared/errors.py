"""The distribution of a model's errors, which stands in for a forest's quantiles and votes before calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.study.data.arrays import rounded_to_bits
from gpuforest.study.methods.shared.predictors import Estimates

_KNOTS, _BANDWIDTH, _LEAST_BANDWIDTH_ROWS, _LEAST_SPREAD = 21, 0.1, 20, 0.05
# Dividing by a class's size to the power 0 is best for accuracy, and 1 for balanced accuracy. MCC peaks between.
_PRIOR_ROWS, _PRIOR_POWER = 5, 2 / 3


def class_weights(sizes: np.ndarray) -> np.ndarray:
    """What the classes' probabilities are multiplied by, to favour the smaller ones."""
    return rounded_to_bits((sizes > 0) / (sizes + _PRIOR_ROWS) ** _PRIOR_POWER)


@dataclass(frozen=True, eq=False)
class ErrorDistribution:
    spreads: np.ndarray  # (2, knots): predictions, and the mean absolute error near each
    errors: np.ndarray  # over their spread, sorted
    class_weights: np.ndarray

    @classmethod
    def of(cls, predictions: np.ndarray, y: np.ndarray, thresholds: np.ndarray) -> Self:
        """From predictions by models that had not seen these responses."""
        levels, sizes, n_rows = np.linspace(0, 1, _KNOTS), np.abs(y - predictions), len(y)
        order = predictions.argsort(kind="stable")
        ranks, bandwidth = (np.arange(n_rows) + 0.5) / n_rows, max(_BANDWIDTH, _LEAST_BANDWIDTH_ROWS / n_rows)
        nearness = np.exp(-0.5 * ((levels[:, None] - ranks) / bandwidth) ** 2)
        means = np.maximum(nearness @ sizes[order] / nearness.sum(axis=1), _LEAST_SPREAD * sizes.mean() or 1)
        spreads = np.stack([np.interp(levels, ranks, predictions[order]), rounded_to_bits(means)])
        weights = class_weights(np.bincount(level_of(y, thresholds), minlength=len(thresholds) + 1))
        return cls(spreads, np.sort((y - predictions) / np.interp(predictions, *spreads)), weights)

    def estimates(self, predictions: np.ndarray, thresholds: np.ndarray, alpha: float | None) -> Estimates:
        """The probabilities are weighted towards the smaller classes, as a weighted forest's votes are."""
        spreads = np.interp(predictions, *self.spreads)
        gaps = (thresholds[::-1] - predictions[:, None]) / spreads[:, None]
        counts = -np.diff(np.searchsorted(self.errors, gaps), prepend=len(self.errors), append=0)
        weighted = (counts + 1e-6) * self.class_weights
        probabilities = weighted / weighted.sum(axis=1, keepdims=True)
        half_widths = spreads * (np.quantile(np.abs(self.errors), 1 - alpha) if alpha else 0)
        band = np.column_stack([predictions - half_widths, predictions + half_widths])
        return Estimates(predictions, probabilities.argmax(axis=1), probabilities, band)
