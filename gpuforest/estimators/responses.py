"""What the forests that predict a number have in common."""

from typing import Any

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.reading import Reader
from gpuforest.estimators.base import BaseForest


def _r_squared(truth: np.ndarray, predicted: np.ndarray, weights: Any = None) -> float:
    """In units that keep the squares of tiny responses from vanishing, and those of huge ones finite."""
    exponent = -np.frexp(np.abs(truth).max())[1]
    return float(r2_score(np.ldexp(truth, exponent), np.ldexp(predicted, exponent), sample_weight=weights))


class ResponseForest(BaseForest):
    def _means(self, reader: Reader, X: Any) -> Any:
        return self._squeezed(reader.means(X)[:, : self.n_outputs_]).copy()

    def _quantiles(self, reader: Reader, X: Any, quantiles: Any) -> Any:
        levels = np.asarray(to_host(quantiles), np.float64)
        if levels.ndim > 1 or not levels.size or not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"quantiles must be a level or a list of levels from 0 to 1, not {quantiles!r}.")
        found = self._squeezed(reader.quantiles(X, self._responses, levels.ravel()))
        return like(found if levels.ndim else found[..., 0], X)

    def _score_out_of_bag(self, reader: Reader, X: Any, scored: np.ndarray) -> None:
        self.oob_prediction_ = to_host(self._means(reader, X))
        truth = self._squeezed(self._responses[-len(scored) :])
        self._set_oob_score(truth[scored], self.oob_prediction_[scored], _r_squared)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predicted response."""
        truth = check_array(to_host(y), ensure_2d=False, dtype=np.float64, input_name="y")
        return _r_squared(truth, to_host(self.predict(X)), to_host(sample_weight))
