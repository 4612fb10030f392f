"""Public files in their layouts, with made-up values. Each must give the table that was written into it."""

import zipfile

import numpy as np
import pytest

from gpuforest import io
from tests.support.public_files import (
    ACH,
    CCLE,
    COSMIC,
    DEPMAP,
    DETAILS,
    DRUGS,
    ENSEMBL,
    ENTREZ,
    GDSC_EXPRESSION,
    GENES,
    GSM,
    NAMES,
    PAIRS,
    SIDM,
    TCGA,
    TISSUES,
    N,
    X,
    Y,
    assert_holds,
    beside,
    quoted,
    tabs,
    text,
    wide,
)

GCT = tabs(
    ["#1.2", ""],
    [6, N, ""],
    ["Name", "Description", *(f"{name} ({ach})" for name, ach in zip(CCLE, ACH, strict=True))],
    *beside([[f"{value:10.3f}" for value in row] for row in X.T], [f"{own}.7" for own in ENSEMBL], GENES),
)
PASSPORTS = text(
    ["model_id", "", *SIDM],
    ["model_name", "", *NAMES],
    ["data_source", "", *["Sanger"] * N],
    ["gene_id", "symbol", *[""] * N],
    *beside(X.T, [f"SIDG0000{n}" for n in range(6)], GENES),
)
IMPROVE = tabs(["", *ENSEMBL], ["", *ENTREZ], ["", *GENES], *beside(X, ACH))
CBIOPORTAL = tabs(
    ["Hugo_Symbol", "Entrez_Gene_Id", *TCGA],
    ["", 100130426, *X[:, 0]],
    *beside(X.T - 0.5, GENES, ENTREZ),
    *beside(X.T + 0.5, GENES, ENTREZ),
)
FEATURES = {
    "GDSC": (GDSC_EXPRESSION, COSMIC),
    "Cell Model Passports": (PASSPORTS, SIDM),
    "DepMap": (text(["", *DEPMAP], *beside(X, ACH)), ACH),
    "DepMap, recent": (
        text(
            ["", "SequencingID", "ModelID", "IsDefaultEntryForModel", "IsDefaultEntryForMC", *DEPMAP],
            [0, "CDS-spare", ACH[3], "No", "Yes", *X[0]],
            *beside(X, range(1, N + 1), [f"CDS-{n}x" for n in range(N)], ACH, ["Yes"] * N, ["Yes"] * N),
        ),
        ACH,
    ),
    "cBioPortal": (CBIOPORTAL, TCGA),
    "Xena": (tabs(["sample", *TCGA], *beside(X.T, GENES)), TCGA),
    "GEO": (
        tabs(
            *[["!Series_summary", '"words, and more"']] * 50,
            [],
            *[["!Sample_title", *quoted(NAMES)]] * 50,
            ["!series_matrix_table_begin"],
            quoted(["ID_REF", *GSM]),
            *beside(X.T, quoted(GENES)),
            ["!series_matrix_table_end"],
        ),
        GSM,
    ),
    "IMPROVE": (IMPROVE, ACH),
    "write.table": (text(quoted(CCLE), *beside(X.T, quoted(GENES)), sep=" "), CCLE),
    "featureCounts": (
        tabs(
            ['# Program:featureCounts v2.0.1; Command:"featureCounts" "-a"'],
            ["Geneid", "Chr", "Start", "End", "Strand", "Length", *NAMES],
            *beside(X.T, GENES, ["chr1"] * 6, range(100, 106), range(900, 906), "+-+-++", [800] * 6),
        ),
        NAMES,
    ),
    "TCGA's Firehose": (
        tabs(
            ["Hybridization REF", *TCGA],
            ["gene_id", *["normalized_count"] * N],
            *beside(X.T, [f"{gene}|{number}" for gene, number in zip(GENES, ENTREZ, strict=True)]),
        ),
        TCGA,
    ),
    "GCT 1.3": (
        tabs(
            ["#1.3"],
            [6, N, 1, 2],
            ["id", "pr_gene_symbol", *NAMES],
            ["cell_type", "na", *TISSUES],
            ["treatment", "na", *["DMSO"] * N],
            *beside(X.T, ENTREZ, GENES),
        ),
        NAMES,
    ),
    "GISTIC": (
        tabs(["Gene Symbol", "Locus ID", "Cytoband", *TCGA], *beside(X.T, GENES, ENTREZ, ["1p36.33"] * 6)),
        TCGA,
    ),
    "gdsctools": (text(["COSMIC_ID", "TISSUE_FACTOR", *GENES], *beside(X, COSMIC, TISSUES)), COSMIC),
    "a lab's own": (
        text(["No.", "Tissue", *GENES[:3], "Line", *GENES[3:], "Remarks"])
        + text(*([n + 1, TISSUES[n], *X[n, :3], NAMES[n], *X[n, 3:], "slow" * (n == 4)] for n in range(N))),
        NAMES,
    ),
}


