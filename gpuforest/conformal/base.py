"""What the conformal wrappers share: their settings, and checks on the estimator that they wrap."""

from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

from gpuforest.conformal.calibration import error_rate
from gpuforest.engine.arrays import to_host


class ConformalPredictor:
    """Not a scikit-learn estimator: cloning one would discard the fit that the calibration belongs to."""

    _METHOD_OF_SCORE: ClassVar[dict[str, str]]

    cutoff_: np.ndarray

    def __init__(self, estimator: Any, alpha: float, score: str) -> None:
        error_rate(alpha)
        if score not in self._METHOD_OF_SCORE:
            raise ValueError(f"score must be one of {list(self._METHOD_OF_SCORE)}, but got {score!r}.")
        if not hasattr(estimator, self._METHOD_OF_SCORE[score]):
            usable = [name for name, method in self._METHOD_OF_SCORE.items() if hasattr(estimator, method)]
            raise TypeError(
                f"score={score!r} needs an estimator with {self._METHOD_OF_SCORE[score]}, which "
                f"{type(estimator).__name__} lacks." + (f" Use score={usable[0]!r}." if usable else "")
            )
        self.estimator = estimator
        self.alpha = alpha
        self.score = score

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.estimator!r}, alpha={self.alpha!r}, score={self.score!r})"

    def _ask_estimator(self, X: Any, *arguments: Any) -> np.ndarray:
        """X goes through untouched, so the estimator checks its feature names, and that it is fitted."""
        method = self._METHOD_OF_SCORE[self.score]
        answer = to_host(getattr(self.estimator, method)(X, *arguments))
        source = f"{type(self.estimator).__name__}.{method}"
        if isinstance(answer, list):
            raise ValueError(f"{source} returned a list, not an array. Wrap one estimator per output.")
        answer = np.asarray(answer)
        if answer.dtype.kind not in "biuf" or not np.isfinite(answer).all():
            raise ValueError(f"{source} returned values that are not finite numbers.")
        return answer

    def _check_calibrated(self) -> None:
        if not hasattr(self, "cutoff_"):
            raise NotFittedError(
                f"This {type(self).__name__} is not calibrated. "
                "Call calibrate first, with rows that the estimator was not fitted on."
            )


def check_same_length(predictions: np.ndarray, truth: np.ndarray, name: str) -> None:
    if len(predictions) != len(truth):
        raise ValueError(f"X has {len(predictions)} rows, but {name} has {len(truth)}.")
