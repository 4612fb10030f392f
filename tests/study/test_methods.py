import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import matthews_corrcoef
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from gpuforest import presets
from gpuforest.engine.placement.scheduling import BatchLimits
from gpuforest.io import DoseResponses
from gpuforest.pharma.mrmr import select_mrmr
from gpuforest.study import Panel, evaluate
from gpuforest.study.data.features import Features
from gpuforest.study.data.screen import gather_screen
from gpuforest.study.data.settings import Settings
from gpuforest.study.data.splits import split_for_fitting
from gpuforest.study.methods import NAMES, method_named


@pytest.mark.parametrize("method", NAMES)
def test_every_method_fits_saves_learns_and_covers(fit, features, needs, new, screen, method, tmp_path):
    responses, extra = needs(method)
    panel = fit(features, responses, method=method, genes=12, **extra)
    panel.save(tmp_path / "model.gpf")
    loaded = Panel.load(tmp_path / "model.gpf")
    pd.testing.assert_frame_equal(loaded.predict(new), panel.predict(new), check_exact=True)
    pd.testing.assert_frame_equal(Panel.load(tmp_path / "model.gpf", records=False).predict(new), panel.predict(new))
    assert len({id(model.forest) for model in loaded.models.values()}) == (1 if method_named(method).is_shared else 4)

    scores = evaluate(loaded, new, screen.responses).metrics.set_index("drug").drop("Omnicidin")
    assert scores["pcc"].min() > 0.35
    assert scores["coverage"].mean() == pytest.approx(0.9, abs=0.06)
    assert scores["set_coverage"].mean() > 0.84


@pytest.mark.parametrize("method", NAMES)
def test_a_test_samples_responses_change_no_prediction(run, features, needs, method):
    responses, extra = needs(method)
    options = {"method": method, "trees": 5, "grid": {"genes": [3, 5]}, "drugs": ["Alphanib", "Betamab"], **extra}
    before = run(features, responses, **options).predictions
    tested = before["sample"].unique()
    if method == "functional_rf":
        responses.points.loc[responses.points["sample"].isin(tested), "response"] = 0.01
    else:
        responses.loc[tested], responses.loc[tested[::2]] = 0.01, np.nan
    after = run(features, responses, **options).predictions
    told = ["truth", "true_class", "true_percentile"]
    for table in before, after:  # a study judges skill on its test samples
        table["flags"] = table["flags"].str.replace(r"\|?no_skill", "", regex=True).str.strip("|")
    assert not before["truth"].equals(after["truth"])
    pd.testing.assert_frame_equal(after.drop(columns=told), before.drop(columns=told), check_exact=True)


@pytest.mark.parametrize("method", NAMES)
def test_a_calibration_samples_responses_change_nothing_that_they_calibrate(fit, features, needs, new, method):
    responses, extra = needs(method)
    options = {"method": method, "trees": 3, "threshold": "pam", "calibration": "split", **extra}
    before = fit(features, responses, **options)
    for drug, model in before.models.items():
        if method == "functional_rf":
            points = responses.points
            points.loc[points["sample"].isin(model.calibration_samples) & (points["drug"] == drug), "response"] = 0.01
        else:
            responses.loc[model.calibration_samples, drug] = 0.01
    after, unseen = fit(features, responses, **options), Features(new.to_numpy(), new.index, new.columns)
    for drug, model in before.models.items():
        np.testing.assert_equal(*(own.predictor.estimate(unseen, 0.1) for own in (model, after.models[drug])))


@pytest.mark.parametrize("method", ["mharf", "multi_drug"])
def test_a_shared_model_has_each_drugs_own_threshold_and_calibration_samples(fit, features, needs, method):
    responses, extra = needs(method)
    responses.iloc[::2, 0] = np.nan
    options = {"measure": "low", "threshold": "pam", "trees": 3, "calibration": "split"}
    shared, alone = fit(features, responses, method=method, **options, **extra), fit(features, responses, **options)
    trained = {sample for model in shared.models.values() for sample in model.training_samples}
    for drug, model in shared.models.items():
        assert model.threshold == alone.models[drug].threshold
        assert model.calibration_samples == alone.models[drug].calibration_samples
        assert trained.isdisjoint(model.calibration_samples)


