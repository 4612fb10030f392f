"""One table of features, with the samples as rows or as columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from gpuforest.io.categories import category_columns, indicators
from gpuforest.io.files.grid import Grid
from gpuforest.io.files.numbers import is_number
from gpuforest.io.frames import TableError, count, labelled, note
from gpuforest.io.joining import stem_of
from gpuforest.io.matching.annotation import GENE_NOTES, refuse_measurements, refuse_whole_numbers
from gpuforest.io.matching.axes import Axes, holds_numbers_of
from gpuforest.io.matching.genes import (
    ENSEMBL_ID,
    READS_AS_DATE,
    find_genes,
    gene_candidates,
    name_genes,
    refuse_dates,
    spellings_of,
    symbol_column,
)
from gpuforest.io.matching.names import GENE_COLUMN, ID_COLUMN, SAMPLE_NAMES, first_named
from gpuforest.io.matching.replicates import check_replicate_labels
from gpuforest.io.matching.samples import GDSC_PREFIX, KnownSamples, count_known

_MOST_QUANTITIES = 8  # that STAR, RSEM, Salmon or kallisto give for a gene
_CLEAR_MAJORITY = 10  # a few cell lines are named like genes
_MOST_CLINICAL_NUMBERS = 50  # in a table with more columns of numbers, text is taken for annotation


def features_in(grid: Grid, known: KnownSamples, genes: Collection[str] | None, is_further: bool) -> pd.DataFrame:
    """Samples by genes. With `genes`, only those are read, and they come back spelled as asked."""
    axes = Axes(grid, known, set(genes or ()))
    in_header = None if genes is None else _find(axes, axes.columns, genes)
    in_rows = None if genes is None else _find(axes, axes.rows, genes)
    if _has_samples_as_columns(axes, in_header, in_rows):
        if _lacks_header(axes, genes):
            raise TableError(
                f"{grid.header_place} has a gene's values. Add a header line above it that names the samples."
            )
        ids = axes.samples_in_columns(_sample_headers(axes))
        names = _choose_genes(axes, axes.rows, in_rows, genes, "column")
        _refuse_long(names, "gene", grid)
        check_replicate_labels(axes.rows, names, "gene")
        refuse_measurements(axes.rows.iloc[:, 1:])
        values = axes.numbers(names.index, ids.index)
        if not known.ids:  # otherwise, a column that is no sample matches nothing
            refuse_whole_numbers(values, ids, "sample", grid.source)
        return labelled(values.T, ids, names, grid.source)

    ids = axes.samples_in_rows()
    if genes is not None and not set(spellings_of(str(ids.name))).isdisjoint(genes):
        raise TableError(
            f"{grid.source} has no sample ids: it starts with the feature {ids.name!r}. Add a column 'sample'."
        )
    _refuse_long(ids, "sample", grid)
    names = _choose_genes(axes, axes.columns, in_header, genes, "header row")
    check_replicate_labels(axes.columns, names, "gene")
    values, text = axes.numbers(ids.index, names.index), axes.rows.loc[ids.index].drop(columns=ids.name)
    may_have_categories = axes.columns.empty or (is_further and len(axes.columns) <= _MOST_CLINICAL_NUMBERS)
    categories = known.options.pick_all("categories", text) or (category_columns(text) if may_have_categories else [])
    levels = indicators(grid, ids.index, categories, genes)
    axes.leave_out_text([ids.name, *levels.attrs["columns"]], is_checked=genes is None)
    if not levels.empty:
        values, names = np.c_[values, levels], [*names, *levels]
    return labelled(values, ids, names, grid.source)


def holds_features(grid: Grid, known: KnownSamples, genes: Collection[str] | None) -> bool:
    if genes is None:
        return holds_numbers_of(grid, known)
    axes = Axes(grid, known)
    return any(len(_find(axes, labels, genes)) for labels in (axes.columns, axes.rows))


def _find(axes: Axes, labels: pd.DataFrame, genes: Collection[str]) -> pd.Series:
    options = axes.known.options
    named = options.pick("gene_columns", labels)
    return find_genes(labels[gene_candidates(labels) if named is None else [named]], genes, options.gene_map)


def _lacks_header(axes: Axes, genes: Collection[str] | None) -> bool:
    """Whether the first line is already a gene's, as in HTSeq's files. Its counts would pass for sample ids."""
    first, *others = axes.grid.names
    is_gene = ENSEMBL_ID.fullmatch(first) or first in (genes or ())
    return all(map(is_number, others)) and bool(is_gene or axes.rows.iloc[-1, 0].startswith("__"))


def _sample_headers(axes: Axes) -> pd.DataFrame:
    """Without the columns that describe genes. A file with one sample's counts and TPM stands for that sample."""
    headers, names = axes.columns, axes.columns.iloc[:, 0]
    if names.is_unique and (tpm := first_named(names[:_MOST_QUANTITIES], "tpm(unstranded)?")):
        note(axes.grid.source, f"one sample, named after the file, with its values in the column {tpm!r}")
        return headers[names == tpm].replace(tpm, stem_of(axes.grid.source))
    return axes.without_annotation()


