"""A node's draw of features is a fair shuffle."""

import numpy as np
import pytest
from numba import njit
from scipy.stats import chi2

from gpuforest.engine.growing.jobs import MAX_FEATURES
from gpuforest.kernels.rules import draws


@njit
def _fill(found, n_features):
    """The nodes are those of one complete tree, so that kinship would show."""
    keys, low_bits = np.zeros(len(found), np.uint64), draws.low_bits_for(n_features)
    for node in range(len(found)):
        if node:
            keys[node] = draws.child_key(keys[(node - 1) // 2], (node - 1) % 2)
        for draw in range(found.shape[1]):
            found[node, draw] = draws.draw_feature(draws.feature_key(keys[node]), draw, n_features, low_bits)


def drawn(n_nodes, n_draws, n_features):
    found = np.empty((n_nodes, n_draws), np.int64)
    _fill(found, n_features)
    return found


def assert_uniform(counts):
    assert chi2.sf(((counts - counts.mean()) ** 2 / counts.mean()).sum(), counts.size - 1) > 1e-5


def pair_counts(first, second, size):
    return np.bincount(first * size + second, minlength=size * size).reshape(size, size)


@pytest.mark.parametrize("sizes", [range(1, 140), [255, 256, 257, 1023, 1024, 1025, 17_419, 2**16 + 1]])
def test_each_nodes_draws_are_a_permutation(sizes):
    for size in sizes:
        assert (np.sort(drawn(10, size, size)) == np.arange(size)).all()


@pytest.mark.parametrize("n_features", [MAX_FEATURES - 1, MAX_FEATURES])
def test_draws_among_the_most_features_allowed_are_distinct_and_spread_evenly(n_features):
    (features,) = drawn(1, 200_000, n_features)
    assert len(np.unique(features)) == len(features)
    assert features.min() >= 0 and features.max() < n_features
    assert_uniform(np.bincount(features * 256 // n_features))


@pytest.mark.parametrize("n_features", [2, 3, 5, 7, 16, 17, 50, 65, 1000, 17_419])
def test_every_feature_is_as_likely_at_each_position(n_features):
    for features in drawn(200_000, min(n_features, 4), n_features).T:
        assert_uniform(np.bincount(features, minlength=n_features))


@pytest.mark.parametrize("n_features", [3, 4, 5, 7, 10, 16, 17, 33, 50, 65, 100])
def test_every_pair_of_features_is_as_likely(n_features):
    features = drawn(100_000, min(n_features, 9), n_features)
    # Draws 4 or 8 apart can differ in their high half only, which a Feistel network mixes last.
    for a, b in ((0, 1), (1, 2), (0, min(4, n_features - 1)), (0, -1)):
        assert_uniform(pair_counts(features[:, a], features[:, b], n_features)[~np.eye(n_features, dtype=bool)])


@pytest.mark.parametrize("n_features", [1000, 4096, 17_419])
def test_among_many_features_every_distance_between_a_pair_is_as_likely(n_features):
    features = drawn(200_000, 17, n_features)
    for other in (1, 2, 16):
        assert_uniform(np.bincount((features[:, 0] - features[:, other]) % n_features, minlength=n_features)[1:])


def test_a_node_draws_regardless_of_its_parent_and_its_sibling():
    first = drawn(200_001, 1, 7)[:, 0]
    parents, left, right = first[:100_000], first[1::2], first[2::2]
    for pair in ((parents, left), (parents, right), (left, right)):
        assert_uniform(pair_counts(*pair, 7))
