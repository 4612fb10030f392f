"""A forest that has a twin in scikit-learn, from which it inherits so that tools know it by its class."""

import copy
from typing import Any, ClassVar

from sklearn.utils.validation import check_is_fitted

from gpuforest.estimators.bases.drop_in import DropInForest
from gpuforest.estimators.bases.drop_in_tree import settings_for
from gpuforest.estimators.persistence import fitted_attributes


class TwinForest(DropInForest):
    _plain_kind: ClassVar[type[Any]]

    def __sklearn_tags__(self) -> Any:
        if isinstance(self.criterion, str) and self.criterion == "friedman_mse":
            # The twin's method builds a tree with this criterion, which would warn at every prediction.
            return copy.copy(self).set_params(criterion="squared_error").__sklearn_tags__()
        return super().__sklearn_tags__()

    def to_sklearn(self) -> Any:
        """A copy as scikit-learn's own forest, for ONNX and for machines without gpuforest.

        It reads features as float32. It has no quantiles, and does not know which rows each tree drew.

        Returns
        -------
        estimator
            A fitted forest of the class with this name in `sklearn.ensemble`, with the same trees and parameters.

        Raises
        ------
        ValueError
            If the trees split values that float32 cannot tell apart.
        """
        check_is_fitted(self)
        settings = settings_for(self._plain_kind().get_params(), self) | {"n_estimators": len(self)}
        plain = self._plain_kind(**copy.deepcopy(settings))
        vars(plain).update(copy.deepcopy(fitted_attributes(self)))
        plain.estimator_, plain.estimators_ = self.estimator, [tree.to_sklearn() for tree in self._view_trees()]
        return plain
