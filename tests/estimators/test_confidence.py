import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm

from gpuforest import JointForest, RandomForestRegressor
from gpuforest.engine.reading import jackknife
from tests.estimators.helpers import data_for, make, response_kinds

pytestmark = pytest.mark.filterwarnings("ignore:.*in every tree")

X, Y = data_for(JointForest, 40)
NEW = data_for(JointForest, 9, seed=1)[0]
EVERY_ROW = range(len(X))
RULES = ["uniform", "binary", "majority", "binary_sensitive", "majority_sensitive", "binary_minority", "purity"]


def tree_weights(forest, shares, label):
    """One row's rule, on the (trees, classes) shares of its leaves."""
    rule, _, scope = getattr(forest, "tree_weighting", "uniform").partition("_")
    if rule == "uniform":
        return np.ones(len(shares))
    votes = np.eye(shares.shape[1])[shares.round(12).argmax(axis=1)]
    poll = (votes if forest.voting == "hard" else shares).mean(axis=0).round(12)
    if label is None:
        label = int(poll[1] > forest.vote_threshold) if len(poll) == 2 else poll.argmax()
    weights = {"binary": votes, "majority": shares, "purity": votes * shares}[rule][:, label]
    exempt = {"": False, "sensitive": label != forest.sensitive_class_, "minority": label == forest.largest_class_}
    return np.ones(len(shares)) if exempt[scope] or not weights.any() else weights


def brute_force(forest, y, labels=None, used=EVERY_ROW):
    """(rows, outputs) variances by one prediction for each row left out, the noise in them, and its error."""
    y, bags, homes = y.reshape(len(X), -1), forest.estimators_samples_, forest.apply(X)
    classes = (y[:, :1] < getattr(forest, "thresholds", [0])).sum(axis=1)
    subsets = [[tree for tree, bag in enumerate(bags) if row not in bag] for row in used]
    subsets, factor, n_trees = [trees for trees in subsets if trees], 1 - 1 / len(used), len(bags)
    variances, noises = [], []
    for row, reached in enumerate(forest.apply(NEW)):
        leaves = [bag[homes[bag, tree] == reached[tree]] for tree, bag in enumerate(bags)]
        values = np.array([y[leaf].mean(axis=0) for leaf in leaves])
        shares = np.array([np.bincount(classes[leaf], minlength=classes.max() + 1) / len(leaf) for leaf in leaves])
        label = None if labels is None else labels[row]
        weights = tree_weights(forest, shares, label)
        whole = np.average(values, axis=0, weights=weights)
        parts = [np.average(values[trees], 0, tree_weights(forest, shares[trees], label)) for trees in subsets]
        variances.append(factor * ((parts - whole) ** 2).sum(axis=0))
        own_noise = (weights / weights.sum()) ** 2 @ (values - whole) ** 2 * n_trees / (n_trees - 1)
        noises.append(factor * own_noise * sum(n_trees / len(trees) - 1 for trees in subsets))
    return np.squeeze(variances), np.squeeze(noises), np.squeeze(noises) * (2 / n_trees + 2 / len(subsets)) ** 0.5


def assert_matches_brute_force(forest, y, *labels, **options):
    variance, noise, error = brute_force(forest, y, *labels, **options)
    assert_allclose(forest.predict_variance(NEW, *labels, debias=False), variance, atol=1e-14)
    assert_allclose(forest.predict_variance(NEW, *labels), np.maximum(variance - noise, error), atol=1e-14)


@pytest.mark.parametrize("y", [Y, np.c_[Y, 3 * X[:, 1]]], ids=["one output", "two"])
@pytest.mark.parametrize("settings", [{}, {"max_samples": 0.4}, {"n_estimators": 3}])
def test_a_regressors_variance_is_that_of_the_forests_without_each_row(device, y, settings):
    forest = make(RandomForestRegressor, **{"n_estimators": 20, "device": device} | settings)
    assert_matches_brute_force(forest.fit(X, y), y)


@pytest.mark.parametrize(
    "settings",
    [{}, {"voting": "soft"}, {"thresholds": [0.3, 0.6]}, {"vote_threshold": 0.25}, {"upsampling": "simple"}],
    ids=str,
)
@pytest.mark.parametrize("rule", RULES)
def test_each_forest_without_a_row_votes_and_weighs_its_trees_again(device, rule, settings):
    shape = {"n_estimators": 15, "min_samples_leaf": 4, "max_features": 1, "device": device}
    forest = make(JointForest, tree_weighting=rule, **shape | settings).fit(X, Y)
    assert_matches_brute_force(forest, Y)
    assert_matches_brute_force(forest, Y, np.arange(len(NEW)) % len(forest.classes_))


