"""Catching a threshold that is on another scale than the responses."""

import math
from collections.abc import Sequence

import pandas as pd

from gpuforest.io import name_some, source_of
from gpuforest.study.settings import Measure

_HIGHEST_FRACTION = 2  # noise takes a fraction past 1, but hardly a tenth of a drug's responses past this


def check_threshold(threshold: float, measure: Measure, responses: pd.DataFrame, drugs: Sequence[str]) -> None:
    """Raise if `threshold` cannot be meant for these responses.

    One drug may well lie wholly on one side of it. A whole table of drugs on one side is taken for
    a slip, unless the measure has a known scale and the threshold is on it.
    """
    if not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, but got {threshold}.")
    source = source_of(responses)
    if measure == "viability":
        in_percent = [drug for drug in drugs if responses[drug].quantile(0.9) > _HIGHEST_FRACTION]
        if in_percent and threshold <= 1:
            raise ValueError(
                f"The viabilities of {name_some(in_percent)} in {source} reach "
                f"{responses[in_percent].max(axis=None):g} and look like percentages, but the threshold "
                f"{threshold:g} is a fraction. Put both on one scale, or check the measure."
            )
        if 0 < threshold < (100 if in_percent else 1):
            return
    low, high = responses.min(axis=None), responses.max(axis=None)
    may_have_one_class = measure != "viability" and responses.shape[1] == 1
    if (threshold < low or threshold > high) and not may_have_one_class:
        raise ValueError(
            f"The threshold {threshold:g} is outside the range of all responses in {source}, "
            f"{low:g} to {high:g}. Give it in the responses' own unit."
        )
