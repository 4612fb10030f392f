"""The extra trees against scikit-learn's. `tests/engine/test_random_cuts.py` checks each node."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn import ensemble, tree
from sklearn.base import clone

import gpuforest
from gpuforest import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestRegressor
from gpuforest.conformal import ConformalRegressor
from tests.estimators.helpers import answers, assert_same_answers, data_for, make
from tests.estimators.test_scikit_learn_trees import with_gaps

both_kinds = pytest.mark.parametrize("kind", [ExtraTreesRegressor, ExtraTreesClassifier])


def test_cuts_are_even_in_value_within_the_node_and_nan_takes_either_side():
    x = np.append(np.random.default_rng(0).lognormal(0, 2, 600), [np.nan] * 5)  # bins are far from even in value
    trees = make(ExtraTreesRegressor, n_estimators=400, max_depth=2).fit(x[:, None], np.arange(605))._forest.trees
    roots = trees.first_node[:-1]
    first, low, high = trees.threshold[roots], np.nanmin(x), np.nanmax(x)
    highest_left = np.array([x[x <= cut].max() for cut in first])
    for shares in (first - low) / (high - low), (trees.threshold[roots + 1] - low) / (highest_left - low):
        assert stats.kstest(shares, "uniform").pvalue > 0.01
    assert stats.binomtest(int(trees.missing_left[roots].sum()), 400).pvalue > 0.01


@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 8, "max_features": 1}, {"max_depth": 3}], ids=str)
def test_trees_are_distributed_as_scikit_learns(settings):
    X, y = data_for(RandomForestRegressor, 100)
    X = np.column_stack([np.exp(5 * X[:, 0]), np.round(3 * X[:, 1]), X[:, 2] > 0.9, np.zeros(100)])
    kinds = ExtraTreesRegressor, ensemble.ExtraTreesRegressor
    ours, theirs = (make(kind, n_estimators=150, **settings).fit(X, y) for kind in kinds)
    samples = (
        [(own.tree_.threshold[0], own.get_n_leaves(), own.get_depth(), *own.feature_importances_) for own in forest]
        for forest in (ours, theirs)
    )
    assert stats.ks_2samp(*samples, method="asymp").pvalue.min() > 0.002


@both_kinds
def test_they_are_scikit_learns_classes_and_can_be_saved_and_copied(kind, tmp_path):
    X, y, _ = with_gaps(kind)
    forest = make(kind).fit(X, y)
    assert any(np.isinf(member.tree_.threshold).any() for member in forest)  # where only NaN goes right
    forest.save(tmp_path / "forest.gpf")
    loaded, plain = gpuforest.load(tmp_path / "forest.gpf"), forest.to_sklearn()
    assert (type(loaded), type(plain)) == (kind, getattr(ensemble, kind.__name__))
    assert_same_answers(answers(loaded, X), answers(forest, X))
    assert type(plain[0]) is getattr(tree, kind.__name__.replace("Trees", "Tree"))
    assert isinstance(forest[0], type(plain[0]))
    assert_array_equal(clone(forest[2]).fit(X, y).tree_.threshold, forest[2].tree_.threshold)
    assert repr(kind(bootstrap=True)) == f"{kind.__name__}(bootstrap=True)"


def test_a_plain_copy_keeps_neighbouring_float32s_apart():
    X = np.arange(2**24 - 50, 2**24, dtype=np.float32)[:, None]
    assert_array_equal(make(ExtraTreesRegressor).fit(X, np.arange(50)).to_sklearn().predict(X), np.arange(50))


def test_conformal_intervals_from_their_quantiles_cover():
    (X, y), held_out, new = (data_for(ExtraTreesRegressor, 400, seed=seed) for seed in range(3))
    forest = make(ExtraTreesRegressor, n_estimators=30, min_samples_leaf=5).fit(X, y)
    low, high = ConformalRegressor(forest).calibrate(*held_out).predict_interval(new[0]).T
    assert np.mean((low <= new[1]) & (new[1] <= high)) == pytest.approx(0.9, abs=0.05)
    assert np.ptp(high - low) > 0.01
