"""The parts of scikit-learn's contract that its two forests share."""

from typing import Any, Self

import numpy as np

from gpuforest.engine.criteria import Criterion
from gpuforest.engine.jobs import Recipe
from gpuforest.estimators import parameters
from gpuforest.estimators.base import BaseForest

_UNSUPPORTED = {"max_leaf_nodes": None, "ccp_alpha": 0.0, "monotonic_cst": None}


class DropInForest(BaseForest):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest. With a bootstrap, rows are drawn in proportion to their weights."""
        return self._fit(X, y, sample_weight=sample_weight)

    def _set_outputs(self, n_outputs: int) -> None:
        if self._is_warm() and n_outputs != self.n_outputs_:
            raise ValueError(f"warm_start needs {self.n_outputs_} outputs, as before, but y has {n_outputs}.")
        self.n_outputs_: int = n_outputs

    def _weighted_recipe(
        self, X: Any, targets: np.ndarray, criterion: Criterion, weights: np.ndarray | None, **options: Any
    ) -> Recipe:
        for name, default in _UNSUPPORTED.items():
            value = getattr(self, name)
            if value is not default and not (np.isscalar(value) and value == default):
                raise ValueError(f"gpuforest does not support {name}={value!r}; leave it at {default!r}.")
        parameters.choice("warm_start", self.warm_start, (True, False))
        with np.errstate(over="ignore"):
            total_weight = len(targets) if weights is None else weights.sum()
        return self._recipe(
            X, targets, criterion, len(targets), total_weight, weights=weights, draw_by_weight=True, **options
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
