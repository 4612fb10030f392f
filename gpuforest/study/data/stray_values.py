"""Catching what is no measurement in a table: totals, codes for a missing value, and values far from all others."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError, compounds_of, limits_of
from gpuforest.io.frames import count, source_of
from gpuforest.io.missing_codes import FEWEST_LEVELS, are_zeros_doubtful, feature_codes, response_codes
from gpuforest.measures import HIGHEST_FRACTION, Measure
from gpuforest.study.data.messages import warn
from gpuforest.study.data.plausibility import describe_cell
from gpuforest.study.data.totals import summary_columns, summary_rows

Table = TypeVar("Table", pd.DataFrame, DoseResponses)

_MOST_RANGES_AWAY = 20


def without_stray_values(table: Table, measure: Measure | None, warnings: list[str] | None = None) -> Table:
    """A table of responses without its totals and means, and with its codes for a missing value empty.

    Without a measure, it is a table of features. What is left out is logged, and added to `warnings`.
    Raises at a response so far from all others that it cannot be a measurement.
    """
    if isinstance(table, DoseResponses):
        cells = table.points.set_index("sample")[["response"]]
        cells.attrs = {"source": table.source}
        if (kept := without_codes(cells, measure, warnings)) is cells:
            return table
        points = table.points.assign(response=kept["response"].to_numpy())
        return replace(table, points=points)
    table = _without(table, measure, summary_rows(table), "row", warnings)
    table = without_codes(table, measure, warnings)
    table = _without(table, measure, summary_rows(table), "row", warnings)  # the codes may have hidden it
    if measure is not None:
        screens = [table.attrs.get("screens", {}).get(drug, 0) for drug in table]
        for drugs in table.columns.groupby(pd.Index(screens)).values():  # a column sums up those of its own file
            table = _without(table, measure, summary_columns(table[drugs], compounds_of(table)), "column", warnings)
        _check_far(table, measure)
        _check_zeros(table, measure)
    return table


def _role(measure: Measure | None) -> str:
    return "the features" if measure is None else "the responses"


def _without(
    table: pd.DataFrame, measure: Measure | None, summaries: dict[str, str], kind: str, warnings: list[str] | None
) -> pd.DataFrame:
    for name, what in summaries.items():
        sentence = f"Left out the {kind} {name!r} of {_role(measure)}, as it is a {what} of the other {kind}s."
        warn(sentence, source_of(table), kept=warnings)
    return table.drop(list(summaries), axis=int(kind == "column")) if summaries else table


def without_codes(table: pd.DataFrame, measure: Measure | None, warnings: list[str] | None = None) -> pd.DataFrame:
    values = table.to_numpy()
    codes = feature_codes(values) if measure is None else response_codes(values, measure)
    for code in codes:
        rows, columns = np.nonzero(values == code)
        warn(
            f"Took {code:.12g} for a missing value in {count(len(rows), 'cell')} of {_role(measure)}, such as "
            f"sample {table.index[rows[0]]!r}, column {table.columns[columns[0]]!r}.",
            source_of(table),
            kept=warnings,
        )
    return table.mask(np.isin(values, codes)) if codes else table


def _check_far(responses: pd.DataFrame, measure: Measure) -> None:
    """Raise at a few values beyond a vast gap. Concentrations may have one, in a long tail or before a top dose."""
    values = responses.to_numpy()
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 2 * FEWEST_LEVELS:
        return
    low, high = np.quantile(levels, [0.1, 0.9])
    is_far = np.fmax(low - levels, levels - high) > _MOST_RANGES_AWAY * (high - low)
    # A few samples may well resist a drug that kills all the others, or respond to one that does nothing to them.
    if measure.is_share:
        is_far &= (levels < 0) | (levels > HIGHEST_FRACTION * (100 if high > HIGHEST_FRACTION else 1))
    elif low <= 0 and not measure.is_log_dose:  # noise about no effect does not show the unit, which may be percent
        is_far &= np.abs(levels) > HIGHEST_FRACTION * 100
    if not is_far.any():
        return
    low, high = levels[~is_far][[0, -1]]
    nearest = levels[is_far][np.abs(levels[is_far] - (low + high) / 2).argmin()]
    is_like_dose = high > _MOST_RANGES_AWAY * np.quantile(levels, 0.25) or nearest == float(f"{nearest:.1g}")
    is_concentration = measure.may_be_dose and nearest > low >= 0 and is_like_dose
    if max(low - nearest, nearest - high) > _MOST_RANGES_AWAY / 2 * (high - low) and not is_concentration:
        raise TableError(
            f"{describe_cell(responses, *np.argwhere(values == nearest)[0])} lies far from the other responses, "
            f"which run from {low:.3g} to {high:.3g}. If it stands for a missing value or a total, leave it empty. "
            "If it is in another unit, convert it."
        )


def _check_zeros(responses: pd.DataFrame, measure: Measure) -> None:
    """Raise at zeros that may fill gaps. As an ln IC50 or an AUC, they would pass for the most sensitive samples."""
    if not measure.doubts_zeros:
        return
    limits = limits_of(responses)
    is_limit = limits.filter(like="bound").eq(0).any(axis=1) | limits.filter(like="dose").eq(1).any(axis=1)
    for column, y in enumerate(responses.to_numpy().T):
        if not is_limit.iloc[column] and are_zeros_doubtful(y):
            raise TableError(
                f"{describe_cell(responses, int(np.argmax(y == 0)), column)} is one of {np.sum(y == 0)} in that "
                "column, far more than of any value near it. If they stand for missing values, leave them empty. If "
                "they are bounds, write them as >0 or <0."
            )
