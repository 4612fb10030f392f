import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from gpuforest import JointForest, RandomForestClassifier
from gpuforest.engine.growing.jobs import MAX_FEATURES, MAX_ROWS, MAX_TARGETS
from tests.estimators.helpers import (
    answers,
    assert_same_answers,
    data_for,
    every_kind,
    make,
    methods_on_rows,
    one_tree,
    response_kinds,
)


@every_kind
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[np.inf], [0]], "infinity"),
        (sparse.csr_array([[-np.inf], [0]]), "infinity"),
        (np.zeros((0, 1)), "0 sample"),
        (np.zeros((2, 0)), "0 feature"),
        ([0, 1], "2D"),
        (np.array([[1j], [0]]), "Complex"),
        (pd.DataFrame({"tissue": ["lung", "skin"]}), "'tissue' of X is not numeric"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None])}), "dates"),
        (pd.DataFrame({"day": pd.Categorical(pd.to_datetime(["2020-01-01", None]))}), "dates"),
        (pd.DataFrame({"wave": [1j, 0], "count": pd.array([1, None])}), "Complex"),
        (np.array([[1], [2]], "m8[s]"), "durations"),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_bad_features_are_refused_by_every_method(kind, X, message):
    forest = one_tree(kind).fit([[0], [1]], [0, 1])
    for method in [*methods_on_rows(forest).values(), lambda X: forest.fit(X, [0, 1])]:
        with pytest.raises(ValueError, match=message):
            method(X)


@every_kind
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, np.nan], None, "y contains NaN"),
        ([0, np.inf], None, "y contains infinity"),
        (pd.Series([0, None], dtype="Int64"), None, "y contains NaN"),
        (pd.Series([0, None], dtype="category"), None, "y contains NaN"),
        (np.ma.array([0, 1], mask=[0, 1]), None, "missing"),
        ([0, 1, 1], None, "2 and 3"),
        (sparse.csr_array([[0], [1]]), None, "dense"),
        ([0, 1], [1, -1], "Negative values in sample_weight"),
        ([0, 1], [0, 0], "sample_weight is zero"),
        ([0, 1], [1, np.nan], "sample_weight contains NaN"),
        ([0, 1], np.ma.array([1, 1], mask=[0, 1]), "sample_weight contains masked"),
        ([0, 1], [1], "sample_weight has shape"),
    ],
)
def test_bad_responses_and_weights_are_refused(kind, y, weights, message):
    with pytest.raises(ValueError, match=message):
        make(kind).fit([[0], [1]], y, weights)


@pytest.mark.parametrize("labels", [["a", np.nan], ["a", None], ["a", 1], pd.array(["a", None])], ids=str)
def test_text_labels_with_a_gap_or_a_number_are_refused(labels):
    with pytest.raises(ValueError, match="missing"):
        make(RandomForestClassifier).fit([[0], [1]], labels)


@every_kind
def test_a_column_of_responses_is_one_output(kind):
    X, y = data_for(kind)
    with pytest.warns(DataConversionWarning):
        forest = make(kind).fit(X, y[:, None])
    assert_same_answers(answers(forest, X), answers(make(kind).fit(X, y), X))


@response_kinds
def test_quantiles_keep_the_callers_order_and_refuse_other_levels(kind):
    X, y = data_for(kind)
    forest = make(kind).fit(X, y)
    singly = [forest.predict_quantiles(X, level) for level in (0.9, 0.1, 0.9)]
    assert_array_equal(forest.predict_quantiles(X, [0.9, 0.1, 0.9]), np.column_stack(singly))
    for levels in [], [50], -0.1, [np.nan], [[0.5]]:
        with pytest.raises(ValueError, match="quantiles must be"):
            forest.predict_quantiles(X, levels)


@every_kind
@pytest.mark.parametrize(
    ("X_shape", "y_shape", "what"),
    [
        ((MAX_ROWS + 1, 1000), (MAX_ROWS + 1,), "rows"),
        ((10**6, MAX_FEATURES + 1), (10**6,), "features"),
        ((10**6, 1), (10**6, MAX_TARGETS + 1), "outputs"),
    ],
)
def test_sizes_beyond_the_limits_are_refused_before_the_values_are_read(kind, X_shape, y_shape, what):
    with pytest.raises(ValueError, match=f"at most [0-9,]+ {what}"):
        make(kind).fit(np.broadcast_to(0.0, X_shape), np.broadcast_to(0.0, y_shape))


def test_too_many_classes_are_refused():
    labels = np.arange(MAX_TARGETS + 1).repeat(3)
    X = np.zeros((len(labels), 1))
    for fit in (
        lambda: make(RandomForestClassifier).fit(X, labels),
        lambda: make(JointForest).fit(X, labels, labels=labels),
        lambda: make(JointForest, thresholds=np.arange(MAX_TARGETS)).fit(X, labels),
    ):
        with pytest.raises(ValueError, match=r"at most 32,768 .*classes"):
            fit()
