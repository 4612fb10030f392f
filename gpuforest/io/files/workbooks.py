"""Excel workbooks: the cells of the sheets that hold tables, and writing such a sheet."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, BinaryIO
from warnings import catch_warnings, filterwarnings
from xml.etree.ElementTree import ParseError

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from gpuforest.io.files.delimited import Text, text_of
from gpuforest.io.files.unpacking import check_size, naming_damage
from gpuforest.io.frames import TableError

_ZERO_PADDED = re.compile("0{2,}")
_MOST_ROWS, _MOST_COLUMNS = 1_048_575, 16_384  # under the header


def sheets_of(content: bytes, source: str) -> dict[str, Callable[[], Text]]:
    """A function that reads each visible sheet. Sheets of notes, which fill one column, count only without others."""
    with _opened(content, source) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = [sheet for sheet in visible if _has_rows(sheet, count=2, width=2)]
        sheets = sheets or [sheet for sheet in visible if _has_rows(sheet, count=1, width=1)] or visible[:1]
    names = {sheet.title: f"{source}/{sheet.title}" if len(sheets) > 1 else source for sheet in sheets}
    return {title: partial(_read_sheet, content, title, name) for title, name in names.items()}


@contextmanager
def _opened(content: bytes, source: str, results: bool = False) -> Iterator[Any]:
    with naming_damage(source, ".xlsx workbook, or has a password", KeyError, ParseError), catch_warnings():
        filterwarnings("ignore", category=UserWarning, module="openpyxl")  # about styles and extensions
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()), source)
        yield openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results)


def _read_sheet(content: bytes, title: str, source: str) -> Text:
    rows: list[list[str]] = []
    formulas: set[tuple[int, int]] = set()
    with _opened(content, source) as book:
        for number, cells in enumerate(_rows_of(book[title])):
            rows.append([_text(cell) for cell in cells])
            formulas.update((number, column) for column, cell in enumerate(cells) if cell.data_type == "f")
    if formulas:  # openpyxl gives either the formulas or their results
        with _opened(content, source, results=True) as book:
            for number, cells in enumerate(_rows_of(book[title])):
                for column, cell in enumerate(cells):
                    if (number, column) in formulas:
                        rows[number][column] = _result(cell, source)

    filled = list(filter(any, rows))
    margin = min((next(column for column, cell in enumerate(row) if cell) for row in filled), default=0)
    width = max(map(len, filled), default=0)
    return text_of(enumerate((row[margin:] + [""] * (width - len(row)) for row in rows), 1), source, "row", ",")


def _rows_of(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs store a size that is too small
    return sheet.iter_rows()


def _has_rows(sheet: Any, count: int, width: int) -> bool:
    rows = (cells for cells in _rows_of(sheet) if sum(cell.value is not None for cell in cells) >= width)
    return len(list(islice(rows, count))) == count


def _result(cell: Any, source: str) -> str:
    if cell.value is None and cell.data_type != "str":
        raise TableError(
            f"{source}, cell {cell.coordinate} has a formula that was never calculated. "
            "Open the file in a spreadsheet program and save it."
        )
    return _text(cell)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return " ".join(str(value).splitlines()).strip()


def write_workbook(blocks: Iterable[pd.DataFrame], file: BinaryIO, path: str) -> None:
    table = _whole_sheet(blocks, path)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"

    def cell_of(value: object) -> object:
        if isinstance(value, float) and np.isinf(value):
            return str(value)
        if not isinstance(value, str):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)  # Excel's escape
        if not text.startswith(("=", "#")):
            return text or None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # neither a formula nor an error code
        cell.quotePrefix = True
        return cell

    sheet.append([cell_of(str(name)) for name in table.columns])
    for row in table.astype(object).where(table.notna(), None).to_numpy():
        sheet.append([cell_of(value) for value in row])
    book.save(file)


def _whole_sheet(blocks: Iterable[pd.DataFrame], path: str) -> pd.DataFrame:
    """Raise at the first block that does not fit."""
    kept, n_rows = [], 0
    for block in blocks:
        kept.append(block)
        n_rows += len(block)
        if n_rows > _MOST_ROWS or block.shape[1] > _MOST_COLUMNS:
            raise ValueError(
                f"Cannot write {path}: {n_rows:,} rows by {block.shape[1]:,} columns do not fit in a sheet. "
                "Choose a name that ends in .csv or .parquet."
            )
    return pd.concat(kept)
