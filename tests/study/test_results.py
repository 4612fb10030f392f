import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from gpuforest.study.data import metrics


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_match_the_libraries(n_classes):
    truth, called = np.random.default_rng(0).integers(n_classes, size=(2, 50))
    called[:20] = truth[:20]
    assert metrics.mcc(truth, called) == pytest.approx(reference.matthews_corrcoef(truth, called))
    assert metrics.pcc(truth, called) == pytest.approx(stats.pearsonr(truth, called).statistic)
    assert metrics.scc(truth, called) == pytest.approx(stats.spearmanr(truth, called).statistic)
    assert metrics.mcc(truth, 0 * called) == 0
    assert np.isnan(metrics.pcc(truth, 0 * called))


def test_metrics_per_drug_pooled_and_by_tissue(run, features, responses, tissues):
    found = run(features, responses, threshold=0.5, samples=tissues, method=["sauron_rf", "morgoth"])
    assert list(found.metrics)[:10] == [
        "drug",
        "method",
        "mcc",
        "pcc",
        "mse",
        "sensitivity",
        "specificity",
        "coverage",
        "width",
        "efficiency",
    ]
    rows = found.predictions.query("method == 'morgoth'").dropna(subset="truth")
    summary = found.summary.set_index(["method", "scope"]).loc["morgoth"]
    per_drug = found.metrics.query("method == 'morgoth'").set_index("drug")
    for own, scores in (rows, summary.loc["pooled"]), (rows.query("drug == 'Betamab'"), per_drug.loc["Betamab"]):
        y, predicted, actual, called = own["truth"], own["prediction"], own["truth"] < 0.5, own["class"] == "sensitive"
        within = own.groupby(["drug", "tissue"])[["truth", "prediction"]].transform(lambda v: v - v.mean())
        expected = {
            "mcc": reference.matthews_corrcoef(actual, called),
            "pcc": y.corr(predicted),
            "mse": reference.mean_squared_error(y, predicted),
            "mse_sensitive": reference.mean_squared_error(y[actual], predicted[actual]),
            "r2": reference.r2_score(y, predicted),
            "sensitivity": reference.recall_score(actual, called),
            "specificity": reference.recall_score(~actual, ~called),
            "precision": reference.precision_score(actual, called),
            "coverage": y.between(own["lower"], own["upper"]).mean(),
            "efficiency": own["set"].isin(["sensitive", "resistant"]).mean(),
            "set_coverage": np.mean([c in s.split("|") for c, s in zip(own["true_class"], own["set"], strict=True)]),
            "pcc_within_tissues": within["truth"].corr(within["prediction"]),
        }
        assert scores[list(expected)].to_dict() == pytest.approx(expected)
    assert summary.at["mean", "pcc"] == pytest.approx(per_drug["pcc"].mean())
    assert summary.at["mean", "mcc"] == pytest.approx(per_drug["mcc"].drop("Omnicidin").mean())  # it kills every line
    lung = rows.query("drug == 'Betamab' and tissue == 'lung'")
    row = found.tissue_metrics.set_index(["drug", "method", "tissue"]).loc["Betamab", "morgoth", "lung"]
    assert row["coverage"] == lung["truth"].between(lung["lower"], lung["upper"]).mean()


def test_a_model_that_only_knows_the_tissue_is_exposed(run, screen, tissues):
    level = tissues["tissue"].map({"lung": 0, "skin": 1, "blood": 2, "bone": 0}).astype(float)
    responses = (level + np.random.default_rng(0).normal(0, 0.5, len(level))).to_frame("drug")
    scores = run(screen.features.assign(marker=level), responses, measure="low", samples=tissues).metrics.iloc[0]
    assert scores["tissue_mean_pcc"] > scores["pcc"] > 0.7
    assert abs(scores["pcc_within_tissues"]) < 0.2


def test_an_unseen_tissue_has_no_baseline(run, features, responses, tissues):
    found = run(features, responses, drugs=["Alphanib"], samples=tissues, split="tissue", trees=3)
    assert found.summary["tissue_mean_pcc"].isna().all()


def test_a_drug_that_only_some_rounds_fit_is_named_and_still_ranked(run, features, responses):
    responses.iloc[36:, 0], responses.iloc[:36, 0] = np.nan, np.linspace(0, 1, 36)
    found = run(features, responses, split="cv", trees=3)
    n_fitted = (found.findings.models["drug"] == "Alphanib").sum()
    assert 0 < n_fitted < 5
    assert [note.partition(":")[0] for note in found.notes] == [f"Skipped Alphanib in {5 - n_fitted} of 5 rounds"]
    assert found.ranked_by == ["viability", "probability", "selectivity"]


def test_the_test_samples_alone_judge_a_drugs_skill(run, screen):
    roles = np.repeat(["train", "calibration", "test"], [300, 100, 500])
    responses = screen.responses[["Alphanib"]].copy()
    responses[roles == "calibration"] = 1 - responses[roles == "calibration"]
    found = run(screen.features, responses, split=pd.Series(roles, responses.index))
    assert found.findings.predictions["flags"].str.contains("no_skill").all()
    assert not pd.concat([found.predictions, found.metrics])["flags"].str.contains("no_skill").any()


def test_methods_are_compared_on_the_drugs_that_all_have(run, features, responses, smiles):
    found = run(features, responses, method=["morgoth", "multi_drug"], smiles=smiles.drop("Betamab"), trees=3)
    expected = found.metrics.query("drug != 'Betamab'").groupby("method")["pcc"].mean()
    common = found.summary.query("scope == 'common_mean'").set_index("method")["pcc"]
    assert common.to_dict() == pytest.approx(expected.to_dict())


def test_a_confidence_interval_is_the_jackknife_over_patients():
    random = np.random.default_rng(0)
    truth, patients = random.integers(3, size=60), random.integers(25, size=60)
    called = np.where(random.random(60) < 0.6, truth, 0)
    for score, sides in [
        (reference.matthews_corrcoef, (np.eye(3)[truth], np.eye(3)[called])),
        (lambda a, b: stats.pearsonr(a, b).statistic, (truth[:, None], called[:, None])),
    ]:
        others = np.arctanh([score(truth[patients != own], called[patients != own]) for own in np.unique(patients)])
        error, value = others.std() * np.sqrt(len(others) - 1), score(truth, called)
        expected = np.tanh(stats.t.interval(0.95, len(others) - 1, np.arctanh(value), error))
        np.testing.assert_allclose(metrics.with_confidence(value, *sides, patients)[1:], expected)
