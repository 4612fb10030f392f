"""Probabilities against a known truth, and rows that agree with themselves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from gpuforest.study import recalibrate
from gpuforest.study.methods import NAMES
from gpuforest.study.model.drug.probabilities import ProbabilityCurve

GRID = np.linspace(-2.5, 2.5, 101)


def fitted(predictions, y, thresholds, centred=True):
    curve = ProbabilityCurve.of(predictions, y, np.array(thresholds), len(y), centred)
    return curve.probabilities


@pytest.mark.parametrize(("bias", "centred"), [(0, True), (0.3, False), (1, True)])
def test_the_curve_finds_the_true_probabilities_of_three_classes(bias, centred):
    means, noise = np.random.default_rng(0).normal(size=(2, 4000))
    found = fitted(means + bias, means + 0.8 * noise, [-1.0, 0.5], centred)(GRID + bias)
    sensitive, resistant = norm.cdf(-1, GRID, 0.8), norm.sf(0.5, GRID, 0.8)
    assert_allclose(found, np.c_[resistant, 1 - resistant - sensitive, sensitive], atol=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_any_screen_gives_falling_probabilities_that_are_never_certain(seed):
    random = np.random.default_rng(seed)
    count, unit, threshold = random.integers(9, 60), 10.0 ** random.integers(-200, 200), random.choice([-9, -1, 0, 9])
    predictions = random.normal(size=count) * random.choice([0, 1])
    y = random.choice([-1, 0, 1]) * predictions + random.choice([0, 1]) * random.normal(size=count)
    new = np.r_[-1e6, GRID, 1e6]
    found = fitted(unit * predictions, unit * y, [unit * threshold])(unit * new)[:, 1]
    assert (np.diff(found) <= 0).all()
    assert 0.4 / count < found.min() <= found.max() < 1 - 0.4 / count


@pytest.mark.parametrize("centred", [True, False])
def test_without_skill_a_small_screen_says_about_its_base_rate(centred):
    found = []
    for predictions, y, new in np.random.default_rng(0).normal(size=(40, 3, 30)):
        found.append(fitted(0.2 * predictions, y, [norm.ppf(0.2)], centred)(0.2 * new)[:, 1])
    assert np.mean(found) == pytest.approx(0.2, abs=0.03)
    assert np.quantile(found, 0.99) < 0.5


def assert_rows_agree(rows):
    assert rows["prediction"].between(rows["lower"], rows["upper"]).all()
    assert all(call in own for call, own in zip(rows["class"], rows["set"], strict=True))
    assert rows["probability"].between(0, 1, inclusive="neither").all()


@pytest.mark.parametrize("method", NAMES)
def test_every_method_gives_rows_that_agree_and_keep_to_the_range(fit, features, needs, new, method):
    responses, options = needs(method)
    rows = fit(features[:150], responses, method=method, trees=4, alpha=0.3, **options).predict(new)
    assert_rows_agree(rows)
    assert rows["lower"].min() >= 0 and rows["upper"].max() <= 1
    assert rows.sort_values("prediction").groupby("drug")["probability"].is_monotonic_decreasing.all()


@pytest.mark.parametrize(("measure", "sign", "classes"), [("ln_ic50", 1, 2), ("high", -1, 2), ("high", -1, 3)])
def test_the_call_the_prediction_and_the_probability_are_on_one_side(
    fit, features, responses, new, tissues, measure, sign, classes
):
    y = sign * np.log(responses[["Alphanib", "Betamab"]].clip(0.01))
    options = {"threshold": "pam3" if classes == 3 else None, "samples": tissues, "calibrate_by_tissue": True}
    rows = fit(features, y, measure=measure, **options).predict(new, samples=tissues)
    assert_rows_agree(rows)
    is_sensitive = sign * rows["prediction"] < sign * rows["threshold"]
    assert 0 < is_sensitive.mean() < 1
    assert is_sensitive.equals(rows["class"] == "sensitive") and is_sensitive.equals(rows["probability"] >= 0.5)


@pytest.mark.parametrize(("unit", "shift", "ends"), [(100, 0, (0, 100)), (1, -0.2, (-np.inf, 1))])
def test_intervals_stop_only_where_the_training_responses_do(fit, features, responses, new, unit, shift, ends):
    y = unit * (1.4 * responses[["Alphanib"]] - 0.2).clip(shift, 1)
    rows = fit(features, y, threshold=unit / 2).predict(new)
    assert rows["upper"].max() == ends[1]
    assert rows["lower"].min() == ends[0] or rows["lower"].min() < shift


def test_recalibrating_renews_the_probabilities(panel, screen, new):
    shifted = (screen.responses[["Alphanib"]] + 0.2).clip(upper=1).dropna()
    renewed = recalibrate(panel, new[:300], shifted)
    later = new[300:].join(shifted, how="inner")
    before, after = (own.models["Alphanib"].predict(later) for own in (panel, renewed))
    works = later["Alphanib"] < 0.5
    assert before["probability"].mean() > works.mean() + 0.1
    assert after["probability"].mean() == pytest.approx(works.mean(), abs=0.03)


def test_a_studys_scores_of_probabilities_are_scikit_learns(run, screen):
    study = run(screen.features[:600], screen.responses, method=["auto", "morgoth"], split="cv", trees=8)
    scored = study.predictions.dropna(subset="truth").assign(works=lambda own: own["true_class"] == "sensitive")
    for method, own in scored.query("drug == 'Betamab'").groupby("method"):
        expected = {
            "auroc": reference.roc_auc_score(own["works"], own["probability"]),
            "average_precision": reference.average_precision_score(own["works"], own["probability"]),
            "brier": reference.brier_score_loss(own["works"], own["probability"]),
            "mcc_likeliest": reference.matthews_corrcoef(own["works"], own["prediction"] < own["threshold"]),
            "mcc_balanced": reference.matthews_corrcoef(own["true_class"], own["balanced_class"]),
        }
        found = study.metrics.set_index(["drug", "method"]).loc[("Betamab", method), list(expected)]
        assert found.to_dict() == pytest.approx(expected)
        assert (own["balanced_class"] == "sensitive").sum() > (own["probability"] >= 0.5).sum()
    pooled = study.summary.query("scope == 'pooled'").set_index("method")
    for method, own in scored.groupby("method"):
        bins = study.reliability[study.reliability["method"] == method]
        observed, said = calibration_curve(own["works"], own["probability"], n_bins=10)
        assert_allclose(bins[["observed", "probability"]], np.c_[observed, said])
        error = np.average(np.abs(observed - said), weights=bins["pairs"])
        assert pooled.at[method, "calibration_error"] == pytest.approx(error)
        assert error < 0.03


def test_a_balanced_call_does_not_rule_out_the_likelier_class(fit, features, responses, new):
    answers = fit(features, responses[["Betamab"]], calls="balanced", alpha=0.3).predict(new)
    contrary = answers[(answers["class"] == "sensitive") & (answers["probability"] < 0.5)]
    assert set(contrary["set"]) == {"resistant|sensitive"}


def test_the_choice_of_calls_changes_neither_predictions_nor_probabilities(fit, features, responses, new):
    def answers(calls):
        return fit(features, responses[["Betamab"]], method="morgoth", calls=calls).predict(new)

    own, likeliest, balanced = map(answers, [None, "likeliest", "balanced"])
    for other in likeliest, balanced:
        pd.testing.assert_frame_equal(other[["prediction", "probability"]], own[["prediction", "probability"]])
        assert not other["class"].equals(own["class"])
    assert (likeliest["class"] == "sensitive").equals(likeliest["prediction"] < 0.5)
