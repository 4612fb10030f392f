"""The types of the estimators' options and results. The checks read the allowed values from here."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# CuPy has no types, so a CuPy result is described by NumPy's.
Floats = NDArray[np.float64]
Labels = NDArray[Any]

DeviceName = Literal["auto", "cpu", "cuda"]
MaxFeatures = Literal["sqrt", "log2"] | float | None
OobScore = bool | Callable[[Any, Any], float]
RandomSeed = int | np.random.RandomState | None

RegressionCriterion = Literal["squared_error", "friedman_mse", "poisson"]
ClassificationCriterion = Literal["gini", "entropy", "log_loss"]
BalancedWeights = Literal["balanced", "balanced_subsample"]
ClassWeight = BalancedWeights | dict[Any, float] | list[dict[Any, float]] | None

Interpolation = Literal["linear", "lower", "higher", "midpoint", "nearest"]
RankKind = Literal["rank", "weak", "strict", "mean"]

ResponseCriterion = Literal["squared_error", "mahalanobis"]
ClassCriterion = Literal["gini", "entropy"]
SampleWeighting = Literal["simple", "balanced_subsample", "linear", "quadratic"]
Upsampling = Literal["simple", "proportional"]
TreeWeighting = Literal[
    "uniform",
    "binary",
    "majority",
    "purity",
    "binary_sensitive",
    "majority_sensitive",
    "binary_minority",
    "majority_minority",
]
VotingKind = Literal["hard", "soft"]

CurveCriterion = Literal["squared_error", "mahalanobis", "pca", "bspline", "kl", "gaussian_kl", "hellinger"]
DoseScale = Literal["log", "linear"]
