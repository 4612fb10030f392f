import numpy as np
import pandas as pd
import pytest

from gpuforest.study import evaluate


def table(values):
    return pd.DataFrame(values, [f"s{row:04}" for row in range(len(values))]).add_prefix("g")


def programmes(random, n_samples, n_genes):
    """Features that follow five hidden programmes, and those."""
    hidden = random.normal(size=(n_samples, 5))
    return table(hidden @ random.normal(size=(5, n_genes)) / 2 + random.normal(size=(n_samples, n_genes))), hidden


def test_the_last_bits_of_blas_change_nothing(fit, features, responses, new, monkeypatch):
    expected, eigh = fit(features, responses).predict(new), np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda gram: eigh(gram * (1 + 1e-15 * np.cos(gram))))
    pd.testing.assert_frame_equal(fit(features, responses).predict(new), expected, check_exact=True)


@pytest.mark.parametrize(
    ("signal", "shares"),
    [
        (lambda Z: Z.sum(axis=1) / 4, (1 / 3, 0.5)),
        (lambda Z: 2.0 * ((Z.iloc[:, 0] > 0) & (Z.iloc[:, 1] > 0)), (0.8, 1)),
        (lambda Z: 2.0 * (Z.iloc[:, 9].abs() < 0.7), (0.8, 1)),
    ],
    ids=["line", "step", "band"],
)
def test_the_blend_follows_the_signal_and_holds_its_own(fit, screen, signal, shares):
    X = screen.features
    y = (signal(X - X.mean()) + np.random.default_rng(0).normal(0, 0.3, len(X))).to_frame("drug")
    auto, morgoth = (fit(X[:500], y, measure="low", threshold="pam", method=name) for name in ("auto", "morgoth"))
    assert shares[0] <= auto.models["drug"].predictor.forest_share <= shares[1]
    assert evaluate(auto, X, y).metrics["pcc"][0] > evaluate(morgoth, X, y).metrics["pcc"][0] - 0.01


def test_a_wild_gene_gives_no_wild_prediction(panel, new, responses):
    model = panel.models["Alphanib"]
    new.iloc[:2, new.columns.get_loc(model.importances.index[0])] = [1e9, -1e9]
    assert model.predict(new)["prediction"].between(responses["Alphanib"].min(), responses["Alphanib"].max()).all()


def test_a_sure_set_agrees_with_the_call(fit, screen):
    drug = screen.responses[["Alphanib"]]
    answers = fit(screen.features[:500], drug, threshold=drug["Alphanib"].quantile(0.1)).predict(screen.features[500:])
    sure = answers[answers["set"].isin(["sensitive", "resistant"])]
    assert set(sure["set"]) == {"sensitive", "resistant"}
    assert (sure["set"] == sure["class"]).all()


@pytest.mark.parametrize("n_samples", [60, 240], ids=["own folds", "shared folds"])
def test_a_patients_responses_have_no_part_in_their_held_out_predictions(fit, features, responses, n_samples):
    features, y = features[:n_samples], responses[["Alphanib"]][:n_samples].copy()
    samples, own = pd.DataFrame({"patient": np.arange(n_samples) // 2}, features.index), y.index[:2]

    def held_out():
        model = fit(features, y, samples=samples).models["Alphanib"]
        assert model.calibration_samples == model.training_samples == list(y.dropna().index)
        return model, pd.Series(model.records.held_out, model.calibration_samples)

    model, before = held_out()
    assert model.pcc == pytest.approx(before.corr(y["Alphanib"]))
    y.loc[own] = [[4.0], [-1.5]]
    after = held_out()[1]
    assert after[own].equals(before[own])
    assert (after != before).mean() > 0.5


def test_the_basis_that_a_batch_of_drugs_shares_changes_no_prediction(fit, features, responses, new):
    y = responses["Alphanib"].fillna(0.5)[:240]
    batch = pd.DataFrame({f"drug {number}": y.drop(y.index[number]) for number in range(8)}).reindex(features.index)
    together, alone = (fit(features, own, drugs="drug 0").predict(new) for own in (batch, batch[["drug 0"]]))
    pd.testing.assert_frame_equal(together, alone, check_exact=True)


def test_a_second_copy_of_each_patients_sample_costs_no_accuracy_and_fakes_none(fit):
    random = np.random.default_rng(0)
    X, hidden = programmes(random, 650, 300)
    y = table(hidden[:, :4] + random.normal(size=(650, 4))).set_axis(list("abcd"), axis=1)
    twice = [pd.concat([own[:150], own[:150].rename(lambda name: f"{name}b")]) for own in (X, y)]
    samples = pd.DataFrame({"patient": np.tile(np.arange(150), 2)}, twice[0].index)
    options = {"measure": "low", "threshold": 0, "trees": 40}
    once, doubled = fit(X[:150], y, **options), fit(*twice, samples=samples, **options)
    single, double = (evaluate(own, X[150:], y).metrics[["pcc", "coverage"]].mean() for own in (once, doubled))
    assert double["pcc"] > single["pcc"] - 0.01
    assert double["coverage"] == pytest.approx(0.9, abs=0.03)
    assert np.mean([model.pcc for model in doubled.models.values()]) == pytest.approx(double["pcc"], abs=0.07)
    widths = [np.mean([np.ptp(model.pcc_interval) for model in own.models.values()]) for own in (once, doubled)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_a_small_screens_intervals_and_scores_keep_their_promises(fit):
    random, n_drugs = np.random.default_rng(0), 40
    X, hidden = programmes(random, 600, 100)
    y = table(hidden @ random.normal(size=(5, n_drugs)) / 2 + random.normal(size=(600, n_drugs))).add_prefix("drug ")
    is_known = random.permuted(np.tile(np.arange(400)[:, None] < 30, n_drugs), axis=0)
    panel = fit(X[:400], y[:400].where(is_known), measure="low", threshold=0, trees=8)
    found = evaluate(panel, X[400:], y).metrics.set_index("drug")
    assert 0.88 < found["coverage"].mean() < 0.94
    lower, upper = np.transpose([panel.models[drug].pcc_interval for drug in found.index])
    assert found["pcc"].between(lower, upper).mean() > 0.85


def test_one_strong_biomarker_does_not_make_up_for_all_the_other_genes(fit):
    random = np.random.default_rng(0)
    programme = random.normal(size=(300, 1))
    X = pd.DataFrame(programme + random.normal(size=(300, 400)), [f"s{row}" for row in range(300)]).add_prefix("g")
    X["marker"] = random.normal(size=300)
    y = (X["marker"] + programme[:, 0] + random.normal(0, 0.3, 300)).to_frame("drug")
    model = fit(X[:290], y, measure="low", threshold=0).models["drug"]
    new = X[290:].copy()
    new.iloc[:5, :360], new.iloc[5:, :20] = np.nan, np.nan
    assert model.predictor.lone_shares().max() > 0.9
    assert list(model.predict(new)["prediction"].isna()) == [True] * 5 + [False] * 5
