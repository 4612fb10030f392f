"""The report of a study, or of an evaluation on outside data."""

import os

from gpuforest.report.method_report import MethodReport
from gpuforest.report.page import plotting_library, write_page
from gpuforest.report.page_data import page_data
from gpuforest.report.words import RANKING_SCORES, SCORES, Units
from gpuforest.study import Study


def write_report(study: Study, path: str | os.PathLike[str], method: str | None = None) -> None:
    """Write a study as one self-contained HTML file.

    Parameters
    ----------
    study : Study
        From `run_study` or `evaluate`.
    path : path-like
        The file to write.
    method : str, optional
        The method that the page opens with; by default, the first. The reader can choose any other.

    Examples
    --------
    >>> from gpuforest.report import write_report
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import run_study
    >>> screen = make_screen(200, 20)
    >>> study = run_study(screen.features, screen.responses, measure="viability")
    >>> write_report(study, "report.html")
    """
    tested = list(study.summary["method"].unique())
    if method is not None and method not in tested:
        raise ValueError(f"The study has results for {', '.join(tested)}, but not for {method!r}.")
    opening, units = method or tested[0], Units(study.settings.response)
    reports = {name: MethodReport(study, name, is_opening=name == opening) for name in tested}
    context = {"study": study, "reports": reports, "units": units, "scores": SCORES, "ranking_scores": RANKING_SCORES}
    data = page_data(study, reports, context)
    write_page("study.html", path, opening=opening, data=data, library=plotting_library(), **context)
