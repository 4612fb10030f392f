"""Files that earlier releases saved must open whole. Never write them again: add a folder for each new format.

They were fitted to `X` and `STEP` below, which trees learn exactly, so the right answers need no earlier output.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuforest
from gpuforest.engine.archive import FORMAT_VERSION

HIGH = np.arange(60) % 2 == 1
X = pd.DataFrame({"TP53": np.where(HIGH, 5.0, 1.0), "flat": 0.0}, index=[f"s{row}" for row in range(60)])
STEP = np.where(HIGH, 0.75, 0.25)
CURVES = STEP[:, None] * [0, 0.5, 1]

pytestmark = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def load(version, name):
    return gpuforest.load(Path(__file__).parent / "fixtures" / f"format-{version}" / f"{name}.gpf")


@pytest.mark.parametrize("name", ["regressor", "joint", "hierarchical"])
def test_a_forest_of_responses_opens(version, name):
    forest = load(version, name)
    assert forest.n_estimators == 3
    assert_array_equal(forest.feature_names_in_, X.columns)
    assert_allclose(forest.predict(X), STEP)
    assert_allclose(forest.predict_quantiles(X, [0.1, 0.9]), np.c_[STEP, STEP])
    if name != "regressor":
        assert_array_equal(forest.predict_class(X), STEP < 0.5)
    if name != "hierarchical":
        assert_allclose(forest.forest_weights(X) @ STEP, STEP)
        assert_allclose(forest.feature_importances_, [1, 0])


def test_a_classifier_opens(version):
    forest = load(version, "classifier")
    assert forest.class_weight == {"high": 2, "low": 1}
    assert_array_equal(forest.predict(X), np.where(HIGH, "high", "low"))


def test_a_functional_forest_opens(version):
    forest = load(version, "functional")
    assert_allclose(forest.predict(X), CURVES)
    assert_allclose(forest.feature_importances_, [1, 0])


def test_a_panel_opens(version):
    found = load(version, "panel").predict(X).set_index("sample").loc[X.index]
    assert_allclose(found[["prediction", "lower", "upper"]], np.c_[STEP, STEP, STEP])
    assert_array_equal(found["class"], np.where(HIGH, "resistant", "sensitive"))
    assert_array_equal(found["set"], found["class"])
