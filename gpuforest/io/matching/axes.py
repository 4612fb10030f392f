"""A table as a block of numbers with labels along two sides."""

import re
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuforest.io.files.grid import Grid
from gpuforest.io.files.numbers import DECIMAL, MISSING, is_number, is_text
from gpuforest.io.frames import TableError, count, name_some, not_a_number, note
from gpuforest.io.matching.annotation import annotation_among, refuse_measurements
from gpuforest.io.matching.names import (
    DRUG_NAMES,
    GENE_COLUMN,
    ID_COLUMN,
    REPEAT_NAMES,
    ROW_NUMBER_COLUMN,
    SAMPLE_NAMES,
    first_named,
    plain_name,
)
from gpuforest.io.matching.replicates import check_replicate_labels, check_replicates
from gpuforest.io.matching.samples import (
    KnownSamples,
    choose_sample_column,
    count_known,
    counts_rows,
    holds_ids,
    most_specific,
    sample_candidates,
    sample_ids,
    unclear_row_numbers,
)

_DEFAULT_FLAG = re.compile(r"is_?default(entry)?(for(?P<kind>.*))?", re.I)
_FEWEST_TO_JUDGE = 20  # rows. In fewer, ages or counts may all differ, as ids do
_MOST_CONDITIONS = 50  # columns of numbers that are searched for a dose or a time
_WHOLE = re.compile(r"(\d+([.,]0)?)?")
_NAMED_FOR_LABELS = re.compile(f"{ID_COLUMN.pattern}|{GENE_COLUMN.pattern}|{_DEFAULT_FLAG.pattern}|rep(licate)?", re.I)


