"""MORGOTH's five distances, summed over weighted clusters by matrix products.

`mates` is a sparse (samples, training rows) matrix of multiplicities m. For each sample x, `sums` gives the sum of
m_i m_j d(i, j) over all pairs of its mates, and the sum of m_i d(x, i). A row is at distance 0 from its own copies.
"""

from typing import Literal, get_args

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

Distance = Literal["pearson", "spearman", "cosine", "euclidean", "rank_magnitude"]
DISTANCES = get_args(Distance)

_ROUNDING = 1e-13  # of a distance that should be 0, relative to the terms that cancel in it
_TILE = 192  # a tile of distances stays in cache


class Correlation:
    """A distance of 1 - (<u_i, v_j> + <u_j, v_i>) / 2, whose sum over pairs needs only the sums of u and of v."""

    def __init__(self, distance: str, training: np.ndarray) -> None:
        self._distance = distance
        self._u, self._v = self._vectors(training)
        self._to_itself = 1 - np.vecdot(self._u, self._v)  # 1 for a row without a correlation, and otherwise 0

    def _vectors(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._distance == "rank_magnitude":
            ranks, values = _centred(rankdata(X, axis=1)), _centred(X)
            return ranks, _divided(values, np.vecdot(ranks, values))
        X = rankdata(X, axis=1) if self._distance == "spearman" else X
        X = X if self._distance == "cosine" else _centred(X)
        X = _divided(X, np.sqrt(np.vecdot(X, X)))
        return X, X

    def sums(self, mates: sparse.csr_array, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (u, v), sizes, sum_u = self._vectors(X), mates.sum(axis=1), mates @ self._u
        sum_v = sum_u if self._v is self._u else mates @ self._v
        within = sizes**2 - np.vecdot(sum_u, sum_v) - mates.power(2) @ self._to_itself
        towards = sizes - (np.vecdot(u, sum_v) + np.vecdot(v, sum_u)) / 2
        return within * (within > _ROUNDING * sizes**2), towards * (towards > _ROUNDING * sizes)


class Euclidean:
    """Distances in tiles, each one product: |x - y|² = <(x, |x|², 1), (-2y, 1, |y|²)>."""

    def __init__(self, training: np.ndarray) -> None:
        self._centre = np.median(training, axis=0)  # keeps the terms that cancel small
        self._rows = self._extended(training)

    def _extended(self, X: np.ndarray) -> np.ndarray:
        X = X - self._centre
        # Shrunk, so that equal rows come out just below 0, and not at the root of a rounding error.
        return np.column_stack([X, np.vecdot(X, X) * (1 - _ROUNDING), np.ones(len(X))])

    def sums(self, mates: sparse.csr_array, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = np.flatnonzero(np.bincount(mates.indices))
        (n_samples, n_features), sizes = X.shape, np.diff(mates.indptr).astype(float)
        # Samples that have few mates in common are cheaper one by one. A root costs about 50 products.
        if len(columns) ** 2 * (n_features + 50 + n_samples) <= (sizes @ sizes) * (n_features + 50):
            return self._dense_sums(columns, mates[:, columns].toarray(), self._extended(X))
        mate_rows, mate_weights = (np.split(part, mates.indptr[1:-1]) for part in (mates.indices, mates.data))
        clusters = zip(mate_rows, mate_weights, self._extended(X), strict=True)
        within, towards = np.hstack([self._dense_sums(rows, m[None], x[None]) for rows, m, x in clusters])
        return within, towards

    def _dense_sums(
        self, columns: np.ndarray, weights: np.ndarray, samples: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows[columns]
        partners = np.column_stack([-2 * rows[:, :-2], rows[:, -1], rows[:, -2]])
        within, towards = np.zeros((2, len(samples)))
        for start in range(0, len(columns), _TILE):
            tile = slice(start, start + _TILE)
            towards += np.vecdot(_distances(samples, partners[tile]), weights[:, tile])
            for first in range(0, start + 1, _TILE):
                other = slice(first, first + _TILE)
                spread = weights[:, other] @ _distances(rows[other], partners[tile])
                within += np.vecdot(spread, weights[:, tile]) * (1 if first == start else 2)
        return within, towards


def _distances(rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
    squares = rows @ partners.T
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _centred(X: np.ndarray) -> np.ndarray:
    X = X - X[:, :1]  # so that a constant row becomes exactly 0
    return X - X.mean(axis=1, keepdims=True)


def _divided(X: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    return X / np.where(divisors > 0, divisors, 1)[:, None]
