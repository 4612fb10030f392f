"""Reading a table of samples from CSV or TSV."""

import csv
import gzip
import os
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gpuforest.io.frames import TableError, numeric_table
from gpuforest.io.numbers import NumberParser

_SEPARATORS = "\t;,"  # commas last, since the other two kinds of file may hold decimal commas
_ID_COLUMN = re.compile(r"(.+[ _.])?(id|name)|(sample|cell.?line|cosmic|patient|model)(.?id|.?name)?", re.I)
_ROW_NUMBER_COLUMN = re.compile(r"|Unnamed: 0|index|X|\.\.\.1")  # as pandas and R write it
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d+")

Record = tuple[int, list[str]]  # a line number and its fields


def read_table(path: str | os.PathLike[str], columns: Collection[str] | None = None) -> pd.DataFrame:
    """Read a UTF-8 table, plain or `.gz`, with one sample a row, its id first and then numbers.

    Ids and column names stay text, and missing values become NaN. With `columns`, only those of them
    that the file has are read, and the others may hold anything.
    """
    source = os.fspath(path)
    lines = _read_lines(source)
    separator = _find_separator(lines)
    header_line, names = _read_header(_split(lines, separator, source), source)
    kept = [index for index, name in enumerate(names) if name and (columns is None or name in columns)]
    unnamed = [index for index, name in enumerate(names) if not name]
    kept_names = [names[index] for index in kept]

    parser = NumberParser(kept_names, separator)
    samples, rows = [], []
    for line, (sample, *cells) in islice(_split(lines, separator, source), 1, None):
        place = f"{source}, line {line}"
        if len(cells) != len(names):
            raise TableError(
                f"{place} has {len(cells) + 1} fields, but the header on line {header_line} calls for "
                f"{len(names) + 1}. Fix the row, or remove any title above the header."
            )
        if stray := [index for index in unnamed if cells[index].strip()]:
            raise TableError(
                f"{place} has {cells[stray[0]]!r} in column {stray[0] + 2}, which has no name on line "
                f"{header_line}. Name the column, or remove any title above the header."
            )
        if not sample.strip():
            raise TableError(f"{place} has no sample id in its first column.")
        samples.append(sample)
        rows.append(parser.parse(cells if len(kept) == len(names) else [cells[index] for index in kept], place))
    parser.check_decimal_mark()
    return numeric_table(pd.DataFrame(np.array(rows), index=samples, columns=kept_names), source)


def _read_lines(source: str) -> list[str]:
    opener = gzip.open if Path(source).suffix.lower() == ".gz" else open
    try:
        with opener(source, "rt", encoding="utf-8-sig", newline="") as file:
            return file.readlines()
    except UnicodeDecodeError:
        raise TableError(
            f"{source} is not UTF-8 text. Save it as CSV or TSV in UTF-8; a gzip file's name must end in .gz."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"{source} is not a complete gzip file ({error}).") from None


def _split(lines: list[str], separator: str, source: str, strict: bool = True) -> Iterator[Record]:
    """Yield the records that hold anything."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for fields in reader:
            if any(field.strip() for field in fields):
                yield line, fields
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"{source}, line {line} has a stray or unclosed quote ({error}).") from None


def _find_separator(lines: list[str]) -> str:
    """Of the separators on which the header and the first row agree, the one that gives most fields."""

    def merit(separator: str) -> tuple[bool, int, int]:
        try:
            header, row = (len(fields) for _, fields in islice(_split(lines, separator, "", strict=False), 2))
        except ValueError:  # no row, or a line that, unsplit, exceeds the csv module's limit on a field
            return False, 0, 0
        return row > 1 and row - header in (0, 1), header, row

    return max(_SEPARATORS, key=merit)


def _read_header(records: Iterator[Record], source: str) -> tuple[int, list[str]]:
    """The header's line, and the names of the columns after the ids."""
    try:
        (line, header), (_, first) = next(records), next(records)
    except StopIteration:
        raise TableError(f"{source} has no samples. It needs a header, then a row for each.") from None
    place = f"{source}, line {line}"
    names = [name.strip() for name in header]
    id_name = ""
    if len(first) != len(names) + 1:  # R writes no name over the ids
        id_name, *names = names
    elif _ID_COLUMN.fullmatch(names[0]):
        raise TableError(f"{place} starts with {names[0]!r}, but has one field fewer than the rows below it.")
    elif not first[-1].strip() and not any(fields[-1].strip() for _, fields in records):
        raise TableError(
            f"{place} is one field shorter than the rows, which all end in an empty field. "
            "Either name the id column, or remove the separator from the end of the rows."
        )
    if not any(names) and len(first) == 1:
        raise TableError(
            f"{place} has a single column. Separate the fields by commas, tabs or semicolons, "
            "and remove any title above the header."
        )
    if (
        _ROW_NUMBER_COLUMN.fullmatch(id_name)
        and first[0].strip().isdigit()
        and names
        and _ID_COLUMN.fullmatch(names[0])
    ):
        raise TableError(
            f"{place} seems to have row numbers before the ids in {names[0]!r}, and rows are never matched by "
            "position. Remove the first column, or name it 'sample' if it does hold the ids."
        )
    if 2 * sum(bool(_DECIMAL.fullmatch(name)) for name in names) > len(names):
        raise TableError(f"{place} holds numbers, where a header of column names is needed.")
    return line, names
