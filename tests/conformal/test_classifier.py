import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

from gpuforest.conformal import CalibrationWarning, ConformalClassifier
from tests.conformal.stand_ins import GivenProbabilities

pytestmark = pytest.mark.filterwarnings("error")

SCORES = ["true_class", "mondrian", "summation"]


def two_classes(votes_for_one):
    return np.c_[10 - np.array(votes_for_one), votes_for_one] / 10


def worked_example(score, alpha):
    model = ConformalClassifier(GivenProbabilities([0, 1]), alpha, score)
    return model.calibrate(two_classes([9, 8, 6, 3, 1, 2, 3, 4, 6]), [1] * 4 + [0] * 5)


def sets_of(model, X):
    return [set(model.classes_[kept].tolist()) for kept in model.predict_set(X)]


@pytest.mark.parametrize(
    ("score", "cutoff", "sets"),
    [
        ("true_class", [0.4, 0.4], [{1}, {1}, set(), {0}]),
        ("mondrian", [0.6, 0.7], [{1}, {1}, {0, 1}, {0, 1}]),
        ("summation", [0.9, 0.9], [{1}, {0, 1}, {0, 1}, {0, 1}]),
    ],
)
def test_worked_example(score, cutoff, sets):
    model = worked_example(score, 0.3)
    np.testing.assert_allclose(model.cutoff_, cutoff)
    assert sets_of(model, two_classes([9, 7, 5, 3])) == sets


def test_worked_example_at_a_stricter_alpha():
    np.testing.assert_allclose(worked_example("true_class", 0.1).cutoff_, 0.7)
    summation = worked_example("summation", 0.1)
    np.testing.assert_allclose(summation.cutoff_, 1)
    assert sets_of(summation, two_classes([10])) == [{0, 1}]
    with pytest.warns(CalibrationWarning, match="class (0 has 5|1 has 4)"):
        assert worked_example("mondrian", 0.1).cutoff_.tolist() == [np.inf, np.inf]


def reference_score(votes, label, score):
    """In whole votes, so without rounding."""
    if score != "summation":
        return sum(votes) - votes[label]
    ranking = sorted(range(len(votes)), key=lambda index: -votes[index])
    return sum(votes[index] for index in ranking[: ranking.index(label) + 1])


def reference_keeps(votes, label, cutoff, score):
    own = reference_score(votes, label, score)
    return own <= cutoff or (score == "summation" and own - votes[label] < cutoff)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(("n_trees", "n_classes"), [(10, 3), (7, 4), (25, 3)])
def test_sets_equal_those_from_integer_vote_counts(n_trees, n_classes, score, dtype):
    ballots = [votes for votes in product(range(n_trees + 1), repeat=n_classes) if sum(votes) == n_trees]
    X = (np.array(ballots) / n_trees).astype(dtype)
    rng = np.random.default_rng(0)
    labels = np.arange(10 * n_classes) % n_classes
    for percent in range(10, 100, 10):
        rows = rng.integers(len(ballots), size=len(labels))
        scores = np.array([reference_score(ballots[row], labels[i], score) for i, row in enumerate(rows)])
        groups = [scores[labels == label] if score == "mondrian" else scores for label in range(n_classes)]
        cutoffs = [sorted(own)[math.ceil((len(own) + 1) * (100 - percent) / 100) - 1] for own in groups]
        reference = [
            [reference_keeps(votes, label, cutoff, score) for label, cutoff in enumerate(cutoffs)] for votes in ballots
        ]
        model = ConformalClassifier(GivenProbabilities(range(n_classes)), percent / 100, score)
        np.testing.assert_array_equal(model.calibrate(X[rows], labels).predict_set(X), reference)


@pytest.mark.parametrize("score", ["true_class", "summation"])
def test_too_few_rows_give_every_class_and_a_warning(score):
    model = ConformalClassifier(GivenProbabilities([0, 1]), score=score)
    with pytest.warns(CalibrationWarning, match="at least 9 calibration rows, but got 8"):
        model.calibrate(two_classes([9] * 8), [1] * 8)
    assert sets_of(model, two_classes([10])) == [{0, 1}]
    assert sets_of(model.calibrate(two_classes([9] * 9), [1] * 9), two_classes([9])) == [{1}]


