from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpuforest.datasets import make_screen
from gpuforest.engine.devices import why_no_gpu
from gpuforest.study import Panel, Settings, fit_panel
from tests.support.command_lines import changed

FIT = "fit --features x.csv --responses y.csv --measure viability --threshold 0.5 --genes 5 --trees 20 --out m.gpf"
PREDICT = "predict m.gpf --features x.csv --out p.csv"


@pytest.fixture
def screen(run):
    screen = make_screen(n_samples=150, n_genes=20)
    screen.features.to_csv("x.csv")
    screen.responses.to_csv("y.csv")
    return screen


def test_the_commands_give_what_the_functions_give(run, screen):
    assert run(f"{FIT} --method sauron_rf --alpha 0.2 --score mondrian --seed 3 --jobs 1").exit_code == 0
    assert run(PREDICT).exit_code == 0
    options = {"method": "sauron_rf", "genes": 5, "trees": 20, "alpha": 0.2, "score": "mondrian", "seed": 3}
    assert Panel.load("m.gpf").settings == Settings("viability", calibration="split", **options)
    panel = fit_panel(screen.features, screen.responses, measure="viability", threshold=0.5, **options)
    written = pd.read_csv("p.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(written, panel.predict(screen.features), check_dtype=False)


def test_fit_reports_samples_scores_genes_flags_and_skipped_drugs(run, screen):
    screen.responses[2:].assign(Rare=screen.responses["Alphanib"][:10]).to_csv("y.csv")
    output = run(FIT).stdout
    assert "148 samples matched" in output
    assert "Left out 2 samples with features but no responses: 'S0001', 'S0002'" in output
    model = Panel.load("m.gpf").models["Alphanib"]
    row = next(line for line in output.splitlines() if "Alphanib" in line)
    assert row.split()[1:3] == 2 * [str(screen.responses["Alphanib"][2:].count())]
    for score in (model.pcc, *model.pcc_interval), (model.mcc, *model.mcc_interval):
        assert "{:.2f} ({:.2f} to {:.2f})".format(*score) in row
    assert f" {model.importances.index[0]}*," in row
    assert "one_class: all training samples" in output
    assert "Skipped Rare: it has" in output


def test_predict_knows_a_training_sample_under_another_id(run, screen):
    run(FIT)
    screen.features[:3].rename(index="{}b".format).to_csv("x.csv")
    assert "seen_in_fitting ('S0001b', 'S0002b', 'S0003b')" in run(PREDICT).stdout


def test_predict_says_which_samples_got_no_prediction(run, screen):
    run(FIT)
    features = screen.features.copy()
    features.loc["S0002"] = np.nan
    features.assign(tissue="lung").to_csv("x.csv")
    assert "not_predicted ('S0002')" in run(PREDICT).stdout
    assert set(pd.read_csv("p.csv").query("prediction.isna()")["sample"]) == {"S0002"}


@pytest.mark.parametrize("command", ["predict", "prioritize"])
@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_a_table_that_is_written_in_blocks_is_the_same(run, screen, monkeypatch, command, suffix):
    run(f"{FIT} --drugs Alphanib,Betamab")
    features = screen.features[:30].copy()
    features[:8] = np.nan  # the first block has no answer at all
    features.to_csv("x.csv")
    said = run(f"{command} m.gpf --features x.csv --out whole.{suffix}").stdout
    monkeypatch.setattr("gpuforest.study.model.predicting._BLOCK_ROWS", 16)
    assert run(f"{command} m.gpf --features x.csv --out parts.{suffix}").stdout == said.replace("whole", "parts")
    read = {"parquet": pd.read_parquet, "xlsx": pd.read_excel}.get(suffix, pd.read_csv)
    pd.testing.assert_frame_equal(read(f"parts.{suffix}"), read(f"whole.{suffix}"))


def test_info_describes_a_model_and_says_where_its_records_are(run, screen):
    run(FIT)
    output, panel = run("info m.gpf").stdout, Panel.load("m.gpf")
    for expected in "4 drugs on 20 genes", f"gpuforest {version('gpuforest')}", "trees 20", "in m.gpf.training":
        assert expected in output
    assert f"features: {panel.input_hashes['features']}" in output
    assert f"{panel.models['Betamab'].pcc:.2f} (" in next(line for line in output.splitlines() if "Betamab" in line)
    Path("m.gpf.training").unlink()
    run(f"{FIT} --no-records")
    assert "No records" in run("info m.gpf").stdout
    assert "need the records" in run("explain m.gpf --features x.csv --sample S0001 --drug Betamab --out why").stdout
    assert {path.name for path in Path("why").glob("*.csv")} == {"prediction.csv", "contributions.csv"}


def test_drugs_are_split_at_commas_unless_the_comma_is_in_the_name(run, screen):
    screen.responses.rename(columns={"Betamab": "1,2-diol"}).to_csv("y.csv")
    run(f"{FIT} --drugs 'Omnicidin, Alphanib' --drugs 1,2-diol")
    assert list(Panel.load("m.gpf").models) == ["1,2-diol", "Alphanib", "Omnicidin"]


def test_users_names_stay_text(run, screen):
    ids = {"S0001": "007", "S0002": "NA", "S0003": "=1+1"}
    drugs = {"Alphanib": "[/bold]:smile:", "Betamab": "@drug", "Gammastat": "a\x1b[2Jb"}
    screen.features.rename(ids).to_csv("x.csv")
    screen.responses.rename(index=ids, columns=drugs).to_csv("y.csv")
    output = run(FIT).stdout
    assert "[/bold]:smile:" in output
    assert "a\\x1b[2Jb" in output
    assert "[/bold]" in run(f"{FIT} --drugs [/bold]").stderr
    run(PREDICT)
    written = pd.read_csv("p.csv", dtype=str, keep_default_na=False)
    assert {"007", "NA", "'=1+1"} < set(written["sample"])
    assert "'@drug" in set(written["drug"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (changed(FIT, "--features absent.csv"), "absent.csv: No such file"),
        (changed(FIT, "--responses bad.csv"), "bad.csv, line 2, column 'drug': 'high'"),
        (changed(FIT, "--threshold pan"), "not a number, a file, or one of pam"),
        (changed(FIT, "--alpha 0.001"), "No drug in y.csv can be fitted"),
        (changed(FIT, "--threshold 50"), "outside the range of all responses in y.csv"),
        (changed(FIT, "--out ./y.csv"), "also an input"),
        (changed(FIT, "--responses bad.csv --out absent/m.gpf"), "Cannot write absent/m.gpf"),  # before any reading
        (changed(FIT, "--alpha 0.9"), "Did you mean 0.1?"),
        (changed(FIT, "--top-genes m.gpf.training"), "Choose two names"),
        (changed(PREDICT, "--out m.gpf"), "also an input"),
        (changed(PREDICT, "--out m.gpf.training"), "also an input"),
        (changed(PREDICT, "--features y.csv"), "y.csv lacks"),
        ("predict x.csv --features x.csv --out p.csv", "x.csv is not a gpuforest model"),
    ],
)
def test_bad_input_gives_one_line_and_changes_no_file(run, screen, line, message):
    run(FIT)
    Path("bad.csv").write_text("id,drug\nS0001,high\nS0002,0.5\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert result.exit_code == 1
    [error] = result.stderr.splitlines()
    assert message in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("line", [FIT, PREDICT, "demo --out kept", "info"])
def test_no_threads_is_refused_before_any_work(run, line):
    result = run(f"{line} --jobs 0")
    assert result.exit_code == 2
    assert "--jobs" in result.stderr
    assert not list(Path().iterdir())


def test_tables_saved_with_their_row_numbers_are_not_joined_on_them(run, screen):
    ids = pd.Index(range(900_000, 900_150), name="cosmic_id")
    screen.features.set_axis(ids).reset_index().to_csv("x.csv")
    screen.responses.set_axis(ids)[::-1].reset_index().to_csv("y.csv")
    run(FIT)
    known = Panel.load("m.gpf").models["Alphanib"].training_responses
    assert known.to_dict() == screen.responses.set_axis(ids.astype(str))["Alphanib"].dropna().to_dict()


def test_asking_for_an_absent_gpu_is_an_error(run, screen):
    if why_no_gpu() is None:
        pytest.skip("this machine has a GPU")
    result = run(f"{FIT} --device cuda")
    assert result.exit_code == 1
    assert why_no_gpu() in result.stderr


def test_the_gdsc2_drugs(run, shared_data):
    expression = shared_data / "gdsc" / "expression.csv.gz"
    viability = shared_data / "gdsc" / "gdsc2_cmax_viability_derived.csv.gz"
    truth = pd.read_csv(viability, index_col=0)
    truth.drop(truth.index[::4]).to_csv("y.csv")
    assert run(changed(FIT, f"--features '{expression}' --genes 10 --trees 40")).exit_code == 0
    assert run(changed(PREDICT, f"--features '{expression}'")).exit_code == 0

    answers = pd.read_csv("p.csv")
    assert len(answers) == 967 * 23
    unseen = truth[::4].rename_axis("sample").melt(var_name="drug", value_name="truth", ignore_index=False)
    answers = answers.merge(unseen.dropna().reset_index())
    assert answers["truth"].between(answers["lower"], answers["upper"]).mean() == pytest.approx(0.9, abs=0.03)
    in_set = np.where(
        answers["truth"] < 0.5, *(answers["set"].str.contains(word) for word in ("sensitive", "resistant"))
    )
    assert 0.9 < in_set.mean() < 0.98  # a set holds the call too, and drugs with one class are always covered

    by_drug = dict(list(answers.groupby("drug")))
    assert by_drug["Irinotecan"]["prediction"].corr(by_drug["Irinotecan"]["truth"]) > 0.5
    assert (by_drug["Paclitaxel"]["set"] == "sensitive").mean() > 0.8
    assert set(by_drug["Paclitaxel"]["flags"]) == {"rare_class"}
    assert set(by_drug["Lenalidomide"]["set"]) == set(by_drug["Lenalidomide"]["class"]) == {"resistant"}
