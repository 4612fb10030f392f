"""A drug's predicted dose-response curves: their calibrated band, and the IC50 and AUC that are read from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.conformal.calibration import conformal_cutoff, minimum_calibration_size
from gpuforest.conformal.intervals import calibrated_intervals, interval_scores
from gpuforest.measures import Measure
from gpuforest.pharma import ic
from gpuforest.study.data.curves import DrugCurves, dose_shares
from gpuforest.study.data.settings import Settings
from gpuforest.study.model.drug.calibration import natural_limits


@dataclass(frozen=True, eq=False)
class CurveCalibration:
    """Curves are (samples, doses, 3): the prediction and the two ends of its band."""

    doses: np.ndarray
    ends: np.ndarray  # the responses of untreated and of dead cells; NaN if the unit is unknown
    limits: np.ndarray  # signed: the ends of the measure's range, or infinite
    cutoff: float = np.nan  # how far the band moves outwards. NaN leaves no band

    @classmethod
    def of(cls, training: DrugCurves, samples: pd.Index, measure: Measure) -> Self:
        points = measure.signed(training.values.loc[samples].to_numpy())
        return cls(training.doses, training.ends, natural_limits(points.ravel(), measure))

    def calibrated(self, held_out: np.ndarray, truth: DrugCurves | None, samples: pd.Index, settings: Settings) -> Self:
        """On the forest's signed curves of these samples. Each is scored by its worst measured point.

        Without enough measured curves, or without one of the doses, nothing vouches for a band.
        """
        if truth is None or not truth.has_doses(self.doses):
            return replace(self, cutoff=np.nan)
        y = settings.response.signed(truth.measured_at(samples, self.doses))
        scores = np.fmax.reduce(interval_scores(held_out[..., 1], held_out[..., 2], y), axis=1)
        if len(scores := scores[~np.isnan(scores)]) < minimum_calibration_size(settings.alpha):
            return replace(self, cutoff=np.nan)
        new_limits = natural_limits(y[~np.isnan(y)], settings.response)
        limits = np.array([min(new_limits[0], self.limits[0]), max(new_limits[1], self.limits[1])])
        return replace(self, limits=limits, cutoff=float(conformal_cutoff(scores, settings.alpha)))

    def apply(self, curves: np.ndarray, measure: Measure) -> np.ndarray:
        """From the forest's signed curves to calibrated ones in the user's unit. The band holds the prediction."""
        middle = curves[..., 0].clip(*self.limits)
        band = calibrated_intervals(curves[..., 1], curves[..., 2], self.cutoff).clip(*self.limits)
        ends = np.stack([np.minimum(band[..., 0], middle), np.maximum(band[..., 1], middle)], axis=-1)
        return np.dstack([measure.signed(middle), np.sort(measure.signed(ends))])

    def summaries(self, curves: np.ndarray) -> dict[str, np.ndarray]:
        """Nothing is extrapolated. An end of the IC50's interval that the doses leave open is NaN."""
        inhibition = (curves - self.ends[0]) / (self.ends[1] - self.ends[0])
        band = inhibition[..., 1:]
        ic50, bound = self._ic50(inhibition[..., 0])
        (lower, lower_bound), (upper, upper_bound) = self._ic50(band.max(axis=-1)), self._ic50(band.min(axis=-1))
        return {
            "ic50": ic50,
            "ic50_bound": bound,
            "ic50_lower": np.where(lower_bound == "at_most", np.nan, lower),
            "ic50_upper": np.where(upper_bound == "at_least", np.nan, upper),
            "auc": ((1 - inhibition[..., 0]) * dose_shares(self.doses)).sum(axis=1),
        }

    def _ic50(self, inhibition: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dose, and whether it is only a bound."""
        sides = [inhibition.max(axis=1) < 0.5, inhibition[:, 0] > 0.5]
        doses = np.select(sides, self.doses[[-1, 0]].tolist(), ic(self.doses, inhibition))
        return doses, np.select(sides, ["at_least", "at_most"], "").astype(object)

    def points(self, curves: np.ndarray) -> dict[str, np.ndarray]:
        """A row for each sample and dose."""
        values = dict(zip(["prediction", "lower", "upper"], curves.reshape(-1, 3).T, strict=True))
        return {"dose": np.tile(self.doses, len(curves))} | values
