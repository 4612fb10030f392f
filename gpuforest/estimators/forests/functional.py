"""The forest that predicts whole dose-response curves."""

import copy
import warnings
from dataclasses import replace
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.growing.jobs import MAX_TARGETS, Recipe
from gpuforest.engine.grown.criteria import Criterion, Term
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.estimators.bases.response_forest import ResponseForest, r_squared
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import (
    check_features,
    check_limit,
    check_responses,
    check_weights,
    in_safe_units,
    row_weights,
)
from gpuforest.estimators.curves import curve_costs
from gpuforest.estimators.curves.curve_inputs import check_curves, check_sd, fill_gaps
from gpuforest.estimators.curves.dose_axis import DoseAxis
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import (
    CurveCriterion,
    DeviceName,
    DoseScale,
    Floats,
    MaxFeatures,
    OobScore,
    RandomSeed,
)
from gpuforest.estimators.persistence import saveable


@saveable
@documented
class FunctionalForest(RegressorMixin, ResponseForest):
    """A forest whose leaves hold curves.

    Parameters
    ----------
    doses : array-like of shape (n_doses,) or None
        The rising doses of the curves' columns. None spaces them evenly from 1 to 10, on `dose_scale`.
    criterion : {"squared_error", "mahalanobis", "pca", "bspline", "kl", "gaussian_kl", "hellinger"}
        "squared_error" sums over the doses, and "mahalanobis" allows for their covariance. "pca" and "bspline"
        compare principal components and splines. The last three compare distributions, and need `sd` in `fit`.
    dose_scale : {"log", "linear"}
        The axis on which curves are filled, smoothed and interpolated.
    cost_doses : array-like or None
        Those of the doses that the criterion reads. None is all.
    smooth : bool
        Whether leaves hold each curve's least-squares spline, rather than its points.
    n_basis : int or None
        The B-splines for `smooth` and "bspline". None is 6, or the number of doses if that is less.
    n_components : int, float or None
        For "pca": their number, or the share of the variance to keep. None is 0.95.
    response_bins : int or None
        For "kl" and "hellinger": the bins of each dose's distribution. None is 32.

    Attributes
    ----------
    doses_ : ndarray of shape (n_doses,)
        The doses of the curves' columns.
    curves_ : ndarray of shape (n_rows, n_doses)
        The training curves as the leaves hold them.
    n_summaries_ : int
        How many `summaries` were given to `fit`.
    estimators_
    estimators_samples_
    feature_importances_
    frequency_importances_
    n_features_in_
    feature_names_in_
    n_outputs_
    oob_score_
    oob_prediction_

    References
    ----------
    Rahman, Dhruba, Ghosh and Pal (2019). Functional random forest with applications in dose-response predictions.
    Scientific Reports 9, 1628.

    Examples
    --------
    >>> from gpuforest import FunctionalForest
    >>> X, curves = [[0], [1]] * 20, [[1, 0.5, 0], [1, 1, 0.75]] * 20
    >>> forest = FunctionalForest(20, doses=[0.1, 1, 10], random_state=0).fit(X, curves)
    >>> forest.predict([[0]])
    array([[1. , 0.5, 0. ]])
    """

    _saved_attributes = ("doses_", "n_summaries_", "oob_prediction_", "_logarithmic", "_spline_size")

    min_impurity_decrease = 0.0  # not a parameter: Hellinger's score lacks the parent's term

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        doses: Any = None,
        criterion: CurveCriterion = "squared_error",
        dose_scale: DoseScale = "log",
        cost_doses: Any = None,
        smooth: bool = False,
        n_basis: int | None = None,
        n_components: float | None = None,
        response_bins: int | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: MaxFeatures = "sqrt",
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomSeed = None,
        verbose: int = 0,
        device: DeviceName = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sd: Any = None, sample_weight: Any = None, summaries: Any = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        y : array-like of shape (n_rows, n_doses)
            The curves, with NaN at the doses that one lacks.
        sd : float, array-like of shape (n_doses,) or (n_rows, n_doses), or None
            The points' standard deviations, for the criteria that compare distributions.
        summaries : array-like of shape (n_rows,) or (n_rows, n_summaries), or None
            Numbers such as each curve's AUC, which the leaves store for `predict_summaries`.

        Returns
        -------
        self
            The fitted forest.
        """
        return self._fit(X, y, sd=sd, sample_weight=sample_weight, summaries=summaries)

    def _plan(self, X: Any, y: Any, sample_weight: Any = None, sd: Any = None, summaries: Any = None) -> Recipe:
        self._check_options(sd)
        X = check_features(self, X, fitting=True)
        measured = check_curves(y, X.shape[0])
        n_rows, self.n_outputs_ = measured.shape
        axis = self._set_axis()
        weights = row_weights(sample_weight, n_rows)
        curves = fill_gaps(measured, axis.positions)

        basis = axis.basis(self.n_basis) if self.smooth else None
        self._spline_size = 0 if basis is None else len(basis.c)
        self._responses = curves if basis is None else axis.resample(curves, axis.doses, basis)
        stored = np.empty((n_rows, 0)) if summaries is None else check_responses(summaries, n_rows, "summaries")
        self.n_summaries_ = stored.shape[1]
        check_limit("doses and summaries", self._count_targets(), MAX_TARGETS)
        targets = np.hstack([self._responses, stored]) if stored.size else self._responses
        if self.oob_score:
            self._measured = measured  # kept until the trees are scored

        used = weights > 0
        n_used = int(used.sum())
        return self._recipe(X, targets, self._criterion(curves, sd, used), n_used, n_used, weights=weights)

    def _check_options(self, sd: Any) -> None:
        criterion = parameters.choice("criterion", self.criterion, curve_costs.IMPURITY_OF)
        smooth = parameters.choice("smooth", self.smooth, (True, False))
        if sd is None and criterion in curve_costs.DIVERGENCES:
            raise ValueError(f"criterion={criterion!r} needs the points' standard deviations: fit(X, y, sd=...).")
        for name, value, is_read in (
            ("sd", sd, criterion in curve_costs.DIVERGENCES),
            ("n_basis", self.n_basis, smooth or criterion == "bspline"),
            ("n_components", self.n_components, criterion == "pca"),
            ("response_bins", self.response_bins, criterion in ("kl", "hellinger")),
        ):
            if value is not None and not is_read:
                setting = f"criterion={criterion!r}" + " and smooth=False" * (name == "n_basis")
                warnings.warn(f"{name} has no effect with {setting}.", stacklevel=2)

    def _set_axis(self) -> DoseAxis:
        self._logarithmic = parameters.choice("dose_scale", self.dose_scale, get_args(DoseScale)) == "log"
        axis = DoseAxis.checked(self.doses, self.n_outputs_, self._logarithmic)
        if len(axis.doses) != self.n_outputs_:
            raise ValueError(f"There are {len(axis.doses)} doses, but the curves in y have {self.n_outputs_} points.")
        self.doses_ = axis.doses
        return axis

    @property
    def _axis(self) -> DoseAxis:
        return DoseAxis(self.doses_, self._logarithmic)

    def _criterion(self, curves: np.ndarray, sd: Any, used: np.ndarray) -> Criterion:
        impurity = curve_costs.IMPURITY_OF[self.criterion]
        on_points = self.criterion in ("squared_error", "mahalanobis")
        if on_points and self.cost_doses is None and not self.smooth:  # the leaves' own values need no table
            return Criterion((Term(impurity, range(self.n_outputs_), 1.0),))
        columns = slice(None) if self.cost_doses is None else self._axis.columns_of(self.cost_doses, "cost_doses")
        channels = curves[used][:, columns]
        if self.criterion == "pca":
            channels = curve_costs.component_scores(channels, self.n_components)
        elif self.criterion == "bspline":
            axis = replace(self._axis, doses=self.doses_[columns])
            channels = curve_costs.spline_coordinates(channels, axis, axis.basis(self.n_basis))
        elif self.criterion in curve_costs.DIVERGENCES:
            sd = check_sd(sd, curves.shape)[used][:, columns]
            channels = curve_costs.distribution_channels(self.criterion, channels, sd, self.response_bins)
        table = np.zeros((len(curves), channels.shape[1]))
        table[used] = channels
        return Criterion((Term(impurity, range(table.shape[1]), 1.0),), table=table)

    def _count_targets(self) -> int:
        return len(self.doses_) + self.n_summaries_

    def _score_out_of_bag(self, reader: PlacedReader, X: Any, scored: np.ndarray) -> None:
        self.oob_prediction_ = to_host(self._means(reader, X))
        measured = self._squeezed(self._measured)
        del self._measured
        self._set_oob_score(measured[scored], self.oob_prediction_[scored], _mean_r_squared)

    def _curves_at(self, doses: Any, curves: np.ndarray) -> np.ndarray:
        axis = self._axis
        return axis.resample(curves, doses, axis.basis(self._spline_size) if self._spline_size else None)

    @property
    def curves_(self) -> np.ndarray:
        """The training curves as the leaves hold them, (rows, doses): without gaps, and smoothed if asked."""
        check_is_fitted(self)
        return self._responses.copy()

    def predict(self, X: Any, doses: Any = None) -> Floats:
        """The mean curves.

        Parameters
        ----------
        doses : float, array-like of shape (n_doses,) or None
            Any doses in the range of `doses_`. None is those.

        Returns
        -------
        ndarray of shape (n_rows, n_doses)
            A single dose has no axis.
        """
        X = self._check_features(X)
        curves = self._means(self._reader(), X)
        if doses is None:
            return curves
        curves = self._curves_at(doses, to_host(curves).reshape(X.shape[0], -1))
        return like(curves if curves.shape[1] > 1 else curves[:, 0], X)

    def predict_quantiles(self, X: Any, quantiles: Any, doses: Any = None) -> Floats:
        """Bands, at each dose on its own.

        Parameters
        ----------
        doses : float, array-like of shape (n_doses,) or None
            Any doses in the range of `doses_`. None is those.

        Returns
        -------
        ndarray of shape (n_rows, n_doses, n_levels)
            A single dose or level has no axis.
        """
        X = self._check_features(X)
        if doses is None:
            return self._quantiles(self._reader(), X, quantiles)
        resampled, whole = copy.copy(self), self._forest
        resampled._responses = self._curves_at(doses, self._responses)
        resampled.n_outputs_ = resampled._responses.shape[1]
        # A forest remembers the order of the responses that it was first asked about, so take a fresh one.
        resampled._forest = whole.with_trees(whole.trees)
        return resampled._quantiles(resampled._reader(), X, quantiles)

    def predict_summaries(self, X: Any) -> Floats:
        """The leaves' mean of the `summaries` given to `fit`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_summaries)
            The predicted summaries.
        """
        X = self._check_features(X)
        if not self.n_summaries_:
            raise ValueError("The leaves hold no summaries. Pass them to fit: fit(X, y, summaries=...).")
        means = self._reader().means(X)[:, self.n_outputs_ :]
        return (means if self.n_summaries_ > 1 else means[:, 0]).copy()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² at each dose, over the curves that have it, averaged over the doses.

        Parameters
        ----------
        y : array-like of shape (n_rows, n_doses)
            The curves, with NaN at the doses that one lacks.

        Returns
        -------
        float
            1 at best, and 0 for predicting the mean curve.
        """
        predicted = to_host(self.predict(X))
        measured = check_curves(y, len(predicted))
        if measured.shape[1] != self.n_outputs_:
            raise ValueError(f"The forest has {self.n_outputs_} doses, but the curves in y have {measured.shape[1]}.")
        return _mean_r_squared(measured, predicted, check_weights(sample_weight, len(predicted)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _mean_r_squared(measured: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    weights = np.ones(len(measured)) if weights is None else in_safe_units(weights)
    scores = []
    for truth, values in zip(*(array.reshape(len(array), -1).T for array in (measured, predicted)), strict=True):
        if (rows := ~np.isnan(truth) & (weights > 0)).sum() > 1:
            scores.append(r_squared(truth[rows], values[rows], weights[rows]))
    return float(np.mean(scores)) if scores else np.nan