@pytest.mark.parametrize("method", NAMES)
def test_a_high_measure_mirrors_a_low_one_in_three_classes(run, features, needs, method):
    responses, extra = needs(method)
    options = {"method": method, "trees": 3, "drugs": ["Alphanib", "Betamab"], **extra}
    if method == "functional_rf":
        negated = DoseResponses(responses.points.assign(response=-responses.points["response"]))
    else:
        negated = -responses
    low = run(features, responses, measure="low", threshold=[0.3, 0.6], **options)
    high = run(features, negated, measure="high", threshold=[-0.3, -0.6], **options)
    np.testing.assert_array_equal(high.predictions[["prediction", "lower"]], -low.predictions[["prediction", "upper"]])
    bounds = ["threshold", "resistant_threshold"]
    pd.testing.assert_frame_equal(high.metrics, low.metrics.assign(**-low.metrics[bounds]))
    pd.testing.assert_frame_equal(high.ranking_metrics, low.ranking_metrics)


def test_tuning_equals_fitting_each_fold_alone(fit, features, responses):
    y = responses["Alphanib"].dropna()
    grid = {"class_share": [0.0, 1.0], "genes": [2, 5]}
    model = fit(features, responses, drugs=["Alphanib"], method="morgoth", grid=grid, trees=10).models["Alphanib"]
    screen = gather_screen(features, responses, Settings("viability").response)
    places = split_for_fitting(screen, Settings("viability"), None).order.places
    folds = places[screen.features.ids.get_indexer(model.training_samples)].argsort().argsort() % 5
    X, y = features.loc[model.training_samples].to_numpy(), y[model.training_samples].to_numpy()

    def score(share, count, held):
        genes = select_mrmr(X[~held], y[~held], count)
        forest = presets.morgoth(thresholds=[0.5], class_share=share, n_estimators=10, random_state=0)
        forest.fit(X[~held][:, genes], y[~held])
        calls, values = forest.predict_class(X[held][:, genes]), forest.predict(X[held][:, genes])
        return np.corrcoef(y[held], values)[0, 1] + matthews_corrcoef(y[held] < 0.5, calls)

    expected = {
        (share, count): np.mean([score(share, count, folds == fold) for fold in range(5)])
        for share in grid["class_share"]
        for count in grid["genes"]
    }
    assert dict(model.tuning) == pytest.approx({f"class_share={s}, genes={g}": v for (s, g), v in expected.items()})
    assert (model.forest.class_share, len(model.genes)) == max(expected, key=expected.get)


def test_a_forest_on_all_genes_reads_them_in_mrmrs_order(fit, features, responses):
    model = fit(features, responses, drugs=["Alphanib"], method="morgoth", genes=50, trees=1).models["Alphanib"]
    order = select_mrmr(features.loc[model.training_samples], model.training_responses, 50)
    assert model.genes == list(features.columns[order])


def test_batches_and_threads_change_nothing(run, features, responses, monkeypatch):
    together = run(features, responses, tune=True, trees=5, n_jobs=1)
    monkeypatch.setattr("gpuforest.engine.placement.scheduling._LIMITS", {"cpu": BatchLimits(1, 1)})
    apart = run(features, responses, tune=True, trees=5, n_jobs=3)
    assert len(apart.tuning) == 4 * 5
    for name in "predictions", "tuning", "genes":
        pd.testing.assert_frame_equal(getattr(apart, name), getattr(together, name), check_exact=True)


