"""Joining several tables of features, or of responses, on the sample id."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from gpuforest.io.doses import DoseResponses, checked_table, compounds_of, limits_of, samples_of, source_of_responses
from gpuforest.io.frames import TableError, count, labelled, name_some, note, numeric_table, source_of
from gpuforest.io.matching.samples import KnownSamples, no_shared_ids
from gpuforest.io.options import ReadOptions

_FROM_FURTHER_TABLE = re.compile(r"(?P<name>.*) \[(?P<number>\d+): (?P<stem>.*)\]", re.S)


def with_ids_of(table: pd.DataFrame | DoseResponses, ids: Collection[str], id_map: pd.DataFrame) -> Any:
    """A table or curves, in which each sample that the map ties to one of `ids` has that id."""
    known = KnownSamples(ids, ReadOptions(id_map=id_map))
    if isinstance(table, DoseResponses):
        return DoseResponses(
            table.points.assign(sample=known.respell(table.points["sample"], table.source)), table.source
        )
    samples = known.respell(table.index.to_series(), source_of(table))
    mapped = labelled(table.to_numpy(), samples, table.columns, source_of(table))
    mapped.attrs = table.attrs
    return mapped


def without_tied_samples(features: pd.DataFrame, screens: Sequence[Any], id_map: pd.DataFrame) -> pd.DataFrame:
    """With the mean of those samples that the map ties to one sample of the screens."""
    known = KnownSamples(features.index, ReadOptions(id_map=id_map))
    for screen in screens:
        known.respell(samples_of(screen).to_series(), "responses")
    return known.merge_replicates(features)


def table_number(feature: object) -> int:
    """Which of the joined tables a feature is from, counting from 1."""
    return int(match["number"]) if (match := _FROM_FURTHER_TABLE.fullmatch(str(feature))) else 1


def named_as(table: pd.DataFrame, features: Collection[str]) -> pd.DataFrame:
    """Joined tables under the names of a model's `features`. A further table counts by its place, not by its name."""

    def places(names: Collection[object]) -> dict[tuple[Any, ...], object]:
        parts = ((name, _FROM_FURTHER_TABLE.fullmatch(str(name))) for name in names)
        return {match.group("name", "number"): name for name, match in parts if match}

    wanted = places(features)
    given = places(getattr(table, "columns", ())) if wanted else {}
    renamed = {name: wanted[key] for key, name in given.items() if wanted.get(key, name) != name}
    return table.rename(columns=renamed) if renamed else table


def stem_of(source: str) -> str:
    """A file's name without its folder and endings."""
    return re.sub(r"(\.(csv|tsv|txt|gct|xls[xm]|parquet|pq|gz|bz2|xz|zip))+$", "", PurePath(source).name, flags=re.I)