def test_mondrian_counts_the_rows_of_each_class():
    model = ConformalClassifier(GivenProbabilities(["resistant", "sensitive"]), score="mondrian")
    with pytest.warns(CalibrationWarning, match="class 'resistant' has 8, so it is in every set"):
        model.calibrate(two_classes([0] * 8 + [10] * 9), ["resistant"] * 8 + ["sensitive"] * 9)
    assert sets_of(model, two_classes([10, 0])) == [{"resistant", "sensitive"}, {"resistant"}]


@pytest.mark.parametrize("names", [["a", "b", "c"], [1000, -3, 7]])
def test_a_class_absent_from_calibration_keeps_its_column(names):
    X, labels = np.arange(90.0)[:, None], np.repeat(names, 30)
    tree = DecisionTreeClassifier(random_state=0).fit(X[::2], labels[::2])
    rows = (np.arange(90) % 2 == 1) & (labels != names[1])
    first, absent, last = names

    pooled = ConformalClassifier(tree).calibrate(X[rows], labels[rows])
    assert pooled.classes_.tolist() == sorted(names)
    assert sets_of(pooled, [[10], [45], [80]]) == [{first}, {absent}, {last}]
    with pytest.warns(CalibrationWarning, match=f"class {absent!r} has 0"):
        by_class = ConformalClassifier(tree, score="mondrian").calibrate(X[rows], labels[rows])
    assert sets_of(by_class, [[10], [45], [80]]) == [{first, absent}, {absent}, {absent, last}]


@pytest.mark.parametrize("dtype", [bool, float, "Int64", "category"])
def test_labels_match_classes_by_value(dtype):
    model = ConformalClassifier(GivenProbabilities([1, 0]))
    model.calibrate(np.tile([0.75, 0.25], (9, 1)), pd.Series([1] * 9).astype(dtype))
    assert model.cutoff_.tolist() == [0.25, 0.25]


@pytest.mark.parametrize("score", SCORES)
def test_the_cutoff_alone_restores_a_calibration(score):
    model, X = worked_example(score, 0.3), two_classes(range(11))
    restored = ConformalClassifier(model.estimator, 0.3, score)
    restored.cutoff_ = model.cutoff_.copy()
    assert restored.predict_set(X).dtype == bool
    np.testing.assert_array_equal(restored.predict_set(X), model.predict_set(X))


def test_reordered_columns_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=list("abc"))
    labels = table["a"] > 0.5
    model = ConformalClassifier(DecisionTreeClassifier(random_state=0).fit(table, labels))
    with pytest.raises(ValueError, match="feature names"):
        model.calibrate(table[["c", "b", "a"]], labels)
    with pytest.raises(ValueError, match="feature names"):
        model.calibrate(table, labels).predict_set(table[["c", "b", "a"]])


def test_an_unusable_estimator_is_named():
    X, labels = np.eye(9), np.arange(9) % 2
    with pytest.raises(TypeError, match="predict_proba, which LinearRegression lacks"):
        ConformalClassifier(LinearRegression())
    with pytest.raises(NotFittedError, match="DecisionTreeClassifier instance is not fitted"):
        ConformalClassifier(DecisionTreeClassifier()).calibrate(X, labels)
    with pytest.raises(ValueError, match="one estimator per output"):
        ConformalClassifier(DecisionTreeClassifier().fit(X, np.c_[labels, labels])).calibrate(X, labels)
    with pytest.raises(ValueError, match="one column for each of the 2 classes"):
        ConformalClassifier(GivenProbabilities([0, 1])).calibrate(X, labels)
    with pytest.raises(NotFittedError, match="Call calibrate first"):
        ConformalClassifier(GivenProbabilities([0, 1])).predict_set(X)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 2], r"Label 2 in row 2 is not among the estimator's classes, \[0, 1\]"),
        ([0, np.nan, 1], "Label nan in row 1"),
        (pd.Series([0, None, 1], dtype="Int64"), "Label <NA> in row 1"),
        (["0", "1", "1"], "Label '0' in row 0"),
        ([0], "X has 3 rows, but labels has 1"),
        (np.zeros((3, 2)), "1d array"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        ConformalClassifier(GivenProbabilities([0, 1])).calibrate(two_classes([1, 5, 9]), labels)
