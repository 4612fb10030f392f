"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

_COMPUTING = "Computing"


def _check_jobs(jobs: int | None) -> int | None:
    if jobs == 0:
        raise BadParameter("give 1 or more, or -1 for all cores.")
    return jobs


Features = Annotated[
    Path, Option(help="CSV or TSV, plain or .gz: a row per sample, with its id first and then a column per gene.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result, on any device.", rich_help_panel=_COMPUTING)]
Device = Annotated[
    Literal["auto", "cpu", "cuda"], Option(help="'auto' takes a usable GPU, else the CPU.", rich_help_panel=_COMPUTING)
]
Jobs = Annotated[
    int | None, Option(help="CPU threads.", show_default="all cores", callback=_check_jobs, rich_help_panel=_COMPUTING)
]
