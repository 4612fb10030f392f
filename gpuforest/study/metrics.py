"""Scores of predictions, with a fixed answer where a score is undefined."""

import numpy as np
from scipy.stats import pearsonr
from sklearn.metrics import matthews_corrcoef


def pcc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Pearson's correlation; NaN if either side is constant."""
    return float(pearsonr(truth, predicted).statistic) if _both_vary(truth, predicted) else np.nan


def mcc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Matthews' correlation of classes; 0 if either side has one class."""
    return float(matthews_corrcoef(truth, predicted)) if _both_vary(truth, predicted) else 0.0


def _both_vary(truth: np.ndarray, predicted: np.ndarray) -> bool:
    return all(len(np.unique(values)) > 1 for values in (truth, predicted))
