import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import matthews_corrcoef

from gpuforest.study.data.features import Features


def assert_same(left, right):
    pd.testing.assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True), check_exact=True)


def test_the_order_of_rows_and_columns_changes_no_byte(fit, features, responses, tmp_path):
    features = features.join(features.add_suffix("_twin"))  # ties, which position must not break
    fit(features, responses).save(tmp_path / "ordered")
    shuffled = [table.sample(frac=1, random_state=len(table.T)).iloc[:, ::-1] for table in (features, responses)]
    fit(*shuffled).save(tmp_path / "shuffled")
    for suffix in "", ".training":
        assert (tmp_path / f"ordered{suffix}").read_bytes() == (tmp_path / f"shuffled{suffix}").read_bytes()


def test_a_drugs_model_ignores_the_other_drugs(fit, panel, features, responses, new):
    together = panel.predict(new).query("drug == 'Betamab'")
    assert_same(fit(features, responses, drugs=["Betamab"]).predict(new), together)
    assert_same(fit(features, responses[["Betamab"]]).predict(new), together)


def test_the_seed_decides_who_is_set_aside(fit, features, responses):
    first, second = (fit(features, responses, drugs="Alphanib", calibration="split", seed=seed) for seed in (0, 1))
    assert first.models["Alphanib"].calibration_samples != second.models["Alphanib"].calibration_samples


@pytest.mark.parametrize("method", ["morgoth", "auto"])
def test_samples_that_are_set_aside_shape_nothing_that_they_calibrate(fit, features, responses, new, method):
    options = {"method": method, "calibration": "split", "drugs": "Alphanib"}
    model = fit(features, responses, **options).models["Alphanib"]
    aside = model.calibration_samples
    assert sorted(aside + model.training_samples) == list(responses["Alphanib"].dropna().index)
    responses.loc[aside, "Alphanib"] = np.linspace(0, 1, len(aside))
    features.loc[aside] = np.linspace(0, 50, len(aside))[:, None] + np.zeros(features.shape[1])
    changed = fit(features, responses, **options).models["Alphanib"]
    np.testing.assert_equal(*(own.predictor.estimate(Features.of_frame(new), 0.1) for own in (changed, model)))
    assert changed.calibration.overall.interval != model.calibration.overall.interval


def test_scores_are_those_of_the_samples_set_aside(fit, features, responses):
    model = fit(features, responses, method="morgoth").models["Alphanib"]
    answers = model.predict(features.loc[model.calibration_samples])
    truth = responses.loc[model.calibration_samples, "Alphanib"]
    assert model.pcc == pytest.approx(pearsonr(truth, answers["prediction"]).statistic)
    assert model.mcc == pytest.approx(matthews_corrcoef(truth < 0.5, answers["class"] == "sensitive"))


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_scores_do_not_depend_on_the_unit(fit, panel, features, responses, unit):
    scaled = fit(features, unit * responses, measure="low", threshold=unit / 2, drugs=["Alphanib"])
    assert scaled.models["Alphanib"].pcc == pytest.approx(panel.models["Alphanib"].pcc)


def test_planted_biomarkers_come_first(panel, screen):
    for drug, planted in screen.biomarkers.items():
        assert set(panel.models[drug].importances.index[:3]) == set(planted)


@pytest.mark.parametrize("method", ["morgoth", "sauron_rf"])
@pytest.mark.parametrize("measure", ["high", "act_area"])
def test_a_high_measure_mirrors_its_negative(fit, features, responses, new, measure, method):
    responses = responses.round(1)  # many lie on the threshold
    low = fit(features, responses, measure="low", method=method).predict(new)
    high = fit(features, -responses, measure=measure, threshold=-0.5, method=method).predict(new)
    assert_same(
        high, low.assign(prediction=-low["prediction"], lower=-low["upper"], upper=-low["lower"], threshold=-0.5)
    )


