"""A file's cells under its header, whatever its format. Only the cells that are asked for are parsed."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuforest.io.files.delimited import Positions, Text
from gpuforest.io.files.header import find_layout
from gpuforest.io.files.numbers import decimal_mark, holds_text, like_numbers, parse_numbers
from gpuforest.io.frames import TableError, composed, unique_labels

_ROWS_PROBED = 5


class Grid(ABC):
    """Rows and columns are known by position."""

    def __init__(self, source: str, headers: list[list[str]], lines: pd.Index, place: str, separator: str) -> None:
        self.source, self.headers, self.header_place, self.separator = source, headers, place, separator
        self.lines = lines  # where each row is in the file, named "line" or "row"
        self.names = list(headers[0])  # empty for a column that has none
        self._loaded: dict[int, pa.Array] = {}

    @abstractmethod
    def _read(self, rows: Positions, columns: Positions, kind: pa.DataType) -> pa.Table:
        """As text or float64. Raises `ArrowInvalid` at a cell that is no plain number."""

    @abstractmethod
    def probe(self, rows: Positions) -> np.ndarray:
        """The text of a few whole rows."""

    def place(self, row: int) -> str:
        return f"{self.source}, {self.lines.name} {self.lines[row]}"

    @property
    def named_columns(self) -> list[int]:
        """The first, and those that have a name. The others are empty."""
        return [position for position, name in enumerate(self.names) if name or not position]

    @cached_property
    def probed(self) -> np.ndarray:
        """A few rows from all over the table."""
        return self.probe(np.unique(np.linspace(0, len(self.lines) - 1, _ROWS_PROBED).astype(int)))

    @cached_property
    def text_columns(self) -> list[int]:
        """Those that hold text. A column of numbers with a little text in it is not among them."""
        is_number = like_numbers(pa.array(self.probed.ravel(), pa.string())).reshape(self.probed.shape)
        doubtful = np.flatnonzero(2 * is_number.sum(axis=0) <= len(is_number)).tolist()
        cells = self.cells([0, *doubtful])[1:]  # the first is always needed, and each reading passes over the file
        return [column for column, texts in zip(doubtful, cells, strict=True) if holds_text(texts)]

    def cells(self, columns: Iterable[int]) -> list[pa.Array]:
        """Stripped text, with one spelling for each accent."""
        columns = list(columns)
        if lacking := sorted(set(columns).difference(self._loaded)):
            table = self._read(np.arange(len(self.lines)), lacking, pa.large_string())
            self._loaded.update(zip(lacking, map(_tidied, table.columns), strict=True))
        return [self._loaded[column] for column in columns]

    def text_table(self, columns: Iterable[int] | None = None) -> pd.DataFrame:
        """Indexed by line number."""
        columns = list(self.named_columns if columns is None else columns)
        names = [self.names[column] for column in columns]
        unique_labels(pd.Index(list(filter(None, names))), "column name", self.source)
        table = pa.table(dict(zip(names, self.cells(columns), strict=True))).to_pandas()
        table.index = self.lines
        table.attrs.update(source=self.source, separator=self.separator)
        return table

    def numbers(
        self, rows: Positions, columns: Positions, may_be_bounds: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """(rows, columns) of numbers and of their sides, as `parse_numbers` gives them."""
        values = np.empty((len(rows), len(columns)))
        if not values.size or self._fill(values, rows, columns):
            return values, np.zeros(values.shape, np.int8)
        table = self._read(rows, columns, pa.large_string())
        cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])

        def locate(cell: int) -> tuple[str, str]:
            return self.place(rows[cell % len(rows)]), self.names[columns[cell // len(rows)]]

        values, sides = parse_numbers(cells, self.separator, locate, may_be_bounds)
        return values.reshape(-1, len(rows)).T, sides.reshape(-1, len(rows)).T

    def _fill(self, values: np.ndarray, rows: Positions, columns: Positions) -> bool:
        """Whether Arrow could read all cells as they are, and found them finite."""
        try:
            batches, start = self._read(rows, columns, pa.float64()).to_batches(), 0
        except pa.ArrowInvalid:
            return False
        for batch in filter(len, batches):
            values[start : start + len(batch)] = block = batch.to_tensor(null_to_nan=True).to_numpy()
            start += len(batch)
            if np.isinf(block).any():
                return False
        return True


class TextGrid(Grid):
    def __init__(self, text: Text) -> None:
        headers, place, is_short, self._body = find_layout(text)
        super().__init__(text.source, headers, self._body.lines, place, text.separator)
        for header in headers[1:]:
            if not header[-1] and header[0]:  # this row names only the columns of labels
                self.names = [label or name for name, label in zip(self.names, header, strict=True)]
            uses = Counter(filter(None, header))
            for i, heading in enumerate(header):
                is_merged = i > 1 and uses[heading] > 1 and header[i - 1]  # one name spans its times or replicates
                self.names[i] = self.names[i] or (self.names[i - 1] if is_merged else heading)
        self._decimal_mark = decimal_mark(pa.array(self.probed.ravel(), pa.string()), self.separator)
        self._check_unnamed(is_short)

    def _check_unnamed(self, is_short: bool) -> None:
        last = len(self.names) - 1
        if is_short and not any(self.probed[:, last]) and _first_filled(self.cells([last])[0]) is None:
            raise TableError(
                f"{self.header_place} is one field shorter than the rows, which all end in an empty field. "
                "Either name the id column, or remove the separator from the end of the rows."
            )
        unnamed = [position for position, name in enumerate(self.names) if position and not name]
        for position, cells in zip(unnamed, self.cells(unnamed), strict=True):
            if holds_text(cells):
                self.names[position] = f"column {position + 1}"
            elif (row := _first_filled(cells)) is not None:
                raise TableError(
                    f"{self.place(row)} has {cells[row].as_py()!r} in column {position + 1}, which has no name in the "
                    "header. Name the column, or remove it."
                )

    def probe(self, rows: Positions) -> np.ndarray:
        records = list(self._body.fields(rows))
        if any(len(record) != len(self.names) for record in records):
            self._refuse_misfit()
        return np.array(records, object)

    def _read(self, rows: Positions, columns: Positions, kind: pa.DataType) -> pa.Table:
        try:
            return self._body.take(rows).parse(columns, len(self.names), kind, self._decimal_mark)
        except pa.ArrowInvalid as error:
            if kind == pa.float64():
                raise
            self._refuse_misfit()
            raise TableError(f"{self.source} is not a table ({error}).") from None

    def _refuse_misfit(self) -> None:
        for row, record in enumerate(self._body.fields()):
            if len(record) != len(self.names):
                raise TableError(
                    f"{self.place(row)} has {len(record)} fields, but the header calls for {len(self.names)}. "
                    "Fix the row, or start it with # if it is a note."
                ) from None


def _tidied(column: pa.ChunkedArray) -> pa.Array:
    cells = pc.utf8_trim_whitespace(column.combine_chunks())
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    encoded = cells.dictionary_encode()
    return pa.array(map(composed, encoded.dictionary.to_pylist()), cells.type).take(encoded.indices)


def _first_filled(cells: pa.Array) -> int | None:
    position = pc.index(pc.not_equal(cells, ""), True).as_py()
    return None if position < 0 else position
