"""The options of `fit` and `study`, and reading the files that they name."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gpuforest.cli import options
from gpuforest.cli.options import MODEL, read_if_given, split_names
from gpuforest.cli.table_options import TableOptions
from gpuforest.cli.terminal import progress_bars
from gpuforest.measures import MeasureName
from gpuforest.study import methods
from gpuforest.study.data.settings import RULES

METHOD_NAMES = ", ".join(methods.NAMES)
TUNE = "For morgoth only: choose by cross-validation how much its trees heed the class (lambda)."

_MEASURE = (
    "What the responses are. Low is sensitive for viability, ln_ic50, ic50, auc and low; high is sensitive for "
    "act_area and high."
)
_THRESHOLD = (
    "What separates sensitive from resistant: a number, such as viability 0.5; a table with one for each drug; or "
    "a rule: pam (between two clusters), pam3 (three classes) or ic50 (each drug's lower tail)."
)
_GRID = "Settings to choose from by cross-validation, such as genes=20,50,100. Repeat it for several."


@dataclass(frozen=True)
class FittingOptions(TableOptions):
    features: options.Features
    responses: options.Responses
    measure: Annotated[MeasureName, Option(metavar="NAME", help=_MEASURE)]
    threshold: Annotated[
        str | None, Option(metavar="RULE", help=_THRESHOLD, show_default="ic50 for IC50s, else pam")
    ] = None
    dose_limits: Annotated[
        Path | None, Option(metavar="TABLE", help="Each drug's highest dose. An IC50 above it is never sensitive.")
    ] = None
    response_column: options.ResponseColumn = None
    drugs: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Only these drugs, separated by commas.", show_default="all drugs"),
    ] = None
    genes_in: Annotated[
        Path | None, Option(metavar="FILE", help="Only the genes in this list or table, such as your own platform's.")
    ] = None
    samples: options.Samples = None
    labels: Annotated[Path | None, Option(metavar="TABLE", help="Each sample's cancer type, for harf and mharf.")] = (
        None
    )
    smiles: Annotated[Path | None, Option(metavar="TABLE", help="Each drug's structure, for multi_drug.")] = None
    grid: Annotated[list[str] | None, Option(metavar="NAME=VALUES", help=_GRID, rich_help_panel=MODEL)] = None
    device: options.Device = "auto"
    jobs: options.Jobs = None
    dask: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.", rich_help_panel=options.COMPUTING),
    ] = None

    @property
    def files(self) -> list[Path]:
        named = self.threshold, self.dose_limits, self.genes_in, self.samples, self.labels, self.smiles
        return [*self.features, *self.responses, *super().files, *(Path(name) for name in named if name)]

    @contextmanager
    def arguments(self, split: Path | None) -> Iterator[dict[str, Any]]:
        """The keywords of `fit_panel` and `run_study`, with their progress bars and cluster, and any `split` read."""
        import pyarrow as pa

        from gpuforest import distributed, io

        with (
            nullcontext() if self.dask is None else distributed.connect(self.dask) as client,
            progress_bars() as progress,
        ):
            arguments = {
                "measure": self.measure,
                "device": self.device,
                "threshold": _parse_threshold(self.threshold, self.reading),
                "dose_limits": read_if_given(io.read_dose_limits, self.dose_limits, options=self.reading),
                "grid": _parse_grid(self.grid or []),
                "genes_in": read_if_given(io.read_gene_names, self.genes_in, options=self.reading),
                "smiles": read_if_given(io.read_smiles, self.smiles, options=self.reading),
                "n_jobs": self.jobs,
                "client": client,
                "progress": progress,
            }
            progress("Reading tables", 0, 1)
            tables = self.features, self.responses, self.measure, self.response_column
            features, responses = io.read_screen(*tables, options=self.reading)
            known = {"samples": features.index, "options": self.reading}
            arguments["samples"] = read_if_given(io.read_samples, self.samples, **known)
            arguments["labels"] = read_if_given(io.read_labels, self.labels, **known)
            if split is not None:
                arguments["split"] = io.read_split(split, **known)
            self.reading.check_used()
            pa.default_memory_pool().release_unused()  # parsing took several times the tables' size
            progress("Reading tables", 1, 1)
            drugs = split_names(self.drugs, io.compounds_of(responses)) if self.drugs else None
            yield arguments | {"features": features, "responses": responses, "drugs": drugs}


def _parse_threshold(text: str | None, reading: Any) -> Any:
    from gpuforest import io

    if text is None or text in RULES:
        return text
    with suppress(ValueError):
        return float(text)
    if not Path(text).exists():
        raise ValueError(f"--threshold {text} is not a number, a file, or one of {', '.join(RULES)}.")
    return io.read_thresholds(text, options=reading)


def _parse_grid(entries: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for entry in entries:
        name, _, values = map(str.strip, entry.partition("="))
        if not values:
            raise ValueError(f"--grid takes a name and its values, such as genes=20,50,100; but got {entry!r}.")
        grid.setdefault("class_share" if name == "lambda" else name, []).extend(
            map(_parse_value, split_names([values]))
        )
    return grid


def _parse_value(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text.lower().replace("none", "null"))
    with suppress(ValueError):
        return float(text)
    return text
