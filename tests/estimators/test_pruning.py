"""`max_leaf_nodes` and `ccp_alpha`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.tree import DecisionTreeRegressor

from gpuforest import RandomForestClassifier, RandomForestRegressor, fit_together
from tests.estimators.helpers import ONE_TREE, data_for, make, one_tree, together

LIMITS = [
    {"max_leaf_nodes": 2},
    {"max_leaf_nodes": 9},
    {"max_leaf_nodes": 9, "max_depth": 3},
    {"ccp_alpha": 0.001},
    {"ccp_alpha": 0.02},
    {"ccp_alpha": 10},
    {"ccp_alpha": 0.002, "max_leaf_nodes": 7},
]


def assert_same_trees(forest, other):
    for name, array in forest._forest.trees._asdict().items():
        assert_array_equal(array, getattr(other._forest.trees, name), err_msg=name, strict=True)


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
def test_a_pruned_tree_is_scikit_learns(criterion, limits):
    X, y = data_for(RandomForestRegressor, 250)
    kind = RandomForestClassifier if criterion in ("gini", "entropy") else RandomForestRegressor
    y = np.maximum(y, 0) if kind is RandomForestRegressor else (2 * y + X[:, 1]).round()
    y = y > 1 if criterion == "gini" else y  # a searcher for many classes would be compiled for this test alone
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 250) * (np.arange(250) % 10 > 0)  # uneven, so no gains tie
    used, settings = weights > 0, limits | {"criterion": criterion, "min_samples_leaf": 8}
    forest = one_tree(kind, **settings).fit(X, y, weights)
    reference = getattr(ensemble, kind.__name__)(**ONE_TREE, **settings).fit(X[used], y[used], weights[used])
    assert_array_equal(together(forest[0].apply(X[used])), together(reference[0].apply(X[used])))
    assert_allclose(forest.predict(X[used]), reference.predict(X[used]))


@pytest.mark.parametrize("unit", [1, 2.0**40])
def test_each_alpha_of_the_pruning_path_gives_its_tree_in_any_unit(unit):
    X, y = data_for(RandomForestRegressor, 20)
    for alpha in DecisionTreeRegressor().cost_complexity_pruning_path(X, y).ccp_alphas[1:]:
        expected = DecisionTreeRegressor(ccp_alpha=alpha * (1 + 1e-10)).fit(X, y).get_n_leaves()
        assert one_tree(ccp_alpha=alpha * unit**2).fit(X, y * unit)[0].get_n_leaves() == expected


def test_a_split_without_gain_stays_if_its_children_pay_for_it():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(one_tree(ccp_alpha=0.08).fit(X, y).predict(X), y)
    assert one_tree(ccp_alpha=0.09).fit(X, y)[0].get_n_leaves() == 1


def test_pruning_to_a_shape_equals_growing_to_it_bit_for_bit():
    X, y = data_for(RandomForestRegressor, 300)
    assert_same_trees(*(make(RandomForestRegressor, **one).fit(X, y) for one in ({"max_leaf_nodes": 300}, {})))
    deep = make(RandomForestRegressor, ccp_alpha=0.03).fit(X, y)  # only the first split gains that much
    assert_same_trees(deep, make(RandomForestRegressor, max_depth=1).fit(X, y))


def test_pruned_and_plain_forests_grow_together_on_each_device(device):
    X, y = data_for(RandomForestRegressor)
    limits = [{"max_leaf_nodes": 8}, {}, {"ccp_alpha": 0.001}]
    forests = [make(RandomForestRegressor, n_estimators=3, device=device, **one) for one in limits]
    done = []
    fit_together(forests, [X] * 3, [y] * 3, progress=done.append)
    assert sum(done) == 9
    for forest, one in zip(forests, limits, strict=True):
        assert_same_trees(forest, make(RandomForestRegressor, n_estimators=3, device="cpu", **one).fit(X, y))
