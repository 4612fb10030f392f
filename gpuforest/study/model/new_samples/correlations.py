"""How the drugs' held-out errors go together, as a few factors that they share. Errors are in standard deviations."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import erfcx
from threadpoolctl import threadpool_limits

from gpuforest.engine.grown.trees import require

_MOST_FACTORS, _SAMPLES_PER_FACTOR, _MOST_SAMPLES = 40, 10, 2000
_FITTING_ROUNDS, _WEIGHING_ROUNDS = 5, 4
_LARGEST_ERROR = 4  # in fitting, so that no one sample makes a factor
_LEAST_NOISE = 0.05
_STEPS = 127  # of a loading, which then fits in a byte
_WILD = 3.5  # standard deviations from what the other measurements imply, beyond which one counts less and less
_TAIL_DEGREES = 20  # of freedom, by which a sample whose measurements disagree keeps wider intervals


class Weighed(NamedTuple):
    """Some samples' errors for the measured drugs, ready to condition on. Each is (samples, drugs)."""

    errors: np.ndarray  # for a bound, an exact error that would have the same effect
    weights: np.ndarray  # 0 without a measurement
    surprises: np.ndarray  # squared distances from what the sample's other errors imply; NaN if bound, wild or missing


@dataclass(frozen=True, eq=False)
class Correlations:
    """A sample has a hidden value for each factor. A drug's error is their sum by its loadings, plus its own noise."""

    drugs: pd.Index
    steps: np.ndarray  # (drugs, factors): the loadings, in `_STEPS`
    counts: np.ndarray  # of the samples behind each drug's loadings

    def __post_init__(self) -> None:
        require(self.steps.shape[:-1] == self.counts.shape == self.drugs.shape, "the correlations do not fit the drugs")

    @classmethod
    def of(cls, errors: pd.DataFrame) -> Self:
        """From samples by drugs with any gaps, by variational Bayes, which drops factors that chance could give."""
        counts = errors.notna().sum(axis=1).to_numpy()
        table = errors.to_numpy(float)[np.argsort(-counts, kind="stable")[: min(_MOST_SAMPLES, np.sum(counts > 0))]]
        is_known, table = ~np.isnan(table), np.nan_to_num(table).clip(-_LARGEST_ERROR, _LARGEST_ERROR)
        n_factors = max(1, min(_MOST_FACTORS, len(table) // _SAMPLES_PER_FACTOR, table.shape[1] // 2))
        with threadpool_limits(1):  # so that the thread count decides no last bit
            loadings = _fit_loadings(table, is_known, n_factors)
        steps = np.rint(_STEPS * loadings).astype(np.int8)
        return cls(pd.Index(errors.columns, dtype=object), steps[:, steps.any(axis=0)], is_known.sum(axis=0))

    def or_likelier(self, known: "Correlations", errors: pd.DataFrame) -> "Correlations":
        """These, which were fitted to `errors`, or else the `known` ones of their drugs if those describe them better.

        Fitting flatters these by about a half for each loading.
        """
        if self.log_likelihood(errors) - np.count_nonzero(self.steps) / 2 > known.log_likelihood(errors):
            return self
        rows = known.drugs.get_indexer(self.drugs)
        return Correlations(self.drugs, known.steps[rows], known.counts[rows])

    def log_likelihood(self, errors: pd.DataFrame) -> float:
        loadings, noise, _ = self.of_drugs(errors.columns)
        is_known, table = errors.notna().to_numpy(), errors.fillna(0).clip(-_LARGEST_ERROR, _LARGEST_ERROR).to_numpy()
        means, covariances = _factors(loadings, _products(loadings), table, is_known / noise)
        squares = np.sum(table / noise * (table - means @ loadings.T))
        return float(np.linalg.slogdet(covariances)[1].sum() - np.sum(is_known * np.log(noise)) - squares) / 2

    def of_drugs(self, drugs: pd.Index) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their loadings, the variances of their own noise, and their counts."""
        loadings = self.steps[positions := self.drugs.get_indexer(drugs)] / _STEPS
        return loadings, (1 - (loadings**2).sum(axis=1)).clip(_LEAST_NOISE), self.counts[positions].clip(1)

    def matrix(self, drugs: pd.Index) -> np.ndarray:
        loadings, noise, _ = self.of_drugs(drugs)
        return loadings @ loadings.T + np.diag(noise)

    def weigh(self, drugs: pd.Index, errors: np.ndarray, sides: np.ndarray) -> Weighed:
        """Judge each error by the sample's others. `sides` is 1 or -1 where the true error may be higher or lower."""
        loadings, noise, _ = self.of_drugs(drugs)
        is_known, given, products = ~np.isnan(errors), np.nan_to_num(errors), _products(loadings)
        expected, variances = np.zeros_like(given), np.ones_like(given)
        for round_ in range(_WEIGHING_ROUNDS):
            squares = (given - expected) ** 2 / variances
            errors, extra_variances = given.copy(), variances * _wildness(squares)
            if (bounds := is_known & (sides != 0)).any():  # by expectation propagation
                middle, deviation = expected[bounds], np.sqrt(variances[bounds])
                mean, variance = beyond((given[bounds] - middle) / deviation, sides[bounds])
                told = (1 - variance).clip(1e-6)
                errors[bounds] = middle + deviation * mean / told
                extra_variances[bounds] = deviation**2 * (1 / told - 1 + _wildness(mean**2))
            weights = is_known / (noise + extra_variances)
            if round_ < _WEIGHING_ROUNDS - 1:
                means, covariances = _factors(loadings, products, errors, weights)
                shared = _flat(covariances) @ products.T
                kept = 1 - weights * shared  # dividing by it takes the error's own part out again
                expected, variances = (means @ loadings.T - weights * shared * errors) / kept, shared / kept + noise
        return Weighed(errors, weights, np.where(is_known & ~bounds & (squares < _WILD**2), squares, np.nan))

    def condition(self, measured: pd.Index, weighed: Weighed, drugs: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the errors for `drugs`. Each is (samples, drugs)."""
        known, (loadings, noise, counts) = self.of_drugs(measured)[0], self.of_drugs(drugs)
        means, covariances = _factors(known, _products(known), weighed.errors, weighed.weights)
        of_loadings = (means**2).sum(axis=1, keepdims=True) / counts  # which few samples leave uncertain
        variances = _flat(covariances) @ _products(loadings).T + noise * (1 + of_loadings)
        excess = np.nansum(weighed.surprises - 1, axis=1).clip(0)
        scales = 1 + excess / (_TAIL_DEGREES + np.sum(weighed.weights > 0, axis=1))
        return means @ loadings.T, variances * scales[:, None]

    def parts(self, measured: pd.Index, weighed: Weighed, drug: str) -> np.ndarray:
        """(samples, measured): what each measurement adds to the mean of `condition`."""
        known, (loadings,) = self.of_drugs(measured)[0], self.of_drugs(pd.Index([drug]))[0]
        covariances = _factors(known, _products(known), weighed.errors, weighed.weights)[1]
        return covariances @ loadings @ known.T * weighed.weights * weighed.errors


def beyond(bounds: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of a standard normal value that lies above its bound (side 1) or below it (-1)."""
    edges = (sides * bounds).clip(-30, 30)
    means = np.sqrt(2 / np.pi) / erfcx(edges / np.sqrt(2))
    return sides * means, 1 - means * (means - edges)


def _wildness(squares: np.ndarray) -> np.ndarray:
    return (squares / _WILD**2).clip(1, 1e3) ** 3 - 1


def _flat(squares: np.ndarray) -> np.ndarray:
    return squares.reshape(len(squares), squares.shape[1] ** 2)


def _products(rows: np.ndarray) -> np.ndarray:
    """Each row's outer product, flat. With it, every pattern of gaps costs one matrix product."""
    return _flat(rows[:, :, None] * rows[:, None, :])


def _factors(
    loadings: np.ndarray, products: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The means and the covariances of each sample's factors."""
    size = loadings.shape[1]
    covariances = np.linalg.inv((weights @ products).reshape(len(weights), size, size) + np.eye(size))
    return np.einsum("ijk,ik->ij", covariances, (weights * errors) @ loadings), covariances


def _fit_loadings(errors: np.ndarray, is_known: np.ndarray, size: int) -> np.ndarray:
    counts, squares = is_known.sum(axis=0).clip(1), (errors**2).sum(axis=0)
    _, strengths, axes = np.linalg.svd(errors / np.sqrt(counts), full_matrices=False)
    loadings = 0.8 * axes[:size].T * strengths[:size]
    noise, products = (1 - (loadings**2).sum(axis=1)).clip(_LEAST_NOISE), _products(loadings)
    for _ in range(_FITTING_ROUNDS):
        means, covariances = _factors(loadings, products, errors, is_known / noise)
        moments, sums = is_known.T @ (by_sample := _flat(covariances) + _products(means)), errors.T @ means
        prior = np.diag(1 / products[:, :: size + 1].mean(axis=0).clip(1e-9))
        loading_covariances = np.linalg.inv(moments.reshape(-1, size, size) / noise[:, None, None] + prior)
        loadings = np.einsum("ijk,ik->ij", loading_covariances, sums / noise[:, None])
        products = _products(loadings) + _flat(loading_covariances)
        residual_squares = squares - 2 * (loadings * sums).sum(axis=1) + (products * moments).sum(axis=1)
        noise = (residual_squares / counts).clip(_LEAST_NOISE)
        # Factors that are standard and at right angles again describe the same errors, and save most rounds.
        rotation = np.linalg.cholesky(by_sample.mean(axis=0).reshape(size, size))
        rotation = rotation @ np.linalg.eigh(rotation.T @ ((1 / noise) @ products).reshape(size, size) @ rotation)[1]
        loadings = loadings @ rotation
        products = _products(loadings) + _flat(rotation.T @ loading_covariances @ rotation)
    return loadings / np.sqrt(noise + (loadings**2).sum(axis=1))[:, None]
