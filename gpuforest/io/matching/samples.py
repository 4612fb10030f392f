"""Finding a table's sample ids, as those of its labels that match the samples of another table."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from gpuforest.io.files.numbers import MISSING
from gpuforest.io.frames import TableError, composed, count, labelled, name_some, note, place_of, source_of
from gpuforest.io.matching.names import (
    DRUG_IDS,
    DRUG_NAMES,
    GENE_COLUMN,
    ID_COLUMN,
    REPEAT_NAMES,
    ROW_NUMBER_COLUMN,
    SAMPLE_NAMES,
    first_named,
    whole_ids,
)
from gpuforest.io.matching.spellings import TWO_NAMES, r_names, undo_r_names
from gpuforest.io.options import ReadOptions

GDSC_PREFIX = re.compile(r"DATA\.(.+)", re.I)
_MOST_RESPELLED = 10_000  # more labels are most likely genes or curves, and only compared as they are
_MOST_NAMESAKES = 0.1  # of a map's ids. A few cell lines have another's name once punctuation is stripped
_NEARLY_ALL = 0.9
_COSMIC_PREFIX = re.compile(r"COSMIC[_.](.+)")


def forms_of(labels: Collection[str]) -> Iterator[dict[str, str]]:
    """Each way to read a whole column of ids, the usual one first."""
    plain = {label: label for label in np.asarray(labels, object) if label}
    forms = [dict(zip(plain, whole_ids(pd.Series(list(plain), dtype=object)), strict=True)), plain]
    for pattern in GDSC_PREFIX, _COSMIC_PREFIX, TWO_NAMES:
        if plain and all(map(pattern.fullmatch, plain)):
            parts = [{label: pattern.sub(rf"\{n + 1}", label, 1) for label in plain} for n in range(pattern.groups)]
            parts = [part for part in parts if len(set(part.values())) == len(plain)]
            forms = parts + forms if pattern is GDSC_PREFIX else forms + parts
    yield forms[0]
    yield from (form for form in forms[1:] if form != forms[0])


def holds_ids(cells: pd.Series) -> bool:
    """A column whose values are shared by many rows is no id."""
    filled = cells[~cells.str.lower().isin(MISSING)]
    return 2 * filled.nunique() > len(filled)


def most_specific(labels: pd.DataFrame) -> str:
    """The first column, unless it only groups what a later one names, as a tissue does samples or a target drugs."""
    first, *others = labels
    others = [name for name in others if holds_ids(labels[name]) and not first_named([name], REPEAT_NAMES, DRUG_IDS)]
    if not others:
        return first
    distinct = labels[[first, *others]].replace("", None).nunique()
    return (distinct >= _NEARLY_ALL * distinct.max()).idxmax()


def counts_rows(cells: pd.Series) -> bool:
    """Row numbers are unnamed and rise from near 0, with gaps where rows were filtered out."""
    if not ROW_NUMBER_COLUMN.fullmatch(str(cells.name)) or not cells.str.fullmatch("[0-9]{1,9}").all():
        return False
    return bool(cells.astype(int).min() <= max(10, len(cells)))


class KnownSamples:
    """The ids that a table should match, directly or through the id map of `options`."""

    def __init__(self, ids: Collection[object] | None, options: ReadOptions) -> None:
        self.ids = set() if ids is None else {composed(str(sample)) for sample in set(ids)}
        self.options = options
        self._r_names = set(r_names(self.ids))
        self._maps: list[dict[str, str]] = []
        self._ties: dict[str, pd.DataFrame] = {}  # for an id that maps to several known ids: its rows, known id first
        self._replicates: dict[str, str] = {}
        if options.id_map is not None and self.ids:
            self._add_maps(options.id_map)

    def count(self, labels: Collection[str]) -> int:
        """How many of the samples these labels name."""
        if len(labels) > max(_MOST_RESPELLED, 10 * len(self.ids)):
            return len(self.ids.intersection(np.asarray(labels, object)))
        return self._best_form(labels)[1] if self.ids else 0

    def respell(self, cells: pd.Series, source: str) -> pd.Series:
        """Each label as the known id that it stands for, if any."""
        form = self._best_form(cells.unique())[0]
        for reading in forms_of(cells.unique()) if self._ties else ():
            for label in reading:
                if reading[label] in self._ties and form[label] == self._ties[reading[label]].iloc[0, 0]:
                    self._join_tied(reading[label], source)
        ids = dict(zip(form, undo_r_names(list(form.values()), self.ids, source), strict=True))
        return cells.astype(object).map(ids | {"": ""})

    def merge_replicates(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the mean of those samples to which the map has tied a single id of another table."""
        if not self._replicates:
            return table
        samples = [self._replicates.get(sample, sample) for sample in table.index]
        return labelled(table.to_numpy(), samples, table.columns, source_of(table))

    def _join_tied(self, sample: str, source: str) -> None:
        rows = self._ties[sample]
        partners = list(rows.iloc[:, 0].unique())
        if differing := [name for name, ids in rows.iloc[:, 1:].items() if ids[ids != ""].nunique() > 1]:
            raise TableError(
                f"{source} has {sample!r}, which the id map ties to {name_some(partners)}. Their {differing[0]!r} "
                "differs, so they are no replicates. Remove the wrong row from the map."
            )
        if partners[0] not in self._replicates:
            note(source, f"the id map ties {sample!r} to the replicates {name_some(partners)}; it joins the first")
        self._replicates |= dict.fromkeys(partners, partners[0])

    def _best_form(self, labels: Collection[str]) -> tuple[dict[str, str], int]:
        forms = list(forms_of(labels))
        forms += [
            {label: sample if sample in self.ids else to_known.get(sample, sample) for label, sample in form.items()}
            for to_known in self._maps
            for form in forms
        ]
        counts = [self._count_known(set(form.values())) for form in forms]
        return forms[np.argmax(counts)], max(counts)

    def _count_known(self, ids: set[str]) -> int:
        others = ids - self.ids if self.ids else set()
        changed_by_r = (others & self._r_names) | self.ids.intersection(r_names(others))  # on either side
        return len(ids & self.ids) + len(changed_by_r)

    def _add_maps(self, id_map: pd.DataFrame) -> None:
        """From each other column to the one that holds the known ids."""
        ids = pd.concat([ids_as_text(column) for _, column in id_map.items()], axis=1)
        target = max(ids, key=lambda name: len(self.ids.intersection(ids[name])))
        others = [name for name in ids if name != target]
        ids = ids.loc[ids[target].isin(self.ids), [target, *others]].sort_values(target)
        for name in others:
            rows = ids[ids[name] != ""].drop_duplicates([name, target])
            clashes = rows[name][rows[name].isin(self.ids) & (rows[name] != rows[target])]
            if len(clashes) > _MOST_NAMESAKES * len(rows):
                raise TableError(
                    f"The id map has {name_some(clashes, 3)} in both {name!r} and {target!r}, for different "
                    "samples. Give one kind of id a prefix, in the map and in its table."
                )
            self._maps.append(dict(rows.drop_duplicates(name)[[name, target]].to_numpy()))
            self._ties.update(iter(rows[rows.duplicated(name, keep=False) & ~rows[name].isin(self.ids)].groupby(name)))


