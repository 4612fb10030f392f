"""Where a drug's measurements end. A response at a limit, or beyond it, is only a bound."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gpuforest.io import TableError, compounds_of, limits_of
from gpuforest.io.frames import name_some
from gpuforest.io.matching.drugs import entries_by_drug
from gpuforest.io.plausibility import piles
from gpuforest.measures import Measure
from gpuforest.study.data.messages import has_none_of

_FEWEST_TO_DOUBT = 3
_DOUBTFUL_FOLD = 100  # units differ a thousandfold, and IC50s tend to lie somewhat above the highest dose


@dataclass(frozen=True)
class Limits:
    """Signed, so a response from `high` up is resistant whatever its true value."""

    low: float = -np.inf
    high: float = np.inf

    def with_piles(self, y: np.ndarray, measure: Measure) -> Self:
        """Narrowed to an end of the signed responses `y` on which many of them lie."""
        if measure.is_share_alive or len(np.unique(y)) < 2:
            return self
        ends = measure.signed(np.array(piles(measure.signed(y), measure)))
        low, high = (end if end in ends else np.nan for end in (y.min(), y.max()))
        return type(self)(float(np.fmax(self.low, low)), float(np.fmin(self.high, high)))

    def clip(self, y: np.ndarray) -> np.ndarray:
        return np.clip(y, self.low, self.high)

    def sides(self, y: np.ndarray) -> np.ndarray:
        """1 where the true response may be higher, -1 where it may be lower, and otherwise 0."""
        return np.where(y >= self.high, 1, np.where(y <= self.low, -1, 0))

    def spread_out(self, y: np.ndarray) -> np.ndarray:
        """Sorted, with the bounds where a normal distribution through the other responses would put them."""
        if not self.sides(y).any():
            return y
        y, scores = np.sort(self.clip(y)), ndtri((np.arange(len(y)) + 0.5) / len(y))
        sides = self.sides(y)
        anchors = (sides == 0) | (np.diff(sides, prepend=sides[0]) > 0) | (np.diff(sides, append=sides[-1]) > 0)
        line = np.polynomial.Polynomial.fit(scores[anchors], y[anchors], 1)(scores)
        return np.select([sides > 0, sides < 0], [np.maximum(line, y), np.minimum(line, y)], y)

    def place(self, thresholds: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rising thresholds, moved so that the bounds among `y` fall into the right class."""
        is_inside = y > self.low
        past_low = self.low / 2 + y[is_inside].min() / 2 if is_inside.any() else np.nextafter(self.low, np.inf)
        placed = np.minimum(np.where(thresholds == self.low, past_low, thresholds), self.high)
        placed[:-1] = np.minimum(placed[:-1], np.nextafter(placed[-1], -np.inf))
        return placed


def stated_limits(responses: pd.DataFrame, measure: Measure, highest_doses: pd.Series | None) -> dict[str, Limits]:
    """By drug, the narrowest of what its table states and of `highest_doses`."""
    stated = limits_of(responses)
    lower, upper = (measure.modelled(stated[name]) for name in ("lower_bound", "upper_bound"))
    if measure.is_log_dose:
        highest = np.fmin(stated["highest_dose"], _by_drug(highest_doses, responses))
        lower, upper = np.fmax(lower, np.log(stated["lowest_dose"])), np.fmin(upper, np.log(highest))
    elif highest_doses is not None:
        raise ValueError(f"Dose limits are for IC50s, and say nothing about the measure {measure.name}.")
    low, high = (lower, upper) if measure.sign > 0 else (-upper, -lower)
    return dict(zip(stated.index, map(Limits, low.fillna(-np.inf), high.fillna(np.inf)), strict=True))


def doubt_about_unit(responses: pd.DataFrame, highest_doses: pd.Series | None) -> str | None:
    """A sentence, if most drugs' highest doses lie far to one side of their ln IC50s."""
    if highest_doses is None:
        return None
    gaps = (np.log(_by_drug(highest_doses, responses)) - responses.median()).dropna()
    if len(gaps) < _FEWEST_TO_DOUBT or abs(gaps.median()) < np.log(_DOUBTFUL_FOLD):
        return None
    return (
        f"The dose limits are typically {np.exp(abs(gaps.median())):,.0f} times "
        f"{'higher' if gaps.median() > 0 else 'lower'} than the IC50s. Check that both are in the same unit."
    )


def _by_drug(doses: pd.Series | None, responses: pd.DataFrame) -> np.ndarray | float:
    if doses is None:
        return np.nan
    doses = pd.Series(doses, dtype=float).dropna()
    if len(impossible := doses.index[~(doses > 0)]):
        raise TableError(f"A highest dose is a concentration above 0, unlike that of {name_some(impossible)}.")
    limits = pd.Series(entries_by_drug(doses, compounds_of(responses)), responses.columns, float).to_numpy()
    if np.isnan(limits).all():
        raise has_none_of(responses, "the drugs that have a dose limit", list(doses.index))
    return limits
