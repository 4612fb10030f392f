import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from gpuforest import RandomForestClassifier, RandomForestRegressor
from gpuforest.engine.reading import path_sums
from gpuforest.explain import contributions
from tests.explain.reference import path


def total(found):
    return found.baseline + found.values.sum(axis=1)


def test_contributions_sum_to_every_kind_of_prediction(case):
    forest, X = case.forest, case.X
    default = forest.predict_proba if isinstance(forest, RandomForestClassifier) else forest.predict
    found = contributions(forest, X)
    assert found.values.shape == (len(X), 5, *default(X).shape[1:])
    assert_allclose(total(found), default(X), atol=1e-12)
    for output in ("proba", "summaries"):
        if predict := getattr(forest, f"predict_{output}", None):
            assert_allclose(total(contributions(forest, X, output=output)), predict(X), atol=1e-12)
    if hasattr(forest, "predict_class"):
        labels = np.arange(len(X)) % 2
        assert_allclose(total(contributions(forest, X, labels=labels)), forest.predict(X, labels=labels), atol=1e-12)


def test_each_split_gets_the_change_in_the_mean_of_its_bag(make_case):
    forest, X_train, y, _, X = make_case("regressor")
    trees, expected = forest._forest.trees, np.zeros(X.shape)
    for tree, drawn in enumerate(forest.estimators_samples_):
        passed = [path(trees, tree, row) for row in X_train.to_numpy()[drawn]]
        for sample, x in enumerate(X.to_numpy()):
            nodes = path(trees, tree, x)
            means = [y[drawn][[node in own for own in passed]].mean() for node in nodes]
            np.add.at(expected[sample], trees.feature[nodes[:-1]], np.diff(means) / forest.n_estimators)
    assert_allclose(contributions(forest, X).values, expected, atol=1e-12)


@pytest.mark.usefixtures("many_cores")
def test_blocks_and_threads_change_nothing(make_case, monkeypatch):
    forest, X = copy.copy(make_case("majority").forest), make_case("majority").X_train
    X = X.iloc[np.arange(6000) % len(X)]
    expected = contributions(forest.set_params(n_jobs=1), X)
    monkeypatch.setitem(path_sums._BLOCK_CELLS, "cpu", 1000)
    assert_array_equal(contributions(forest.set_params(n_jobs=2), X).values, expected.values)


def test_changed_voting_is_followed(make_case):
    forest, X = copy.copy(make_case("binary").forest), make_case("binary").X
    for voting in ("hard", "soft"):
        found = contributions(forest.set_params(voting=voting), X, output="proba")
        assert_allclose(total(found), forest.predict_proba(X), atol=1e-12)


def test_sparse_samples_and_several_class_outputs():
    X = np.random.default_rng(0).integers(0, 3, (60, 4))
    forest = RandomForestClassifier(5, random_state=0).fit(X, X[:, :2])
    assert_allclose(total(contributions(forest, sparse.csr_array(X))), np.hstack(forest.predict_proba(X)), atol=1e-12)


def test_bad_requests_are_named(make_case):
    forest, X = make_case("regressor").forest, make_case("regressor").X
    with pytest.raises(ValueError, match="output must be one of 'response'"):
        contributions(forest, X, output="proba")
    with pytest.raises(ValueError, match="labels need a JointForest"):
        contributions(forest, X, labels=np.zeros(len(X)))
    with pytest.raises(ValueError, match="feature names"):
        contributions(forest, X[X.columns[::-1]])
    with pytest.raises(NotFittedError):
        contributions(RandomForestRegressor(), X)
    with pytest.raises(TypeError, match="not a str"):
        contributions("model.gpf", X)
