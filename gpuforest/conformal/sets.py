"""Conformal sets on plain arrays. `probabilities` are (rows, classes), and `score` is as in `ConformalClassifier`."""

import numpy as np

from gpuforest.conformal.calibration import conformal_cutoff


def set_cutoffs(probabilities: np.ndarray, true_columns: np.ndarray, alpha: float, score: str) -> np.ndarray:
    """(classes,): the largest score at which each class is kept."""
    scores, n_classes = (
        _scores(probabilities, score)[np.arange(len(true_columns)), true_columns],
        probabilities.shape[1],
    )
    if score == "mondrian":
        return np.array([conformal_cutoff(scores[true_columns == column], alpha) for column in range(n_classes)])
    return np.full(n_classes, conformal_cutoff(scores, alpha))


def calibrated_sets(probabilities: np.ndarray, cutoffs: np.ndarray, score: str) -> np.ndarray:
    """(rows, classes): whether each class is in each row's set."""
    scores, tolerance = _scores(probabilities, score), _rounding_tolerance(probabilities)
    kept = scores <= cutoffs + tolerance
    if score == "summation":
        kept |= scores - probabilities < cutoffs - tolerance  # the class that crosses the cut-off
    return kept


def _scores(probabilities: np.ndarray, score: str) -> np.ndarray:
    """The score that each row would have if it were of each class."""
    probabilities = probabilities.astype(np.float64)
    return _running_sums(probabilities) if score == "summation" else 1 - probabilities


def _running_sums(probabilities: np.ndarray) -> np.ndarray:
    # A stable sort breaks ties alike at calibration and prediction, which is all that coverage needs.
    order = np.argsort(-probabilities, axis=1, kind="stable")
    sums = np.empty_like(probabilities)
    np.put_along_axis(sums, order, np.take_along_axis(probabilities, order, axis=1).cumsum(axis=1), axis=1)
    return sums


def _rounding_tolerance(probabilities: np.ndarray) -> float:
    """Far under one tree's vote, yet enough that 0.6 + 0.3 and 0.5 + 0.4 are the same nine votes in ten."""
    precision = np.finfo(np.result_type(probabilities, 1.0)).eps
    return max(1e-12, 2 * float(precision))
