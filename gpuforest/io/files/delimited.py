"""A text file's records: chardet names the encoding, CleverCSV ranks the separators, and Arrow parses the cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpuforest.io.files.numbers import MISSING, matches
from gpuforest.io.frames import TableError, composed, note

Positions = Sequence[int] | np.ndarray
LOOKAHEAD = 40  # records that decide the separator and the header

# With cp1250 among them, twice as many French and Spanish names are misread.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "mac_roman", "cp932", "cp949", "gb18030"
_COMMENT = r'^"?(#|!|\^[A-Z])'  # or GEO's metadata
_HEAD_SIZE = 1 << 16  # characters
_FEWEST_IN_HEAD = 4  # lines
_PADDING_JUDGED = 1 << 12
_MOST_LEADING = 8
_MISSING_AS_WRITTEN = [*MISSING, *map(str.upper, MISSING), "NaN", "None"]


@dataclass(frozen=True)
class Text:
    """The records of a text file or a sheet, titles and header included."""

    source: str
    records: pa.LargeStringArray  # each with its line end
    lines: pd.Index  # where each starts, named "line" or "row"
    separator: str

    def __len__(self) -> int:
        return len(self.records)

    def take(self, positions: Positions) -> Self:
        positions = np.asarray(positions, int)
        is_run = len(positions) and (np.diff(positions) == 1).all()  # which needs no copy
        records = self.records.slice(positions[0], len(positions)) if is_run else self.records.take(positions)
        return replace(self, records=records, lines=self.lines[positions])

    def filled(self) -> Self:
        return self.take(np.flatnonzero(~matches(self.records, rf'^([\s\pZ{self.separator}]|"")*$')))

    def place(self, position: int) -> str:
        return f"{self.source}, {self.lines.name} {self.lines[position]}"

    def comments(self) -> np.ndarray:
        return matches(self.records, _COMMENT)

    def fields(self, positions: Iterable[int] | None = None) -> Iterator[list[str]]:
        """The stripped cells of some records, which need not be equally long."""
        for position in range(len(self)) if positions is None else positions:
            record = [composed(self.records[position].as_py())]
            for _, cells in _rows(record, self.separator, self.source, self.lines[position]):
                yield list(map(str.strip, cells))

    def parse(self, columns: Positions, width: int, kind: pa.DataType, mark: str) -> pa.Table:
        """Some columns of records that all have `width` fields. Raises `ArrowInvalid` otherwise."""
        records, needed = self.records, int(max(columns)) + 1
        if needed <= _MOST_LEADING < width // _MOST_LEADING:  # labels come first, and the rest need not be split
            field = f'(?:"[^"]*")*[^{self.separator}\n]*{self.separator}'
            leading = pc.extract_regex(records, f"^(?P<fields>(?:{field}){{{needed}}})")
            if not leading.null_count:
                end, nothing = (pa.scalar(text, records.type) for text in ("\n", ""))
                records, width = pc.binary_join_element_wise(leading.field("fields"), end, nothing), needed + 1
        offsets = np.frombuffer(records.buffers()[1], np.int64)[records.offset :][: len(self) + 1]
        names = [str(column) for column in columns]
        may_span_lines = bool(self.lines[-1] - self.lines[0] >= len(self))
        block_size = int(np.clip(256 * np.diff(offsets).max(), 1 << 23, 1 << 30))  # each block costs time per column
        return pyarrow.csv.read_csv(
            pa.BufferReader(records.buffers()[2][offsets[0] : offsets[-1]]),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=may_span_lines),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, kind),
                include_columns=names,
                null_values=_MISSING_AS_WRITTEN,
                decimal_point=mark,
            ),
        )


def read_text(content: bytes, source: str) -> Text:
    content = _as_utf8(content, source)
    if content.find(b"\n", 0, -1) < 0:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")  # as Excel for Mac ends lines
    head = _first_lines(content)
    separator = _separator(head)
    has_open_quote = b'"' in content and any(
        line.count(b'"', 0, line.rfind(b'"') + 1) % 2 for line in io.BytesIO(content)
    )
    padding = r"^ |  | \r?$" if separator == " " else f'(^|{separator}) +"'
    if has_open_quote or any(
        map(re.compile(padding).search, (line[:_PADDING_JUDGED] for line in head))
    ):  # Arrow cannot parse such lines, so they are rewritten first
        lines = (line.strip() + "\n" for line in _lines(content)) if separator == " " else _lines(content)
        return text_of(_rows(lines, separator, source, 1, strict=has_open_quote), source, "line", separator)
    offsets = np.r_[0, np.fromiter(map(len, io.BytesIO(content)), np.int64).cumsum()]
    records = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content))
    return Text(source, records, pd.RangeIndex(1, len(offsets), name="line"), separator).filled()


def text_of(rows: Iterable[tuple[int, list[str]]], source: str, unit: str, separator: str) -> Text:
    """A `Text` from rows of cells, each with the number of its `unit`, which is "line" or "row"."""
    records = {}
    for number, cells in rows:
        csv.writer(record := io.StringIO(), delimiter=separator).writerow(cells)
        records[number] = record.getvalue()
    return Text(source, pa.array(records.values(), pa.large_string()), pd.Index(records, name=unit), separator).filled()


def _first_lines(content: bytes) -> list[str]:
    head: list[str] = []
    for line in islice(filterfalse(re.compile(rf"{_COMMENT}|\s*$").match, _lines(content)), LOOKAHEAD):
        head.append(line)
        if len(head) >= _FEWEST_IN_HEAD and sum(map(len, head)) > _HEAD_SIZE:
            break
    return head


def _separator(head: list[str]) -> str:
    """The separator that gives the most regular table. The first line offers none, as it may be a title."""
    rows = re.sub(r'"[^"\n]*"', "", "".join(head[1:] or head))
    offered = [mark for mark in "\t;," if mark in rows]  # a tie goes to the first, as numbers may hold commas
    if len(offered) < 2:
        return offered[0] if offered else " " if head and " " in head[-1].strip() else ","  # names hold spaces too
    from clevercsv.detect_pattern import pattern_score  # slow to import
    from clevercsv.dialect import SimpleDialect

    table = "".join(line for line in head if any(mark in line for mark in offered))
    return max(offered, key=lambda mark: pattern_score(table, SimpleDialect(mark, '"', "")))


def _as_utf8(content: bytes, source: str) -> bytes:
    try:
        if not content.isascii():
            import chardet

            lines = islice(filterfalse(bytes.isascii, io.BytesIO(content)), LOOKAHEAD)  # numbers tell nothing
            names = list(filterfalse(bytes.isascii, re.split(rb'[\t;,"\r\n]', b"".join(lines))))
            encoding = chardet.detect(b" ".join(names), include_encodings=_ENCODINGS)["encoding"] or "utf-8"
            content = content.decode(encoding).encode()
            if not encoding.lower().startswith("utf"):
                example = names[0].decode(encoding).strip()[:40]
                note(source, f"read as {encoding}, as in {example!r}. If that is wrong, save it as CSV in UTF-8")
        if b"\0" not in content:
            return content
    except UnicodeError:
        pass
    raise TableError(
        f"{source} is not text in UTF-8 or in one of Excel's encodings. Save it as CSV in UTF-8. The name of a "
        "compressed, Parquet or Excel file must end in .gz, .zip, .parquet or .xlsx."
    )


def _lines(content: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(content))


def _rows(
    lines: Iterable[str], separator: str, source: str, first: int, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise TableError(f"{source}, line {line} has a stray or unclosed quote, or line end ({error}).") from None
