"""One explained prediction as a page, a graph file and tables."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gpuforest import explain
from gpuforest.engine.atomic import atomic_write
from gpuforest.io import write_table
from gpuforest.io.frames import name_some
from gpuforest.io.writing import check_can_be_folder
from gpuforest.report import figures
from gpuforest.report.page import embed_figure, write_page
from gpuforest.report.words import Units
from gpuforest.study import Explanation
from gpuforest.study.methods import description_of
from gpuforest.study.model.drug.flags import Flag, meanings_in

PAGE_FILE = "explanation.html"

_SHOWN_ROWS = 15


def write_explanation(explanation: Explanation, folder: str | os.PathLike[str]) -> None:
    """Write an explanation as a self-contained page, GraphML and CSV files.

    Parameters
    ----------
    explanation : Explanation
        From `explain_prediction`.
    folder : path-like
        It is made if need be.

    Raises
    ------
    FileExistsError
        If a file would replace a different one. Nothing is then written.

    Examples
    --------
    >>> from gpuforest.report import write_explanation
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import explain_prediction, fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> found = explain_prediction(panel, screen.features[150:], "S0200", screen.responses.columns[0])
    >>> write_explanation(found, "why")
    """
    check_can_be_folder(folder)
    with TemporaryDirectory() as scratch:
        _write_files(explanation, Path(scratch))
        contents = {Path(folder, path.name): path.read_bytes() for path in sorted(Path(scratch).iterdir())}
    missing = {path: content for path, content in contents.items() if not os.path.lexists(path)}
    present = [path for path in contents if path not in missing]
    if taken := [path.name for path in present if not path.is_file() or path.read_bytes() != contents[path]]:
        raise FileExistsError(
            f"{folder} already holds {name_some(taken)}, which this explanation would change. Choose another folder."
        )
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, content in missing.items():
        with atomic_write(path) as file:
            file.write(content)


def _write_files(explanation: Explanation, folder: Path) -> None:
    facts = {
        name: getattr(explanation, name) for name in ("baseline", "forest_share", "silhouette", "silhouette_percentile")
    }
    write_table(pd.DataFrame([explanation.answer.to_dict() | facts]), folder / "prediction.csv")
    write_table(explanation.contributions, folder / "contributions.csv")
    if explanation.neighbours is not None:
        write_table(explanation.neighbours, folder / "neighbours.csv")
    if explanation.training_silhouettes is not None:
        write_table(explanation.training_silhouettes.reset_index(), folder / "training_silhouettes.csv")
    if explanation.curve is not None:
        write_table(explanation.curve, folder / "curve.csv")
    explain.write_graphml(explanation.graph, folder / "graph.graphml")
    _write_page(explanation, folder / PAGE_FILE)


def _write_page(explanation: Explanation, path: Path) -> None:
    change = f"change in the predicted {explanation.model.settings.response.label}"
    pictures = {
        "contributions": embed_figure(
            lambda ax: figures.plot_contributions(explanation.contributions, count=_SHOWN_ROWS, ax=ax).set_xlabel(
                change
            ),
            "contributions",
            "The bars add up to the step from the baseline to the prediction.",
            (4.4, 4),
        ),
        "graph": embed_figure(
            partial(figures.plot_forest_graph, explanation.graph),
            "graph",
            "The most frequent steps, as wide as their counts. A ring is a step from a gene to itself.",
            (6.4, 4.4),
        ),
    }
    if not np.isnan(explanation.silhouette_percentile):
        pictures["silhouette"] = embed_figure(
            partial(figures.plot_silhouette, explanation.silhouette, explanation.training_silhouettes),
            "silhouette",
            "Each training sample is left out of its own neighbours.",
            (4.4, 2.6),
        )
    if explanation.curve is not None:
        ic50 = np.nan if explanation.answer["ic50_bound"] else explanation.answer["ic50"]
        pictures["curve"] = embed_figure(
            partial(figures.plot_predicted_curve, explanation.curve, ic50),
            "curve",
            "Doses and responses are in the units of the training table.",
            (5.4, 3.4),
        )
    write_page(
        "explanation.html",
        path,
        explanation=explanation,
        answer=explanation.answer.to_dict(),
        settings=explanation.model.settings,
        units=Units(explanation.model.settings.response),
        description=description_of(explanation.model.settings.method),
        meanings=meanings_in([explanation.answer["flags"], *[Flag.ONLY_RELATIVE] * explanation.model.is_relative]),
        genes=explanation.contributions.query("contribution != 0")[:_SHOWN_ROWS].to_dict("records"),
        shown_rows=_SHOWN_ROWS,
        pictures=pictures,
    )
