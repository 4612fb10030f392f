"""What every table must be, whether it came from a file or from Python: unique text labels and numbers."""

import logging
import unicodedata
from collections.abc import Collection
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd


class TableError(ValueError):
    """A table that cannot be used. The message says where and why."""


def note(source: str, choice: str) -> None:
    """Tell how a table was read. The commands print this log."""
    logging.getLogger("gpuforest.io").info("%s: %s.", source, choice)


def name_some(names: Collection[object], limit: int = 5) -> str:
    """Quote the first few names for a message."""
    shown = ", ".join(repr(name) for name in islice(names, limit))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def source_of(table: pd.DataFrame) -> str:
    """What to call a table that has been through `numeric_table`: its file, or else its role."""
    return table.attrs["source"]


def place_of(table: pd.DataFrame, row: int) -> str:
    """Where the row at this position of a text table is in its file."""
    return f"{table.attrs.get('source', 'the table')}, {table.index.name or 'row'} {table.index[row]}"


def numeric_table(table: pd.DataFrame, source: str, columns: Collection[str] | None = None) -> pd.DataFrame:
    """Return a float64 copy with unique text labels, in which every value is finite or NaN.

    With `columns`, all others are dropped unseen. `source` names the table in messages, unless it
    already has a name from its file.
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"{source} must be a DataFrame indexed by sample id, not {type(table).__name__}.")
    source = table.attrs.get("source", source)
    if columns is not None:
        table = table.loc[:, [composed(str(name).strip()) in columns for name in table.columns]]
    samples = unique_labels(table.index, "sample id", source)
    names = unique_labels(table.columns, "column name", source)

    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            cells = table.iloc[:, position].astype(object)
            is_text = cells.notna() & pd.to_numeric(cells, errors="coerce").isna()
            if is_text.any():
                row = is_text.argmax()
                raise not_a_number(f"{source}, sample {samples[row]!r}", names[position], cells.iloc[row])
    values = table.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise not_a_number(f"{source}, sample {samples[row]!r}", names[column], str(values[row, column]))

    checked = pd.DataFrame(values, index=samples.rename("sample"), columns=names, copy=False)
    checked.attrs = {"source": source, **drug_facts(table)}
    return checked


def drug_facts(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """What the files said about a table's drugs, for `compounds_of` and `limits_of`, and which file each is from."""
    return {kind: deepcopy(table.attrs[kind]) for kind in ("compounds", "limits", "screens") if kind in table.attrs}


def labelled(values: np.ndarray, samples: Collection[str], names: Collection[str], source: str) -> pd.DataFrame:
    """Checked numbers as a table, in which samples or columns of one name are replaced by their mean."""
    rows, columns = pd.Index(samples, dtype=object, name="sample"), pd.Index(names, dtype=object)
    if rows.has_duplicates:
        values, rows = _means(values, rows, "samples", source)
    if columns.has_duplicates:
        transposed, columns = _means(values.T, columns, "names", source)
        values = transposed.T
    table = pd.DataFrame(values, rows, columns.rename(None), copy=False)
    table.attrs["source"] = source
    return table


def means_by(table: pd.DataFrame, key: Any) -> pd.DataFrame:
    """The mean of equal values is exactly that value, so that a bound stays one."""
    groups = table.groupby(key, sort=False)
    return groups.mean().clip(groups.min(), groups.max())


def _means(values: np.ndarray, labels: pd.Index, kind: str, source: str) -> tuple[np.ndarray, pd.Index]:
    is_repeated, is_first = labels.duplicated(keep=False), ~labels.duplicated()
    means = means_by(pd.DataFrame(values[is_repeated]), labels[is_repeated].to_numpy())
    note(source, f"took the mean for {kind} that repeat ({len(means):,}): {name_some(means.index, 3)}")
    combined = values[is_first]
    combined[is_repeated[is_first]] = means.to_numpy()
    return combined, labels[is_first]


def not_a_number(place: str, column: str, cell: object) -> TableError:
    return TableError(
        f"{place}, column {column!r}: {cell!r} is not a finite number. "
        "Write plain numbers only, and leave a missing value empty."
    )


def composed(name: str) -> str:
    """One spelling for an accented name. File names on a Mac keep the accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def unique_labels(index: pd.Index, kind: str, source: str) -> pd.Index:
    labels = pd.Index(["" if pd.isna(label) is True else composed(str(label).strip()) for label in index], dtype=object)
    if "" in labels:
        raise TableError(f"{source} lacks a {kind} at position {list(labels).index('') + 1}.")
    if labels.has_duplicates:
        repeated = name_some(labels[labels.duplicated()].unique())
        raise TableError(f"{source} repeats the {kind} {repeated}. Each may appear only once.")
    return labels
