"""What the regression forests with scikit-learn's parameters have in common."""

from typing import Any, get_args

import numpy as np

from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.criteria import Criterion, Impurity, Term
from gpuforest.estimators.bases.drop_in import DropInForest
from gpuforest.estimators.bases.response_forest import ResponseForest
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_features, check_responses, check_weights
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.interop.node_table import add_partial_dependence
from gpuforest.estimators.options import Floats, RegressionCriterion


@documented
class RegressionForest(DropInForest, ResponseForest):
    _saved_attributes = ("oob_prediction_",)

    def _plan(self, X: Any, y: Any, sample_weight: Any = None) -> Recipe:
        is_poisson = parameters.choice("criterion", self.criterion, get_args(RegressionCriterion)) == "poisson"
        impurity: Impurity = "poisson" if is_poisson else "squared_error"
        X = check_features(self, X, fitting=True, warm=self._is_warm())
        self._responses = check_responses(y, X.shape[0])
        self._set_outputs(self._responses.shape[1])
        if is_poisson:
            _check_counts(self._responses)
        criterion = Criterion((Term(impurity, range(self.n_outputs_), 1 / self.n_outputs_),))
        weights = check_weights(sample_weight, X.shape[0])
        return self._weighted_recipe(X, self._responses, criterion, weights)

    def _count_targets(self) -> int:
        return self.n_outputs_

    def predict(self, X: Any) -> Floats:
        """The mean of the leaves that each row reaches.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted responses.
        """
        X = self._check_features(X)
        return self._means(self._reader(), X)

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """The least training responses at which each row's forest weights add up to the levels.

        Returns
        -------
        ndarray of shape (n_rows, n_levels) or (n_rows, n_outputs, n_levels)
            The quantiles. A single number as the level has no axis.
        """
        X = self._check_features(X)
        return self._quantiles(self._reader(), X, quantiles)

    def _compute_partial_dependence_recursion(self, grid: np.ndarray, target_features: np.ndarray) -> Floats:
        """(outputs, points), for `partial_dependence`. The method that we would inherit knows one output only."""
        sums = np.zeros((self.n_outputs_, len(grid)))
        for tree in self.estimators_:
            for output, line in enumerate(sums):
                add_partial_dependence(tree.tree_, output, grid, target_features, line)
        return sums / len(self)


def _check_counts(responses: np.ndarray) -> None:
    if responses.min() < 0:
        raise ValueError(f"criterion='poisson' takes no negative y, but y goes down to {responses.min():g}.")
    if not responses.any():
        raise ValueError("criterion='poisson' needs some y above 0, but all are 0.")
