"""Our trees as scikit-learn's: their nodes, their seeds and their plain copies."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence
from sklearn.tree import export_text

import gpuforest
from gpuforest import RandomForestClassifier, RandomForestRegressor
from tests.estimators.helpers import ONE_TREE, data_for, drop_in_kinds, make, one_tree, twin_kinds


def answer(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def with_gaps(kind):
    """NaN at training in two features, one of which tells by being missing, and afterwards in all.

    The rows to predict begin with the training rows, which lie closest to the thresholds.
    """
    X, y = data_for(kind, 200)
    rng = np.random.default_rng(1)
    X[rng.random(200) < 0.2, 0] = X[(y > 0.5) & (rng.random(200) < 0.7), 1] = np.nan
    return X, y, np.vstack([X, np.where(rng.random((300, 4)) < 0.3, np.nan, rng.random((300, 4)))])


def depth_first(table):
    order, pending = [], [0]
    while pending:
        order.append(node := pending.pop())
        pending += [table.children_right[node], table.children_left[node]] * bool(table.children_left[node] >= 0)
    return order


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
def test_every_field_of_every_node_is_scikit_learns(criterion, n_outputs):
    X, y = data_for(RandomForestRegressor, 200)
    y = np.column_stack([y, X[:, 1] + y])
    kind = RandomForestRegressor if criterion == "squared_error" else RandomForestClassifier
    y = (y + 1000 if kind is RandomForestRegressor else (y * [2, 3]).round())[:, :n_outputs].squeeze()
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 200)
    weights /= weights.mean()
    settings = {"criterion": criterion, "max_depth": 2}
    ours = one_tree(kind, **settings).fit(X, y, weights)[0].tree_
    theirs = getattr(ensemble, kind.__name__)(**ONE_TREE, **settings).fit(X, y, weights)[0].tree_
    assert (ours.max_depth, ours.node_count, ours.n_leaves) == (theirs.max_depth, theirs.node_count, theirs.n_leaves)
    for field in "feature", "threshold", "impurity", "n_node_samples", "weighted_n_node_samples", "value":
        assert_allclose(getattr(ours, field)[depth_first(ours)], getattr(theirs, field), 1e-6, 1e-8, err_msg=field)


@twin_kinds
def test_a_plain_copy_routes_missing_values_alike(kind, device):
    X, y, new = with_gaps(kind)
    forest = make(kind, n_estimators=3, device=device).fit(X, y)
    plain = forest.to_sklearn()
    assert type(plain) is getattr(ensemble, kind.__name__)
    assert_array_equal(plain.apply(new), forest.apply(new))
    assert_allclose(answer(plain, new), answer(forest, new))
    assert_allclose(plain.feature_importances_, forest.feature_importances_)


def test_a_plain_copy_keeps_names_labels_and_scores_and_nothing_of_gpuforest():
    X, y = data_for(RandomForestClassifier)
    frame, labels = pd.DataFrame(X, columns=list("abcd")), np.array(["no", "yes"])[np.column_stack([y, 1 - y])]
    forest = make(RandomForestClassifier, n_estimators=31, oob_score=True).fit(frame, labels)
    plain = forest.to_sklearn()
    assert b"gpuforest." not in pickle.dumps(plain)
    assert_array_equal(plain.predict(frame), forest.predict(frame))
    assert (plain.oob_score_, list(plain.feature_names_in_)) == (forest.oob_score_, list("abcd"))
    with pytest.raises(ValueError, match="stayed with gpuforest"):
        sklearn.utils.check_random_state(plain[0].random_state)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_decimals_in_the_middle_of_a_gap_go_the_same_way(dtype):
    X, _ = load_iris(return_X_y=True)
    X = X.astype(dtype)
    forest = make(RandomForestRegressor).fit(X[:, 1:], X[:, 0])
    assert_array_equal(forest.to_sklearn().apply(X[:, 1:]), forest.apply(X[:, 1:]))


def test_standardised_counts_in_the_middle_of_a_gap_go_the_same_way():
    X, y = load_diabetes(return_X_y=True)
    forest = make(RandomForestRegressor).fit(X, y)
    assert_array_equal(forest.to_sklearn().apply(X), forest.apply(X))


def test_neighbouring_float32s_stay_apart():
    X = (np.float32(1).view(np.int32) + np.arange(50, dtype=np.int32)).view(np.float32)[:, None]
    assert_array_equal(one_tree().fit(X, np.arange(50)).to_sklearn().predict(X), np.arange(50))


@pytest.mark.parametrize(
    "values",
    [1 + np.arange(2000) * 3e-8, np.tile([20240103, 20240104, 20240301], 80), [np.nextafter(1, 2), 1]],
    ids=["many", "dates", "two"],
)
def test_values_that_float32_merges_are_refused_but_our_trees_still_read_them(values, tmp_path):
    X, y = np.column_stack([np.zeros_like(values), values]), np.unique(values, return_inverse=True)[1]
    one_tree().fit(X, y).save(tmp_path / "forest.gpf")
    forest = gpuforest.load(tmp_path / "forest.gpf")
    assert_array_equal(forest[0].predict(X), y)
    for export in forest.to_sklearn, lambda: export_text(forest[0]):
        with pytest.raises(ValueError, match="cannot tell apart the values of feature 1"):
            export()
    assert_array_equal(forest.fit(X - X[0], y).to_sklearn().apply(X - X[0]), forest.apply(X - X[0]))


def test_rounding_errors_a_chance_pair_and_dates_that_no_tree_splits_are_not_refused():
    X = np.tile([[0.3, 20240103], [0.1 + 0.2, 20240104], [0.7, 20240103]], (10, 1))
    X[:2, 0] = 0.25, 0.25 + 1e-8
    assert_array_equal(one_tree().fit(X, X[:, 0] > 0.5).to_sklearn().predict(X), X[:, 0] > 0.5)


def test_a_tree_as_text():
    forest = one_tree(RandomForestClassifier).fit([[1], [2]], ["a", "b"])
    text = export_text(forest[0], feature_names=["dose"], class_names=forest.classes_)
    assert text == "|--- dose <= 1.50\n|   |--- class: a\n|--- dose >  1.50\n|   |--- class: b\n"


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_partial_dependence_by_recursion_is_that_of_our_predictions(n_outputs):
    X = np.indices((4, 4)).reshape(2, -1).T.astype(float)  # independent features, so both methods mean the same
    y = np.column_stack([X[:, 0] * X[:, 1], X[:, 1] - X[:, 0] ** 2])[:, :n_outputs].squeeze()
    forest = make(RandomForestRegressor, bootstrap=False).fit(X, y)
    found, expected = (partial_dependence(forest, X, [0], method=method).average for method in ("recursion", "brute"))
    assert_allclose(found, expected, strict=True)


@pytest.mark.parametrize("max_samples", [None, 0.5, 2.0])
def test_a_trees_seed_draws_its_rows_again_also_after_loading(max_samples, tmp_path):
    X, y = data_for(RandomForestRegressor, 700)
    forest = make(RandomForestRegressor, n_estimators=2, max_samples=max_samples).fit(X, y, np.arange(700) % 3)
    forest.save(tmp_path / "forest.gpf")
    for tree, bag in zip(gpuforest.load(tmp_path / "forest.gpf"), forest.estimators_samples_, strict=True):
        for seed in tree.random_state, tree.random_state, pickle.loads(pickle.dumps(tree.random_state)):
            assert_array_equal(np.sort(np.random.RandomState(seed).randint(0, 700, len(bag))), bag)
            assert set(np.random.RandomState(seed).randint(0, 700, 700)) == set(bag)


@drop_in_kinds
def test_a_clone_of_a_tree_grows_the_same_tree_from_its_rows(kind):
    X, y = data_for(kind)
    forest = make(kind, max_features=1, max_depth=3).fit(X, y)
    fresh, bag = clone(forest[3]), forest.estimators_samples_[3]
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    assert_array_equal(fresh.fit(X[bag], y[bag]).tree_.feature, forest[3].tree_.feature)
    assert_allclose(answer(fresh, X), answer(forest[3], X))


@drop_in_kinds
def test_assigned_trees_are_the_ones_that_predict(kind):
    X, y = data_for(kind)
    forest, other = make(kind).fit(X, y), make(kind, random_state=1).fit(X, y)
    trees = forest.estimators_[5:2:-1] + other.estimators_[:2]
    merged = copy.deepcopy(forest)
    merged.estimators_ = trees
    assert (len(merged.estimators_), len(forest.estimators_)) == (5, 8)
    assert_allclose(answer(merged, X), np.mean([answer(tree, X) for tree in trees], axis=0))
    for foreign in [], forest.to_sklearn().estimators_:
        with pytest.raises(ValueError, match="estimators_ takes one or more trees"):
            merged.estimators_ = foreign


def test_trees_are_not_pickled_and_follow_a_refit():
    X, y = data_for(RandomForestRegressor)
    forest = one_tree().fit(X, y)
    size = len(pickle.dumps(forest))
    assert forest[0].tree_.value[0] == pytest.approx(y.mean())
    assert len(pickle.dumps(forest)) == size
    assert forest.fit(X, -y)[0].tree_.value[0] == pytest.approx(-y.mean())
