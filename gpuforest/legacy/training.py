"""Fitting a config's forest, and the files that all three tools write about it."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.engine.reading.voting import most_likely
from gpuforest.estimators import JointForest
from gpuforest.estimators.classes.sample_weights import distance_weights, level_of, simple_weights
from gpuforest.legacy.config import Config
from gpuforest.legacy.outputs import Outputs
from gpuforest.legacy.samples import Samples


def new_forest(config: Config, **settings: Any) -> JointForest:
    return JointForest(config.count("number_of_trees"), min_samples_leaf=config.count("samples_per_leaf"), **settings)


def needed_thresholds(config: Config, purpose: str) -> list[float]:
    if thresholds := config.numbers("threshold"):
        return thresholds
    raise config.refuse(purpose, "which needs a threshold")


def threshold_weights(config: Config, scheme: str, y: np.ndarray) -> np.ndarray:
    """The tools weigh the bins between the thresholds, even where the labels disagree with them."""
    thresholds = np.array(needed_thresholds(config, "sample_weights"))
    bins = level_of(y, thresholds)
    if scheme == "simple":
        return simple_weights(bins)
    return distance_weights(y, bins, thresholds, {"linear": 1, "quadratic": 2}[scheme])


class LeafContents(NamedTuple):
    """By the numbers of `Fitted.leaves`."""

    means: np.ndarray
    variances: np.ndarray  # of the draws, whatever their weights
    shares: np.ndarray  # (leaves, classes)
    labels: np.ndarray  # that they vote for


@dataclass(frozen=True)
class Fitted:
    forest: JointForest
    training: Samples
    seconds: float

    @property
    def parameters(self) -> str:
        forest = self.forest
        depth = f",MaxDepth:{forest.max_depth}" if forest.max_depth else ""
        leaf = f"#MinSamplesLeaf:{forest.min_samples_leaf}"
        return f"#Trees:{forest.n_estimators},{leaf},#FeaturesPerSplit:{forest.max_features}{depth}"

    def leaves(self, samples: Samples) -> np.ndarray:
        """(samples, trees), with numbers that no two trees share."""
        return self.forest.apply(samples.X).astype(np.int64) * self.forest.n_estimators + self._trees

    @cached_property
    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """Every draw of every tree: the training row, and its leaf as in `leaves`."""
        bags = self.forest.estimators_samples_
        rows = np.concatenate(bags)
        return rows, self.leaves(self.training)[rows, np.repeat(self._trees, [len(bag) for bag in bags])]

    @cached_property
    def contents(self) -> LeafContents:
        """Every leaf has a training sample, so each tree is asked about those alone."""
        forest, X, (rows, draw_leaves) = self.forest, self.training.X, self.members
        size = draw_leaves.max() + 1
        means, shares = np.zeros(size), np.zeros((size, len(forest.classes_)))
        trees = copy.copy(forest).set_params(tree_weighting="uniform", voting="soft").estimators_
        for tree, leaves in zip(trees, self.leaves(self.training).T, strict=True):
            means[leaves], shares[leaves] = tree.predict(X), tree.predict_proba(X)
        variances = pd.Series(self.training.y[rows]).groupby(draw_leaves).var().reindex(range(size)).to_numpy()
        return LeafContents(means, variances, shares, forest.classes_[most_likely(shares, np)])

    @property
    def _trees(self) -> np.ndarray:
        return np.arange(self.forest.n_estimators)


def fit(forest: JointForest, training: Samples, weights: np.ndarray | None) -> Fitted:
    start = time.perf_counter()
    forest.fit(training.X, training.y, weights, training.labels)
    return Fitted(forest, training, time.perf_counter() - start)


def add_fit_files(outputs: Outputs, fitted: Fitted, genes: list[str], order: Callable[[Samples], np.ndarray]) -> None:
    """`order` sorts the samples as the tool does."""
    forest, training = fitted.forest, fitted.training
    add_summary(outputs, "ElapsedTimeFitting", fitted, {"Time": fitted.seconds})
    outputs.add_rows("Feature_Importance", [], genes, forest.feature_importances_[:, None])
    leaves = np.full((forest.n_estimators, len(training.ids)), np.nan, object)
    for drawn, reached, bag in zip(leaves, forest.apply(training.X).T, forest.estimators_samples_, strict=True):
        drawn[bag] = reached[bag]
    add_leaves(outputs, "Training_Set", training, leaves, order(training))


def add_leaves(outputs: Outputs, name: str, samples: Samples, leaves: np.ndarray, order: np.ndarray) -> None:
    outputs.add_rows(f"{name}_LeafAssignment", ["Tree", *samples.ids[order]], range(len(leaves)), leaves[:, order])


def add_sample_information(outputs: Outputs, ids: np.ndarray, heading: str, values: np.ndarray) -> None:
    outputs.add_columns("Additional_Sample_Information", "Sample_name", ids, {heading: values})


def add_summary(outputs: Outputs, name: str, fitted: Fitted, figures: dict[str, Any]) -> None:
    header = ["Name_of_Analysis", "Parameters", *figures]
    outputs.add_rows(name, header, [outputs.analysis], [[fitted.parameters, *figures.values()]])
