import numpy as np
import pytest
from scipy.stats import norm, rankdata

from gpuforest.pharma.associations import Associations

GROUPS = np.repeat(np.arange(5), [150, 80, 48, 18, 4])


def with_gaps(values, share, random):
    return np.where(random.random(values.shape) < share, np.nan, values)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.integers(5, size=(300, 40)) + 3.0 * (GROUPS[:, None] % 2)  # so that no value is a lone extreme
    y = X[:, [0]] / 3 + random.normal(size=(300, 1)) + GROUPS[:, None]
    return with_gaps(X, 0.1, random), with_gaps(y, 0.2, random)


def test_z_scores_are_those_of_shuffling_within_the_groups(data):
    (X, y), random = data, np.random.default_rng(1)
    observed, shuffled = 0, 0
    for group in range(5):
        rows = (group == GROUPS) & ~np.isnan(y[:, 0])
        scores = norm.ppf(rankdata(y[rows, 0]) / (rows.sum() + 1))
        genes = np.nan_to_num(X[rows] - np.nanmean(X[group == GROUPS], axis=0))
        observed += scores @ genes
        shuffled += random.permuted(np.tile(scores, (4000, 1)), axis=1) @ genes
    assert Associations(X, y, GROUPS).z_scores[0] == pytest.approx(observed / shuffled.std(axis=0), rel=0.05)


def test_q_values_count_all_the_genes_that_vary(data):
    X, y = data
    X[:, 1], X[:, 2], X[:, 3] = 7, np.nan, GROUPS / 10
    found = Associations(X, y, GROUPS)
    p = 2 * norm.sf(np.abs(np.delete(found.z_scores[0], [1, 2, 3])))
    tests = 37 * sum(1 / rank for rank in range(1, 38))
    expected = [min(1, *(tests * other / np.sum(p <= other) for other in p[p >= own])) for own in p]
    assert np.isnan(found.q_values(0)[1:4]).all()
    assert np.delete(found.q_values(0), [1, 2, 3]) == pytest.approx(expected)


def test_an_effect_is_the_slope_beside_the_groups_per_standard_deviation(data):
    X, y = data
    rows = ~np.isnan(X[:, 0] + y[:, 0])
    dummies, x = np.eye(5)[GROUPS[rows]], X[rows, 0]
    slope = np.linalg.lstsq(np.c_[x, dummies], y[rows, 0])[0][0]
    deviation = np.std(x - dummies @ np.linalg.lstsq(dummies, x)[0])
    assert Associations(1e200 * X, y, GROUPS).effects(y[:, 0], np.array([0])) == pytest.approx([slope * deviation])


def test_one_wild_value_does_not_hide_a_marker(data):
    X, y = data
    X[0, 0], y[1, 0] = 1e9, -1e9
    assert Associations(X, y, GROUPS).q_values(0)[0] < 1e-4


@pytest.mark.parametrize("genes", ["normal", "counts", "mutations"])
@pytest.mark.parametrize("responses", ["heavy tails", "mostly capped"])
def test_groups_alone_make_no_discoveries(genes, responses):
    random, wide = np.random.default_rng(0), 1 + 4 * (GROUPS[:, None] == 3)
    X = wide * random.normal(size=(300, 500)) + random.normal(size=(5, 500))[GROUPS]
    X = {"normal": X, "counts": np.exp(X), "mutations": 1.0 * (X > 3)}[genes]
    Y = wide * random.standard_t(2, (300, 400)) + random.normal(size=(5, 400))[GROUPS]
    Y = np.minimum(Y, -5) if responses == "mostly capped" else Y
    found = Associations(with_gaps(X, 0.1, random), with_gaps(Y, 0.2, random), GROUPS)
    assert np.mean([np.nanmin(found.q_values(drug)) < 0.05 for drug in range(400)]) <= 0.02


def test_stability_is_that_of_refitting_on_random_halves():
    random, groups = np.random.default_rng(0), np.zeros(400, int)
    X = random.normal(size=(400, 600))
    y = X[:, :6] @ [0.8, 0.3, 0.2, 0.15, 0.1, 0] + random.normal(size=400)
    halves = [random.permutation(400)[:200] for _ in range(200)]
    places = [rankdata(-np.abs((y[rows] - y[rows].mean()) @ X[rows] / X[rows].std(axis=0)))[:6] for rows in halves]
    (found,) = Associations(X, y[:, None], groups).stabilities([np.arange(6)], seed=0)
    assert found == pytest.approx(np.mean(np.less_equal(places, 20), axis=0), abs=0.15)
    assert found[0] == 1 > 0.2 > found[5]
