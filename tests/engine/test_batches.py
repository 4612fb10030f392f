"""However the work is divided, the forest is the same."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from gpuforest import JointForest, RandomForestClassifier, RandomForestRegressor, fit_together
from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.batches import grow_forests
from tests.support.recipes import assert_same_forest, grow, make_recipe, recipes


@pytest.mark.usefixtures("many_cores")
@settings(max_examples=15)
@given(recipes(st.integers(500, 3000), n_trees=25), st.sampled_from([2, 3, 16]))
def test_the_number_of_threads_changes_nothing(recipe, n_jobs):
    assert_same_forest(grow(recipe, n_jobs=n_jobs), grow(recipe))


@settings(max_examples=15)
@given(batch=st.lists(recipes(st.integers(1, 1500), n_trees=st.integers(1, 12)), min_size=2, max_size=6))
def test_a_forest_in_a_batch_is_as_if_alone(fast_device, batch):
    batch += [replace(batch[0], seed=1, max_bins=5), replace(batch[0], weights=None)]  # these share an X
    done = []
    for forest, recipe in zip(grow_forests(batch, choose_device(fast_device, 3), done.append), batch, strict=True):
        assert_same_forest(forest, grow(recipe))
    assert sum(done) == sum(len(recipe.trees) for recipe in batch)


def test_a_tree_does_not_depend_on_those_grown_with_it(fast_device):
    recipe = make_recipe(500, criterion="joint_entropy", n_trees=7, max_features=1)
    first, rest = (grow(replace(recipe, trees=trees), fast_device) for trees in (range(3), range(3, 7)))
    assert_same_forest(first.extended(rest, 500), grow(recipe))


def test_estimators_fitted_together_are_as_if_fitted_alone(device):
    data = make_recipe(16, 2)
    X, y = data.X, data.targets[:, 0]
    common = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
    forests = [
        RandomForestRegressor(**common, device=device),
        JointForest(**common, thresholds=[np.median(y)], sample_weighting="linear"),
        RandomForestClassifier(**common, class_weight="balanced_subsample"),
    ]
    Xs, ys = [X, X[:10, :1], X], [y, y[:10], y > np.median(y)]
    options = [{"sample_weight": np.arange(16) % 3}, {}, {}]
    fit_together(forests, Xs, ys, options)
    for forest, X, y, more in zip(forests, Xs, ys, options, strict=True):
        assert_same_forest(forest._forest, clone(forest).set_params(device="cpu").fit(X, y, **more)._forest)


@pytest.mark.parametrize(("shortage", "size"), [("free_bytes", 600_000), ("largest_allocation", 200_000)])
def test_short_gpu_memory_shrinks_the_batches_and_keeps_the_forests(stand_in, shortage, size):
    """The first shortage is known in advance; the second shows only when an allocation fails."""
    batch = [make_recipe(500, 1, seed=seed, n_trees=50, max_depth=1, weights="whole") for seed in range(2)]
    setattr(stand_in, shortage, size)
    done = []
    for forest, recipe in zip(grow_forests(batch, choose_device("cuda"), done.append), batch, strict=True):
        assert_same_forest(forest, grow(recipe))
    assert len(done) > 2
    assert sum(done) == 100


@pytest.mark.gpu
def test_a_small_memory_pool_keeps_the_forest_on_a_gpu():
    recipe, pool = make_recipe(50_000, 5, n_trees=64), choose_device("cuda").xp.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 2**27)
    try:
        assert_same_forest(grow(recipe, "cuda"), grow(recipe))
    finally:
        pool.set_limit(0)


@pytest.mark.parametrize("largest", [1000, 20_000], ids=["the table", "one tree"])
def test_data_that_cannot_fit_on_the_gpu_is_refused_with_its_sizes(stand_in, largest):
    stand_in.free_bytes, stand_in.largest_allocation = 2_500_000, largest
    with pytest.raises(MemoryError, match=r"1,200 rows by 2 features need .* MB.* 2\.[45] MB free.*device='cpu'"):
        grow(make_recipe(1200, 2), "cuda")
