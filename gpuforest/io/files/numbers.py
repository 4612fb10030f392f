"""Turning a table's cells into numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuforest.io.frames import TableError, not_a_number, place_of

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
DECIMAL = re.compile(r"[-+]?\d+[.,]\d+")
# What is meant as a number, even where it cannot be read as one, such as >8, 50% or a formula that failed.
_LIKE_NUMBER = re.compile(
    "(?i)^([<>≤≥~=]*[ \xa0]*[-+(\N{MINUS SIGN}]?[0-9.,' \xa0]*[0-9][.]?(e[-+]?[0-9]+)? ?(%|[mnuµ]m|[)])?"
    "|[-+]?inf(inity)?|true|false|#(div/0|num|value)!)$"
)
_BOUNDS = {-1: r"^(?:<=?|≤)[\s\pZ]*([-+\d.,])", 1: r"^(?:>=?|≥)[\s\pZ]*([-+\d.,])"}
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_NUMBER = r"^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan)$"


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not _LIKE_NUMBER.match(cell)


def is_number(cell: str) -> bool:
    return bool(_LIKE_NUMBER.match(cell))


def text_or_nan(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.lower().isin(MISSING - {"none"}))  # which can be a class


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def like_numbers(cells: pa.Array) -> np.ndarray:
    """Which cells are meant as numbers."""
    return matches(cells, _LIKE_NUMBER.pattern)


def holds_text(cells: pa.Array) -> bool:
    """Whether a column has more distinct words than distinct numbers. `ND` in most of its cells is one word."""
    distinct = pc.ascii_lower(cells.unique())
    distinct = distinct.filter(pc.invert(pc.is_in(distinct, pa.array(MISSING, cells.type))))
    return 2 * like_numbers(distinct).sum() < len(distinct)


def decimal_mark(cells: pa.Array, separator: str) -> str:
    """The one that usually goes with the separator, unless a cell has the other where it cannot mark thousands."""
    usual, other = ",." if separator == ";" else ".,"
    is_sure = matches(cells, f"[{other}]") & matches(cells, _NUMBER) & ~matches(cells, _MAYBE_THOUSANDS)
    return other if is_sure.any() else usual


def number_column(table: pd.DataFrame, name: str) -> pd.Series:
    """One column of a table from `read_text_table` as finite floats, with NaN for a missing value."""
    cells = pa.array(table[name].astype("string").fillna(""), pa.large_string())
    values, _ = parse_numbers(cells, table.attrs.get("separator", ","), lambda row: (place_of(table, row), name))
    return pd.Series(values, index=table.index, name=name, copy=True)


def parse_numbers(
    cells: pa.Array, separator: str, locate: Callable[[int], tuple[str, str]], may_be_bounds: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Finite numbers or NaN, and each one's side: -1 for `<8`, 1 for `>8`, or 0. `locate` gives a place and column."""
    encoded = cells.dictionary_encode()  # each spelling is judged once
    written, codes = pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy()

    def first(is_wanted: np.ndarray) -> tuple[str, str, str]:
        return *locate(int(is_wanted[codes].argmax())), written[is_wanted.argmax()].as_py()

    text = pc.replace_substring(pc.ascii_lower(written), "\N{MINUS SIGN}", "-")
    sides = np.zeros(len(text), np.int8)
    for side, pattern in _BOUNDS.items() if may_be_bounds else ():
        sides[matches(text, pattern)] = side
        text = pc.replace_substring_regex(text, pattern, r"\1")
    text = pc.coalesce(pc.index_in(text, pa.array(["false", "true"], text.type)).cast(text.type), text)
    is_missing = pc.is_in(text, pa.array(MISSING, text.type))
    if (is_wrong := ~matches(text, _NUMBER) & ~np.asarray(is_missing)).any():
        raise not_a_number(*first(is_wrong))

    marks = {mark: has_mark for mark in ",." if (has_mark := matches(text, f"[{mark}]")).any()}
    uses = ["{}, column {!r} has {!r}".format(*first(is_marked)) for is_marked in marks.values()]
    advice = "Write the numbers with one decimal mark and no thousands separator"
    if len(marks) > 1:
        raise TableError(f"{uses[0]}, but {uses[1]}. {advice}.")
    if marks and decimal_mark(text, separator) not in marks:
        raise TableError(f"{uses[0]}, which could be a decimal or thousands. {advice}, best with decimal points.")

    plain = pc.ascii_ltrim(pc.replace_substring(pc.if_else(is_missing, None, text), ",", "."), "+")
    values = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if np.isinf(values).any():
        raise not_a_number(*first(np.isinf(values)))
    return values[codes], sides[codes]
