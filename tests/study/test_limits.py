"""Doses mean something: a response at a limit, or beyond it, is a bound."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from gpuforest.io import read_responses
from gpuforest.study import evaluate, prioritize, run_study


@pytest.fixture
def logs(responses):
    """ln IC50s from about -4 to 4."""
    return 8 * (responses[["Alphanib", "Betamab"]].dropna() - 0.5)


@pytest.fixture
def fit_logs(fit, features):
    return lambda table, **options: fit(
        features, table, **{"measure": "ln_ic50", "threshold": None, "trees": 5} | options
    )


def n_sensitive(panel, drug="Alphanib"):
    return panel.models[drug].balance.sizes[-1]


@pytest.mark.parametrize("threshold", [None, "pam", "pam3", 3.0, (2.0, 3.0)])
def test_an_ic50_above_the_highest_dose_is_never_sensitive(fit_logs, logs, threshold):
    limit = logs["Alphanib"].quantile(0.04)
    limited = fit_logs(logs, threshold=threshold, dose_limits=pd.Series({"ALPHANIB": np.exp(limit)}))
    assert 0 < n_sensitive(limited) <= (logs["Alphanib"] < limit).sum()
    assert threshold in (None, "pam", "pam3") or n_sensitive(limited) == (logs["Alphanib"] < limit).sum()
    assert max(limited.models["Alphanib"].thresholds) <= limit + 1e-12
    assert limited.models["Betamab"].thresholds == fit_logs(logs, threshold=threshold).models["Betamab"].thresholds


def test_a_drug_that_never_works_at_its_doses_is_still_predicted_and_never_called_sensitive(fit_logs, logs, new):
    answers = fit_logs(logs, dose_limits=pd.Series({"Alphanib": 1e-4})).predict(new).query("drug == 'Alphanib'")
    assert answers["prediction"].std() > 0.1
    assert set(answers["class"]) == set(answers["set"]) == {"resistant"}


def test_how_far_an_ic50_is_extrapolated_does_not_move_the_threshold(fit_logs, logs):
    limits = pd.Series({"Alphanib": 1.0})
    tables = logs, logs.where(logs < 0, 3 * logs), logs.clip(upper=0)
    assert len({fit_logs(table, dose_limits=limits).models["Alphanib"].threshold for table in tables}) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pile_at_the_sensitive_end_is_sensitive_also_at_the_threshold(fit_logs, logs, sign):
    pile = logs["Alphanib"].quantile(0.3)
    panel = fit_logs(sign * logs.clip(lower=pile), measure="low" if sign > 0 else "high", threshold=sign * pile)
    assert n_sensitive(panel) == (logs["Alphanib"] <= pile).sum()


def test_ccles_lines_at_the_lowest_dose_of_paclitaxel_are_sensitive(fit, shared_data):
    ic50 = read_responses(shared_data / "ccle/response_summary.csv.gz", "ic50")
    features = pd.read_csv(shared_data / "ccle/expression.csv.gz", index_col=0)
    model = fit(features, ic50, measure="ic50", threshold=None, drugs=["Paclitaxel"], trees=3).models["Paclitaxel"]
    assert model.balance.sizes[-1] == (ic50["Paclitaxel"][model.training_samples] <= 0.0025).sum() > 15


def test_written_bounds_and_a_tables_own_doses_count(fit_logs, logs, tmp_path):
    ic50 = np.exp(logs["Alphanib"]).round(4)
    cells = ic50.astype(str).mask(ic50 > ic50[ic50 > 2].median(), ">2")  # as from two screens' doses
    cells.rename_axis("sample").to_csv(tmp_path / "wide.csv")
    long = pd.DataFrame({"COSMIC_ID": ic50.index, "DRUG_NAME": "Alphanib", "LN_IC50": np.log(ic50), "MAX_CONC": 2})
    long.to_csv(tmp_path / "long.csv", index=False)
    for name, measure, threshold in ("wide", "ic50", 10), ("long", "ln_ic50", np.log(10)):
        panel = fit_logs(read_responses(tmp_path / f"{name}.csv", measure), measure=measure, threshold=threshold)
        assert panel.models["Alphanib"].threshold == np.log(2)
        assert n_sensitive(panel) == (ic50 < 2).sum()


@pytest.mark.parametrize("layout", ["wide", "transposed", "long"])
def test_one_bound_amid_the_measurements_sets_no_limit(fit_logs, logs, layout, tmp_path):
    ic50 = np.exp(logs).round(4).rename_axis(index="sample", columns="drug")
    cells = ic50.astype(str)
    cells.iloc[0], ic50.iloc[0] = [">0.05", "<20"], np.nan
    {"wide": cells, "transposed": cells.T, "long": cells.stack().rename("IC50")}[layout].to_csv(tmp_path / "r.csv")
    found, expected = (fit_logs(own, measure="ic50") for own in (read_responses(tmp_path / "r.csv", "ic50"), ic50))
    for drug, model in expected.models.items():
        assert (found.models[drug].threshold, found.models[drug].balance) == (model.threshold, model.balance)


def test_new_responses_that_are_unlogged_or_of_base_10_are_refused(fit_logs, logs, screen, new):
    panel, true = fit_logs(logs + 3), 8 * (screen.responses[["Alphanib", "Betamab"]] - 0.5) + 3
    for changed, message in [
        (true / np.log(10), "base 10"),
        (np.exp(true - 1).clip(upper=8), "not their logarithms"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(panel, new, changed)
    assert len(evaluate(panel, new, true - 2).metrics) == 2  # as from another laboratory


def test_errors_speak_of_plain_ic50s_as_they_were_given(fit_logs, logs):
    ic50 = np.exp(logs).clip(0.05, 8)
    with pytest.raises(ValueError, match=r"threshold 1000 is outside .* to 8\."):
        fit_logs(ic50, measure="ic50", threshold=1000)
    ic50.iloc[3, 1] = 0
    with pytest.raises(ValueError, match=f"sample '{ic50.index[3]}', column 'Betamab': 0 is no concentration"):
        fit_logs(ic50, measure="ic50")


def test_plain_ic50s_give_the_answers_of_their_logarithms_and_never_pass_for_them(fit_logs, logs, new):
    ic50 = np.exp(logs)
    plain, logged = fit_logs(ic50, measure="ic50", threshold=2), fit_logs(np.log(ic50), threshold=np.log(2))
    answers, expected = plain.predict(new), logged.predict(new)
    pd.testing.assert_frame_equal(answers[list(expected)], expected)
    for table in answers, prioritize(plain, new, every_drug=True):
        np.testing.assert_allclose(np.log(table[["ic50", "ic50_lower"]]), table[["prediction", "lower"]], atol=1e-12)
        np.testing.assert_allclose(table["ic50_threshold"], 2)
    with pytest.raises(ValueError, match="Use the measure ic50"):
        fit_logs(ic50)
    with pytest.raises(ValueError, match="use the measure ln_ic50"):
        fit_logs(logs, measure="ic50")


@pytest.mark.parametrize(("dose", "doubt"), [(10, None), (10_000, "times higher"), (1e-5, "times lower")])
def test_dose_limits_in_another_unit_are_doubted(fit_logs, logs, dose, doubt):
    logs["Third"] = logs["Alphanib"][::-1].to_numpy()
    warnings = fit_logs(logs, dose_limits=pd.Series(dose, logs.columns), drugs=["Third"]).samples.warnings
    assert [doubt in sentence for sentence in warnings] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("doses", "measure", "message"),
    [({"Other": 1}, "ln_ic50", "none of the drugs"), ({"Betamab": -1}, "ln_ic50", "above 0"), ({}, "low", "for IC50s")],
)
def test_bad_dose_limits_are_refused(fit_logs, logs, doses, measure, message):
    with pytest.raises(ValueError, match=message):
        fit_logs(logs, dose_limits=pd.Series(doses), measure=measure)


def test_a_row_agrees_with_itself_when_the_threshold_lies_on_a_pile(fit_logs, logs, new):
    top = logs["Alphanib"].quantile(0.15)
    answers = fit_logs(logs[["Alphanib"]].clip(upper=top), threshold=top + 1).predict(new)
    is_called = answers["class"] == "sensitive"
    assert is_called.mean() < 0.25
    assert (is_called == (answers["probability"] >= 0.5)).all()
    assert (is_called == (answers["prediction"] < top)).all()
    assert answers["prediction"].between(answers["lower"], answers["upper"]).all()


def test_lists_say_where_sensitive_is_only_relative(fit_logs, logs, new):
    def flagged(**options):
        ranked = prioritize(fit_logs(logs, **options), new[:3], every_drug=True)
        return set(ranked["drug"][ranked["flags"].str.contains("only_relative")])

    assert flagged(dose_limits=pd.Series({"Alphanib": 10})) == {"Betamab"}
    assert flagged(threshold=0) == set()


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interval_beyond_a_bound_covers_it(fit_logs, logs, screen, new, sign):
    panel = fit_logs(sign * logs, measure="low" if sign > 0 else "high", threshold=sign * 1.0)
    true = 8 * (screen.responses[["Alphanib"]] - 0.5)
    study = evaluate(panel, new, sign * true.clip(upper=-0.5))
    rows = study.predictions.dropna(subset="truth")
    is_piled, ends = sign * rows["truth"] == -0.5, np.sort(sign * rows[["lower", "upper"]].to_numpy())
    assert (rows["bound"] == np.where(is_piled, "at_least" if sign > 0 else "at_most", "")).all()
    assert set(rows["true_class"][is_piled]) == {"resistant"}
    assert (ends[is_piled, 0] > -0.5).any()
    is_covered = (ends[:, 1] >= sign * rows["truth"]) & (is_piled | (ends[:, 0] <= sign * rows["truth"]))
    assert study.metrics["coverage"].item() == pytest.approx(is_covered.mean())
    truth, predicted = sign * rows["truth"], sign * rows["prediction"]
    assert study.metrics["r2"].item() == pytest.approx(r2_score(truth, predicted.clip(upper=-0.5)))
    assert study.metrics["pcc"].item() == pytest.approx(truth.corr(predicted))


def test_a_study_marks_extrapolated_ic50s_as_bounds(features, logs):
    rows = run_study(features, logs, measure="ln_ic50", trees=5, dose_limits=pd.Series({"Alphanib": 1})).predictions
    assert ((rows["bound"] == "at_least") == ((rows["drug"] == "Alphanib") & (rows["truth"] >= 0))).all()


def test_a_pile_of_bounds_is_not_taken_for_the_peak_of_the_resistant_samples(fit_logs, features):
    normal = pd.DataFrame({"Alphanib": np.random.default_rng(0).normal(0, 2, len(features))}, features.index)
    whole, piled = (fit_logs(table).models["Alphanib"].threshold for table in (normal, normal.clip(upper=1.1)))
    assert piled == pytest.approx(whole, abs=0.5)
