"""Everything that models are fitted from, checked and matched by id."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError, compounds_of
from gpuforest.io.doses import checked_table
from gpuforest.io.frames import name_some, source_of
from gpuforest.io.joining import join_features, join_responses, table_number, with_ids_of, without_tied_samples
from gpuforest.io.matching.drugs import entries_by_drug
from gpuforest.measures import Measure
from gpuforest.study.data.curves import DrugCurves
from gpuforest.study.data.duplicates import Profiles, describe_duplicates, joined_groups, with_duplicates
from gpuforest.study.data.features import Features
from gpuforest.study.data.limits import Limits
from gpuforest.study.data.messages import did_you_mean, has_none_of, warn
from gpuforest.study.data.responses import checked_responses
from gpuforest.study.data.samples import SampleMatch, as_id, by_text_id, match_samples, tissues_and_patients
from gpuforest.study.data.stray_values import without_stray_values

FeatureTables: TypeAlias = pd.DataFrame | list[pd.DataFrame]
ResponseTables: TypeAlias = pd.DataFrame | DoseResponses | list[pd.DataFrame] | list[DoseResponses]


@dataclass(frozen=True, eq=False)
class Screen:
    features: Features  # the matched samples by genes, both sorted
    features_source: str
    responses: pd.DataFrame  # the same samples by all the table's drugs, in the user's unit
    measure: Measure
    limits: dict[str, Limits]  # by drug, as far as they are stated
    drugs: list[str]  # those to fit
    compounds: dict[str, str]  # of all the table's drugs
    match: SampleMatch
    curves: dict[str, DrugCurves]
    labels: pd.Series | None
    smiles: pd.Series | None
    tissues: pd.Series | None
    patients: pd.Series

    def entries_by_drug(self, table: Mapping[Any, Any] | pd.Series) -> dict[str, Any]:
        """What a table of drugs holds for those that are to be fitted."""
        entries = entries_by_drug(table, self.compounds)
        return {drug: entries[drug] for drug in self.drugs if drug in entries}

    @cached_property
    def groups(self) -> pd.Series:
        """By id, a name that a sample shares with those of its patient, and with its duplicates."""
        return joined_groups(with_duplicates(self.patients, self.match.duplicates))

    @cached_property
    def signed(self) -> dict[str, np.ndarray]:
        """Each drug's responses, with low as sensitive."""
        return dict(zip(self.responses, self.measure.signed(self.responses.to_numpy().T), strict=True))

    @cached_property
    def digests(self) -> dict[str, str]:
        """A hash of each input's content, which the layout of its file does not change."""
        given = {name: [getattr(self, name)] for name in ("responses", "labels", "smiles", "tissues")}
        given = {"features": [self.features.to_frame()], **given}
        given["patients"] = [self.patients if len(self.patients) else None]
        given["curves"] = [table for curves in self.curves.values() for table in (curves.values, curves.sd)] or [None]
        ends = pd.DataFrame(map(astuple, self.limits.values()), list(self.limits)).sort_index()
        given["limits"] = [ends if np.isfinite(ends).any(axis=None) else None]
        return {name: digest(*tables) for name, tables in given.items() if tables[0] is not None}


def digest(*tables: pd.DataFrame | pd.Series) -> str:
    hashed = hashlib.sha256()
    for table in tables:
        hashed.update(json.dumps([axis.tolist() for axis in table.axes]).encode())
        values = table.to_numpy()
        if values.dtype.kind == "O":
            hashed.update(json.dumps(values.tolist()).encode())
        else:  # NaN has many bit patterns
            for rows in np.array_split(values, 1 + values.size // 2**18):
                hashed.update(np.where(np.isnan(rows), np.nan, rows).tobytes())
    return hashed.hexdigest()


def gather_screen(
    features: FeatureTables,
    responses: ResponseTables,
    measure: Measure,
    drugs: Iterable[str] | None = None,
    genes_in: Iterable[str] | None = None,
    labels: pd.Series | None = None,
    smiles: pd.Series | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    dose_limits: pd.Series | None = None,
) -> Screen:
    if _is_only_numbered(features) and _is_only_numbered(responses):
        raise TableError("Neither table is indexed by sample id, and rows are never matched by position.")
    features, responses = _joined(features, responses, id_map)
    warnings: list[str] = []
    features = without_stray_values(_keep_genes(features, genes_in), None, warnings)
    responses, limits, curves = checked_responses(responses, measure, dose_limits, warnings)
    match = match_samples(features, responses)
    chosen = _choose_drugs(responses, drugs)
    tissues, patients = tissues_and_patients(samples, match.matched)
    genes = features.columns.sort_values()  # ties between genes go to the first by name
    matched = Features.of_frame(features, pd.Index(match.matched, dtype=object, name="sample"), genes)
    if duplicates := Profiles.of(matched).duplicates():
        warn(describe_duplicates(duplicates), source_of(features), kept=warnings)
    groups = joined_groups(with_duplicates(patients, duplicates))
    return Screen(
        features=matched,
        features_source=source_of(features),
        responses=responses.loc[match.matched].sort_index(axis=1),
        measure=measure,
        limits=limits,
        drugs=chosen,
        compounds=compounds_of(responses),
        match=replace(match, duplicates=duplicates, warnings=warnings).describing(samples, groups),
        curves=curves,
        labels=None if labels is None else by_text_id(labels, "labels"),
        smiles=None if smiles is None else by_text_id(smiles, "smiles"),
        tissues=tissues,
        patients=patients,
    )


def _joined(
    features: FeatureTables, responses: ResponseTables, id_map: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame | DoseResponses]:
    """One table of each, under the ids of the first table of features."""

    def checked(given: Any, role: str) -> list[Any]:
        if not isinstance(given, list | tuple):
            return [checked_table(given, f"the {role} table")]
        if not given:
            raise TableError(f"At least one table of {role} is needed.")
        return [checked_table(table, f"{role}{number}") for number, table in enumerate(given, 1)]

    (first, *further), screens = checked(features, "features"), checked(responses, "responses")
    if id_map is not None:
        first = without_tied_samples(first, screens, id_map)
        further, screens = ([with_ids_of(table, first.index, id_map) for table in kind] for kind in (further, screens))
    return join_features([first, *further]) if further else first, join_responses(screens)


def _is_only_numbered(table: object) -> bool:
    index = getattr(table, "index", None)
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.name is None


def _keep_genes(features: pd.DataFrame, wanted: Iterable[str] | None) -> pd.DataFrame:
    if wanted is None:
        return features
    names = [str(name).strip() for name in wanted]
    if not (kept := features.columns.isin(names)).any():
        raise has_none_of(features, "the genes to keep", names)
    return features.loc[:, kept | (features.columns.map(table_number) > 1)]  # the list is about the first table


def _choose_drugs(responses: pd.DataFrame, drugs: Iterable[str] | None) -> list[str]:
    """A compound's name stands for all its screens."""
    known, compounds = list(responses.columns), compounds_of(responses)
    given = known if drugs is None else [drugs] if isinstance(drugs, str) else drugs
    wanted = {as_id(drug) for drug in given}
    if not wanted:
        raise TableError(f"There is no drug to fit in {source_of(responses)}.")
    if unknown := sorted(wanted - {*known, *compounds.values()}):
        raise TableError(f"{source_of(responses)} has no drug {name_some(unknown)}. {did_you_mean(unknown, known)}")
    only_compounds = wanted - set(known)
    return sorted(drug for drug in known if drug in wanted or compounds[drug] in only_compounds)
