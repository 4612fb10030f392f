import numpy as np
import pandas as pd
import pytest

from gpuforest.study import Panel, evaluate, recalibrate
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.model.drug.flags import Flag, has_flag
from gpuforest.study.model.new_samples.cohort import admit
from gpuforest.study.model.scale.tissues import Tissues

WORDS = ["leukemia", "lymphoma", "lung_NSCLC", "lung_SCLC", "large_intestine", "skin", "nervous_system", "breast"]


@pytest.fixture(scope="module")
def lines():
    """Log TPM of eight tissues, of which breast is resistant. The last 400 lines are new."""
    random = np.random.default_rng(0)
    kinds, centres = np.arange(800) % 8, random.normal(size=(8, 60))
    centres[-1, 0] = 3
    X = pd.DataFrame(6 + centres[kinds] + random.normal(size=(800, 60))).rename(index="s{}".format).add_prefix("g")
    y = (X["g0"] + random.normal(0, 0.5, 800)).to_frame("drug")
    return X, y, pd.DataFrame({"tissue": np.array(WORDS)[kinds]}, X.index)


@pytest.fixture(scope="module")
def model(fit, lines, tmp_path_factory):
    X, y, tissues = lines
    path = tmp_path_factory.mktemp("reference") / "model.gpf"
    fit(X[:400], y, measure="low", threshold=6, samples=tissues).save(path)
    return Panel.load(path, records=False)


def elsewhere(X):
    random = np.random.default_rng(1)
    return X * random.uniform(0.7, 1.3, X.shape[1]) + random.uniform(0, 3, X.shape[1])


@pytest.mark.parametrize("kinds", [["breast"], ["breast", "skin"]])
def test_a_cohort_of_few_tissues_is_its_own_reference(model, lines, kinds):
    X, y, tissues = lines
    theirs = elsewhere(
        X[:400][tissues["tissue"][:400].isin(kinds)]
    )  # training lines, so that no sampling error is left
    found = model.predict(theirs, harmonize=theirs, samples=tissues.map(str.upper) + " cancer").set_index("sample")
    expected = model.predict(X.loc[theirs.index]).set_index("sample")["prediction"]  # on the training platform
    assert (found["prediction"] - expected).abs().mean() < 0.05
    assert expected.mean() - y["drug"].mean() > 0.8  # what harmonising against all tissues would lose
    assert not has_flag(found["flags"], Flag.OUTLYING).any()


@pytest.mark.parametrize(("word", "problem"), [(None, "it shows"), ("bone", "its samples are mostly 'bone'")])
def test_a_narrow_cohort_without_a_known_tissue_is_told_the_models_words(model, lines, word, problem):
    X, _, tissues = lines
    theirs = elsewhere(X[407::8])
    with pytest.raises(ValueError, match=f"too narrow: {problem}.* one of 'breast', 'large_intestine'"):
        model.predict(theirs, harmonize=theirs, samples=word and tissues.assign(tissue=word))


def test_twenty_real_lines_of_a_tissue_never_pass_for_all_tissues(fit, shared_data):
    arrays, rna = (pd.read_csv(shared_data / name / "expression.csv.gz", index_col=0) for name in ("gdsc", "ccle"))
    y = pd.read_csv(shared_data / "gdsc/gdsc2_auc.csv.gz", index_col=0)[["Lapatinib"]]
    panel = fit(arrays[arrays.columns.intersection(rna.columns)], y, measure="auc", threshold=None, trees=3)
    tissues = pd.DataFrame({"tissue": rna.index.str.partition("_").get_level_values(2)}, rna.index)
    for tissue in "BREAST", "LUNG", "SKIN":
        own = rna[tissues["tissue"] == tissue][:20]
        with pytest.raises(ValueError, match="too narrow"):
            admit(panel, own, harmonize=own)
    assert admit(panel, rna[:1], harmonize=rna).reference
    assert admit(panel, rna[:1], harmonize=rna[::12], samples=tissues).reference


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("Haematopoietic and lymphoid tissue", ["leukemia", "lymphoma"]),
        ("acute myeloid leukaemia", ["leukemia"]),
        ("Lung", ["lung_NSCLC", "lung_SCLC"]),
        ("central_nervous_system", ["nervous_system"]),
        ("Colorectal carcinoma", ["large_intestine"]),
        ("melanoma + breast", ["breast", "skin"]),
        ("small intestine", []),
        ("cancer", []),
        ("skin+bone", []),
    ],
)
def test_a_labs_word_meets_the_models(model, word, meant):
    assert model.platform.tissues.meant_by(word) == meant


