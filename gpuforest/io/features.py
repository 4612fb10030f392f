"""Reading features from one table or several."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from gpuforest.io.feature_layouts import features_in, holds_features
from gpuforest.io.files.grid import Grid
from gpuforest.io.files.opening import FilePaths, as_paths, open_grid
from gpuforest.io.frames import TableError
from gpuforest.io.joining import features_by_table, join_features, merge_features, table_number
from gpuforest.io.matching.samples import KnownSamples, no_shared_ids
from gpuforest.io.options import ReadOptions


class OpenedTable(NamedTuple):
    grid: Grid
    wanted: dict[str, str] | None  # as `features_by_table` gives it


def read_features(
    path: FilePaths,
    *,
    samples: Collection[str] | None = None,
    genes: Collection[str] | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """Read features as samples by genes, whichever way round the file has them.

    Parameters
    ----------
    path : str, path or list of them
        Several tables are joined on the sample id, as by `join_features`.
    samples : collection of str, optional
        The ids of the responses. They show where the file has its ids, which come back spelled as these are.
    genes : collection of str, optional
        A model's genes. Only those that the file has are read, and they come back spelled as asked.
    options : ReadOptions, optional
        Overrides, and maps of ids and genes.

    Returns
    -------
    DataFrame
        Samples by genes, with NaN for a missing value. A gene or sample that repeats has its mean.

    Examples
    --------
    >>> from gpuforest.io import read_features
    >>> from pathlib import Path
    >>> _ = Path("genes.csv").write_text("sample,TP53,KRAS\\nA,1.5,2.5\\nB,3.5,4.5")
    >>> read_features("genes.csv", genes=["KRAS"]).to_dict()
    {'KRAS': {'A': 2.5, 'B': 4.5}}
    """
    known = KnownSamples(samples, options or ReadOptions())
    return features_of(open_features(path, known, genes), known)


def open_features(paths: FilePaths, known: KnownSamples, genes: Collection[str] | None) -> list[OpenedTable]:
    paths = as_paths(paths)
    wanted = [None] * len(paths) if genes is None else features_by_table([*map(str, genes)], [*map(str, paths)])
    opened = []
    for path, table_genes in zip(paths, wanted, strict=True):
        grid = open_grid(path, known.options, partial(holds_features, known=known, genes=table_genes))
        is_joined = genes is not None and max(map(table_number, grid.names)) > 1  # as `join_features` names them
        opened.append(OpenedTable(grid, {gene: gene for gene in genes or ()} if is_joined else table_genes))
    return opened


def features_of(opened: Sequence[OpenedTable], known: KnownSamples) -> pd.DataFrame:
    tables: list[pd.DataFrame] = []
    measured = known.ids
    for grid, wanted in opened:
        table = features_in(grid, known, wanted, is_further=bool(tables))
        if not table.shape[1] and (wanted is None or len(opened) > 1):
            raise TableError(f"{grid.source} has {'no features' if wanted is None else 'none of the wanted features'}.")
        if wanted is not None:
            table.columns = pd.Index([wanted[name] for name in table.columns], dtype=object)
        if tables and measured and measured.isdisjoint(table.index) and known.ids.isdisjoint(table.index):
            raise no_shared_ids(opened[0].grid.source, tables[0].index, grid.source, table.index)
        if not tables and len(opened) > 1:
            is_mapped = known.options.id_map is not None  # the responses then have ids of two kinds
            known = KnownSamples(table.index if is_mapped else known.ids.union(table.index), known.options)
        tables.append(table)
    known.options.check_used("gene_columns", "categories")
    return tables[0] if len(tables) == 1 else join_features(tables) if wanted is None else merge_features(tables)
