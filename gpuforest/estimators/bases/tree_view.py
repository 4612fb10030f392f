"""One tree of a fitted forest, as `estimators_` holds it."""

import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

from gpuforest.engine.grown.trees import depth_of, slice_trees
from gpuforest.estimators.options import Floats


class TreeView:
    """Answers as its forest would with this tree only. `check_input` is scikit-learn's; input is always checked."""

    _estimator: Any
    _number: int

    @classmethod
    def of(cls, estimator: Any, number: int) -> Self:
        view = cls()
        view._estimator, view._number = estimator, number
        return view

    @cached_property
    def _single_tree_estimator(self) -> Any:
        """As in scikit-learn, a classifier's tree predicts positions in the forest's `classes_`."""
        if not hasattr(self, "_estimator"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit first.")
        single, whole = copy.copy(self._estimator), self._estimator._forest
        single._forest = whole.with_trees(slice_trees(whole.trees, self._number, self._number + 1))
        if is_classifier(single):
            single.classes_ = self.classes_  # type: ignore[attr-defined]
        return single

    def _estimator_for(self, X: Any) -> Any:
        """scikit-learn code hands its trees bare arrays, so only columns that have names are checked."""
        if hasattr(X, "columns"):
            return self._single_tree_estimator
        unnamed = copy.copy(self._single_tree_estimator)
        vars(unnamed).pop("feature_names_in_", None)
        return unnamed

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        return self._estimator_for(X).predict(X)

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self._estimator_for(X).apply(X)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> sparse.csr_matrix:
        return self._estimator_for(X).decision_path(X)[0]

    @property
    def feature_importances_(self) -> Floats:
        return self._single_tree_estimator.feature_importances_

    def get_n_leaves(self) -> int:
        return len(self._single_tree_estimator._forest.trees.leaf_weight)

    def get_depth(self) -> int:
        return depth_of(self._single_tree_estimator._forest.trees)


class ClassTreeView(TreeView):
    def predict_proba(self, X: Any, check_input: bool = True) -> Floats:
        return self._estimator_for(X).predict_proba(X)
