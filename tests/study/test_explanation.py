from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

from gpuforest import explain
from gpuforest.study import Panel, evaluate, explain_prediction
from gpuforest.study.methods import NAMES


@pytest.mark.parametrize("method", NAMES)
def test_every_method_is_explained_in_full_and_in_the_users_unit(fit, features, needs, new, method, tmp_path):
    responses, options = needs(method)
    thresholds = {} if method == "functional_rf" else {"measure": "high", "threshold": (0.4, 0.6)}
    fit(features[:150], responses, method=method, trees=8, **thresholds | options).save(tmp_path / "model.gpf")
    panel, sample = Panel.load(tmp_path / "model.gpf"), new.index[3]
    found = explain_prediction(panel, new[:20], sample, "Betamab")

    expected = panel.predict(new[:20]).query("sample == @sample and drug == 'Betamab'").iloc[0]
    np.testing.assert_equal(found.answer.to_dict(), expected.to_dict())
    parts, mates = found.contributions, found.neighbours
    assert found.baseline + parts["contribution"].sum() == pytest.approx(expected["prediction"], abs=1e-12)
    is_sensitizing = parts["contribution"] > 0 if thresholds else parts["contribution"] < 0
    assert is_sensitizing.equals(parts["towards"] == "sensitivity")
    assert parts.query("contribution != 0")["feature"].str.startswith("drug").any() == (method == "multi_drug")
    assert set(found.graph) <= {*parts["feature"], "ridge prediction"}
    assert mates["weight"].sum() == pytest.approx(1)
    if method != "auto":
        assert mates["weight"] @ mates["response"] == pytest.approx(expected["prediction"])
    assert -1 <= found.silhouette <= 1
    assert list(found.training_silhouettes.index) == found.model.training_samples


def test_a_blend_adds_up_where_it_is_clipped(fit, features, new):
    genes = list(features.columns[:8])
    y = features[genes].sum(axis=1).to_frame("drug")
    panel = fit(features, y, measure="low", threshold=y["drug"].median())
    new.loc[new.index[0], genes] = features[genes].max()
    clipped, usual = (explain_prediction(panel, new, sample, "drug") for sample in new.index[:2])
    assert clipped.answer["prediction"] == clipped.model.training_responses.max()
    for found in clipped, usual:
        assert found.baseline + found.contributions["contribution"].sum() == pytest.approx(found.answer["prediction"])
    top = usual.contributions.set_index("feature").loc[genes]
    assert_allclose(top["contribution"], (new.iloc[1] - features.mean())[genes], atol=0.35)
    assert_allclose(top["z_score"], ((new.iloc[1] - features.mean()) / features.std())[genes], atol=0.2)
    assert usual.forest_share == pytest.approx(0.35)


def test_the_whole_table_is_checked_and_harmonised(panel, new):
    sample = new.index[0]
    with pytest.raises(ValueError, match="another scale"):
        explain_prediction(panel, pd.concat([new[:1], 50 * new[1:]]), sample, "Alphanib")
    plain, scaled = (explain_prediction(panel, own, sample, "Alphanib", harmonize=own) for own in (new, 50 * new))
    pd.testing.assert_frame_equal(scaled.contributions, plain.contributions)


def test_what_cannot_be_explained_is_named(panel, new):
    with pytest.raises(ValueError, match=r"no drug 'BETAMAB'\. Did you mean 'Betamab'"):
        explain_prediction(panel, new, "S0301", "BETAMAB")
    with pytest.raises(ValueError, match=r"no sample 's0301'\. Did you mean 'S0301'"):
        explain_prediction(panel, new, "s0301", "Betamab")
    new.iloc[0] = np.nan
    with pytest.raises(ValueError, match="lacks too many"):
        explain_prediction(panel, new, "S0301", "Betamab")


