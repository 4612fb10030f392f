"""Scores of predictions, with a fixed answer where a score is undefined.

A study takes tens of thousands of them, for which the input checks of SciPy and scikit-learn are too slow.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from gpuforest.engine.arithmetic import ratio

PROBABILITY_BINS = 10

_FEWEST_FOR_CONFIDENCE = 4
_SKILL_LEVEL = 0.025  # the chance that predictions without skill pass for skilled


def pcc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Pearson's correlation; NaN if either side is constant."""
    spans = [values.max() - values.min() if len(values) else 0 for values in (truth, predicted)]
    if not (spans[0] > 0 and spans[1] > 0):
        return np.nan
    first, second = (truth - mean(truth)) / spans[0], (predicted - mean(predicted)) / spans[1]
    correlation = float((first * second).sum() / np.sqrt((first * first).sum() * (second * second).sum()))
    return min(max(correlation, -1.0), 1.0)


def scc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Spearman's correlation; NaN if either side is constant."""
    return pcc(count_below(truth, truth), count_below(predicted, predicted))


def count_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many of `others` lie below each value. Ties count half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def mcc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Matthews' correlation of any number of classes; 0 if either side has one class."""
    n = float(len(truth))
    classes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)[1].reshape(2, -1)
    actual, called = (np.bincount(side, minlength=classes.max(initial=0) + 1) for side in classes)
    spread = (n * n - actual @ actual) * (n * n - called @ called)
    return float((n * np.sum(classes[0] == classes[1]) - actual @ called) / np.sqrt(spread)) if spread else 0.0


def mcc_if_defined(truth: np.ndarray, predicted: np.ndarray) -> float:
    """For a mean over drugs or samples: NaN if the truth has one class, since even perfect calls would score 0."""
    return mcc(truth, predicted) if (truth != truth[:1]).any() else np.nan


def auroc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive scores above a negative, with ties as half; NaN without both."""
    if is_positive.all() or not is_positive.any():
        return np.nan
    return float(count_below(scores[is_positive], scores[~is_positive]).mean() / np.sum(~is_positive))


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """The mean over the positives of the share of positives among all that score as high; NaN without both."""
    if is_positive.all() or not is_positive.any():
        return np.nan
    positives = scores[is_positive]
    hits, called = (len(pool) - np.searchsorted(np.sort(pool), positives) for pool in (positives, scores))
    return float(np.mean(hits / called))


def brier(is_positive: np.ndarray, probabilities: np.ndarray) -> float:
    return mean((probabilities - is_positive) ** 2)


def probability_bins(probabilities: np.ndarray) -> np.ndarray:
    return np.minimum(probabilities * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)


def calibration_error(is_positive: np.ndarray, probabilities: np.ndarray) -> float:
    """The gap between the mean probability and the share of positives in each bin, weighted by the bin's size."""
    gaps = np.bincount(probability_bins(probabilities), probabilities - is_positive)
    return float(np.abs(gaps).sum() / (len(probabilities) or np.nan))


class Score(NamedTuple):
    """A correlation, with the ends of its 95% confidence interval."""

    value: float
    lower: float = np.nan
    upper: float = np.nan


def with_confidence(
    correlation: float, first: np.ndarray, second: np.ndarray, patients: np.ndarray, inflation: float = 1
) -> Score:
    """By the jackknife over patients, with its variance times `inflation`.

    The two sides are (rows, columns): one column of numbers, or one for each class.
    """
    first, second = ((side - side.mean(axis=0)) / (np.ptp(side) or 1) for side in (first, second))
    labels, patient = np.unique(patients, return_inverse=True)
    if len(labels) < _FEWEST_FOR_CONFIDENCE or not abs(correlation) < 1:
        return Score(correlation)

    def without_each(values: np.ndarray) -> np.ndarray:
        return values.sum() - np.bincount(patient, values)

    def covariances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        means = sum(without_each(column) * without_each(other) for column, other in zip(a.T, b.T, strict=True))
        return without_each((a * b).sum(axis=1)) - means / without_each(np.ones(len(a)))

    spreads = np.sqrt(covariances(first, first).clip(0) * covariances(second, second).clip(0))
    if not spreads.any():
        return Score(correlation)
    others = np.arctanh(ratio(covariances(first, second), spreads.round(9), 0).clip(-0.999, 0.999))
    half_width = stdtrit(len(labels) - 1, 0.975) * np.sqrt(inflation * (len(labels) - 1) * others.var())
    return Score(correlation, *np.tanh(np.arctanh(correlation) + np.array([-half_width, half_width])).tolist())


def gain_over(baseline: np.ndarray | float, truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the baseline's squared error that the predictions remove; R² if it is the truth's mean."""
    unit = np.abs(truth - baseline).max(initial=0)
    if not unit:
        return np.nan
    return float(1 - np.sum(((truth - predicted) / unit) ** 2) / np.sum(((truth - baseline) / unit) ** 2))


def skill_p_value(
    training_mean: np.ndarray | float, truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> float:
    """Of a one-sided paired t test that held-out predictions have a smaller squared error than the drug's mean.

    They must beat the mean in training, and that of the other held-out samples, which differs in another laboratory.
    The samples of a patient, and duplicates, count as one group.
    """
    group = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(group)
    if len(sizes) < 2 or not (unit := np.ptp(truth)):
        return 1.0

    def p_value(mean: np.ndarray | float) -> float:
        gains = np.bincount(group, ((truth - mean) / unit) ** 2 - ((truth - predicted) / unit) ** 2) / sizes
        spread = gains.std(ddof=1) / np.sqrt(len(gains))
        return float(stdtr(len(gains) - 1, -gains.mean() / spread) if spread else gains.mean() <= 0)

    return max(p_value(training_mean), p_value(mean_of_others(truth, groups)))


def mean_of_others(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each value, the mean of the other groups; NaN if there is only one."""
    group = np.unique(groups, return_inverse=True)[1]
    return ratio(values.sum() - np.bincount(group, values), len(values) - np.bincount(group), np.nan)[group]


def lacks_skill(p_value: float) -> bool:
    return not p_value < _SKILL_LEVEL


def standard_deviation(values: np.ndarray) -> float:
    """Also of values whose squares would overflow or vanish."""
    unit = np.ptp(values)
    return float(unit * np.std(values / unit)) if unit else 0.0


def mean(values: np.ndarray) -> float:
    return float(values.sum()) / len(values) if len(values) else np.nan


def median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else np.nan
