"""MORGOTH's cluster analysis: the training rows that share a sample's leaves, and how well it fits among them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.engine.devices import choose_device
from gpuforest.engine.float_blocks import dense_block
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.estimators.checks import parameters
from gpuforest.explain.distances import DISTANCES, Correlation, Distance, Euclidean
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import check_samples, check_training_samples
from gpuforest.explain.parts import Part, answering_parts, training_rows, used_rows

_BLOCK_CELLS = 2**22


class LeafMates(NamedTuple):
    """What `leaf_mates` returns.

    Attributes
    ----------
    multiplicities : scipy.sparse.csr_array of shape (n_samples, n_training_rows)
        The row's draws, summed over the leaves that the sample reaches.
    weights : scipy.sparse.csr_array of shape (n_samples, n_training_rows)
        The row's share of the prediction, with sample and tree weights. A sample's shares sum to 1.
    """

    multiplicities: sparse.csr_array
    weights: sparse.csr_array


@documented
def leaf_mates(forest: Any, X: Any, *, labels: Any = None) -> LeafMates:
    """The training rows in the leaves that each sample reaches.

    Returns
    -------
    LeafMates
        How often each is there, and how much it weighs in the prediction.

    Examples
    --------
    >>> from gpuforest.explain import leaf_mates
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> leaf_mates(forest, [[1, 0]]).multiplicities.toarray()
    array([[0, 0, 5, 0]])
    """
    parts = list(answering_parts(forest, check_samples(forest, X), labels))
    multiplicities = _gather(forest, parts, _multiplicities).astype(np.int64)
    return LeafMates(multiplicities, _gather(forest, parts, lambda part: part.reader.weights(part.X)))


@documented
def silhouettes(
    forest: Any,
    X_train: Any,
    X: Any = None,
    *,
    rows: Any = None,
    distance: Distance = "pearson",
    duplicates: bool = True,
    scale: bool = True,
) -> np.ndarray:
    """How much further each sample is from its leaf-mates than they are from one another.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features) or None
        The samples. None scores the training samples, each without itself among its mates.
    rows : array-like of int or None
        Without `X`, the positions of the training samples to score. None is all.
    distance : {"pearson", "spearman", "cosine", "euclidean", "rank_magnitude"}
        The distance between two samples.
    duplicates : bool
        Whether mates count by their multiplicities, rather than once.
    scale : bool
        Whether each feature's training range is first mapped to 0 to 1.

    Returns
    -------
    ndarray of shape (n_samples,)
        From -1 to 1, and positive for a sample that fits poorly. NaN with under two mates.

    References
    ----------
    Rolli et al. Increasing trustworthiness of machine learning-based drug sensitivity prediction with a
    multivariate random forest approach.

    Examples
    --------
    >>> from gpuforest.explain import silhouettes
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> forest = RandomForestRegressor(50, min_samples_leaf=5, random_state=0).fit(X, y)
    >>> silhouettes(forest, X, X[:2] + 5, distance="euclidean") > 0.5
    array([ True,  True])
    """
    parameters.choice("distance", distance, DISTANCES)
    parameters.choice("duplicates", duplicates, (True, False))
    parameters.choice("scale", scale, (True, False))
    if X is not None and rows is not None:
        raise ValueError("rows chooses among the training samples, so give either it or X.")
    X_train, host = check_training_samples(forest, X_train), choose_device("cpu")
    chosen = slice(None) if rows is None else np.atleast_1d(rows)
    samples, sample_rows = X_train[chosen] if X is None else check_samples(forest, X), np.arange(len(X_train))[chosen]
    prepare = _preparation(X_train[used_rows(forest)], scale)
    training = prepare(X_train)
    if training.shape[1] < 2 and distance != "euclidean":  # one feature has no correlation or angle
        return np.full(samples.shape[0], np.nan)
    measure = Euclidean(training) if distance == "euclidean" else Correlation(distance, training)

    scores, size = np.empty(samples.shape[0]), max(1, _BLOCK_CELLS // max(X_train.shape))
    for start in range(0, len(scores), size):
        block = samples[start : start + size]
        mates = _gather(forest, list(answering_parts(forest, block)), _multiplicities)
        if not duplicates:
            mates.data[:] = 1
        if X is None:
            mates.data[mates.indices == np.repeat(sample_rows[start : start + size], np.diff(mates.indptr))] = 0
        sums = measure.sums(mates, prepare(dense_block(block, host)))
        scores[start : start + size] = _score(*sums, mates.sum(axis=1))
    return scores


def _score(within: np.ndarray, towards: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        d_train, d_test = within / (sizes * (sizes - 1)), towards / sizes
        scores = np.where(d_test == d_train, 0, (d_test - d_train) / np.maximum(d_test, d_train))
    return np.where(sizes < 2, np.nan, scores)


def _preparation(training: np.ndarray, scale: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Fill gaps with the training medians, and scale. A feature without values, or a range to scale by, is dropped."""
    low, high = (extreme.reduce(training).astype(np.float64) for extreme in (np.fmin, np.fmax))
    kept = np.flatnonzero(high > low if scale else high >= low)
    if not len(kept):
        return lambda X: np.zeros((len(X), 1))
    low, high = low[kept], high[kept]
    # One unit for all features changes no score, and keeps squares finite.
    origin, unit = (low, high - low) if scale else (0, np.ldexp(1.0, binary_exponent(np.stack([low, high])) - 1))

    @functools.cache
    def medians() -> np.ndarray:
        return np.nanmedian(training[:, kept].astype(np.float64), axis=0)

    def prepare(X: np.ndarray) -> np.ndarray:
        X = X.take(kept, axis=1).astype(np.float64, copy=False)
        gaps = np.isnan(X)
        return ((np.where(gaps, medians(), X) if gaps.any() else X) - origin) / unit

    return prepare


def _multiplicities(part: Part) -> sparse.csr_matrix:
    """Where every row and every leaf weighs 1, a row's weight is its mean bootstrap count over the trees."""
    forest = part.reader.forest

    def unweighted() -> Forest:
        trees = forest.trees._replace(
            leaf_weight=np.ones_like(forest.trees.leaf_weight), weighting=np.zeros_like(forest.trees.weighting)
        )
        return Forest(trees, np.ones((1, forest.n_rows)), forest.channel_map, forest.n_features)

    plain = forest.derived("unweighted", choose_device("cpu"), unweighted)
    means = PlacedReader(plain, part.reader.device, part.reader.n_jobs).weights(part.X)
    means.data = np.rint(means.data * forest.n_trees)
    return means


def _gather(forest: Any, parts: list[Part], read: Callable[[Part], sparse.csr_matrix]) -> sparse.csr_array:
    """The parts' matrices as one, of all samples and all training rows."""
    if parts[0].forest is forest:
        return sparse.csr_array(read(parts[0]))
    pieces = []
    for part in parts:
        matrix, shape = read(part), (len(part.rows), len(used_rows(forest)))
        pieces.append(
            sparse.csr_array((matrix.data, training_rows(forest, part)[matrix.indices], matrix.indptr), shape=shape)
        )
    return sparse.vstack(pieces, format="csr")[np.argsort(np.concatenate([part.rows for part in parts]))]
