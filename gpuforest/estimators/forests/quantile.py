"""The regression forest with the interface of the package quantile-forest."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self, get_args

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.ensemble._forest import ForestRegressor

from gpuforest.docstrings import Glossary
from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.reading import leaf_samples
from gpuforest.engine.reading.leaf_samples import LeafSamples, Statistic
from gpuforest.engine.reading.reader import in_bag_rows
from gpuforest.estimators.bases.regression_forest import RegressionForest
from gpuforest.estimators.bases.response_forest import r_squared
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_responses
from gpuforest.estimators.checks.training_rows import are_training_rows
from gpuforest.estimators.forests.regressor import RegressionTree
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import (
    DeviceName,
    Floats,
    Interpolation,
    MaxFeatures,
    OobScore,
    RandomSeed,
    RankKind,
    RegressionCriterion,
)
from gpuforest.estimators.persistence import saveable

Levels = float | Sequence[float] | Floats | Literal["mean"] | None
RowGroups = Sequence[Sequence[int]] | None

_documented = Glossary(
    """
aggregate_leaves_first : bool
    Whether to pool a row's leaves. Otherwise each leaf gives its own answer, and these are averaged.
indices : array-like of shape (n_rows,) or None
    With `oob_score`, each row's number among the training rows, or -1 for a new row.
    None takes `X` for the training rows in their order.
duplicates : list of lists of int, or None
    With `oob_score`, groups of training rows. A tree that drew one row of a group counts as having drawn all.
