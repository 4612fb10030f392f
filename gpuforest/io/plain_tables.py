"""Reading a table of any format, as text or as samples by numbers."""

from collections.abc import Collection

import pandas as pd

from gpuforest.io.files.opening import FilePath, open_grid
from gpuforest.io.frames import labelled, unique_labels
from gpuforest.io.matching.axes import Axes
from gpuforest.io.matching.samples import KnownSamples
from gpuforest.io.options import ReadOptions


def read_table(path: FilePath, columns: Collection[str] | None = None) -> pd.DataFrame:
    """Read a table with one sample a row, and leave its labels as they are.

    Parameters
    ----------
    path : str or path
        The file. Its columns of text, other than the ids, are left out.
    columns : collection of str, optional
        Only those of these that the file has are read, and the others may hold anything.

    Returns
    -------
    DataFrame
        Samples by columns, with text labels and NaN for a missing value. A repeated label is an error.

    Examples
    --------
    >>> from gpuforest.io import read_table
    >>> from pathlib import Path
    >>> _ = Path("genes.csv").write_text("sample,TP53,KRAS\\nA,1.5,2.5\\nB,3.5,4.5")
    >>> read_table("genes.csv").shape
    (2, 2)
    """
    grid = open_grid(path)
    axes = Axes(grid, KnownSamples(None, ReadOptions()), columns or ())
    ids = axes.samples_in_rows()
    ids = axes.rows.loc[ids.index, ids.name]
    names = axes.columns.iloc[:, 0]
    names = names if columns is None else names[names.isin(columns)]
    unique_labels(pd.Index(ids), "sample id", grid.source)
    unique_labels(pd.Index(names), "column name", grid.source)
    return labelled(axes.numbers(ids.index, names.index), ids, names, grid.source)


def read_text_table(path: FilePath) -> pd.DataFrame:
    """Read the stripped text under a table's header.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    DataFrame
        Text, with "" for an empty cell. The index holds each row's line number in the file.

    Examples
    --------
    >>> from gpuforest.io import read_text_table
    >>> from pathlib import Path
    >>> _ = Path("genes.csv").write_text("sample,TP53,KRAS\\nA,1.5,2.5\\nB,3.5,4.5")
    >>> read_text_table("genes.csv")["TP53"].tolist()
    ['1.5', '3.5']
    """
    return open_grid(path).text_table()
