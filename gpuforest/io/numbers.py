"""Turning a table's cells into numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gpuforest.io.frames import TableError, not_a_number

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
_USUAL_GAPS = dict.fromkeys(["", "NA"], "nan")
_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


class NumberParser:
    """Parses one file row by row, and keeps the evidence on which decimal mark the file uses."""

    def __init__(self, columns: Sequence[str], separator: str) -> None:
        self._columns = columns
        self._unusual_mark = "." if separator == ";" else ","
        self._first_use: dict[str, str] = {}
        self._unusual_mark_is_decimal = False

    def parse(self, cells: Sequence[str], place: str) -> np.ndarray:
        row = "".join(cells)
        values = None if "_" in row else _parse_at_once(cells)  # Python would read 1_2 as twelve
        if values is None:
            values = np.array([self._parse_cell(cell, place, index) for index, cell in enumerate(cells)])

        for mark in ".,":
            if mark in row and mark not in self._first_use:
                index = next(index for index, cell in enumerate(cells) if mark in cell)
                self._first_use[mark] = f"{place}, column {self._columns[index]!r} has {cells[index]!r}"
        if self._unusual_mark in row and not self._unusual_mark_is_decimal:
            marked = (cell for cell in cells if self._unusual_mark in cell)
            self._unusual_mark_is_decimal = not all(map(_MAYBE_THOUSANDS.fullmatch, marked))
        return values

    def check_decimal_mark(self) -> None:
        """Refuse a file in which a mark might separate thousands."""
        advice = "Write the numbers with one decimal mark and no thousands separator"
        if len(self._first_use) > 1:
            raise TableError(f"{self._first_use[',']}, but {self._first_use['.']}. {advice}.")
        if self._unusual_mark in self._first_use and not self._unusual_mark_is_decimal:
            raise TableError(
                f"{self._first_use[self._unusual_mark]}, which could be a decimal or thousands. "
                f"{advice}, best as comma-separated values with decimal points."
            )

    def _parse_cell(self, cell: str, place: str, index: int) -> float:
        if cell.strip().lower() in _MISSING:
            return np.nan
        try:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
        except ValueError:
            raise not_a_number(place, self._columns[index], cell) from None


def _parse_at_once(cells: Sequence[str]) -> np.ndarray | None:
    """A row of plain numbers and the usual gaps, which is several times faster than cell by cell."""
    for spelled in cells, map(_USUAL_GAPS.get, cells, cells):
        with suppress(ValueError):
            return np.fromiter(map(float, spelled), np.float64, len(cells))
    return None