def test_a_comparator_is_fitted_as_scikit_learn_would(run, features, responses):
    split = pd.Series(np.repeat(["train", "calibration", "test"], 100), features.index)
    found = run(features, responses, method=[], comparators={"line": LinearRegression()}, split=split, genes=30)
    found, y = found.predictions.query("drug == 'Betamab'"), responses["Betamab"]
    train, aside = y[:100].dropna(), y[100:200].dropna()
    line = LinearRegression().fit(features.loc[train.index], train)
    errors = np.sort(np.abs(aside - line.predict(features.loc[aside.index])))
    np.testing.assert_allclose(found["prediction"], line.predict(features[200:]))
    upper = found["prediction"] + errors[int(np.ceil(0.9 * (len(errors) + 1))) - 1]
    np.testing.assert_allclose(found["upper"], upper.clip(upper=found["prediction"].clip(1)))


def test_classifiers_and_unseeded_comparators_run_and_repeat(run, features, responses):
    comparators = {"logit": LogisticRegression(max_iter=500), "svm": LinearSVC(), "extra": ExtraTreesRegressor(5)}
    first, second = (run(features, responses, comparators=comparators, threshold=0.5) for _ in range(2))
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    assert first.metrics.query("drug == 'Alphanib'")["mcc"].min() > 0.3
    assert set(first.predictions.query("drug == 'Omnicidin'")["class"]) == {"sensitive"}
    assert comparators["extra"].random_state is None


def test_a_comparator_learns_the_responses_as_they_were_given(run, features, responses):
    split = pd.Series(np.repeat(["train", "calibration", "test"], 100), features.index)
    options = {"method": [], "comparators": {"counts": PoissonRegressor()}, "split": split, "genes": 30}
    found = run(features, responses[["Betamab"]], measure="high", **options).predictions
    y = responses["Betamab"][:100].dropna()
    expected = PoissonRegressor().fit(features.loc[y.index], y).predict(features[200:])
    np.testing.assert_allclose(found["prediction"], expected)


def test_a_grid_of_pipeline_steps_gives_each_fit_its_own(run, features, responses):
    steps = [Ridge(1.0), Ridge(1e4)]
    by_step, by_number = (
        run(features, responses, method=[], comparators={"ridge": Pipeline([("last", Ridge())])}, grid=grid)
        for grid in ({"last": steps}, {"last__alpha": [1.0, 1e4]})
    )
    pd.testing.assert_frame_equal(by_step.predictions, by_number.predictions)
    assert not hasattr(steps[0], "coef_")


def test_a_permuted_method_is_scored_against_the_real_baselines(run, features, responses, tissues, smiles):
    options = {"method": ["morgoth", "multi_drug"], "smiles": smiles, "samples": tissues, "trees": 3}
    found = run(features, responses, permute="responses", **options).predictions
    baselines = found.groupby(["sample", "drug"])[["drug_mean", "tissue_mean", "true_percentile"]]
    assert baselines.nunique().max(axis=None) == 1


def test_each_drug_is_shuffled_in_its_own_way(run, features, responses):
    twins = responses[["Alphanib"]].assign(copy=responses["Alphanib"])
    pcc = run(features, twins, permute=["responses", "features"], trees=3).metrics.groupby("method")["pcc"]
    assert pcc.nunique().tolist() == [1, 2, 2]


def test_a_multi_drug_model_tells_two_screens_of_a_compound_apart(fit, features, responses, smiles, new):
    screens = responses.assign(Alphanib=responses["Alphanib"] / 2, Alphanib_2=responses["Alphanib"] / 2 + 0.5)
    predicted = fit(features, screens, method="multi_drug", smiles=smiles).predict(new).groupby("drug")["prediction"]
    assert predicted.mean()["Alphanib_2"] > predicted.mean()["Alphanib"] + 0.15


def test_curves_keep_their_compounds(fit, features, curves):
    curves.points.attrs["compounds"] = {"Alphanib": "Nib", "Betamab": "Nib"}
    panel = fit(features, curves, method="functional_rf", drugs=["Nib"], trees=3)
    assert {drug: model.compound for drug, model in panel.models.items()} == {"Alphanib": "Nib", "Betamab": "Nib"}


