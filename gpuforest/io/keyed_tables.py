"""What the small tables of samples and of drugs share: a column of keys, and one value for each key."""

import re

import pandas as pd

from gpuforest.io.files.numbers import is_text
from gpuforest.io.files.opening import FilePath, open_grid
from gpuforest.io.frames import TableError, name_some, source_of
from gpuforest.io.matching.names import first_named, no_column
from gpuforest.io.matching.samples import counts_rows
from gpuforest.io.options import ReadOptions

_DIGITS = "[0-9]+"


def read_side_table(path: FilePath, options: ReadOptions | None, *patterns: str) -> pd.DataFrame:
    """Of a file's several tables, the one that has a column named like one of `patterns`."""
    table = open_grid(path, options, lambda grid: bool(first_named(grid.names, *patterns))).text_table()
    check_header(table)
    return table


def check_header(table: pd.DataFrame) -> None:
    """Small tables are often typed without a header, which would cost them their first row."""
    for name in filter(None, table.columns[:2]):
        is_like_cells = (table[name].str.replace(_DIGITS, "0", regex=True) == re.sub(_DIGITS, "0", name)).any()
        if is_like_cells or not is_text(name):
            raise TableError(f"{source_of(table)} has {name!r} where a header of column names is needed.")


def other_columns(table: pd.DataFrame, key: str | None) -> list[str]:
    """The columns besides `key` and a first one of row numbers."""
    has_row_numbers = table.shape[1] > 2 and counts_rows(table.iloc[:, 0])
    return [name for name in table.columns[has_row_numbers:] if name != key]


def value_column(table: pd.DataFrame, key: str, patterns: tuple[str, ...], usual: str = "") -> str:
    others = other_columns(table, key)
    if name := first_named(others, *patterns):
        return name
    if len(others) != 1:
        raise no_column(table, f"column {usual or patterns[0]!r}", "Give that name to the one to use")
    return others[0]


def one_row_each(values: pd.DataFrame, keys: pd.Series, kind: str, source: str) -> pd.DataFrame:
    if values.empty:
        raise TableError(f"{source} has no value for any {kind}.")
    index = pd.Index(keys, dtype=object, name=kind)
    indexed = values.set_axis(index)
    indexed = indexed[~indexed.reset_index(allow_duplicates=True).duplicated().to_numpy()]
    if indexed.index.has_duplicates:
        repeated = indexed.index[indexed.index.duplicated()].unique()
        raise TableError(f"{source} repeats the {kind} {name_some(repeated)} with different values. Keep one row each.")
    indexed.attrs = {"source": source}
    return indexed
