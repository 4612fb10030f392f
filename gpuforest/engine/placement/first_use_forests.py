"""The few small forests that a GPU must get right before it is used. They take nearly every branch of its kernels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.batches import grow_forests
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.criteria import Criterion, Term
from gpuforest.engine.placement.device_agreement import (
    Comparison,
    growing_comparison,
    reading_comparison,
    reading_comparisons,
)
from gpuforest.engine.reading.reader import Reader
from gpuforest.engine.reading.voting import Voting
from gpuforest.kernels.layout import Limits

_TALL = 16_500, 128  # a bag has over 10,000 distinct rows, and the table is also stored by row
_NARROW = 16_500, 6  # without a bootstrap, equal weights sum to more than 31 bits
_SMALL = 300, 12
_N_QUERIES = 70  # more than two warps

# The targets are a response, and then the indicators of three classes.
_REGRESSION = Criterion((Term("squared_error", range(1), 1.0),))
_GINI = Criterion((Term("gini", range(1, 4), 1.0),))
_JOINT = Criterion((Term("squared_error", range(1), 0.5), Term("entropy", range(1, 4), 0.5)), root_scaled=True)


def sample_data(n_rows: int, n_features: int, dtype: type = np.float32) -> tuple[np.ndarray, np.ndarray]:
    """Features with ties, long tails and NaN, and a response that depends on all three."""
    rng = np.random.default_rng([n_rows, n_features])
    X: np.ndarray = rng.standard_normal((n_rows, n_features), np.float32).astype(dtype)
    y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * (X[:, 3] > 0) + 0.5 * rng.standard_normal(n_rows)
    X[:, 1::3] = np.round(2 * X[:, 1::3])
    X[:, 2::3] = np.exp(3 * X[:, 2::3])
    X[::7, ::2] = np.nan
    return X, y


def first_use_comparisons() -> Iterator[Comparison]:
    """A large tree has nodes of every size, from its whole bag down to a few rows."""
    rng = np.random.default_rng(0)
    plain = _recipe(_SMALL, _REGRESSION, n_trees=4, min_leaf=1)
    joint = _recipe(_SMALL, _JOINT, n_trees=6, min_leaf=2, dtype=np.float64, weights=rng.uniform(0.5, 2, _SMALL[0]))
    skewed = rng.lognormal(0, 3, _NARROW[0])
    stumps = _recipe(_NARROW, _REGRESSION, n_trees=9, min_leaf=2000, weights=skewed)
    denormal = replace(plain, X=np.clip(plain.X, -9, 9) * np.float32(1e-39))  # a GPU reads these as zero
    batches = {
        "small forests in a batch": [plain, _recipe((40, 5), _REGRESSION, n_trees=3, min_leaf=1), joint],
        "forests on distributions": _on_distributions(),
        "forests on extreme values": [denormal, replace(plain, X=1.6e308 + 1e306 * np.clip(joint.X, -9, 9))],
        "forests that zoom in on every node": _zooming(),
        "forests that stop early": _stopping_early(),
        "forests on counts": _on_counts(),
        "forests with random cuts": _with_random_cuts(),
        "forests that grow best first": [replace(base, limits=_limits(base, max_leaves=9)) for base in (plain, joint)],
        "a large regression forest": [_recipe(_TALL, _REGRESSION, n_trees=2, min_leaf=20)],
        "large weighted forests": [_recipe(_NARROW, criterion, weights=skewed) for criterion in (_REGRESSION, _JOINT)],
        "a forest with large leaves": [stumps],
        "a large classification forest": [
            _recipe(_NARROW, _GINI, weights=rng.integers(0, 9, _NARROW[0]) * 1.0, draw_by_weight=True)
        ],
    }
    yield from (growing_comparison(name, recipes) for name, recipes in batches.items())

    host = choose_device("cpu", 1)
    for subject, recipe, voting in (
        ("a regression forest", plain, None),
        ("a voting forest", joint, Voting(1, True, "majority")),
        ("a forest with large leaves", stumps, None),  # together they hold more members than there are rows
        ("a forest of many trees", _recipe((20, 5), _REGRESSION, n_trees=300, min_leaf=3), None),
    ):
        reader = Reader(grow_forests([recipe], host)[0], host, voting)
        yield from reading_comparisons(subject, reader, recipe.X[:_N_QUERIES], recipe.targets[:, :1])
    reader = Reader(grow_forests([denormal], host)[0], host)
    yield reading_comparison("leaves of denormal values", reader, lambda placed: placed.leaves(denormal.X))


def _on_distributions() -> list[Recipe]:
    recipe = _recipe(_NARROW, _REGRESSION, min_leaf=15)
    means = 0.5 + 0.4 * np.tanh(recipe.targets[:, 0])
    criteria = (
        Criterion((Term("hellinger", range(2), 1.0),), table=np.c_[means, np.sqrt(means)]),
        Criterion((Term("gaussian", range(2), 1.0),), table=np.c_[means, means**2 + 0.01]),
    )
    limits = _limits(recipe, n_draws=0, max_depth=9)
    return [replace(recipe, criterion=criterion, limits=limits) for criterion in criteria]


def _on_counts() -> list[Recipe]:
    """Two outputs with zeros, of which the second is too small for an ordinary share."""
    recipes = []
    for shape, min_leaf in (_NARROW, 300), (_SMALL, 1):
        recipe = _recipe(shape, _REGRESSION, min_leaf=min_leaf)
        counts = np.floor(np.exp(recipe.targets + np.array([0, 2]))) * [1, 1e-12]
        recipes.append(replace(recipe, targets=counts, criterion=Criterion((Term("poisson", range(2), 0.5),))))
    return recipes


def _with_random_cuts() -> list[Recipe]:
    """With one feature drawn, and most constant but for NaN, nodes of every size draw on."""
    recipes = []
    for shape, min_leaf in (_NARROW, 300), (_SMALL, 2):
        recipe = _recipe(shape, _REGRESSION, min_leaf=min_leaf)
        few_vary = np.where(np.arange(shape[1]) < 2, recipe.X, 0 * recipe.X)
        for X, max_features in (recipe.X, 3), (few_vary, 1):
            limits = _limits(recipe, n_draws=0, max_features=max_features, random_cuts=True)
            recipes.append(replace(recipe, X=X, limits=limits))
    return recipes


def _zooming() -> list[Recipe]:
    """With eight bins, even a root's codes are close together. Each launch has a dense table and a sparse one."""
    recipes = []
    for criterion in _REGRESSION, _JOINT:
        dense = _recipe(_NARROW, criterion, min_leaf=15, max_bins=8)
        thinned = sparse.csc_array(np.where(np.abs(dense.X) < 0.05, 0, dense.X))  # so few zeros share their bin
        recipes += [replace(dense, X=X, limits=_limits(dense, n_draws=0)) for X in (dense.X, thinned)]
    return recipes


