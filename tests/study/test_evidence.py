import numpy as np
import pandas as pd
import pytest

from gpuforest.study import Panel, Study, evaluate, rank_genes, write_gene_rankings
from gpuforest.study.model.evidence import EVIDENCE_COLUMNS

LOW = {"measure": "low", "threshold": 0}


@pytest.fixture(scope="module")
def planted():
    """The drug A depends on its own gene, on one that all drugs depend on, and on the tissue, which a third marks."""
    random, ids = np.random.default_rng(0), [f"s{row}" for row in range(300)]
    X, is_skin = pd.DataFrame(random.normal(size=(300, 60)), ids).add_prefix("g"), np.arange(300) % 3 == 0
    X = X.rename(columns={"g0": "own", "g1": "general", "g2": "pigment"})
    X["pigment"] += 6 * is_skin
    Y = pd.DataFrame(random.normal(0, 0.7, (300, 6)), ids, [*"ABCDEF"]).add(X["general"], axis=0)
    Y["A"] -= X["own"] + 3 * is_skin
    return X, Y, pd.DataFrame({"tissue": np.where(is_skin, "skin", "lung")}, ids)


@pytest.fixture(scope="module")
def fitted(planted, fit):
    return fit(*planted[:2], samples=planted[2], drugs=["A", "B"], **LOW)


def of_a(table):
    return table[table["drug"] == "A"].set_index("gene")


def test_the_three_kinds_of_marker_show_as_such(fitted):
    top = of_a(fitted.top_genes(3))
    assert top["marks"].to_dict() == {"own": "this drug", "general": "drugs in general", "pigment": "tissue"}
    assert list(top.loc[["own", "general", "pigment"], "effect"]) == pytest.approx([-1, 1, 0], abs=0.2)
    assert top.loc[["own", "general"], "stability"].min() == 1 > 0.5 > top.loc["pigment", "stability"]


def test_other_drugs_change_only_what_is_said_of_general_sensitivity(planted, fitted, fit):
    X, Y, samples = planted
    pd.testing.assert_frame_equal(
        of_a(fit(X, Y, samples=samples, drugs=["A"], **LOW).top_genes()).drop(columns="drugs"),
        of_a(fitted.top_genes()).drop(columns="drugs"),
    )
    alone = of_a(fit(X, Y[["A"]], samples=samples, **LOW).top_genes())
    same = ["importance", "effect", "q_value", "stability"]
    pd.testing.assert_frame_equal(alone[same], of_a(fitted.top_genes())[same])
    assert alone.loc["general", "marks"] == "this drug or all"


def test_evidence_is_saved_without_the_records_and_reaches_an_evaluation(planted, fitted, tmp_path):
    fitted.save(tmp_path / "m.gpf", records=False)
    panel = Panel.load(tmp_path / "m.gpf")
    pd.testing.assert_frame_equal(panel.top_genes(60), fitted.top_genes(60))
    assert list(of_a(panel.top_genes(60))["q_value"].notna()) == [True] * 50 + [False] * 10
    genes = evaluate(panel, *((own + 0.5 * own.to_numpy()[::-1])[:40].rename(str.upper) for own in planted[:2])).genes
    pd.testing.assert_frame_equal(of_a(genes)[EVIDENCE_COLUMNS], of_a(panel.top_genes())[EVIDENCE_COLUMNS])


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_patient_or_a_set_of_duplicates_counts_once(planted, is_declared):
    X, Y, samples = planted
    copies = [pd.concat([own.rename(f"{{}}_{copy}".format) for copy in range(3)]) for own in planted]
    copies[1].iloc[:300:2] = np.nan
    known = copies[2].assign(patient=[*X.index] * 3) if is_declared else copies[2]
    found = rank_genes(*copies[:2], measure="low", samples=known)
    pd.testing.assert_frame_equal(found, rank_genes(X, Y, measure="low", samples=samples))


def test_neither_a_patient_in_two_tissues_nor_an_unknown_tissue_lets_a_tissue_marker_through(planted):
    X, Y, samples = planted
    for known in samples.assign(patient=np.arange(300) // 2), samples[:160]:
        scores = rank_genes(X, Y, measure="low", samples=known)["A"]
        assert abs(scores["pigment"]) < 2.5 < 5 < scores["own"]
    assert rank_genes(X, -Y, measure="high").loc["pigment", "A"] > 5


def test_a_study_takes_no_evidence_from_test_samples_or_for_shuffled_baselines(planted, run, fit, tmp_path):
    X, Y, samples = planted
    split = pd.Series(["train"] * 240 + ["test"] * 60, X.index)
    options = {"samples": samples, "drugs": ["A"], "method": "auto", **LOW}
    run(X, Y, split=split, permute="responses", out=tmp_path, **options)
    genes = Study.load(tmp_path).genes
    real, expected = genes[genes["method"] == "auto"], of_a(fit(X[:240], Y[:240], **options).top_genes(50))
    for found in real, pd.read_csv(tmp_path / "genes.csv")[: len(real)], fit(X, Y, split=split, **options).top_genes():
        pd.testing.assert_frame_equal(
            of_a(found)[EVIDENCE_COLUMNS], expected.loc[found["gene"], EVIDENCE_COLUMNS], rtol=0.011, check_dtype=False
        )
    assert genes.loc[genes["method"] != "auto", EVIDENCE_COLUMNS].isna().all(axis=None)


def test_importance_is_the_share_of_the_variation_of_new_predictions(fit):
    random = np.random.default_rng(0)
    programme = random.normal(size=(300, 1))
    X = pd.DataFrame(programme + random.normal(size=(300, 200)), [f"s{row}" for row in range(300)]).add_prefix("g")
    X["marker"] = random.normal(size=300)
    y = (X["marker"] + 2 * programme[:, 0] + random.normal(0, 0.3, 300)).to_frame("drug")
    importances = fit(X, y, **LOW).models["drug"].importances
    assert importances.sum() == pytest.approx(1)
    assert importances.index[0] == "marker"
    assert importances["marker"] == pytest.approx(1 / (1 + 2**2), abs=0.06)


def test_rankings_are_two_sorted_columns_in_files_with_safe_names(tmp_path):
    drugs = ["SN-38", "sn 38", "../up", "NUL", "Dabemoé", "薬", "=1+1", "x" * 300]
    scores = pd.DataFrame(dict.fromkeys(drugs, (-1.5, np.nan, 2, 0.25)), ["TP53", "flat", "HLA-A", "KRAS [2: mut]"])
    paths = write_gene_rankings(scores, tmp_path / "gsea")
    names = ["SN_38", "sn_38__2", "up", "NUL_", "Dabemoe", "drug", "1_1", "x" * 100]
    assert list(paths.values()) == [tmp_path / "gsea" / f"{name}.rnk" for name in names]
    rows = [line.split("\t") for line in paths["SN-38"].read_text().splitlines()]
    assert [(gene, float(score)) for gene, score in rows] == [("HLA-A", 2), ("KRAS_[2:_mut]", 0.25), ("TP53", -1.5)]
    assert pd.read_csv(tmp_path / "gsea/drugs.csv", index_col="drug").loc["薬", "file"] == "drug.rnk"
    with pytest.raises(FileExistsError, match="already holds"):
        write_gene_rankings(scores[drugs[:1]], tmp_path / "gsea")