class Axes:
    """`rows` has the columns of labels and annotation, and `columns` the header's rows, each as a table of text.

    `rows` is indexed by line number, and `columns` by the positions of the columns of numbers. Columns named in
    `measured` count as numbers whatever they hold, so that text in them is an error.
    """

    def __init__(self, grid: Grid, known: KnownSamples, measured: Collection[str] = ()) -> None:
        self.grid, self.known, self._measured = grid, known, measured
        if len(grid.named_columns) < 2:
            raise TableError(f"{grid.header_place} has a single column. Separate the fields by commas or tabs.")
        if 2 * sum(bool(DECIMAL.fullmatch(name)) for name in grid.names[1:]) >= len(grid.names):
            raise TableError(f"{grid.header_place} holds numbers, where a header of column names is needed.")
        kinds = "sample_columns", "gene_columns", "drug_columns", "categories"
        asked = {name for kind in kinds for name in known.options.pick_all(kind, grid.names)}
        labels = {
            column for column in [*grid.text_columns, *self._numbered_ids()] if grid.names[column] not in measured
        }
        labels |= {column for column, name in enumerate(grid.names) if name in asked}
        self._label_columns = sorted(labels | ({0} if self._first_is_label(sorted(labels)) else set()))
        self._value_columns = np.setdiff1d(grid.named_columns, self._label_columns)

    def _numbered_ids(self) -> list[int]:
        """Columns of whole numbers that are named like ids, or else are the only ones to name known samples."""
        grid, known = self.grid, self.known
        named = [column for column, name in enumerate(grid.names) if _NAMED_FOR_LABELS.fullmatch(name)]
        named = [column for column in named if grid.names[column] not in known.ids]
        named = [column for column in named if not any(map(DECIMAL.fullmatch, self._not_whole(column)))]
        if not any(map(str.isdigit, known.ids)) or not known.ids.isdisjoint(grid.names[1:]):
            return named
        if any(known.count(cells.unique().to_pylist()) for cells in grid.cells([0, *named, *grid.text_columns])):
            return named
        matching = np.flatnonzero(2 * pd.DataFrame(grid.probed).isin(known.ids).sum() > len(grid.probed)).tolist()
        return named + [
            column for column, cells in zip(matching, grid.cells(matching), strict=True) if _are_distinct(cells)
        ]

    def _not_whole(self, column: int) -> list[str]:
        return [cell for cell in self.grid.probed[:, column] if not _WHOLE.fullmatch(cell)]

    def _first_is_label(self, labels: list[int]) -> bool:
        """Whether the first column holds labels. It does, unless it holds measurements and the ids come later."""
        is_unnamed = ROW_NUMBER_COLUMN.fullmatch(self.grid.names[0])
        if not labels or 0 in labels or is_unnamed or any(map(is_text, self.grid.probed[:, 0])):
            return True
        (cells,) = self.grid.cells([0])
        is_whole = all(cell.lower() in MISSING for cell in self._not_whole(0))
        others = self.grid.text_table(labels)
        may_be_codes = is_whole and _are_distinct(cells) and self.grid.names[0] not in self._measured
        return (may_be_codes and len(cells) >= _FEWEST_TO_JUDGE) or not any(
            first_named([name], *SAMPLE_NAMES)
            or (holds_ids(others[name]) and (not may_be_codes or _NAMED_FOR_LABELS.fullmatch(name)))
            or self.known.count(others[name].unique())
            for name in others
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        first_of_name = {self.grid.names[column]: column for column in reversed(self._label_columns)}
        return self.grid.text_table(sorted(first_of_name.values()))

    @cached_property
    def columns(self) -> pd.DataFrame:
        headers = [self.grid.names, *self.grid.headers[1:]]
        corner = self.grid.headers[0][0]
        corner = "" if first_named([corner], *DRUG_NAMES) else corner  # which names only the column below it
        names = [corner, *(header[0] or f"{number}" for number, header in enumerate(headers[1:], 2))]
        cells = np.array(headers, object).T[self._value_columns]
        table = pd.DataFrame(cells, pd.Index(self._value_columns, name="column"), names, object)
        table = table.loc[:, ~table.columns.duplicated() & ((table != "").any() | table.empty)]
        table.attrs["source"] = self.grid.source
        return table

    def numbers(self, lines: pd.Index, columns: pd.Index) -> np.ndarray:
        """For some of the index of `rows`, by some of that of `columns`."""
        return self.grid.numbers(self.grid.lines.get_indexer(lines), columns.to_numpy())[0]

    def responses(self, lines: pd.Index, columns: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """As `numbers`, and -1 or 1 for each that is a bound, written with `<` or `>`."""
        return self.grid.numbers(self.grid.lines.get_indexer(lines), columns.to_numpy(), may_be_bounds=True)

    def samples_in_rows(self) -> pd.Series:
        """The id of each row that is to be read. DepMap marks which of a line's several profiles is the one to use."""
        rows = self.rows
        flags = {name: match["kind"] or "" for name in rows if (match := _DEFAULT_FLAG.fullmatch(name))}
        names = sample_candidates(rows) or list(rows)
        kinds = (re.escape(plain_name(f"{kind}id")) for kind in flags.values())
        usual = first_named(names, *kinds) or _usual_ids(rows, names)
        name = choose_sample_column(rows, self.known, usual)
        first = rows.columns[0]
        if name not in (None, first) and counts_rows(rows[first]) and not self._beats_row_numbers(name):
            if not first_named([name], REPEAT_NAMES) and holds_ids(rows[name]) and rows[name].all():
                raise unclear_row_numbers(self.grid.source, first, name)
            name = first
        name = usual if name is None else name
        self._refuse_lost_samples(name)
        ids = sample_ids(rows, name, self.known)
        for flag in flags if ids.duplicated().any() else ():
            is_default = rows.loc[ids.index, flag].str.lower().isin(["yes", "true", "1"])
            if ids[is_default].is_unique:
                is_spare = ~is_default & ids.isin(ids[is_default])
                note(self.grid.source, f"left out {count(is_spare.sum(), 'row')} of repeated samples, by {flag!r}")
                return ids[~is_spare]
        advice = "Keep one row each. Several drugs or doses need a column of drugs, which --drug-column can name"
        self.check_replicate_rows(ids.to_frame("sample"), advice)
        return ids

    def _beats_row_numbers(self, name: str) -> bool:
        """Whether this column has the ids, and not the first, which counts the rows. Ids 1 to n look the same."""
        is_named = ID_COLUMN.fullmatch(name) or first_named([name], *SAMPLE_NAMES, ".*(sample|line|barcode).*")
        is_chosen = self.known.options.pick("sample_columns", [name]) or self.known.count(self.rows[name].unique())
        return bool(is_named or is_chosen or (self.rows.iloc[:, 0] == "0").any())

    def _refuse_lost_samples(self, name: str) -> None:
        """Raise if the column `name` leaves a sample in the header, or may only number the rows before the true ids."""
        grid, column = self.grid, self.grid.names.index(name)
        if name in self.known.ids and all(map(is_number, self.columns.iloc[:, 0])):
            raise TableError(
                f"{grid.header_place} holds the sample {name!r}, where a header of column names is needed."
            )
        for header in grid.headers[1:]:
            if header[column] in self.known.ids and len(self._value_columns):
                first = self._value_columns[0]
                raise not_a_number(f"{grid.source}, sample {header[column]!r}", grid.names[first], header[first])
        if column or len(self._value_columns) < 2 or self.known.options.pick("sample_columns", [name]):
            return
        first, *others = self._value_columns
        if counts_rows(self.rows[name]) and grid.names[first] not in self._measured and not self._not_whole(first):
            has_decimals = any(map(DECIMAL.fullmatch, grid.probed[:, others].flat))  # unlike a table of counts
            if has_decimals and len(grid.lines) > 2 and _are_distinct(*grid.cells([first])):
                raise unclear_row_numbers(grid.source, name, grid.names[first])

    def check_replicate_rows(self, keys: pd.DataFrame, advice: str) -> None:
        names = self.grid.names if len(self.columns) <= _MOST_CONDITIONS else list(self.rows)
        check_replicates(self.grid, keys, names, advice)

    def samples_in_columns(self, columns: pd.DataFrame | None = None) -> pd.Series:
        """The id of each of `columns`, which by default are all but the annotation."""
        columns = self.without_annotation() if columns is None else columns
        usual = first_named(columns, SAMPLE_NAMES[0]) or most_specific(columns)
        name = choose_sample_column(columns, self.known, usual)
        ids = sample_ids(columns, usual if name is None else name, self.known, "header row")
        check_replicate_labels(columns, ids, "sample")
        return ids

    def without_annotation(self) -> pd.DataFrame:
        """`columns`, where each should be a drug or a sample."""
        names = self.columns.iloc[:, 0]
        notes = [name for name in annotation_among(names) if name not in self.known.ids]
        if notes:
            note(self.grid.source, f"left out the numbers in {name_some(notes)}, as annotation")
        return self.columns[~names.isin(notes)]

    def leave_out_text(self, used: Collection[object], is_checked: bool = True) -> None:
        """Tell which columns of `rows` are not `used`. With `is_checked`, they must not hold measurements."""
        if unused := [name for name in self.rows if name not in used]:
            if is_checked:
                refuse_measurements(self.rows[unused])
            note(self.grid.source, f"left out {count(len(unused), 'column')} of annotation: {name_some(unused)}")


def holds_numbers_of(grid: Grid, known: KnownSamples) -> bool:
    """Whether the table has numbers, for known samples if any are known."""
    axes = Axes(grid, known)
    has_samples = not known.ids or count_known(axes.rows, known) or count_known(axes.columns, known)
    return bool(has_samples and len(axes.columns))


def _usual_ids(rows: pd.DataFrame, names: list[str]) -> str:
    """Which of `names` has the ids where no other table shows it."""
    distinct = [name for name in names if holds_ids(rows[name])]
    specific = most_specific(rows[distinct or names])
    if names[0] == rows.columns[0] and (ID_COLUMN.fullmatch(names[0]) or (distinct and names[0] == specific)):
        return names[0]
    return first_named(names, *SAMPLE_NAMES) or specific


def _are_distinct(cells: pa.Array) -> bool:
    return len(cells.unique()) == len(cells)
