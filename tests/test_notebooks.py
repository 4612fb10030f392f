import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from gpuforest.datasets import make_curves, make_screen

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.fixture
def own_files(tmp_path):
    """The files that the notebooks' comments name."""
    screen, curves = make_screen(200, 20), make_curves(cluster_size=40, n_doses=6)
    screen.features.to_csv(tmp_path / "expression.csv")
    (8 * screen.responses - 4).to_csv(tmp_path / "responses.csv")
    ours = make_screen(280, 20)
    (ours.features - ours.features.mean() + screen.features.mean())[200:].to_csv(tmp_path / "ours.csv")
    (8 * ours.responses[200:] - 5).to_csv(tmp_path / "our_ic50s.csv")
    wide = pd.DataFrame(curves.curves, screen.features.index, curves.doses)
    long = wide.melt(var_name="dose", value_name="response", ignore_index=False)
    long.assign(drug="Erlotinib").to_csv(tmp_path / "inhibition.csv")


@pytest.mark.parametrize("switched", [False, True], ids=["synthetic", "own files"])
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, switched, own_files, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    (switch,) = (cell for cell in notebook.cells if cell.source.startswith("FILES = None"))
    if switched:
        switch.source = re.sub(".*# your own: ", "", switch.source)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
