"""Learning how a laboratory's responses to one drug depart from a model's predictions. Responses are signed.

The departure is an offset, a slope and a ridge on the genes, as one Gaussian process. Its priors are fixed, so
holding a patient out has a closed form and flatters nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.measures import Measure
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.features import Features
from gpuforest.study.data.limits import Limits
from gpuforest.study.methods.ridge.model import Ridge
from gpuforest.study.methods.shared.predictors import Estimates
from gpuforest.study.model.adaptation import Adapted, Line, Original
from gpuforest.study.model.calibration import natural_limits
from gpuforest.study.model.correlations import beyond

_FEWEST_FOR_GENES = 30  # patients

# The prior variances of the offset, the slope and all genes together, as multiples of the noise's. From GDSC2 to
# GDSC1, R² hardly changes with a third or three times the last two.
_LINE_PRIOR, _GENES_PRIOR = np.array([2.0, 0.12]), 0.3
_OF_PATIENT = 0.8  # the share of the noise that a patient's samples have in common
_PRIOR_SAMPLES = 10  # imagined ones, which scatter as those of training did
_BOUND_ROUNDS = 30
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between whole numbers


class Sample(NamedTuple):
    """A laboratory's samples with a response to the drug."""

    features: Features  # of all its samples
    rows: np.ndarray  # of these among them
    y: np.ndarray
    limits: Limits
    telling: Limits  # those of them beyond which the model can tell responses apart
    patients: np.ndarray


class Adaptation(NamedTuple):
    predictor: Adapted
    held_out: Estimates  # each without the sample's patient
    distribution: Distribution  # of the training samples on the laboratory's scale, with the laboratory's own mean


class _Filled(NamedTuple):
    """Responses with each bound as its conditional mean."""

    y: np.ndarray
    held_out: np.ndarray  # their predictions
    variances: np.ndarray  # that are left of the bounds, as shares of that of the original's errors


def adapted(original: Original, estimates: Estimates, sample: Sample, measure: Measure) -> Adaptation:
    """`estimates` are the original's, for the sample's rows."""
    features, rows, y, limits, telling, patients = sample
    predictor, training, predictions = original.predictor, original.distribution, estimates.predictions
    terms = np.column_stack([np.ones(len(y)), (predictions - training.mean) / original.spread])
    kernel, is_same = terms * _LINE_PRIOR @ terms.T, patients[:, None] == patients
    genes = predictor.ridge_input(features) if len(np.unique(patients)) >= _FEWEST_FOR_GENES else None
    if genes:
        Z, per_gene = genes.z_scores(features), _GENES_PRIOR / (len(genes.genes) or 1)
        kernel += per_gene * features.shared("products", genes.key, lambda: Z @ Z.T)[np.ix_(rows, rows)]
    inverse = np.linalg.inv(kernel + _OF_PATIENT * is_same + (1 - _OF_PATIENT) * np.eye(len(y)))
    filled = _fill_bounds(sample, predictions, _to_held_out_errors(inverse, patients), original.spread)

    weights, correction = inverse @ (filled.y - predictions), None
    line = _line(_LINE_PRIOR * (weights @ terms), original)
    if genes:
        slopes = per_gene * np.bincount(rows, weights, len(Z)) @ Z
        unit = float(np.abs(slopes).max(initial=0) or 1)
        correction = Ridge(genes, 0.0, unit, (slopes / unit).astype(np.float16))
    scale = _scale(original, terms, filled.y - predictions, filled.variances)
    reached = np.r_[scale(training.bounds), filled.y].clip(*natural_limits(np.r_[training.bounds, y], measure))
    is_shared = np.array([limits.low != telling.low, limits.high != telling.high])
    bounds = np.where(is_shared, [limits.low, limits.high], [reached.min(), reached.max()])
    thresholds = limits.place(scale(predictor.thresholds) if original.is_relative else predictor.thresholds, y)
    spread = _spread(filled.y - filled.held_out, filled.variances, original.spread)
    found = Adapted(predictor.forest, predictor.genes, thresholds, original, line, correction, scale, bounds, spread)

    means = scale(training.means).clip(*bounds)
    sizes = np.bincount(level_of(means, thresholds), training.sizes, len(thresholds) + 1).astype(int).tolist()
    distribution = Distribution(means, training.sizes, bounds, float(y.mean()), scale.slope * training.deviation, sizes)
    return Adaptation(found, found.at(filled.held_out, estimates), distribution)


def _to_held_out_errors(inverse: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """The matrix that turns the departures into the errors of each, when its patient is held out."""
    matrix, (names, sizes) = inverse / np.diag(inverse)[:, None], np.unique(patients, return_counts=True)
    for name in names[sizes > 1]:
        rows = patients == name
        matrix[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], inverse[rows])
    return matrix


def _spread(errors: np.ndarray, variances: np.ndarray, usual: float) -> float:
    squares = np.sum((errors / usual) ** 2 + variances)
    return float(usual * np.sqrt((squares + _PRIOR_SAMPLES) / (len(errors) + _PRIOR_SAMPLES)))


def _fill_bounds(sample: Sample, predictions: np.ndarray, to_errors: np.ndarray, usual: float) -> _Filled:
    given, rows = sample.telling.clip(sample.y), np.flatnonzero(sides := sample.telling.sides(sample.y))
    y, variances = given.copy(), np.zeros(len(given))
    for _ in range(_BOUND_ROUNDS if len(rows) else 0):
        errors = to_errors @ (y - predictions)
        held_out, spread = (y - errors)[rows], _spread(errors, variances, usual)
        means, left = beyond((given[rows] - held_out) / spread, sides[rows])
        y[rows], variances[rows] = held_out + spread * means, left * (spread / usual) ** 2
    return _Filled(y, y - to_errors @ (y - predictions), variances)


def _line(coefficients: np.ndarray, original: Original) -> Line:
    offset, tilt = coefficients[0], coefficients[1] / original.spread
    return Line(float(offset - tilt * original.distribution.mean), float(1 + tilt))


def _scale(original: Original, terms: np.ndarray, departures: np.ndarray, variances: np.ndarray) -> Line:
    """What the training responses would be in the laboratory, whose own samples may be more or less sensitive.

    Their mean follows a line through the predictions. Their spread has that line's part, and the errors' about it.
    """
    coefficients = np.linalg.solve(terms.T @ terms + np.diag(1 / _LINE_PRIOR), departures @ terms)
    line, training = _line(coefficients, original), original.distribution
    of_errors = min(original.spread / (training.deviation or original.spread), 1) ** 2
    growth = _spread(departures - terms @ coefficients, variances, original.spread) / original.spread
    stretch = float(np.sqrt((1 - of_errors) * line.slope**2 + of_errors * growth**2))
    return Line(line(training.mean) - stretch * training.mean, stretch)


def with_bounds_drawn(y: np.ndarray, limits: Limits, predictions: np.ndarray, spread: float) -> np.ndarray:
    """Each bound as a value beyond it, such that together they scatter as normal errors would."""
    drawn, rows = limits.clip(y), np.flatnonzero(sides := limits.sides(y))
    edges, shares = sides[rows] * (drawn - predictions)[rows] / spread, (np.arange(len(rows)) * _GOLDEN + 0.5) % 1
    drawn[rows] += sides[rows] * spread * (-ndtri_exp(log_ndtr(-edges) + np.log(shares)) - edges).clip(0)
    return drawn
