import numpy as np
import pandas as pd
import pytest

from gpuforest.study import Panel, evaluate, prioritize, recalibrate
from gpuforest.study.model.drug.flags import Flag, has_flag


def elsewhere(features):
    """Another platform: each gene has its own gain and offset."""
    random = np.random.default_rng(0)
    return features * random.uniform(1, 3, features.shape[1]) + random.normal(0, 4, features.shape[1])


def mean_score(study, name):
    return study.metrics.query("drug != 'Omnicidin'")[name].mean()


@pytest.mark.parametrize("change", [elsewhere, np.exp2, np.log2, lambda X: (X - X.mean()) / X.std()])
@pytest.mark.parametrize("count", [1, 600])
@pytest.mark.parametrize("use", [Panel.predict, prioritize])
def test_another_scale_is_refused(panel, new, change, count, use):
    with pytest.raises(ValueError, match=r"another scale .* --harmonize"):
        use(panel, change(new)[:count])


def test_features_that_hardly_vary_are_refused(panel, new):
    with pytest.raises(ValueError, match="another scale"):
        panel.predict(new.mean() + (new - new.mean()) / 20)


def test_ordinary_samples_and_one_kind_of_them_pass_and_an_odd_one_is_flagged(panel, new, screen):
    for cohort in new, new[screen.responses["Alphanib"][300:] < 0.25], *(new[row : row + 1] for row in range(10)):
        assert panel.predict(cohort)["flags"].str.contains("outlying").mean() < 0.01
    new.iloc[7] += 4
    answers = panel.predict(new[:20])
    assert set(answers.loc[answers["flags"].str.contains("outlying"), "sample"]) == {new.index[7]}


def test_a_reference_cohort_restores_accuracy_even_for_one_sample(panel, new, screen):
    shifted = elsewhere(new)
    reference, cohort = shifted[:300], shifted[300:]
    found, expected = (
        evaluate(panel, cohort, screen.responses, harmonize=reference),
        evaluate(panel, new[300:], screen.responses),
    )
    for name in "pcc", "coverage":
        assert mean_score(found, name) == pytest.approx(mean_score(expected, name), abs=0.03)
    pd.testing.assert_frame_equal(
        panel.predict(cohort[:1], harmonize=reference), panel.predict(cohort, harmonize=reference)[:4]
    )


def test_a_reference_keeps_what_sets_a_narrow_cohort_apart(panel, new, screen):
    shifted = elsewhere(new)
    narrow = shifted[screen.responses["Alphanib"][300:] < 0.3]

    def called_sensitive(reference):
        return (panel.predict(narrow, harmonize=reference).query("drug == 'Alphanib'")["class"] == "sensitive").mean()

    assert called_sensitive(shifted) > 0.85 > 0.7 > called_sensitive(narrow)


@pytest.mark.parametrize(
    ("reference", "message"),
    [(lambda X: X[:5], "has 5 samples"), (lambda X: X.iloc[:, :3], "cohort lacks"), (lambda X: X - 30, "either")],
)
def test_an_unfit_reference_is_refused(panel, new, reference, message):
    with pytest.raises(ValueError, match=message):
        panel.predict(new, harmonize=reference(new))


def test_a_model_keeps_to_the_genes_of_the_users_platform(fit, features, responses, new):
    theirs = list(features.columns[::2])
    panel = fit(features, responses, genes_in=[*theirs, "unknown"])
    assert panel.predict(new[theirs])["prediction"].notna().all()
    with pytest.raises(ValueError, match="none of the genes to keep"):
        fit(features, responses, genes_in=["unknown"])


def test_recalibration_restores_coverage_and_remembers_the_platform(panel, new, screen, tmp_path):
    shifted, theirs = elsewhere(new), 0.25 + screen.responses.iloc[:, :3]
    before = evaluate(panel, shifted[300:], theirs, harmonize=shifted)
    recalibrate(panel, shifted[:300], theirs, adapt=False, harmonize=shifted).save(tmp_path / "ours.gpf")
    ours = Panel.load(tmp_path / "ours.gpf")
    after = evaluate(ours, shifted, theirs)
    assert mean_score(before, "coverage") < 0.8
    assert mean_score(after, "coverage") == pytest.approx(0.9, abs=0.04)
    assert mean_score(after, "set_coverage") > 0.86
    assert after.metrics["samples"].max() <= 300  # those that calibrated it are now seen
    new, old = (own.predictions.dropna(subset="truth")["prediction"].to_numpy() for own in (after, before))
    assert ((new == old) | np.isclose(new, 0.5)).all()  # moved to the likelier side at most
    assert [drug for drug, model in ours.models.items() if "not_recalibrated" in model.flags] == ["Omnicidin"]


@pytest.mark.parametrize("use", [evaluate, recalibrate])
def test_seen_samples_alone_are_not_enough(panel, features, responses, use):
    with pytest.raises(ValueError, match="in fitting"):
        use(panel, features, responses)


