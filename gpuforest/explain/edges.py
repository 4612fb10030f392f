"""The forest graph as arrays: how often paths step from one feature to another, and at which levels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpuforest.engine.arithmetic import ratio
from gpuforest.engine.devices import choose_device
from gpuforest.engine.placement.costs import PATHS_EFFORT
from gpuforest.engine.reading.path_sums import Steps, join_steps, steps_of_group, steps_of_rows
from gpuforest.engine.reading.reader import Reader
from gpuforest.estimators import HierarchicalForest, internals
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import check_forest, check_samples
from gpuforest.explain.parts import Part, answering_parts, classifier_of, training_parts, whole


class EdgeCounts(NamedTuple):
    """The forest graph as arrays.

    Attributes
    ----------
    counts : scipy.sparse.csr_array of shape (n_features, n_features)
        The steps from a split on the row's feature to one on the column's.
    visits : ndarray of shape (n_features,)
        How often paths pass a split on each feature.
    levels : ndarray of shape (n_features,)
        The mean level of those visits, with the root at 0; NaN without any.
    n_samples : int
        How many samples were counted; 1 for the forest itself.
    """

    counts: sparse.csr_array
    visits: np.ndarray
    levels: np.ndarray
    n_samples: int


@documented
def edge_counts(forest: Any, X: Any = None) -> EdgeCounts:
    """Count the steps from feature to feature on the paths of a sample or a group, which may be empty.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features) or None
        A sample or a group. None counts each split of the forest once.

    Returns
    -------
    EdgeCounts
        The counts of `forest_graph`, as arrays.

    Examples
    --------
    >>> from gpuforest.explain import edge_counts
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> edge_counts(forest, [[1, 0]]).counts.toarray()
    array([[0, 5],
           [0, 0]])
    """
    check_forest(forest)
    if X is None:
        readers = [Reader(internals.grown_forest(plain), choose_device("cpu")) for plain, _ in training_parts(forest)]
        steps = join_steps([steps_of_group(reader, None) for reader in readers])
        n_samples = 1
    elif getattr(X, "shape", None) == (0, forest.n_features_in_):
        steps, n_samples = Steps(*np.empty((len(Steps._fields), 0), np.int64)), 0
    else:
        X = check_samples(forest, X)
        steps, n_samples = _steps(forest, X, steps_of_group), X.shape[0]
    n_features, edges = forest.n_features_in_, steps.sources >= 0
    entries = steps.counts[edges].astype(np.int64), (steps.sources[edges], steps.targets[edges])
    visits, level_sums = (np.bincount(steps.targets, part, n_features) for part in (steps.counts, steps.level_sums))
    levels = ratio(level_sums, visits, np.nan)
    return EdgeCounts(sparse.csr_array(entries, shape=(n_features,) * 2), visits.astype(np.int64), levels, n_samples)


class SampleCounts(NamedTuple):
    """Each sample's paths on their own. The matrices have a row for each sample."""

    counts: sparse.csr_array  # a column for each edge, at source * features + target
    levels: sparse.csr_array  # a column for each feature, and an entry, perhaps of 0, for each that was visited


def sample_counts(forest: Any, X: Any) -> SampleCounts:
    X = check_samples(forest, X)
    steps, (n_rows, n_features) = _steps(forest, X, steps_of_rows), X.shape
    edges, keys = steps.sources >= 0, steps.sources * n_features + steps.targets
    entries = steps.counts[edges].astype(np.int64), (steps.rows[edges], keys[edges])
    visits, levels = (
        sparse.csc_array((part, (steps.rows, steps.targets)), shape=X.shape).tocsr()
        for part in (steps.counts, steps.level_sums)
    )
    levels.data /= visits.data
    return SampleCounts(sparse.csr_array(entries, shape=(n_rows, n_features**2)), levels)


def _steps(forest: Any, X: Any, count: Callable[[Reader, Any], Steps]) -> Steps:
    parts = list(answering_parts(forest, X))
    if isinstance(forest, HierarchicalForest):
        parts.append(whole(classifier_of(forest), X))

    def steps_of(part: Part) -> Steps:
        steps = part.reader.ask(part.X, lambda reader: count(reader, part.X), PATHS_EFFORT)
        return steps._replace(rows=part.rows[steps.rows])

    return join_steps([steps_of(part) for part in parts])
