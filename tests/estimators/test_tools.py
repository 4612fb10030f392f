"""Packages that were written for scikit-learn's forests, given ours."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.tree import plot_tree

from gpuforest import RandomForestQuantileRegressor, RandomForestRegressor
from tests.estimators.helpers import data_for, make, one_tree, twin_kinds
from tests.estimators.test_scikit_learn_trees import answer, with_gaps
from tests.support.tools import import_tool

pytestmark = pytest.mark.tools


@twin_kinds
def test_shap_values_sum_to_our_prediction(kind):
    X, y, new = with_gaps(kind)
    forest = make(kind).fit(X, y)
    explainer = import_tool("shap").TreeExplainer(forest)
    assert_allclose(explainer.expected_value + explainer.shap_values(new).sum(axis=1), answer(forest, new), atol=1e-12)


@twin_kinds
def test_treelite_predicts_what_we_do(kind):
    X, y, new = with_gaps(kind)
    X, new = X.round(1), new.round(1)  # so that values lie in the very middle of gaps
    forest, treelite = make(kind).fit(X, y), import_tool("treelite")
    found = treelite.gtil.predict(treelite.sklearn.import_model(forest), new)
    assert_allclose(found.squeeze(), answer(forest, new))


@twin_kinds
def test_onnx_predicts_what_we_do(kind):
    (X, y), new = data_for(kind), data_for(kind, seed=1)[0].astype(np.float32)
    forest = make(kind).fit(X, y)
    options = {"zipmap": False} if is_classifier(forest) else None
    model = import_tool("skl2onnx").to_onnx(forest.to_sklearn(), new[:1], options=options)
    found = import_tool("onnxruntime").InferenceSession(model.SerializeToString()).run(None, {"X": new})[-1]
    assert_allclose(found.squeeze(), answer(forest, new), atol=1e-6)


def test_a_tree_is_plotted():
    forest = one_tree().fit([[1], [2]], [10, 20])
    axes = FigureCanvasAgg(Figure()).figure.subplots()
    texts = [box.get_text() for box in plot_tree(forest[0], feature_names=["dose"], ax=axes)]
    assert texts[0] == "dose <= 1.5\nsquared_error = 25.0\nsamples = 2\nvalue = 15.0"


@pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestQuantileRegressor])
def test_forestci_finds_the_variance_from_our_bags(kind):
    forestci, (X, y) = import_tool("forestci"), data_for(kind)
    forest = make(kind, n_estimators=800, min_samples_leaf=5).fit(X, y)
    bags = np.column_stack([np.bincount(bag, minlength=80) for bag in forest.estimators_samples_])
    assert_allclose(forestci.calc_inbag(80, forest), bags)
    for calibrate in False, True:
        variances = forestci.random_forest_error(forest, X.shape, X, calibrate=calibrate)
        # Theirs is the infinitesimal jackknife, which runs lower than our plain one.
        assert 0.25 < variances.mean() / forest.predict_variance(X).mean() < 1.5


@pytest.mark.parametrize("max_samples", [None, 0.5])
def test_crepes_finds_the_spread_of_the_trees_that_lack_a_row(max_samples):
    X, y = data_for(RandomForestRegressor)
    forest = make(RandomForestRegressor, n_estimators=40, max_samples=max_samples).fit(X, y)
    difficulty = import_tool("crepes.extras").DifficultyEstimator().fit(X, learner=forest, oob=True, beta=0)
    drawn = [np.isin(range(80), bag) for bag in forest.estimators_samples_]
    assert_allclose(difficulty.apply(), np.ma.array([tree.predict(X) for tree in forest], mask=drawn).var(axis=0))
