"""Moving one drug's predictor onto a laboratory's own responses. Responses are signed."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.measures import Measure
from gpuforest.study.applying.departures import IMAGINED_SAMPLES, Departure, Fits, Observations
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.features import Features
from gpuforest.study.data.limits import Limits
from gpuforest.study.methods.ridge.model import Ridge, RidgeInput
from gpuforest.study.methods.shared.predictors import Estimates
from gpuforest.study.model.drug.adaptation import Adapted, Line, Original
from gpuforest.study.model.drug.calibration import natural_limits
from gpuforest.study.model.new_samples.correlations import beyond

_FEWEST_FOR_GENES = 30  # patients
_BOUND_ROUNDS, _LEAST_WORTH = 30, 1e-3
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between whole numbers


class Sample(NamedTuple):
    """A laboratory's samples with a response to the drug."""

    features: Features  # of all its samples
    rows: np.ndarray  # of these among them
    y: np.ndarray
    limits: Limits
    telling: Limits  # those of `limits` beyond which the model can still tell responses apart
    patients: np.ndarray


class Adaptation(NamedTuple):
    predictor: Adapted
    held_out: Estimates  # each without the sample's patient
    distribution: Distribution  # of the training samples on the laboratory's scale, with the laboratory's own mean


class _Filled(NamedTuple):
    """Responses whose bounds are filled in."""

    y: np.ndarray  # each bound as its conditional mean
    variances: np.ndarray  # that the filled bounds still have, as shares of the variance of the original's errors
    stand_ins: np.ndarray  # each bound as a noisier exact response that would tell as much
    worth: np.ndarray  # of those, in exact responses


class Comparison(NamedTuple):
    """A drug's responses in a laboratory, against its original's estimates for the same rows."""

    original: Original
    estimates: Estimates
    sample: Sample
    genes: RidgeInput | None  # if there are patients enough to learn from them
    filled: _Filled
    fits: Fits

    @classmethod
    def of(cls, original: Original, estimates: Estimates, sample: Sample) -> Self:
        (features, rows), predictions = sample[:2], estimates.predictions
        genes, products = None, np.zeros((len(rows), len(rows)))
        if len(np.unique(sample.patients)) >= _FEWEST_FOR_GENES:
            genes = original.predictor.ridge_input(features)
            Z = genes.z_scores(features)
            products = features.shared("products", genes.key, lambda: Z @ Z.T / (Z.shape[1] or 1))[np.ix_(rows, rows)]
        terms = np.column_stack([np.ones(len(rows)), (predictions - original.distribution.mean) / original.spread])
        observed = Observations(terms, products, sample.patients)
        filled = _fill_bounds(sample, predictions, observed, original.spread)
        fits = Fits.of(observed, (filled.stand_ins - predictions) / original.spread, filled.worth)
        return cls(original, estimates, sample, genes, filled, fits)


def adapted(comparison: Comparison, departure: Departure, measure: Measure) -> Adaptation:
    original, estimates, (features, rows, y, limits, telling, _), genes, filled, _ = comparison
    predictor, training, correction = original.predictor, original.distribution, None
    if genes:
        Z = genes.z_scores(features)
        slopes = original.spread / (Z.shape[1] or 1) * np.bincount(rows, departure.weights, len(Z)) @ Z
        unit = float(np.abs(slopes).max(initial=0) or 1)
        correction = Ridge(genes, 0.0, unit, (slopes / unit).astype(np.float16))
    line, held_out = _line(departure.line, original), estimates.predictions + original.spread * departure.held_out
    scale = _scale(original, _line(departure.line_alone, original), estimates.predictions, filled)
    reached = np.r_[scale(training.bounds), filled.y].clip(*natural_limits(np.r_[training.bounds, y], measure))
    is_shared = np.array([limits.low != telling.low, limits.high != telling.high])
    bounds = np.where(is_shared, [limits.low, limits.high], [reached.min(), reached.max()])
    thresholds = limits.place(scale(predictor.thresholds) if original.is_relative else predictor.thresholds, y)
    spread = _spread(filled.y - held_out, filled.variances, original.spread)
    moved = Adapted(predictor.forest, predictor.genes, thresholds, original, line, correction, scale, bounds, spread)

    is_piled = np.isclose(training.means[:, None], bounds[is_shared]).any(axis=1)
    means = np.where(is_piled, training.means, scale(training.means)).clip(*bounds)
    sizes = np.bincount(level_of(means, thresholds), training.sizes, len(thresholds) + 1).astype(int).tolist()
    distribution = Distribution(means, training.sizes, bounds, float(y.mean()), scale.slope * training.deviation, sizes)
    return Adaptation(moved, moved.at(held_out, estimates), distribution)


def _spread(errors: np.ndarray, variances: np.ndarray, usual: float) -> float:
    squares = np.sum((errors / usual) ** 2 + variances)
    return float(usual * np.sqrt((squares + IMAGINED_SAMPLES) / (len(errors) + IMAGINED_SAMPLES)))


def _fill_bounds(sample: Sample, predictions: np.ndarray, observed: Observations, usual: float) -> _Filled:
    given, rows = sample.telling.clip(sample.y), np.flatnonzero(sides := sample.telling.sides(sample.y))
    filled = y, variances, stand_ins, worth = _Filled(
        given.copy(), np.zeros_like(given), given.copy(), np.ones_like(given)
    )
    if not len(rows):
        return filled
    to_errors = observed.to_held_out_errors()
    for _ in range(_BOUND_ROUNDS):
        errors = to_errors @ (y - predictions)
        held_out, spread = (y - errors)[rows], _spread(errors, variances, usual)
        means, tail_variances = beyond((given[rows] - held_out) / spread, sides[rows])
        y[rows], variances[rows] = held_out + spread * means, tail_variances * (spread / usual) ** 2
    worth[rows] = (1 - tail_variances).clip(_LEAST_WORTH)
    stand_ins[rows] = held_out + spread * means / worth[rows]
    return filled


def _line(coefficients: np.ndarray, original: Original) -> Line:
    offset, tilt = coefficients
    return Line(float(offset * original.spread - tilt * original.distribution.mean), float(1 + tilt))


def _scale(original: Original, line: Line, predictions: np.ndarray, filled: _Filled) -> Line:
    """What the training responses would be in the laboratory, whose own samples may be more or less sensitive.

    Their mean follows the line through the predictions. Their spread has that line's part, and the errors' about it.
    """
    training = original.distribution
    of_errors = min(original.spread / (training.deviation or original.spread), 1) ** 2
    growth = _spread(filled.y - line(predictions), filled.variances, original.spread) / original.spread
    stretch = float(np.sqrt((1 - of_errors) * line.slope**2 + of_errors * growth**2))
    return Line(line(training.mean) - stretch * training.mean, stretch)


def with_bounds_drawn(y: np.ndarray, limits: Limits, predictions: np.ndarray, spread: float) -> np.ndarray:
    """Each bound as a value beyond it, such that together they scatter as normal errors would."""
    drawn, rows = limits.clip(y), np.flatnonzero(sides := limits.sides(y))
    edges, shares = sides[rows] * (drawn - predictions)[rows] / spread, (np.arange(len(rows)) * _GOLDEN + 0.5) % 1
    drawn[rows] += sides[rows] * spread * (-ndtri_exp(log_ndtr(-edges) + np.log(shares)) - edges).clip(0)
    return drawn
