"""Catching what is no measurement among the responses, and responses or a threshold on the wrong scale."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError, name_some, response_warnings, source_of
from gpuforest.io.frames import count
from gpuforest.measures import Measure
from gpuforest.pharma.dose_response import PLAUSIBLE_VIABILITIES
from gpuforest.study.data.totals import summary_columns, summary_rows

Table = TypeVar("Table", pd.DataFrame, DoseResponses)

HIGHEST_FRACTION = 2  # noise takes a fraction past 1, but hardly a tenth of a drug's responses past this

_NINES = np.array([nines + tenths for nines in 10.0 ** np.arange(2, 10) - 1 for tenths in (0, 0.9, 0.99)])
_LARGE_CODES = np.concatenate([_NINES, -_NINES, [-1000, -10000]]).round(2)
_SMALL_CODES = np.array([-9, -1, 9])
_FEWEST_LEVELS = 10  # fewer distinct values are grades, among which a code cannot be told
_SMALLEST_PILE, _PILE_OVER_TIES = 3, 5
_MOST_RANGES_AWAY = 20


def warn(found: list[str] | None, sentence: str) -> None:
    """Tell the user at once, in Python as in the commands, and keep the sentence for a report."""
    logging.getLogger("gpuforest.io").warning("%s", sentence)
    if found is not None:
        found.append(sentence)


def without_stray_values(table: Table, measure: Measure | None, found: list[str] | None = None) -> Table:
    """A table of responses without its totals and means, and with its codes for a missing value empty.

    Without a measure, it is a table of features. What is left out is logged, and added to `found`.
    Raises at a response so far from all others that it cannot be a measurement.
    """
    if isinstance(table, DoseResponses):
        cells = table.points.set_index("sample")[["response"]]
        cells.attrs = {"source": table.source}
        if (kept := without_codes(cells, measure, found)) is cells:
            return table
        points = table.points.assign(response=kept["response"].to_numpy())
        return replace(table, points=points)
    table = _without(table, summary_rows(table), "row", found)
    table = without_codes(table, measure, found)
    table = _without(table, summary_rows(table), "row", found)  # the codes may have hidden it
    if measure is not None:
        table = _without(table, summary_columns(table), "column", found)
        _check_far(table, measure)
    return table


def on_model_scale(responses: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Logged if the measure asks for it. Raises at IC50s that are wrongly given as logarithms."""
    if measure.name == "ln_ic50" and responses.min(axis=None) >= 0:
        flags = response_warnings(responses, measure.name)
        if flags and all("unlogged" in own for own in flags.values()):
            raise TableError(
                f"The responses in {source_of(responses)} run from {responses.min(axis=None):.3g} to "
                f"{responses.max(axis=None):.3g} and look like IC50s, not their logarithms. Use the measure ic50. "
                "If they are logarithms after all, use the measure low."
            )
    return measure.modelled(responses)


def _without(table: pd.DataFrame, summaries: dict[str, str], kind: str, found: list[str] | None) -> pd.DataFrame:
    for name, what in summaries.items():
        warn(found, f"Left out the {kind} {name!r} of {source_of(table)}: it is a {what} of the other {kind}s.")
    return table.drop(list(summaries), axis=int(kind == "column")) if summaries else table


def without_codes(table: pd.DataFrame, measure: Measure | None, found: list[str] | None = None) -> pd.DataFrame:
    values = table.to_numpy()
    codes = _feature_codes(values) if measure is None else _response_codes(values, measure)
    for code in codes:
        rows, columns = np.nonzero(values == code)
        warn(
            found,
            f"Took {code:.12g} for a missing value in {count(len(rows), 'cell')} of {source_of(table)}, such as "
            f"sample {table.index[rows[0]]!r}, column {table.columns[columns[0]]!r}.",
        )
    return table.mask(np.isin(values, codes)) if codes else table


