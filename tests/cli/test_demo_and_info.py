import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

from gpuforest.engine.devices import choose_device, why_no_gpu


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))


def report_of(result):
    """The file that the last line names."""
    return Path(result.stdout.splitlines()[-1].partition(": ")[2])


def test_the_demo_finds_its_biomarkers_covers_new_samples_and_leaves_the_folder_alone(run):
    result = run("demo")
    assert result.exit_code == 0
    checks = re.findall(r"(\d) of 3 +(\d+)% +(\d+)%", result.stdout)
    assert [found for found, _, _ in checks] == 4 * ["3"]
    assert all(int(intervals) > 80 and int(sets) > 80 for _, intervals, sets in checks)
    assert not list(Path().iterdir())
    page = report_of(result).read_text("utf-8")
    assert "average?</h4> <p><b>Yes." in page
    assert "shuffled responses?</h4> <p><b>Yes." in page


def test_the_commands_that_the_demo_prints_make_its_predictions_again(run, monkeypatch):
    result = run("demo --out kept --seed 2")
    assert report_of(result) == Path("kept/report.html")
    assert "Alphanib" in report_of(result).read_text("utf-8")
    commands = re.findall(r"^  gpuforest (.*)", result.stdout, re.MULTILINE)
    monkeypatch.chdir("kept")
    first = Path("predictions.csv").rename("first.csv")
    Path("model.gpf").unlink()
    assert [run(command).exit_code for command in commands] == [0, 0]
    assert Path("predictions.csv").read_bytes() == first.read_bytes()


def test_the_demo_overwrites_nothing(run):
    Path("responses.csv").write_text("mine")
    result = run("demo --out .")
    assert result.exit_code == 1
    assert "responses.csv exists" in result.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"responses.csv": "mine"}


def test_the_demo_puts_its_report_elsewhere_if_the_name_is_taken(run):
    Path("report.html").write_text("mine")
    assert "Alphanib" in report_of(run("demo --out .")).read_text("utf-8")
    assert Path("report.html").read_text() == "mine"


def test_the_help_imports_no_numerical_library():
    code = (
        "import sys, gpuforest.cli; gpuforest.cli.app(['fit', '-h'], standalone_mode=False); print(list(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "sauron_rf" in output
    assert "'numpy'" not in output


def test_info_from_a_fresh_process():
    command = [sys.executable, "-c", "from gpuforest.cli import main; main()", "info"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"gpuforest {version('gpuforest')}" in output
    assert f"numba {version('numba')}" in output
    assert choose_device("auto", None).description in output
    assert ("Why not the GPU" in output) == (why_no_gpu() is not None)


@pytest.mark.parametrize(
    ("command", "option"), [("demo", "out"), ("fit", "threshold"), ("predict", "features"), ("info", "device")]
)
def test_help(run, command, option):
    result = run(f"{command} --help")
    assert result.exit_code == 0
    assert option in result.stdout
