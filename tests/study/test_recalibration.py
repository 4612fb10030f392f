"""Adapting a panel to a laboratory whose responses depart from the training screen's in known ways."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from gpuforest.engine.archive import read_archive
from gpuforest.study import Panel, evaluate, explain_prediction, recalibrate
from gpuforest.study.applying import departures
from gpuforest.study.applying.departures import Fits, Observations, likeliest_departures


@pytest.fixture(scope="module")
def world():
    random, ids = np.random.default_rng(0), [f"s{row:04}" for row in range(1400)]
    X = pd.DataFrame(random.normal(size=(1400, 8)), ids, [*"abcdefgh"])
    return X, (1.5 * X["a"] + random.normal(size=1400)).to_frame("drug")


@pytest.fixture(scope="module")
def model(world, fit):
    return fit(world[0][:300], world[1], measure="ln_ic50", threshold=None)


@pytest.fixture
def X(world):
    return world[0][300:]


@pytest.fixture
def y(world):
    return world[1][300:]


def on_the_rest(panel, X, y):
    rows = panel.predict(X[300:]).set_index("sample").assign(truth=y["drug"])
    return rows.assign(
        error=rows["prediction"] - rows["truth"], holds=rows["truth"].between(rows["lower"], rows["upper"])
    )


@pytest.mark.parametrize("method", ["auto", "morgoth"])
def test_an_offset_a_slope_and_a_gene_of_its_own_are_learnt(world, fit, X, y, method, tmp_path):
    panel = fit(world[0][:300], world[1], measure="ln_ic50", threshold=None, method=method, genes=8)
    theirs = (0.6 * y["drug"] - 2.7 + X["b"]).to_frame("drug")
    recalibrate(panel, X[:200], theirs).save(tmp_path / "ours.gpf")
    ours = Panel.load(tmp_path / "ours.gpf")
    rows = on_the_rest(ours, X, theirs)
    assert abs(rows["error"].mean()) < 0.15 and rows["error"].std() < 0.72  # the noise alone is 0.6
    assert rows["holds"].mean() == pytest.approx(0.9, abs=0.045)
    assert rows["probability"].mean() == pytest.approx((rows["truth"] < rows["threshold"]).mean(), abs=0.03)
    found = explain_prediction(ours, X, "s1000", "drug")
    assert found.baseline + found.contributions["contribution"].sum() == pytest.approx(rows["prediction"]["s1000"])
    assert "b" in set(found.contributions["feature"][:3])


def test_a_relative_threshold_and_the_percentiles_move_and_a_given_one_stays(world, fit, model, X, y):
    before, after = model.models["drug"], recalibrate(model, X, y - 2.7).models["drug"]
    assert after.threshold == pytest.approx(before.threshold - 2.7, abs=0.3)
    assert_allclose(after.percentiles(np.array([-4.7, -2.7])), before.percentiles(np.array([-2.0, 0])), atol=5)
    given = fit(world[0][:300], world[1], measure="ln_ic50", threshold=-2)
    ours = recalibrate(given, X[:200], y - 2.7)
    assert ours.models["drug"].threshold == -2
    assert ours.models["drug"].balance.sensitive_share == pytest.approx((y["drug"] - 2.7 < -2).mean(), abs=0.07)
    assert_allclose(evaluate(ours, X[200:230], y - 2.7).predictions["drug_mean"], y["drug"][:200].mean() - 2.7)


def test_held_out_predictions_are_those_of_a_recalibration_without_the_patient(model, X, y):
    patients = pd.DataFrame({"patient": np.arange(80) // 2}, X.index[:80])
    whole = recalibrate(model, X[:80], y + 1, samples=patients)
    without = recalibrate(model, X[2:80], y + 1, samples=patients)
    assert_allclose(whole.models["drug"].records.held_out[:2], without.predict(X[:2])["prediction"], atol=1e-3)


def test_each_priors_evidence_is_that_of_students_t():
    random = np.random.default_rng(0)
    Z, found = random.normal(size=(12, 4)), random.normal(size=12)
    observed = Observations(np.c_[np.ones(12), Z[:, 0]], Z @ Z.T / 4, np.array([*"aabbbcdefghh"]))
    fits = Fits.of(observed, found, np.ones(12))
    for rows, evidence in (slice(None), fits.evidence), (slice(2, None), fits.held_out_evidence[..., 0]):
        terms, expected = observed.terms[rows], []
        for genes in departures._GENE_PRIORS:
            for mean, prior in zip(departures._LINE_MEANS, departures._LINE_PRIORS, strict=True):
                shape = (observed.noise + genes * observed.products)[rows, rows] + terms * prior @ terms.T
                expected.append(stats.multivariate_t.logpdf(found[rows], terms @ mean, shape, df=10))
        assert np.ptp(evidence.ravel() - expected) < 1e-9


def test_drugs_stay_if_the_assay_is_the_models_own_and_one_that_departs_still_moves():
    random = np.random.default_rng(0)
    Z, found = random.normal(size=(40, 50)), random.normal(size=(30, 40))
    found[0] += 2
    observed = Observations(np.c_[np.ones(40), Z[:, 0]], Z @ Z.T / 50, np.arange(40))
    odd, *others = likeliest_departures(dict(enumerate(Fits.of(observed, own, np.ones(40)) for own in found))).values()
    assert odd.line[0] == pytest.approx(found[0].mean(), abs=0.1)
    assert np.mean([own.held_out**2 for own in others]) < 0.005  # an offset alone, unshrunk, would cost 1 / 40


def test_few_samples_give_no_correction_from_the_genes(model, X, y):
    theirs = y.add(X["b"], axis=0)
    before, after = (own.predict(X[300:])["prediction"] for own in (model, recalibrate(model, X[:20], theirs)))
    assert before.corr(after) > 0.9999


def test_bounds_are_not_taken_for_values(model, X, y):
    theirs = y + 1.5
    ours = recalibrate(model, X[:300], theirs.clip(upper=1))  # three in five are bounds
    rows = on_the_rest(ours, X, theirs)
    assert abs(rows["error"].mean()) < 0.25  # as values, they would give -1
    assert rows["holds"].mean() == pytest.approx(0.9, abs=0.05)
    assert recalibrate(model, X[:300], theirs.clip(upper=-1.5)).models["drug"].threshold <= -1.5


def test_a_model_that_learnt_the_same_bound_keeps_predicting_up_to_it(world, fit, X, y):
    ours = recalibrate(
        fit(world[0][:300], world[1].clip(upper=0), measure="ln_ic50", threshold=-1), X[:100], y.clip(upper=0)
    )
    rows = on_the_rest(ours, X, y.clip(upper=0))
    assert rows["prediction"].max() <= 0 and abs(rows["error"].mean()) < 0.15


def test_a_second_recalibration_starts_afresh_and_may_use_the_same_samples(model, X, y):
    once, twice = (recalibrate(own, X[:60], y + 1) for own in (model, recalibrate(model, X[:40], y - 2)))
    pd.testing.assert_frame_equal(once.predict(X[:100]), twice.predict(X[:100]))
    assert once.predict(X[:100])["flags"].str.contains("seen_in_fitting").sum() == 60


def test_a_model_that_is_worse_than_the_laboratorys_mean_is_called_so(model, X, y):
    unrelated = y[::-1].set_axis(y.index)
    assert "worse_than_mean" in recalibrate(model, X[:12], unrelated).models["drug"].flags
    assert not recalibrate(model, X[:100], y).models["drug"].flags


def test_the_saved_model_holds_nothing_for_each_sample(model, X, y, tmp_path):
    recalibrate(model, X[:53], y + 1).save(tmp_path / "ours.gpf")
    arrays = []
    json.dumps(read_archive(tmp_path / "ours.gpf")[1], default=arrays.append)
    assert not [array.shape for array in arrays if 53 in array.shape]
