"""From the responses as given to those that models learn from, or are scored on."""

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError, response_warnings
from gpuforest.io.frames import numeric_table, source_of
from gpuforest.measures import Measure
from gpuforest.study.data.curves import DrugCurves, curves_and_means
from gpuforest.study.data.limits import Limits, doubt_about_unit, stated_limits
from gpuforest.study.data.messages import warn
from gpuforest.study.data.plausibility import describe_cell
from gpuforest.study.data.stray_values import without_stray_values


def checked_responses(
    given: pd.DataFrame | DoseResponses, measure: Measure, highest_doses: pd.Series | None, warnings: list[str]
) -> tuple[pd.DataFrame, dict[str, Limits], dict[str, DrugCurves]]:
    """Samples by drugs on the models' scale, each drug's stated limits, and its curves if there are doses."""
    curves: dict[str, DrugCurves] = {}
    if isinstance(given, DoseResponses):
        curves, given = curves_and_means(without_stray_values(given, measure, warnings), measure.name)
    given = without_stray_values(numeric_table(given, "the responses table"), measure, warnings)
    responses, limits = _on_model_scale(given, measure), stated_limits(given, measure, highest_doses)
    if doubt := doubt_about_unit(responses, highest_doses):
        warn(doubt, kept=warnings)
    return responses, limits, curves


def _on_model_scale(responses: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Logged if the measure asks for it. Raises at IC50s that are given as logarithms, or the other way round."""
    if measure.is_given_unlogged and len(impossible := np.argwhere(responses <= 0)):
        raise TableError(
            f"{describe_cell(responses, *impossible[0])} is no concentration. Leave a missing value empty, and write "
            "one under the lowest dose like <0.01. For logarithms, use the measure ln_ic50."
        )
    if measure.is_given_logged and responses.min(axis=None) >= 0:
        flags = response_warnings(responses, measure.name)
        if flags and all("unlogged" in flags.get(drug, ()) for drug in responses.dropna(axis=1, how="all")):
            raise TableError(
                f"The responses in {source_of(responses)} run from {responses.min(axis=None):.3g} to "
                f"{responses.max(axis=None):.3g} and look like IC50s, not their logarithms. Use the measure ic50, "
                "or take their natural logarithms. If they are logarithms after all, fit with the measure low."
            )
    return measure.modelled(responses)
