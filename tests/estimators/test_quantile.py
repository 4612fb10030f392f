"""`RandomForestQuantileRegressor`, against NumPy on the responses in each row's leaves, and against its model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import percentileofscore
from sklearn import ensemble
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import check_estimator

import gpuforest
from gpuforest import RandomForestQuantileRegressor
from gpuforest.engine.reading import leaf_samples
from tests.estimators.helpers import data_for, make
from tests.support.tools import import_tool

X, Y = data_for(RandomForestQuantileRegressor)
Y = Y.round(1)  # for ties
LEVELS = [0.9, 0, 0.25, 0.5, 1]
INTERPOLATIONS = ["linear", "lower", "higher", "midpoint", "nearest"]


def fitted(y=Y, **settings):
    whole_leaves = {"n_estimators": 20, "min_samples_leaf": 4, "max_samples_leaf": None}
    return make(RandomForestQuantileRegressor, **whole_leaves | settings).fit(X, y)


def leaves_of(forest, row, without=()):
    """The responses in the row's leaf of each tree that drew none of the rows `without`."""
    bags = zip(forest.estimators_samples_, forest.apply(X).T, strict=True)
    return [Y[bag[leaves[bag] == leaves[row]]] for bag, leaves in bags if not np.isin(without, bag).any()]


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_quantiles_are_numpys_of_the_pooled_leaves(interpolation, monkeypatch):
    monkeypatch.setattr(leaf_samples, "_POOL_CELLS", 500)
    forest = fitted()
    expected = [np.quantile(np.concatenate(leaves_of(forest, row)), LEVELS, method=interpolation) for row in range(20)]
    assert_allclose(forest.predict(X[:20], LEVELS, interpolation), expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["rank", "weak", "strict", "mean"])
def test_ranks_are_scipys(kind):
    forest = fitted()
    expected = [percentileofscore(np.concatenate(leaves_of(forest, row)), Y[row], kind) / 100 for row in range(20)]
    assert_allclose(forest.quantile_ranks(X[:20], Y[:20], kind), expected)


def test_leaves_may_count_alike_or_answer_on_their_own(device):
    forest = fitted(n_estimators=4, device=device)
    leaves = leaves_of(forest, 0)
    assert_allclose(forest.predict(X[:1], "mean", weighted_leaves=True), np.mean([*map(np.mean, leaves)]))
    assert_allclose(forest.predict(X[:1], aggregate_leaves_first=False), np.mean([*map(np.median, leaves)]))


def test_out_of_bag_answers_avoid_the_trees_that_drew_a_row_or_its_duplicate():
    forest = fitted(n_estimators=40)
    expected = [np.median(np.concatenate(leaves_of(forest, row, [row]))) for row in range(20)]
    assert_allclose(forest.predict(X, oob_score=True)[:20], expected)
    found = forest.predict(X[[7, 3]], oob_score=True, indices=[7, -1], duplicates=[[7, 9]])
    assert_allclose(found, [np.median(np.concatenate(leaves_of(forest, 7, [7, 9]))), forest.predict(X[3:4])[0]])


def test_a_row_that_every_tree_drew_gets_nan():
    forest = fitted(n_estimators=1)
    with pytest.warns(UserWarning, match="in every tree's sample"):
        ranks = forest.quantile_ranks(X, Y, oob_score=True)
    assert_array_equal(np.flatnonzero(np.isnan(ranks)), np.unique(forest.estimators_samples_[0]))


@pytest.mark.parametrize(("most", "kept"), [(1, 1), (3, 3), (0.5, 3)])
def test_a_leaf_keeps_a_fair_sample_of_its_draws(most, kept):
    forest = make(RandomForestQuantileRegressor, n_estimators=600, bootstrap=False, max_samples_leaf=most)
    forest.fit(np.zeros((5, 1)), np.arange(5))
    assert_allclose(forest.quantile_ranks(np.zeros((5, 1)), np.arange(5), "weak"), [0.2, 0.4, 0.6, 0.8, 1], atol=0.05)
    # The least of k different numbers from 0 to 4 is (5 - k) / (k + 1) on average.
    assert forest.predict([[0]], 0, aggregate_leaves_first=False) == pytest.approx((5 - kept) / (kept + 1), abs=0.15)


@pytest.mark.parametrize("unit", [1, 2.0**-700])
def test_the_score_weighs_outputs_by_their_variance_in_any_unit(unit):
    y, weights = np.column_stack([Y, 9 * X[:, 1]]), np.arange(80)
    forest = fitted(y * unit)
    expected = r2_score(y, forest.predict(X) / unit, sample_weight=weights, multioutput="variance_weighted")
    assert forest.score(X, y * unit, sample_weight=weights) == pytest.approx(expected)


def test_shapes_and_saving(tmp_path):
    forest = fitted(np.column_stack([Y, -Y]), max_samples_leaf=2, default_quantiles=[0.1, 0.9])
    forest.save(tmp_path / "forest.gpf")
    found = gpuforest.load(tmp_path / "forest.gpf").predict(X)
    assert_array_equal(found, forest.predict(X))
    assert_allclose(found[:, 0], -found[:, 1, ::-1], atol=1e-12)
    assert forest.predict(X, [0.5]).shape == (80, 2)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X, {"quantiles": "median"}, "quantiles must be a level"),
        (X, {"interpolation": "cubic"}, "interpolation must be one of"),
        (X, {"indices": range(80)}, "need oob_score=True"),
        (X[:5], {"oob_score": True}, "the forest has 80 training rows"),
        (X[::-1], {"oob_score": True}, "not the training rows in their order"),
        (X[:1], {"oob_score": True, "indices": [80]}, "whole numbers from -1 to 79"),
    ],
)
def test_bad_questions_are_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        fitted().predict(rows, **options)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    results = check_estimator(make(RandomForestQuantileRegressor), on_fail=None)
    failures = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert all("sample_weight_equivalence" in name for name in failures), failures


@pytest.mark.tools
@pytest.mark.parametrize("oob_score", [False, True])
@pytest.mark.parametrize("pooled", [False, True])
def test_quantile_forest_reads_the_same_from_our_trees(pooled, oob_score, monkeypatch):
    ours = fitted(n_estimators=30)
    theirs = import_tool("quantile_forest").RandomForestQuantileRegressor(30, max_samples_leaf=None)
    assert ours.get_params().keys() - theirs.get_params().keys() == {"device", "max_bins"}
    assert type(theirs)().get_params().items() <= type(ours)().get_params().items()
    trees = {"estimators_": ours.estimators_, "n_outputs_": 1, "n_features_in_": 4}
    monkeypatch.setattr(ensemble._forest.BaseForest, "fit", lambda forest, *_, **__: vars(forest).update(trees))
    theirs.fit(X, Y)
    options = {"aggregate_leaves_first": pooled, "oob_score": oob_score}
    assert_allclose(ours.quantile_ranks(X, Y, **options), theirs.quantile_ranks(X, Y, **options))
    assert ours.score(X, Y) == pytest.approx(theirs.score(X, Y))
    for levels in "mean", [0.0137, 0.4713, 0.9371]:
        for interpolation in INTERPOLATIONS:
            for weighted_leaves in {False, pooled}:  # we weigh leaves only when there are several in a pool
                arguments = X, levels, interpolation, True, weighted_leaves
                assert_allclose(ours.predict(*arguments, **options), theirs.predict(*arguments, **options), atol=1e-9)
