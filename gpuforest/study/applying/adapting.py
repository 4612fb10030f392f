"""Learning how a laboratory's responses to one drug depart from a model's predictions. Responses are signed.

The departure is an offset, a slope and a ridge on the genes, as one Gaussian process. Its priors are fixed, so
holding a patient out has a closed form and flatters nothing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import truncnorm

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

FEWEST_FOR_GENES = 30  # patients

# Prior variances, as multiples of the noise's. From GDSC2 to GDSC1, R² hardly changes between half and twice these.
_OFFSET, _SLOPE, _GENES = 2.0, 0.12, 0.3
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
    patients: np.ndarray


class Adaptation(NamedTuple):
    predictor: Adapted
    held_out: Estimates  # each without the sample's patient
    distribution: Distribution  # of the training samples on the laboratory's scale, with the laboratory's own mean


def adapted(original: Original, estimates: Estimates, sample: Sample, measure: Measure) -> Adaptation:
    """`estimates` are the original's, for the sample's rows."""
    features, rows, y, limits, patients = sample
    predictor, training, predictions = original.predictor, original.distribution, estimates.predictions
    distances, is_same = (predictions - training.mean) / original.spread, patients[:, None] == patients
    kernel = _OFFSET + _SLOPE * np.outer(distances, distances)
    genes = predictor.ridge_input(features) if len(np.unique(patients)) >= FEWEST_FOR_GENES else None
    if genes:
        Z, per_gene = genes.z_scores(features), _GENES / (len(genes.genes) or 1)
        kernel += per_gene * features.shared("products", genes.key, lambda: Z @ Z.T)[np.ix_(rows, rows)]
    inverse = np.linalg.inv(kernel + _OF_PATIENT * is_same + (1 - _OF_PATIENT) * np.eye(len(y)))
    to_errors = inverse / np.diag(inverse)[:, None]  # from departures to their held-out errors
    for group in np.unique(is_same[is_same.sum(axis=1) > 1], axis=0):
        to_errors[group] = np.linalg.solve(inverse[np.ix_(group, group)], inverse[group])

    sides, given = limits.sides(y), limits.clip(y)
    filled, unknown, is_bound = given.copy(), np.zeros(len(y)), sides != 0
    for round_ in range(1 + _BOUND_ROUNDS * is_bound.any()):  # each bound becomes its conditional mean
        errors = to_errors @ (filled - predictions)
        squares = np.sum((errors / original.spread) ** 2 + unknown)
        spread = original.spread * np.sqrt((squares + _PRIOR_SAMPLES) / (len(y) + _PRIOR_SAMPLES))
        held_out = filled - errors
        if round_ < _BOUND_ROUNDS:
            means, variances = beyond((given - held_out)[is_bound] / spread, sides[is_bound])
            filled[is_bound], unknown[is_bound] = (
                held_out[is_bound] + spread * means,
                variances * (spread / original.spread) ** 2,
            )

    weights = inverse @ (filled - predictions)
    offset, tilt = _OFFSET * weights.sum(), _SLOPE * distances @ weights / original.spread
    line, correction = Line(float(offset - tilt * training.mean), float(1 + tilt)), None
    if genes:
        slopes = per_gene * np.bincount(rows, weights, len(Z)) @ Z
        unit = float(np.abs(slopes).max(initial=0) or 1)
        correction = Ridge(genes, 0.0, unit, (slopes / unit).astype(np.float16))

    # The training samples would have the mean that the line gives their own, and a spread in two parts.
    explained = max(1 - (original.spread / (training.deviation or np.inf)) ** 2, 0)
    stretch = np.sqrt(line.slope**2 * explained + (spread / original.spread) ** 2 * (1 - explained))
    scale = Line(float(line(training.mean) - stretch * training.mean), float(stretch))
    ends = natural_limits(np.r_[training.bounds, given], measure)
    bounds = np.r_[scale(training.bounds), filled].clip(*ends)
    bounds = np.array([bounds.min(), bounds.max()])
    thresholds = limits.place(scale(predictor.thresholds) if original.is_relative else predictor.thresholds, y)
    means = scale(training.means).clip(*bounds)
    distribution = replace(
        training,
        means=means,
        bounds=bounds,
        mean=float(y.mean()),
        deviation=float(stretch * training.deviation),
        class_sizes=np.bincount(level_of(means, thresholds), training.sizes, len(thresholds) + 1).astype(int).tolist(),
    )
    found = Adapted(
        predictor.forest, predictor.genes, thresholds, original, line, correction, scale, bounds, float(spread)
    )
    return Adaptation(found, found.at(held_out, estimates), distribution)


def with_bounds_drawn(y: np.ndarray, limits: Limits, predictions: np.ndarray, spread: float) -> np.ndarray:
    """Each bound as a value beyond it, such that together they scatter as normal errors would."""
    sides, drawn = limits.sides(y), limits.clip(y)
    rows = np.flatnonzero(sides)
    edges = sides[rows] * (drawn - predictions)[rows] / spread
    if len(rows):
        drawn[rows] += (
            sides[rows] * spread * (truncnorm.ppf((np.arange(len(rows)) * _GOLDEN + 0.5) % 1, edges, np.inf) - edges)
        )
    return drawn
