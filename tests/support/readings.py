"""Asking a forest for every kind of answer."""

import numpy as np
from hypothesis import strategies as st

from gpuforest.engine.arrays import to_host
from gpuforest.engine.reading.path_sums import path_contributions, steps_of_group, steps_of_rows
from gpuforest.engine.reading.voting import Voting
from tests.support.recipes import assert_same_bits

LEVELS = np.array([0.5, 0, 1, 0.2, 0.9, 0.5])

VOTINGS = st.builds(
    Voting,
    first_column=st.just(1),
    hard=st.booleans(),
    rule=st.sampled_from(["binary", "majority", "uniform"]),
    uniform_for=st.sampled_from([(), (0,), (1, 2)]),
)


def probes(recipe, forest, n_rows):
    """New rows, made of training values, NaN, and values on and just above the thresholds."""
    rng, trees, columns = np.random.default_rng(0), forest.trees, []
    for feature, x in enumerate(recipe.X.T):
        cuts = trees.threshold[(trees.feature == feature) & np.isfinite(trees.threshold)].astype(x.dtype)
        columns.append(rng.choice(np.concatenate([x, cuts, np.nextafter(cuts, np.inf), [np.nan]]), n_rows))
    return np.column_stack(columns).astype(recipe.X.dtype)


def read_all(reader, X, responses):
    return {
        "leaves": to_host(reader.leaves(X)),
        "means": to_host(reader.means(X)),
        "class_shares": to_host(reader.class_shares(X)),
        "weights": reader.weights(X).toarray(),
        "quantiles": to_host(reader.quantiles(X, responses, LEVELS)),
    }


def read_paths(reader, X):
    return {
        "contributions": path_contributions(reader, X, "all", lambda: reader.forest.trees.leaf_value),
        "steps_of_rows": np.array(steps_of_rows(reader, X)),
        "steps_of_group": np.array(steps_of_group(reader, X)),
    }


def assert_same_readings(found, expected):
    for name in expected:
        assert_same_bits(found[name], expected[name], name)
