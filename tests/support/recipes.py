"""Seeded forests for the engine to grow, on data with ties, tails, gaps and skewed weights."""

import numpy as np
from hypothesis import strategies as st

from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.batches import grow_forests
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.criteria import Criterion, Term
from gpuforest.kernels.layout import Limits, Trees

CRITERIA = (
    "squared_error",
    "multi_output",
    "poisson",
    "multi_poisson",
    "gini",
    "entropy",
    "joint_gini",
    "joint_entropy",
)

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "levels": lambda rng, n: rng.integers(-2, 3, n) * 1.0,
    "log_normal": lambda rng, n: rng.lognormal(0, 3, n),
    "mostly_zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.2),
    "constant": lambda rng, n: np.full(n, 0.1),
}
_RESPONSES = {
    "plain": lambda y: y,
    "tied": np.round,
    "offset": lambda y: y + 1e9,
    "tiny": lambda y: y * 1e-100,
    "huge": lambda y: y * 1e100,
    "heavy_tailed": lambda y: np.exp(5 * y),
}
_WEIGHTS = {
    "equal": lambda rng, n: None,
    "whole": lambda rng, n: np.append(rng.integers(0, 4, n - 1), 1.0),
    "mild": lambda rng, n: rng.uniform(0.5, 2, n),
    "skewed": lambda rng, n: rng.lognormal(0, 6, n),
}


def make_recipe(
    n_rows,
    n_features=3,
    criterion="squared_error",
    *,
    seed=0,
    n_trees=2,
    n_classes=3,
    class_share=0.5,
    missing=0.1,
    dtype=np.float64,
    response="plain",
    weights="equal",
    draw_by_weight=False,
    balanced=False,
    bag_share=1.0,
    max_bins=255,
    max_features=None,
    max_depth=1000,
    min_split=2,
    min_leaf=1,
    min_leaf_weight=0.0,
    min_gain=0.0,
    max_leaves=0,
    random_cuts=False,
):
    """Targets are the responses, if any, then the class indicators. `min_gain` is relative to their spread."""
    rng = np.random.default_rng(seed)
    kinds = [list(COLUMNS.values())[(seed % 3 + k) % len(COLUMNS)] for k in range(n_features)]
    X = np.column_stack([column(rng, n_rows) for column in kinds]).astype(dtype)
    signal = np.tanh(X[:, :4]) @ rng.normal(size=(min(n_features, 4), 4)) + rng.normal(0, 0.5, (n_rows, 4))
    X[rng.random(X.shape) < missing * (np.arange(n_features) % 3 < 2)] = np.nan
    classes = np.digitize(signal[:, 3], np.quantile(signal[:, 3], np.sqrt(np.arange(1, n_classes) / n_classes)))
    y, indicators = _RESPONSES[response](signal[:, :3]), np.eye(n_classes)[classes]

    if criterion in ("gini", "entropy"):
        targets, terms = indicators, (Term(criterion, range(n_classes), 1.0),)
    elif criterion.startswith("joint"):
        targets = np.hstack([y[:, :1], indicators])
        on_classes = Term(criterion.removeprefix("joint_"), range(1, 1 + n_classes), class_share)
        terms = Term("squared_error", range(1), 1 - class_share), on_classes
    elif criterion.endswith("poisson"):
        targets = np.maximum(y if criterion == "multi_poisson" else y[:, :1], 0)
        terms = (Term("poisson", range(targets.shape[1]), 1 / targets.shape[1]),)
        min_gain *= targets.std(axis=0).mean()
    else:
        targets = y if criterion == "multi_output" else y[:, :1]
        terms = (Term("squared_error", range(targets.shape[1]), 1 / targets.shape[1]),)
        min_gain *= targets.var(axis=0).mean()
    limits = Limits(
        n_draws=int(np.ceil(bag_share * n_rows)),
        max_features=min(max_features or n_features, n_features),
        max_depth=max_depth,
        min_split=max(min_split, 2 * min_leaf),
        min_leaf=min_leaf,
        min_leaf_weight=min_leaf_weight,
        min_gain=min_gain,
        max_leaves=max_leaves,
        random_cuts=random_cuts,
    )
    return Recipe(
        X=X,
        targets=targets,
        criterion=Criterion(terms, root_scaled=len(terms) > 1),
        limits=limits,
        seed=seed,
        trees=range(n_trees),
        max_bins=max_bins,
        weights=_WEIGHTS[weights](rng, n_rows),
        draw_by_weight=draw_by_weight,
        balanced_classes=classes[:, None] if balanced else None,
    )


def recipes(n_rows, **choices):
    """A strategy. Each of `choices` is a strategy, or the one value, for an option of `make_recipe`."""
    options = {
        "n_features": st.integers(1, 6),
        "criterion": st.sampled_from(CRITERIA),
        "seed": st.integers(0, 2**63 - 1),
        "n_classes": st.sampled_from([2, 3, 7]),
        "class_share": st.sampled_from([0.5, 0.1, 0.0, 1.0]),
        "missing": st.sampled_from([0.0, 0.1, 0.7]),
        "dtype": st.sampled_from([np.float64, np.float32]),
        "response": st.sampled_from(list(_RESPONSES)),
        "weights": st.sampled_from(list(_WEIGHTS)),
        "draw_by_weight": st.booleans(),
        "balanced": st.sampled_from([False, False, True]),
        "bag_share": st.sampled_from([1.0, 0.0, 0.5, 3.0]),
        "max_bins": st.sampled_from([255, 255, 16, 2]),
        "max_features": st.sampled_from([None, 1, 2]),
        "max_depth": st.sampled_from([1000, 1000, 3]),
        "min_split": st.sampled_from([2, 2, 9]),
        "min_leaf": st.sampled_from([1, 1, 2, 5]),
        "min_leaf_weight": st.sampled_from([0.0, 0.0, 0.0, 0.07]),
        "min_gain": st.sampled_from([0.0, 0.0, 0.0, 0.01]),
    }
    options |= {k: v if isinstance(v, st.SearchStrategy) else st.just(v) for k, v in choices.items()}
    return st.builds(make_recipe, n_rows, **options)


def grow(recipe, device="cpu", n_jobs=1):
    return grow_forests([recipe], choose_device(device, n_jobs))[0]


def assert_same_bits(found, expected, name=""):
    np.testing.assert_array_equal(found, expected, err_msg=name, strict=True)
    assert found.tobytes() == expected.tobytes(), name


def assert_same_forest(found, expected):
    for name, ours, theirs in zip(Trees._fields, found.trees, expected.trees, strict=True):
        assert_same_bits(ours, theirs, name)
    assert_same_bits(found.row_weight, expected.row_weight, "row_weight")