def _stopping_early() -> list[Recipe]:
    """Huge and small nodes that become leaves: for a floor, for being pure, or for want of a feature that varies."""
    recipes = []
    for shape, criterion in product((_NARROW, _SMALL), (_REGRESSION, _GINI)):
        recipe = _recipe(shape, criterion, min_leaf=3)
        one_varies = np.where(np.arange(shape[1]) == 3, np.maximum(recipe.X, 0), 0)  # its tie frees many bins
        recipes += [
            replace(recipe, limits=_limits(recipe, min_leaf_weight=0.02, min_gain=0.003)),
            replace(recipe, targets=recipe.targets[[0] * shape[0]]),
            replace(recipe, X=one_varies, limits=_limits(recipe, max_features=1, max_depth=3)),
        ]
    return recipes


def _limits(recipe: Recipe, **changes: Any) -> Limits:
    return recipe.limits._replace(**changes)


def _recipe(
    shape: tuple[int, int],
    criterion: Criterion,
    n_trees: int = 1,
    min_leaf: int = 100,
    dtype: type = np.float32,
    **options: Any,
) -> Recipe:
    X, y = sample_data(*shape, dtype)
    targets = np.column_stack([y, np.eye(3)[np.digitize(y, [-1, 0.5])]])
    limits = Limits(len(X), 3, 1000, 2 * min_leaf, min_leaf, 0.0, 0.0)
    return Recipe(
        X, targets[:, :1] if criterion is _REGRESSION else targets, criterion, limits, 0, range(n_trees), **options
    )
