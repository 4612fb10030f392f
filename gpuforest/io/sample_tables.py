"""The small tables that describe samples."""

from collections.abc import Collection

import pandas as pd

from gpuforest.io.files.numbers import is_text, text_or_nan
from gpuforest.io.files.opening import FilePath, open_grid
from gpuforest.io.frames import name_some, note, source_of
from gpuforest.io.keyed_tables import check_header, one_row_each, other_columns, read_side_table, value_column
from gpuforest.io.matching.names import (
    ID_COLUMN,
    SAMPLE_NAMES,
    check_one_spelling,
    first_named,
    no_column,
    refuse_cells,
    whole_ids,
)
from gpuforest.io.matching.samples import KnownSamples, choose_sample_column, holds_ids, sample_ids
from gpuforest.io.options import ReadOptions

_TISSUE = "tissue(type)?", "(oncotree)?lineage", "siteprimary|.*primarysite", ".*tissue.*"
_PATIENT = "(patient|donor)(id|identifier)?"
_SAMPLE_NAME = "cellline(name)?", "(sample|model)?name", "strippedcelllinename"
_LABEL = "label", "class", *_TISSUE[:1], "type"
_SPLIT = "split", "set", "part(ition)?|subset"
_PARTS = {
    "train": "train(ing)?(set)?",
    "calibration": "cal(ib(rate|ration)?)?(set)?",
    "test": "test(ing|set)?|h[oe]ldout",
}
_NO_SAMPLE_ID = ".*(patient|donor|tissue|drug|type|disease|batch|study).*"
_MOST_REPLICATES = 4


def read_samples(
    path: FilePath, *, samples: Collection[str] | None = None, options: ReadOptions | None = None
) -> pd.DataFrame:
    """Read each sample's tissue and patient.

    Parameters
    ----------
    path : str or path
        A table with a column for either or both.
    samples : collection of str, optional
        The ids of the features. They show where the file has its ids, which come back spelled as these are.
    options : ReadOptions, optional
        Overrides and the id map.

    Returns
    -------
    DataFrame
        The columns `tissue` and `patient`, or the one of them that the table has, by sample id. A table that also names
        its samples, as in `cell_line`, gives a column `name`.

    Examples
    --------
    >>> from gpuforest.io import read_samples
    >>> from pathlib import Path
    >>> _ = Path("samples.csv").write_text("sample,tissue\\nA,skin\\nB,lung")
    >>> read_samples("samples.csv")["tissue"].to_dict()
    {'A': 'skin', 'B': 'lung'}
    """
    table = read_side_table(path, options, *_TISSUE, _PATIENT)
    candidates = {"tissue": first_named(table, *_TISSUE), "patient": first_named(table, _PATIENT)}
    columns = {fact: name for fact, name in candidates.items() if name}
    if not columns:
        raise no_column(table, "column 'tissue' or 'patient'", "It needs at least one")
    known = KnownSamples(samples, options or ReadOptions())
    key = _sample_column(table.drop(columns=columns.get("tissue", [])), known)
    facts = pd.DataFrame({fact: text_or_nan(table[name]) for fact, name in columns.items()})
    note(source_of(table), ", ".join(f"{fact} from the column {name!r}" for fact, name in columns.items()))
    facts = facts[facts.notna().any(axis=1) | (table[key] != "")]
    name = first_named(table.columns.drop(key), *_SAMPLE_NAME)
    return _by_sample(table, key, facts, known, text_or_nan(table[name]) if name else None)


def read_labels(
    path: FilePath, *, samples: Collection[str] | None = None, options: ReadOptions | None = None
) -> pd.Series:
    """Read each sample's label, such as its cancer type.

    Parameters
    ----------
    path : str or path
        A table with a column `label`, `class`, `tissue` or `type`, or only one beside the ids.
    samples : collection of str, optional
        As for `read_samples`.
    options : ReadOptions, optional
        Overrides and the id map.

    Returns
    -------
    Series
        The label of each sample that has one.

    Examples
    --------
    >>> from gpuforest.io import read_labels
    >>> from pathlib import Path
    >>> _ = Path("labels.csv").write_text("sample,label\\nA,skin\\nB,lung")
    >>> read_labels("labels.csv").to_dict()
    {'A': 'skin', 'B': 'lung'}
    """
    table = read_side_table(path, options, *_LABEL)
    key = _sample_column(table, known := KnownSamples(samples, options or ReadOptions()))
    labels = text_or_nan(table[value_column(table, key, _LABEL)])
    return _by_sample(table, key, labels.dropna().to_frame("label"), known)["label"]