def ids_as_text(cells: pd.Series) -> pd.Series:
    """A column from Python, with "" for its gaps."""
    return whole_ids(cells.astype("string").fillna("").str.strip().astype(object).map(composed))


def sample_candidates(labels: pd.DataFrame) -> list[str]:
    """The columns that may hold sample ids: not those of drugs, nor row numbers before other ids."""
    names = [name for name in labels if not first_named([name], *DRUG_NAMES)]
    has_others = any(ID_COLUMN.fullmatch(name) or holds_ids(labels[name]) for name in names[1:])
    return names[1:] if has_others and counts_rows(labels[names[0]]) else names


def offered_ids(labels: pd.DataFrame) -> set[str]:
    """Everything among these labels that may be a sample's id, in every form."""
    names = [name for name in sample_candidates(labels) if holds_ids(labels[name])]
    names = [name for name in names if not (GENE_COLUMN.fullmatch(name) and labels[name].str.isdigit().any())]
    return {sample for name in names for form in forms_of(labels[name].unique()) for sample in form.values()}


def count_known(labels: pd.DataFrame, known: KnownSamples) -> int:
    """How many known samples the best of these columns names."""
    names = sample_candidates(labels) if known.ids else []
    return max((known.count(labels[name].unique()) for name in names), default=0)


