"""The matrices that the ridges of all drugs share.

A ridge's residuals are R y, where R = I - H and H is its hat matrix. R depends on the samples and the penalty but not
on the drug, and one eigendecomposition gives it for every penalty.
"""

import numpy as np
import pandas as pd

from gpuforest.engine.arithmetic import ratio
from gpuforest.io.joining import table_number
from gpuforest.study.data.features import Features
from gpuforest.study.methods.ridge.model import RidgeInput

_LARGEST_GRAM = 4000  # if samples and genes are both more, only this many of the most variable genes are penalised
_MOST_GAPS, _FEWEST_IN_BATCH, _MOST_BATCHES = 0.06, 7, 4
_EMPHASES = [0.25, 0.8]


class Design:
    """The standardised genes of the samples that ridges may use. Rows are positions among those samples.

    A feature's penalty is divided by its weight. With an `emphasis` of 1 each table of features weighs as much in all
    as the largest, so that a few mutations do not drown among the genes. With 0 all features weigh the same.
    """

    def __init__(self, features: Features, emphasis: float = 0) -> None:
        self.input = RidgeInput.of(features)
        self.Z = self.input.z_scores(features)
        self.weights = _table_weights(self.input.genes) ** emphasis
        self._penalised = self.Z * np.sqrt(self.weights) if emphasis else self.Z
        if min(self.Z.shape) > _LARGEST_GRAM:
            order = np.lexsort([-self.input.scale.deviations, -self.weights])
            self.weights[order[_LARGEST_GRAM:]] = 0
            self._penalised = self._penalised.compress(self.weights > 0, axis=1)
        self.n_penalised = self._penalised.shape[1]
        self._gram = self._penalised @ self._penalised.T if len(self.Z) <= self.n_penalised else None
        self._bases: dict[bytes, Basis] = {}
        self._distances = np.abs(self.Z, dtype=np.float32)
        self._distances /= np.sqrt(np.maximum(1 - self._distances.mean(axis=0) ** 2, 0.05))

    def predictions(self, duals: np.ndarray) -> np.ndarray:
        """(fits, rows), by the penalised slopes that follow from these weights of the rows."""
        return duals @ self._penalised @ self._penalised.T if self._gram is None else duals @ self._gram

    def bends(self, residuals: np.ndarray) -> np.ndarray:
        """(fits, genes): the squared z statistic of each gene's distance from its mean, which no slope can show."""
        directions = ratio(residuals, np.linalg.norm(residuals, axis=1, keepdims=True), 0)
        return (directions.astype(np.float32) @ self._distances) ** 2

    def basis_for(self, measured: np.ndarray, available: np.ndarray) -> "Basis":
        """The shared basis of the `available` rows, unless a drug has so many gaps that its own is cheaper."""
        n_rows, n_gaps, rank = len(available), len(available) - len(measured), min(len(measured), self.n_penalised)
        shared_cost = 4 * n_gaps * n_rows * (n_gaps + min(n_rows, self.n_penalised))  # rough multiplications
        if shared_cost > 6 * rank**3 + 2 * len(measured) * rank**2:
            return self._decompose(measured)
        if (key := available.tobytes()) not in self._bases:
            self._bases[key] = self._decompose(available)
        return self._bases[key]

    def _decompose(self, rows: np.ndarray) -> "Basis":
        """The basis of these rows, from the smaller of their two Gram matrices after centring."""
        if self._gram is not None:
            gram = self._gram[np.ix_(rows, rows)]
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
        else:
            centred = self._penalised[rows]
            centred -= centred.mean(axis=0)
            gram = centred @ centred.T if len(rows) <= self.n_penalised else centred.T @ centred
        values, vectors = np.linalg.eigh(gram)
        is_real = values > 1e-9 * max(values[-1], 1)
        values, vectors = values[is_real], vectors[:, is_real]
        if len(rows) > self.n_penalised:
            vectors = centred @ (vectors / np.sqrt(values))
        with_intercept = np.full((len(rows), 1 + len(values)), len(rows) ** -0.5)  # by rows, which drugs take out
        with_intercept[:, 1:] = vectors
        return Basis(rows, with_intercept, np.r_[np.inf, values])


def designs_for(features: Features) -> list[Design]:
    """Several if the features are from tables of unequal size, since only some drugs depend on the small ones."""
    emphases = _EMPHASES if _table_weights(features.genes).max(initial=1) > 1 else [0]
    return [Design(features, emphasis) for emphasis in emphases]


def _table_weights(genes: pd.Index) -> np.ndarray:
    tables = np.fromiter(map(table_number, genes), int)
    sizes = np.bincount(tables)
    return sizes.max(initial=1) / sizes[tables]


class Basis:
    """The eigenvectors and eigenvalues of some rows' Gram matrix. The first stands for the intercept.

    Its methods give parts of R, which is never formed: its size would grow with the square of the samples.
    """

    def __init__(self, rows: np.ndarray, vectors: np.ndarray, values: np.ndarray) -> None:
        self.rows, self._vectors, self._values = rows, vectors, values
        self._diagonals: dict[float, np.ndarray] = {}

    def kept(self, penalty: float) -> np.ndarray:
        """The eigenvalues of H."""
        return 1 / (1 + penalty / self._values)

    def project(self, series: np.ndarray) -> np.ndarray:
        """(series, rows) as (series, eigenvectors), which serves every penalty."""
        return series @ self._vectors

    def project_rows(self, rows: np.ndarray) -> np.ndarray:
        """The same for series that are 1 at one row each."""
        return self._vectors[rows]

    def fitted(self, projected: np.ndarray, penalties: list[float]) -> np.ndarray:
        """For each penalty, H times each series. One product serves them all, as a small one is mostly set-up."""
        scaled = np.vstack([projected * self.kept(penalty) for penalty in penalties])
        return (scaled @ self._vectors.T).reshape(len(penalties), *projected.shape[:-1], -1)

    def blocks(self, groups: np.ndarray, penalty: float) -> np.ndarray:
        """(groups, size, size) from the diagonal of R, for (groups, size) rows."""
        if groups.shape[1] > 1:
            vectors = self._vectors[groups]
            return np.eye(groups.shape[1]) - (vectors * self.kept(penalty)) @ vectors.mT
        if penalty not in self._diagonals:
            self._diagonals[penalty] = 1 - np.einsum("ik,ik,k->i", self._vectors, self._vectors, self.kept(penalty))
        return self._diagonals[penalty][groups, None]


def screened_together(is_measured: np.ndarray) -> np.ndarray:
    """For (drugs, samples), each drug's samples together with those of the drugs that were screened like it.

    Screens test batches of drugs on much the same samples, so a basis for each large batch leaves few gaps.
    """
    counts, unions, batches = is_measured.sum(axis=1), is_measured[:0], np.empty(len(is_measured), int)
    for drug in np.argsort(-counts, kind="stable"):
        suits = (unions | is_measured[drug]).sum(axis=1) <= (1 + _MOST_GAPS) * counts[drug]
        if not suits.any():
            unions, suits = np.vstack([unions, is_measured[drug]]), np.r_[suits, True]
        batches[drug] = suits.argmax()
        unions[batches[drug]] |= is_measured[drug]
    sizes = np.bincount(batches)
    is_large = (sizes >= _FEWEST_IN_BATCH) & ((-sizes).argsort(kind="stable").argsort() < _MOST_BATCHES)
    return unions[batches] | ~is_large[batches, None]
