"""A few measured drugs inform the others, on a screen whose errors have known correlations."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from gpuforest.io import read_responses
from gpuforest.study import Panel, evaluate, explain_prediction, prioritize, recalibrate, suggest
from gpuforest.study.model.new_samples.correlations import Correlations

DRUGS = ["hub", "b", "c", "d", "e", "twin", "twin_2", "loner"]
LOADINGS = np.array([0.95, 0.8, 0.8, -0.8, 0.7, 0.7, 0.7, 0])
THREE = ["hub", "b", "c"]


@pytest.fixture(scope="module")
def world():
    """Each response is a gene plus an error of size 1, and the errors share one factor."""
    random, ids = np.random.default_rng(0), [f"s{row:04}" for row in range(1500)]
    X = pd.DataFrame(random.normal(size=(1500, 8)), ids, [f"g{column}" for column in range(8)])
    errors = random.normal(size=(1500, 1)) * LOADINGS + random.normal(size=(1500, 8)) * np.sqrt(1 - LOADINGS**2)
    y = pd.DataFrame(X.to_numpy() + errors, ids, DRUGS)
    y.attrs["compounds"] = {"twin_2": "twin"}
    return X, y


@pytest.fixture(scope="module")
def model(world, fit):
    X, y = world
    return fit(X[:500], y.mask(np.random.default_rng(1).random(y.shape) < 0.1), measure="ln_ic50", threshold=-0.5)


@pytest.fixture
def X(world):
    return world[0][500:]


@pytest.fixture
def y(world):
    return world[1][500:]


def scored(answers, y, drugs=("d", "e", "twin")):
    rows = answers.join(y.stack().rename("truth"), on=["sample", "drug"])
    rows = rows[rows["drug"].isin(drugs) & rows["truth"].notna() & ~rows["flags"].str.contains("measured")]
    works, said = rows["truth"] < rows["threshold"], rows["probability"]
    return pd.Series(
        {
            "error": np.sqrt(((rows["truth"] - rows["prediction"]) ** 2).mean()),
            "coverage": rows["truth"].between(rows["lower"], rows["upper"]).mean(),
            "width": (rows["upper"] - rows["lower"]).mean(),
            "miscalibration": (works - said).groupby(said // 0.2).sum().abs().sum() / len(rows),
        }
    )


def test_conditioning_is_that_of_a_normal_distribution_with_any_gaps():
    random, drugs = np.random.default_rng(0), pd.Index(DRUGS)
    correlations = Correlations(drugs, random.integers(-60, 60, (8, 3)), np.full(8, 10**9))
    errors = np.where(random.random((20, 5)) < 0.4, np.nan, random.uniform(-0.4, 0.4, (20, 5)))
    weighed, matrix = correlations.weigh(drugs[:5], errors, np.zeros((20, 5))), correlations.matrix(drugs)
    for own, mean, variance in zip(errors, *correlations.condition(drugs[:5], weighed, drugs[5:]), strict=True):
        known = np.flatnonzero(~np.isnan(own))
        slopes = np.linalg.solve(matrix[np.ix_(known, known)], matrix[known, 5:])
        assert_allclose(mean, own[known] @ slopes, atol=1e-9)
        assert_allclose(variance, 1 - (slopes * matrix[known, 5:]).sum(axis=0), atol=1e-6)


@pytest.mark.parametrize("side", [1, -1])
def test_a_bound_has_the_effect_of_a_truncated_normal(side):
    drugs = pd.Index(["a", "b"])
    correlations = Correlations(drugs, np.array([[100], [90]]), np.full(2, 10**9))
    weighed, r = correlations.weigh(drugs[:1], np.array([[0.5]]), np.array([[side]])), 100 * 90 / 127**2
    mean, variance = stats.truncnorm.stats(*((0.5, np.inf) if side > 0 else (-np.inf, 0.5)))
    found = np.ravel(correlations.condition(drugs[:1], weighed, drugs[1:]))
    assert_allclose(found, [r * mean, 1 - r**2 * (1 - variance)], atol=1e-6)


def test_the_correlations_are_found_through_gaps_and_none_are_made_up(model):
    expected = np.outer(LOADINGS, LOADINGS) + np.diag(1 - LOADINGS**2)
    assert_allclose(model.correlations.matrix(pd.Index(DRUGS)), expected, atol=0.13)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1500)))
    found = Correlations.of(noise)
    assert np.abs(found.matrix(found.drugs) - np.eye(1500)).mean() < 0.02
    assert found.steps.nbytes <= 3 * 1500


def test_measurements_from_the_same_screen_narrow_the_intervals_as_far_as_is_right(model, X, y):
    usual, found = (scored(model.predict(X, measured=own), y) for own in (None, y[THREE]))
    assert found["error"] < 0.75 * usual["error"] and found["width"] < 0.76 * usual["width"]
    assert found["coverage"] == pytest.approx(0.9, abs=0.02)
    assert found["miscalibration"] < 0.03


@pytest.mark.parametrize("size", [1000, 8])
@pytest.mark.parametrize("elsewhere", [lambda y: y - [2, 1, 1.5], lambda y: 1.5 * y[::-1].set_axis(y.index)])
def test_measurements_from_another_screen_narrow_nothing_and_do_no_harm(model, X, y, elsewhere, size, caplog):
    theirs, parts = elsewhere(y[THREE]), [X[start : start + size] for start in range(0, min(1000, 30 * size), size)]
    answers = pd.concat(model.predict(own, measured=theirs.loc[own.index]) for own in parts)
    usual, found = scored(model.predict(pd.concat(parts)), y), scored(answers, y)
    assert found["width"] >= 0.995 * usual["width"]
    assert found["coverage"] > usual["coverage"] - 0.025 and found["error"] < 1.06 * usual["error"]
    assert "count only in part" in caplog.text


def test_vouching_does_not_outweigh_a_table_that_speaks_against_it(model, X, y):
    answers = [model.predict(X, measured=y[THREE] - 1, same_screen=own) for own in (False, True)]
    pd.testing.assert_frame_equal(*answers)


def test_an_answer_depends_on_the_other_rows_only_through_the_verdict(model, X, y):
    def first(count, **options):
        return model.predict(X[:count], measured=y[THREE][:count], **options)[:8]

    pd.testing.assert_frame_equal(first(1), first(9), check_exact=True)
    pd.testing.assert_frame_equal(first(1, same_screen=True), first(1000), check_exact=True)


def test_under_twenty_patients_never_show_their_screen(model, X, y, caplog):
    with caplog.at_level(logging.INFO, "gpuforest.io"):
        for count in 19, 60:
            model.predict(X[:count], measured=y.drop(columns="e")[:count])
    assert "in part" in caplog.messages[0] and "19 new patients do not show" in caplog.messages[0]
    assert "in full: those of 60 new patients together look like" in caplog.messages[1]


@pytest.mark.parametrize("same_screen", [False, True])
def test_a_patients_replicates_are_not_taken_for_a_screen_with_an_offset(model, X, y, same_screen):
    measured = model.predict(X[:12]).pivot(index="sample", columns="drug", values="prediction")[["hub", "b"]] - 2
    options = {"same_screen": same_screen, "samples": pd.DataFrame({"patient": "p"}, measured.index)}
    alone, together = (model.predict(X[:count], measured=measured[:count], **options) for count in (1, 12))
    pd.testing.assert_frame_equal(alone, together[:8])


def test_a_lowest_dose_above_the_threshold_leaves_the_class_open(model, X, tmp_path):
    (tmp_path / "few.csv").write_text("sample,HUB,b\ns0500,<1.5,<-0.5\n")
    measured = read_responses(tmp_path / "few.csv", "ln_ic50")
    rows = prioritize(model, X[:1], measured=measured, every_drug=True).set_index("drug")
    usual, hub = model.predict(X[:1]).set_index("drug").loc["hub"], rows.loc["hub"]
    assert hub["set"] == "resistant|sensitive" and hub["upper"] == 1.5
    expected = stats.truncnorm.cdf(-0.5 - usual["prediction"], -np.inf, 1.5 - usual["prediction"])
    assert hub["probability"] == pytest.approx(expected, abs=0.1)
    assert rows.loc["b", ["set", "probability"]].tolist() == ["sensitive", 1]
    assert rows.loc["c", "from_measured"] < 0


def test_one_wild_measurement_is_outvoted(model, X, y):
    slips = pd.DataFrame(0.0, X.index, THREE)
    slips.iloc[::10, 1] = np.resize([8, -8], 100)
    clean, wild = (scored(model.predict(X, measured=y[THREE] + own), y[::10]) for own in (0, slips))
    assert wild["error"] < 1.1 * clean["error"] and wild["coverage"] >= clean["coverage"]


def test_rows_are_marked_and_agree_with_themselves_and_the_rest_stay_as_usual(model, X, y):
    measured = y[[*THREE, "twin_2"]][:600]
    answers, usual = model.predict(X, measured=measured), model.predict(X)
    is_told = answers["sample"].isin(measured.index)
    pd.testing.assert_frame_equal(answers[~is_told][usual.columns], usual[~is_told], check_exact=True)
    assert_allclose(answers["prediction"] - answers["from_measured"], usual["prediction"], atol=1e-9)
    flags = answers[is_told].groupby("drug")["flags"].agg(lambda own: own.str.extract(r"(\w*measured)")[0].mode().max())
    assert flags.dropna().to_dict() == dict.fromkeys(measured, "measured") | {"twin": "compound_measured"}
    assert_allclose(answers[is_told].query("drug == 'hub'")[["prediction", "lower", "upper"]], measured[["hub"] * 3])
    is_sensitive = answers["class"] == "sensitive"
    assert is_sensitive.equals(answers["probability"] >= 0.5)
    assert is_sensitive.equals(answers["prediction"] < answers["threshold"])
    assert answers["prediction"].between(answers["lower"], answers["upper"]).all()
    assert all(call in own for call, own in zip(answers["class"], answers["set"], strict=True))
    listed = prioritize(model, X[:600], measured=measured).query("drug in ('twin', 'twin_2')")
    assert list(listed["sample"]) == list(measured.index[measured["twin_2"] < -0.5])


def test_bounds_are_not_taken_for_values_and_are_never_sensitive(model, X, y):
    capped = y[THREE].clip(upper=-0.7)
    answers = model.predict(X, measured=capped)
    found, usual = scored(answers, y), scored(model.predict(X), y)
    assert found["error"] < 0.93 * usual["error"] and found["miscalibration"] < 0.03
    assert found["coverage"] == pytest.approx(0.9, abs=0.02)
    at_top = answers.query("drug == 'hub' and prediction == -0.7")
    assert len(at_top) > 500 and (at_top["probability"] == 0).all() and (at_top["class"] == "resistant").all()
    assert (at_top["threshold"] == -0.7).all() and (at_top["upper"] > 2).all()


@pytest.mark.parametrize(("count", "drugs"), [(1, THREE), (1, ["hub"]), (200, THREE)])
def test_nanomolar_for_micromolar_is_refused(model, X, y, count, drugs):
    with pytest.raises(ValueError, match="do not look like the model's measure"):
        model.predict(X[:count], measured=y[drugs][:count] + np.log(1000))


def test_a_few_plain_ic50s_for_logarithms_are_refused_and_one_far_value_is_named(model, X, caplog):
    usual = model.predict(X[:1]).pivot(index="sample", columns="drug", values="prediction")
    with pytest.raises(ValueError, match="look like IC50s, not their logarithms"):
        model.predict(X[:1], measured=np.exp(usual[THREE] + 0.5).assign(hub=12))
    model.predict(X[:1], measured=usual[THREE] - [0, 6, 0])
    assert "Check the unit of 'b'" in caplog.text


def test_fractions_for_percentages_are_refused(fit, features, responses, screen, new):
    panel = fit(features, 100 * responses, measure="auc", threshold=50, trees=3)
    with pytest.raises(ValueError, match="look like fractions"):
        panel.predict(new[:1], measured=screen.responses[300:301].fillna(0.5))


def test_high_is_sensitive_mirrors_low(world, fit, X, y):
    low, high = (
        fit(
            world[0][:200], sign * world[1], measure=measure, threshold=sign * -0.5, method="morgoth", trees=10
        ).predict(X, measured=sign * y[THREE], same_screen=True)
        for measure, sign in (("low", 1), ("high", -1))
    )
    assert_allclose(high[["prediction", "upper", "from_measured"]], -low[["prediction", "lower", "from_measured"]])
    assert scored(low, y)["coverage"] > 0.85


def test_measured_drugs_are_never_scored(model, X, y):
    study = evaluate(model, X[:200], y, measured=y[[*THREE, "twin"]].rename(columns={"twin": "twin_2"})[:200])
    assert set(study.metrics["drug"]) == {"d", "e", "loner"}
    with pytest.raises(ValueError, match="nothing to score: a drug that --measured has"):
        evaluate(model, X[:200], y, measured=y[:200])


def test_seen_samples_stay_flagged_and_prove_nothing(model, world, caplog):
    answers = model.predict(world[0][:100], measured=world[1][THREE][:100])
    assert answers["flags"].str.contains("seen_in_fitting").mean() > 0.8
    assert "2 new patients do not show" in caplog.text


def test_an_explanation_has_a_part_for_each_measurement(model, X, y):
    found = explain_prediction(model, X, "s0500", "d", measured=y[THREE])
    parts = found.contributions.set_index("feature")
    assert found.baseline + parts["contribution"].sum() == pytest.approx(found.answer["prediction"])
    told = parts.loc[[f"measured: {drug}" for drug in THREE]]
    assert list(told["value"]) == list(y.loc["s0500", THREE])
    usual = model.predict(X[:1]).set_index("drug")["prediction"]
    assert told["contribution"].sum() == pytest.approx(found.answer["prediction"] - usual["d"])


def test_suggest_names_the_hub_first_and_foresees_the_gain(model, X, y):
    table = suggest(model, 6)
    assert table["drug"].iloc[0] == "hub" and table["drug"].str.startswith("twin").sum() <= 1
    (first,) = suggest(model, 1).itertuples()
    usual, found = (model.predict(X, measured=own, same_screen=own is not None) for own in (None, y[["hub"]]))
    before, after = (
        own.pivot(index="sample", columns="drug", values="prediction").corrwith(y).drop("hub").mean()
        for own in (usual, found)
    )
    assert first.gain == pytest.approx(after - before, rel=0.25)
    assert suggest(model, 1, drugs=["loner", "b"])["drug"].item() == "b"
    with pytest.raises(ValueError, match="from 1 to 6 drugs, but not 7"):
        suggest(model, 7)


def test_a_study_chooses_its_drugs_without_the_test_samples(world, run):
    X, y = world[0][:400], world[1][:400]
    split, options = pd.Series(["train"] * 250 + ["test"] * 150, X.index), {"measure": "low", "method": "auto"}
    misleading = y.assign(loner=y["loner"].where(split == "train", y["d"]))
    plain, study = (run(X, misleading, split=split, suggested=count, **options) for count in (0, 1))
    assert set(plain.metrics["drug"]) - set(study.metrics["drug"]) == {"hub"}
    before, after = (own.metrics.set_index("drug")["pcc"] for own in (plain, study))
    assert (after - before)[["b", "c", "d"]].min() > 0.08
    assert f"from {before[after.index].mean():.3f} to {after.mean():.3f}" in study.notes[-1]


def test_known_correlations_are_kept_unless_the_laboratorys_errors_differ():
    random = np.random.default_rng(0)
    known = Correlations(pd.RangeIndex(60), random.integers(-55, 55, (60, 8)), np.full(60, 900))
    same = pd.DataFrame(random.multivariate_normal(np.zeros(60), known.matrix(known.drugs), 40))
    other = same.sample(frac=1, axis=1, random_state=0).set_axis(same.columns, axis=1)
    assert (Correlations.of(same).or_likelier(known, same).steps == known.steps).all()
    assert (own := Correlations.of(other)).or_likelier(known, other) is own
    density = stats.multivariate_normal(cov=known.matrix(known.drugs)).logpdf(same).sum()
    assert known.log_likelihood(same) == pytest.approx(density + same.size * np.log(2 * np.pi) / 2)


def test_a_model_without_correlations_says_so_and_learns_them_in_recalibrating(model, X, y, tmp_path, caplog):
    old = replace(model, correlations=None)
    with pytest.raises(ValueError, match="Fit it again, or recalibrate"):
        old.predict(X, measured=y[THREE])
    recalibrate(old, X[:200], y + 1).save(tmp_path / "ours.gpf")
    ours = Panel.load(tmp_path / "ours.gpf")
    usual, found = (scored(ours.predict(X[200:], measured=own), y + 1) for own in (None, y[THREE][200:] + 1))
    assert found["width"] < 0.8 * usual["width"] and found["coverage"] == pytest.approx(0.9, abs=0.03)
    with caplog.at_level(logging.INFO, "gpuforest.io"):
        ours.predict(X[-1:], measured=y[THREE][-1:] + 1)
    assert "count in full" in caplog.messages[-1]
