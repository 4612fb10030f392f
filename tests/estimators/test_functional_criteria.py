"""Each functional criterion against its node cost, written out as the paper defines it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, interpolate, stats
from scipy.special import expit, rel_entr
from sklearn.covariance import ledoit_wolf

from gpuforest import FunctionalForest
from gpuforest.engine.grown.importance import split_gains
from tests.support import reference
from tests.support.recipes import assert_same_forest

DIVERGENCES = ["kl", "gaussian_kl", "hellinger"]
CRITERIA = ["squared_error", "mahalanobis", "pca", "bspline", *DIVERGENCES]
DOSES = np.array([0.0025, 0.008, 0.025, 0.08, 0.25, 0.8, 2.5, 8])
# How far a chosen split's gain may fall short of the best, per unit of the node's weight and for each dose.
# Scores are float32, and a variance loses digits by subtraction. Squared errors are relative to the node's cost.
SHORTFALL = {"kl": 1e-5, "hellinger": 1e-5, "gaussian_kl": 1e-3}
RELATIVE_SHORTFALL = 1e-5


def screen(n_rows=40, doses=DOSES, seed=0):
    """Potency, depth and the size of the errors follow different features. Some SDs are 0."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 4))
    sd = rng.uniform(0, 25 * X[:, 2:3], (n_rows, len(doses))) * (rng.random((n_rows, len(doses))) > 0.05)
    curves = -100 * X[:, 1:2] * expit(np.log(doses) + 6 * X[:, :1] - 1) + rng.normal(0, 5, sd.shape)
    return X, curves, sd


def fitted(criterion, X, curves, sd, weights=None, **settings):
    forest = FunctionalForest(**{"doses": DOSES, "criterion": criterion, "random_state": 0} | settings)
    return forest.fit(X, curves, sd if criterion in DIVERGENCES else None, weights)


def quadratic_cost(values, metric):
    def cost(rows, w):
        gaps = values[rows] - np.average(values[rows], axis=0, weights=w)
        return w @ ((gaps @ metric) * gaps).sum(axis=1)

    return cost


def spline_cost(curves):
    x = np.log(DOSES)
    knots = np.r_[[x[0]] * 3, np.linspace(x[0], x[-1], 4), [x[-1]] * 3]
    basis = interpolate.BSpline(knots, np.eye(6), 3)
    gram = integrate.quad_vec(lambda at: np.outer(basis(at), basis(at)), x[0], x[-1], points=knots[4:6])[0]
    return quadratic_cost(interpolate.make_lsq_spline(x, curves.T, knots).c.T, gram)


def divergence_cost(criterion, curves, sd):
    sd = np.maximum(sd, 0.01 * curves.std())
    masses = []
    for mean, spread in zip(curves.T, sd.T, strict=True):
        inner = np.linspace(min(mean - 3 * spread), max(mean + 3 * spread), 33)[1:-1]
        masses.append(np.diff(stats.norm(mean[:, None], spread[:, None]).cdf(np.r_[-np.inf, inner, np.inf])))
    masses = np.hstack(masses)

    def cost(rows, w):
        if criterion == "gaussian_kl":
            mean = np.average(curves[rows], axis=0, weights=w)
            spread = sd[rows] ** 2 + (curves[rows] - mean) ** 2
            variance = np.average(spread, axis=0, weights=w)
            return w @ (np.log(variance / sd[rows] ** 2) + spread / variance - 1).sum(axis=1) / 2
        mixture = np.average(masses[rows], axis=0, weights=w)
        if criterion == "kl":
            return w @ rel_entr(masses[rows], mixture + 1e-300).sum(axis=1)
        return w @ ((np.sqrt(masses[rows]) - np.sqrt(mixture)) ** 2).sum(axis=1)

    return cost


def node_cost(criterion, curves, sd, bag):
    if criterion in DIVERGENCES:
        return divergence_cost(criterion, curves, sd)
    if criterion == "bspline":
        return spline_cost(curves)
    metric = np.eye(len(DOSES))
    if criterion == "mahalanobis":
        metric = np.linalg.inv(ledoit_wolf(curves[bag])[0])
    elif criterion == "pca":
        variances, directions = (part[..., ::-1] for part in np.linalg.eigh(np.cov(curves.T)))
        kept = directions[:, : np.searchsorted(variances.cumsum() / variances.sum(), 0.95) + 1]
        metric = kept @ kept.T
    return quadratic_cost(curves, metric)


