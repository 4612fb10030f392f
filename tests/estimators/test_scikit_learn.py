"""The estimators inside scikit-learn's own checks and tools."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from gpuforest import JointForest, RandomForestClassifier, RandomForestRegressor
from tests.estimators.helpers import (
    answers,
    assert_same_answers,
    data_for,
    drop_in_kinds,
    every_kind,
    make,
    methods_on_rows,
    twin_kinds,
)

WEIGHT_EQUIVALENCE = {f"check_sample_weight_equivalence_on_{layout}_data" for layout in ("dense", "sparse")}


@every_kind
@pytest.mark.filterwarnings("ignore")
def test_only_the_checks_fail_that_no_bootstrap_can_pass(kind, fast_device):
    forest = make(kind, device=fast_device)
    results = check_estimator(forest, on_fail=None)
    failures = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert failures.keys() <= WEIGHT_EQUIVALENCE, failures
    assert len(results) > 40
    check_dataframe_column_names_consistency(kind.__name__, forest)


@twin_kinds
def test_the_signature_is_scikit_learns_plus_device_and_bins(kind):
    def described(estimator):
        return [(p.name, p.kind, p.default) for p in inspect.signature(estimator).parameters.values()]

    *shared, device, max_bins = described(kind)
    theirs = described(getattr(ensemble, kind.__name__))
    assert shared[: len(theirs)] == theirs
    assert [name for name, *_ in shared[len(theirs) :]] in ([], ["categorical_features"])  # new in scikit-learn 1.10
    assert (device[0], max_bins[0]) == ("device", "max_bins")


@every_kind
def test_clones_are_unfitted_and_grow_the_same_forest(kind):
    X, y = data_for(kind)
    forest = make(kind, max_depth=3).fit(X, y)
    fresh = clone(forest)
    for method in methods_on_rows(fresh).values():
        with pytest.raises(NotFittedError):
            method(X)
    assert not any(hasattr(fresh, name) for name in ("feature_importances_", "estimators_", "estimators_samples_"))
    assert_same_answers(answers(fresh.fit(X, y), X), answers(forest, X))


@every_kind
def test_pickles_answer_alike_and_hold_no_caches(kind):
    X, y = data_for(kind)
    forest = make(kind).fit(X, y)
    size, expected = len(pickle.dumps(forest)), answers(forest, X)
    assert len(pickle.dumps(forest)) == size
    assert_same_answers(answers(pickle.loads(pickle.dumps(forest)), X), expected)


@every_kind
def test_a_grid_search_over_a_pipeline_finds_the_setting_that_can_learn(kind):
    X, y = data_for(kind)
    pipeline = make_pipeline(StandardScaler(), make(kind))
    name = f"{kind.__name__.lower()}__min_samples_leaf"
    search = GridSearchCV(pipeline, {name: [80, 2]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {name: 2}
    assert kind.__name__ in estimator_html_repr(search.best_estimator_)


@every_kind
def test_cross_val_predict_gives_each_folds_predictions(kind):
    X, y = data_for(kind)
    folds = KFold(2)
    expected = [make(kind).fit(X[train], y[train]).predict(X[test]) for train, test in folds.split(X)]
    assert_array_equal(cross_val_predict(make(kind), X, y, cv=folds), np.concatenate(expected))


@every_kind
def test_requested_metadata_reaches_fit(kind):
    X, y = data_for(kind)
    metadata = {"sample_weight": np.arange(len(y)) % 3} | ({"labels": X[:, 1] < 0.5} if kind is JointForest else {})
    with sklearn.config_context(enable_metadata_routing=True):
        forest = make(kind).set_fit_request(**dict.fromkeys(metadata, True)).set_score_request(sample_weight=True)
        search = GridSearchCV(forest, {"max_depth": [None]}, cv=2, error_score="raise").fit(X, y, **metadata)
    assert_same_answers(answers(search.best_estimator_, X), answers(make(kind).fit(X, y, **metadata), X))


@every_kind
def test_inspection_and_selection_find_the_feature_that_matters(kind):
    X, y = data_for(kind, 200)
    frame = pd.DataFrame(X, columns=["signal", "b", "c", "d"])
    forest = make(kind).fit(frame, y)
    assert_array_equal(forest.feature_names_in_, frame.columns)
    assert permutation_importance(forest, frame, y, n_repeats=2, random_state=0).importances_mean.argmax() == 0
    for selector in SelectFromModel(forest), RFE(forest, n_features_to_select=1):
        assert list(selector.fit(frame, y).get_feature_names_out()) == ["signal"]


@drop_in_kinds
def test_partial_dependence_rises_with_the_signal(kind):
    X, y = data_for(kind)
    ((low, _, high),) = partial_dependence(make(kind).fit(X, y), X, [0], grid_resolution=3).average
    assert high > low + 0.4


def test_probabilities_can_be_calibrated():
    X, y = data_for(RandomForestClassifier)
    assert CalibratedClassifierCV(make(RandomForestClassifier), cv=2).fit(X, y).score(X, y) > 0.8


@drop_in_kinds
def test_accuracy_on_new_rows_matches_scikit_learns(kind, fast_device):
    (X, y), new = data_for(kind, 600), data_for(kind, 3000, seed=1)
    reference = getattr(ensemble, kind.__name__)(50, random_state=0).fit(X, y)
    forest = make(kind, n_estimators=50, device=fast_device).fit(X, y)
    assert forest.score(*new) == pytest.approx(reference.score(*new), abs=0.01)
    assert_allclose(forest.feature_importances_, reference.feature_importances_, atol=0.03)


def test_several_outputs_have_scikit_learns_shapes():
    X, y = data_for(RandomForestRegressor)
    labels = np.column_stack([np.where(y < 0.5, "low", "high"), np.array(list("abc"))[np.arange(len(y)) % 3]])
    forest = make(RandomForestClassifier, bootstrap=False).fit(X, labels)
    reference = ensemble.RandomForestClassifier(2, bootstrap=False).fit(X, labels)
    assert (forest.n_outputs_, forest.n_classes_) == (reference.n_outputs_, reference.n_classes_)
    assert_array_equal(forest.predict(X), reference.predict(X))
    for ours, theirs in zip(forest.predict_proba(X), reference.predict_proba(X), strict=True):
        assert_array_equal(ours, theirs)
