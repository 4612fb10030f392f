"""Coverage over many fresh calibration sets, against what the theory promises.

With continuous scores the mean coverage is exactly k / (n + 1); with ties it is at least that.
"""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from gpuforest.conformal import ConformalClassifier, ConformalRegressor
from tests.conformal.stand_ins import GivenBand, GivenProbabilities

TEST_ROWS = 300
# Calibration rows, their exact coverage at alpha = 0.1, and repeats.
SIZES = [(9, 9 / 10, 500), (15, 15 / 16, 500), (24, 23 / 25, 500), (1000, 901 / 1001, 100)]


def assert_coverage(coverages, promised, *, exactly):
    """Within four standard errors, for each column of `coverages`."""
    excess = np.mean(coverages, axis=0) - promised
    margin = 4 * np.std(coverages, axis=0) / np.sqrt(len(coverages))
    assert np.all(margin < 0.025), "too few repeats to tell"
    assert np.all(excess >= -margin)
    if exactly:
        assert np.all(excess <= margin)


def draw_responses(rng, n, tied):
    """Skewed noise whose spread varies, and a band that is too narrow and off centre."""
    centre, spread = rng.random(n), rng.uniform(0.05, 0.4, n)
    y = centre + spread * (rng.exponential(size=n) - 1)
    X = np.c_[centre - spread / 2, centre + spread]
    return (X.round(1), y.clip(0, 1).round(1)) if tied else (X, y)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("score", ["cqr", "absolute"])
@pytest.mark.parametrize(("n", "promised", "repeats"), SIZES)
def test_intervals_cover(n, promised, repeats, score, tied):
    rng = np.random.default_rng(n)
    model, coverages = ConformalRegressor(GivenBand(), score=score), []
    for _ in range(repeats):
        X, y = draw_responses(rng, TEST_ROWS, tied)
        lower, upper = model.calibrate(*draw_responses(rng, n, tied)).predict_interval(X).T
        coverages.append(np.mean((lower <= y) & (y <= upper)))
    assert_coverage(coverages, promised, exactly=not tied)


def draw_probabilities(rng, labels, tied):
    """A classifier that is good at class 0 and poor at class 2. Four votes make many ties and zeros."""
    weights = rng.exponential(size=(len(labels), 3))
    weights[np.arange(len(labels)), labels] *= np.array([30, 5, 1])[labels]
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    return rng.multinomial(4, probabilities) / 4 if tied else probabilities


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("score", ["true_class", "summation"])
@pytest.mark.parametrize(("n", "promised", "repeats"), SIZES)
def test_sets_cover(n, promised, repeats, score, tied):
    rng = np.random.default_rng(n)
    model, coverages = ConformalClassifier(GivenProbabilities(range(3)), score=score), []
    for _ in range(repeats):
        labels = rng.choice(3, n + TEST_ROWS, p=[0.6, 0.3, 0.1])
        X = draw_probabilities(rng, labels, tied)
        sets = model.calibrate(X[:n], labels[:n]).predict_set(X[n:])
        coverages.append(sets[np.arange(TEST_ROWS), labels[n:]].mean())
    # Summation also keeps the class that crosses the cut-off, so it has no upper bound.
    assert_coverage(coverages, promised, exactly=score == "true_class" and not tied)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("sizes", "promised", "repeats"), [([200, 15, 9], [181 / 201, 15 / 16, 9 / 10], 500), ([1999, 499, 299], 0.9, 100)]
)
def test_mondrian_sets_cover_each_class(sizes, promised, repeats, tied):
    rng = np.random.default_rng(0)
    model, coverages = ConformalClassifier(GivenProbabilities(range(3)), score="mondrian"), []
    labels, test_labels = np.repeat(range(3), sizes), np.repeat(range(3), TEST_ROWS)
    for _ in range(repeats):
        model.calibrate(draw_probabilities(rng, labels, tied), labels)
        sets = model.predict_set(draw_probabilities(rng, test_labels, tied))
        coverages.append([sets[test_labels == label, label].mean() for label in range(3)])
    assert_coverage(coverages, promised, exactly=not tied)


def test_only_mondrian_protects_a_rare_class_of_a_real_forest():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_500, 3))
    labels = X[:, 0] + rng.normal(size=len(X)) > 1.7
    train, calibration, test = slice(500), slice(500, 5500), slice(5500, None)
    forest = RandomForestClassifier(30, min_samples_leaf=10, random_state=0).fit(X[train], labels[train])

    def coverage_of_rare_class(score):
        model = ConformalClassifier(forest, score=score).calibrate(X[calibration], labels[calibration])
        return model.predict_set(X[test])[labels[test], 1].mean()

    assert coverage_of_rare_class("true_class") < 0.5
    assert coverage_of_rare_class("mondrian") == pytest.approx(0.9, abs=0.05)
