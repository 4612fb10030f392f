"""Signs that responses are not what they are taken for."""

import numpy as np
import pandas as pd

from gpuforest.io.doses import DoseResponses
from gpuforest.io.frames import TableError
from gpuforest.io.piles import is_pile, rounding_step
from gpuforest.measures import Measure, measure_named

_PILE_SHARE = 0.02
_MOST_GRADES = 10
_LARGEST_LN_IC50 = 25  # over 70 molar, even from nanomolar
_LEAST_GAIN, _LEAST_EVIDENCE = 0.3, 4  # of log-likelihood: for each response, and in all
_CLEAR_TREND = 4  # standard errors


def response_warnings(responses: pd.DataFrame | DoseResponses, measure: str) -> dict[str, list[str]]:
    """Find the drugs with doubtful responses.

    Parameters
    ----------
    responses : DataFrame or DoseResponses
        As `read_responses` gives them.
    measure : str
        What they are, such as "ln_ic50".

    Returns
    -------
    dict
        For each such drug, `capped` if they pile up at a limit, and `unlogged` if they do not look like an ln IC50.

    Examples
    --------
    >>> from gpuforest.io import response_warnings
    >>> import pandas as pd
    >>> response_warnings(pd.DataFrame({"Afatinib": [n / 10 - 3 for n in range(50)] + [2.3] * 50}), "ln_ic50")
    {'Afatinib': ['capped']}
    """
    if isinstance(responses, DoseResponses):
        return {}
    values = {str(drug): column.dropna().to_numpy(float) for drug, column in responses.items() if column.notna().any()}
    if not values:
        return {}
    caps = {drug: piles(values[drug], measure_named(measure)) for drug in values}
    unlogged = _unlogged(values, caps) if measure == "ln_ic50" else set()
    doubts = {drug: ["capped"] * bool(caps[drug]) + ["unlogged"] * (drug in unlogged) for drug in values}
    return {drug: words for drug, words in doubts.items() if words}


def check_direction(curves: DoseResponses, measure: str) -> None:
    """Refuse a measure by which higher doses would make the samples more resistant: it would swap the classes."""
    responses = curves.points.groupby(["sample", "drug"])["response"]
    changes = responses.last() - responses.first()
    is_high_sensitive = measure_named(measure).sign < 0
    if (-1 if is_high_sensitive else 1) * changes.mean() > _CLEAR_TREND * changes.sem():
        trend, right, wrong = ("fall", "low", "high") if is_high_sensitive else ("rise", "high", "low")
        raise TableError(
            f"The responses in {curves.source} {trend} with the dose, so {right} ones are sensitive, but the "
            f"measure {measure} takes {wrong} ones for sensitive. Use the measure {right}."
        )


def piles(values: np.ndarray, measure: Measure) -> list[float]:
    """The least and the largest value, as far as many lie on them."""
    levels, counts = np.unique(values, return_counts=True)
    if round(np.ptp(levels) / rounding_step(levels)) <= _MOST_GRADES:
        return []
    ends = [end for end in (0, -1) if counts[end] >= _PILE_SHARE * len(values)]
    return [end for end in levels[ends] if end not in measure.natural_bounds and is_pile(end, levels, counts)]


def _unlogged(values: dict[str, np.ndarray], caps: dict[str, list[float]]) -> set[str]:
    """The drugs with concentrations for logarithms. Those are never negative, and a top dose is a round number."""
    logged = {drug for drug in values if values[drug].min() < 0}
    logged_caps = {values[drug].max() for drug in logged}  # ln 20 rounds to 3
    evidence = {}
    for drug in values.keys() - logged:
        is_dose = any(cap > 0 and cap == float(f"{cap:.1g}") for cap in set(caps[drug]) - logged_caps)
        evidence[drug] = np.inf if is_dose or values[drug].max() > _LARGEST_LN_IC50 else _long_tail(values[drug])
    if not logged and 2 * sum(amount > _LEAST_EVIDENCE for amount in evidence.values()) >= len(values):
        return set(values)
    # Among many drugs, some have a long tail by chance.
    return {drug for drug in evidence if evidence[drug] > _LEAST_EVIDENCE + 2 * np.log(len(values))}


def _long_tail(values: np.ndarray) -> float:
    """The log-likelihood by which a log-normal distribution beats a normal one, or 0 if it hardly does."""
    values = values.clip(min=rounding_step(values) / 2)
    if len(np.unique(values)) <= _MOST_GRADES:
        return 0
    gain = np.log(values.std() / np.log(values).std()) - np.log(values).mean()
    return float(len(values) * gain * (gain > _LEAST_GAIN))