""",
    documented,
)


@saveable
@_documented
class RandomForestQuantileRegressor(RegressorMixin, RegressionForest):
    """A forest that predicts quantiles, and replaces the class of this name in the package quantile-forest.

    It grows the trees of `RandomForestRegressor`. `predict` pools the training responses in a row's leaves.

    Parameters
    ----------
    default_quantiles : float, sequence of float, "mean" or None
        What `predict` gives when it is told no levels. None is the mean.
    max_samples_leaf : int, float or None
        How many of its draws a leaf keeps for `predict` and `quantile_ranks`, chosen at random.
        A float is a share of the training rows, and None keeps all.

    Attributes
    ----------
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
    Meinshausen (2006). Quantile regression forests. Journal of Machine Learning Research 7, 983-999.

    Examples
    --------
    >>> from gpuforest import RandomForestQuantileRegressor
    >>> X, y = [[0]] * 5 + [[1]] * 5, [1, 2, 3, 4, 5, 10, 20, 30, 40, 50]
    >>> forest = RandomForestQuantileRegressor(1, bootstrap=False, max_samples_leaf=None).fit(X, y)
    >>> forest.predict([[0], [1]], quantiles=[0.25, 0.5])
    array([[ 2.,  3.],
           [20., 30.]])
    >>> forest.quantile_ranks([[1]], [25])
    array([0.4])
    """

    _tree_kind = RegressionTree

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        default_quantiles: Levels = 0.5,
        criterion: RegressionCriterion = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_samples_leaf: float | None = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: MaxFeatures = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomSeed = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        device: DeviceName = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sparse_pickle: bool = False) -> Self:
        """Grow the forest. With a bootstrap, rows are drawn in proportion to their weights.

        Parameters
        ----------
        sparse_pickle : bool
            Has no effect, since leaves are always stored without padding.

        Returns
        -------
        self
            The fitted forest.
        """
        return super().fit(X, y, sample_weight)

    def _plan(self, X: Any, y: Any, sample_weight: Any = None) -> Recipe:
        recipe = super()._plan(X, y, sample_weight)
        self._most_per_leaf()
        _checked_levels("default_quantiles", self.default_quantiles)
        return recipe

    def _most_per_leaf(self) -> int | None:
        most = self.max_samples_leaf
        if most is None:
            return None
        if isinstance(most, Integral):
            return parameters.count("max_samples_leaf", most, 1)
        if not parameters.number("max_samples_leaf", most, 1):
            raise parameters.refuse("max_samples_leaf", most, "above 0")
        return math.ceil(most * len(self._responses))

    def predict(
        self,
        X: Any,
        quantiles: Levels = None,
        interpolation: Interpolation = "linear",
        weighted_quantile: bool = True,
        weighted_leaves: bool = False,
        aggregate_leaves_first: bool = True,
        oob_score: bool = False,
        indices: Any = None,
        duplicates: RowGroups = None,
    ) -> Floats:
        """Quantiles of the training responses in the leaves that each row reaches.

        Parameters
        ----------
        quantiles : float, sequence of float, "mean" or None
            The levels, from 0 to 1. None is `default_quantiles`.
        interpolation : {"linear", "lower", "higher", "midpoint", "nearest"}
            The value between two responses, as `method` in `numpy.quantile`.
        weighted_quantile : bool
            False turns `weighted_leaves` off. It has no other effect.
        weighted_leaves : bool
            Whether each leaf of a pool weighs the same, rather than each draw in it.
        oob_score : bool
            Whether each row is answered only by the trees that did not draw it. If all did, it gets NaN.

        Returns
        -------
        ndarray of shape (n_rows, n_outputs, n_levels)
            The quantiles. One output has no axis, nor has one level.
        """
        X = self._check_features(X)
        levels = _checked_levels("quantiles", self.default_quantiles if quantiles is None else quantiles)
        parameters.choice("interpolation", interpolation, get_args(Interpolation))
        statistic: Statistic = leaf_samples.means
        if levels is not None:
            statistic = partial(leaf_samples.quantiles, levels=levels, interpolation=interpolation)
        samples = self._leaf_samples(
            weighted_quantile and weighted_leaves and aggregate_leaves_first, aggregate_leaves_first
        )
        in_bag = self._trees_to_avoid(X, oob_score, indices, duplicates)
        return self._read(X, samples, in_bag, statistic, 1 if levels is None else len(levels))

    def quantile_ranks(
        self,
        X: Any,
        y: Any,
        kind: RankKind = "rank",
        aggregate_leaves_first: bool = True,
        oob_score: bool = False,
        indices: Any = None,
        duplicates: RowGroups = None,
    ) -> Floats:
        """Where each `y` lies among the training responses in the leaves that its row reaches.

        Parameters
        ----------
        kind : {"rank", "weak", "strict", "mean"}
            How responses equal to `y` count, as in `scipy.stats.percentileofscore`.
        oob_score : bool
            Whether each row is answered only by the trees that did not draw it. If all did, it gets NaN.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            Ranks from 0 to 1.
        """
        X = self._check_features(X)
        scores = check_responses(y, X.shape[0])
        if scores.shape[1] != self.n_outputs_:
            raise ValueError(f"The forest has {self.n_outputs_} outputs, but y has {scores.shape[1]}.")
        statistic = partial(leaf_samples.ranks, scores=scores, kind=parameters.choice("kind", kind, get_args(RankKind)))
        in_bag = self._trees_to_avoid(X, oob_score, indices, duplicates)
        return self._read(X, self._leaf_samples(False, aggregate_leaves_first), in_bag, statistic, 1)

    def score(self, X: Any, y: Any, quantiles: Levels = 0.5, sample_weight: Any = None) -> float:  # type: ignore[override]
        """R² of a predicted quantile.

        Parameters
        ----------
        quantiles : float or "mean"
            The one level to score.

        Returns
        -------
        float
            1 at best. Several outputs count by their variance.
        """
        predicted = to_host(self.predict(X, quantiles))
        return r_squared(check_responses(y, len(predicted)), predicted, sample_weight, by_variance=True)

    def _leaf_samples(self, equal_leaves: bool, pooled: bool) -> LeafSamples:
        return LeafSamples(self._forest, self._responses, self._most_per_leaf(), equal_leaves, by_leaf=not pooled)

    def _read(self, X: Any, samples: LeafSamples, in_bag: np.ndarray | None, statistic: Statistic, width: int) -> Any:
        placed = replace(self._reader(), in_bag=in_bag)
        answers = self._squeezed(placed.ask(X, lambda reader: samples.read(reader, X, statistic, width)))
        return like(answers if width > 1 else answers[..., 0], X)

    def _trees_to_avoid(self, X: Any, oob_score: bool, indices: Any, duplicates: RowGroups) -> np.ndarray | None:
        """(trees, rows): whether the tree drew the row."""
        if not oob_score:
            if indices is not None or duplicates is not None:
                raise ValueError("indices and duplicates need oob_score=True.")
            return None
        if not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True.")
        in_bag, n_rows = in_bag_rows(self._forest), self._forest.n_rows
        for group in [] if duplicates is None else duplicates:
            rows = _checked_rows("duplicates", list(group), 0, n_rows)
            in_bag[:, rows] = in_bag[:, rows].any(axis=1, keepdims=True)
        rows = np.arange(n_rows) if indices is None else _checked_rows("indices", indices, -1, n_rows)
        if len(rows) != X.shape[0]:
            expected = f"the forest has {n_rows} training rows" if indices is None else f"indices has {len(rows)}"
            raise ValueError(f"X has {X.shape[0]} rows, but {expected}. Give each row's number in indices.")
        if indices is None and not are_training_rows(self._forest, X):
            raise ValueError("X is not the training rows in their order. Give each row's number in indices.")
        in_bag = in_bag[:, rows] & (rows >= 0)
        if n_unanswered := in_bag.all(axis=0).sum():
            warnings.warn(f"{n_unanswered} rows are in every tree's sample, so their answers are NaN.", stacklevel=3)
        return in_bag


# forestci finds no bootstrap samples in any other class, and returns variances of 0. A subclass of
# RandomForestRegressor would not do: shap and partial_dependence would take its trees' means for its predictions.
ForestRegressor.register(RandomForestQuantileRegressor)


def _checked_levels(name: str, given: Any) -> np.ndarray | None:
    """None stands for the mean."""
    if given is None or np.array_equal(np.ravel(to_host(given)), ["mean"]):
        return None
    return parameters.levels(name, given).ravel()


def _checked_rows(name: str, given: Any, least: int, n_rows: int) -> np.ndarray:
    rows = np.asarray(to_host(given))
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not ((rows >= least) & (rows < n_rows)).all():
        raise ValueError(f"{name} must list whole numbers from {least} to {n_rows - 1}.")
    return rows
