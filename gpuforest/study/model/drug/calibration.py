"""What held-out samples make of a drug's estimates: probabilities, calls, intervals and sets. Responses are signed."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from gpuforest.conformal.calibration import conformal_cutoff, minimum_calibration_size
from gpuforest.conformal.intervals import calibrated_intervals, interval_scores
from gpuforest.conformal.sets import calibrated_sets, set_cutoffs
from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.measures import Measure
from gpuforest.study.data import metrics
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.samples import UNKNOWN_TISSUE
from gpuforest.study.data.settings import Settings
from gpuforest.study.methods.shared.errors import class_weights
from gpuforest.study.methods.shared.predictors import Estimates, Predictor
from gpuforest.study.model.drug.probabilities import ProbabilityCurve

_LEAST_REACH = 0.25  # of the held-out errors' root mean square


class HeldOut(NamedTuple):
    """Samples with their responses, and the estimates of a model that had not seen them."""

    estimates: Estimates
    y: np.ndarray
    tissues: np.ndarray
    patients: np.ndarray
    is_cross_fitted: bool = False  # each sample trained the models that predicted the others


@dataclass(frozen=True, eq=False)
class Cutoffs:
    interval: float
    sets: np.ndarray  # (classes,)

    @classmethod
    def of(cls, estimates: Estimates, y: np.ndarray, classes: np.ndarray, settings: Settings) -> Self:
        interval = conformal_cutoff(interval_scores(estimates.band[:, 0], estimates.band[:, 1], y), settings.alpha)
        return cls(float(interval), set_cutoffs(estimates.probabilities, classes, settings.alpha, settings.score))

    def apply(self, estimates: Estimates, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        in_set = calibrated_sets(estimates.probabilities, self.sets, settings.score)
        return calibrated_intervals(estimates.band[:, 0], estimates.band[:, 1], self.interval), in_set


class Update(NamedTuple):
    """What other measurements tell of some samples' errors, in the unit of `Calibration.errors`."""

    means: np.ndarray
    deviations: np.ndarray


