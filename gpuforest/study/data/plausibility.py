"""Catching responses, or a threshold, on the wrong scale."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import name_some, source_of
from gpuforest.measures import HIGHEST_FRACTION, Measure
from gpuforest.pharma.dose_response import PLAUSIBLE_VIABILITIES


def describe_cell(responses: pd.DataFrame, row: int, column: int) -> str:
    place = f"{source_of(responses)}, sample {responses.index[row]!r}, column {responses.columns[column]!r}"
    return f"{place}: {responses.iat[row, column]:g}"


def check_threshold(threshold: float, measure: Measure, responses: pd.DataFrame, drugs: Sequence[str]) -> None:
    """Raise if `threshold` cannot be meant for these responses.

    One drug may well lie wholly on one side of it. A whole table of drugs on one side is taken for
    a slip, unless the measure has a known scale and the threshold is on it.
    """
    if not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, but got {threshold}.")
    if measure.is_share_alive:
        check_viability_unit(threshold, responses[list(drugs)])
        if 0 < threshold < (100 if _in_percent(responses[list(drugs)]) else 1):
            return
    low, high = responses.min(axis=None), responses.max(axis=None)
    may_have_one_class = not measure.is_share_alive and responses.shape[1] == 1
    if (threshold < low or threshold > high) and not may_have_one_class:
        if measure.is_given_unlogged:
            threshold, low, high = np.exp([threshold, low, high])
        raise ValueError(
            f"The threshold {threshold:g} is outside the range of all responses in {source_of(responses)}, "
            f"{low:g} to {high:g}. Give it in the responses' own unit."
        )


def check_viability_unit(threshold: float, responses: pd.DataFrame) -> None:
    """Raise if these viabilities cannot be in the threshold's unit. Low ones can be in either."""
    in_percent = _in_percent(responses)
    if in_percent and threshold <= 1:
        raise ValueError(
            f"The viabilities of {name_some(in_percent)} in {source_of(responses)} reach "
            f"{responses[in_percent].max(axis=None):g} and look like percentages, but the threshold "
            f"{threshold:g} is a fraction. Put both on one scale, or check the measure."
        )
    _check_range(responses, 100 if in_percent or threshold > HIGHEST_FRACTION else 1)


def check_viabilities(responses: pd.DataFrame) -> None:
    """Raise unless these are all fractions, or all percentages."""
    in_percent = _in_percent(responses)
    _check_range(responses, 100 if in_percent else 1)
    if in_percent and len(fractions := responses.columns[responses.max() <= HIGHEST_FRACTION]):
        raise TableError(
            f"In {source_of(responses)}, the viabilities of {name_some(in_percent, 3)} look like percentages, "
            f"but those of {name_some(fractions, 3)} like fractions. Put all on one scale. If they are, give a "
            "threshold in percent."
        )


def _in_percent(responses: pd.DataFrame) -> list[str]:
    return list(responses.columns[responses.quantile(0.9) > HIGHEST_FRACTION])


def _check_range(responses: pd.DataFrame, untreated: int) -> None:
    """Raise at another measure, which would pass for sure calls."""
    low, high = (untreated * fraction for fraction in PLAUSIBLE_VIABILITIES)
    if len(implausible := np.argwhere((responses < low) | (responses > high))):
        raise TableError(
            f"{describe_cell(responses, *implausible[0])} cannot be a viability from 0 to {untreated}. "
            "Leave a missing value empty, or check the measure."
        )
