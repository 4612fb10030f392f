"""The CUDA source grows the CPU's forest, bit for bit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing import batches
from gpuforest.engine.growing.batches import grow_forests
from tests.support.recipes import CRITERIA, assert_same_forest, grow, make_recipe, recipes


def assert_same_as_cpu(*batch):
    for forest, recipe in zip(grow_forests(batch, choose_device("cuda")), batch, strict=True):
        assert_same_forest(forest, grow(recipe))


# The largest nodes for a warp that compares, for a warp with histograms, and for a block; then the rows of a chunk.
WHO_SPLITS = {
    "as usual": None,
    "warps with histograms": ((1, 8192, 8192), 8192),
    "blocks": ((1, 1, 8192), 8192),
    "chunks": ((1, 1, 1), 25),
    "all in turn": ((6, 15, 40), 32),
}


@pytest.fixture(params=WHO_SPLITS)
def every_kernel(request, cuda, monkeypatch):
    """Each way to split a node gets nodes of every size."""
    from gpuforest.kernels.cuda import growing
    from gpuforest.kernels.cuda.growing import huge_nodes

    if sizes := WHO_SPLITS[request.param]:
        monkeypatch.setattr(growing, "SIZE_LIMITS", sizes[0])
        monkeypatch.setattr(huge_nodes, "CHUNK", sizes[1])


@settings(max_examples=25)
@given(recipe=recipes(st.integers(1, 120), n_trees=1))
def test_small_forests_are_the_same(every_kernel, recipe):
    assert_same_as_cpu(recipe)


@settings(max_examples=12)
@given(recipe=recipes(st.integers(1, 120), n_trees=1, random_cuts=True, n_features=st.sampled_from([2, 5, 14])))
def test_random_cuts_are_the_same(every_kernel, recipe):
    assert_same_as_cpu(recipe)


@settings(max_examples=12)
@given(
    recipe=recipes(st.integers(1, 300), n_trees=4, max_leaves=st.sampled_from([2, 7, 40]), random_cuts=st.booleans())
)
def test_trees_cut_back_to_their_best_leaves_are_those_grown_best_first(cuda, recipe):
    assert_same_as_cpu(recipe)


@pytest.mark.parametrize("shares", [(0,), (1.5, 1, 0), (1000, 0)])
def test_the_floor_does_not_change_those_trees(cuda, shares, monkeypatch):
    monkeypatch.setattr("gpuforest.engine.growing.best_first._FLOOR_SHARES", shares)
    assert_same_as_cpu(*(make_recipe(100, n_trees=6, max_features=1, max_leaves=most) for most in (5, 0, 9)))


@settings(max_examples=12)
@given(recipe=recipes(st.integers(300, 3000), n_trees=1, min_leaf=st.sampled_from([5, 40])))
def test_larger_forests_are_the_same(cuda, recipe):
    assert_same_as_cpu(recipe)


@pytest.mark.parametrize("criterion", ["squared_error", "joint_entropy"])
def test_every_group_of_features_is_searched(every_kernel, criterion):
    assert_same_as_cpu(make_recipe(45, 300, criterion, n_trees=2, max_depth=2, max_features=290))


def test_of_equal_cuts_in_several_groups_the_first_drawn_wins(every_kernel):
    recipe = make_recipe(30, 40, n_trees=3, max_depth=1)
    assert_same_as_cpu(replace(recipe, X=recipe.X[:, [0] * 40]))


@pytest.mark.parametrize("options", [{}, {"random_cuts": True, "min_leaf": 6}])
@pytest.mark.parametrize("n_useful", [0, 2, 20])
def test_nodes_draw_on_past_features_that_cannot_split(every_kernel, n_useful, options):
    recipe = make_recipe(30, 70, n_trees=6, max_depth=2, max_features=2, **options)
    assert_same_as_cpu(replace(recipe, X=np.where(np.arange(70) < n_useful, recipe.X, 1.0)))


def test_huge_nodes_search_in_rounds_when_their_histograms_do_not_fit(cuda, monkeypatch):
    monkeypatch.setattr("gpuforest.kernels.cuda.growing.huge_nodes.searching._TOTALS_BYTES", 50_000)
    assert_same_as_cpu(make_recipe(9000, 11, "gini", bag_share=0, n_trees=1, max_depth=1, max_features=10))


@pytest.mark.parametrize("criterion", ["squared_error", "joint_entropy"])
def test_huge_bags_and_leaves_are_summed_as_on_the_cpu(cuda, criterion):
    options = {"weights": "mild", "min_leaf_weight": 0.1, "min_gain": 1e-4}
    assert_same_as_cpu(make_recipe(40_000, 2, criterion, n_trees=2, max_depth=2, **options))


def test_sums_that_carry_past_32_bits_are_the_same(cuda):
    """Weights are 2**17 each, so the middle bin carries both its weight and its sum."""
    sizes = [20, 33_000, 40, 30]
    X = np.repeat([0, 1, 2, np.nan], sizes)[:, None]
    y = np.repeat([0, 1, 0.8, 0], sizes)[:, None]
    recipe = replace(make_recipe(len(X), 1, n_trees=1, bag_share=0, max_depth=1), X=X, targets=y)
    assert_same_as_cpu(recipe)


def test_leaves_of_negative_zeros_have_the_same_sign(cuda):
    recipe = make_recipe(30)
    assert_same_as_cpu(replace(recipe, targets=np.where(recipe.X[:, :1] > 0, 1.0, -0.0)))


def test_tables_laid_out_by_row_give_the_same(every_kernel, monkeypatch):
    def with_rows(X, rows, max_bins, device, bin_features=batches.bin_features):
        table = bin_features(X, rows, max_bins, device)
        return table._replace(codes_by_row=device.xp.ascontiguousarray(table.codes.T))

    monkeypatch.setattr(batches, "bin_features", with_rows)
    assert_same_as_cpu(make_recipe(700, 7, n_trees=1, min_leaf=9), make_recipe(100, 2, seed=1, n_trees=1))


def test_unlike_jobs_in_one_launch_are_each_as_if_alone(every_kernel):
    first = make_recipe(14, 2, "gini", max_depth=2, weights="mild", draw_by_weight=True)
    assert_same_as_cpu(
        first,
        make_recipe(9, 3, "gini", seed=1, balanced=True, n_trees=3, max_features=1, min_leaf=2),
        make_recipe(10, 1, "joint_gini", seed=2, max_depth=1),
        replace(first, seed=3, weights=None, limits=first.limits._replace(n_draws=0, min_gain=0.05)),
        make_recipe(17, 2, "gini", seed=4, weights="whole", draw_by_weight=True, min_leaf_weight=0.3),
    )


def test_values_of_every_form_are_zoomed_and_refined_in_one_launch(every_kernel):
    """Each job reaches its values through the first job's arrays, which are of another form or empty."""
    recipe = make_recipe(150, 3, n_trees=1, max_bins=12, min_leaf=6, missing=0.1)
    X = np.where(np.arange(150)[:, None] % 3, recipe.X, 0)
    whole = np.nan_to_num(50 * X).astype(np.int32)
    forms = whole % 2, X.astype(np.float32), np.asfortranarray(X), sparse.csc_array(X), whole, np.float32(X * 1e-40)
    assert_same_as_cpu(*(replace(recipe, X=form) for form in forms))


@pytest.mark.gpu
@given(recipes(st.integers(100, 5000), n_features=st.integers(1, 40), n_trees=8, random_cuts=st.booleans()))
def test_whole_forests_are_the_same_on_a_gpu(recipe):
    assert_same_as_cpu(recipe)


@pytest.mark.gpu
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("options", [{"bag_share": 0}, {"weights": "skewed"}, {"balanced": True}])
def test_tall_forests_are_the_same_on_a_gpu(criterion, options):
    assert_same_as_cpu(make_recipe(300_000, 20, criterion, n_trees=4, max_features=9, **options))


@pytest.mark.gpu
@settings(max_examples=5)
@given(st.lists(recipes(st.integers(10, 2000), n_trees=20), min_size=10, max_size=40))
def test_many_unlike_jobs_are_the_same_on_a_gpu(batch):
    assert_same_as_cpu(*batch)