def test_permuted_baselines_score_near_zero_and_are_flagged(run, screen):
    scores = run(screen.features, screen.responses, permute=["responses", "features"], split="cv", trees=10).metrics
    real, permuted = scores[scores["method"] == "morgoth"], scores[scores["method"] != "morgoth"]
    assert real["pcc"].min() > 0.6
    assert abs(permuted["pcc"].mean()) < 0.1
    assert permuted["flags"].str.contains("no_skill").all()
    assert not real["flags"].str.contains("no_skill").any()


def test_a_multi_drug_model_needs_the_drugs_for_pooled_scores_and_the_genes_for_single_ones(
    run, features, responses, smiles
):
    summary = run(features, responses, method="multi_drug", smiles=smiles, permute=["genes", "drugs"], genes=12).summary
    pcc = summary.set_index(["method", "scope"])["pcc"]
    assert pcc["multi_drug", "mean"] > pcc["multi_drug_permuted_genes", "mean"] + 0.25
    assert pcc["multi_drug_permuted_genes", "pooled"] > 0.6 > pcc["multi_drug_permuted_drugs", "pooled"]


def test_a_curves_response_is_its_mean_over_log_dose(run, features, responses, curves):
    found = run(features, curves, method=["functional_rf", "regression"]).predictions.dropna(subset="truth")
    np.testing.assert_allclose(found["truth"], [responses.at[row.sample, row.drug] for row in found.itertuples()])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "harf"}, "harf needs .*--labels"),
        ({"method": "multi_drug"}, "needs .*--smiles"),
        ({"method": "functional_rf"}, "column of doses"),
        ({"method": "forest"}, "method must be one of"),
        ({"method": "harf", "labels": pd.Series({"S0001": "lung"})}, "labels lack 299"),
        ({"labels": pd.Series({"S0001": "lung"})}, "No method here reads labels"),
        ({"grid": {"depth": [1, 2]}}, "no setting|setting 'depth'"),
        ({"grid": {"genes": [0.5]}}, "whole numbers"),
        ({"grid": {"genes": [True]}}, "whole numbers"),
        ({"grid": {"class_share": 0.5}}, "list of values"),
        ({"permute": "drugs"}, "Only the method multi_drug"),
        ({"comparators": {"morgoth": LinearRegression()}}, "name of its own"),
        ({"calibrate_by_tissue": True}, "needs a table of samples"),
    ],
)
def test_what_a_method_lacks_is_named(run, features, responses, options, message):
    with pytest.raises(ValueError, match=message):
        run(features, responses, **options)


def test_a_measure_that_goes_against_the_curves_is_refused(run, features, curves):
    with pytest.raises(ValueError, match="fall with the dose"):
        run(features, curves, measure="high")


@pytest.mark.parametrize("method", ["morgoth", "multi_drug"])
def test_calibrating_out_of_bag_trains_on_every_sample_and_covers(fit, features, needs, new, screen, method):
    responses, extra = needs(method)
    panel = fit(features, responses, method=method, calibration="out_of_bag", trees=20, **extra)
    assert panel.models["Betamab"].training_samples == list(responses["Betamab"].dropna().index)
    assert evaluate(panel, new, screen.responses).metrics["coverage"].mean() == pytest.approx(0.9, abs=0.035)


def test_genes_picked_from_noise_do_not_fool_the_calibration_out_of_bag(fit):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(80, 1500)), [f"s{row}" for row in range(80)]).add_prefix("g")
    noise = pd.DataFrame(random.random((80, 4)), X.index, list("abcd"))
    models = fit(X, noise, method="regression", genes=30, calibration="out_of_bag").models.values()
    assert np.mean([model.pcc for model in models]) < 0.15


@pytest.mark.parametrize("method", ["auto", "morgoth"])
def test_a_gpu_gives_the_cpus_study(run, features, responses, cuda, method):
    options = {"method": method, "trees": 2, "genes": 2, "drugs": "Alphanib", "grid": {"max_depth": [1, 2]}}
    on_gpu, on_cpu = (run(features[:50], responses, device=name, **options) for name in (cuda, "cpu"))
    pd.testing.assert_frame_equal(on_gpu.predictions, on_cpu.predictions, rtol=1e-9)