@pytest.mark.parametrize("layout", FEATURES)
def test_features_for_fitting_and_for_a_model(saved, layout):
    content, ids = FEATURES[layout]
    path = saved(content, "features.txt")
    features, responses = io.read_screen(path, saved(wide(ids)), "ln_ic50")
    assert_holds(features, X, ids, GENES)
    assert_holds(responses, Y, ids, DRUGS)
    assert_holds(io.read_features(path, genes=[*GENES[1:], "GONE"]), X[:, 1:], ids, GENES[1:])


@pytest.mark.parametrize(("content", "ids"), [(GCT, CCLE), (GCT, ACH), (PASSPORTS, NAMES)])
def test_any_of_a_files_ids_may_be_the_one_that_matches(saved, content, ids):
    assert_holds(io.read_screen(saved(content, "x.txt"), saved(wide(ids)), "ln_ic50")[0], X, ids, GENES)


@pytest.mark.parametrize(
    ("content", "genes"),
    [(GCT, GENES), (GCT, [f"{own}.2" for own in ENSEMBL]), (IMPROVE, ENSEMBL), (IMPROVE, ENTREZ), (CBIOPORTAL, ENTREZ)],
)
def test_any_of_a_files_gene_names_may_be_the_models(saved, content, genes):
    np.testing.assert_allclose(io.read_features(saved(content), genes=genes)[genes], X)


def test_salmons_file_is_its_tpm(saved):
    rows = ([gene, 1152, 1116.2, tpm, 15.7] for gene, tpm in zip(GENES, X[0], strict=True))
    content = tabs(["Name", "Length", "EffectiveLength", "TPM", "NumReads"], *rows)
    assert_holds(io.read_features(saved(content, "p1.tsv"), genes=GENES), X[:1], ["p1"], GENES)


def test_a_file_of_one_samples_counts_is_that_sample(saved):
    content = tabs(
        ["# gene-model: GENCODE v36"],
        ["gene_id", "gene_name", "gene_type", "unstranded", "tpm_unstranded", "fpkm_unstranded"],
        ["N_unmapped", "", "", 900, "", ""],
        *([ENSEMBL[n], GENES[n], "protein_coding", 50, X[0, n], 0.5] for n in range(6)),
    )
    assert_holds(io.read_features(saved(content, "patient7.tsv"), genes=GENES), X[:1], ["patient7"], GENES)


GDSC_RESPONSES = text(
    [
        "DATASET",
        "NLME_CURVE_ID",
        "COSMIC_ID",
        "CELL_LINE_NAME",
        "SANGER_MODEL_ID",
        "DRUG_ID",
        "DRUG_NAME",
        "MAX_CONC",
        "LN_IC50",
        "AUC",
    ],
    *(["GDSC2", 500 + s + N * d, COSMIC[s], NAMES[s], SIDM[s], 1000 + d, DRUGS[d], 10, Y[s, d], 0.5] for s, d in PAIRS),
)


def prism(*screens):
    header = "broad_id depmap_id ccle_name screen_id r2 auc ec50 ic50 name moa smiles passed_str_profiling row_name"
    rows = (
        [f"BRD-K{d}", ACH[s], CCLE[s], screen, 0.7, Y[s, d], 1, "NA", DRUGS[d], "moa", "C" * d + "O", "TRUE", ACH[s]]
        for screen, drugs in screens
        for s, d in PAIRS
        if d in drugs
    )
    return text(header.split(), *rows)


