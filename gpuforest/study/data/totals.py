"""Finding the rows and columns that sum up the others, such as a spreadsheet's total or mean."""

import re
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from gpuforest.io.piles import rounding_step

_NAME = re.compile(
    r"((grand|row|column|overall)[ _.]?)?(?P<what>(sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|min|max):?",
    re.I,
)
_MOST_JUDGED = 60  # values of each row or column
_MOST_AT_END = 4  # rows that sum up those above them, and not one another
_MOST_GAP = 0.05  # in a drug's or gene's spread: what rounding leaves between a summary and its true value
_MOST_RATIO = 0.2  # of that gap to the next row's
_CHANCE = 1e-4
_FEWEST_VALUES = 3  # independent ones. With fewer, some ordinary row would match by chance


def summary_rows(table: pd.DataFrame) -> dict[str, str]:
    """What each such row is of the others, by its id."""
    return _summaries(table.index, {}, table.iloc[:, _spaced(table.shape[1])].to_numpy(), spread_axis=0)


def summary_columns(table: pd.DataFrame, names_in_file: Mapping[str, str]) -> dict[str, str]:
    fullest = np.sort(np.argsort(-table.count(axis=1).to_numpy(), kind="stable")[:_MOST_JUDGED])
    return _summaries(table.columns, names_in_file, table.iloc[fullest].to_numpy().T, spread_axis=1)


def _spaced(count: int) -> slice:
    return slice(None, None, 1 + count // _MOST_JUDGED)


def _summaries(names: pd.Index, written: Mapping[str, str], values: np.ndarray, spread_axis: int) -> dict[str, str]:
    matches = [_NAME.fullmatch(written.get(name, name)) for name in names]
    others = values[[match is None for match in matches]]
    named = zip(names, matches, values, strict=True) if len(others) else ()
    summaries = {name: "summary" for name, match, row in named if match and not _belies(match["what"], row, others)}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # of columns without values
        while match := _find_summary(values[(rest := ~names.isin(summaries))], spread_axis):
            summaries[names[rest][match[0]]] = match[1]
    return summaries


def _belies(name: str, row: np.ndarray, others: np.ndarray) -> bool:
    """Whether the values cannot be what the name says, as with the gene MAX or a patient's initials SD."""
    is_wrong = {
        "max": (others > row).any(axis=0),
        "min": (others < row).any(axis=0),
        "sd": (row < 0) | (row > np.fmax.reduce(others) - np.fmin.reduce(others)),
    }.get(name.lower())
    return is_wrong is not None and 4 * is_wrong.sum() > np.sum(~np.isnan(row))


def _find_summary(values: np.ndarray, spread_axis: int) -> tuple[int, str] | None:
    """A row that is as near to a statistic of the others as rounding allows, and far nearer than any other row."""
    if len(values) < 3 or not values.size:
        return None
    centred = values - np.nanmedian(values, axis=spread_axis, keepdims=True)
    spreads = np.nanmean(np.abs(centred), axis=spread_axis, keepdims=True)
    spreads[spreads == 0] = np.nan
    # Among grades, an exact match shows no more than a near one.
    blur = rounding_step(values[-_MOST_JUDGED:]) / 4 / spreads
    # Without rows below, a sum is among the rows that it is compared with, and so half of their sum.
    for n_below in range(min(_MOST_AT_END, len(values) - 2) + 1):
        above = values[: len(values) - n_below]
        statistics = {"sum": np.nansum(above, axis=0) / (1 if n_below else 2), "mean": np.nanmean(above, axis=0)}
        if n_below:  # an ordinary row can be the median of rows that include it
            median = np.nanmedian(above, axis=0)
            statistics["median"] = np.where((above == median).sum(axis=0) > 1 + len(above) / 5, np.nan, median)
            statistics["standard deviation"] = np.nanstd(above, axis=0, ddof=1)
        for name, target in statistics.items():
            gaps = np.abs(values - target) / spreads
            distances = np.nan_to_num(np.nanmean(gaps, axis=1), nan=np.inf)
            row = int(distances.argmin())
            if distances[row] > _MOST_GAP or (n_below and row < len(above)):
                continue
            is_known = ~np.isnan(gaps[row])
            others = np.delete(np.nanmean(gaps[:, is_known], axis=1), row)
            nearest = np.nan_to_num(np.nanmedian(np.sort(others)[:3]))
            least = np.broadcast_to(blur, gaps.shape)[row, is_known].mean()
            ratio, count = max(distances[row], least) / nearest, is_known.sum()
            if not spread_axis:  # drugs or genes may repeat one another
                scores = np.nan_to_num(np.delete(centred / spreads, row, axis=0)[:, is_known])
                count = np.linalg.matrix_rank(scores, 0.02 * np.linalg.norm(scores, axis=0).mean())
            is_telling = count >= _FEWEST_VALUES or (name == "sum" and nearest > 2)
            if is_telling and ratio < _MOST_RATIO and ratio ** max(count, 2) < _CHANCE:
                return row, name
    return None
