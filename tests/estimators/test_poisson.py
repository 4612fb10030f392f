"""`criterion="poisson"`. `tests/engine/test_growing.py` checks each node's cut."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

from gpuforest import RandomForestRegressor
from tests.estimators.helpers import ONE_TREE, column, data_for, make, one_tree, together
from tests.estimators.test_scikit_learn_trees import depth_first


def counts(n_outputs=1):
    """Mostly zeros. The weights are uneven, so that no gains tie."""
    X, _ = data_for(RandomForestRegressor, 250)
    rng = np.random.default_rng(1)
    y = rng.poisson(np.exp(3 * X[:, :n_outputs] - 2)) * 1.0
    return X, y.squeeze(), rng.uniform(0.5, 1.5, 250)


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("limit", [{}, {"min_impurity_decrease": 0.01}, {"ccp_alpha": 0.01}], ids=str)
def test_a_tree_is_scikit_learns_in_any_unit(n_outputs, limit):
    X, y, weights = counts(n_outputs)
    settings = {"criterion": "poisson", "min_samples_leaf": 15}
    theirs = ensemble.RandomForestRegressor(**ONE_TREE, **settings, **limit).fit(X, y, weights)
    for unit in 1, 2.0**-300, 2.0**300:
        ours = one_tree(**settings, **{name: unit * value for name, value in limit.items()}).fit(X, unit * y, weights)
        assert_array_equal(together(ours[0].apply(X)), together(theirs[0].apply(X)))
        assert_allclose(ours.feature_importances_, theirs.feature_importances_)
        table = ours[0].tree_
        assert_allclose(table.impurity[depth_first(table)] / unit, theirs[0].tree_.impurity)


def test_no_leaf_predicts_zero_even_for_an_output_that_is_tiny_beside_another():
    X, y, _ = counts(2)
    forest = make(RandomForestRegressor, criterion="poisson").fit(X, y * [1, 1e-30])
    assert all(tree.predict(X).min() > 0 and tree.get_n_leaves() > 20 for tree in forest)


def test_a_tiny_rate_is_not_taken_for_zero():
    X, y = column([0, 1, 2, 3]), [0, 1e-60, 1e-20, 1]
    assert_array_equal(one_tree(criterion="poisson").fit(X, y).predict(X), [5e-61, 5e-61, 1e-20, 1])


def test_large_counts_that_differ_little_split_as_by_squared_error():
    X, y = data_for(RandomForestRegressor, 200)
    poisson, squared = (one_tree(criterion=name, max_depth=4).fit(X, y + 1e9) for name in ("poisson", "squared_error"))
    assert_array_equal(together(poisson[0].apply(X)), together(squared[0].apply(X)))
    assert_allclose(poisson.feature_importances_, squared.feature_importances_, atol=1e-5)


@pytest.mark.parametrize(
    ("y", "message"), [([1, -0.5], "no negative y, but y goes down to -0.5"), ([0, 0], "all are 0")]
)
def test_responses_that_are_no_counts_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        one_tree(criterion="poisson").fit([[0], [1]], y)


def test_a_warm_start_cannot_change_to_it():
    forest = one_tree(warm_start=True).fit([[0], [1]], [1, 2])
    with pytest.raises(ValueError, match="cannot change the criterion"):
        forest.set_params(n_estimators=2, criterion="poisson").fit([[0], [1]], [1, 2])