def choose_sample_column(labels: pd.DataFrame, known: KnownSamples, by_default: str | None = None) -> str | None:
    """The column that names most known samples. If none does: `by_default`, the best named, or the first."""
    if named := known.options.pick("sample_columns", labels):
        return named
    counts = {name: known.count(labels[name].unique()) for name in sample_candidates(labels)}
    most = max(counts.values(), default=0)
    tied = [name for name in counts if counts[name] == most]
    if most and _is_serial(labels[tied[0]]) and not first_named(tied[:1], SAMPLE_NAMES[0]):
        for name in counts:  # any two tables share the numbers of their rows
            if 2 * counts[name] > most and not labels[name].isin(labels[tied[0]]).any():
                raise unclear_row_numbers(source_of(labels), tied[0], name)
    if len(tied) < 2:
        return next(iter(tied), None)
    best_named = tied[0] if not tied[0] or first_named(tied[:1], *SAMPLE_NAMES) else first_named(tied, *SAMPLE_NAMES)
    if not most:
        return by_default if by_default is not None else tied[0] if best_named is None else best_named
    rivals = [name for name in tied if first_named([name], *SAMPLE_NAMES) or not name] or tied
    ids = [known.respell(labels[name], source_of(labels)) for name in rivals]
    for one, other in combinations(ids, 2):
        if (one != other)[one.isin(known.ids) & one.isin(other)].any():  # and not just ids of two kinds
            raise TableError(
                f"{source_of(labels)} has the sample ids in both {one.name!r} and {other.name!r}, in different rows. "
                "Choose one with --sample-column."
            )
    return rivals[0] if best_named is None else best_named


def _is_serial(cells: pd.Series) -> bool:
    return len(cells) > 2 and any(list(cells) == [*map(str, range(start, start + len(cells)))] for start in (0, 1))


def unclear_row_numbers(source: str, numbers: str, other: str) -> TableError:
    shown = repr(numbers) if numbers else "its first column"
    return TableError(
        f"{source} could have its sample ids in {other!r}, or in {shown}, which looks like row numbers. "
        "Name the right one 'sample', or choose it with --sample-column."
    )


def sample_ids(labels: pd.DataFrame, name: str, known: KnownSamples, where: str = "column") -> pd.Series:
    """Each row's id. A row that has only an id of another kind is left out."""
    source, cells = source_of(labels), labels[name]
    others = [
        other
        for other in labels
        if other != name and (ID_COLUMN.fullmatch(other) or first_named([other], *SAMPLE_NAMES))
    ]
    others = [other for other in others if not first_named([other], *DRUG_NAMES, ".*(patient|donor).*")]
    lacks_id = cells.str.lower().isin(MISSING) & (labels[others] != "").any(axis=1)
    if (is_empty := (cells == "") & ~lacks_id).any():
        raise TableError(f"{place_of(labels, is_empty.argmax())} has no sample id in the {where} {name!r}.")
    ids = known.respell(cells[~lacks_id], source)
    shared = f", {len(known.ids.intersection(ids.unique())):,} of them in the other table" if known.ids else ""
    without = f"; left out {count(lacks_id.sum(), 'row')} without one" if lacks_id.any() else ""
    shown = f"the {where} {name!r}" if name else f"the first {where}"
    note(source, f"{count(ids.nunique(), 'sample id')} from {shown}{shared}{without}")
    return ids


def no_shared_ids(first: str, first_ids: Collection[str], second: str, second_ids: Collection[str]) -> TableError:
    return TableError(
        f"No sample id is in both {first} and {second}. The first has {name_some(first_ids, 3)}, the second "
        f"{name_some(second_ids, 3)}. Ids of two kinds need --id-map, and responses that have only codes for their "
        "samples and drugs need --lookup."
    )