class Calibrated(NamedTuple):
    """What calibration makes of some samples' estimates."""

    predictions: np.ndarray
    intervals: np.ndarray  # (samples, 2)
    probabilities: np.ndarray  # of the sensitive class
    calls: np.ndarray
    balanced_calls: np.ndarray
    in_set: np.ndarray  # (samples, classes)
    has_own_tissue: np.ndarray  # whether the cut-offs were those of the sample's tissue


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a drug's held-out samples showed."""

    n_samples: int
    n_patients: int
    curve: ProbabilityCurve
    class_weights: np.ndarray  # for balanced calls
    limits: np.ndarray  # of the intervals: the ends of the measure's range, or infinite
    overall: Cutoffs
    by_tissue: dict[str, Cutoffs]  # those with enough samples, if the settings ask for it
    pcc: metrics.Score
    mcc: metrics.Score
    gain_over_mean: float
    skill_p_value: float
    moves_predictions: bool  # to the likelier side of the threshold
    error_mean: float = 0.0  # of the held-out errors, each over half its interval's width
    error_deviation: float = 1.0

    @classmethod
    def of(cls, held_out: HeldOut, predictor: Predictor, training: Distribution, settings: Settings) -> Self:
        estimates, y, tissues, patients, is_cross_fitted = held_out
        thresholds, n_patients = predictor.thresholds, len(np.unique(patients))
        curve = ProbabilityCurve.of(estimates.predictions, y, thresholds, n_patients, centred=not predictor.votes)
        weights = class_weights(np.array(training.class_sizes))
        predictions, _, calls, _ = _decide(estimates, curve, weights, settings, predictor.may_be_moved)
        classes = level_of(y, thresholds)
        names = sorted(set(tissues) - {UNKNOWN_TISSUE}) if settings.calibrate_by_tissue else []
        groups = {tissue: np.flatnonzero(tissues == tissue) for tissue in names}
        indicators = np.eye(len(thresholds) + 1)
        # Two samples that resemble each other by chance then count twice, once as each predicts the other.
        confident = partial(metrics.with_confidence, patients=patients, inflation=2 if is_cross_fitted else 1)
        calibration = cls(
            n_samples=len(y),
            n_patients=n_patients,
            curve=curve,
            class_weights=weights,
            limits=natural_limits(np.r_[training.bounds, y], settings.response),
            overall=Cutoffs.of(estimates, y, classes, settings),
            by_tissue={
                tissue: Cutoffs.of(estimates.take(rows), y[rows], classes[rows], settings)
                for tissue, rows in groups.items()
                if len(rows) >= minimum_calibration_size(settings.alpha)
            },
            pcc=confident(metrics.pcc(y, predictions), y[:, None], predictions[:, None]),
            mcc=confident(metrics.mcc(classes, calls), indicators[classes], indicators[calls]),
            gain_over_mean=metrics.gain_over(training.mean, y, predictions),
            skill_p_value=metrics.skill_p_value(training.mean, y, predictions, patients),
            moves_predictions=predictor.may_be_moved,
        )
        errors = calibration.errors(estimates, y)
        return replace(
            calibration, error_mean=round(float(errors.mean()), 3), error_deviation=round(float(errors.std()), 3) or 1.0
        )

    def units(self, estimates: Estimates) -> np.ndarray:
        """The standard deviation of each estimate's error."""
        reach = (estimates.band[:, 1] - estimates.band[:, 0]) / 2 + self.overall.interval
        return self.error_deviation * np.where(np.isfinite(reach), reach, 0).clip(_LEAST_REACH * self.curve.spread)

    def errors(self, estimates: Estimates, y: np.ndarray) -> np.ndarray:
        """Standardised, so that those of different drugs and samples compare."""
        return (y - estimates.predictions) / self.units(estimates) - self.error_mean / self.error_deviation

    def updated(self, estimates: Estimates, update: Update, bounds: np.ndarray) -> Estimates:
        """No prediction moves beyond `bounds`. The sets' scores change as the probabilities do."""
        usual = estimates.predictions
        least, most = np.minimum(usual, bounds[0]), np.maximum(usual, bounds[1])
        moved = estimates.moved_to((usual + update.means * self.units(estimates)).clip(least, most))
        odds = self.curve.probabilities(moved.predictions, update.deviations).clip(1e-9)
        scores = (estimates.probabilities + 1e-9) * odds / self.curve.probabilities(usual).clip(1e-9)
        is_usual = (update.means == 0) & (update.deviations == 1)
        scores = np.where(is_usual[:, None], estimates.probabilities, scores / scores.sum(axis=1, keepdims=True))
        return moved._replace(probabilities=scores, calls=np.where(is_usual, estimates.calls, scores.argmax(axis=1)))

    @property
    def lacks_skill(self) -> bool:
        return metrics.lacks_skill(self.skill_p_value)

    @property
    def is_biased(self) -> bool:
        return self.curve.has_offset and not self.moves_predictions

    def apply(
        self, estimates: Estimates, tissues: np.ndarray, settings: Settings, update: Update | None = None
    ) -> Calibrated:
        """The interval holds the prediction, and the set the call. Both only grow by that, so coverage is kept.

        With an `update`, the estimates are those from `updated`.
        """
        (intervals, in_set), has_own_tissue = self.overall.apply(estimates, settings), np.zeros(len(tissues), bool)
        for tissue, cutoffs in self.by_tissue.items():
            if len(rows := np.flatnonzero(tissues == tissue)):
                intervals[rows], in_set[rows] = cutoffs.apply(estimates.take(rows), settings)
                has_own_tissue[rows] = True
        narrowing = np.ones(len(tissues)) if update is None else update.deviations
        if len(rows := np.flatnonzero(narrowing != 1)):
            middles = estimates.predictions + self.units(estimates) * self.error_mean / self.error_deviation
            intervals[rows] = middles[rows, None] + narrowing[rows, None] * (intervals[rows] - middles[rows, None])
        decided = _decide(estimates, self.curve, self.class_weights, settings, self.moves_predictions, narrowing)
        (lower, upper), (predictions, probabilities, calls, balanced_calls) = intervals.clip(*self.limits).T, decided
        intervals = np.column_stack([np.minimum(lower, predictions), np.maximum(upper, predictions)])
        in_set[np.arange(len(calls)), calls] = True
        if self.moves_predictions:  # a balanced call must not rule out the likelier class
            in_set[np.arange(len(calls)), level_of(predictions, self.curve.thresholds)] = True
        return Calibrated(predictions, intervals, probabilities, calls, balanced_calls, in_set, has_own_tissue)


def _decide(
    estimates: Estimates,
    curve: ProbabilityCurve,
    weights: np.ndarray,
    settings: Settings,
    may_move: bool,
    narrowing: np.ndarray | float = 1,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Predictions, the probability of the sensitive class, the calls that the settings ask for, and balanced ones."""
    predictions = estimates.predictions
    probabilities = curve.probabilities(predictions, narrowing)
    if may_move:
        predictions = curve.agreeing(predictions, probabilities)
    calls = {
        "likeliest": level_of(predictions, curve.thresholds),
        "balanced": (probabilities * weights).argmax(axis=1),
        None: estimates.calls,
    }
    return predictions, probabilities[:, -1], calls[settings.calls], calls["balanced"]


def natural_limits(y: np.ndarray, measure: Measure) -> np.ndarray:
    """The ends of the measure's range that none of these responses passes."""
    given, bounds = measure.signed(y), measure.natural_bounds
    least = max((end for end in bounds[:1] if end <= given.min()), default=-np.inf)
    most = min((end for end in bounds if end >= given.max()), default=np.inf)
    return np.sort(measure.signed(np.array([least, most])))
