import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator, check_transformer_get_feature_names_out_pandas

from gpuforest import FunctionalForest
from gpuforest.pharma import CurveFeatures

DOSES = np.logspace(-2.5, 0.5, 7)
EVERYTHING = ["raw", "auc", "ic50", "slope_rank", "height_rank"]


def by_definition(curve, control, doses=DOSES):
    x = np.log(doses)[~np.isnan(curve)]
    if len(x) < 4:
        return [np.nan] * 4
    cubic, grid = Polynomial.fit(x, curve[~np.isnan(curve)], 3), np.linspace(x[0], x[-1], 20_001)
    values = cubic(grid)
    roots = [(cubic - values.min() - share * np.ptp(values)).roots() for share in (0.25, 0.5, 0.75)]
    firsts = [min(root.real for root in found if not root.imag and root.real >= x[0]) for found in roots]
    return [(control - values).clip(0).mean(), *np.exp(firsts)]


def test_each_signal_gives_the_area_and_crossings_of_its_cubic():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((30, 14)) < 0.25, np.nan, rng.normal(size=(30, 14)))
    expected = np.reshape([by_definition(curve, 0.3) for curve in X.reshape(-1, 7)], (30, 8))
    assert 0 < np.isnan(expected).mean() < 0.2
    assert_allclose(CurveFeatures(DOSES, control=0.3).fit_transform(X), expected, rtol=2e-3, atol=1e-4)


def test_a_flat_curve_has_an_area_but_crosses_nothing():
    found = CurveFeatures(DOSES).fit_transform([[-0.3] * 7, [0] * 7])
    assert_allclose(found, [[0.3, np.nan, np.nan, np.nan], [0, np.nan, np.nan, np.nan]], atol=1e-12)


def test_ranks_count_the_training_curves_beaten():
    training = [[0, 1, 2, 3], [3, 2, 1, 0], [1, 1, 1, 1], [np.nan] * 4]
    ranks = CurveFeatures([1, 2, 4, 8], ["slope_rank", "height_rank"]).fit(training)
    new = [[2, 2, 2, 2.5], [9, 0, 0, -9], [0, np.nan, 4, 5], [np.nan, np.nan, np.nan, 2], [np.nan] * 4]
    assert_array_equal(ranks.transform(new), [[2, 1], [0, 0], [3, 3], [np.nan, 2], [np.nan, np.nan]])
    assert_array_equal(ranks.transform(training[:3])[:, 0], [2, 0, 1])


def test_features_are_named_after_their_signal():
    frame = pd.DataFrame(np.eye(4), columns=["p_ERK_0.1", "p_ERK_0.3", "Bim_0.1", "Bim_0.3"])
    features = CurveFeatures([0.1, 0.3], ["auc", "raw"]).set_output(transform="pandas")
    found = features.fit_transform(frame)
    assert list(found) == ["p_ERK_auc", "p_ERK_0.1", "p_ERK_0.3", "Bim_auc", "Bim_0.1", "Bim_0.3"]
    assert found[frame.columns].equals(frame)
    assert list(features.fit_transform(np.eye(4)))[:3] == ["signal0_auc", "x0", "x1"]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass():
    results = check_estimator(CurveFeatures(features=EVERYTHING), on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}
    assert len(results) > 30
    check_transformer_get_feature_names_out_pandas("CurveFeatures", CurveFeatures(features=EVERYTHING))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"doses": DOSES[:3]}, "3 doses and X has 7 columns"),
        ({"doses": DOSES[::-1]}, "rising order"),
        ({"features": "auc"}, "features must be a list"),
        ({"features": ["ic100"]}, "features must be a list"),
        ({"control": np.nan}, "control must be"),
        ({"features": ["raw"], "control": 1}, "control serves only"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        CurveFeatures(**settings).fit(np.ones((2, 7)))


def test_a_pipeline_predicts_curves_from_curves():
    rng = np.random.default_rng(0)
    potency, depth = 10 ** rng.uniform(-2, 0, (2, 300, 1)), rng.uniform(1, 3, (2, 300, 1))
    X = np.hstack(-depth * DOSES / (DOSES + potency)) + rng.normal(0, 0.02, (300, 14))
    y = DOSES / (DOSES + 3 * potency[1])
    model = make_pipeline(CurveFeatures(DOSES), FunctionalForest(20, doses=DOSES, random_state=0))
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
    assert model[0].get_feature_names_out()[model[1].feature_importances_.argmax()].startswith("signal1_ic")


def test_real_protein_curves_with_gaps_give_their_defined_features(shared_data):
    table = pd.read_csv(shared_data / "hms_lincs" / "rppa_median.csv.gz").query("time_h == 48 and cell_line == 'C32'")
    wide = table.set_index(["cell_line", "time_h", "drug", "dose_uM"]).unstack()
    doses, X = wide.columns.unique("dose_uM"), wide.to_numpy()
    expected = np.reshape([by_definition(curve, 0, doses) for curve in X.reshape(-1, 7)], (5, 21 * 4))
    assert_allclose(CurveFeatures(doses).fit_transform(X), expected, rtol=2e-3, atol=1e-4)


def test_columns_named_by_their_doses_may_not_be_reordered():
    frame = pd.DataFrame([DOSES, -DOSES], columns=DOSES)
    with pytest.raises(ValueError, match="feature names"):
        CurveFeatures(DOSES).fit(frame).transform(frame[DOSES[::-1]])


def test_a_masked_point_is_not_measured():
    curves = np.ma.masked_equal([[*-DOSES[:6], 99]], 99)
    assert_allclose(CurveFeatures(DOSES).fit_transform(curves), [by_definition(curves.filled(np.nan)[0], 0)], rtol=1e-3)
