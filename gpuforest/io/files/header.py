"""Telling a table's header from the titles and comments above it, and from the rows below."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from gpuforest.io.files.delimited import LOOKAHEAD, Text
from gpuforest.io.files.numbers import DECIMAL, is_number, is_text
from gpuforest.io.frames import TableError, note
from gpuforest.io.matching.names import DRUG_NAMES, GENE_COLUMN, ID_COLUMN, SAMPLE_NAMES, first_named

_SUMMARY = re.compile("((grand )?totals?|sum|mean|average|median):?", re.I)
_CELLS_JUDGED = 60  # of each record
_FEWEST_UNDER_STACK = 3  # columns of numbers. With fewer, a row of text is more likely a slip than a header


class Layout(NamedTuple):
    headers: list[list[str]]  # equally long
    header_place: str
    is_short: bool  # as R writes it, with no name over the ids
    body: Text


def find_layout(text: Text) -> Layout:
    is_comment = text.comments()
    start = int(np.argmin(is_comment)) if len(text) else 0
    if start and _is_commented_header(*text.fields([start - 1, start])):
        start -= 1
    head = list(text.fields(range(start, min(start + LOOKAHEAD, len(text)))))
    width = _usual_width(head)
    judged = [record[:_CELLS_JUDGED] + record[max(_CELLS_JUDGED, width - 2) :] for record in head]
    first = _find_header(judged)
    stop = first + 1 + _count_stacked(judged[first + 1 :])
    headers = head[first:stop]
    is_comment[: start + stop] = False
    notes = _find_notes(text, np.flatnonzero(is_comment), start + stop, width)
    body = text.take(np.setdiff1d(np.arange(start + stop, len(text)), notes, assume_unique=True))
    if not len(body):
        raise TableError(f"{text.source} has no samples. It needs a header, then a row for each.")

    place = text.place(start + first)
    if is_short := _lacks_id_name(headers[0], next(body.fields([0])), place):
        headers[0] = ["", *headers[0]]
    headers[0][0] = headers[0][0].lstrip("# ") or headers[0][0]
    width = len(headers[0])
    if len(headers) > 1:
        note(place, f"a header of {len(headers)} rows")
    return Layout([(header + [""] * width)[:width] for header in headers], place, is_short, body)


def _usual_width(records: list[list[str]]) -> int:
    """The commonest number of fields in the lower half, where titles have ended."""
    return Counter(map(len, records[len(records) // 2 :])).most_common(1)[0][0] if records else 0


def _is_commented_header(comment: list[str], below: list[str]) -> bool:
    """Such as `#gene`, over a row that cannot be the header itself."""
    if len(comment) != len(below) or not all(comment[1:]) or not comment[0].startswith("#"):
        return False
    return comment[0] == "#" or not (_is_label_name(below[0]) or not below[0] or all(map(is_text, below[1:])))


def _find_notes(text: Text, comments: np.ndarray, first_row: int, width: int) -> list[int]:
    """Comments among the rows, and what follows the last. An id may start with `#` too, but has values beside it."""
    notes = [
        position
        for position, record in zip(comments, text.fields(comments), strict=True)
        if len(record) != width or record[0].startswith("# ") or not any(record[1:])
    ]
    for position in range(len(text) - 1, first_row, -1) if width > 1 else ():
        if position not in notes:
            first, *others = next(text.fields([position]))
            is_remark = not others or (not any(others) and (len(first.split()) > 2 or ":" in first))
            if not (is_remark or _SUMMARY.fullmatch(first)):
                break
            note(text.place(position), f"left out {first!r}, below the table")
            notes.append(position)
    return notes


def _find_header(records: list[list[str]]) -> int:
    """The header's position. It is the first record, unless what looks like a title lies above a header."""
    width = _usual_width(records)
    used = max(map(_filled_width, records[len(records) // 2 :]), default=0)
    follows_title = may_have_header = False
    for position, record in enumerate(records[:-1]):
        unnamed = (len(record) < width or not record[0]) + (used > 5)  # the columns of labels may lack names
        fits = len(record) in (width - 1, width) and sum(map(bool, record)) + unnamed >= used
        if position and fits and _is_header(record, records[position + 1], follows_title):
            return position - _has_merged_cells(records[position - 1], record)
        may_have_header |= fits
        if may_have_header and len(record) == width:
            break
        follows_title = not fits
    return 0


def _has_merged_cells(above: list[str], header: list[str]) -> bool:
    """Whether `above` is no title, but has merged cells over names that repeat, such as a drug over its times."""
    names = list(filter(None, header[1:]))
    return len(above) == len(header) and sum(map(bool, above[1:])) > 1 and 2 * len(set(names)) <= len(names)


def _count_stacked(records: list[list[str]]) -> int:
    """How many records under the header also have names, and no measurements, over the columns of numbers."""
    lower = [record for record in records[len(records) // 2 :] if len(record) == len(records[0])]
    by_column = enumerate(zip(*lower, strict=True))
    columns = [
        position for position, cells in by_column if position and sum(map(is_number, cells)) > sum(map(is_text, cells))
    ]
    count = 0
    for position, record in enumerate(records[:-1]):
        cells = [record[column] for column in columns if column < len(record)]
        if not cells or any(map(DECIMAL.fullmatch, cells)):
            break
        texts, numbers = sum(map(is_text, cells)), sum(map(is_number, cells))
        has_names = texts > 2 * numbers and (texts >= _FEWEST_UNDER_STACK or not record[0])
        names_labels = not any(cells) and _is_label_name(record[0])
        if (has_names or names_labels) and position - count < 2:  # a row of whole numbers between them may be ids
            count = position + 1
    return count


def _lacks_id_name(header: list[str], first_row: list[str], place: str) -> bool:
    if len(first_row) != len(header) + 1:
        return False
    if ID_COLUMN.fullmatch(header[0]) and not _starts_with_row_number(first_row):
        raise TableError(f"{place} starts with {header[0]!r}, but has one field fewer than the rows below it.")
    return True


def _starts_with_row_number(first_row: list[str]) -> bool:
    """Whether the extra field is R's row number, and not the second half of a number with a decimal comma."""
    return first_row[0].isdigit() and not (first_row[-2].lstrip("-").isdigit() and first_row[-1].isdigit())


def _filled_width(record: list[str]) -> int:
    return next((len(record) - position for position, cell in enumerate(reversed(record)) if cell), 0)


def _is_label_name(name: str) -> bool:
    return bool(GENE_COLUMN.fullmatch(name) or first_named([name], *SAMPLE_NAMES, *DRUG_NAMES))


def _is_header(record: list[str], below: list[str], follows_title: bool) -> bool:
    first, *names = record
    is_id_name = bool(ID_COLUMN.fullmatch(first))
    if _is_label_name(first) or (follows_title and (is_id_name or not first or len(record) < len(below))):
        return not any(map(DECIMAL.fullmatch, names))  # whole numbers may be ids of samples or drugs
    if any(name and not is_text(name) for name in names) or not any(names):
        return False
    return follows_title or is_id_name or any(map(is_number, below[1:]))
