import numpy as np
import pandas as pd
import pytest
from scipy.stats import percentileofscore

from gpuforest.study import prioritize
from gpuforest.study.evaluating.ranking_scores import score_rankings


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({}, "probability >= 0.5"),
        ({"min_probability": 0.8}, "probability >= 0.8"),
        ({"listing": "sets"}, "set == 'sensitive'"),
    ],
)
def test_effective_drugs_come_by_rising_upper_limit(panel, new, options, rule):
    answers, ranked = panel.predict(new[:30]), prioritize(panel, new[:30], **options).dropna(subset="drug")
    for sample, own in answers.groupby("sample"):
        expected = own.query(rule).sort_values("upper")["drug"]
        listed = ranked[ranked["sample"] == sample]
        assert (list(listed["drug"]), list(listed["rank"])) == (list(expected), list(range(1, len(expected) + 1)))


def test_a_sample_without_an_effective_drug_stays(fit, features, responses, new):
    new.iloc[0] = np.nan
    ranked = prioritize(fit(features, responses, drugs=["Betamab"]), new)
    assert list(ranked["sample"]) == list(new.index)
    empty = ranked[ranked["drug"].isna()]
    assert 0.5 < len(empty) / len(ranked) < 1
    assert empty["rank"].isna().all()
    assert list(empty["flags"][:2]) == ["missing_genes|not_predicted|no_effective_drug", "no_effective_drug"]


@pytest.mark.parametrize(("measure", "sign"), [("ln_ic50", 1), ("act_area", -1)])
def test_selectivity_is_the_percentile_among_the_training_samples(fit, features, responses, new, measure, sign):
    panel = fit(features, sign * np.log(responses), measure=measure, threshold="pam")
    with pytest.raises(ValueError, match=f"measured as {measure} .* --by selectivity"):
        prioritize(panel, new, by="viability")
    assert prioritize(panel, new[:20], every_drug=True).groupby("sample")["probability"].is_monotonic_decreasing.all()
    ranked = prioritize(panel, new[:20], by="selectivity", every_drug=True)
    assert len(ranked) == 80
    for row in ranked.itertuples():
        known = sign * panel.models[row.drug].training_responses
        assert row.percentile == pytest.approx(
            percentileofscore(known, sign * row.prediction, "mean"), abs=400 / len(known)
        )
    assert ranked.groupby(["sample", "effective"])["percentile"].is_monotonic_increasing.all()
    assert ranked.groupby("sample")["effective"].is_monotonic_decreasing.all()


def test_viabilities_with_different_thresholds_are_refused(fit, features, responses, new):
    with pytest.raises(ValueError, match="different thresholds"):
        prioritize(fit(features, responses, threshold={"Alphanib": 0.4, "Betamab": 0.6}, trees=3), new, by="viability")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_probability": 80}, "such as 0.8"),
        ({"min_probability": np.nan}, "such as 0.8"),
        ({"min_probability": 0.8, "listing": "sets"}, "takes no --min-probability"),
        ({"listing": "calls"}, "one of probability, sets"),
    ],
)
def test_an_unusable_rule_for_the_list_is_refused(panel, new, options, message):
    with pytest.raises(ValueError, match=message):
        prioritize(panel, new, **options)


def test_a_compound_screened_twice_has_two_models_and_one_place(fit, features, responses, new):
    panel = fit(features, responses.assign(Omnicidin_1736=2 * responses["Omnicidin"]))
    assert len(panel.models) == 5
    ranked = prioritize(panel, new, every_drug=True)
    assert (ranked["drug"].str.startswith("Omnicidin").groupby(ranked["sample"]).sum() == 1).all()


def test_a_worked_ranking():
    table = pd.DataFrame(
        [
            ["a", 0.30, 0.2, 0.5, "sensitive", "sensitive", 0.6],
            ["b", 0.60, 0.3, 0.4, "sensitive", "sensitive", 0.4],
            ["c", 0.10, 0.4, 0.7, "sensitive", "resistant|sensitive", 0.2],
            ["d", 0.90, 0.8, 1.0, "resistant", "resistant", 0.9],
            ["e", np.nan, 0.0, 0.1, "sensitive", "sensitive", 0.1],
        ],
        columns=["drug", "truth", "prediction", "upper", "class", "set", "drug_mean"],
    ).assign(sample="s", method="m", probability=[0.9, 0.4, 0.6, 0.1, 0.9], hit_rate=[0.2, 0.9, 0.3, 0.7, 0.9])
    for name, source in {"true_class": "truth", "drug_mean_class": "drug_mean"}.items():
        table[name] = np.where(table[source] < 0.5, "sensitive", "resistant")
    scores = pd.DataFrame(score_rankings(table, "viability", {drug: drug for drug in "abcde"})).set_index("list")
    expected = {  # the lists are b, a; then a, b, c; then c, b; then a, c; then b, d
        "list_size": [2, 3, 2, 2, 2],
        "list_precision": [1 / 2, 2 / 3, 1 / 2, 1, 0],
        "list_expected": [0.65, 1.9 / 3, 0.6, 0.75, 0.8],
        "best_listed": [0, 1, 1, 1, 0],
        "best_position": [np.nan, 3, 1, 2, np.nan],
        "first_true_rank": [3, 2, 1, 2, 3],
        "first_works": [0, 1, 1, 1, 0],
        "first_gap": [0.5, 0.2, 0, 0.2, 0.5],
        "list_scc": [-1, -0.5, 1, -1, 1],
        "sensitivity": [0.5, 1, 0.5, 1, 0],
    }
    lists = ["sets", "calls", "drug_mean", "probability", "hit_rate"]
    np.testing.assert_allclose(scores.loc[lists, list(expected)].T, list(expected.values()))


def test_a_study_sets_the_drug_mean_beside_each_ranking(run, features, responses):
    study = run(features, responses)
    scores = study.ranking_metrics.set_index(["by", "list"])
    assert scores.at[("selectivity", "sets"), "scc"] > 0.4
    assert scores.at[("viability", "calls"), "mse"] < scores.at[("viability", "drug_mean"), "mse"]
    listed = study.rankings.query("by == 'viability' and effective").dropna(subset="truth")
    shares = scores.loc[("viability", "probability"), ["expected_share", "real_share"]]
    assert list(shares) == pytest.approx([listed["probability"].mean(), (listed["true_class"] == "sensitive").mean()])
    assert run(features, responses, measure="auc").ranked_by == ["probability", "selectivity"]


def test_the_hit_rate_is_of_the_tissues_training_samples(run, features, responses, tissues):
    split = pd.Series(np.resize(["train", "train", "train", "test"], len(features)), features.index)
    y = responses["Alphanib"].mask(tissues["tissue"] == "skin", 0.1).dropna()
    study = run(features, y.to_frame(), method="auto", threshold=0.5, split=split, samples=tissues)
    hits = y[split == "train"] < 0.5
    for tissue, own in study.predictions.groupby("tissue"):
        known = hits[tissues["tissue"].reindex(hits.index) == tissue]
        np.testing.assert_allclose(own["hit_rate"], (known.sum() + 5 * hits.mean()) / (len(known) + 5))
