"""Gene selection by ReliefF for regression (Robnik-Šikonja and Kononenko, 1997)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import check_array, check_scalar, gen_batches

from gpuforest.pharma.glossary import documented
from gpuforest.pharma.selector import Selector

_BLOCK_CELLS = 2**17  # stays in cache
_ROWS_AT_ONCE = 64


@documented
class ReliefFSelector(Selector):
    """Keeps the columns that differ between neighbouring rows most when their responses differ too.

    Columns and y are scaled by their ranges, and neighbours are nearest by the sum of absolute gaps; the
    earlier row wins a tie. NaN in X counts as the column's mean. Constant columns are never kept.

    Parameters
    ----------
    n_neighbors : int
        How many neighbours each row is compared with.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        sum(ab)/sum(b) - sum(a(1 - b))/sum(1 - b) over the pairs of neighbours, where a is the gap in the column
        and b the gap in y.
    selected_ : ndarray of shape (n_kept,)
        The kept columns, best first. `transform` returns them in their order in X.

    References
    ----------
    Robnik-Šikonja and Kononenko (2003). Theoretical and empirical analysis of ReliefF and RReliefF. Machine
    Learning 53, 23-69.

    Examples
    --------
    >>> from gpuforest.pharma import ReliefFSelector
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((200, 10))
    >>> ReliefFSelector(1).fit(X, X[:, 7]).selected_
    array([7])
    """

    def __init__(self, k: int = 500, *, n_neighbors: int = 10) -> None:
        self.k = k
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        """Score the columns, and list the best in `selected_`.

        Returns
        -------
        self
            The fitted selector.
        """
        check_scalar(self.k, "k", Integral, min_val=1)
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        X, y = self._read(X, y, ensure_all_finite="allow-nan", ensure_min_samples=2)
        X, y = _range_scaled(X), _range_scaled(check_array(y[:, None], dtype=np.float64, input_name="y"))[:, 0]
        neighbours = _neighbours(X, min(self.n_neighbors, len(X) - 1))
        response_gaps = abs(y[:, None] - y[neighbours])
        weights = _shares(response_gaps) - _shares(1 - response_gaps)
        self.scores_ = np.zeros(X.shape[1])
        for rows in gen_batches(len(X), max(1, _BLOCK_CELLS // (neighbours.shape[1] * X.shape[1]))):
            self.scores_ += np.einsum("rn,rnc->c", weights[rows], abs(X[neighbours[rows]] - X[rows, None]))
        order = np.argsort(-self.scores_, kind="stable")
        self.selected_ = order[X.any(axis=0)[order]][: self.k]
        return self


def _range_scaled(values: np.ndarray) -> np.ndarray:
    """A copy with each column from 0 to 1, or all 0 if it is constant, and its mean in place of NaN."""
    values = np.divide(values, 2, dtype=np.float64, order="C")  # so that no range overflows
    missing = np.isnan(values)
    values -= np.fmin.reduce(values)
    values[missing] = 0
    span = values.max(axis=0)
    values /= np.where(span > 0, span, 1)
    np.copyto(values, values.sum(axis=0) / np.maximum(len(values) - missing.sum(axis=0), 1), where=missing)
    return values


def _neighbours(X: np.ndarray, count: int) -> np.ndarray:
    """(rows, count): each row's nearest other rows. A distance is worked out once, for both of its rows."""
    least, nearest = np.full((len(X), count), np.inf), np.zeros((len(X), count), int)

    def offer(rows: slice, distances: np.ndarray, first: int) -> None:
        """The rows from `first` on, which come after all that were offered before."""
        is_any_nearer = distances.min(axis=1) < least[rows, -1]
        changed = rows.start + np.flatnonzero(is_any_nearer)
        distances = np.hstack([least[changed], distances[is_any_nearer]])
        order = np.argsort(distances, kind="stable")[:, :count]
        earlier = np.take_along_axis(nearest[changed], order.clip(max=count - 1), 1)
        nearest[changed] = np.where(order < count, earlier, first + order - count)
        least[changed] = np.take_along_axis(distances, order, 1)

    for rows in gen_batches(len(X), _ROWS_AT_ONCE):
        distances = cdist(X[rows.start :], X[rows], "cityblock")
        np.fill_diagonal(distances, np.inf)
        offer(rows, distances.T, rows.start)
        offer(slice(rows.stop, None), distances[rows.stop - rows.start :], rows.start)
    return nearest


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum() or 1)
