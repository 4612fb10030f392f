"""SAURON-RF's configs, and those of its conformal pipeline."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from gpuforest.estimators.checks.labels import balancing_weights
from gpuforest.io.frames import name_some
from gpuforest.legacy.config import OFF, Config, Tool, warn
from gpuforest.legacy.conformal import ConformalColumns
from gpuforest.legacy.outputs import Outputs
from gpuforest.legacy.samples import Data, Samples
from gpuforest.legacy.sauron_files import add_predictions, add_tree_classes, errors
from gpuforest.legacy.training import (
    Fitted,
    add_fit_files,
    add_leaves,
    add_sample_information,
    add_summary,
    fit,
    needed_thresholds,
    new_forest,
    threshold_weights,
)

_MODES = {"binary_no_weights": "binary", "binary_weights": "purity", "majority_weights": "majority"}
_TREE_WEIGHTINGS = {
    Tool.SAURON: _MODES
    | {"binary_no_weights_sensitive": "binary_sensitive", "majority_weights_sensitive": "majority_sensitive"}
    | {"vanilla": "uniform"},
    Tool.CONFORMAL_SAURON: _MODES
    | {"binary_no_weights_sensitive": "binary_minority", "majority_weights_sensitive": "majority_minority"},
}
_NEAREST_MODE = {
    "binary_top_percentage": "binary_weights",
    "binary_top_variance": "binary_no_weights",
    "binary_top_variance_sensitive": "binary_no_weights_sensitive",
    "binary_nearest_neighbours": "binary_no_weights",
}
_WEIGHTS = {Tool.SAURON: ("simple", "linear", "quadratic"), Tool.CONFORMAL_SAURON: ("simple", "linear")}
_CLASSIFIER_WEIGHTS = ("balanced", "balanced_subsample", "linear_balanced", "linear_balanced_subsample")
_UPSAMPLINGS = {Tool.SAURON: ("", "simple", "proportional"), Tool.CONFORMAL_SAURON: ("", "simple")}


def run_sauron(config: Config, data: Data, outputs: Outputs, **running: Any) -> None:
    classifier = (
        config.choice("regression_classification", ("regression", "classification"), "regression") != "regression"
    )
    mode = config.text("analysis_mode", "binary_no_weights" if classifier else None)
    if classifier and mode != "binary_no_weights":
        warn(f"SAURON-RF's classifier always uses binary_no_weights, so analysis_mode {mode!r} has no effect.")
    weighting = "binary" if classifier else _tree_weighting(config, mode)
    if len(config.numbers("threshold")) > 1:
        raise config.refuse("threshold", "but SAURON-RF takes one number, with a decimal point")
    sensitive = _sensitive_class(config, data.training) if weighting.endswith("_sensitive") else None

    fitted = _fit(config, data, outputs, classifier, tree_weighting=weighting, sensitive_class=sensitive, **running)
    add_leaves(outputs, "Test_Set", data.test, fitted.forest.apply(data.test.X).T, _in_text_order(data.test))
    for name, short_name, samples in ("Training_Set", "Train", data.training), ("Test_Set", "Test", data.test):
        add_predictions(outputs, name, fitted, samples, config.tool)
        add_summary(outputs, f"{short_name}_Error", fitted, errors(config, fitted.forest, samples, data.classes))
        if classifier:
            add_tree_classes(outputs, short_name, fitted, samples)


def run_conformal_sauron(config: Config, data: Data, outputs: Outputs, **running: Any) -> None:
    config.choice("regression_classification", ("regression",), "regression")
    modes = [mode.strip() for mode in config.text("analysis_mode").split(",")]
    weightings = [_tree_weighting(config, mode) for mode in modes]
    conformal = ConformalColumns(config, data.classes)

    fitted = _fit(config, data, outputs, classifier=False, **running)
    forest = fitted.forest
    for mode, weighting in zip(modes, weightings, strict=True):
        forest.set_params(tree_weighting=weighting)
        add_predictions(outputs, f"{mode}_Test_Set", fitted, data.test, config.tool)
        add_summary(outputs, f"{mode}_Test_Error", fitted, errors(config, forest, data.test, data.classes))
    for number, (calibration, test) in enumerate(data.calibrated_pairs(), 1):
        for task, columns in ("classification", conformal.sets), ("regression", conformal.intervals):
            name = f"{1 - conformal.alpha}_{task}{number}_test"
            outputs.add_columns(name, "CL_name", test.ids, columns(forest, calibration, test))


def _tree_weighting(config: Config, mode: str) -> str:
    if mode in _NEAREST_MODE:
        raise ValueError(
            f"{config.path}: analysis_mode {mode!r} is in none of the papers, and gpuforest does not run it. "
            f"The nearest mode is {_NEAREST_MODE[mode]!r}."
        )
    known = _TREE_WEIGHTINGS[config.tool]
    if mode not in known:
        raise config.refuse("analysis_mode", f"but the modes of {config.tool} are {name_some(known, len(known))}")
    return known[mode]


def _sensitive_class(config: Config, training: Samples) -> int:
    others = np.setdiff1d(training.labels, [0]).tolist()
    if len(others) != 1:
        present = np.unique(training.labels).tolist()
        raise config.refuse("analysis_mode", f"which needs one sensitive class beside 0, but training has {present}")
    return others[0]


def _fit(config: Config, data: Data, outputs: Outputs, classifier: bool, **settings: Any) -> Fitted:
    training = data.training
    schemes = _WEIGHTS[config.tool] + (_CLASSIFIER_WEIGHTS if classifier else ())
    scheme = config.choice("sample_weights", schemes, "no", OFF)
    weights = None if scheme == "no" else _weights(config, scheme, training)
    upsampling = config.choice("upsample", _UPSAMPLINGS[config.tool], "") or None
    if upsampling and weights is not None:
        warn("sample_weights overrides upsample, so no sample is copied.")
        upsampling = None

    forest = new_forest(
        config,
        class_share=float(classifier),
        max_features=_features_per_split(config, len(data.genes), classifier),
        sample_weighting="balanced_subsample" if scheme.endswith("_subsample") else None,
        upsampling=upsampling,
        thresholds=needed_thresholds(config, "upsample") if upsampling == "proportional" else None,
        **settings,
    )
    fitted = fit(forest, training, weights)
    add_fit_files(outputs, fitted, data.genes, _in_text_order)
    if weights is not None:
        add_sample_information(outputs, training.ids, "Weight", weights)
    elif upsampling:
        # Without a bootstrap, a tree's sample is the upsampled data.
        stump = fit(clone(forest).set_params(n_estimators=1, max_depth=1, bootstrap=False), training, None)
        order, counts = _in_text_order(training), np.bincount(stump.forest.estimators_samples_[0])
        add_sample_information(outputs, training.ids[order], "Count", counts[order])
    return fitted


def _weights(config: Config, scheme: str, training: Samples) -> np.ndarray:
    first = scheme.partition("_")[0]
    weights = ones = np.ones(len(training.y))
    if first != "balanced":
        weights = threshold_weights(config, first, training.y)
    if scheme.endswith("balanced"):
        classes = np.unique(training.labels, return_inverse=True)[1]
        weights = weights * balancing_weights(classes, ones)[classes]
    return weights


def _features_per_split(config: Config, n_genes: int, classifier: bool) -> int:
    key = "number_of_features_per_split"
    if config.text(key) == "breiman_default":
        return math.isqrt(n_genes) if classifier else max(1, n_genes // 3)
    return min(config.count(key, "'breiman_default' or "), n_genes)


def _in_text_order(samples: Samples) -> np.ndarray:
    return np.argsort(samples.ids)
