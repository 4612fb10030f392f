"""Reading a forest whose trees vote on a class, and count in the response according to their votes."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from scipy import sparse

from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.engine.reading.voting import Voting, forest_class
from gpuforest.estimators.bases.response_forest import ResponseForest
from gpuforest.estimators.bases.tree_view import ClassTreeView
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.classes.response_classes import known_classes
from gpuforest.estimators.classes.vote_threshold import fit_threshold
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import Floats, Labels, TreeWeighting, VotingKind

_THRESHOLD_RESULTS = ("vote_threshold_", "bayes_error_", "tree_accuracies_")


@documented
class VotingForest(ResponseForest):
    """A leaf holds the means of the responses, and then the share of each class."""

    classes_: np.ndarray
    sensitive_class_: Any
    largest_class_: Any
    _tree_kind = ClassTreeView
    _saved_attributes = (
        *("classes_", "sensitive_class_", "largest_class_", "oob_prediction_", "oob_decision_function_"),
        *_THRESHOLD_RESULTS,
    )

    def _count_targets(self) -> int:
        return self.n_outputs_ + len(self.classes_)

    def _plan_voting(self) -> None:
        """Check the parameters before any tree grows, and forget an earlier fit's threshold."""
        for name in _THRESHOLD_RESULTS:
            self.__dict__.pop(name, None)
        if self._threshold_is_fitted():
            if not self.bootstrap:
                raise ValueError("vote_threshold='oob' needs bootstrap=True.")
            self.vote_threshold_ = 0.5  # until the trees have voted
        self._voting()

    def _threshold_is_fitted(self) -> bool:
        return isinstance(self.vote_threshold, str) and self.vote_threshold == "oob"

    def _threshold(self, hard: bool) -> float | None:
        fitted = self._threshold_is_fitted()
        if not fitted and parameters.open_share("vote_threshold", self.vote_threshold, "'oob' or ") == 0.5:
            return None
        if len(self.classes_) != 2:
            raise ValueError(f"vote_threshold={self.vote_threshold!r} needs two classes, not {len(self.classes_)}.")
        if not fitted:
            return float(self.vote_threshold)
        if not hard:
            raise ValueError("vote_threshold='oob' is the optimum for counted votes, so it needs voting='hard'.")
        if not hasattr(self, "vote_threshold_"):
            raise ValueError("vote_threshold='oob' is worked out by fit, so set it before fitting.")
        return self.vote_threshold_

    def _voting(self) -> Voting:
        weighting = parameters.choice("tree_weighting", self.tree_weighting, get_args(TreeWeighting))
        rule, _, scope = weighting.partition("_")
        exempt = {"sensitive": self.classes_ != self.sensitive_class_, "minority": self.classes_ == self.largest_class_}
        uniform_for = tuple(np.flatnonzero(exempt.get(scope, [])).tolist())
        hard = parameters.choice("voting", self.voting, get_args(VotingKind)) == "hard"
        return Voting(self.n_outputs_, hard, rule, uniform_for, self._threshold(hard))

    def _finish_fit(self, recipe: Recipe) -> None:
        if self._threshold_is_fitted():
            reader, X = self._out_of_bag_reader(recipe)
            assert reader.in_bag is not None and recipe.weights is not None
            used, n_voters = recipe.weights > 0, (~reader.in_bag).sum(axis=0)
            votes = np.nan_to_num(to_host(reader.class_shares(X))) * n_voters[:, None]
            is_class_1 = recipe.targets[used, -1] > 0
            self.tree_accuracies_, optimum = fit_threshold(self._forest.n_trees, is_class_1, votes[used].round())
            self.vote_threshold_, self.bayes_error_ = optimum
        super()._finish_fit(recipe)

    def _score_out_of_bag(self, reader: PlacedReader, X: Any, scored: np.ndarray) -> None:
        super()._score_out_of_bag(reader, X, scored)
        self.oob_decision_function_ = to_host(reader.class_shares(X))

    def _reader_for(self, X: Any, labels: Any) -> PlacedReader:
        if labels is None:
            return self._reader()
        return replace(self._reader(), classes=known_classes(self.classes_, labels, X.shape[0]))

    def predict(self, X: Any, labels: Any = None) -> Floats:
        """The mean of the leaves that each row reaches, with the trees weighed by `tree_weighting`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted responses.
        """
        X = self._check_features(X)
        return self._means(self._reader_for(X, labels), X)

    def predict_quantiles(self, X: Any, quantiles: Any, labels: Any = None) -> Floats:
        """The least training responses at which each row's forest weights add up to the levels.

        Returns
        -------
        ndarray of shape (n_rows, n_levels) or (n_rows, n_outputs, n_levels)
            The quantiles. A single number as the level has no axis.
        """
        X = self._check_features(X)
        return self._quantiles(self._reader_for(X, labels), X, quantiles)

    def predict_variance(self, X: Any, labels: Any = None, *, debias: bool = True) -> Floats:
        """How much `predict` would vary between training sets, by the jackknife after the bootstrap.

        The trees without each training row vote again, unless `labels` are given.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The variances. Grow about ten trees for each training row, or they are too large.
        """
        X = self._check_features(X)
        return self._variance(self._reader_for(X, labels), X, debias)

    def predict_confidence(self, X: Any, level: float = 0.95, labels: Any = None, *, debias: bool = True) -> Floats:
        """A normal interval for the forest's mean, not for a new response.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
            The lower and upper ends, from `predict_variance`.
        """
        X = self._check_features(X)
        return self._confidence(self._reader_for(X, labels), X, level, debias)

    def forest_weights(self, X: Any, labels: Any = None) -> sparse.csr_matrix:
        """Each row's weights on the training rows, tree weights included.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_training_rows)
            Each row sums to 1, and its product with the training responses is the mean prediction.
        """
        X = self._check_features(X)
        return self._reader_for(X, labels).weights(X)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        X = self._check_features(X)
        return self._reader().class_shares(X)

    def predict_class(self, X: Any) -> Labels:
        """The most probable class, or the one that `vote_threshold` picks. Ties go to the first in `classes_`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's entry of `classes_`.
        """
        shares = to_host(self.predict_proba(X))
        return like(self.classes_[forest_class(shares, self._voting(), np)], X)
