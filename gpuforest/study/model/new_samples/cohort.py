"""New samples, checked against a panel's training samples and put on their scale."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import count, name_some, note, numeric_table, source_of
from gpuforest.io.joining import named_as, table_number
from gpuforest.study.data.duplicates import Profiles, describe_duplicates, joined_groups, with_duplicates
from gpuforest.study.data.features import Features
from gpuforest.study.data.messages import warn
from gpuforest.study.data.samples import tissues_and_patients
from gpuforest.study.data.stray_values import without_codes, without_stray_values
from gpuforest.study.model.new_samples.measurements import Measurements
from gpuforest.study.model.scale.platform import Departures
from gpuforest.study.model.scale.reference import Reference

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
    reference: Reference | None
    measurements: Measurements | None = None

    def part(self, rows: np.ndarray) -> "Cohort":
        departures = self.departures
        if departures is not None:
            departures = departures._replace(
                is_far=departures.is_far[rows], is_beyond_range=departures.is_beyond_range[rows]
            )
        is_seen = {drug: seen[rows] for drug, seen in self.is_seen.items()}
        measurements = self.measurements and self.measurements.part(rows)
        return self._replace(
            features=self.features.part(rows), departures=departures, is_seen=is_seen, measurements=measurements
        )

    def duplicates(self) -> list[list[str]]:
        """Found and named on first use, as only scores and calibrations need them."""

        def find() -> list[list[str]]:
            if duplicates := Profiles.of(self.features).duplicates():
                warn(describe_duplicates(duplicates), self.source)
            return duplicates

        return self.features.shared("duplicates", None, find)

    def relations(self) -> pd.Series:
        return with_duplicates(self.patients, self.duplicates())

    def groups(self) -> pd.Series:
        """By id, a name that a sample shares with those of its patient, and with its duplicates."""
        return joined_groups(self.relations())

    def to_frame(self) -> pd.DataFrame:
        frame = self.features.to_frame()
        frame.attrs["source"] = self.source
        return frame


def admit(
    panel: "Panel",
    features: pd.DataFrame,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
) -> Cohort:
    """Check new samples, and raise if the models cannot be trusted on them."""
    genes, platform, reference = pd.Index(panel.genes, dtype=object), panel.platform, panel.reference
    features = with_genes(features, genes, "the features table")
    ids, source, departures = features.index, source_of(features), None
    cohort = None if harmonize is None else with_genes(harmonize, genes, "the reference cohort")
    tissues, patients = tissues_and_patients(samples, ids if cohort is None else ids.union(cohort.index))
    if panel.settings.calibrate_by_tissue and tissues is None:
        raise ValueError("This model is calibrated by tissue, so it needs each sample's tissue (--samples).")
    if cohort is not None:
        if platform is None:
            raise ValueError("This model is from a release that kept no training distributions. Fit it again.")
        reference = Reference.of(without_stray_values(cohort, None), platform, tissues)
    if platform is not None:
        is_off_reference = None
        if reference is not None:
            is_off_reference, features = reference.check(features), reference.harmonize(features, platform)
        elif (is_constant := platform.constant_genes(features)).any():
            features = features * np.where(is_constant, np.nan, 1)
        departures = platform.find_departures(features, is_off_reference)
    if panel.settings.calibrate_by_tissue and tissues is not None and platform and platform.tissues:
        calibrated = {name for model in panel.models.values() for name in model.calibration.by_tissue}
        meant = {word: platform.tissues.meant_by(word) for word in set(tissues) - calibrated}
        tissues = tissues.replace({word: names[0] for word, names in meant.items() if len(names) == 1})
    table = Features(np.ascontiguousarray(features), ids, genes)
    masks = panel.seen.find(ids, patients, id_map, _originals(panel.profiles, table, source))
    return Cohort(table, source, departures, dict(zip(panel.models, masks, strict=True)), tissues, patients, reference)


def _originals(profiles: Profiles | None, features: Features, source: str) -> pd.Series:
    """By new id, the seen samples with its features. Only the training records can tell."""
    if profiles is None:
        return pd.Series(dtype=object)
    originals = profiles.originals(features.part(np.flatnonzero(~features.ids.isin(profiles.ids))))
    if len(first := originals[~originals.index.duplicated()]):
        pairs = "; ".join(f"{new!r} is {known!r}" for new, known in first[:3].items())
        warn(
            f"Counted {count(len(first), 'sample')} of {source} as seen, for having nearly the features of one that "
            f"the model has seen: {pairs}{'; and others' * (len(first) > 3)}."
        )
    return originals


def with_genes(table: pd.DataFrame, genes: pd.Index, role: str) -> pd.DataFrame:
    """The table's sorted samples by these genes. A few absent ones count as empty, and so does a further table."""
    table = without_codes(numeric_table(named_as(table, genes), role, columns=genes), None)
    source = source_of(table)
    if len(absent := genes.difference(table.columns)):
        problem = f"lacks {len(absent)} of the model's {len(genes)} genes: {name_some(absent, 20)}"
        n_absent, n_needed = ((names.map(table_number) == 1).sum() for names in (absent, genes))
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
