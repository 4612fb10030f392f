"""Small data sets, and ways to treat the three estimators alike."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gpuforest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    JointForest,
    RandomForestClassifier,
    RandomForestRegressor,
)

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None, "random_state": 0}

every_kind = pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestClassifier, JointForest])
response_kinds = pytest.mark.parametrize("kind", [RandomForestRegressor, JointForest])
drop_in_kinds = pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestClassifier])
twin_kinds = pytest.mark.parametrize(
    "kind", [RandomForestRegressor, RandomForestClassifier, ExtraTreesRegressor, ExtraTreesClassifier]
)


def make(kind, **settings):
    """A small seeded forest."""
    classes = {"thresholds": [0.5]} if kind is JointForest else {}
    return kind(**{"n_estimators": 8, "random_state": 0} | classes | settings)


def one_tree(kind=RandomForestRegressor, **settings):
    return make(kind, **ONE_TREE | settings)


def data_for(kind, n_rows=80, n_features=4, seed=0):
    """Features in [0, 1], and a response or class that follows the first."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_features))
    y = X[:, 0] + rng.normal(0, 0.1, n_rows)
    return X, (y > 0.5).astype(int) if kind in (RandomForestClassifier, ExtraTreesClassifier) else y


def column(values):
    return np.asarray(values)[:, None]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
}


def methods_on_rows(forest):
    """Every method that takes X and nothing else that matters."""
    names = ["predict", "predict_proba", "predict_log_proba", "predict_class", "apply", "forest_weights"]
    methods = {name: getattr(forest, name) for name in names if hasattr(forest, name)}
    methods["decision_path"] = lambda X: forest.decision_path(X)[0]
    if hasattr(forest, "predict_quantiles"):
        methods["predict_quantiles"] = lambda X: forest.predict_quantiles(X, [0.1, 0.5, 0.9])
    return methods


def answers(forest, X):
    with np.errstate(divide="ignore"):  # the logarithm of a probability of 0
        found = {name: method(X) for name, method in methods_on_rows(forest).items()}
    dense = {name: value.toarray() if sparse.issparse(value) else value for name, value in found.items()}
    return dense | {"importances": forest.feature_importances_}


def assert_same_answers(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        parts = zip(actual[name], value, strict=True) if isinstance(value, list) else [(actual[name], value)]
        for ours, theirs in parts:
            assert_array_equal(ours, theirs, err_msg=name, strict=True)


def together(leaves):
    """Which pairs of rows share a leaf: a partition, however its parts are numbered."""
    return leaves[:, None] == leaves