def test_seen_samples_are_left_out_and_flagged_under_any_id(panel, screen):
    names = "X" + screen.features.index
    features, responses = screen.features.set_axis(names), screen.responses.set_axis(names)
    id_map = pd.DataFrame({"theirs": names[:200], "ours": screen.features.index[:200]})
    patients = pd.DataFrame({"patient": np.tile(np.arange(100), 2)}, [*names[200:300], *screen.features.index[200:300]])
    found = evaluate(panel, features, responses, id_map=id_map, samples=patients)
    assert found.predictions.dropna(subset="truth")["sample"].min() == "XS0301"
    assert "Left out 300 samples" in found.notes[0]

    for answers in panel.predict(screen.features), panel.predict(features, id_map=id_map, samples=patients):
        is_flagged = answers.query("drug == 'Betamab'")["flags"].str.contains("seen_in_fitting")
        assert list(is_flagged) == [*screen.responses["Betamab"][:300].notna(), *[False] * 600]
    with pytest.raises(ValueError, match="id map holds none of the model's"):
        panel.predict(features, id_map=id_map.assign(ours="other"))


def test_calibrating_by_tissue_covers_the_noisy_tissue(fit):
    random = np.random.default_rng(0)
    ids = pd.Index([f"s{number}" for number in range(3000)])
    features = pd.DataFrame(random.normal(size=(3000, 3)), ids, list("abc"))
    samples = pd.DataFrame({"tissue": np.where(np.arange(3000) % 5, "lung", "blood")}, ids)
    responses = (features["a"] + random.normal(0, np.where(samples["tissue"] == "blood", 3, 0.3))).to_frame("drug")
    coverage = {}
    for by_tissue in False, True:
        panel = fit(features[:2000], responses, measure="low", samples=samples, calibrate_by_tissue=by_tissue)
        scores = evaluate(panel, features[2000:], responses, samples=samples).tissue_metrics
        coverage[by_tissue] = scores.set_index("tissue")["coverage"]
    assert coverage[False]["blood"] < 0.7
    np.testing.assert_allclose(coverage[True], 0.9, atol=0.06)

    with pytest.raises(ValueError, match="needs each sample's tissue"):
        panel.predict(features[2000:])
    flags = panel.predict(features[2000:2002], samples=samples.replace("blood", "bone"))["flags"]
    assert list(flags) == ["tissue_not_calibrated", ""]


def test_a_useless_model_is_flagged_wherever_it_shows(fit, features, responses, new):
    random = np.random.default_rng(0)
    noise = {f"noise{number}": random.uniform(0, 0.6, len(responses)) for number in range(6)}
    panel = fit(features, responses[["Alphanib"]].assign(**noise))
    for table in panel.predict(new[:50]), prioritize(panel, new[:50]).dropna(subset="drug"):
        assert list(table["flags"].str.contains("no_skill")) == list(table["drug"] != "Alphanib")


def outlying_share(panel, features):
    answers = panel.predict(features)
    return has_flag(answers["flags"], Flag.OUTLYING).groupby(answers["drug"]).mean()


@pytest.mark.parametrize(("shift", "count"), [(3, 600), (8, 1)])
def test_a_shift_of_a_few_genes_is_flagged_for_the_drug_that_reads_them(panel, new, screen, shift, count):
    new[screen.biomarkers["Alphanib"][0]] += shift
    shares = outlying_share(panel, new[:count])
    assert shares["Alphanib"] == 1
    assert shares["Betamab"] < 0.02


def test_the_part_of_a_cohort_that_is_off_scale_is_flagged(panel, new):
    answers = panel.predict(pd.concat([elsewhere(new[:200]), new[200:]]))
    is_flagged = has_flag(answers["flags"], Flag.OUTLYING)
    assert (is_flagged == answers["sample"].isin(new.index[:200])).mean() > 0.99


@pytest.mark.parametrize("is_harmonized", [False, True])
def test_a_gene_with_one_value_counts_as_missing(panel, new, screen, is_harmonized):
    gene = screen.biomarkers["Alphanib"][0]
    zeroed = new.assign(**{gene: 0.0})
    found = panel.predict(zeroed, harmonize=zeroed if is_harmonized else None)
    expected = panel.predict(new.assign(**{gene: np.nan}), harmonize=new if is_harmonized else None)
    pd.testing.assert_frame_equal(found, expected)
    assert found.query("drug == 'Alphanib'")["prediction"].isna().all()


