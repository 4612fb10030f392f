"""What every estimator of a single forest does."""

import copy
import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from gpuforest.engine.archive import Document
from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.criteria import Criterion
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.importance import frequency_importances, impurity_importances
from gpuforest.engine.grown.trees import node_of_leaf, require
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.engine.reading.decision_paths import path_matrix
from gpuforest.engine.reading.reader import Reader, in_bag_rows
from gpuforest.engine.reading.voting import Voting
from gpuforest.estimators.bases.estimator import Estimator
from gpuforest.estimators.bases.tree_view import TreeView
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.fitting import Growable, fit_together
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import Floats


@documented
class BaseForest(Estimator, Growable):
    _forest: Forest
    _responses: np.ndarray  # (training rows, outputs); class numbers for a classifier
    _tree_kind: ClassVar[type[TreeView]] = TreeView

    @abstractmethod
    def _score_out_of_bag(self, reader: PlacedReader, X: Any, scored: np.ndarray) -> None:
        """Set the `oob_*` attributes. The score counts the rows in `scored`."""

    @abstractmethod
    def _count_targets(self) -> int:
        """How many values a leaf holds."""

    def _voting(self) -> Voting | None:
        return None

    def _fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        fit_together([self], [X], [y], [fit_params])
        return self

    def _new_trees(self) -> range:
        return range(parameters.count("n_estimators", self.n_estimators, 1, parameters.MAX_TREES))

    def _recipe(
        self, X: Any, targets: np.ndarray, criterion: Criterion, n_rows: int, total_weight: float, **options: Any
    ) -> Recipe:
        return Recipe(
            X=X,
            targets=targets,
            criterion=criterion,
            limits=parameters.tree_limits(self, n_rows, X.shape[1], total_weight),
            seed=parameters.seed(self.random_state),
            trees=self._new_trees(),
            max_bins=parameters.count("max_bins", self.max_bins, 2, 255),
            **options,
        )

    def _take_trees(self, forest: Forest | None, previous: Self) -> None:
        assert forest is not None
        self._forest = forest

    def _finish_fit(self, recipe: Recipe) -> None:
        if self.oob_score:
            self._read_out_of_bag(recipe)

    def _out_of_bag_reader(self, recipe: Recipe) -> tuple[PlacedReader, Any]:
        """A reader that keeps each training row from the trees that drew it, and those rows."""
        in_bag = in_bag_rows(self._forest)[:, -len(recipe.targets) :]
        in_bag[~in_bag.any(axis=1)] = True  # a tree from a warm start's earlier data may have seen these rows
        return replace(self._reader(), in_bag=in_bag), recipe.X.tocsr() if sparse.issparse(recipe.X) else recipe.X

    def _read_out_of_bag(self, recipe: Recipe) -> None:
        reader, X = self._out_of_bag_reader(recipe)
        assert reader.in_bag is not None
        scored = np.asarray(~reader.in_bag.all(axis=0))
        if not scored.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {np.sum(~scored)} rows are in every tree's sample. "
                "Their predictions are NaN, and the score leaves them out.",
                stacklevel=2,
            )
        if recipe.weights is not None:
            scored &= recipe.weights > 0
        self._score_out_of_bag(reader, X, scored)

    def _set_oob_score(self, truth: np.ndarray, predicted: np.ndarray, default: Any) -> None:
        metric = self.oob_score if callable(self.oob_score) else default
        self.oob_score_ = metric(truth, predicted) if len(truth) else np.nan

    def _reader(self) -> PlacedReader:
        return PlacedReader(self._forest, self.device, self.n_jobs, self._voting())

    def _trees_to_document(self) -> Document:
        return {"responses": self._responses, "forest": self._forest.to_document()}

    def _trees_from_document(self, document: Document) -> None:
        self._responses = document["responses"]
        self._forest = forest = Forest.from_document(document["forest"])
        require(self.n_features_in_ == forest.n_features, "the number of features is wrong")
        require(self._responses.shape == (forest.n_rows, self.n_outputs_), "responses are missing")
        require(self._count_targets() == forest.trees.leaf_value.shape[1], "leaves do not match the outputs")
        require(np.isfinite(self._responses).all(), "a response is not a number")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_forest")

    def apply(self, X: Any) -> np.ndarray:
        """The node at which each row ends in each tree.

        Returns
        -------
        ndarray of shape (n_rows, n_estimators)
            The nodes' numbers within their trees.
        """
        X = self._check_features(X)
        forest = self._forest

        def nodes_within_trees() -> np.ndarray:
            trees = forest.trees
            return node_of_leaf(trees) - np.repeat(trees.first_node[:-1], np.diff(trees.first_leaf))

        def find_nodes(reader: Reader) -> Any:
            nodes = forest.derived("leaf_nodes", reader.device, lambda: reader.device.put(nodes_within_trees()))
            return like(nodes[reader.leaves(X)], X)

        return self._reader().ask(X, find_nodes)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """The nodes that each row passes.

        Returns
        -------
        paths : scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            1 at each such node, with the trees side by side.
        starts : ndarray of shape (n_estimators + 1,)
            Each tree's first column, and last the number of columns.
        """
        X = self._check_features(X)
        trees = self._forest.trees
        return path_matrix(trees, to_host(self._reader().leaves(X))), trees.first_node.copy()

    def forest_weights(self, X: Any) -> sparse.csr_matrix:
        """Each row's weights on the training rows.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_training_rows)
            Each row sums to 1, and its product with the training responses is the mean prediction.
        """
        X = self._check_features(X)
        return self._reader().weights(X)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the drop in impurity, averaged over the trees."""
        check_is_fitted(self)
        forest, host = self._forest, choose_device("cpu")
        return forest.derived("importances", host, lambda: impurity_importances(forest)).copy()

    @property
    def frequency_importances_(self) -> Floats:
        """For each feature, the share of the splits that drew it as a candidate and then chose it."""
        check_is_fitted(self)
        return frequency_importances(self._forest)

    @property
    def estimators_(self) -> tuple[Any, ...]:
        """Read-only views of the trees."""
        return self._view_trees()

    def _view_trees(self) -> tuple[Any, ...]:
        check_is_fitted(self)
        as_fitted = copy.copy(self)  # the views outlive a refit
        return tuple(self._tree_kind.of(as_fitted, number) for number in range(self._forest.n_trees))

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The training rows that each tree drew, in rising order and with their repeats."""
        check_is_fitted(self)
        trees = self._forest.trees
        bags = np.split(trees.members, trees.first_member[trees.first_leaf[1:-1]])
        return [np.sort(np.repeat(*bag.T)) for bag in bags]
