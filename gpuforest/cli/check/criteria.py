"""A small forest for every criterion and way of weighing, with every question that it can answer."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.batches import grow_forests
from gpuforest.engine.placement.device_agreement import (
    Comparison,
    growing_comparison,
    reading_comparison,
    reading_comparisons,
)
from gpuforest.engine.placement.first_use_forests import sample_data
from gpuforest.engine.reading.jackknife import jackknife
from gpuforest.engine.reading.reader import Reader, in_bag_rows
from gpuforest.estimators import FunctionalForest, JointForest, RandomForestClassifier, RandomForestRegressor, internals
from gpuforest.estimators.bases.forest import BaseForest
from gpuforest.estimators.curves.curve_costs import DIVERGENCES, IMPURITY_OF

_SHAPE = 700, 12
_N_TREES = 10
_N_QUERIES = 70


def comparisons_by_criterion(threads: int) -> Iterator[tuple[str, list[Comparison]]]:
    (X, y), host = sample_data(*_SHAPE), choose_device("cpu", threads)
    for name, forest, targets, fit_params in _forests(y):
        forest.set_params(n_estimators=_N_TREES, max_features=4, min_samples_leaf=3, random_state=0)
        recipe = internals.plan_fit(forest, X, targets, **fit_params)
        reader = Reader(grow_forests([recipe], host)[0], host, internals.voting_rule(forest))
        growing = growing_comparison(f"trees of {name}", [recipe])
        yield name, [growing, *_readings(name, reader, X[:_N_QUERIES], recipe.targets[:, :2])]


def _readings(name: str, reader: Reader, X: np.ndarray, responses: np.ndarray) -> list[Comparison]:
    out_of_bag = replace(reader, in_bag=in_bag_rows(reader.forest)[:, : len(X)])
    return [
        *reading_comparisons(name, reader, X, responses),
        reading_comparison(f"out-of-bag means of {name}", out_of_bag, lambda placed: placed.means(X)),
        reading_comparison(f"jackknife of {name}", reader, lambda placed: jackknife(placed, X, 1).variance),
    ]


def _forests(y: np.ndarray) -> Iterator[tuple[str, BaseForest, np.ndarray, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    outputs = y[:, None] + rng.normal(size=(len(y), 3))
    curves = 1 / (1 + np.exp(y[:, None] - np.linspace(-3, 3, 6))) + rng.normal(0, 0.05, (len(y), 6))
    classes, bounds = np.digitize(y, [-1, 0, 1]), [-0.5, 1]

    yield "regression", RandomForestRegressor(), y, {}
    yield "regression, several outputs", RandomForestRegressor(), outputs, {}
    yield "regression, sample weights", RandomForestRegressor(), y, {"sample_weight": rng.integers(0, 4, len(y))}
    limited = RandomForestRegressor(max_depth=6, min_weight_fraction_leaf=0.01, min_impurity_decrease=1e-3, max_bins=16)
    yield "regression, limited trees", limited, y, {}
    for criterion in "gini", "entropy":
        yield f"two classes, {criterion}", RandomForestClassifier(criterion=criterion), y > 0, {}
        balanced = RandomForestClassifier(criterion=criterion, class_weight="balanced_subsample")
        yield f"four balanced classes, {criterion}", balanced, classes, {}
    joint_options: dict[str, dict[str, Any]] = {
        "gini": {"sample_weighting": "quadratic", "tree_weighting": "binary_sensitive"},
        "entropy": {"class_criterion": "entropy", "tree_weighting": "majority", "voting": "soft"},
        "upsampled": {"upsampling": "simple", "tree_weighting": "purity"},
    }
    for name, options in joint_options.items():
        yield f"joint, {name}", JointForest(thresholds=bounds, **options), y, {}
    yield "joint, mahalanobis", JointForest(criterion="mahalanobis"), outputs, {"labels": classes}
    for criterion in IMPURITY_OF:
        fit_params = {"sd": 0.05} if criterion in DIVERGENCES else {}
        yield f"curves, {criterion}", FunctionalForest(criterion=criterion), curves, fit_params
