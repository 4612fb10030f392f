"""Lists of genes, and maps between their names."""

import re

import numpy as np
import pandas as pd

from gpuforest.io.files.delimited import LOOKAHEAD, Text
from gpuforest.io.files.grid import Grid
from gpuforest.io.files.numbers import text_or_nan
from gpuforest.io.files.opening import FilePath, as_grid, open_grid, read_content
from gpuforest.io.frames import TableError, count, name_some, note
from gpuforest.io.matching.genes import gene_candidates, spellings_of, symbol_column
from gpuforest.io.matching.names import GENE_COLUMN, no_column, plain_name
from gpuforest.io.options import ReadOptions

# A name's meaning in an earlier group comes first. HGNC's other columns hold numbers that are no Entrez ids.
_NAME_COLUMNS = r"(?!date|prev|alias).*(entrez|ncbi|ensembl|probe|geneid|stableid).*|hgncid|id(ref)?", "prev.*symbols?"
_ALIAS_COLUMNS = "alias.*symbols?|(gene)?synonyms?"
_MOST_WORDS = 3  # of a name
_SEVERAL = re.compile(r"\s*(?:\||///|,)\s*")


def read_gene_names(path: FilePath, *, options: ReadOptions | None = None) -> list[str]:
    """Read a list of genes, one a line, or the labels on both sides of a features table.

    Parameters
    ----------
    path : str or path
        The file.
    options : ReadOptions, optional
        Its `sheets` choose the table, and its `gene_map` adds each gene's symbol.

    Returns
    -------
    list of str
        Every name that the file gives, so both `TP53` and `7157` for DepMap's `TP53 (7157)`.

    Examples
    --------
    >>> from gpuforest.io import read_gene_names
    >>> from pathlib import Path
    >>> _ = Path("genes.txt").write_text("TP53\\nKRAS")
    >>> read_gene_names("genes.txt")
    ['TP53', 'KRAS']
    """
    content = read_content(path, options)
    labels = _labels_in_text(content) if isinstance(content, Text) else _labels_in_table(content)
    labels = [label for label in labels if label and not GENE_COLUMN.fullmatch(label)]
    names = dict.fromkeys(name for label in labels for name in spellings_of(label))
    if not names:
        raise TableError(f"{content.source} names no genes.")
    if options and options.gene_map is not None:
        names |= dict.fromkeys(options.gene_map.reindex(list(names)).dropna())
    return list(names)


def _labels_in_text(text: Text) -> list[str]:
    lines = text.take(np.flatnonzero(~text.comments()))
    last = list(lines.fields(range(max(0, len(lines) - LOOKAHEAD), len(lines))))
    is_list = len(lines) == 1 or not any(any(record[1:]) for record in last)
    labels = [cell for record in lines.fields() for cell in record] if is_list else _labels_in_table(as_grid(text))
    if text.separator == " " and len(last[-1]) <= _MOST_WORDS:
        labels += map(" ".join, lines.fields())  # a list of names that hold spaces
    return labels


def _labels_in_table(grid: Grid) -> list[str]:
    text = grid.text_table(sorted({0, *grid.text_columns}))
    return [*(name for header in grid.headers for name in header), *text[gene_candidates(text)].to_numpy().flat]


def read_gene_map(path: FilePath, *, options: ReadOptions | None = None) -> pd.Series:
    """Read a table with the names of one gene in each row, such as HGNC's complete set or an array's annotation.

    Parameters
    ----------
    path : str or path
        The file. It needs a column of symbols. Of more than three columns, those count that are named for Entrez,
        Ensembl or probe ids, or for previous or alias symbols.
    options : ReadOptions, optional
        Its `sheets` choose the table.

    Returns
    -------
    Series
        The symbol for each name. A current name comes before a previous symbol, and that before an alias. A name
        that still fits several genes is left out.

    Examples
    --------
    >>> from gpuforest.io import read_gene_map
    >>> from pathlib import Path
    >>> _ = Path("map.csv").write_text("symbol,ensembl_gene_id\\nTP53,ENSG00000141510")
    >>> read_gene_map("map.csv")["ENSG00000141510"]
    'TP53'
    """
    table = open_grid(path, options).text_table()
    symbol = symbol_column(table)
    groups = [
        [name for name in table if re.fullmatch(pattern, plain_name(name))]
        for pattern in (*_NAME_COLUMNS, _ALIAS_COLUMNS)
    ]
    if table.shape[1] <= 3:
        groups[0] = [name for name in table if name not in groups[1] + groups[2]]
    used = [name for group in groups for name in group if name != symbol]
    if not used:
        raise no_column(table, "other names beside its symbols", "Keep only two columns: a name and its symbol")
    symbols = text_or_nan(table[symbol]).dropna()
    symbols = symbols[~symbols.str.contains(_SEVERAL) & (symbols != "---")].astype(object)

    pieces: list[pd.DataFrame] = []
    for rank, group in enumerate([[symbol], *groups]):
        for column in group:
            names = text_or_nan(table.loc[symbols.index, column]).astype(object).dropna().map(_SEVERAL.split).explode()
            names = names.map(lambda name: spellings_of(name)[-1])
            pieces.append(pd.DataFrame({"name": names, "symbol": symbols.reindex(names.index), "rank": rank}))
    pairs = pd.concat(pieces, ignore_index=True).drop_duplicates(["name", "symbol"])
    pairs = pairs[pairs["rank"] == pairs.groupby("name")["rank"].transform("min")]
    note(table.attrs["source"], f"{count(symbols.nunique(), 'symbol')} in {symbol!r}, also known by {name_some(used)}")
    return pairs.drop_duplicates("name", keep=False).set_index("name")["symbol"]
