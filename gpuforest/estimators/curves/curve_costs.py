"""The functional criteria, each as a table with a row of channels for each curve."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import ndtr, roots_legendre
from sklearn.decomposition import PCA

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.engine.growing.jobs import MAX_TARGETS
from gpuforest.engine.grown.criteria import Impurity
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_limit
from gpuforest.estimators.curves.dose_axis import DoseAxis, multiply_row_by_row
from gpuforest.estimators.options import CurveCriterion

IMPURITY_OF: dict[CurveCriterion, Impurity] = {
    "squared_error": "squared_error",
    "mahalanobis": "mahalanobis",
    "pca": "squared_error",
    "bspline": "squared_error",
    "kl": "entropy",
    "gaussian_kl": "gaussian",
    "hellinger": "hellinger",
}
DIVERGENCES = ("kl", "gaussian_kl", "hellinger")

_USUAL_VARIANCE_SHARE = 0.95
_USUAL_BINS = 32
_LEAST_SD = 0.01  # of the SD of all responses


def _unit(values: np.ndarray) -> float:
    """A power of two in which no square overflows or vanishes."""
    return float(np.ldexp(1.0, binary_exponent(values)))


def component_scores(curves: np.ndarray, n_components: Any) -> np.ndarray:
    """The leading principal components, not whitened."""
    wanted = _USUAL_VARIANCE_SHARE if n_components is None else n_components
    if isinstance(wanted, Integral):
        parameters.count("n_components", wanted, 1, min(curves.shape))
    elif not (isinstance(wanted, Real) and 0 < float(wanted) < 1):
        raise parameters.refuse("n_components", wanted, "an integer, or a share of the variance between 0 and 1")
    if not np.ptp(curves, axis=0).any():
        return curves
    curves = curves / _unit(curves)
    pca = PCA(wanted, svd_solver="full").fit(curves)
    return multiply_row_by_row(curves - pca.mean_, pca.components_.T)


def spline_coordinates(curves: np.ndarray, axis: DoseAxis, basis: BSpline) -> np.ndarray:
    """Coordinates in which the squared distance is the integral of the squared gap between two splines."""
    nodes, node_weights = roots_legendre(basis.k + 1)  # exact for the product of two pieces
    knots = np.unique(basis.t)
    halves = np.diff(knots)[:, None] / 2
    values = basis((knots[:-1, None] + halves * (nodes + 1)).ravel())
    gram = values.T @ (values * (halves * node_weights).reshape(-1, 1))
    return multiply_row_by_row(axis.coefficients(curves, basis), np.linalg.cholesky(gram))


def _normals(curves: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's mean and SD, in a safe unit. A missing SD is its dose's median, and none is 0."""
    if (unknown := np.isnan(sd)).all():
        raise ValueError("sd is NaN at every dose that the criterion reads.")
    known_doses = ~unknown.all(axis=0)
    typical = np.full(sd.shape[1], np.nanmedian(sd))
    typical[known_doses] = np.nanmedian(sd[:, known_doses], axis=0)
    sd = np.where(unknown, typical, sd)
    unit = max(_unit(curves), _unit(sd)) if sd.any() else _unit(curves)
    means = curves / unit
    return means, np.maximum(sd / unit, _LEAST_SD * (means.std() or 1))


def _bin_masses(means: np.ndarray, sd: np.ndarray, n_bins: Any) -> np.ndarray:
    """(rows, doses * bins): equal bins over each dose's range of mean ± 3 SD, with the end bins open."""
    n_bins = _USUAL_BINS if n_bins is None else parameters.count("response_bins", n_bins, 2)
    check_limit("cost_doses times response_bins", means.shape[1] * n_bins, MAX_TARGETS // 2)
    edges = np.linspace((means - 3 * sd).min(axis=0), (means + 3 * sd).max(axis=0), n_bins + 1, axis=1)
    below = ndtr((edges[:, 1:-1] - means[..., None]) / sd[..., None])
    return np.diff(below, prepend=0, append=1).clip(0).reshape(len(means), -1)


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.stack([first, second], axis=-1).reshape(len(first), -1)


def _moments(means: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """First and second moments. The gain is blind to a dose's origin and unit, so they fill 0 to 1."""
    means = means - means.min(axis=0)
    squares = means**2 + sd**2
    reach = squares.max(axis=0)
    return _pairs(np.minimum(means / np.sqrt(reach), 1), squares / reach)


def distribution_channels(divergence: str, curves: np.ndarray, sd: np.ndarray, n_bins: Any) -> np.ndarray:
    """Each point as a normal distribution, in the form that the divergence sums."""
    means, sd = _normals(curves, sd)
    if divergence == "gaussian_kl":
        return _moments(means, sd)
    masses = _bin_masses(means, sd, n_bins)
    return masses if divergence == "kl" else _pairs(masses, np.sqrt(masses))
