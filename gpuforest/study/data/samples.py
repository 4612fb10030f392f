"""Matching samples between tables, by their ids."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import composed, name_some, source_of

UNKNOWN_TISSUE = "unknown"


@dataclass(frozen=True)
class SampleMatch:
    """The sorted ids of two tables, by what became of them."""

    matched: list[str]
    features_only: list[str]
    responses_only: list[str]
    without_genes: list[str]  # in both tables, but every feature is missing
    duplicates: list[list[str]] = field(default_factory=list)  # groups with equal or nearly equal features
    warnings: list[str] = field(default_factory=list)  # sentences on those, and on totals and codes that were left out
    described: list[list[str]] = field(default_factory=list)  # the rows of `facts`, each after its id

    @property
    def facts(self) -> pd.DataFrame:
        """By matched id, its `name` and `tissue` or "", and its `group`: the first id of its patient or duplicates."""
        rows = self.described or [[sample, "", "", sample] for sample in self.matched]
        return pd.DataFrame(rows, columns=["sample", "name", "tissue", "group"], dtype=object).set_index("sample")

    def describing(self, samples: pd.DataFrame | None, groups: pd.Series) -> "SampleMatch":
        """With `facts` from a table of samples, and from the group of each id that has one."""
        ids = pd.Series(self.matched, self.matched, dtype=object)
        table = names_and_tissues(samples, ids.index).assign(group=ids.groupby(groups).transform("min").fillna(ids))
        return replace(self, described=table.reset_index().to_numpy().tolist())


def match_samples(features: pd.DataFrame, responses: pd.DataFrame) -> SampleMatch:
    with_features, with_responses = set(features.index), set(responses.index)
    in_both = with_features & with_responses
    if not in_both:
        raise TableError(_why_no_match(features, responses))
    without_genes = in_both & set(features.index[np.isnan(features.to_numpy()).all(axis=1)])
    if without_genes == in_both:
        raise TableError(f"{source_of(features)} has no values for the samples in {source_of(responses)}.")
    features_only, responses_only = sorted(with_features - in_both), sorted(with_responses - in_both)
    return SampleMatch(sorted(in_both - without_genes), features_only, responses_only, sorted(without_genes))


def _why_no_match(features: pd.DataFrame, responses: pd.DataFrame) -> str:
    problem = f"No sample id is in both {source_of(features)} and {source_of(responses)}."
    for table, other in (features, responses), (responses, features):
        if table.columns.isin(other.index).any():
            return f"{problem} {source_of(table)} has the samples as columns: transpose it."
    return (
        f"{problem} The first has {name_some(features.index, 3)}, the second "
        f"{name_some(responses.index, 3)}. Each needs one sample a row, with its id in the first column."
    )


def by_text_id(given: pd.Series, role: str) -> pd.Series:
    """Text values by text id, without the empty ones."""
    if not isinstance(given, pd.Series):
        raise TypeError(f"{role} must be a pandas Series, not {type(given).__name__}.")
    text = given.dropna().map(as_id).rename(index=as_id).astype(object)
    if text.index.has_duplicates:
        raise TableError(f"{role} repeats {name_some(text.index[text.index.duplicated()].unique())}.")
    return text[text != ""].sort_index()


def as_id(value: object) -> str:
    """A column of numbers with gaps holds 906826.0 for 906826."""
    return composed(str(int(value) if isinstance(value, float) and value.is_integer() else value).strip())


def tissues_and_patients(samples: pd.DataFrame | None, ids: Collection[str]) -> tuple[pd.Series | None, pd.Series]:
    """The two columns of a table of samples, which must know some of `ids`. No tissues at all gives None."""
    no_patients = pd.Series(dtype=object)
    if samples is None:
        return None, no_patients
    source = samples.attrs.get("source", "The table of samples")
    columns = {name: by_text_id(samples[name], source) for name in ("tissue", "patient") if name in samples}
    if not columns:
        raise TableError(f"{source} needs a column 'tissue' or 'patient'. It has {name_some(samples.columns)}.")
    if not any(column.index.isin(ids).any() for column in columns.values()):
        raise TableError(
            f"{source} describes none of the samples. Its ids are {name_some(samples.index, 3)}, "
            f"and theirs {name_some(ids, 3)}."
        )
    return columns.get("tissue"), columns.get("patient", no_patients)


def names_and_tissues(samples: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame:
    """By id, what a table of samples says in these two columns, or ""."""
    columns = ["name", "tissue"]
    described = {name: by_text_id(samples[name], name) for name in columns if samples is not None and name in samples}
    return pd.DataFrame(described).reindex(index=ids, columns=columns).astype(object).fillna("")


def tissues_of(ids: pd.Index, tissues: pd.Series | None) -> np.ndarray:
    if tissues is None:
        return np.full(len(ids), UNKNOWN_TISSUE, dtype=object)
    return tissues.reindex(ids).fillna(UNKNOWN_TISSUE).to_numpy(dtype=object)