RESPONSES = {
    "GDSC": (GDSC_RESPONSES, COSMIC, "ln_ic50"),
    "GDSC, by Sanger's ids": (GDSC_RESPONSES, SIDM, "ln_ic50"),
    "GDSC's portal": (
        text(
            ["Drug Name", "Drug ID", "Cell Line Name", "Cosmic ID", "Tissue", "IC50", "AUC", "Max Conc"],
            *([DRUGS[d], d, NAMES[s], COSMIC[s], TISSUES[s], Y[s, d], 0.5, 10] for s, d in PAIRS),
        ),
        COSMIC,
        "ln_ic50",
    ),
    "oncoPredict": (text(quoted(DRUGS), *beside(Y, quoted(f"COSMIC_{own}" for own in COSMIC)), sep=" "), COSMIC, "low"),
    "drugs as rows": (text(quoted(["", *ACH]), *beside(Y.T, quoted(DRUGS))), ACH, "ln_ic50"),
    "cBioPortal": (
        tabs(["ENTITY_STABLE_ID", "NAME", "URL", *CCLE], *beside(Y.T, ["d1", "d2"], DRUGS, ["http://a", "http://b"])),
        CCLE,
        "low",
    ),
    "PRISM": (prism(("HTS002", [0, 1])), ACH, "auc"),
    "PRISM, by CCLE's names": (prism(("HTS002", [0, 1])), CCLE, "auc"),
    "PharmacoGx": (
        text(
            ["cellid", "drugid", "aac_recomputed", "ic50_recomputed"],
            *([NAMES[s], DRUGS[d], Y[s, d], "Inf"] for s, d in PAIRS),
        ),
        NAMES,
        "act_area",
    ),
    "IMPROVE": (
        tabs(
            ["source", "improve_sample_id", "improve_chem_id", "study", "auc", "ic50", "aac1"],
            *(["CCLE", ACH[s], DRUGS[d], "fake_exp", Y[s, d], 5.5, 0.1] for s, d in PAIRS),
        ),
        ACH,
        "auc",
    ),
    "GR metrics": (
        tabs(
            ["cell_line", "agent", "time", "GR50", "GRmax", "GR_AOC", "Replicate"],
            *([NAMES[s], DRUGS[d], 72, "Inf", 0.2, Y[s, d] + r, f"R{r}"] for s, d in PAIRS for r in (-1, 1)),
        ),
        NAMES,
        "act_area",
    ),
    "CellMiner": (
        tabs(
            ["CellMiner Database Version:", "2.9"],
            ["NSC # b", "Drug name", "FDA status", "PubChem SID", *NAMES],
            *beside(Y.T, [740, 752], DRUGS, "--", [66951, 66952]),
        ),
        NAMES,
        "high",
    ),
    "Beat AML": (
        tabs(
            ["dbgap_subject_id", "dbgap_rnaseq_sample", "inhibitor", "type", "ic50", "auc"],
            [1999, "", DRUGS[0], "single-agent", 10, 200.5],
            *([2000 + s, NAMES[s], DRUGS[d], "single-agent", 10, Y[s, d]] for s, d in PAIRS),
        ),
        NAMES,
        "auc",
    ),
}


@pytest.mark.parametrize("layout", RESPONSES)
def test_responses(saved, layout):
    content, ids, measure = RESPONSES[layout]
    assert_holds(io.read_screen(saved(wide(ids, X, GENES), "x.csv"), saved(content), measure)[1], Y, ids, DRUGS)


def test_the_nci_60s_drugs_are_numbers_and_its_experiments_replicates(saved):
    header = ["EXPID", "PREFIX", "NSC", "LOG_HI_CONCENTRATION", "PANEL_NAME", "CELL_NAME", "AVERAGE", "STDDEV"]
    rows = ([f"01MD{e}", "S", 740 + d, -4, TISSUES[s], NAMES[s], Y[s, d] + e, 0] for s, d in PAIRS for e in (-1, 1))
    assert_holds(
        io.read_responses(saved(text(header, *rows)), "low", "AVERAGE", samples=NAMES), Y, NAMES, ["740", "741"]
    )


@pytest.mark.parametrize("genes", [GENES, GENES[1:]])
def test_htseqs_counts_need_a_header(saved, genes):
    with pytest.raises(io.TableError, match="line 1 has a gene's values"):
        io.read_features(saved(tabs(*zip([*GENES, "__no_feature"], range(7), strict=True))), genes=genes)


