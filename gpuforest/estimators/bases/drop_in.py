"""The parts of scikit-learn's contract that its forests share."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpuforest.engine.archive import Document
from gpuforest.engine.growing.jobs import MAX_ROWS, Recipe
from gpuforest.engine.grown.criteria import Criterion
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import join_trees, slice_trees
from gpuforest.estimators.bases.drop_in_tree import TREE_PARAMETERS, DropInTree
from gpuforest.estimators.bases.forest import BaseForest
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.interop.thresholds import Cuts, find_merged_features
from gpuforest.estimators.interop.tree_seed import TreeSeed

_UNSUPPORTED = ("monotonic_cst", "categorical_features")


@documented
class DropInForest(BaseForest):
    _tree_kind: ClassVar[type[DropInTree]]
    _random_cuts: ClassVar[bool] = False
    _merged_features: Sequence[int] = ()
    estimator_params = TREE_PARAMETERS

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest. With a bootstrap, rows are drawn in proportion to their weights.

        Returns
        -------
        self
            The fitted forest.
        """
        return self._fit(X, y, sample_weight=sample_weight)

    @property
    def estimator(self) -> Any:
        """An unfitted scikit-learn tree of the kind that `estimators_` holds."""
        return self._tree_kind._plain_kind()

    @property
    def estimator_(self) -> Any:
        """The same as `estimator`, once the forest is fitted."""
        check_is_fitted(self)
        return self.estimator

    @property
    def estimators_(self) -> tuple[Any, ...]:
        """The trees, as scikit-learn trees. Assign some of them, or more of the same rows, to change the forest."""
        return self._trees

    @estimators_.setter
    def estimators_(self, trees: Iterable[Any]) -> None:
        check_is_fitted(self)
        trees = tuple(trees)
        if not trees or not all(map(self._could_have_grown, trees)):
            raise ValueError(
                "estimators_ takes one or more trees of gpuforest forests with the same training rows, weights and "
                "criterion as this one. To add trees on other rows, use warm_start."
            )
        parts = [slice_trees(tree._estimator._forest.trees, tree._number, tree._number + 1) for tree in trees]
        self._forest = self._forest.with_trees(join_trees(parts))
        self.__dict__.pop("_trees", None)

    def _could_have_grown(self, tree: Any) -> bool:
        if not (type(tree) is self._tree_kind and hasattr(tree, "_estimator")):
            return False
        forest, other = self._forest, tree._estimator._forest
        return forest is other or (
            (forest.n_features, forest.channel_map.score) == (other.n_features, other.channel_map.score)
            and np.array_equal(self._responses, tree._estimator._responses)
            and np.array_equal(forest.row_weight, other.row_weight)
        )

    @cached_property
    def _trees(self) -> tuple[Any, ...]:
        """Kept, because tools ask for `estimators_[i]` in loops."""
        return self._view_trees()

    @property
    def _cuts(self) -> Cuts:
        return Cuts(self._random_cuts, self._merged_features)

    def _trees_to_document(self) -> Document:
        return super()._trees_to_document() | {"merged_features": list(self._merged_features)}

    def _trees_from_document(self, document: Document) -> None:
        super()._trees_from_document(document)
        self._merged_features = [int(feature) for feature in document.get("merged_features", [])]

    def __getstate__(self) -> dict[str, Any]:
        """Pickles and copies, also the one that `fit` works on, make their own trees."""
        return {name: value for name, value in super().__getstate__().items() if name != "_trees"}

    def __len__(self) -> int:
        check_is_fitted(self)
        return self._forest.n_trees

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def _is_warm(self) -> bool:
        return parameters.choice("warm_start", self.warm_start, (True, False)) and hasattr(self, "_forest")

    def _new_trees(self) -> range:
        wanted, kept = super()._new_trees(), self._forest.n_trees if self._is_warm() else 0
        if len(wanted) < kept:
            raise ValueError(f"n_estimators={len(wanted)} is fewer than the {kept} trees that warm_start keeps.")
        return wanted[kept:]

    def _take_trees(self, forest: Forest | None, previous: Self) -> None:
        if not self._is_warm():
            super()._take_trees(forest, previous)
            return
        if forest is None:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, stacklevel=2)
        # The kept trees' leaves name rows of the earlier data, so other data is numbered after it.
        kept, given = previous._responses, self._responses
        self._responses = kept if np.array_equal(kept[-len(given) :], given) else np.vstack([kept, given])
        self._forest = self._forest.extended(forest, len(self._responses))

    def _set_outputs(self, n_outputs: int) -> None:
        if self._is_warm() and n_outputs != self.n_outputs_:
            raise ValueError(f"warm_start needs {self.n_outputs_} outputs, as before, but y has {n_outputs}.")
        self.n_outputs_ = n_outputs

    def _weighted_recipe(
        self, X: Any, targets: np.ndarray, criterion: Criterion, weights: np.ndarray | None, **options: Any
    ) -> Recipe:
        for name in _UNSUPPORTED:
            if (value := getattr(self, name, None)) is not None:
                raise ValueError(f"gpuforest does not support {name}={value!r}; leave it at None.")
        if self._is_warm() and criterion.score != self._forest.channel_map.score:
            raise ValueError("warm_start cannot change the criterion.")
        self._merged_features = sorted({*find_merged_features(X), *(self._merged_features if self._is_warm() else ())})
        max_leaves = 0 if self.max_leaf_nodes is None else parameters.count("max_leaf_nodes", self.max_leaf_nodes, 2)
        options["leaf_cost"] = parameters.number("ccp_alpha", self.ccp_alpha)
        if isinstance(self.random_state, TreeSeed) and self._new_trees() == range(1):  # that tree is grown again
            options["keys"] = np.array([self.random_state.key], np.uint64)
        with np.errstate(over="ignore"):
            total_weight = len(targets) if weights is None else weights.sum()
        recipe = self._recipe(
            X, targets, criterion, len(targets), total_weight, weights=weights, draw_by_weight=True, **options
        )
        limits = recipe.limits._replace(max_leaves=min(max_leaves, MAX_ROWS), random_cuts=self._random_cuts)
        return replace(recipe, limits=limits)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
