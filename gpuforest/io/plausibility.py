"""Signs that responses are not what they are taken for."""

import numpy as np
import pandas as pd

from gpuforest.io.doses import DoseResponses
from gpuforest.io.frames import TableError
from gpuforest.measures import Measure, measure_named

_SMALLEST_PILE = 5
_PILE_SHARE = 0.02
_PILE_OVER_TIES = 3  # rounding gives ties at the neighbouring values too
_MOST_GRADES = 10
_LARGEST_LN_IC50 = 25  # over 70 molar, even from nanomolar
_SKEW = 2.5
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
    known, everything = measure_named(measure), np.concatenate(list(values.values()))
    caps = {drug: piles(values[drug], known) for drug in values}
    unlogged = {drug for drug in values if known.is_given_logged and _looks_unlogged(values[drug], caps[drug])}
    if 2 * len(unlogged) >= len(values) and everything.min() >= 0:
        unlogged = set(values)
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
    if (levels == levels.round()).all() and len(levels) <= _MOST_GRADES:
        return []
    caps = []
    for end, neighbours in (0, counts[1:-1][:5]), (-1, counts[1:-1][-5:]):
        ties = np.median(neighbours) if len(neighbours) else counts[~end] * (len(levels) > 1)
        is_pile = counts[end] >= max(_SMALLEST_PILE, _PILE_SHARE * len(values), _PILE_OVER_TIES * ties)
        if is_pile and levels[end] not in measure.natural_bounds:
            caps.append(levels[end])
    return caps


def _looks_unlogged(values: np.ndarray, caps: list[float]) -> bool:
    """Concentrations are never negative, have a long upper tail, and are capped at a dose, which is a round number."""
    if values.min() < 0:
        return False
    if values.max() > _LARGEST_LN_IC50 or any(cap > 0 and cap == float(f"{cap:.1g}") for cap in caps):
        return True
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    skew = _SKEW if middle > 1 else 1  # logs this close to 0 would have negatives among them
    return len(values) >= 20 and high - middle > skew * (middle - low) and high > 5 * low