def test_a_compound_in_two_of_prisms_screens_is_two_drugs(saved):
    table = io.read_responses(saved(prism(("HTS002", [0, 1]), ("MTS010", [0]))), "auc", samples=ACH)
    assert io.compounds_of(table) == {"Alphanib_HTS002": DRUGS[0], "Betanib": DRUGS[1], "Alphanib_MTS010": DRUGS[0]}


def models(cosmic=COSMIC):
    header = [
        "ModelID",
        "PatientID",
        "CellLineName",
        "StrippedCellLineName",
        "OncotreeLineage",
        "Age",
        "FormulationID",
        "COSMICID",
    ]
    rows = (
        [ACH[s], f"PT-{s}", NAMES[s], NAMES[s].replace("-", ""), TISSUES[s], 30 + s, "RPMI", cosmic[s]]
        for s in range(N)
    )
    return text(header, *rows)


def test_depmaps_models_join_gdscs_responses_to_depmaps_expression(saved):
    path = saved(models([f"{own}.0" for own in COSMIC[:9]] + [""] * 3), "Model.csv")
    options = io.ReadOptions(id_map=io.read_id_map(path))
    assert list(options.id_map) == ["ModelID", "CellLineName", "StrippedCellLineName", "COSMICID"]
    only_cosmic = saved(wide(COSMIC))
    responses = io.read_screen(saved(FEATURES["DepMap"][0], "x.csv"), only_cosmic, "ln_ic50", options=options)[1]
    assert_holds(responses, Y, ACH[:9] + COSMIC[9:], DRUGS)
    assert io.read_samples(path, samples=COSMIC)["tissue"].to_dict() == dict(zip(COSMIC[:9], TISSUES, strict=False))


def test_ctrps_codes_are_looked_up_in_its_archive(saved, tmp_path):
    curves = [[100 + s, 16, "2.5e+000", f"{Y[s, d]:8.3f}", 1788 + d] for s, d in [*PAIRS, PAIRS[0]]]
    members = {
        "curves.txt": tabs(
            ["experiment_id", "conc_pts_fit", "apparent_ec50_umol", "area_under_curve", "master_cpd_id"], *curves
        ),
        "experiments.txt": tabs(
            ["experiment_id", "run_id", "culture_media", "master_ccl_id"],
            *([100 + s, f"{run}-01", "RPMI", 1 + s] for s in range(N) for run in range(2)),
        ),
        "lines.txt": tabs(["master_ccl_id", "ccl_name"], *([1 + s, NAMES[s].replace("-", "")] for s in range(N))),
        "compounds.txt": tabs(
            ["master_cpd_id", "cpd_name", "broad_cpd_id"], [1788, DRUGS[0], "B1"], [1789, DRUGS[1], "B2"]
        ),
    }
    with zipfile.ZipFile(tmp_path / "ctrp.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    responses, *lookups = (tmp_path / "ctrp.zip" / name for name in members)
    features = saved(FEATURES["DepMap"][0])
    with pytest.raises(io.TableError, match=r"No sample id is in both.*--lookup"):
        io.read_screen(features, responses, "auc")
    options = io.ReadOptions(id_map=io.read_id_map(saved(models(), "Model.csv")), lookups=lookups)
    assert_holds(io.read_screen(features, responses, "auc", options=options)[1], Y, ACH, DRUGS)


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (DETAILS.to_csv(index=False), COSMIC),
        (tabs(["CCLE_ID", "depMapID", "Site_Primary", "type"], *zip(CCLE, ACH, TISSUES, "x" * N, strict=True)), ACH),
        (
            tabs(
                ["#Patient", "Sample", "Tissue"],
                ["#STRING"] * 3,
                ["#1", 1, 1],
                ["PATIENT_ID", "SAMPLE_ID", "TISSUE"],
                *zip([own[:-3] for own in TCGA], TCGA, TISSUES, strict=True),
            ),
            TCGA,
        ),
    ],
    ids=["GDSC", "CCLE", "cBioPortal"],
)
def test_tables_of_samples(saved, content, ids):
    assert io.read_samples(saved(content), samples=ids)["tissue"].to_dict() == dict(zip(ids, TISSUES, strict=True))
