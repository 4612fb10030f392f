import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuforest import RandomForestClassifier, RandomForestRegressor
from tests.estimators.helpers import answers, assert_same_answers, data_for, drop_in_kinds, make


@drop_in_kinds
def test_a_warm_start_grows_the_forest_of_a_single_fit(kind, device):
    X, y = data_for(kind, 12, 2)
    settings = {"max_depth": 1, "device": device}
    forest = make(kind, n_estimators=1, warm_start=True, **settings).fit(X, y)
    forest.predict(X)
    forest.set_params(n_estimators=2).fit(X, y).set_params(device="cpu")
    assert_same_answers(answers(forest, X), answers(make(kind, n_estimators=2, max_depth=1, device="cpu").fit(X, y), X))


@drop_in_kinds
def test_a_warm_start_without_new_trees_warns_and_can_add_the_oob_score(kind):
    X, y = data_for(kind)
    forest = make(kind, n_estimators=30, warm_start=True).fit(X, y)
    with pytest.warns(UserWarning, match="does not fit new trees"):
        forest.set_params(oob_score=True).fit(X, y)
    assert forest.oob_score_ == make(kind, n_estimators=30, oob_score=True).fit(X, y).oob_score_


def test_a_warm_start_on_other_rows_numbers_them_after_the_first():
    (X, y), (more_X, more_y) = data_for(RandomForestRegressor), data_for(RandomForestRegressor, 30, seed=1)
    forest = make(RandomForestRegressor, warm_start=True, bootstrap=False, max_depth=2).fit(X, y)
    first = forest.predict(X)
    forest.set_params(n_estimators=16).fit(more_X, more_y + 10, np.arange(30))
    assert_allclose(np.mean([tree.predict(X) for tree in forest[:8]], axis=0), first)
    assert_allclose(forest.forest_weights(X) @ np.r_[y, more_y + 10], forest.predict(X))
    low, high = forest.predict_quantiles(X, [0.25, 0.75]).T
    assert low.max() < 5 < high.min()


def test_trees_from_earlier_data_do_not_flatter_the_oob_score():
    X, noise = data_for(RandomForestRegressor, 200)[0], np.random.default_rng(1).normal(size=200)
    forest = make(RandomForestRegressor, n_estimators=30, warm_start=True).fit(X[:190], noise[:190])
    assert forest.set_params(n_estimators=60, oob_score=True).fit(X, noise).oob_score_ < 0.05


def test_a_warm_start_may_lack_a_class():
    X, y = np.arange(9)[:, None], np.repeat(["a", "b", "c"], 3)
    forest = RandomForestClassifier(1, bootstrap=False, warm_start=True).fit(X, y)
    assert_array_equal(forest.set_params(n_estimators=2).fit(X[3:], y[3:]).predict_proba([[8]]), [[0, 0, 1]])


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({"n_estimators": 2}, lambda X, y: (X, y), "fewer than the 8 trees"),
        ({"criterion": "entropy"}, lambda X, y: (X, y), "cannot change the criterion"),
        ({}, lambda X, y: (X, y + 1), r"warm_start, y must be among the classes \[0, 1\], not 2"),
        ({}, lambda X, y: (X[:, :2], y), "expecting 4 features"),
        ({}, lambda X, y: (X, np.c_[y, y]), "needs 1 outputs"),
    ],
)
def test_a_warm_start_refuses_what_the_kept_trees_cannot_match(settings, change, message):
    data = data_for(RandomForestClassifier)
    forest = make(RandomForestClassifier, warm_start=True).fit(*data)
    with pytest.raises(ValueError, match=message):
        forest.set_params(**{"n_estimators": 9} | settings).fit(*change(*data))


def test_importances_survive_a_warm_start_on_far_larger_responses():
    X, y = data_for(RandomForestRegressor)
    forest = make(RandomForestRegressor, warm_start=True).fit(X, y).set_params(n_estimators=16).fit(X, y * 1e200)
    assert forest.feature_importances_[0] > 0.8
