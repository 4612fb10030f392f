"""Features of dose-expression curves, so that a forest can predict one function from others."""

import re
from typing import Any, Self

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from gpuforest.engine.arrays import like, to_host
from gpuforest.estimators.checks.inputs import check_column_labels, missing_as_nan
from gpuforest.estimators.checks.parameters import refuse
from gpuforest.estimators.curves.dose_axis import DoseAxis
from gpuforest.pharma.curve_summaries import auc, first_reaching
from gpuforest.pharma.glossary import documented

_FEATURE = re.compile(r"raw|auc|slope_rank|height_rank|ic[1-9]\d?")
_GRID = np.linspace(0, 1, 257)  # where a cubic is read, from a curve's first measured dose to its last
_BLOCK_CELLS = 2**20
_FLAT = 1e-10  # a fit that varies by less than this share of its size does so by rounding


@documented
class CurveFeatures(TransformerMixin, BaseEstimator):
    """Turns curves, such as a protein's level at each dose, into features.

    X holds one signal after another, each with a column for each dose. NaN is a dose not measured.

    Parameters
    ----------
    doses : array-like of shape (n_doses,) or None
        The rising doses of every signal. None reads X as one signal, at doses from 1 to 10, even in log dose.
    features : sequence of str
        What each signal gives, in order. "raw" is its points. From a cubic in log dose, "auc" is the mean depth below
        `control`, and "ic1" to "ic99" the first dose at which it crosses that percentage of its range. "slope_rank"
        counts the training curves whose fitted line has a lower slope, and "height_rank" those that lie lower at
        over half of the doses that both have.
    control : float
        The level of an untreated sample.

    Attributes
    ----------
    doses_ : ndarray of shape (n_doses,)
        The doses of every signal.

    References
    ----------
    Rahman et al. (2019). Functional random forest with applications in dose-response predictions. Scientific
    Reports 9, 1628.

    Examples
    --------
    >>> from gpuforest.pharma import CurveFeatures
    >>> CurveFeatures([0.1, 1, 10], ["auc", "ic50"], control=1).fit_transform([[1, 0.5, 0]]).round(2)
    array([[0.5, 1. ]])
    """

    def __init__(
        self, doses: Any = None, features: Any = ("auc", "ic25", "ic50", "ic75"), control: float = 0.0
    ) -> None:
        self.doses = doses
        self.features = features
        self.control = control

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the training curves, if a rank needs them.

        Parameters
        ----------
        y : None
            Not used.

        Returns
        -------
        self
            The fitted transformer.
        """
        names = list(self.features) if isinstance(self.features, list | tuple) else []
        if not names or not all(_FEATURE.fullmatch(str(name)) for name in names) or len(set(names)) < len(names):
            expected = "a list of distinct names from 'raw', 'auc', 'ic1' to 'ic99', 'slope_rank' and 'height_rank'"
            raise refuse("features", self.features, expected)
        if not (isinstance(self.control, int | float | np.number) and np.isfinite(self.control)):
            raise refuse("control", self.control, "a finite number")
        if self.control and "auc" not in names:
            raise ValueError("control serves only the feature 'auc', which features lacks.")
        X = self._read(X, reset=True, ensure_min_features=2)
        doses = DoseAxis.checked(self.doses, X.shape[1]).doses
        if len(doses) < 2 or X.shape[1] % len(doses):
            raise ValueError(
                f"Each signal needs a column for each of at least 2 doses, but there are {len(doses)} doses "
                f"and X has {X.shape[1]} columns."
            )
        self.doses_, self._names, self._control = doses, names, float(self.control)
        self._rivals = self._signals(X if any(name.endswith("rank") for name in names) else X[:0]).copy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Describe each curve.

        Returns
        -------
        ndarray of shape (n_rows, n_new_features)
            The features of the first signal, then the second, and so on. NaN where a curve has too few points.
        """
        check_is_fitted(self)
        signals = self._signals(self._read(X, reset=False))
        batch_rows = max(1, _BLOCK_CELLS // max(len(_GRID), self._rivals.shape[1]))
        batches = list(gen_batches(signals.shape[1], batch_rows))
        parts = [
            np.vstack([self._describe(curves[rows], rivals) for rows in batches])
            for curves, rivals in zip(signals, self._rivals, strict=True)
        ]
        return like(np.hstack(parts), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Raw points keep their names. Other features follow what the names of their signal's columns start with.

        Parameters
        ----------
        input_features : array-like of str or None
            The names of X's columns. None takes those at `fit`.

        Returns
        -------
        ndarray of shape (n_new_features,)
            The names of the columns of `transform`.
        """
        check_is_fitted(self)
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features).reshape(-1, len(self.doses_))
        stems = [_stem(signal) for signal in columns]
        if len(set(stems)) < len(stems) or not all(stems):
            stems = [f"signal{number}" for number in range(len(stems))]
        names = []
        for stem, signal in zip(stems, columns, strict=True):
            for name in self._names:
                names += list(signal) if name == "raw" else [f"{stem}_{name}"]
        return np.array(names, dtype=object)

    def _read(self, X: Any, reset: bool, **options: Any) -> np.ndarray:
        check_column_labels(self, X, reset)
        X = missing_as_nan(to_host(X))
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan", **options)

    def _signals(self, X: np.ndarray) -> np.ndarray:
        """(signals, rows, doses)"""
        return X.reshape(len(X), X.shape[1] // len(self.doses_), len(self.doses_)).transpose(1, 0, 2)

    def _describe(self, curves: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        log_doses = np.log(self.doses_)
        x, fitted = _cubics(log_doses, curves)
        columns = []
        for name in self._names:
            if name == "raw":
                columns.append(curves)
            elif name == "auc":
                columns.append(auc(np.exp(x), self._control - fitted))
            elif name == "slope_rank":
                columns.append(_slope_ranks(log_doses, curves, rivals))
            elif name == "height_rank":
                columns.append(_height_ranks(curves, rivals))
            else:
                columns.append(np.exp(_first_crossing(x, fitted, int(name.removeprefix("ic")) / 100)))
        return np.column_stack(columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _stem(names: np.ndarray) -> str:
    """What the names share, up to its last separator: "pERK" for "pERK_0.1" and "pERK_0.3"."""
    shared = next((i for i, letters in enumerate(zip(*names, strict=False)) if len(set(letters)) > 1), None)
    match = re.match(r"(.*)[ _@:|]", names[0][:shared])
    return match[1] if match else ""


def _centred(x: np.ndarray, log_doses: np.ndarray) -> np.ndarray:
    """The doses' range as -1 to 1, where powers are well conditioned."""
    return np.interp(x, log_doses[[0, -1]], [-1, 1])


def _polynomials(log_doses: np.ndarray, curves: np.ndarray, degree: int) -> np.ndarray:
    """(powers, curves): least-squares coefficients from the measured points, or NaN if those are too few."""
    measured = ~np.isnan(curves)
    patterns, pattern_of = np.unique(measured, axis=0, return_inverse=True)
    solvers = np.linalg.pinv(polyvander(_centred(log_doses, log_doses), degree) * patterns[..., None])
    solvers[patterns.sum(axis=1) <= degree] = np.nan
    return (solvers[pattern_of.ravel()] * np.where(measured, curves, 0)[:, None]).sum(axis=2).T


def _cubics(log_doses: np.ndarray, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A fine grid of log doses for each curve, and its cubic there. A cubic is not extrapolated."""
    measured = ~np.isnan(curves)
    first, last = log_doses[measured.argmax(axis=1)], log_doses[::-1][measured[:, ::-1].argmax(axis=1)]
    x = first[:, None] + (last - first)[:, None] * _GRID
    coefficients = _polynomials(log_doses, curves, min(3, len(log_doses) - 1))
    return x, polyval(_centred(x, log_doses), coefficients[..., None], tensor=False)


def _first_crossing(x: np.ndarray, fitted: np.ndarray, share: float) -> np.ndarray:
    low, span = fitted.min(axis=1, keepdims=True), np.ptp(fitted, axis=1, keepdims=True)
    gaps = fitted - np.where(span > _FLAT * abs(low), low + share * span, np.nan)
    return first_reaching(x, np.where(gaps[:, :1] > 0, -gaps, gaps))


def _slope_ranks(log_doses: np.ndarray, curves: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    slopes, rival_slopes = (_polynomials(log_doses, values, 1)[1] for values in (curves, rivals))
    return np.where(np.isnan(slopes), np.nan, np.searchsorted(np.sort(rival_slopes), slopes))  # NaN sorts last


def _height_ranks(curves: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    lead = np.zeros((len(curves), len(rivals)), np.int32)  # the doses won, less those tied or lost
    for heights, rival_heights in zip(curves.T[..., None], rivals.T, strict=True):
        lead += heights > rival_heights
        lead -= heights <= rival_heights
    return np.where(np.isnan(curves).all(axis=1), np.nan, (lead > 0).sum(axis=1))
