"""The options of the commands that apply a saved model to new samples, and reading the files that they name."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gpuforest.cli import options
from gpuforest.cli.options import read_if_given
from gpuforest.cli.table_options import TableOptions

if TYPE_CHECKING:
    import pandas as pd

    from gpuforest.study import Panel
    from gpuforest.study.model.files.saving import WantedRecords

_HARMONIZE = (
    "Put features from another platform on the training scale. The reference is a table of at least 20 samples "
    "from that platform, and may be the features table itself. If it is of one tissue, say which with --samples."
)
_MEASURED = (
    "Your measurements of some of the model's drugs on these samples, in its unit; gaps are fine. They improve the "
    "other drugs' predictions. Repeat it for several tables."
)
_SAME_SCREEN = "Say that --measured is from the assay that the model was fitted on, so that it counts in full."


@dataclass(frozen=True)
class NewSamples(TableOptions):
    model: options.Model
    features: options.Features
    harmonize: Annotated[Path | None, Option(metavar="REFERENCE", help=_HARMONIZE)] = None
    samples: options.Samples = None
    seed: Annotated[int, Option(hidden=True)] = 0  # so that a script can give every command the same options
    device: options.Device = "auto"
    jobs: options.Jobs = None

    @property
    def files(self) -> list[Path]:
        from gpuforest.study.model.files.saving import records_path

        named = self.model, records_path(self.model), *self.features, self.harmonize, self.samples, *super().files
        return [path for path in named if path]

    def open_model(self, records: "WantedRecords") -> "Panel":
        from gpuforest.cli.model_files import open_model

        return open_model(self.model, records)

    def read(self, panel: "Panel") -> tuple["pd.DataFrame", dict[str, Any]]:
        """The features, and the keywords of `Panel.predict`."""
        from gpuforest import io

        features = io.read_features(self.features, genes=panel.genes, options=self.reading)
        return features, self._keywords(panel, features)

    def read_with_responses(
        self, panel: "Panel", responses: list[Path], column: str | None
    ) -> tuple["pd.DataFrame", Any, dict[str, Any]]:
        """The features, the responses, and the keywords of `Panel.predict`."""
        from gpuforest import io

        tables = self.features, responses, panel.settings.measure, column
        features, measured = io.read_screen(*tables, genes=panel.genes, options=self.reading)
        return features, measured, self._keywords(panel, features)

    def _keywords(self, panel: "Panel", features: "pd.DataFrame") -> dict[str, Any]:
        from gpuforest import io

        reference = read_if_given(io.read_features, self.harmonize, genes=panel.genes, options=self.reading)
        ids = features.index if reference is None else features.index.union(reference.index)
        samples = read_if_given(io.read_samples, self.samples, samples=ids, options=self.reading)
        self.reading.check_used()
        return {
            "harmonize": reference,
            "samples": samples,
            "id_map": self.reading.id_map,
            "device": self.device,
            "n_jobs": self.jobs,
        }


@dataclass(frozen=True)
class PartlyMeasured(NewSamples):
    """New samples that may have been tested with some drugs."""

    measured: Annotated[list[Path] | None, Option(metavar="TABLE", help=_MEASURED)] = None
    same_screen: Annotated[bool, Option("--same-screen", help=_SAME_SCREEN)] = False
    response_column: options.ResponseColumn = None

    @property
    def files(self) -> list[Path]:
        return [*super().files, *(self.measured or ())]

    def _keywords(self, panel: "Panel", features: "pd.DataFrame") -> dict[str, Any]:
        from gpuforest import io

        named = panel.settings.measure, self.response_column
        measured = self.measured and io.read_responses(
            self.measured, *named, samples=features.index, options=self.reading
        )
        keywords = {"measured": measured if self.measured else None, "same_screen": self.same_screen}
        return super()._keywords(panel, features) | keywords
