"""Which edges of the forest graph two groups of samples take at different rates."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.stats import false_discovery_control

from gpuforest.estimators.checks import parameters
from gpuforest.explain.edges import sample_counts
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import feature_names

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_CELLS = 2**20
_PERMUTATIONS_PER_EDGE = 100  # so that one edge alone can reach a q-value of 0.01


@documented
def edge_test(
    forest: Any,
    X_a: Any,
    X_b: Any,
    *,
    names: Iterable[Any] | None = None,
    min_count: float = 1,
    n_permutations: int | None = None,
    random_state: Any = 0,
) -> "pd.DataFrame":
    """Test each edge for a difference in its mean count between two groups, by shuffling the samples between them.

    Parameters
    ----------
    X_a : array-like of shape (n_a, n_features)
        The first group.
    X_b : array-like of shape (n_b, n_features)
        The second group.
    min_count : float
        Only edges that both groups together take at least this often per sample are tested.
    n_permutations : int or None
        None is 100 for each edge, and at least 999.

    Returns
    -------
    pandas.DataFrame
        A row for each edge, the clearest first: `source`, `target`, `mean_a`, `mean_b`, `difference`, the two-sided
        `p_value` and Benjamini and Hochberg's `q_value`.

    Examples
    --------
    >>> from gpuforest.explain import edge_test
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> forest = RandomForestRegressor(50, min_samples_leaf=5, random_state=0).fit(X, y)
    >>> table = edge_test(forest, X[y < 10], X[y > 18])
    >>> bool(table["q_value"][0] < 0.05)
    True
    """
    import pandas as pd

    labels, least = np.array(feature_names(forest, names), object), parameters.number("min_count", min_count)
    groups = [sample_counts(forest, X).counts for X in (X_a, X_b)]
    keys, counts = _frequent_edges(sparse.vstack(groups, format="csr"), least)
    if n_permutations is None:
        n_permutations = max(999, _PERMUTATIONS_PER_EDGE * len(keys))
    random, n_a = np.random.default_rng(parameters.seed(random_state)), groups[0].shape[0]
    p_values = _p_values(counts, n_a, parameters.count("n_permutations", n_permutations, 1), random)
    mean_a, mean_b = counts[:n_a].mean(axis=0), counts[n_a:].mean(axis=0)
    table = {
        "source": labels[keys // len(labels)],
        "target": labels[keys % len(labels)],
        "mean_a": mean_a,
        "mean_b": mean_b,
        "difference": mean_a - mean_b,
        "p_value": p_values,
        "q_value": false_discovery_control(p_values),
    }
    return pd.DataFrame(table).iloc[np.lexsort([-np.abs(mean_a - mean_b), p_values])].reset_index(drop=True)


def _frequent_edges(counts: sparse.csr_array, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The keys and counts of the edges that are taken often. This ignores the groups, so the p-values stay valid."""
    keys, columns = np.unique(counts.indices, return_inverse=True)
    compact = sparse.csr_array((counts.data, columns, counts.indptr), shape=(counts.shape[0], len(keys)))
    kept = np.flatnonzero(compact.sum(axis=0) >= least * counts.shape[0])
    return keys[kept], compact[:, kept].toarray().astype(np.float64)


def _p_values(counts: np.ndarray, n_a: int, n_permutations: int, random: np.random.Generator) -> np.ndarray:
    n_samples, n_edges = counts.shape
    centred = n_samples * counts - counts.sum(axis=0)  # whole numbers, so ties are exact
    observed, in_a = np.abs(centred[:n_a].sum(axis=0)), (np.arange(n_samples) < n_a).astype(np.float64)
    as_large, size = np.zeros(n_edges), max(1, _BLOCK_CELLS // max(n_samples, n_edges))
    for start in range(0, n_permutations, size):
        shuffled = random.permuted(np.tile(in_a, (min(size, n_permutations - start), 1)), axis=1)
        as_large += (np.abs(shuffled @ centred) >= observed).sum(axis=0)
    return (1 + as_large) / (1 + n_permutations)