def read_split(
    path: FilePath, *, samples: Collection[str] | None = None, options: ReadOptions | None = None
) -> pd.Series:
    """Read the part of a split to which each sample belongs.

    Parameters
    ----------
    path : str or path
        A table with a column `split` or `set`, or only one beside the ids.
    samples : collection of str, optional
        As for `read_samples`.
    options : ReadOptions, optional
        Overrides and the id map.

    Returns
    -------
    Series
        `train`, `calibration` or `test`, for each sample that has a part.

    Examples
    --------
    >>> from gpuforest.io import read_split
    >>> from pathlib import Path
    >>> _ = Path("split.csv").write_text("sample,part\\nA,train\\nB,test")
    >>> read_split("split.csv").to_dict()
    {'A': 'train', 'B': 'test'}
    """
    table = read_side_table(path, options, *_SPLIT)
    key = _sample_column(table, known := KnownSamples(samples, options or ReadOptions()))
    name = value_column(table, key, _SPLIT)
    spelled = text_or_nan(table[name])
    meanings = {
        word: part for word in spelled.dropna().unique() for part in _PARTS if first_named([word], _PARTS[part])
    }
    parts = spelled.map(meanings)
    refuse_cells(table, name, spelled.notna() & parts.isna(), "must be train, calibration or test")
    return _by_sample(table, key, parts.dropna().to_frame("split"), known)["split"]


def read_id_map(path: FilePath, *, options: ReadOptions | None = None) -> pd.DataFrame:
    """Read a table in which each row lists the ids of one sample, such as DepMap's `Model.csv`.

    Parameters
    ----------
    path : str or path
        The file. A column whose values are shared by many rows is no id, and neither is a patient's.
    options : ReadOptions, optional
        Its `sheets` choose the table.

    Returns
    -------
    DataFrame
        The columns of ids as text, with "" where a sample has none.

    Examples
    --------
    >>> from gpuforest.io import read_id_map
    >>> from pathlib import Path
    >>> _ = Path("ids.csv").write_text("ModelID,CellLineName\\nACH-000219,A-375")
    >>> read_id_map("ids.csv").to_numpy().tolist()
    [['ACH-000219', 'A-375']]
    """
    table = open_grid(path, options, lambda grid: len(_id_columns(grid.text_table())) > 1).text_table()
    check_header(table)
    names = _id_columns(table)
    if len(names) < 2:
        raise no_column(table, "two columns of ids", "An id must not be shared by many rows")
    ids = pd.DataFrame({name: whole_ids(text_or_nan(table[name]).fillna("")) for name in names})
    ids = ids.drop_duplicates().reset_index(drop=True)
    ids.attrs = {"source": source_of(table)}
    note(source_of(table), f"ids in {name_some(names, 12)}")
    return ids


def _id_columns(table: pd.DataFrame) -> list[str]:
    """Numbers are ids only by their column's name. In a map of two columns, an id may have a few replicates."""
    names = other_columns(table, None)
    table = table[names].drop_duplicates()
    if len(names) == 2:
        return [name for name in names if text_or_nan(table[name]).value_counts().mean() <= _MOST_REPLICATES]
    names = [name for name in names if holds_ids(table[name]) and not first_named([name], _NO_SAMPLE_ID)]
    return [name for name in names if _is_named_like_id(name) or table[name].map(is_text).mean() > 0.5]


def _is_named_like_id(name: str) -> bool:
    return bool(not name or ID_COLUMN.fullmatch(name) or first_named([name], *SAMPLE_NAMES) or name.endswith("ID"))


def _sample_column(table: pd.DataFrame, known: KnownSamples) -> str:
    name = choose_sample_column(table, known)
    if name is None:
        raise no_column(table, "column of sample ids", "Name it 'sample'")
    return name


def _by_sample(
    table: pd.DataFrame, key: str, values: pd.DataFrame, known: KnownSamples, names: pd.Series | None = None
) -> pd.DataFrame:
    samples = sample_ids(table.loc[values.index], key, known)
    values = values.loc[samples.index]
    for name in values:
        check_one_spelling(values[name], name, source_of(table))
    if names is not None:  # they are only shown, so a slip in them is no error
        values = values.assign(name=names.groupby(samples).transform("first"))
    return one_row_each(values, samples, "sample", source_of(table))
