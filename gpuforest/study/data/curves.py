"""Dose-response tables in a study. A curve's response is its mean over log dose."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.estimators import internals
from gpuforest.io import DoseResponses, check_direction, compounds_of
from gpuforest.measures import HIGHEST_FRACTION, Measure, measure_named

_SAME_DOSE = 0.01  # a relative difference that rounding may make
_CLEAR_PERCENT, _MOST_PERCENT = 20, 150


@dataclass(frozen=True)
class DrugCurves:
    values: pd.DataFrame  # samples by rising doses, without gaps
    sd: pd.DataFrame
    measured: pd.DataFrame  # the values with their gaps
    ends: np.ndarray  # the responses of untreated and of dead cells; NaN if the unit is unknown

    @classmethod
    def from_points(cls, points: pd.DataFrame, ends: np.ndarray) -> Self:
        values, sd = (points.pivot(index="sample", columns="dose", values=name) for name in ("response", "sd"))
        filled = internals.fill_gaps(values.to_numpy(), np.log(values.columns.to_numpy(float)))
        return cls(pd.DataFrame(filled, values.index, values.columns), sd, values, ends)

    @property
    def doses(self) -> np.ndarray:
        return self.values.columns.to_numpy(float)

    def _columns_of(self, doses: np.ndarray) -> np.ndarray:
        return pd.Index(np.log(self.doses)).get_indexer(np.log(doses), "nearest", tolerance=_SAME_DOSE)

    def has_doses(self, doses: np.ndarray) -> bool:
        return bool((self._columns_of(doses) >= 0).all())

    def measured_at(self, samples: pd.Index, doses: np.ndarray) -> np.ndarray:
        """(samples, doses), for doses that it has."""
        return self.measured.reindex(samples).to_numpy()[:, self._columns_of(doses)]

    def means_over(self, doses: np.ndarray) -> pd.Series:
        """Each curve's mean over other doses. It runs straight between its own, and level beyond them."""
        shares = [np.interp(np.log(doses), np.log(self.doses), unit) for unit in np.eye(len(self.doses))]
        return (self.values * (shares @ dose_shares(doses))).sum(axis=1)


def dose_shares(doses: np.ndarray) -> np.ndarray:
    """Each dose's part in the mean, by the trapezoid rule."""
    if len(doses) == 1:
        return np.ones(1)
    steps = np.pad(np.diff(np.log(doses)), 1)
    return (steps[:-1] + steps[1:]) / (2 * steps.sum())


def _ends_of(points: pd.DataFrame, measure: Measure) -> np.ndarray:
    """Known for viabilities, and for an effect in percent. Small effects could be fractions or logarithms."""
    if measure.is_share_alive:
        return np.array([100.0 if points["response"].quantile(0.9) > HIGHEST_FRACTION else 1.0, 0.0])
    effects = -measure.signed(points["response"])
    at_lowest_dose = effects.groupby([points["sample"], points["drug"]]).first().median()
    is_percent = abs(at_lowest_dose) < _CLEAR_PERCENT < effects.quantile(0.99) < _MOST_PERCENT
    return measure.signed(np.array([0.0, -100.0])) if is_percent else np.full(2, np.nan)


def curves_and_means(table: DoseResponses, measure: str) -> tuple[dict[str, DrugCurves], pd.DataFrame]:
    """Each drug's curves, and their means as samples by drugs."""
    check_direction(table, measure)
    ends = _ends_of(table.points, measure_named(measure))
    curves = {drug: DrugCurves.from_points(points, ends) for drug, points in table.points.groupby("drug")}
    means = pd.DataFrame(
        {drug: (curve.values * dose_shares(curve.doses)).sum(axis=1) for drug, curve in curves.items()}
    )
    means.attrs = {"source": table.source, "compounds": compounds_of(table)}
    return curves, means
