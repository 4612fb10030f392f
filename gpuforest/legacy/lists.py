"""The two-column files of scores, labels and genes, which may or may not have a header."""

import re
from collections.abc import Container

import pandas as pd

from gpuforest.io import TableError, number_column
from gpuforest.io.files.delimited import Text
from gpuforest.io.files.opening import read_content
from gpuforest.io.frames import name_some, place_of
from gpuforest.io.matching.names import GENE_COLUMN, ID_COLUMN, whole_ids
from gpuforest.legacy.config import warn

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]+(e[-+]?\d+)?|nan?|inf", re.I)
_GENE_HEADING = re.compile(f"{GENE_COLUMN.pattern}|name|id", re.I)


def read_values(source: str, kind: str, samples: Container[str]) -> pd.Series:
    """Each id's first value, in the file's order. A line that starts with one of `samples` is never a header."""
    table = _read_pairs(source, kind)
    is_body = [
        name in samples or bool(name and _NUMBER.fullmatch(value) and not ID_COLUMN.fullmatch(name))
        for name, value in zip(table["name"], table[kind], strict=True)
    ]
    table = table[pd.Series(is_body, table.index, bool).cummax()]
    table[kind] = number_column(table[table["is_pair"]], kind)
    is_usable = table[kind].notna() & (table["name"] != "")
    if not is_usable.any():
        raise TableError(f"{source} has no line of exactly two fields: a sample id and its {kind}.")
    if not is_usable.all():
        warn(f"{source}: lines without exactly an id and a {kind} are left out: {name_some(table.index[~is_usable])}.")
    values = table[is_usable].set_index(whole_ids(table["name"][is_usable]))[kind]
    if len(repeated := values.index[values.index.duplicated()].unique()):
        warn(f"{source} repeats {name_some(repeated)}. The first {kind} of each is used.")
    return values[~values.index.duplicated()]


def read_genes(source: str, by_score: bool) -> list[str]:
    """The distinct names, in the file's order or by falling score."""
    table = _read_pairs(source, "score")
    is_heading = table["name"].str.fullmatch(_GENE_HEADING) | (table["score"].str.casefold() == "score")
    is_heading &= ~(table["score"].str.fullmatch(_NUMBER) & (table["name"] != "")).cummax()
    table = table[(table["name"] != "") & (table.index > min(table.index[is_heading], default=0))]
    if table.empty:
        raise TableError(f"{source} names no gene.")
    if by_score:
        scores = number_column(table, "score").where(table["is_pair"])
        if scores.isna().any():
            raise TableError(
                f"{place_of(table, scores.isna().argmax())} is not a gene and its score, by which MORGOTH sorts. "
                'Set "already_sorted" to true to take the genes in the order of the file.'
            )
        table = table.loc[scores.sort_values(ascending=False, kind="stable").index]
    return list(dict.fromkeys(table["name"]))


def _read_pairs(source: str, kind: str) -> pd.DataFrame:
    """Each line's first two fields as text, and whether there are no others."""
    content = read_content(source)
    if not isinstance(content, Text):
        raise TableError(f"{source} must be tab-separated text.")
    records = [[*record, ""] for record in content.fields()]
    rows = [(name, value, not any(others)) for name, value, *others in records]
    table = pd.DataFrame(rows, content.lines, ["name", kind, "is_pair"]).astype({"is_pair": bool})
    table.attrs.update(source=source, separator=content.separator)
    return table
