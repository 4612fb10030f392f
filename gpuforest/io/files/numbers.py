"""Turning a table's cells into numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuforest.io.frames import TableError, not_a_number, place_of

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
DECIMAL = re.compile(r"[-+]?\d+[.,]\d+")
_TRUTHS = ["false", "true"]
# What is meant as a number, even where it cannot be read as one, such as >8 or 50%.
_LIKE_NUMBER = re.compile(
    "(?i)^([<>≤≥~=]*[ \xa0]*[-+(\N{MINUS SIGN}]?[0-9.,' \xa0]*[0-9][.]?(e[-+]?[0-9]+)? ?(%|[mnuµ]m|[)])?"
    "|[-+]?inf(inity)?|true|false)$"
)
_BOUNDS = {-1: r"^(?:<=?|≤)[\s\pZ]*([-+\d.,\x{2212}])", 1: r"^(?:>=?|≥)[\s\pZ]*([-+\d.,\x{2212}])"}
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not _LIKE_NUMBER.match(cell)


def like_numbers(cells: pa.Array) -> np.ndarray:
    """Which cells are meant as numbers."""
    return pc.match_substring_regex(cells, _LIKE_NUMBER.pattern).to_numpy(zero_copy_only=False)


def holds_text(cells: pa.Array) -> bool:
    """Whether a column has more distinct words than distinct numbers. `ND` in most of its cells is one word."""
    distinct = pc.ascii_lower(cells.unique())
    distinct = distinct.filter(pc.invert(pc.is_in(distinct, pa.array(MISSING, cells.type))))
    return 2 * like_numbers(distinct).sum() < len(distinct)


def without_bounds(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """`8` for `>8`, and each cell's side: -1 for `<`, 1 for `>` and otherwise 0."""
    sides = np.zeros(len(cells), np.int8)
    for side, pattern in _BOUNDS.items():
        sides[pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)] = side
        cells = pc.replace_substring_regex(cells, pattern, r"\1")
    return cells, sides


def number_column(table: pd.DataFrame, name: str) -> pd.Series:
    """One column of a table from `read_text_table` as finite floats, with NaN for a missing value."""
    cells = pa.array(table[name].astype("string").fillna("").str.strip(), pa.large_string())
    parser = NumberParser(table.attrs.get("separator", ","))
    values = parser.parse(cells, [name], lambda row: place_of(table, row))[0]
    parser.check_decimal_mark()
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise not_a_number(place_of(table, row), name, cells[row].as_py())
    return pd.Series(values, index=table.index, name=name, copy=True)


class NumberParser:
    """Parses one file batch by batch, and keeps the evidence on which decimal mark the file uses."""

    def __init__(self, separator: str) -> None:
        self._unusual_mark = "." if separator == ";" else ","
        self._first_use: dict[str, str] = {}
        self._unusual_mark_is_decimal = False

    def parse(self, cells: pa.Array, columns: Sequence[str], place: Callable[[int], str]) -> np.ndarray:
        """(columns, rows), of stripped cells that come column after column."""

        def first(is_wanted: pa.Array) -> tuple[str, str, str]:
            position = pc.index(is_wanted, True).as_py()
            column, row = divmod(position, len(cells) // len(columns))
            return place(row), columns[column], cells[position].as_py()

        spelled = pc.ascii_lower(cells)
        spelled = pc.if_else(pc.is_in(spelled, pa.array(MISSING, cells.type)), None, spelled)
        for mark in ".,":
            is_unusual = mark == self._unusual_mark and not self._unusual_mark_is_decimal
            if mark in self._first_use and not is_unusual:
                continue
            marked = pc.match_substring(cells, mark)
            if pc.any(marked).as_py():
                self._first_use.setdefault(mark, "{}, column {!r} has {!r}".format(*first(marked)))
                if is_unusual:
                    maybe_thousands = pc.match_substring_regex(cells.filter(marked), _MAYBE_THOUSANDS)
                    self._unusual_mark_is_decimal = not pc.all(maybe_thousands).as_py()
        if "," in self._first_use:
            spelled = pc.replace_substring(spelled, ",", ".")

        try:
            values = spelled.cast(pa.float64())
        except pa.ArrowInvalid:
            spelled = pc.replace_substring(spelled, "\N{MINUS SIGN}", "-")
            spelled = pc.coalesce(pc.index_in(spelled, pa.array(_TRUTHS, cells.type)).cast(cells.type), spelled)
            is_wrong = pc.invert(pc.match_substring_regex(spelled, _NUMBER))
            if pc.any(is_wrong).as_py():
                raise not_a_number(*first(is_wrong)) from None
            values = pc.ascii_ltrim(spelled, "+").cast(pa.float64())
        return values.to_numpy(zero_copy_only=False).reshape(len(columns), -1)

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
