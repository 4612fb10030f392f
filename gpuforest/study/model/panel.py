"""A panel: one calibrated model per drug."""

import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import pandas as pd

from gpuforest.io import DoseResponses
from gpuforest.io.frames import name_some
from gpuforest.study.data.duplicates import Profiles
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.samples import SampleMatch
from gpuforest.study.data.settings import Settings
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.records import NoRecordsError
from gpuforest.study.model.evidence import Evidence, with_evidence
from gpuforest.study.model.files import saving
from gpuforest.study.model.new_samples.correlations import Correlations
from gpuforest.study.model.new_samples.seen import SeenSamples
from gpuforest.study.model.predicting import cohort_of, predict_blocks
from gpuforest.study.model.scale.platform import Platform
from gpuforest.study.model.scale.reference import Reference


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
        cohort = cohort_of(self, features, measured, same_screen, harmonize, samples, id_map, device, n_jobs)
        return pd.concat(predict_blocks(self, cohort, device, n_jobs, progress), ignore_index=True)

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
        return cls(**saving.load_panel(path, records))