def test_a_cohort_that_shares_a_mutation_passes(fit):
    random = np.random.default_rng(0)
    features = pd.DataFrame(1.0 * (random.random((900, 50)) < 0.08)).rename(index="s{}".format, columns="g{}".format)
    responses = (random.normal(0, 0.3, 900) - features["g0"]).to_frame("drug")
    panel, new = fit(features[:500], responses, measure="low", threshold=-0.5), features[500:]
    for cohort in new, new.query("g0 == 1"), new.query("g0 == 0"), new[:1]:
        assert (panel.predict(cohort)["flags"] == "").mean() > 0.97


def test_a_reference_of_one_tissue_is_refused(fit):
    random = np.random.default_rng(0)
    ids, kinds = pd.Index([f"s{number}" for number in range(600)]), random.integers(4, size=600)
    features = pd.DataFrame(random.normal(size=(4, 40))[kinds] + random.normal(size=(600, 40)), ids).add_prefix("g")
    responses = (features["g0"] + random.normal(size=600)).to_frame("drug")
    panel, theirs = fit(features[:300], responses, measure="low"), elsewhere(features[300:])
    narrow = theirs[kinds[300:] == 0]
    assert panel.predict(narrow, harmonize=theirs)["prediction"].notna().all()
    with pytest.raises(ValueError, match="too narrow: it shows"):
        panel.predict(narrow, harmonize=narrow)


def test_a_reference_of_one_named_tissue_suits_only_a_model_of_one(fit, panel, features, responses, new, tissues):
    lung = tissues.assign(tissue="lung")
    with pytest.raises(ValueError, match="too narrow: its samples are mostly 'lung'"):
        panel.predict(new, harmonize=new, samples=lung)
    of_lung = fit(features, responses[["Alphanib"]], samples=lung)
    assert of_lung.predict(new, harmonize=new, samples=lung)["prediction"].notna().all()


def test_a_saved_model_remembers_its_patients(fit, features, responses, new, tmp_path):
    patients = pd.DataFrame({"patient": "P" + features.index}, features.index)
    fit(features, responses[["Alphanib"]].fillna(0.5), samples=patients).save(tmp_path / "model.gpf")
    relapses = pd.DataFrame({"patient": ["PS0001", "another"]}, new.index[:2])
    flags = Panel.load(tmp_path / "model.gpf").predict(new[:2], samples=relapses)["flags"]
    assert list(has_flag(flags, Flag.SEEN_IN_FITTING)) == [True, False]


@pytest.mark.parametrize("use", [evaluate, recalibrate])
@pytest.mark.parametrize("measure", ["low", "high"])
def test_responses_in_another_unit_or_direction_are_refused(fit, features, new, screen, use, measure):
    responses = 8 * screen.responses[["Alphanib"]] - 2
    panel = fit(features, responses, measure=measure, threshold=2)
    for changed, message in [
        (-responses, "fall as the predictions rise"),
        (responses + 12, "span"),
        (np.exp(responses), "span"),
        (responses / 20, "span"),
    ]:
        with pytest.raises(ValueError, match=f"do not look like the model's measure.*{message}"):
            use(panel, new[:100], changed)


def test_a_poor_result_is_reported_and_unknown_ids_are_pointed_out(panel, new, screen):
    shuffled = screen.responses.sample(frac=1, random_state=0).set_axis(screen.responses.index)
    found = evaluate(panel, new[:200], shuffled)
    assert has_flag(found.metrics["flags"], Flag.NO_SKILL).all()
    assert "--id-map" in found.notes[-1]


def test_a_sample_that_a_drug_kills_outright_is_no_table_of_fractions(fit, features, responses, new):
    panel = fit(features, (100 * responses[["Alphanib"]] ** 4).round(), threshold=50, trees=3)
    weakest, *_, strongest = panel.predict(new[:50]).sort_values("prediction", ascending=False)["sample"]
    assert len(panel.predict(new.loc[[strongest]], measured=pd.DataFrame({"Alphanib": 1}, [strongest]))) == 1
    with pytest.raises(ValueError, match="look like fractions"):
        panel.predict(new.loc[[weakest]], measured=pd.DataFrame({"Alphanib": 0.6}, [weakest]))


def test_isogenic_lines_may_respond_alike(fit, features, responses, new):
    panel, noise = (
        fit(features, responses, measure="auc", trees=3),
        np.random.default_rng(0).normal(size=new[:12].shape),
    )
    lines = 0.1 * noise + 0 * new[:12] + new.iloc[0]
    alike = panel.predict(lines[:1])["prediction"].iloc[0] + 1e-4 * noise[:, :1]
    assert len(panel.predict(lines, measured=pd.DataFrame(alike, lines.index, ["Alphanib"])))


def test_a_hypermutated_sample_is_flagged_and_not_refused(fit, features, responses, new):
    panel = fit(1.0 * (features > features.quantile(0.9)), responses, trees=3)
    assert panel.predict(0 * new[:1] + 1)["flags"].str.contains("outlying").all()
    with pytest.raises(ValueError, match="another scale"):
        panel.predict(0 * new[:1] + 7)
