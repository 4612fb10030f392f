"""The relatives of SAURON-RF and HARF, as presets, as scikit-learn estimators and as files."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from gpuforest import HierarchicalForest, JointForest, load, presets
from gpuforest.datasets import make_harf_data
from tests.estimators.helpers import data_for, make
from tests.estimators.test_scikit_learn import WEIGHT_EQUIVALENCE

every_relative = pytest.mark.parametrize(
    "estimator",
    [
        make(HierarchicalForest, thresholds=[0.5]),
        make(JointForest, upsampling="simple", criterion="mahalanobis"),
        make(JointForest, upsampling="proportional", vote_threshold="oob", tree_weighting="binary"),
    ],
    ids=["hierarchical", "mahalanobis", "vote threshold"],
)


@every_relative
@pytest.mark.filterwarnings("ignore")
def test_only_the_checks_fail_that_no_bootstrap_can_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    failures = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert failures.keys() <= WEIGHT_EQUIVALENCE, failures
    assert len(results) > 40
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@every_relative
def test_files_and_pickles_answer_alike(estimator, tmp_path):
    X, y = data_for(JointForest)
    fitted = clone(estimator).fit(X, y, labels=np.where(y < 0.5, "sensitive", "resistant"))
    fitted.save(tmp_path / "model.gpf")
    for restored in load(tmp_path / "model.gpf"), pickle.loads(pickle.dumps(fitted)):
        assert restored.get_params() == fitted.get_params()
        assert vars(restored).keys() == vars(fitted).keys()
        for name in "vote_threshold_", "bayes_error_", "tree_accuracies_":
            assert_equal(getattr(restored, name, None), getattr(fitted, name, None))
        for method in "predict", "predict_class", "predict_proba":
            assert_array_equal(getattr(restored, method)(X), getattr(fitted, method)(X), strict=True)


@pytest.mark.parametrize(("preset", "criterion"), [(presets.harf, "squared_error"), (presets.mharf, "mahalanobis")])
def test_presets_are_the_papers_settings_and_keywords_override(preset, criterion):
    paper = {"class_share": 0, "tree_weighting": "binary", "max_features": 10, "min_samples_leaf": 4}
    expected = JointForest(100, criterion=criterion, **paper).get_params()
    assert preset().get_params() == expected
    assert preset(criterion="other").get_params() == expected | {"criterion": "other"}


def test_harf_finds_the_cancer_type_and_beats_the_same_trees_counted_alike():
    train, test = make_harf_data(seed=0), make_harf_data(200, seed=1)
    truth = test.response * train.potency / test.potency
    forest = presets.harf(random_state=0).fit(train.features, train.response, labels=train.cancer_type)
    assert np.mean(forest.predict_class(test.features) == test.cancer_type) > 0.95
    harf_error = np.mean((forest.predict(test.features) - truth) ** 2)
    plain_error = np.mean((forest.set_params(tree_weighting="uniform").predict(test.features) - truth) ** 2)
    assert harf_error < 0.8 * plain_error


def test_the_simulated_types_differ_in_their_genes_and_their_response():
    data = make_harf_data(2000, seed=3)
    first, second = data.cancer_type == 0, data.cancer_type == 1
    assert data.response[first].mean() / data.potency == pytest.approx(0.85, abs=0.02)
    assert data.response[second].max() < data.response[first].min()
    assert_allclose(data.features[first].mean(axis=0) - data.features[second].mean(axis=0), 1.25, atol=0.07)
    assert_array_equal(data.features[first].std(axis=0) > 0.5, np.arange(100) < 10)
    assert_array_equal(make_harf_data(2000, seed=3).features, data.features)
    with pytest.raises(ValueError, match="n_per_type"):
        make_harf_data(0)