def _names_genes(name: str) -> bool:
    return bool(GENE_COLUMN.fullmatch(name) or first_named([name], GENE_NOTES))


def _has_samples_as_columns(axes: Axes, in_header: pd.Series | None, in_rows: pd.Series | None) -> bool:
    rows, columns, known = axes.rows, axes.columns, axes.known
    if columns.empty:
        return False
    for_rows = count_known(rows, known) + (0 if in_header is None else in_header.nunique())
    for_columns = count_known(columns, known) + (0 if in_rows is None else in_rows.nunique())
    if bool(for_rows) != bool(for_columns):
        return bool(for_columns)
    if known.options.pick("gene_columns", rows) or known.options.pick("sample_columns", rows):
        return bool(known.options.pick("gene_columns", rows))
    first, headings = axes.grid.names[0], columns.iloc[:, 0]
    gene_headers = [first] if first_named([first], *SAMPLE_NAMES) else axes.grid.names[:2]
    if any(map(_names_genes, gene_headers)) or all(map(GDSC_PREFIX.fullmatch, headings)):
        return True
    fewer, more = sorted([for_rows, for_columns])
    if not more:
        return bool(ENSEMBL_ID.fullmatch(rows.iloc[len(rows) // 2, 0]))
    if ID_COLUMN.fullmatch(first) and for_rows * _CLEAR_MAJORITY > for_columns:
        return False
    if more >= _CLEAR_MAJORITY * fewer:
        return for_columns > for_rows
    raise TableError(
        f"{axes.grid.source} could have its samples as rows or as columns: known names are in both its header and its "
        f"column {rows.columns[0]!r}. Name that column 'sample' or 'gene', or give --sample-column or --gene-column."
    )


def _choose_genes(
    axes: Axes, labels: pd.DataFrame, matched: pd.Series | None, wanted: Collection[str] | None, where: str
) -> pd.Series:
    source, options = axes.grid.source, axes.known.options
    if labels.empty:
        return pd.Series(index=labels.index, dtype=object)
    named = options.pick("gene_columns", labels)
    name = symbol_column(labels) if named is None else named
    shown = f"the {where} {name!r}" if name else f"the first {where}"
    shown = "the header" if labels is axes.columns and labels.shape[1] == 1 else shown
    if matched is not None and wanted is not None:
        lacks_date_like_genes = any(map(READS_AS_DATE.match, set(wanted).difference(matched)))
        refuse_dates(labels[name], None if lacks_date_like_genes else matched[matched.duplicated()], source)
        note(source, f"found {matched.nunique():,} of the {count(len(wanted), 'wanted feature')}, by {shown}")
        return matched
    names = name_genes(labels[name], options.gene_map)
    is_sheet = axes.grid.lines.name == "row"  # in a text file, `2-Sep` serves as a name
    refuse_dates(labels[name], None if is_sheet else names[names.duplicated()], source)
    without = f"; left out {len(labels) - len(names):,} without a name" if len(names) < len(labels) else ""
    note(source, f"{count(names.nunique(), 'feature')} from {shown}{without}")
    return names


def _refuse_long(labels: pd.Series, kind: str, grid: Grid) -> None:
    """The mean of a sample's rows makes no sense where each row is another gene."""
    has_gene_rows = kind == "sample" and any(map(GENE_COLUMN.fullmatch, grid.names))
    has_sample_rows = kind == "gene" and any(first_named([name], *SAMPLE_NAMES[:3]) for name in grid.names[1:])
    if (has_gene_rows or has_sample_rows) and labels.duplicated().any():
        raise TableError(
            f"{grid.source} has a row for each pair of sample and gene. Features need a table of samples by genes, "
            "or genes by samples: use the download that is a matrix, or pivot this one."
        )
