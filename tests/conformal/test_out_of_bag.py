import numpy as np
import pytest

from gpuforest import RandomForestClassifier, RandomForestRegressor
from gpuforest.conformal import OutOfBagRegressor

X = np.random.default_rng(0).normal(size=(2500, 4))
Y = X[:, 0] + np.random.default_rng(1).normal(0, 0.5, len(X))


def test_the_ends_are_the_jackknife_plus_quantiles():
    forest = RandomForestRegressor(30, random_state=0).fit(X[:39], Y[:39])
    trees = np.array([tree.predict(X[:45]) for tree in forest.estimators_])
    without = np.array(
        [trees[[row not in bag for bag in forest.estimators_samples_]].mean(axis=0) for row in range(39)]
    )
    errors = np.abs(Y[:39] - without.diagonal())[:, None]
    expected = np.c_[np.sort(without - errors, axis=0)[3, 39:], np.sort(without + errors, axis=0)[35, 39:]]
    np.testing.assert_allclose(OutOfBagRegressor(forest).calibrate(X[:39]).predict_interval(X[39:45]), expected)


def test_new_rows_are_covered():
    forest = RandomForestRegressor(60, min_samples_leaf=3, random_state=0).fit(X[:800], Y[:800])
    lower, upper = OutOfBagRegressor(forest, 0.2).calibrate(X[:800]).predict_interval(X[800:]).T
    assert np.mean((lower <= Y[800:]) & (upper >= Y[800:])) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    ("forest", "y", "rows", "message"),
    [
        (RandomForestRegressor(3, bootstrap=False), Y, X[:50], "bootstrap=True"),
        (RandomForestRegressor(3), Y, X[:40], "fitted on 50 rows"),
        (RandomForestRegressor(3), Y, X[49::-1], "in the same order"),
        (RandomForestRegressor(3), X, X[:50], "one output"),
        (RandomForestClassifier(3), Y > 0, X[:50], "forest of responses"),
    ],
)
def test_an_unsuitable_forest_or_table_is_refused(forest, y, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        OutOfBagRegressor(forest.fit(X[:50], y[:50])).calibrate(rows)
