from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpuforest.datasets import make_screen
from gpuforest.study import Panel, Study, run_study
from tests.support.command_lines import changed

DATA = "--features x.csv --responses y.csv --measure viability --genes 5 --trees 10"

STUDY = f"study {DATA} --out result"
FIT = f"fit {DATA} --out m.gpf"


@pytest.fixture
def screen(run):
    screen = make_screen(n_samples=260, n_genes=20)
    screen.features[:160].to_csv("x.csv")
    screen.features[160:].to_csv("new.csv")
    screen.responses.to_csv("y.csv")
    pd.DataFrame({"tissue": np.tile(["lung", "skin"], 130)}, screen.features.index).to_csv("samples.csv")
    return screen


def test_the_command_gives_what_the_function_gives_from_any_layout(run, screen):
    screen.features[:160].T.rename_axis("GENE_SYMBOLS").add_prefix("DATA.").to_csv("x.csv", sep="\t")
    long = screen.responses.melt(var_name="DRUG_NAME", value_name="measured", ignore_index=False).dropna()
    long.assign(other=1).to_csv("y.csv")
    options = "--method harf,regression --labels samples.csv --permute responses --grid min_samples_leaf=3,9"
    options += " --grid min_samples_leaf=20"
    result = run(f"{STUDY} {options} --response-column measured --threshold pam3 --seed 2")
    assert result.exit_code == 0
    assert "harf_permuted_responses" in result.stdout
    expected = run_study(
        screen.features[:160],
        screen.responses,
        measure="viability",
        genes=5,
        trees=10,
        method=["harf", "regression"],
        labels=pd.read_csv("samples.csv", index_col=0)["tissue"],
        permute="responses",
        grid={"min_samples_leaf": [3, 9, 20]},
        threshold="pam3",
        seed=2,
    )
    pd.testing.assert_frame_equal(Study.load("result").predictions, expected.predictions, check_dtype=False)
    assert pd.read_csv("result/tuning.csv")["candidate"].nunique() == 3
    np.testing.assert_allclose(pd.read_csv("result/metrics.csv")["pcc"], expected.metrics["pcc"])
    assert "Alphanib" in Path("result/report.html").read_text("utf-8")


def test_from_fitting_to_ranking_on_another_platform(run, screen):
    (3 * screen.features[160:].iloc[:, :15] + 5).to_csv("new.csv")
    assert "Without tissues" in run(f"{FIT} --genes-in new.csv --top-genes genes.csv --gene-rankings gsea/new").output
    ranking = pd.read_csv("gsea/new/Alphanib.rnk", sep="\t", header=None, index_col=0)[1]
    effects = pd.read_csv("genes.csv").query("drug == 'Alphanib' and q_value < 0.05").set_index("gene")["effect"]
    assert len(ranking) == 15
    assert set(np.sign(effects * ranking[effects.index])) == {-1}  # a lower viability is more sensitive
    assert set(pd.read_csv("genes.csv")["gene"]) <= set(screen.features.columns[:15])
    for command in "predict", "prioritize":
        assert "--harmonize" in run(f"{command} m.gpf --features new.csv --out p.csv").stderr

    measured = "--features new.csv --responses y.csv --harmonize new.csv"
    result = run(f"evaluate m.gpf {measured} --samples samples.csv --out check")
    assert result.exit_code == 0
    assert set(pd.read_csv("check/tissue_metrics.csv")["tissue"]) == {"lung", "skin"}
    assert run(f"recalibrate m.gpf {measured} --out ours.gpf").exit_code == 0
    assert min(Panel.load("ours.gpf").models["Alphanib"].calibration_samples) > "S0160"
    printed = " ".join(run("prioritize ours.gpf --features new.csv --min-probability 0.7 --out p.csv").stdout.split())
    probabilities = pd.read_csv("p.csv")["probability"].dropna()
    assert "seen_in_fitting" in printed and f"Expect about {probabilities.mean():.0%} of them" in printed
    assert probabilities.min() >= 0.7
    assert pd.read_csv("p.csv")["sample"].nunique() == 100


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{STUDY} --split absent", "--split absent is not a file"),
        (f"{STUDY} --grid genes", "--grid takes"),
        (f"{STUDY} --method harf", "--labels"),
        (changed(STUDY, "--out x.csv"), "is a file"),
        (changed(STUDY, "--out . --responses metrics.csv"), "also an input"),
        (f"{FIT} --top-genes m.gpf", "two names"),
        (f"{FIT} --gene-rankings m.gpf", "two names"),
        (f"{FIT} --gene-rankings x.csv", "a folder is needed"),
    ],
)
def test_bad_input_gives_one_line_and_changes_no_file(run, screen, line, message):
    screen.responses.to_csv("metrics.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    [error] = result.stderr.splitlines()
    assert (result.exit_code, message in error) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_terminal_compares_methods_on_the_drugs_that_all_have(run, screen):
    pytest.importorskip("rdkit")
    Path("smiles.csv").write_text("drug,smiles\nAlphanib,CCO\nBetamab,c1ccccc1O\n")
    shown = run(f"{STUDY} --method regression,multi_drug --smiles smiles.csv").stdout
    scores = pd.read_csv("result/metrics.csv").query("method == 'regression'").set_index("drug")["pcc"]
    assert "the 2 drugs that every method has" in shown
    assert f"{scores[['Alphanib', 'Betamab']].mean():.3f}" in shown


def test_no_file_that_is_handed_on_names_the_users_folders(run, screen, tmp_path):
    folder = tmp_path / "private"
    folder.mkdir()
    features, responses = screen.features.copy(), screen.responses[["Alphanib"]].fillna(0.5)
    features.iloc[[1, 201]] = features.iloc[[0, 200]]
    responses.iloc[[2, 202]] = -999
    responses["Total"] = 1
    for name, table in {"x": features[:160], "new": features[160:], "y": responses}.items():
        table.to_csv(folder / f"{name}.csv")
    known, new = (f"--features '{folder}/{name}.csv' --responses '{folder}/y.csv'" for name in ("x", "new"))
    assert "private" in "".join(run(f"fit {known} --measure viability --trees 5 --out m.gpf").output.split())
    assert run(f"evaluate m.gpf {new} --out check").exit_code == 0
    for kept in str(Panel.load("m.gpf").samples), Path("check/report.html").read_text("utf-8"):
        assert all(words in kept for words in ("Left out the column", "Took -999", "nearly equal features"))
        assert "private" not in kept
