"""What a forest can be asked to explain, as the values in its leaves."""

from typing import Any, Literal

import numpy as np

from gpuforest.engine.reading.voting import class_support
from gpuforest.estimators import HierarchicalForest, JointForest, internals
from gpuforest.estimators.bases.classification_forest import ClassificationForest
from gpuforest.estimators.checks import parameters

Output = Literal["response", "proba", "summaries"]


def choose_output(forest: Any, output: Output | None) -> Output:
    """By default the response, or a classifier's probabilities."""
    options = [] if isinstance(forest, ClassificationForest) else ["response"]
    options += ["proba"] * isinstance(forest, ClassificationForest | JointForest | HierarchicalForest)
    options += ["summaries"] * bool(getattr(forest, "n_summaries_", 0))
    return parameters.choice("output", options[0] if output is None else output, options)


def leaf_values(plain: Any, output: str) -> np.ndarray:
    """(leaves, columns): what a plain forest averages for this output."""
    values = internals.grown_forest(plain).trees.leaf_value
    if isinstance(plain, ClassificationForest):
        return values
    if output == "response":
        return values[:, : plain.n_outputs_]
    rest, voting = values[:, plain.n_outputs_ :], internals.voting_rule(plain)
    return rest if voting is None else class_support(rest, voting.ballot, np)


def in_all_classes(forest: HierarchicalForest, shares: np.ndarray) -> np.ndarray:
    """Widen the last axis from the classes that had training rows to `classes_`."""
    wide = np.zeros((*shares.shape[:-1], len(forest.classes_)))
    wide[..., forest.classifier_.classes_] = shares
    return wide
