import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from gpuforest.io import DoseResponses
from gpuforest.measures import MEASURES
from gpuforest.study import Panel, explain_prediction, predict_curves, recalibrate
from gpuforest.study.model.drug.curve_answers import CurveCalibration

DOSES = 10.0 ** np.arange(-2, 2.1, 0.5)
KEYS = ["sample", "drug", "dose"]


@pytest.fixture(scope="module")
def sigmoids():
    """Features, and noisy viabilities of two drugs whose IC50s follow one gene. The second lacks the top doses."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1600, 4)), [f"s{row:04}" for row in range(1600)], [*"abcd"])
    points = pd.MultiIndex.from_product([X.index, ["wide", "narrow"], DOSES], names=KEYS).to_frame(index=False)
    points = points[(points["drug"] == "wide") | (points["dose"] < 2)]
    alive = expit(2 * X["a"][points["sample"]].to_numpy() - np.log(points["dose"]))
    return X, points.assign(response=(alive + random.normal(0, 0.08, len(points))).clip(0, 1))


@pytest.fixture(scope="module")
def fit_curves(sigmoids, fit):
    def fit_on_the_first_half(change=lambda alive: alive, **options):
        X, points = sigmoids
        curves = DoseResponses(points.assign(response=change(points["response"])))
        return fit(X[:800], curves, **{"method": "functional_rf", "threshold": "pam", "trees": 10} | options)

    return fit_on_the_first_half


@pytest.fixture(scope="module")
def fitted(fit_curves):
    return fit_curves()


def coverage(found, points):
    both = found.merge(points, on=KEYS)
    return both["response"].between(both["lower"], both["upper"]).groupby([both["sample"], both["drug"]]).all().mean()


@pytest.mark.parametrize("calibration", ["split", "out_of_bag"])
def test_a_saved_models_band_holds_whole_new_curves(sigmoids, fit_curves, calibration, tmp_path):
    X, points = sigmoids
    fit_curves(calibration=calibration, alpha=0.2).save(tmp_path / "m.gpf", records=False)
    found = predict_curves(Panel.load(tmp_path / "m.gpf"), X[800:])
    assert found[KEYS].to_numpy().tolist() == sorted(points[points["sample"] >= "s0800"][KEYS].to_numpy().tolist())
    assert coverage(found, points) == pytest.approx(0.8, abs=0.05)
    assert (np.diff(np.c_[0 * found["dose"], found[["lower", "prediction", "upper"]], found["dose"] ** 0]) >= 0).all()


def test_ic50s_are_the_true_ones_or_bounds(sigmoids, fitted):
    new = sigmoids[0][800:]
    found, truth = fitted.predict(new).set_index(["drug", "sample"]), np.exp(2 * new["a"])
    wide, narrow = found.loc["wide"], found.loc["narrow"]
    assert np.log(wide["ic50"] / truth).abs().median() < 0.2
    assert ((wide["ic50_lower"] > truth) | (wide["ic50_upper"] < truth)).mean() < 0.05
    assert narrow[truth > 2][["ic50", "ic50_bound"]].drop_duplicates().to_numpy().tolist() == [[1, "at_least"]]
    assert set(narrow["ic50_bound"][truth.between(0.05, 0.5)]) == {""}
    assert found["auc"].to_numpy() == pytest.approx(found["prediction"], abs=0.01)


def test_summaries_of_curves_worked_out_by_hand():
    model = CurveCalibration(np.array([1.0, 10, 100]), np.array([1.0, 0]), np.array([0.0, 1]), cutoff=0.1)
    middle = np.array([[1, 0.7, 0.3], [1, 0.9, 0.8], [0.3, 0.2, 0], [1, 1, 0.55], [np.nan] * 3])
    found = pd.DataFrame(model.summaries(model.apply(np.dstack([middle] * 3), MEASURES["viability"])))
    assert list(found.pop("ic50_bound")) == ["", "at_least", "at_most", "at_least", ""]
    expected = [[10**1.5, 10**1.25, 10**1.75, 0.675], [100, 100, np.nan, 0.9], [1, np.nan, 1, 0.175]]
    expected += [[100, 10 ** (1 + 0.4 / 0.45), np.nan, 0.8875], [np.nan] * 4]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("measure", "untreated", "dead"), [("viability", 100, 0), ("low", 0, -100), ("high", 0, 100), ("low", 0, -3)]
)
def test_ic50s_do_not_depend_on_the_unit_and_are_not_guessed(sigmoids, fit_curves, fitted, measure, untreated, dead):
    new, panel = sigmoids[0][800:900], fit_curves(lambda alive: dead + (untreated - dead) * alive, measure=measure)
    found, expected = panel.predict(new), fitted.predict(new)
    if dead == -3:  # such as log fold changes
        assert found[["ic50", "ic50_lower", "auc"]].isna().all(axis=None)
    else:
        assert np.log(found["ic50"] / expected["ic50"]).abs().mean() < 0.15
        assert found["auc"].to_numpy() == pytest.approx(expected["auc"], abs=0.06)
    curves = predict_curves(panel, new)
    assert (curves["lower"] < curves["upper"]).all()


def test_recalibrating_renews_the_band_or_takes_it_away(sigmoids, fitted):
    X, points = sigmoids
    noisier = points.assign(response=points["response"] + np.random.default_rng(1).normal(0, 0.15, len(points)))
    renewed = recalibrate(fitted, X[800:1100], DoseResponses(noisier))
    assert coverage(predict_curves(fitted, X[1100:]), noisier) < 0.5
    assert coverage(predict_curves(renewed, X[1100:]), noisier) == pytest.approx(0.9, abs=0.05)
    fewer_doses = recalibrate(fitted, X[800:1100], DoseResponses(noisier[noisier["dose"] < 50]))
    has_band = predict_curves(fewer_doses, X[1100:]).groupby("drug")["lower"].count() > 0
    assert has_band.to_dict() == {"narrow": True, "wide": False}


def test_a_measured_curve_counts_over_the_models_doses(sigmoids, fitted):
    def measured(doses):
        line = {"sample": "s0800", "drug": "narrow", "dose": doses, "response": 0.5 - 0.1 * np.log10(doses)}
        return DoseResponses(pd.DataFrame(line))

    new = sigmoids[0][800:801]
    assert fitted.predict(new, measured=measured([0.01, 0.5, 1000]))["prediction"][0] == pytest.approx(0.6)
    with pytest.raises(ValueError, match=r"at doses from 10 to 1000, but the model's curves run from 0\.01 to 1\."):
        fitted.predict(new, measured=measured([10, 100, 1000]))
    with pytest.raises(ValueError, match="a row for each of several doses"):
        fitted.predict(new, measured=pd.DataFrame({"narrow": 0.5}, new.index))


def test_a_sample_without_its_genes_has_no_curve_and_an_explanation_has_the_predicted_one(sigmoids, fitted):
    new = sigmoids[0][800:803].copy()
    new.loc["s0800", "a"] = np.nan
    curves = predict_curves(fitted, new).set_index(["sample", "drug"]).sort_index()
    assert curves.loc["s0800", ["prediction", "lower", "upper"]].isna().all(axis=None)
    assert curves.loc["s0800", "flags"].str.contains("not_predicted").all()
    found = explain_prediction(fitted, new, "s0801", "wide")
    np.testing.assert_array_equal(found.curve, curves.loc[("s0801", "wide"), list(found.curve)])
    assert found.answer["ic50"] == fitted.models["wide"].predict(new).loc["s0801", "ic50"]


def test_other_methods_have_no_curves(panel, new):
    with pytest.raises(ValueError, match="--method functional_rf"):
        predict_curves(panel, new)
