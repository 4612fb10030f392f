import numpy as np
import pandas as pd
import pytest

from gpuforest.pharma.thresholds import ic50_threshold, pam_thresholds


def training_responses(panel):
    return [model.training_responses.to_numpy() for model in panel.models.values()]


def test_viabilities_share_one_threshold_from_the_training_samples(fit, features, responses):
    options = {"threshold": None, "trees": 3, "calibration": "split"}
    panel = fit(features, responses, **options)
    aside = {sample for model in panel.models.values() for sample in model.calibration_samples}
    (expected,) = pam_thresholds(responses.drop(list(aside)).melt()["value"].dropna().to_numpy())
    assert {model.threshold for model in panel.models.values()} == {expected}
    assert fit(features, responses, drugs="Betamab", **options).models["Betamab"].threshold == expected


@pytest.mark.parametrize(
    ("measure", "rule"), [("ln_ic50", ic50_threshold), ("act_area", lambda y: pam_thresholds(y)[0])]
)
def test_other_measures_get_one_for_each_drug(fit, features, responses, measure, rule):
    panel = fit(features, np.log(responses), measure=measure, threshold=None, trees=3)
    assert [model.threshold for model in panel.models.values()] == list(map(rule, training_responses(panel)))


@pytest.mark.parametrize("method", ["morgoth", "regression", "hierarchical"])
@pytest.mark.parametrize(("measure", "sign"), [("low", 1), ("high", -1)])
def test_three_classes(run, screen, method, measure, sign):
    found = run(
        screen.features, sign * screen.responses, measure=measure, threshold="pam3", drugs="Alphanib", method=method
    )
    rows = found.predictions.dropna(subset="truth")
    for column in "class", "true_class":
        assert list((sign * rows["truth"]).groupby(rows[column]).mean().sort_values().index) == [
            "sensitive",
            "ambiguous",
            "resistant",
        ]
    assert found.metrics["set_coverage"][0] > 0.8
    assert "ambiguous|sensitive" in set(rows["set"])


def test_a_table_gives_each_drug_its_own(fit, features, responses):
    panel = fit(
        features, responses, threshold=pd.Series({"ALPHANIB": 0.4, "Betamab": 0.7, "Gammastat": np.nan}), trees=3
    )
    assert {drug: model.threshold for drug, model in panel.models.items()} == {"Alphanib": 0.4, "Betamab": 0.7}
    assert panel.skipped == dict.fromkeys(["Gammastat", "Omnicidin"], "is not in the table of thresholds")


@pytest.mark.parametrize(
    ("spoil", "threshold", "message"),
    [
        (lambda y: y, "ic50", "made for IC50s"),
        (lambda y: y, "median", "must be a number, a table or"),
        (lambda y: y, {"Other": 0.5}, "none for 'Alphanib'"),
        (lambda y: y, {"Alphanib": 0.5, "Betamab": (0.3, 0.6)}, "one threshold and others two"),
        (lambda y: y.assign(Betamab=100 * y["Betamab"]), "pam", "Put all on one scale"),
        (lambda y: y.fillna(7), "pam", "7 cannot be a viability"),
    ],
)
def test_bad_thresholds_are_refused(fit, features, responses, spoil, threshold, message):
    with pytest.raises(ValueError, match=message):
        fit(features, spoil(responses), threshold=threshold)


def test_capped_responses_are_flagged_and_unlogged_ones_skipped(fit, features, responses):
    logs = 8 * (responses[["Alphanib"]] - 0.5)
    table = logs.assign(capped=logs["Alphanib"].clip(upper=1.23), raw=np.exp(logs["Alphanib"]))
    panel = fit(features, table, measure="ln_ic50", threshold=1)
    assert {drug: model.notes for drug, model in panel.models.items()} == {"Alphanib": [], "capped": ["capped"]}
    assert "look like IC50s" in panel.skipped["raw"]
    nanomolar = table.assign(Alphanib=table["Alphanib"] + 7, capped=table["Alphanib"] + 8)  # none is negative
    assert list(fit(features, nanomolar, measure="ln_ic50", threshold=None, trees=3).skipped) == ["raw"]


def test_a_constant_drug_is_skipped_by_the_ic50_rule(fit, features, responses):
    panel = fit(features, responses.assign(Betamab=2.0) - 0.5, measure="ln_ic50", threshold=None, trees=3)
    assert panel.skipped == {"Betamab": "has too few distinct responses for 2 classes"}


def test_a_table_of_thresholds_in_another_unit_is_refused(fit, features, responses):
    with pytest.raises(ValueError, match="own unit"):
        fit(features, responses, measure="auc", threshold={"Alphanib": 40, "Betamab": 60})
    with pytest.raises(ValueError, match="own unit"):
        fit(features, responses, threshold={"Alphanib": [0.3, 60]})