def join_features(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join tables of features on the sample id.

    Parameters
    ----------
    tables : list of DataFrame
        Each is samples by features. One that has other samples and mostly the features of the one before continues it.

    Returns
    -------
    DataFrame
        All samples, with NaN for a table that a sample lacks. A feature of any table but the first is named after
        the table's place and file, as in `BRAF [2: mutations]`.

    Examples
    --------
    >>> import pandas as pd
    >>> expression, mutations = pd.DataFrame({"BRAF": [7.5]}, ["A"]), pd.DataFrame({"BRAF": [1]}, ["A"])
    >>> list(join_features([expression, mutations]))
    ['BRAF', 'BRAF [2: table 2]']
    """
    tables = [numeric_table(table, f"table {number}") for number, table in enumerate(tables, 1)]
    kinds = [tables[0]]
    for table in tables[1:]:
        last = kinds[-1]
        if not table.index.isin(last.index).any() and 2 * table.columns.isin(last.columns).sum() > table.shape[1]:
            note(source_of(table), f"more samples for the features of {source_of(last)}")
            kinds[-1] = pd.concat([last, table])
            kinds[-1].attrs = last.attrs
        else:
            kinds.append(table)
    for number, table in enumerate(kinds[1:], 2):
        table.columns = [f"{name} [{number}: {stem_of(source_of(table))}]" for name in table.columns]
    return merge_features(kinds)


def merge_features(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables whose columns have their final names. No two may give the same feature for one sample."""
    joined = tables[0].copy(deep=False)
    for table in tables[1:]:
        samples, names = table.index.intersection(joined.index), table.columns.intersection(joined.columns)
        if samples.empty and names.empty:
            raise no_shared_ids(source_of(tables[0]), joined.index, source_of(table), table.index)
        if len(samples) and len(names):
            raise TableError(
                f"{source_of(table)} and an earlier table both have {name_some(names, 3)} for the sample "
                f"{samples[0]!r}. Give the tables in the order of fitting, and each only once."
            )
        if names.empty and (lacking := len(joined.index.union(table.index)) - len(samples)):
            note(source_of(table), f"joined on {count(len(samples), 'sample')}; {lacking:,} more lack a table")
        joined = joined.reindex(joined.index.union(table.index, sort=False))
        joined = joined.reindex(columns=joined.columns.union(table.columns, sort=False))
        values = joined.to_numpy(copy=True)
        values[joined.index.get_indexer(table.index)[:, None], joined.columns.get_indexer(table.columns)] = table
        joined = pd.DataFrame(values, joined.index, joined.columns, copy=False)
    joined.attrs = {"source": " + ".join(map(source_of, tables))}
    return joined


def features_by_table(features: Collection[str], sources: Sequence[str]) -> list[dict[str, str]]:
    """For each of some new tables: the name that each of a model's `features` would have in it, and the feature.

    A table stands for the one of fitting that had its name, or else its place. That matters only for names that
    were in several tables, such as a gene with both expression and mutations.
    """
    parts = {feature: match for feature in features if (match := _FROM_FURTHER_TABLE.fullmatch(feature))}
    names = {feature: parts[feature]["name"] if feature in parts else feature for feature in features}
    uses, numbers = Counter(names.values()), {part["stem"]: int(part["number"]) for part in parts.values()}
    stems = list(map(stem_of, sources))
    named = [numbers.get(stem) if stems.count(stem) == 1 else None for stem in stems]
    free = (number for number in range(1, 2 * len(sources) + 1) if number not in named)
    tables = {feature: table_number(feature) for feature in features}
    # These tables share names with another, so each of their features must be read from its own table.
    alike = {tables[feature] for feature, name in names.items() if uses[name] > 1}
    return [
        {name: feature for feature, name in names.items() if tables[feature] == number or tables[feature] not in alike}
        for number in (by_name or next(free) for by_name in named)
    ]


def join_responses(tables: Sequence[pd.DataFrame | DoseResponses]) -> pd.DataFrame | DoseResponses:
    """Join several screens of one measure on the sample id.

    Parameters
    ----------
    tables : list of DataFrame, or list of DoseResponses
        Each is samples by drugs, or all are curves.

    Returns
    -------
    DataFrame or DoseResponses
        The drugs of every screen. One that is in several is named after each file, as in `Afatinib_GDSC1`, and
        `compounds_of` tells that they are one compound.

    Examples
    --------
    >>> from gpuforest.io import join_responses
    >>> import pandas as pd
    >>> first, second = pd.DataFrame({"Afatinib": {"A": 0.3}}), pd.DataFrame({"Nutlin": {"A": 0.9, "B": 0.5}})
    >>> join_responses([first, second]).shape
    (2, 2)
    """
    if len(tables) == 1:
        return tables[0]
    screens: list[Any] = [checked_table(table, "screen") for table in tables]
    curves = [screen for screen in screens if isinstance(screen, DoseResponses)]
    sources = list(map(source_of_responses, screens))
    if 0 < len(curves) < len(screens):
        raise TableError(f"{curves[0].source} has several doses for each drug, and another table of responses has not.")
    stems = list(map(stem_of, sources))
    stems = stems if len(set(stems)) == len(stems) else [f"screen{number + 1}" for number in range(len(stems))]
    by_screen = [compounds_of(screen) for screen in screens]
    uses = Counter(drug.casefold() for drugs in by_screen for drug in drugs)
    spellings: dict[str, str] = {}
    compounds: dict[str, str] = {}
    renamings = []
    for stem, compound_of in zip(stems, by_screen, strict=True):
        renamings.append({drug: f"{drug}_{stem}" if uses[drug.casefold()] > 1 else drug for drug in compound_of})
        compounds |= {
            renamings[-1][drug]: spellings.setdefault(name.casefold(), name) for drug, name in compound_of.items()
        }
    source = " + ".join(sources)
    if shared := sum(times > 1 for times in uses.values()):
        note(source, f"{count(shared, 'drug')} in several screens, kept apart by the ending _{stems[0]} and the like")
    if curves:
        parts = [
            screen.points.assign(drug=screen.points["drug"].map(names))
            for screen, names in zip(curves, renamings, strict=True)
        ]
        joined = pd.concat(parts, ignore_index=True)
    else:
        joined = pd.concat(
            [screen.rename(columns=names) for screen, names in zip(screens, renamings, strict=True)], axis=1
        )
    limits = pd.concat([limits_of(screen).rename(names) for screen, names in zip(screens, renamings, strict=True)])
    known = {kind: by_drug.dropna().to_dict() for kind, by_drug in limits.items()}
    places = {drug: number for number, names in enumerate(renamings) for drug in names.values()}
    joined.attrs = {"source": source, "compounds": compounds, "limits": known, "screens": places}
    return DoseResponses(joined, source) if curves else joined
