"""The manual's links and examples. Blocks marked `sh` or `python` are run; those marked `bash` or `py` cannot be."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import typer
from matplotlib import pyplot
from typer.testing import CliRunner

from benchmarks.screen import simulated_screen
from gpuforest.cli import app
from tests.legacy import lab
from tests.support.tools import import_tool

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md"]
PAGES += sorted(page for page in (ROOT / "docs").rglob("*.md") if page.parent.name != "generated")


def blocks(page, languages):
    return list(re.finditer(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))


def lines(block):
    return block[2].replace("\\\n", "").splitlines()


def name(page):
    return page.relative_to(ROOT).as_posix()


def run_line(line):
    program, *words = shlex.split(line, comments=True)
    if program == "gpuforest":  # in this process, which has imported the libraries already
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"
    elif program == "cd":
        os.chdir(*words)
    elif program != "python3":  # the README's lines that install, one of which is running this test
        subprocess.run(line, shell=True, check=True)


def run_examples(page):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "sh|python"):
        if block[1] == "sh":
            for line in lines(block):
                run_line(line)
        else:
            padding = "\n" * block.string.count("\n", 0, block.start(2))  # so that a traceback gives the page's lines
            exec(compile(padding + block[2], page, "exec"), namespace)
    pyplot.close("all")


def write_the_readers_own_files():
    """Those that the guides name, beyond the tutorial's. The tutorial's tables get shorter, to save time."""
    known, new = (pd.read_csv(file, index_col=0, nrows=150) for file in ("features.csv", "new_features.csv"))
    known.to_csv("features.csv")
    new.to_csv("new_features.csv")
    pd.DataFrame({"tissue": ["lung", "skin"] * (len(known) // 2)}, known.index).to_csv("samples.csv")
    pd.DataFrame({"BRAF": known["GENE001"] > known["GENE001"].quantile(0.9)}).astype(int).to_csv("mutations.csv")
    ours = 2 * new.iloc[:60, 10:] + 5
    ours.to_csv("ours.csv")
    pd.DataFrame({"tissue": "lung"}, ours.index).to_csv("our_samples.csv")
    responses = pd.read_csv("new_responses.csv", index_col=0)
    new.iloc[3:60].to_csv("screened.csv")
    responses.iloc[3:60].to_csv("our_responses.csv")
    responses.iloc[:3, :2].to_csv("two_drugs.csv")

    wells, _ = simulated_screen(60, 2)
    wells.assign(sample=known.index[wells.pop("COSMIC_ID").factorize()[0]]).to_csv("plates.csv", index=False)
    Path("compounds.csv").write_text("DRUG_ID,DRUG_NAME\n1001,Alphanib\n1002,Betamab\n")
    Path("cmax.csv").write_text("drug_name,cmax_uM\nAlphanib,1\nBetamab,0.1\n")
    lab.write_screen()
    Path("config.json").write_text(json.dumps(lab.MORGOTH))


@pytest.fixture(scope="module")
def tutorials_folder(tmp_path_factory):
    import_tool("myst_parser")  # the examples run where the site is built, and not in every run of the tests
    with contextlib.chdir(tmp_path_factory.mktemp("manual")):
        run_examples(TUTORIAL)
        write_the_readers_own_files()
        return Path.cwd()


@pytest.mark.tools
def test_the_tutorial_quotes_what_its_commands_give(tutorials_folder):
    answer = pd.read_csv(tutorials_folder / "why" / "prediction.csv").iloc[0]
    genes = pd.read_csv(tutorials_folder / "why" / "contributions.csv", index_col=0)["contribution"]
    truth = pd.read_csv(tutorials_folder / "new_responses.csv", index_col=0).at["S1001", "Alphanib"]
    text = " ".join(TUTORIAL.read_text("utf-8").split())
    assert f"predicts a viability of {answer['prediction']:.3f}" in text
    assert f"from {answer['lower']:.2f} to {answer['upper']:.2f}" in text
    assert f"*probability*, is {answer['probability']:.0%}" in text
    assert f"true viability of {truth:.2f}" in text
    assert genes.abs().idxmax() in text


@pytest.mark.tools
@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL and blocks(page, "sh|python")], ids=name)
def test_a_pages_examples_run_in_order(page, tutorials_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tutorials_folder, tmp_path / "copy"))
    run_examples(page)


def test_commands_that_cannot_be_run_have_real_options():
    commands = typer.main.get_command(app).commands
    shown = [line.split() for page in PAGES for block in blocks(page, "bash") for line in lines(block)]
    shown = [words for words in shown if words[:1] == ["gpuforest"]]
    assert shown
    for _, command, *words in shown:
        known = {flag for option in commands[command].params for flag in option.opts}
        assert {word for word in words if word.startswith("--")} <= known, words


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))], ids=name)
def test_links_work_in_the_repository_too(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", own.lower()).replace(" ", "-") for own in headings], target
