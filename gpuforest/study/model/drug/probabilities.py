"""From a prediction to the probability of each class, as held-out samples showed it. Responses are signed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_NORMAL_SLOPE = 1.7  # at which a logistic curve follows normal errors
_PRIOR, _PRIOR_WEIGHTS = np.array([0, _NORMAL_SLOPE, _NORMAL_SLOPE]), np.array([0.3, 2, 2])
_LEAST_SLOPE = 0.02
_BASE_RATE_SAMPLES = 2  # imagined ones, which pull a small screen towards its share of each class
_CLEAR_GAIN = 7.5  # in log-likelihood, which chance gives an offset once in 10,000 drugs
_FAR = 50  # spreads from a threshold


@dataclass(frozen=True, eq=False)
class ProbabilityCurve:
    """For each threshold, a logistic curve in the prediction's distance from it, with a slope for each side."""

    thresholds: np.ndarray
    spread: float  # the root mean square of the held-out errors, which is the unit of distance
    coefficients: np.ndarray  # (thresholds, 3): the offset, and the slopes below and above the threshold
    least: float  # the smallest probability that so many samples can show

    @classmethod
    def of(cls, predictions: np.ndarray, y: np.ndarray, thresholds: np.ndarray, n_patients: int, centred: bool) -> Self:
        """A `centred` curve gives one half at the threshold, unless the samples clearly speak against that."""
        unit = np.abs(np.r_[y - predictions, thresholds[0] - y]).max() or 1.0
        spread = float(unit * max(np.sqrt(np.mean(((y - predictions) / unit) ** 2)), 1e-6))
        coefficients = []
        for threshold in thresholds:
            terms, is_below = _terms(threshold - predictions, spread), y < threshold
            shares = (n_patients * is_below + _BASE_RATE_SAMPLES * is_below.mean()) / (n_patients + _BASE_RATE_SAMPLES)
            fitted, loss = _logistic_fit(terms, shares, n_patients, has_offset=True)
            if centred:
                without_offset, loss_without_offset = _logistic_fit(terms, shares, n_patients, has_offset=False)
                fitted = fitted if loss_without_offset - loss > _CLEAR_GAIN else without_offset
            coefficients.append(fitted)
        return cls(thresholds, spread, np.array(coefficients), 0.5 / (n_patients + 1))

    @property
    def has_offset(self) -> bool:
        return bool(self.coefficients[0, 0])

    def probabilities(self, predictions: np.ndarray, narrowing: np.ndarray | float = 1) -> np.ndarray:
        """(samples, classes), from resistant to sensitive. The errors are `narrowing` times their usual size."""
        below = np.empty((len(predictions), len(self.thresholds)))
        for column, (threshold, coefficients) in enumerate(zip(self.thresholds, self.coefficients, strict=True)):
            logits = (_terms(threshold - predictions, self.spread) * coefficients).sum(axis=1) / narrowing
            shares = 0.5 + (1 - 2 * self.least) * (expit(logits) - 0.5)
            below[:, column] = np.where(logits > 0, shares, np.minimum(shares, np.nextafter(0.5, 0)))  # a tie resists
        return np.diff(np.maximum.accumulate(below, axis=1), prepend=0, append=1)[:, ::-1]

    def agreeing(self, predictions: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The nearest predictions that lie on the likelier side of each threshold. Only an offset moves any.

        A mean can lie on the other side: below a top dose, for one, at which nine in ten responses are piled.
        """
        n_below = (probabilities[:, :0:-1].cumsum(axis=1) < 0.5).sum(axis=1)
        least, most = np.r_[-np.inf, self.thresholds], np.r_[np.nextafter(self.thresholds, -np.inf), np.inf]
        return predictions.clip(least[n_below], most[n_below]) if self.coefficients[:, 0].any() else predictions


def _terms(gaps: np.ndarray, spread: float) -> np.ndarray:
    distances = gaps / spread
    return np.column_stack([np.ones(len(gaps)), distances.clip(0, _FAR), distances.clip(-_FAR, 0)])


def _logistic_fit(terms: np.ndarray, shares: np.ndarray, count: int, has_offset: bool) -> tuple[np.ndarray, float]:
    """The likeliest coefficients under the prior, if the rows are worth `count` independent ones; and their loss."""

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = terms @ coefficients, _PRIOR_WEIGHTS * (coefficients - _PRIOR)
        value = count * np.mean(np.logaddexp(0, logits) - shares * logits) + pull @ (coefficients - _PRIOR) / 2
        return value, count * (expit(logits) - shares) @ terms / len(terms) + pull

    bounds = [(None, None) if has_offset else (0, 0), (_LEAST_SLOPE, None), (_LEAST_SLOPE, None)]
    optimum = minimize(loss, _PRIOR, jac=True, method="L-BFGS-B", bounds=bounds)
    return optimum.x.round(2), optimum.fun  # rounded, so that the last bits from BLAS decide nothing
