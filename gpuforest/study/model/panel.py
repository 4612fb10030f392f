"""A panel: one calibrated model per drug."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from gpuforest.engine.scheduling import host_threads, map_on_host
from gpuforest.io import DoseResponses, name_some
from gpuforest.study.data.duplicates import Profiles
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.samples import SampleMatch, tissues_of
from gpuforest.study.data.settings import Settings
from gpuforest.study.model import saving
from gpuforest.study.model.answers import Answers, words_at
from gpuforest.study.model.cohort import Cohort, admit
from gpuforest.study.model.correlations import Correlations
from gpuforest.study.model.drug_model import DrugModel
from gpuforest.study.model.evidence import Evidence, with_evidence
from gpuforest.study.model.flags import Flag
from gpuforest.study.model.new_responses import measurements_of
from gpuforest.study.model.platform import Platform
from gpuforest.study.model.records import NoRecordsError
from gpuforest.study.model.reference import Reference
from gpuforest.study.model.seen import SeenSamples

Result = TypeVar("Result")

_BLOCK_ROWS = 2**19  # of a table of predictions
_BLOCK_CELLS = 2**23  # of the features behind them
_DRUGS_PER_THREAD = 16  # between two reports of progress


@dataclass(eq=False, repr=False)
class Panel:
    """One calibrated model per drug, as `fit_panel` makes them.

    Attributes
    ----------
    settings : Settings
        What it was fitted with.
    models : dict of str to DrugModel
        By drug, sorted.
    skipped : dict of str to str
        The reason for each drug that got no model.
    version : str or None
        The release that fitted it. Releases up to 0.2.0 did not record that, or the hashes.
    input_hashes : dict of str to str
        A SHA-256 of each input's content.
    """

    settings: Settings
    models: dict[str, DrugModel]
    skipped: dict[str, str]
    version: str | None
    input_hashes: dict[str, str]
    seen: SeenSamples
    platform: Platform | None  # None if the file that it came from kept no training distributions
    reference: Reference | None = None  # the user's platform, if the panel was recalibrated on it
    match: SampleMatch | None = None  # part of the training records
    profiles: Profiles | None = None  # part of them too: they tell a seen sample under any id
    records_digest: str | None = None  # of those that it was saved with, even if they were not read
    evidence: Evidence = field(default_factory=dict)  # on the top genes; none from an earlier release
    correlations: Correlations | None = None  # of the drugs' held-out errors in fitting; none from an earlier release
    own_correlations: Correlations | None = None  # the same for the samples that recalibrated it, if they were enough
    seen_at_first: SeenSamples | None = None  # before any recalibration

    def __repr__(self) -> str:
        return f"Panel({name_some(self.models)}; {self.settings})"

    @property
    def has_records(self) -> bool:
        """Whether it has its training records: the samples' ids, responses and features."""
        return self.match is not None

    @property
    def samples(self) -> SampleMatch:
        """How the ids of the training tables matched. It needs the training records."""
        if self.match is None:
            raise NoRecordsError
        return self.match

    @cached_property
    def genes(self) -> list[str]:
        """The columns that `predict` needs."""
        return saving.genes_of(self.models.values())

    def top_genes(self, count: int = 20) -> pd.DataFrame:
        """List each drug's most important genes, with the evidence that the training samples give for them.

        Parameters
        ----------
        count : int, default=20
            The most for each drug. The first 50 have evidence.

        Returns
        -------
        DataFrame
            Columns `drug, gene, importance, direction, drugs, effect, q_value, stability, general_share, marks`.
            `drugs` counts the drugs that list the gene. `marks` says in words what the evidence makes of it.
        """
        table = pd.concat([model.top_genes(count).assign(drug=drug) for drug, model in self.models.items()])
        table = table[["drug", "gene", "importance", "direction"]].reset_index(drop=True)
        return with_evidence(table.assign(drugs=table.groupby("gene")["drug"].transform("size")), self.evidence)

    def predict(
        self,
        features: pd.DataFrame,
        *,
        measured: pd.DataFrame | DoseResponses | None = None,
        same_screen: bool = False,
        harmonize: pd.DataFrame | None = None,
        samples: pd.DataFrame | None = None,
        id_map: pd.DataFrame | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Predict each sample's response to every drug.

        Parameters
        ----------
        features : DataFrame
            Indexed by sample id. Genes are found by name, and other columns are ignored.
        measured : DataFrame or DoseResponses, optional
            These samples' responses to some of the drugs, with any gaps. They improve the other drugs' answers.
        same_screen : bool, default=False
            Whether you know that `measured` is from the model's own screen. It then counts in full, and narrows the
            intervals, even if it has too few samples to show that itself.
        harmonize : DataFrame, optional
            A reference cohort from the features' platform, by which they are mapped onto the training scale.
        samples : DataFrame, optional
            Each sample's `tissue`, `patient` or both.
        id_map : DataFrame, optional
            Each row lists the ids of one sample, so that a seen sample is known under any of them.
        device : {"auto", "cpu", "cuda"}, default="auto"
            Where the forests are read.
        n_jobs : int, optional
            CPU threads; by default, all cores.
        progress : callable, optional
            Called with a stage's name, the steps just finished and the stage's total.

        Returns
        -------
        DataFrame
            Columns `sample, drug, prediction, lower, upper, class, set, probability, threshold, flags`, sorted by the
            first two. With `measured`, `from_measured` follows: what it added to the prediction. Under
            "functional_rf", `ic50, ic50_bound, ic50_lower, ic50_upper, auc` do.

        Raises
        ------
        TableError
            If the features lack genes, or are on another scale than in training, or `measured` is in another unit.
        """
        cohort = self.admit(features, harmonize, samples, id_map)
        cohort = self.with_measured(cohort, measured, same_screen, device, n_jobs)
        return pd.concat(self.predict_blocks(cohort, device, n_jobs, progress), ignore_index=True)

    def admit(
        self,
        features: pd.DataFrame,
        harmonize: pd.DataFrame | None = None,
        samples: pd.DataFrame | None = None,
        id_map: pd.DataFrame | None = None,
    ) -> Cohort:
        """Check new samples, and raise if the models cannot be trusted on them."""
        return admit(self, features, harmonize, samples, id_map)

    def with_measured(
        self,
        cohort: Cohort,
        measured: pd.DataFrame | DoseResponses | None,
        same_screen: bool,
        device: str,
        n_jobs: int | None,
    ) -> Cohort:
        """The cohort, whose answers then follow these measurements, if there are any."""
        if measured is None:
            if same_screen:
                raise ValueError("--same-screen says where the table of --measured is from, so it needs that table.")
            return cohort
        return cohort._replace(measurements=measurements_of(self, cohort, measured, same_screen, device, n_jobs))

    def known_correlations(self) -> list[Correlations]:
        """Those of fitting, and then those of recalibrating. Raises if it has neither."""
        if known := [correlations for correlations in (self.correlations, self.own_correlations) if correlations]:
            return known
        raise ValueError(
            "This model is from a release that did not keep how the drugs' errors go together. Fit it again, or "
            "recalibrate it on 20 or more of your own samples."
        )

    def predict_blocks(
        self, cohort: Cohort, device: str, n_jobs: int | None, progress: Progress = no_progress
    ) -> Iterator[pd.DataFrame]:
        """The table of `predict`, for some of the samples at a time."""
        drugs = list(self.models)
        for ids, answers in self.answer_blocks(cohort, device, n_jobs, progress):
            samples, positions = np.divmod(np.arange(len(ids) * len(drugs)), len(drugs))
            names = {"sample": words_at(ids, samples), "drug": words_at(drugs, positions)}
            by_drug = list(map(DrugModel.further_columns, self.models.values(), answers))
            further = {name: np.stack([columns[name] for columns in by_drug], axis=1).ravel() for name in by_drug[0]}
            yield pd.DataFrame(names | Answers.interleave(answers).columns() | further)

    def answer_blocks(
        self, cohort: Cohort, device: str, n_jobs: int | None, progress: Progress
    ) -> Iterator[tuple[pd.Index, list[Answers]]]:
        """For some of the samples at a time, their ids and each drug's answers."""
        n_samples, drugs = len(cohort.features), list(self.models)
        size = max(1, min(_BLOCK_ROWS // len(drugs), _BLOCK_CELLS // len(self.genes)))
        blocks = np.array_split(np.arange(n_samples), -(-n_samples // size))
        total = len(blocks) * len(drugs)
        for rows in blocks:
            part = cohort.part(rows) if len(blocks) > 1 else cohort
            answers = self.answer(part, drugs, device, n_jobs, lambda done: progress("Predicting", done, total))
            yield part.features.ids, answers

    def answer(
        self,
        cohort: Cohort,
        drugs: Sequence[str],
        device: str,
        n_jobs: int | None,
        advance: Callable[[int], None] = lambda done: None,
    ) -> list[Answers]:
        """Each drug's answers for the cohort."""
        features, tissues = cohort.features, tissues_of(cohort.features.ids, cohort.tissues)
        known = cohort.measurements.known([self.models[drug] for drug in drugs]) if cohort.measurements else {}

        def answer(model: DrugModel) -> Answers:
            answers = model.answer(features, tissues, known.get(model.drug))
            answers = answers.flagged(Flag.SEEN_IN_FITTING, cohort.is_seen[model.drug])
            if cohort.departures is None:
                return answers
            genes, shares, weights = model.predictor.genes, model.predictor.lone_shares(), np.zeros(len(self.genes))
            weights[features.columns_of(genes)] = 1 / len(genes) if shares is None else shares
            return answers.flagged(Flag.OUTLYING, cohort.departures.outliers(weights))

        return self.map_models(answer, drugs, device, n_jobs, advance)

    def map_models(
        self,
        function: Callable[[DrugModel], Result],
        drugs: Sequence[str],
        device: str,
        n_jobs: int | None,
        advance: Callable[[int], None],
    ) -> list[Result]:
        """The first drug goes alone, and leaves the work that the others share. Many drugs then take a thread each."""
        models, threads = [self.models[drug] for drug in drugs], host_threads(n_jobs)
        side_by_side, size = threads if len(models) > 2 * threads else 1, _DRUGS_PER_THREAD * threads
        results: list[Result] = []
        for batch in [models[:1], *(models[start : start + size] for start in range(1, len(models), size))]:
            for model in batch:
                for forest in model.forest, model.predictor.forest:
                    forest.device, forest.n_jobs = device, threads // side_by_side
            results += map_on_host(function, batch, device, side_by_side)
            advance(len(batch))
        return results

    def save(self, path: str | os.PathLike[str], *, records: bool = True) -> None:
        """Write the models to one file, and the training records to another beside it.

        Parameters
        ----------
        path : path-like
            The model file. It holds no sample's id or features, so it can be handed on.
        records : bool, default=True
            Whether to write the training records too, if the panel has them, as `path` + ".training".
        """
        saving.save_panel(path, {member.name: getattr(self, member.name) for member in fields(self)}, records)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, records: bool = True) -> Self:
        """Open a file from `save` or `gpuforest fit`, of this release or an earlier one.

        Parameters
        ----------
        path : path-like
            The model file.
        records : bool, default=True
            Whether to read the training records too, if they lie beside it. Predicting does not need them. Those
            of another fit, or damaged ones, are left out with a warning.

        Returns
        -------
        Panel

        Raises
        ------
        ModelFileError
            If the file is not a panel, or is damaged.
        """
        saved: dict[str, Any] = saving.load_panel(path, records)
        return cls(**saved)