def test_ids_match_as_text_and_the_unmatched_are_listed(fit, features, responses):
    features.index = np.arange(300)
    responses.index = [str(number) for number in range(2, 302)]
    features.loc[7] = np.nan
    panel = fit(features, responses, drugs=["Alphanib"])
    assert len(panel.samples.matched) == 297
    assert (panel.samples.features_only, panel.samples.responses_only) == (["0", "1"], ["300", "301"])
    assert panel.samples.without_genes == ["7"]
    model = panel.models["Alphanib"]
    assert "7" not in model.training_samples + model.calibration_samples


@pytest.mark.parametrize(
    ("alpha", "calibration", "fewest"), [(0.1, "split", 29), (0.01, "split", 198), (0.1, None, 20), (0.01, None, 99)]
)
def test_a_drug_is_skipped_unless_its_intervals_can_be_finite(fit, features, new, alpha, calibration, fewest):
    response = pd.Series(np.linspace(0, 1, 300), features.index)
    responses = pd.DataFrame({"enough": response[:fewest], "few": response[: fewest - 1], "none": np.nan})
    panel = fit(features, responses, alpha=alpha, calibration=calibration)
    assert list(panel.skipped) == ["few", "none"]
    assert f"has {fewest - 1} responses" in panel.skipped["few"]
    assert np.isfinite(panel.predict(new)[["lower", "upper"]]).all(axis=None)


def test_a_drug_among_the_features_is_skipped(fit, features, responses):
    assert list(fit(features.join(responses["Betamab"]), responses).skipped) == ["Betamab"]


def test_progress_adds_up_in_every_stage(fit, features, responses):
    reports = []
    fit(features, responses, progress=lambda *report: reports.append(report))
    done = pd.DataFrame(reports, columns=["stage", "steps", "total"]).groupby(["stage", "total"])["steps"].sum()
    assert done.to_dict() == {("Fitting drugs", 4): 4}


def test_percentages_work_with_a_threshold_in_percent(fit, features, responses, new, screen):
    calls = fit(features, 100 * responses, threshold=50).predict(new).query("drug == 'Alphanib'")["class"]
    truth = screen.responses.loc[new.index, "Alphanib"].to_numpy()
    assert np.mean((calls == "sensitive") == (truth < 0.5)) > 0.7


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.T, y), "features table has the samples as columns"),
        (lambda X, y: (X, y.T), "responses table has the samples as columns"),
        (lambda X, y: (X, y.rename(str.lower)), "No sample id is in both.*'S0001'.*'s0001'"),
        (lambda X, y: (X.reset_index(drop=True), y.reset_index(drop=True)), "never matched by position"),
        (lambda X, y: (X, 100 * y), "look like percentages"),
        (lambda X, y: (X, y.assign(Betamab=100 * y["Betamab"])), "of 'Betamab' in .* look like percentages"),
        (lambda X, y: (X, np.log(y)), "cannot be a viability from 0 to 1"),
        (lambda X, y: (X, y[:20]), "No drug .* can be fitted on the 20 samples"),
        (lambda X, y: (X, y * np.nan), "has 0 responses"),
        (lambda X, y: (X * 0, y), "no gene that varies"),
        (lambda X, y: (X * np.nan, y), "features table has no values"),
    ],
)
def test_unusable_tables_are_refused(fit, features, responses, spoil, message):
    with pytest.raises(ValueError, match=message):
        fit(*spoil(features, responses))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 50}, "threshold 50 is outside the range"),
        ({"threshold": -2, "measure": "auc"}, "threshold -2 is outside the range"),
        ({"threshold": np.nan}, "threshold must be a finite number"),
        ({"measure": "ec50"}, "measure must be one of"),
        ({"trees": 0}, "trees must be"),
        ({"seed": -1}, "seed must be"),
        ({"alpha": 90}, "alpha"),
        ({"alpha": 0.9}, r"10% coverage\. Did you mean 0\.1\?"),
        ({"trees": 10_000_000}, "trees must be .* to 100,000"),
        ({"drugs": ["alphanib"]}, "no drug 'alphanib'. Did you mean 'Alphanib'"),
        ({"drugs": []}, "no drug to fit"),
    ],
)
def test_bad_options_are_refused(fit, features, responses, options, message):
    with pytest.raises(ValueError, match=message):
        fit(features, responses, **options)
