"""Intervals that need no calibration rows: the jackknife+ after the bootstrap."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import gen_batches

from gpuforest.conformal.calibration import conformal_cutoff, error_rate, minimum_calibration_size, warn_too_few_rows
from gpuforest.conformal.glossary import documented
from gpuforest.conformal.intervals import move_up
from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.reading.reader import in_bag_rows
from gpuforest.estimators import internals
from gpuforest.estimators.bases.response_forest import ResponseForest
from gpuforest.estimators.checks.training_rows import are_training_rows
from gpuforest.estimators.options import Floats

_BLOCK_CELLS, _CACHED_CELLS = 2**22, 2**14


@documented
class OutOfBagRegressor:
    """Intervals from a forest's own training rows. They cover about 1 - alpha, and at least 1 - 2 alpha.

    Parameters
    ----------
    forest : fitted gpuforest forest
        With one response and a bootstrap. Its trees count alike here. Its features and settings must have been
        chosen without its training responses.
    alpha : float
        The error rate aimed at.

    Attributes
    ----------
    errors_ : ndarray of shape (n_scored_rows,)
        Each training row's absolute error, by the trees that did not draw it.

    References
    ----------
    Kim, Xu and Barber (2020). Predictive inference is free with the jackknife+-after-bootstrap. Advances in Neural
    Information Processing Systems 33.

    Examples
    --------
    >>> from gpuforest.conformal import OutOfBagRegressor
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = make_friedman1(110, noise=1, random_state=0)
    >>> forest = RandomForestRegressor().fit(X[:100], y[:100])
    >>> OutOfBagRegressor(forest).calibrate(X[:100]).predict_interval(X[100:]).shape
    (10, 2)
    """

    def __init__(self, forest: Any, alpha: float = 0.1) -> None:
        error_rate(alpha)
        if not isinstance(forest, ResponseForest):
            raise TypeError(
                f"Out-of-bag intervals need one gpuforest forest of responses, not {type(forest).__name__}."
            )
        self.forest, self.alpha = forest, alpha

    def calibrate(self, X_train: Any) -> Self:
        """Set `errors_`.

        Parameters
        ----------
        X_train : array-like of shape (n_training_rows, n_features)
            The rows that the forest was fitted on, in that order.

        Returns
        -------
        self
            The calibrated predictor.
        """
        X, forest = internals.checked_features(self.forest, X_train), internals.grown_forest(self.forest)
        if self.forest.n_outputs_ > 1:
            raise ValueError("Out-of-bag intervals need a forest with one output.")
        if X.shape[0] != forest.n_rows:
            raise ValueError(f"The forest was fitted on {forest.n_rows} rows, but X_train has {X.shape[0]}.")
        if not are_training_rows(forest, X):
            raise ValueError("X_train is not the table that the forest was fitted on, with its rows in the same order.")
        is_out_of_bag = ~in_bag_rows(forest).T
        used = is_out_of_bag.any(axis=1) & forest.row_weight.any(axis=0)
        if not used.any():
            raise ValueError("Out-of-bag intervals need trees that lack some training rows. Fit with bootstrap=True.")
        shares = is_out_of_bag / is_out_of_bag.sum(axis=1, keepdims=True).clip(1)
        predicted = np.concatenate([(values * shares[rows]).sum(axis=1) for rows, values in self._by_tree(X)])
        truth = internals.training_responses(self.forest)[:, 0]
        self._shares, self.errors_ = shares[used], np.abs(truth - predicted)[used]
        if used.sum() < minimum_calibration_size(self.alpha):
            warn_too_few_rows(self.alpha, f"got {used.sum()}", "every interval is infinite")
        return self

    def predict_interval(self, X: Any) -> Floats:
        """The interval of each row.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper ends.
        """
        if not hasattr(self, "errors_"):
            raise NotFittedError("This OutOfBagRegressor is not calibrated. Call calibrate first.")
        blocks = []
        for _, values in self._by_tree(internals.checked_features(self.forest, X)):
            predicted = values @ self._shares.T  # (rows, training rows): what the forest predicts without each
            for rows in gen_batches(len(predicted), max(1, _CACHED_CELLS // len(self.errors_))):
                ends = (move_up(side * predicted[rows], self.errors_).T for side in (-1, 1))
                blocks.append(np.column_stack([conformal_cutoff(end, self.alpha) for end in ends]) * [-1, 1])
        return like(np.concatenate(blocks), X)

    def _by_tree(self, X: Any) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of rows, and each tree's predictions for them."""
        reader, forest = internals.reader_of(self.forest), internals.grown_forest(self.forest)
        size = max(1, _BLOCK_CELLS // max(forest.n_rows, forest.n_trees))
        for start in range(0, X.shape[0], size):
            rows = slice(start, start + size)
            yield rows, forest.trees.leaf_value[to_host(reader.leaves(X[rows])), 0]