def _feature_codes(values: np.ndarray) -> list[float]:
    """Each end of the table's range that is written like a code, and lies far from all other values."""
    ends = [extreme.reduce(values, axis=None, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    if not (codes := [end for end in ends if end in _LARGE_CODES]):
        return []
    is_rest = ~np.isin(values, codes)
    low, high = (extreme.reduce(values, axis=None, initial=np.nan, where=is_rest) for extreme in (np.fmin, np.fmax))
    return [code for code in codes if max(low - code, code - high) > high - low or code < 0 <= low]


def _response_codes(values: np.ndarray, measure: Measure) -> list[float]:
    """Values that are written like codes, and lie apart from the others or pile up among them.

    Doses are round numbers, so a pile at a limit of the doses is not written like a code.
    """
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_like_code = np.isin(levels, _LARGE_CODES) | np.isin(levels, _SMALL_CODES)
    rest, ties, codes = levels[~is_like_code], counts[~is_like_code], []
    for code, size in zip(levels[is_like_code], counts[is_like_code], strict=True) if len(rest) > 1 else ():
        gap, place = max(rest[0] - code, code - rest[-1]) / np.ptp(rest), np.searchsorted(rest, code)
        is_pile = size >= max(_SMALLEST_PILE, _PILE_OVER_TIES * ties[max(0, place - 3) : place + 3].max())
        is_fine, is_negative = len(rest) >= _FEWEST_LEVELS, code < 0 <= rest[0]
        if code in _LARGE_CODES:
            is_code = gap > 0.5 or is_negative or (is_fine and is_pile)
        else:  # no dose has such a natural logarithm, but in an unknown unit one may
            is_code = is_fine and (gap > 2 or is_negative or (is_pile and measure.name == "ln_ic50"))
        codes += [float(code)] * bool(is_code)
    return codes


def _check_far(responses: pd.DataFrame, measure: Measure) -> None:
    """Raise at a few values beyond a vast gap. Concentrations may have one, in a long tail or before a top dose."""
    values = responses.to_numpy()
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 2 * _FEWEST_LEVELS:
        return
    low, high = np.quantile(levels, [0.1, 0.9])
    is_far = np.fmax(low - levels, levels - high) > _MOST_RANGES_AWAY * (high - low)
    if not is_far.any():
        return
    low, high = levels[~is_far][[0, -1]]
    nearest = levels[is_far][np.abs(levels[is_far] - (low + high) / 2).argmin()]
    is_like_dose = high > _MOST_RANGES_AWAY * np.quantile(levels, 0.25) or nearest == float(f"{nearest:.1g}")
    is_concentration = measure.name in ("low", "ic50") and nearest > low >= 0 and is_like_dose
    if max(low - nearest, nearest - high) > _MOST_RANGES_AWAY / 2 * (high - low) and not is_concentration:
        row, column = np.argwhere(values == nearest)[0]
        raise TableError(
            f"{source_of(responses)}, sample {responses.index[row]!r}, column {responses.columns[column]!r}: "
            f"{nearest:g} lies far from the other responses, which run from {low:.3g} to {high:.3g}. If it stands for "
            "a missing value or a total, leave it empty. If it is in another unit, convert it."
        )


def check_threshold(threshold: float, measure: Measure, responses: pd.DataFrame, drugs: Sequence[str]) -> None:
    """Raise if `threshold` cannot be meant for these responses.

    One drug may well lie wholly on one side of it. A whole table of drugs on one side is taken for
    a slip, unless the measure has a known scale and the threshold is on it.
    """
    if not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, but got {threshold}.")
    source = source_of(responses)
    if measure.is_share_alive:
        in_percent = _in_percent(responses[list(drugs)])
        if in_percent and threshold <= 1:
            raise ValueError(
                f"The viabilities of {name_some(in_percent)} in {source} reach "
                f"{responses[in_percent].max(axis=None):g} and look like percentages, but the threshold "
                f"{threshold:g} is a fraction. Put both on one scale, or check the measure."
            )
        _check_range(responses[list(drugs)], 100 if in_percent or threshold > HIGHEST_FRACTION else 1)
        if 0 < threshold < (100 if in_percent else 1):
            return
    low, high = responses.min(axis=None), responses.max(axis=None)
    may_have_one_class = not measure.is_share_alive and responses.shape[1] == 1
    if (threshold < low or threshold > high) and not may_have_one_class:
        raise ValueError(
            f"The threshold {threshold:g} is outside the range of all responses in {source}, "
            f"{low:g} to {high:g}. Give it in the responses' own unit."
        )


def check_viabilities(responses: pd.DataFrame) -> None:
    """Raise unless these are all fractions, or all percentages."""
    in_percent = _in_percent(responses)
    _check_range(responses, 100 if in_percent else 1)
    if in_percent and len(fractions := responses.columns[responses.max() <= HIGHEST_FRACTION]):
        raise TableError(
            f"In {source_of(responses)}, the viabilities of {name_some(in_percent, 3)} look like percentages, "
            f"but those of {name_some(fractions, 3)} like fractions. Put all on one scale."
        )


def _in_percent(responses: pd.DataFrame) -> list[str]:
    return list(responses.columns[responses.quantile(0.9) > HIGHEST_FRACTION])


def _check_range(responses: pd.DataFrame, untreated: int) -> None:
    """Raise at another measure, which would pass for sure calls."""
    low, high = (untreated * fraction for fraction in PLAUSIBLE_VIABILITIES)
    if len(implausible := np.argwhere((responses < low) | (responses > high))):
        row, column = implausible[0]
        raise TableError(
            f"{source_of(responses)}, sample {responses.index[row]!r}, column {responses.columns[column]!r}: "
            f"{responses.iat[row, column]:g} cannot be a viability from 0 to {untreated}. "
            "Leave a missing value empty, or check the measure."
        )
