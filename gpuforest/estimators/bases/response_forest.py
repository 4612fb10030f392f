"""What the forests that predict a number have in common."""

import warnings
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.estimators.bases.forest import BaseForest
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_weights, in_safe_units
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import Floats


def r_squared(truth: np.ndarray, predicted: np.ndarray, weights: Any = None, by_variance: bool = False) -> float:
    """R², in units that keep the squares of tiny responses from vanishing, and those of huge ones finite."""
    truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(predicted), -1)
    exponent = -binary_exponent(truth, axis=None if by_variance else 0) if truth.shape == predicted.shape else 0
    weights = None if weights is None else in_safe_units(np.asarray(check_weights(weights, len(truth))))
    scaled = np.ldexp(truth, exponent), np.ldexp(predicted, exponent)
    averaging = "variance_weighted" if by_variance else "uniform_average"
    return float(r2_score(*scaled, sample_weight=weights, multioutput=averaging))


@documented
class RSquaredMixin:
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predicted response.

        Returns
        -------
        float
            1 at best, and 0 for predicting the mean. Several outputs count alike.
        """
        if np.ma.is_masked(y):
            raise ValueError("Input y contains masked values.")
        truth = check_array(to_host(y), ensure_2d=False, dtype=np.float64, input_name="y")
        return r_squared(truth, to_host(self.predict(X)), sample_weight)


@documented
class ResponseForest(RSquaredMixin, BaseForest):
    def _means(self, reader: PlacedReader, X: Any) -> Any:
        return self._squeezed(reader.means(X)[:, : self.n_outputs_]).copy()

    def _quantiles(self, reader: PlacedReader, X: Any, quantiles: Any) -> Any:
        levels = parameters.levels("quantiles", quantiles)
        answers = self._squeezed(reader.quantiles(X, self._responses, levels.ravel()))
        return answers if levels.ndim else answers[..., 0]

    def _score_out_of_bag(self, reader: PlacedReader, X: Any, scored: np.ndarray) -> None:
        self.oob_prediction_ = to_host(self._means(reader, X))
        truth = self._squeezed(self._responses[-len(scored) :])
        self._set_oob_score(truth[scored], self.oob_prediction_[scored], r_squared)

    def _standard_errors(self, reader: PlacedReader, X: Any, debias: bool) -> np.ndarray:
        parameters.choice("debias", debias, (True, False))
        variance, noise, resolution, unit, n_skipped = reader.jackknife(X, self.n_outputs_)
        if n_skipped:
            warnings.warn(
                f"{n_skipped} training rows are in every tree's sample, so the variance leaves out their part. "
                "Grow more trees, or use weights in place of upsampling.",
                stacklevel=4,
            )
        if debias:  # a difference below the error of its terms says only that the variance is not larger
            variance = np.maximum(variance - noise, noise * resolution)
        return self._squeezed(np.sqrt(variance) * unit)

    def _variance(self, reader: PlacedReader, X: Any, debias: bool) -> Any:
        return like(self._standard_errors(reader, X, debias) ** 2, X)

    def _confidence(self, reader: PlacedReader, X: Any, level: float, debias: bool) -> Any:
        half_width = -ndtri((1 - parameters.open_share("level", level)) / 2) * self._standard_errors(reader, X, debias)
        means = to_host(self._means(reader, X))
        return like(np.stack([means - half_width, means + half_width], axis=-1), X)

    def predict_variance(self, X: Any, *, debias: bool = True) -> Floats:
        """How much the mean prediction would vary between training sets, by the jackknife after the bootstrap.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The variances. Grow about ten trees for each training row, or they are too large.

        References
        ----------
        Wager, Hastie and Efron (2014). Confidence intervals for random forests: the jackknife and the
        infinitesimal jackknife. Journal of Machine Learning Research 15, 1625-1651.
        """
        X = self._check_features(X)
        return self._variance(self._reader(), X, debias)

    def predict_confidence(self, X: Any, level: float = 0.95, *, debias: bool = True) -> Floats:
        """A normal interval for the forest's mean, not for a new response.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
            The lower and upper ends, from `predict_variance`.
        """
        X = self._check_features(X)
        return self._confidence(self._reader(), X, level, debias)