def test_a_panel_of_format_1_lacks_only_the_silhouette():
    panel = Panel.load(Path(__file__).parents[1] / "fixtures" / "format-1" / "panel.gpf")
    found = explain_prediction(panel, pd.DataFrame({"TP53": [5.0], "flat": 0.0}, ["new"]), "new", *panel.models)
    assert found.baseline + found.contributions["contribution"][0] == pytest.approx(0.75)
    assert set(found.neighbours["response"]) == {0.75}
    assert found.training_silhouettes is None


@pytest.mark.parametrize("method", ["morgoth", "multi_drug"])
def test_an_evaluation_keeps_silhouettes_and_telling_edges(fit, features, needs, screen, new, method):
    responses, options = needs(method)
    panel, new = fit(features, responses, method=method, trees=10, **options), new[:30]
    study = evaluate(panel, new, screen.responses)
    own = study.predictions.query("drug == 'Betamab'")
    each = [explain_prediction(panel, new, sample, "Betamab") for sample in new.index]
    assert_allclose(own["silhouette"], [found.silhouette for found in each])

    steps = pd.DataFrame([{edge[:2]: edge[2] for edge in found.graph.edges(data="count")} for found in each])
    means = steps.fillna(0).groupby(own["class"].to_numpy()).mean().T
    edges = study.edges.query("drug == 'Betamab'")
    assert_allclose(edges[list(means)], means.loc[list(zip(edges["source"], edges["target"], strict=True))])
    excess, kept = (np.sort(table["sensitive"] - table["resistant"]) for table in (means, edges))
    assert_allclose(kept[[0, 1, -2, -1]], excess[[0, 1, -2, -1]])

    checks, known = study.silhouette_checks.set_index("drug").loc["Betamab"], own.dropna(subset="truth")
    line = stats.linregress(known["silhouette"], (known["truth"] - known["prediction"]) ** 2)
    assert (checks["slope"], checks["slope_p_value"]) == pytest.approx((line.slope, line.pvalue))
    is_sure = own["set"].isin(["sensitive", "resistant"])
    assert_allclose(checks["uncertain_higher"], explain.uncertainty_test(own["silhouette"], 1 * is_sure).statistic)


def test_a_study_explains_only_its_forests_and_never_reads_test_responses(run, features, responses):
    split = pd.Series(np.resize(["train", "train", "calibration", "test"], len(features)), features.index)
    options = {"split": split, "threshold": 0.5, "comparators": {"ridge": Ridge()}, "permute": "features"}
    flipped = responses.copy()
    flipped[split == "test"] = 1 - flipped
    study, other = (run(features, own, drugs=["Alphanib"], **options) for own in (responses, flipped))
    assert study.predictions["silhouette"].notna().equals(study.predictions["method"] == "morgoth")
    assert set(study.edges["method"]) == {"morgoth"}
    assert study.predictions["silhouette"].equals(other.predictions["silhouette"])
    assert study.edges.equals(other.edges)


def test_one_round_gives_a_drugs_edges(run, features, responses):
    study = run(features, responses, split="cv", threshold=0.5, drugs=["Alphanib"], trees=5)
    sizes = ["sensitive_samples", "resistant_samples"]
    assert not study.edges.duplicated(["source", "target"]).any()
    assert set(study.edges[sizes].min(axis=1)) == {study.findings.edges[sizes].min(axis=1).max()}


@pytest.mark.parametrize(("method", "measure"), [("auto", "viability"), ("morgoth", "viability"), ("auto", "high")])
def test_top_genes_are_the_planted_ones_with_their_directions(fit, features, responses, screen, method, measure):
    responses = responses.assign(Twin=responses["Alphanib"]).drop(columns="Omnicidin")
    top = fit(features, 1 - responses if measure == "high" else responses, method=method, measure=measure).top_genes(3)
    for drug, own in top.groupby("drug"):
        planted = screen.biomarkers["Alphanib" if drug == "Twin" else drug]
        directions = dict(zip(planted, ["sensitivity", "resistance", "sensitivity"], strict=True))
        assert own.set_index("gene")["direction"].to_dict() == directions
        assert set(own["drugs"]) == {2 if drug in ("Alphanib", "Twin") else 1}
