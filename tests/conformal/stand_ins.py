"""Estimators whose answers are written in X, so that a test controls every score."""

import numpy as np


class GivenProbabilities:
    def __init__(self, classes):
        self.classes_ = np.array(classes)

    def predict_proba(self, X):
        return np.asarray(X)


class GivenBand:
    """The last axis of X holds the lower and the upper quantile. The prediction is the lower."""

    def predict_quantiles(self, X, levels):
        self.levels = list(levels)
        return np.asarray(X)

    def predict(self, X):
        return np.asarray(X)[..., 0]


def band(low, high, n_rows=1):
    return np.tile([low, high], (n_rows, 1))
