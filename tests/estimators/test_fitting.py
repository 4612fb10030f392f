"""Fits that fail, repeat, run together or leave rows out of the bag."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import accuracy_score, f1_score, r2_score

from gpuforest import (
    FunctionalForest,
    HierarchicalForest,
    JointForest,
    RandomForestClassifier,
    RandomForestRegressor,
    fit_together,
)
from tests.estimators.helpers import answers, assert_same_answers, data_for, drop_in_kinds, every_kind, make


def fail(*_):
    raise ValueError("The scoring function failed.")


@every_kind
@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("fault", [{"max_depth": 0}, {"oob_score": fail}], ids=["early", "late"])
def test_a_failed_fit_leaves_the_estimator_as_it_was(kind, fitted, fault):
    forest = make(kind, n_estimators=30, oob_score=True)
    if fitted:
        forest.fit(*data_for(kind))
    before = dict(vars(forest.set_params(**fault)))
    X, y = data_for(kind, 50, 2, seed=1)
    with pytest.raises(ValueError, match=r"max_depth|scoring function"):
        forest.fit(pd.DataFrame(X, columns=["a", "b"]), y + 1)
    assert vars(forest).keys() == before.keys()
    assert all(vars(forest)[name] is value for name, value in before.items())


@every_kind
def test_a_refit_keeps_nothing_of_the_fit_before(kind):
    X, y = data_for(kind)
    forest = make(kind, n_estimators=30, oob_score=True).fit(pd.DataFrame(X, columns=list("abcd")), y)
    answers(forest, pd.DataFrame(X, columns=list("abcd")))
    X, y = data_for(kind, 50, 2, seed=1)
    fresh = clone(forest.set_params(oob_score=False)).fit(X, y)
    assert vars(forest.fit(X, y)).keys() == vars(fresh).keys()
    assert_same_answers(answers(forest, X), answers(fresh, X))


@every_kind
def test_growing_parameters_changed_after_fit_wait_for_the_next(kind):
    X, y = data_for(kind)
    forest = make(kind).fit(X, y)
    expected = answers(clone(forest).fit(X, y), X)
    changes = {"n_estimators": 2, "max_depth": 1, "bootstrap": False, "max_bins": 2, "random_state": 5, "n_jobs": 3}
    changes |= {"criterion": "entropy", "class_weight": "balanced", "thresholds": [1, 2], "class_share": 1}
    forest.set_params(**{name: value for name, value in changes.items() if hasattr(forest, name)})
    assert_same_answers(answers(forest, X), expected)
    assert len(forest.estimators_) == len(forest.estimators_samples_) == 8


@every_kind
@pytest.mark.parametrize("bootstrap", [False, True])
def test_the_callers_arrays_are_neither_changed_nor_kept(kind, bootstrap):
    arrays = (*data_for(kind), np.linspace(0.5, 1, 80))
    originals = [array.copy() for array in arrays]
    forest = make(kind, bootstrap=bootstrap).fit(*arrays)
    for array, original in zip(arrays, originals, strict=True):
        assert_array_equal(array, original)
        array[:] = 0
    for answer in [*answers(forest, originals[0]).values(), forest.decision_path(originals[0])[1]]:
        answer[:] = 0
    assert_same_answers(answers(forest, originals[0]), answers(clone(forest).fit(*originals), originals[0]))


@drop_in_kinds
def test_out_of_bag_answers_average_the_trees_without_the_row(kind, device):
    X, y = data_for(kind, 12, 2)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        forest = make(kind, n_estimators=3, max_depth=1, oob_score=True, device=device).fit(X, y)
    forest.set_params(device="cpu")
    classifying = kind is RandomForestClassifier
    by_tree = np.array([tree.predict_proba(X)[:, 1] if classifying else tree.predict(X) for tree in forest])
    in_bag = [np.isin(range(len(y)), bag) for bag in forest.estimators_samples_]
    expected = np.ma.array(by_tree, mask=in_bag).mean(axis=0).filled(np.nan)
    assert_allclose(forest.oob_decision_function_[:, 1] if classifying else forest.oob_prediction_, expected)
    truth, known = y[~np.isnan(expected)], expected[~np.isnan(expected)]
    assert forest.oob_score_ == pytest.approx(
        accuracy_score(truth, known > 0.5) if classifying else r2_score(truth, known)
    )


def test_an_oob_scoring_function_gets_class_positions_as_in_scikit_learn():
    X, y = data_for(RandomForestClassifier)
    forest = make(RandomForestClassifier, n_estimators=30, oob_score=f1_score).fit(X, np.array(["a", "b"])[y])
    assert forest.oob_score_ == f1_score(y, forest.oob_decision_function_.argmax(axis=1))


def test_oob_of_several_outputs_takes_two_classes_each():
    X, y = data_for(RandomForestClassifier)
    forest = make(RandomForestClassifier, n_estimators=30, oob_score=True).fit(X, np.c_[y + 5, X[:, 1] < 0.5, y])
    assert forest.oob_decision_function_.shape == (len(y), 2, 3)
    assert forest.oob_score_ > 0.7
    with pytest.raises(ValueError, match="two classes"):
        forest.fit(X, np.c_[y, np.arange(len(y)) % 3])


def test_forests_fitted_together_are_those_fitted_alone(device):
    kinds = [RandomForestRegressor, JointForest, RandomForestClassifier, JointForest]
    forests = [make(kind, n_estimators=1, max_depth=1, device=device) for kind in kinds]
    Xs, ys = zip(*(data_for(kind, 10 + seed, 1 + seed, seed) for seed, kind in enumerate(kinds)), strict=True)
    params = [{"sample_weight": np.arange(10)}, {}, {}, {"labels": np.arange(13) % 3}]
    done = []
    fit_together(forests, Xs, ys, params, progress=done.append)
    assert sum(done) == 4
    for forest, X, y, extra in zip(forests, Xs, ys, params, strict=True):
        alone = clone(forest.set_params(device="cpu")).fit(X, y, **extra)
        assert_same_answers(answers(forest, X), answers(alone, X))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"ys": [np.zeros(80), np.full(80, np.nan)]}, ValueError, "NaN"),
        ({"ys": [np.zeros(80)]}, ValueError, "ys needs an entry for each of 2"),
        ({"fit_params": [{}, {"sample_weights": 1}]}, TypeError, "sample_weights"),
    ],
)
def test_one_fault_fits_none_of_the_forests(change, error, message):
    X, y = data_for(JointForest)
    forests = [make(JointForest), make(JointForest)]
    with pytest.raises(error, match=message):
        fit_together(forests, **{"Xs": [X, X], "ys": [y, y]} | change)
    assert not any(hasattr(forest, "n_features_in_") for forest in forests)


def test_an_estimator_of_several_forests_is_not_fitted_together():
    X, y = data_for(JointForest)
    with pytest.raises(TypeError, match="HierarchicalForest's own fit"):
        fit_together([HierarchicalForest(thresholds=[0.5])], [X], [y])


@pytest.mark.parametrize("kind", [RandomForestClassifier, FunctionalForest])
def test_a_score_does_not_depend_on_the_unit_of_the_weights(kind):
    X, y = data_for(kind)
    forest, weights = make(kind, max_depth=1).fit(X, y), np.linspace(0.1, 1, len(y))
    metric = accuracy_score if kind is RandomForestClassifier else r2_score
    assert forest.score(X, y, weights * 1e308) == pytest.approx(metric(y, forest.predict(X), sample_weight=weights))


def test_each_output_is_scored_in_its_own_unit():
    X, y = data_for(RandomForestRegressor, 40)
    both = np.c_[y, X[:, 1] * 1e-200]
    forest = make(RandomForestRegressor).fit(X, both)
    units = [1, 1e200]
    expected = r2_score(both * units, forest.predict(X) * units)
    assert forest.score(X, both, np.full(len(X), 1e308)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="masked"):
        forest.score(X, np.ma.masked_greater(both, y.mean()))


def test_every_forest_of_a_batch_has_its_device_checked():
    X, y = data_for(RandomForestRegressor, 20)
    with pytest.raises(ValueError, match="device must be"):
        fit_together([make(RandomForestRegressor), make(RandomForestRegressor, device="gpu")], [X, X], [y, y])
