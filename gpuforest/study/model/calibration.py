"""What held-out samples make of a drug's estimates: probabilities, calls, intervals and sets. Responses are signed."""

from dataclasses import dataclass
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
from gpuforest.study.model.probabilities import ProbabilityCurve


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
        return cls(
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

    @property
    def lacks_skill(self) -> bool:
        return metrics.lacks_skill(self.skill_p_value)

    @property
    def is_biased(self) -> bool:
        return self.curve.has_offset and not self.moves_predictions

    def apply(self, estimates: Estimates, tissues: np.ndarray, settings: Settings) -> Calibrated:
        """The interval holds the prediction, and the set the call. Both only grow by that, so coverage is kept."""
        (intervals, in_set), has_own = self.overall.apply(estimates, settings), np.zeros(len(tissues), bool)
        for tissue, cutoffs in self.by_tissue.items():
            if len(rows := np.flatnonzero(tissues == tissue)):
                intervals[rows], in_set[rows] = cutoffs.apply(estimates.take(rows), settings)
                has_own[rows] = True
        decided = _decide(estimates, self.curve, self.class_weights, settings, self.moves_predictions)
        (lower, upper), (predictions, probabilities, calls, balanced_calls) = intervals.clip(*self.limits).T, decided
        intervals = np.column_stack([np.minimum(lower, predictions), np.maximum(upper, predictions)])
        in_set[np.arange(len(calls)), calls] = True
        return Calibrated(predictions, intervals, probabilities, calls, balanced_calls, in_set, has_own)


def _decide(
    estimates: Estimates, curve: ProbabilityCurve, weights: np.ndarray, settings: Settings, may_move: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Predictions, the probability of the sensitive class, the calls that the settings ask for, and balanced ones."""
    predictions = estimates.predictions
    probabilities = curve.probabilities(predictions, curve.spread)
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
