import numpy as np
import pytest

from gpuforest.study import prioritize

SCORES = ["true_class", "mondrian", "summation"]


@pytest.fixture
def extremes(responses):
    """Drugs with one class, and with three samples of the other."""
    always = responses["Omnicidin"].dropna()
    nearly = always.mask(always.rank(ascending=False, method="first") <= 3, 0.6)
    return always.to_frame("always").assign(never=1 - always, nearly_always=nearly, nearly_never=1 - nearly)


@pytest.mark.parametrize("method", ["morgoth", "sauron_rf"])
@pytest.mark.parametrize("score", SCORES)
def test_drugs_with_one_class_or_nearly_are_flagged_and_sound(fit, features, extremes, new, score, method):
    answers = dict(list(fit(features, extremes, score=score, method=method).predict(new).groupby("drug")))
    for drug, call in ("always", "sensitive"), ("never", "resistant"):
        assert set(answers[drug]["class"]) == {call}
        assert answers[drug]["flags"].str.contains("one_class").all()
        assert answers[drug]["set"].str.contains(call).all()
        nearly = answers[f"nearly_{drug}"]
        assert nearly["flags"].str.contains("rare_class").all()
        assert (nearly["class"] == call).mean() > 0.97
        assert nearly["set"].isin({"sensitive", "resistant"} - {call}).mean() < 0.03
    assert (answers["always"]["upper"] < 0.5).all()
    assert (answers["never"]["lower"] > 0.5).all()


@pytest.mark.parametrize("score", SCORES)
def test_a_drug_that_always_works_is_listed_but_never_as_certain(fit, features, extremes, new, score):
    ranked = prioritize(fit(features, extremes[["always", "never"]], score=score), new)
    assert list(ranked["drug"]) == ["always"] * len(new)
    assert ranked["probability"].between(0.98, 1, inclusive="neither").all()
    assert set(ranked["set"]) == {"sensitive" if score == "true_class" else "resistant|sensitive"}


def test_a_few_odd_samples_do_not_drag_the_predictions(fit, features, responses, new):
    typical = responses[["Omnicidin"]].dropna()
    typical.iloc[:3] = 0.9
    predictions = fit(features, typical).predict(new)["prediction"]
    assert predictions.mean() == pytest.approx(typical["Omnicidin"].mean(), abs=0.015)


def test_a_small_class_is_weighted_up_and_found(fit, screen):
    drug = screen.responses[["Alphanib"]].dropna()
    threshold = drug["Alphanib"].quantile(0.12)
    model = fit(screen.features[:500], drug, threshold=threshold, calls="balanced").models["Alphanib"]
    answers = model.predict(screen.features[500:]).join(drug)
    assert (answers.loc[answers["Alphanib"] < threshold, "class"] == "sensitive").mean() > 0.6


def test_constant_responses_give_that_constant(fit, features, responses, new):
    panel = fit(features, responses.assign(flat=0.9), drugs=["flat"])
    answers = panel.predict(new)
    np.testing.assert_allclose(answers[["prediction", "lower", "upper"]], 0.9)
    assert ((answers["lower"] <= 0.9) & (answers["upper"] >= 0.9)).all()
    assert answers["flags"].str.startswith("one_class|constant_model|no_skill").all()
    assert np.isnan(panel.models["flat"].pcc)
    assert panel.models["flat"].mcc == 0


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("alpha", [0.1, 0.3])
def test_new_samples_are_covered_at_the_promised_rate(fit, screen, score, alpha):
    known, new = screen.features[:500], screen.features[500:]
    answers = fit(known, screen.responses.iloc[:500, :3], alpha=alpha, score=score).predict(new)
    answers["truth"] = [screen.responses.at[row.sample, row.drug] for row in answers.itertuples()]
    answers = answers.dropna()
    assert answers["truth"].between(answers["lower"], answers["upper"]).mean() == pytest.approx(1 - alpha, abs=0.07)
    in_set = np.where(
        answers["truth"] < 0.5, *(answers["set"].str.contains(word) for word in ("sensitive", "resistant"))
    )
    assert in_set.mean() > 1 - alpha - 0.07


def test_a_sample_without_its_important_genes_gets_no_prediction(panel, new):
    model = panel.models["Alphanib"]
    new = new[:4].copy()
    new.loc[new.index[1], model.importances.index[-1]] = np.nan
    new.loc[new.index[2], model.importances.index[:2]] = np.nan
    new.iloc[3] = np.nan
    answers = model.predict(new)
    assert list(answers["flags"]) == ["", "missing_genes"] + 2 * ["missing_genes|not_predicted"]
    assert list(answers.drop(columns="flags").isna().sum(axis=1)) == [0, 0, 6, 6]


def test_gaps_as_common_as_in_training_are_predicted_and_covered(fit, screen):
    holey = screen.features.mask(np.random.default_rng(0).random(screen.features.shape) < 0.3)
    model = fit(holey[:500], screen.responses[:500], drugs=["Alphanib"]).models["Alphanib"]
    answers = model.predict(holey[500:]).join(screen.responses["Alphanib"])
    assert answers["prediction"].notna().mean() > 0.9
    answers = answers.dropna()
    assert answers["Alphanib"].between(answers["lower"], answers["upper"]).mean() > 0.82