def gain(cost, rows, weights, goes_left):
    return cost(rows, weights[rows]) - sum(cost(rows[side], weights[rows[side]]) for side in (goes_left, ~goes_left))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_split_is_the_best_by_the_papers_cost_and_reports_that_gain(criterion, seed):
    X, curves, sd = screen(seed=seed)
    weighted = seed and criterion != "mahalanobis"  # scikit-learn's shrinkage takes no weights
    given = np.random.default_rng(2).uniform(0.3, 3, len(X)) if weighted else np.ones(len(X))
    forest = fitted(criterion, X, curves, sd, given, n_estimators=1, max_features=None, min_samples_leaf=2)
    (bag,), grown = forest.estimators_samples_, forest._forest
    weights, cost = np.bincount(bag, minlength=len(X)) * given, node_cost(criterion, curves, sd, bag)

    expected = {}
    for node in reference.descend(grown.trees, 0, X, np.unique(bag)):
        rows = node.rows
        cuts = [x <= value for x in X[rows].T for value in np.sort(x)[1:-2]]
        assert bool(cuts) == (node.leaf is None)
        if cuts:
            expected[node.number] = gain(cost, rows, weights, node.goes_left)
            bound = RELATIVE_SHORTFALL * cost(rows, weights[rows])
            if criterion in DIVERGENCES:
                bound = SHORTFALL[criterion] * len(DOSES) * weights[rows].sum()
            assert expected[node.number] >= max(gain(cost, rows, weights, cut) for cut in cuts) - bound

    # The engine has its own units for weights, responses and information.
    found = split_gains(grown.trees, grown.channel_map, grown.row_weight)
    expected = np.array([expected[number] for number in sorted(expected)])
    assert len(found) > 5
    assert found[0] * expected[0] > 0
    assert_allclose(found / found[0], expected / expected[0], atol=1e-8)


@pytest.mark.parametrize("criterion", DIVERGENCES)
def test_divergences_split_curves_that_differ_only_in_their_errors(criterion):
    X = np.random.default_rng(0).random((40, 4))
    sd = np.where(X[:, 2:3] < 0.5, 0.02, 0.2) * np.ones(8)
    forest = fitted(criterion, X, np.tile(expit(np.log(DOSES)), (40, 1)), sd, n_estimators=3, max_features=None)
    assert_allclose(forest.feature_importances_, [0, 0, 1, 0])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_equal_curves_are_not_split(criterion):
    X, curves, sd = screen()
    group = (X[:, 0] > 0.5).astype(int)
    two = fitted(criterion, X, curves[group], sd[group], n_estimators=2, max_features=None, smooth=True)
    assert [tree.get_n_leaves() for tree in two.estimators_] == [2, 2]
    none = fitted(criterion, X, np.zeros_like(curves), 0, n_estimators=2)
    assert [tree.get_n_leaves() for tree in none.estimators_] == [1, 1]


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_unit_of_the_response_does_not_change_the_trees(criterion, unit):
    X, curves, sd = screen()
    usual, scaled = (fitted(criterion, X, curves * by, sd * by, n_estimators=3) for by in (1, unit))
    assert (usual.apply(X) == scaled.apply(X)).all()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_cost_reads_only_the_cost_doses(criterion):
    X, curves, sd = screen()
    whole = fitted(criterion, X, curves, sd, n_estimators=3, cost_doses=DOSES[[7, 1, 4]])
    part = fitted(criterion, X, curves[:, 1::3], sd[:, 1::3], n_estimators=3, doses=DOSES[1::3])
    assert (whole.apply(X) == part.apply(X)).all()
    assert_allclose(whole.predict(X), whole.forest_weights(X) @ curves, atol=1e-10)


@pytest.mark.parametrize(
    ("criterion", "option"),
    [("pca", {"n_components": 1}), ("bspline", {"n_basis": 1}), ("kl", {"response_bins": 2})],
)
def test_a_criterions_own_parameter_changes_its_trees(criterion, option):
    X, curves, sd = screen()
    usual, coarse = (fitted(criterion, X, curves, sd, n_estimators=3, **settings) for settings in ({}, option))
    assert (usual.apply(X) != coarse.apply(X)).any()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_gpu_grows_the_same_trees_bit_for_bit(criterion, cuda):
    X, curves, sd = screen(120, DOSES[5:])
    X[::5, 0] = np.nan
    weights = np.linspace(0, 2, len(X))
    settings = {"n_estimators": 3, "max_features": 2, "doses": DOSES[5:]}
    settings |= {"response_bins": 5} if criterion in ("kl", "hellinger") else {}
    on_gpu, on_cpu = (fitted(criterion, X, curves, sd, weights, device=name, **settings) for name in (cuda, "cpu"))
    assert on_cpu.estimators_[0].get_n_leaves() > 2
    assert_same_forest(on_gpu._forest, on_cpu._forest)


@pytest.mark.parametrize("max_features", [1, 3])
def test_frequency_importance_is_times_chosen_over_times_drawn(max_features):
    X, curves, _ = screen()
    X = np.column_stack([X, np.ones(len(X)), X[:, 0] > 0.5])  # a node that draws only these may have to draw on
    forest = fitted("squared_error", X, curves, None, n_estimators=6, max_features=max_features)
    trees, chosen, drawn = forest._forest.trees, np.zeros(6), np.zeros(6)
    for tree, bag in enumerate(forest.estimators_samples_):
        for node in reference.descend(trees, tree, X, np.unique(bag), int(trees.keys[tree])):
            if node.leaf is None:
                order = reference.feature_order(node.key, 6)
                first_useful = np.ptp(X[node.rows][:, order], axis=0).nonzero()[0][0]
                drawn[order[: max(max_features, first_useful + 1)]] += 1
                chosen[trees.feature[node.number]] += 1
    assert drawn.all()
    assert_allclose(forest.frequency_importances_, chosen / drawn)
