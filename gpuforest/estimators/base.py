"""What every forest estimator does."""

import copy
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from rich.console import Console
from rich.progress import Progress as ProgressBar
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gpuforest.engine.archive import write_archive
from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.criteria import Criterion
from gpuforest.engine.devices import choose_device
from gpuforest.engine.forest import Forest
from gpuforest.engine.growing import Progress, grow_forests
from gpuforest.engine.importance import impurity_importances
from gpuforest.engine.jobs import Recipe
from gpuforest.engine.paths import path_matrix
from gpuforest.engine.reading import Reader, in_bag_rows
from gpuforest.engine.trees import node_of_leaf
from gpuforest.engine.voting import Voting
from gpuforest.estimators import parameters, persistence
from gpuforest.estimators.inputs import check_features


class BaseForest(BaseEstimator, ABC):
    _forest: Forest
    _responses: np.ndarray  # (training rows, outputs); class numbers for a classifier
    _saved: ClassVar[tuple[str, ...]]  # the fitted attributes of a subclass that go into its file

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments under their own names, as scikit-learn requires."""
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    @abstractmethod
    def _plan(self, X: Any, y: Any, **fit_params: Any) -> Recipe:
        """Check the data, set the fitted attributes that follow from it, and describe the forest to grow."""

    @abstractmethod
    def _score_out_of_bag(self, reader: Reader, X: Any, scored: np.ndarray) -> None:
        """Set the `oob_*` attributes. The score counts the rows in `scored`."""

    @abstractmethod
    def _count_targets(self) -> int:
        """How many values a leaf holds."""

    def _voting(self) -> Voting | None:
        return None

    def _fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        if not self.verbose:
            fit_together([self], [X], [y], [fit_params])
            return self
        with ProgressBar(console=Console(stderr=True)) as bar:
            task = bar.add_task("Growing trees", total=len(self._new_trees()))
            fit_together([self], [X], [y], [fit_params], progress=lambda done: bar.advance(task, done))
        return self

    def _is_warm(self) -> bool:
        return bool(getattr(self, "warm_start", False)) and hasattr(self, "_forest")

    def _new_trees(self) -> range:
        wanted = parameters.count("n_estimators", self.n_estimators, 1)
        grown = self._forest.n_trees if self._is_warm() else 0
        if wanted < grown:
            raise ValueError(f"n_estimators={wanted} is fewer than the {grown} trees that warm_start keeps.")
        return range(grown, wanted)

    def _recipe(
        self,
        X: Any,
        targets: np.ndarray,
        criterion: Criterion,
        n_rows: int,
        total_weight: float,
        **options: Any,
    ) -> Recipe:
        return Recipe(
            X=X,
            targets=targets,
            criterion=criterion,
            limits=parameters.tree_limits(self, n_rows, X.shape[1], total_weight),
            seed=int(check_random_state(self.random_state).randint(2**63, dtype=np.int64)),
            trees=self._new_trees(),
            max_bins=parameters.count("max_bins", self.max_bins, 2, 255),
            **options,
        )

    def _adopt(self, forest: Forest | None, previous: "BaseForest", recipe: Recipe) -> None:
        """Take the new trees, if there are any, beside those that a warm start keeps."""
        n_rows = len(self._responses)
        if self._is_warm():
            kept = previous._responses
            known = np.array_equal(kept[-n_rows:], self._responses)
            self._responses = kept if known else np.vstack([kept, self._responses])
            self._forest = self._forest.extended(forest, len(self._responses))
        elif forest is not None:
            self._forest = forest
        if forest is None:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=2
            )
        if self.oob_score:
            self._read_out_of_bag(recipe, in_bag_rows(self._forest)[:, -n_rows:])

    def _read_out_of_bag(self, recipe: Recipe, in_bag: np.ndarray) -> None:
        scored = ~in_bag.all(axis=0)
        if not scored.all():
            message = (
                f"Some inputs do not have OOB scores: {np.sum(~scored)} rows are in every tree's sample."
            )
            warnings.warn(
                f"{message} Their predictions are NaN, and the score leaves them out.", stacklevel=2
            )
        if recipe.weights is not None:
            scored &= recipe.weights > 0
        X = recipe.X.tocsr() if sparse.issparse(recipe.X) else recipe.X
        self._score_out_of_bag(replace(self._reader(), in_bag=in_bag), X, scored)

    def _set_oob_score(self, truth: np.ndarray, predicted: np.ndarray, default: Any) -> None:
        metric = self.oob_score if callable(self.oob_score) else default
        self.oob_score_ = metric(truth, predicted) if len(truth) else np.nan

    def _reader(self) -> Reader:
        # A forest fitted with device="cuda" must still predict on a machine without a GPU.
        device = choose_device("auto" if self.device == "cuda" else self.device, self.n_jobs)
        return Reader(self._forest, device, self._voting())

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_features(self, X, fitting=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_forest")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def apply(self, X: Any) -> Any:
        """The node at which each row ends in each tree, (rows, trees), numbered within the tree."""
        X = self._checked(X)
        reader, forest = self._reader(), self._forest

        def nodes_within_trees() -> Any:
            trees = forest.trees
            return reader.device.put(
                node_of_leaf(trees) - np.repeat(trees.first_node[:-1], np.diff(trees.first_leaf))
            )

        return like(forest.derived("leaf_nodes", reader.device, nodes_within_trees)[reader.leaves(X)], X)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Which nodes each row passes, (rows, nodes of all trees), and the column at which each tree starts."""
        X = self._checked(X)
        trees = self._forest.trees
        return path_matrix(trees, to_host(self._reader().leaves(X))), trees.first_node.copy()

    def forest_weights(self, X: Any) -> sparse.csr_matrix:
        """Each row's weights on the training rows. They sum to 1, and give the prediction from `y`."""
        X = self._checked(X)
        return self._reader().weights(X)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the drop in impurity, averaged over the trees."""
        check_is_fitted(self)
        forest = self._forest
        return forest.derived(
            "importances", choose_device("cpu"), lambda: impurity_importances(forest)
        ).copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forest to one file, which `gpuforest.load` opens on any machine."""
        write_archive(path, "forest", persistence.to_document(self))


def fit_together(
    forests: Sequence[BaseForest],
    Xs: Sequence[Any],
    ys: Sequence[Any],
    fit_params: Sequence[dict[str, Any]] | None = None,
    progress: Progress | None = None,
) -> None:
    """Fit each forest to its own data in one call to the engine, with the same results as one at a time.

    The first forest's `device` and `n_jobs` serve all. If anything fails, or is interrupted, no forest changes.
    """
    if not forests:
        return
    drafts = [copy.copy(forest) for forest in forests]
    for draft in drafts:
        parameters.check_running_options(draft)
        for name in [name for name in vars(draft) if name.startswith("oob_") and name.endswith("_")]:
            delattr(draft, name)
    device = choose_device(drafts[0].device, drafts[0].n_jobs)
    data = zip(drafts, Xs, ys, fit_params or [{}] * len(drafts), strict=True)
    recipes = [draft._plan(X, y, **params) for draft, X, y, params in data]
    grown = iter(grow_forests([recipe for recipe in recipes if recipe.trees], device, progress))
    for draft, previous, recipe in zip(drafts, forests, recipes, strict=True):
        draft._adopt(next(grown) if recipe.trees else None, previous, recipe)
    for forest, draft in zip(forests, drafts, strict=True):
        forest.__dict__ = draft.__dict__
