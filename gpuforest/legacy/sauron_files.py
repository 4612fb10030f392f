"""SAURON-RF's files of predictions, tree by tree, and of errors."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import pearsonr
from sklearn.metrics import accuracy_score, matthews_corrcoef, mean_squared_error

from gpuforest.estimators import JointForest
from gpuforest.legacy.config import Config, Tool
from gpuforest.legacy.outputs import Outputs
from gpuforest.legacy.samples import Samples
from gpuforest.legacy.training import Fitted


def add_predictions(outputs: Outputs, name: str, fitted: Fitted, samples: Samples, tool: Tool) -> None:
    """The Predictions, LeafPurity and Variance files."""
    forest, X = fitted.forest, samples.X
    totals = {"Total_Prediction": forest.predict(X)}
    if _is_vanilla(forest):
        outputs.add_columns(f"{name}_Predictions", None, samples.ids, totals)
        return

    winners, votes = forest.predict_class(X), forest.predict_proba(X)
    is_winner = winners[:, None] == forest.classes_
    if tool == Tool.SAURON:
        totals["Certainty"] = votes[is_winner]
    else:
        for label in pd.unique(fitted.training.labels):
            totals[f"Probability_Class_{label}"] = votes[:, forest.classes_.searchsorted(label)]
    totals["Class_Prediction"] = winners

    contents, reached = fitted.contents, fitted.leaves(samples).T
    purities = contents.shares[reached, is_winner.argmax(axis=1)]
    left_out = _left_out(forest, contents.labels[reached], winners)
    for file, heading, by_tree, others in (
        ("Predictions", "Prediction", contents.means[reached], totals),
        ("LeafPurity", "Leaf_Purity", purities, {}),
        ("Variance", "Leaf_Variance", contents.variances[reached], {}),
    ):
        columns = _tree_columns(heading, np.where(left_out, np.nan, by_tree)) | others
        outputs.add_columns(f"{name}_{file}", None, samples.ids, columns)


def add_tree_classes(outputs: Outputs, name: str, fitted: Fitted, samples: Samples) -> None:
    columns = _tree_columns("Prediction", fitted.contents.labels[fitted.leaves(samples).T])
    outputs.add_columns(f"{name}_Class_Predictions_Per_Tree", None, samples.ids, columns)


def errors(config: Config, forest: JointForest, samples: Samples, classes: np.ndarray) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    if config.flag("mse_included"):
        predicted = forest.predict(samples.X)
        correlation, p_value = pearsonr(samples.y, predicted) if len(predicted) > 1 else (np.nan, np.nan)
        figures["MSE"] = mean_squared_error(samples.y, predicted)
        figures["PCC"] = f"PearsonRResult(statistic={correlation}, pvalue={p_value})"
    if config.flag("classification_errors_included") and not _is_vanilla(forest):
        actual, called = samples.labels, forest.predict_class(samples.X)
        for heading, (truth, call) in _confusion_cells(classes.tolist()).items():
            figures[heading] = np.sum((actual == truth) & (called == call))
        figures |= {"Accuracy": accuracy_score(actual, called), "MCC": matthews_corrcoef(actual, called)}
    return figures


def _is_vanilla(forest: JointForest) -> bool:
    return forest.tree_weighting == "uniform"


def _tree_columns(heading: str, by_tree: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{heading}_Tree_{number}": column for number, column in enumerate(by_tree)}


def _left_out(forest: JointForest, tree_classes: np.ndarray, winners: np.ndarray) -> np.ndarray | bool:
    """(trees, samples): the trees that a binary mode drops."""
    rule, _, scope = forest.tree_weighting.partition("_")
    if rule == "majority":
        return False
    applies = {"sensitive": winners == forest.sensitive_class_, "minority": winners != forest.largest_class_}
    return (tree_classes != winners) & applies.get(scope, True)


def _confusion_cells(classes: list[int]) -> dict[str, tuple[int, int]]:
    """Each heading's true and predicted class."""
    if len(classes) > 2:
        return {f"Tr_{truth}_Pr_{call}": (truth, call) for truth, call in product(classes, repeat=2)}
    no, yes = classes if len(classes) == 2 else (0, classes[0] or 1)
    return {"TN": (no, no), "TP": (yes, yes), "FN": (yes, no), "FP": (no, yes)}
