"""New samples, checked against a panel's training samples and put on their scale."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.io import TableError, name_some, numeric_table, source_of
from gpuforest.io.frames import note
from gpuforest.io.joining import named_as, table_number
from gpuforest.study.data.features import Features
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.samples import tissues_and_patients
from gpuforest.study.model.platform import Departures

if TYPE_CHECKING:
    from gpuforest.study.model.panel import Panel

_MOST_ABSENT = 0.1  # of the genes. Whether a drug can do without them is decided as for empty cells


class Cohort(NamedTuple):
    features: Features  # the panel's genes
    source: str
    departures: Departures | None
    is_seen: dict[str, np.ndarray]  # by drug
    tissues: pd.Series | None
    patients: pd.Series
    reference: GeneScale | None

    def part(self, rows: np.ndarray) -> "Cohort":
        found = self.departures
        if found is not None:
            found = found._replace(is_far=found.is_far[rows], is_beyond_range=found.is_beyond_range[rows])
        is_seen = {drug: own[rows] for drug, own in self.is_seen.items()}
        return self._replace(features=self.features.part(rows), departures=found, is_seen=is_seen)

    def to_frame(self) -> pd.DataFrame:
        frame = self.features.to_frame()
        frame.attrs["source"] = self.source
        return frame


def admit(
    panel: "Panel",
    features: pd.DataFrame,
    harmonize: pd.DataFrame | None,
    samples: pd.DataFrame | None,
    id_map: pd.DataFrame | None,
) -> Cohort:
    genes, platform, reference = pd.Index(panel.genes, dtype=object), panel.platform, panel.reference
    features = with_genes(features, genes, "the features table")
    ids, source, departures = features.index, source_of(features), None
    tissues, patients = tissues_and_patients(samples, ids)
    if harmonize is not None:
        if platform is None:
            raise ValueError("This model is from a release that kept no training distributions. Fit it again.")
        reference = platform.reference_scale(with_genes(harmonize, genes, "the reference cohort"), tissues)
    if platform is not None:
        if reference is not None:
            features = platform.harmonize(features, reference)
        elif (is_constant := platform.constant_genes(features)).any():
            features = features * np.where(is_constant, np.nan, 1)
        departures = platform.find_departures(features, reference is not None)
    if panel.settings.calibrate_by_tissue and tissues is None:
        raise ValueError("This model is calibrated by tissue, so it needs each sample's tissue (--samples).")
    is_seen = dict(zip(panel.models, panel.seen.find(ids, patients, id_map), strict=True))
    table = Features(np.ascontiguousarray(features), ids, genes)
    return Cohort(table, source, departures, is_seen, tissues, patients, reference)


def with_genes(table: pd.DataFrame, genes: pd.Index, role: str) -> pd.DataFrame:
    """The table's sorted samples by these genes. A few absent ones count as empty, and so does a further table."""
    table = numeric_table(named_as(table, genes), role, columns=genes)
    source = source_of(table)
    if len(absent := genes.difference(table.columns)):
        problem = f"lacks {len(absent)} of the model's {len(genes)} genes: {name_some(absent, 20)}"
        n_absent, n_needed = ((own.map(table_number) == 1).sum() for own in (absent, genes))
        if n_absent > _MOST_ABSENT * n_needed:
            advice = f"If it names them otherwise, give --gene-map. Or fit again with --genes-in {source}"
            transposed = absent.isin(table.index).any()
            raise TableError(
                f"{source} {problem}. {'It has the genes as rows: transpose it' if transposed else advice}."
            )
        note(source, f"{problem}. They count as empty")
        table = table.reindex(columns=genes)
    if np.isnan(table.to_numpy()).all():
        raise TableError(f"{source} has no values for the model's genes.")
    frame = Features.of_frame(table, table.index.sort_values(), genes).to_frame()
    frame.attrs["source"] = source
    return frame
