"""The joint criterion's Mahalanobis and entropy terms, against their costs written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.covariance import ledoit_wolf

from gpuforest import JointForest
from gpuforest.engine.grown.whitening import whiten
from tests.estimators.helpers import answers, assert_same_answers, make


def drugs(n_rows, n_outputs, seed=0):
    """Responses with a strong common part, so that whitening changes which split is best."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 4))
    y = 3 * X[:, :1] + X[:, 1:] @ rng.normal(size=(3, n_outputs)) + rng.normal(0, 0.1, (n_rows, n_outputs))
    return X, y, np.digitize(X[:, 3] + rng.normal(0, 0.2, n_rows), [0.3, 0.6])


def shrunk_covariance(y, weights):
    """Ledoit and Wolf's estimate, for samples of unequal weight."""
    shares, covariance = weights / weights.sum(), np.cov(y.T, aweights=weights, ddof=0)
    target = np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    noise = sum(p**2 * np.sum((np.outer(d, d) - covariance) ** 2) for p, d in zip(shares, y - shares @ y, strict=True))
    shrinkage = min(1, noise / np.sum((covariance - target) ** 2))
    return (1 - shrinkage) * covariance + shrinkage * target


def cost_in(forest, bag, y, labels, weights):
    """The cost of some rows, in the tree that drew `bag`."""
    metric = np.eye(y.shape[1])
    if forest.criterion == "mahalanobis":
        metric = np.linalg.inv(shrunk_covariance(y[bag], weights[bag]))

    def terms(rows):
        gaps, mass = y[rows] - np.average(y[rows], 0, weights[rows]), np.bincount(labels[rows], weights[rows])
        mixing = entropy(mass) if forest.class_criterion == "entropy" else 1 - np.sum((mass / mass.sum()) ** 2)
        return np.array([np.einsum("i,ij,jk,ik", weights[rows], gaps, metric, gaps), mass.sum() * mixing])

    factors = np.array([1 - forest.class_share, forest.class_share]) / terms(bag)
    return lambda rows: factors @ terms(rows)


@pytest.mark.parametrize("n_outputs", [3, 50])
def test_a_bag_is_whitened_by_scikit_learns_ledoit_wolf_covariance(n_outputs):
    y = drugs(30, n_outputs)[1]
    draws = np.random.default_rng(0).multinomial(30, np.full(30, 1 / 30), size=3)
    for counts, whitened in zip(draws, whiten(y, n_outputs, draws, np.ones((1, 30))), strict=True):
        sample, found = np.repeat(y, counts, axis=0), np.repeat(whitened, counts, axis=0)
        gaps = sample - sample.mean(axis=0)
        assert_allclose(found @ found.T, gaps @ np.linalg.solve(ledoit_wolf(sample)[0], gaps.T), atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {"criterion": "mahalanobis", "class_share": 0},
        {"criterion": "mahalanobis", "class_share": 0, "upsampling": "simple"},
        {"criterion": "mahalanobis", "class_share": 0.2},
        {"criterion": "mahalanobis", "class_share": 0.2, "class_criterion": "entropy"},
        {"class_share": 0.5, "class_criterion": "entropy"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_outputs", [3, 40])
def test_each_split_lowers_the_cost_most_and_importances_add_up_the_drops(device, n_outputs, settings):
    X, y, labels = drugs(30, n_outputs)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    shape = {"n_estimators": 2, "max_depth": 2, "max_features": None, "thresholds": None, "device": device}
    forest = make(JointForest, **shape | settings).fit(X, y, weights, labels)
    for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        cost, passes = cost_in(forest, bag, y, labels, weights), tree.decision_path(X).toarray()[bag] > 0
        trees, drops = tree._single_tree_estimator._forest.trees, np.zeros(X.shape[1])
        for node in np.flatnonzero(trees.left >= 0):
            rows, left = bag[passes[:, node]], trees.left[node]
            cuts = [x <= value for x in X[rows].T for value in np.unique(x)[:-1]]
            chosen = cost(bag[passes[:, left]]) + cost(bag[passes[:, left + 1]])
            assert chosen == pytest.approx(min(cost(rows[cut]) + cost(rows[~cut]) for cut in cuts), abs=1e-5)
            drops[trees.feature[node]] += cost(rows) - chosen
        assert_allclose(tree.feature_importances_, drops / drops.sum(), atol=1e-9)


def test_the_mahalanobis_distance_of_one_output_is_the_squared_error():
    X, y, _ = drugs(60, 1)
    plain, whitened = (
        make(JointForest, thresholds=[1.5], criterion=name, min_samples_leaf=8).fit(X, y[:, 0])
        for name in ("squared_error", "mahalanobis")
    )
    assert_allclose(whitened.predict(X), plain.predict(X))


@pytest.mark.parametrize("columns", [[0, 0], [0, 1], [1, 1]], ids=["equal", "one constant", "all constant"])
def test_a_singular_covariance_still_gives_pure_leaves(columns):
    X, y, labels = drugs(40, 1)
    y = np.c_[y.round(), np.full(len(y), 0.1)][:, columns]
    settings = {"thresholds": None, "criterion": "mahalanobis", "class_share": 0, "bootstrap": False}
    forest = make(JointForest, **settings).fit(X, y, labels=labels)
    assert_allclose(forest.predict(X), y)
    assert np.isfinite(forest.feature_importances_).all()


@pytest.mark.usefixtures("many_cores")
def test_whitened_trees_do_not_depend_on_the_number_of_threads():
    X, y, labels = drugs(600, 3)
    settings = {"n_estimators": 40, "thresholds": None, "criterion": "mahalanobis", "min_samples_leaf": 5}
    one, many = (make(JointForest, n_jobs=n, **settings).fit(X, y, labels=labels).apply(X) for n in (1, 3))
    assert_array_equal(one, many)


@pytest.mark.parametrize(
    "settings", [{"class_share": 0}, {"class_criterion": "entropy"}, {"upsampling": "simple"}], ids=str
)
def test_the_gpu_grows_the_same_whitened_trees(cuda, settings):
    X, y, labels = drugs(150, 2)
    shape = {"n_estimators": 3, "thresholds": None, "criterion": "mahalanobis"}
    on_gpu, on_cpu = (make(JointForest, device=d, **shape | settings).fit(X, y, labels=labels) for d in (cuda, "cpu"))
    assert_same_answers(answers(on_gpu, X[:20]), answers(on_cpu, X[:20]))
