"""A panel: one calibrated model per drug, saved as one file."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self

import pandas as pd

from gpuforest.engine.archive import Document, ModelFileError, read_archive, reporting_damage, write_archive
from gpuforest.io import TableError, name_some, numeric_table, source_of
from gpuforest.study.drug_model import DrugModel
from gpuforest.study.samples import SampleMatch
from gpuforest.study.settings import Settings

Progress = Callable[[str, int, int], None]  # called with a stage's name, the steps just finished, and its total

_KIND = "panel"


def no_progress(stage: str, steps: int, total: int) -> None:
    pass


@dataclass(repr=False)
class Panel:
    settings: Settings
    models: dict[str, DrugModel]  # by drug, sorted
    skipped: dict[str, str]  # the reason for each drug that got no model
    samples: SampleMatch

    def __repr__(self) -> str:
        return f"Panel({name_some(self.models)}; {self.settings})"

    @property
    def genes(self) -> list[str]:
        """The columns that `predict` needs."""
        return sorted({gene for model in self.models.values() for gene in model.genes})

    def predict(
        self,
        features: pd.DataFrame,
        *,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Columns `sample, drug, prediction, lower, upper, class, set, flags`, sorted by the first two.

        `features` is indexed by sample id. Genes are found by name, and other columns are ignored.
        """
        genes = pd.Index(self.genes)
        features = numeric_table(features, "the features table", columns=genes).sort_index()
        source = source_of(features)
        if len(absent := genes.difference(features.columns)):
            advice = " It has the genes as rows: transpose it." if absent.isin(features.index).any() else ""
            raise TableError(
                f"{source} lacks {len(absent)} of the model's {len(genes)} genes: {name_some(absent, 20)}.{advice}"
            )
        if features.isna().all(axis=None):
            raise TableError(f"{source} has no values for the model's genes.")

        answers = {}
        for drug, model in self.models.items():
            model.forest.set_params(device=device, n_jobs=n_jobs)
            answers[drug] = model.predict(features)
            progress("Predicting", 1, len(self.models))
        return pd.concat(answers, names=["drug", "sample"]).swaplevel().sort_index().reset_index()

    def save(self, path: str | os.PathLike[str]) -> None:
        document = {
            "settings": asdict(self.settings),
            # Lists, not objects, so that no drug's name can be taken for a key of the file format.
            "models": [[drug, model.to_document()] for drug, model in self.models.items()],
            "skipped": list(self.skipped.items()),
            "samples": asdict(self.samples),
        }
        write_archive(path, _KIND, document)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        kind, document = read_archive(path)
        if kind != _KIND:
            raise ModelFileError(f"{path} holds a {kind!r} model, not the panel of drugs that fit makes.")
        with reporting_damage(path):
            return cls.from_document(document)

    @classmethod
    def from_document(cls, document: Document) -> Self:
        settings = Settings(**document["settings"])
        models = {drug: DrugModel.from_document(model, settings) for drug, model in document["models"]}
        if not models:
            raise ValueError("it has no drugs")
        return cls(settings, models, dict(document["skipped"]), SampleMatch(**document["samples"]))
