"""Six rows whose weights, gains, tree weights and quantiles can be worked out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuforest import JointForest, RandomForestClassifier, RandomForestRegressor
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.importance import split_gains
from gpuforest.estimators.classes.sample_weights import distance_weights, level_of, simple_weights
from gpuforest.kernels.layout import Trees
from tests.estimators.helpers import column, one_tree

Y = np.array([0.1, 0.3, 0.6, 0.7, 0.8, 0.9])
THRESHOLDS = np.array([0.5])
SIMPLE = np.array([2.0, 2, 1, 1, 1, 1])
HALVES = column([0, 0, 0, 1, 1, 1])
ANY_ROW = np.zeros((1, 1))


def test_sample_weights():
    levels = level_of(Y, THRESHOLDS)
    assert_allclose(simple_weights(levels), SIMPLE)
    assert_allclose(distance_weights(Y, levels, THRESHOLDS, 1), [1 / 3, 1 / 6, 0.05, 0.1, 0.15, 0.2])
    assert_allclose(distance_weights(Y, levels, THRESHOLDS, 2), [0.4, 0.1, 1 / 60, 1 / 15, 0.15, 4 / 15])


def root_gain(estimator):
    """With weights in the units of SIMPLE, and responses in their own."""
    forest = estimator._forest
    (gain,) = (
        split_gains(forest.trees, forest.channel_map, forest.row_weight) * SIMPLE.sum() / forest.trees.leaf_weight.sum()
    )
    return gain if isinstance(estimator, JointForest) else gain / 4.0 ** forest.channel_map.exponents[0]


def test_gains_of_squared_error_and_gini(device):
    regressor = one_tree(RandomForestRegressor, device=device).fit(HALVES, Y, SIMPLE)
    classifier = one_tree(RandomForestClassifier, device=device).fit(HALVES, Y < 0.5, SIMPLE)
    assert root_gain(regressor) == pytest.approx(0.507)
    assert root_gain(classifier) == pytest.approx(2.4)


@pytest.mark.parametrize(("share", "gain"), [(0.5, 5.317986), (0, 0.507 / 0.086875), (1, 2.4 / 0.5)])
def test_joint_gain_scales_each_term_by_its_root(device, share, gain):
    forest = one_tree(JointForest, class_share=share, sample_weighting="simple", device=device)
    assert root_gain(forest.fit(HALVES, Y)) == pytest.approx(gain, abs=1e-6)


def three_trees(**settings):
    """A forest in which every row reaches the leaves {0, 1, 2}, {1, 1, 3} and {1, 2, 3, 4}."""
    bags = [[0, 1, 2], [1, 1, 3], [1, 2, 3, 4]]
    members = [np.column_stack(np.unique(bag, return_counts=True)) for bag in bags]
    targets = np.column_stack([Y, Y >= 0.5, Y < 0.5])
    estimator = one_tree(JointForest, sample_weighting="simple", **settings | {"device": "cpu"})
    grown = estimator.fit(HALVES, Y)._forest
    trees = Trees(
        first_node=np.arange(4),
        first_leaf=np.arange(4),
        left=np.full(3, ~0, np.int32),
        feature=np.zeros(3, np.int32),
        threshold=np.zeros(3),
        missing_left=np.zeros(3, bool),
        first_member=np.cumsum([0, *map(len, members)]),
        members=np.concatenate(members).astype(np.int32),
        leaf_weight=np.array([SIMPLE[bag].sum() for bag in bags]),
        leaf_value=np.array([np.average(targets[bag], axis=0, weights=SIMPLE[bag]) for bag in bags]),
        keys=np.zeros(3, np.uint64),
        max_features=np.ones(3, np.int32),
        weighting=np.zeros(3, np.int32),
        factors=grown.trees.factors.repeat(3, axis=0),
    )
    estimator._forest = Forest(trees, SIMPLE[None], grown.channel_map, 1)
    return estimator.set_params(**settings)


def test_leaves_give_weighted_means_and_modes(device):
    forest = three_trees(device=device)
    assert_allclose([tree.predict(ANY_ROW)[0] for tree in forest.estimators_], [0.28, 0.38, 0.54])
    assert_allclose(forest.predict_proba(ANY_ROW), [[1 / 3, 2 / 3]])
    assert_array_equal(forest.predict_class(ANY_ROW), [1])
    assert_allclose(forest.set_params(voting="soft").predict_proba(ANY_ROW), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize(
    ("rule", "prediction"),
    [
        ("uniform", 0.4),
        ("binary", 0.33),
        ("majority", 0.372),
        ("binary_sensitive", 0.33),
        ("majority_sensitive", 0.372),
        ("binary_minority", 0.33),
    ],
)
def test_tree_weights(device, rule, prediction):
    assert_allclose(three_trees(tree_weighting=rule, device=device).predict(ANY_ROW), [prediction])


def test_quantiles_are_training_responses_without_interpolation(device):
    forest = three_trees(tree_weighting="binary", device=device)
    assert_allclose(forest.forest_weights(ANY_ROW).toarray(), [[0.2, 0.6, 0.1, 0.1, 0, 0]])
    found = forest.predict_quantiles(ANY_ROW, [0.2, 0.5, 0.8, 0.9, 1, 0])
    assert_array_equal(found, [[0.1, 0.3, 0.3, 0.6, 0.7, 0.1]])
