"""How far a laboratory's responses depart from a model's predictions, by empirical Bayes across its drugs.

A drug's departures are an offset, a slope and a ridge on the genes, as one Gaussian process. They are fitted under
every prior of a grid, and the fits are averaged by how likely each is. The other drugs say which priors are common.
"""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.special import softmax

from gpuforest.engine.groups import rows_by_group

# Prior variances, as multiples of the noise's. Arrays have an axis for the genes' prior, and then one for the line's.
_GENE_PRIORS = np.array([0, 0.1, 0.5])
_OFFSET_PRIORS = [0, 0.2, 3]
_SLOPE_PRIORS = [(0, 0), (-0.4, 0.05), (0, 0.2)]  # mean and variance. Another assay mostly flattens the line
_LINE_MEANS = np.array([(0, mean) for _, (mean, _) in product(_OFFSET_PRIORS, _SLOPE_PRIORS)])
_LINE_PRIORS = np.array([(offset, slope) for offset, (_, slope) in product(_OFFSET_PRIORS, _SLOPE_PRIORS)])
_OF_PATIENT = 0.8  # the share of the noise that a patient's samples have in common
_IMAGINED_DRUGS = 2  # spread over all priors, so that one drug can depart where no other does
_ROUNDS = 200
IMAGINED_SAMPLES = 10  # which scatter as those of training did


class Observations(NamedTuple):
    """One drug's samples."""

    terms: np.ndarray  # (samples, 2): what the offset and the slope multiply
    products: np.ndarray  # (samples, samples): the mean products of their genes' z-scores
    patients: np.ndarray

    @property
    def noise(self) -> np.ndarray:
        return _OF_PATIENT * (self.patients[:, None] == self.patients) + (1 - _OF_PATIENT) * np.eye(len(self.patients))

    def to_held_out_errors(self) -> np.ndarray:
        """The matrix that turns departures into each one's error without its patient, under the widest prior."""
        kernel = self.terms * _LINE_PRIORS[-1] @ self.terms.T + _GENE_PRIORS[-1] * self.products
        matrix = _inverted(kernel + self.noise)[0]
        for rows in rows_by_group(self.patients):
            matrix[rows] = np.linalg.solve(matrix[rows[:, :, None], rows[:, None, :]], matrix[rows])
        return matrix


class Departure(NamedTuple):
    """The average of a drug's fits."""

    line: np.ndarray  # the coefficients of the terms
    line_alone: np.ndarray  # the same without the genes
    weights: np.ndarray  # by which the samples' products with a new one give the genes' part
    held_out: np.ndarray  # each sample's fitted departure without its patient


class Fits(NamedTuple):
    """A drug's fit under each prior."""

    evidence: np.ndarray  # the logarithm of the likelihood
    lines: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray
    held_out_evidence: np.ndarray  # for each sample, that of the other patients

    @classmethod
    def of(cls, observed: Observations, departures: np.ndarray, worth: np.ndarray) -> Self:
        """`departures` are in the unit of the model's usual errors. An exact one has a `worth` of 1."""
        noise = observed.noise + np.diag(1 / worth - 1)
        fits = [_fit_lines(observed, noise + prior * observed.products, departures, worth) for prior in _GENE_PRIORS]
        return cls._make(map(np.stack, zip(*fits, strict=True)))

    def averaged(self, prior_shares: np.ndarray) -> Departure:
        shares = softmax(np.log(prior_shares) + self.evidence)
        held_out_shares = softmax(np.log(prior_shares)[..., None] + self.held_out_evidence, axis=(0, 1))
        return Departure(
            line=np.tensordot(shares, self.lines),
            line_alone=shares.sum(axis=0) @ self.lines[0],
            weights=np.tensordot(shares * _GENE_PRIORS[:, None], self.weights),
            held_out=(held_out_shares * self.held_out).sum(axis=(0, 1)),
        )


def likeliest_departures(fits: Mapping[str, Fits]) -> dict[str, Departure]:
    """Each drug's priors have the shares that the other drugs give them, by expectation maximisation."""
    evidence = np.array([fit.evidence for fit in fits.values()])
    likelihoods, imagined = softmax(evidence, axis=(1, 2)), _IMAGINED_DRUGS / evidence[0].size
    shares = likelihoods
    for _ in range(_ROUNDS):
        shares = likelihoods * (shares.sum(axis=0) + imagined)
        shares /= shares.sum(axis=(1, 2), keepdims=True)
    of_others = shares.sum(axis=0) - shares + imagined
    return {drug: fit.averaged(prior) for (drug, fit), prior in zip(fits.items(), of_others, strict=True)}


def _fit_lines(observed: Observations, covariance: np.ndarray, departures: np.ndarray, worth: np.ndarray) -> Fits:
    """Under each of the line's priors, which only change the inverse of `covariance` by a term of rank two."""
    (inverse, volume), priors = _inverted(covariance), _LINE_PRIORS[:, :, None] * np.eye(2)
    pulls = inverse @ observed.terms
    gains = np.eye(2) + priors @ (observed.terms.T @ pulls)
    doubts = np.linalg.solve(gains, priors)  # the covariances of the line's coefficients
    gaps = departures - _LINE_MEANS @ observed.terms.T
    steps = (doubts @ (gaps @ pulls)[..., None])[..., 0]
    weights, lines = gaps @ inverse - steps @ pulls.T, _LINE_MEANS + steps
    squares, volumes = (weights * gaps).sum(axis=1), volume + np.linalg.slogdet(gains)[1]

    held_out, held_out_evidence = np.empty_like(weights), np.empty_like(weights)
    for rows in rows_by_group(observed.patients):
        blocks = inverse[rows[:, :, None], rows[:, None, :]] - pulls[rows] @ doubts[:, None] @ pulls[rows].mT
        errors = np.linalg.solve(blocks, weights[:, rows, None])[..., 0]
        held_out[:, rows] = departures[rows] - errors
        held_out_evidence[:, rows] = _evidence(
            squares[:, None] - (errors * weights[:, rows]).sum(axis=2),
            volumes[:, None] + np.linalg.slogdet(blocks)[1],
            worth.sum() - worth[rows].sum(axis=1),
        )[..., None]
    return Fits(_evidence(squares, volumes, worth.sum()), lines, weights, held_out, held_out_evidence)


def _inverted(covariance: np.ndarray) -> tuple[np.ndarray, float]:
    """Its inverse and the logarithm of its determinant. Cholesky's factor gives both in a third of the usual time."""
    factor = linalg.cholesky(covariance, check_finite=False)
    upper = linalg.lapack.dpotri(factor)[0]
    return upper.T + np.triu(upper, 1), 2 * float(np.log(factor.diagonal()).sum())


def _evidence(squares: np.ndarray, volumes: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Of Student's t, as the size of the noise is unknown too."""
    return -(volumes + (count + IMAGINED_SAMPLES) * np.log(squares + IMAGINED_SAMPLES)) / 2
