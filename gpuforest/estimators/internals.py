"""All that the package's other layers may know of an estimator's inside. None of it is promised to users.

Outside `estimators/`, the linter refuses the use of another object's private attributes.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpuforest.engine.arrays import to_host
from gpuforest.engine.groups import rows_by_group
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.pooling import pool_rows
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.engine.reading.reader import in_bag_rows
from gpuforest.engine.reading.voting import Voting, forest_class
from gpuforest.estimators.bases.estimator import Estimator
from gpuforest.estimators.bases.forest import BaseForest
from gpuforest.estimators.curves.curve_inputs import fill_gaps as fill_gaps
from gpuforest.estimators.forests.hierarchical import HierarchicalForest


def plan_fit(estimator: BaseForest, X: Any, y: Any, **fit_params: Any) -> Recipe:
    """What `fit` would ask the engine to grow. It sets fitted attributes, so pass an estimator that is not in use."""
    return estimator._plan(X, y, **fit_params)


def checked_features(estimator: Estimator, X: Any) -> Any:
    """`X` as the matrix that `predict` would read. Raises as `predict` would."""
    return estimator._check_features(X)


def column_names(estimator: Estimator) -> Any:
    """The names of the training table's columns as text, also if they were numbers; None if it had none."""
    return getattr(estimator, "feature_names_in_", estimator._column_labels)


def grown_forest(estimator: BaseForest) -> Forest:
    return estimator._forest


def training_responses(estimator: BaseForest) -> np.ndarray:
    """(training rows, outputs); positions in `classes_` for a classifier."""
    return estimator._responses


def voting_rule(estimator: BaseForest) -> Voting | None:
    """How the trees vote on a class; None if they do not."""
    return estimator._voting()


def reader_of(estimator: BaseForest) -> PlacedReader:
    """Reads the grown forest with the estimator's device, threads and voting rule."""
    return estimator._reader()


def with_device_of(owner: HierarchicalForest, forest: BaseForest) -> Any:
    """A copy of one of the `owner`'s forests that runs on its device and threads."""
    return owner._with_same_device(forest)


def predict_with_vote(estimator: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`predict`, `predict_class` and `predict_proba` of one response, for a float64 `X` that needs no checks."""
    if isinstance(estimator, HierarchicalForest):
        return estimator.predict(X), estimator.predict_class(X), estimator.predict_proba(X)
    placed = estimator._reader()
    answers = placed.ask(X, lambda reader: to_host(reader.means_and_shares(X)))
    return answers[:, 0], estimator.classes_[forest_class(answers[:, 1:], placed.voting, np)], answers[:, 1:]


def predict_out_of_bag(estimator: BaseForest, X_train: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each training row's first response, by the trees that drew no row of its group; NaN if there are none."""
    in_bag = in_bag_rows(estimator._forest)
    for rows in rows_by_group(groups):
        if rows.shape[1] > 1:
            in_bag[:, rows] = in_bag[:, rows].any(axis=2, keepdims=True)
    forest = estimator._forest.with_trees(estimator._forest.trees)  # so that what one reading derives is not kept
    return replace(estimator._reader(), forest=forest, in_bag=in_bag).means(X_train)[:, 0]


def with_pooled_rows(estimator: Any, round_responses: Callable[[np.ndarray], np.ndarray]) -> Any:
    """A copy that predicts the same, but whose training responses are rounded, and whose equal rows are merged.

    `round_responses` takes one output at a time. Quantiles are of the rounded responses, and forest weights no
    longer name the training rows. The trees change their order, and so predictions their last bits.
    """
    pooled = copy.copy(estimator)
    pooled.random_state = None  # it would tell which rows each tree drew
    if isinstance(estimator, HierarchicalForest):
        pooled.classifier_ = with_pooled_rows(estimator.classifier_, lambda classes: classes)
        pooled.regressors_ = [
            None if regressor is None else with_pooled_rows(regressor, round_responses)
            for regressor in estimator.regressors_
        ]
        return pooled
    rounded = np.column_stack([round_responses(output) for output in estimator._responses.T])
    pooled._forest, pooled._responses = pool_rows(estimator._forest, rounded)
    for name in "oob_prediction_", "oob_decision_function_":
        vars(pooled).pop(name, None)
    return pooled