def test_rows_without_weight_are_not_counted():
    forest = make(RandomForestRegressor, n_estimators=20).fit(X, Y, np.arange(len(X)) < 10)
    assert_matches_brute_force(forest, Y, used=range(10))


def test_the_noise_of_many_trees_tends_to_its_closed_form():
    forest = make(RandomForestRegressor, n_estimators=600).fit(X, Y)
    spread = np.var([tree.predict(NEW) for tree in forest], axis=0)
    removed = forest.predict_variance(NEW, debias=False) - forest.predict_variance(NEW)
    assert_allclose(removed, (np.e - 1) * len(X) * spread / 600, rtol=0.05)


def test_the_variance_of_a_forest_of_stumps_is_that_of_a_mean():
    y = np.random.default_rng(0).normal(0, 3, 200)
    forest = make(RandomForestRegressor, n_estimators=4000).fit(np.zeros((200, 1)), y)
    assert forest.predict_variance([[0]]) == pytest.approx(y.var(ddof=1) / 200, rel=0.15)


@response_kinds
@pytest.mark.parametrize("level", [0.5, 0.95])
def test_intervals_are_normal_about_the_prediction(kind, level):
    forest = make(kind, n_estimators=200, **({"tree_weighting": "binary"} if kind is JointForest else {})).fit(X, Y)
    expected = norm.interval(level, forest.predict(NEW), forest.predict_variance(NEW, debias=False) ** 0.5)
    assert_allclose(forest.predict_confidence(sparse.csr_array(NEW), level, debias=False), np.transpose(expected))


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_each_output_has_an_interval_in_any_unit(unit):
    y = np.c_[Y, X[:, 1]]
    plain, scaled = (make(RandomForestRegressor, n_estimators=50).fit(X, y * u) for u in (1, unit))
    assert plain.predict_confidence(NEW).shape == (len(NEW), 2, 2)
    assert_allclose(scaled.predict_confidence(NEW) / unit, plain.predict_confidence(NEW))


def test_a_constant_response_has_no_variance():
    forest = make(RandomForestRegressor, n_estimators=30).fit(X, np.full(len(X), 0.1))
    assert_array_equal(forest.predict_variance(NEW, debias=False), 0)


def test_the_size_of_the_blocks_does_not_matter(monkeypatch):
    forest, labels = make(JointForest, n_estimators=20, tree_weighting="binary").fit(X, Y), np.arange(len(NEW)) % 2
    expected = forest.predict_confidence(NEW, labels=labels, debias=False)
    monkeypatch.setitem(jackknife._BLOCK_CELLS, "cpu", 140)
    assert_allclose(forest.predict_confidence(NEW, labels=labels, debias=False), expected)


@pytest.mark.parametrize("rule", ["uniform", "binary", "majority_sensitive"])
@pytest.mark.parametrize("labels", [None, [0, 1, 1]])
def test_the_gpu_agrees_with_the_cpu(cuda, rule, labels):
    import cupy

    forest = make(JointForest, tree_weighting=rule, vote_threshold=0.3, max_depth=2, device="cpu").fit(X, Y)
    expected = forest.predict_confidence(NEW[:3], labels=labels, debias=False)
    found = forest.set_params(device=cuda).predict_confidence(cupy.asarray(NEW[:3]), labels=labels, debias=False)
    assert_allclose(found.get(), expected, rtol=1e-12)


def test_intervals_hold_their_level_with_the_default_number_of_trees():
    """Stumps predict the mean of y, whose true value is known."""
    covered = []
    for seed in range(100):
        y = np.random.default_rng(seed).normal(size=400)
        forest = RandomForestRegressor(random_state=seed, device="cpu").fit(np.zeros((400, 1)), y)
        low, high = forest.predict_confidence([[0]])[0]
        covered.append(low <= 0 <= high)
    assert np.mean(covered) >= 0.92


def test_too_few_trees_are_reported():
    forest = make(RandomForestRegressor, n_estimators=4).fit(X, Y)
    with pytest.warns(UserWarning, match="in every tree"):
        forest.predict_confidence(X)


@response_kinds
def test_what_has_no_interval_is_refused(kind):
    with pytest.raises(ValueError, match="bootstrap=True"):
        make(kind, bootstrap=False).fit(X, Y).predict_variance(NEW)
    forest = make(kind).fit(X, Y)
    for level in 0, 1, 95, None, [0.9]:
        with pytest.raises(ValueError, match="level must be"):
            forest.predict_confidence(NEW, level)
    with pytest.raises(ValueError, match="debias must be"):
        forest.predict_variance(NEW, debias="yes")