@pytest.mark.parametrize(
    ("sizes", "per_patient", "kept"),
    [([40, 30, 19, 19], 1, "ab"), ([40, 30, 25, 1], 1, "ab"), ([40, 30, 30], 2, "a"), ([40, 1], 1, "a")],
)
def test_no_summary_tells_of_fewer_than_twenty_patients_even_by_subtraction(sizes, per_patient, kept):
    ids = pd.Index([f"s{number}" for number in range(sum(sizes))], dtype=object)
    values = np.random.default_rng(0).normal(size=(len(ids), 5))
    tissues, patients = np.repeat(list("abcd")[: len(sizes)], sizes), np.arange(len(ids)) // per_patient
    found = Tissues.of(values, scale := GeneScale.of(values), pd.Series(tissues, ids), pd.Series(patients, ids))
    assert found.names == list(kept)
    summarized = values if sizes == [40, 1] else values[:40]
    np.testing.assert_allclose(found.mixture(pd.Series({"a": 1}), scale).means, summarized.mean(axis=0), atol=0.04)


def test_a_labs_word_finds_its_tissues_calibration(fit, lines):
    X, y, tissues = lines
    panel = fit(X[:400], y, measure="low", threshold=6, samples=tissues, calibrate_by_tissue=True)
    found, expected = (
        panel.predict(X[407::8], samples=tissues.assign(tissue=word)) for word in ("Breast cancer", "breast")
    )
    pd.testing.assert_frame_equal(found, expected)
    assert not has_flag(found["flags"], Flag.TISSUE_NOT_CALIBRATED).any()


def as_fpkm(X, factor=2):
    return np.log2((2**X - 1) / factor + 1)


def test_fpkm_is_refused_against_tpm_in_training_in_a_reference_and_after_recalibrating(model, lines, tmp_path):
    X, y, _ = lines
    new, theirs = X[400:], elsewhere(X[400:])
    with pytest.raises(ValueError, match=r"another scale .* of its genes are lower"):
        model.predict(as_fpkm(new))
    recalibrate(model, theirs[:200], y, harmonize=theirs).save(tmp_path / "ours.gpf")
    for panel, reference in (model, theirs), (Panel.load(tmp_path / "ours.gpf"), None):
        with pytest.raises(ValueError, match=r"does not match the reference .* are lower"):
            panel.predict(as_fpkm(theirs[200:220]), harmonize=reference)
        mixed = pd.concat([as_fpkm(theirs[200:201]), theirs[201:220]])
        assert (
            list(has_flag(panel.predict(mixed, harmonize=reference)["flags"], Flag.OUTLYING)) == [True] + [False] * 19
        )


def test_counts_and_logarithms_are_never_mapped_onto_each_other(fit, model, lines):
    X, y, _ = lines
    counts = (2 ** X[400:]).round()
    with pytest.raises(ValueError, match="looks like counts"):
        model.predict(counts[:20], harmonize=counts[:20])
    with pytest.raises(ValueError, match="looks like logarithms"):
        fit(counts, y, measure="low", threshold=6, trees=3).predict(X[:400], harmonize=X[:400])


def test_a_total_is_no_part_of_a_reference(model, lines):
    theirs = elsewhere(lines[0][400:])
    with_total = pd.concat([theirs, theirs.sum().to_frame("zusammen").T])
    pd.testing.assert_frame_equal(*(model.predict(theirs[:5], harmonize=own) for own in (theirs, with_total)))


def test_a_replicate_of_a_seen_sample_is_seen_under_any_id(fit, lines, tmp_path, caplog):
    X, y, _ = lines
    fit(X[:400], y, measure="low", threshold=6).save(tmp_path / "model.gpf")
    noisy = (X + np.random.default_rng(2).normal(0, 0.1, X.shape)).add_prefix("new ", axis=0)
    panel, renamed = Panel.load(tmp_path / "model.gpf"), y.add_prefix("new ", axis=0)
    assert set(evaluate(panel, noisy[350:], renamed).predictions["sample"]) == set(noisy.index[400:])
    assert "Counted 50 samples of the features table as seen" in caplog.text
    assert "'new s350' is 's350'" in caplog.text

    ours = recalibrate(panel, pd.concat([X[400:500], noisy[400:500]]), pd.concat([y, renamed]))
    assert ours.models["drug"].calibration.n_patients == 100
    flags = ours.predict(X[498:502].add_prefix("third ", axis=0))["flags"]
    assert list(has_flag(flags, Flag.SEEN_IN_FITTING)) == [True, True, False, False]
