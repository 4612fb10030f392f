"""Grown trees against the float64 reference. `tests.support.audit` derives the bound on a split's gain."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuforest.engine.growing import binning
from gpuforest.engine.growing.jobs import MAX_ROWS
from tests.support import reference
from tests.support.audit import audit
from tests.support.recipes import CRITERIA, grow, make_recipe, recipes


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=25)
@given(data=st.data())
def test_small_nodes_take_the_best_allowed_cut_or_have_none(criterion, data):
    recipe = data.draw(recipes(st.integers(1, 64), criterion=criterion, n_trees=1))
    audit(recipe, grow(recipe))


@pytest.mark.parametrize("n_rows", [st.integers(65, 384), st.integers(385, 3000)], ids=["middling", "large"])
@given(data=st.data())
def test_larger_nodes_take_the_best_allowed_cut_or_have_none(device, n_rows, data):
    recipe = data.draw(recipes(n_rows, n_trees=1, max_depth=3))
    audit(recipe, grow(recipe, device))


@pytest.mark.parametrize("n_rows", [32, 33, 63, 64, 65, 255, 256, 257, 383, 384, 385, 1024, 1025])
def test_many_candidates_are_all_searched_at_each_size_where_the_method_changes(device, n_rows):
    recipe = make_recipe(n_rows, 70, "joint_gini", seed=n_rows, n_trees=1, bag_share=0, max_depth=1)
    recipe = replace(recipe, X=recipe.X[:, ::-1])
    assert audit(recipe, grow(recipe, device)) == [n_rows]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("options", [{"bag_share": 0}, {"bag_share": 0, "weights": "mild", "min_leaf_weight": 0.2}])
def test_nodes_too_heavy_for_32_bits_take_the_best_cut(device, criterion, options):
    recipe = make_recipe(70_000, 5, criterion, n_trees=1, max_depth=2, **options)
    assert max(audit(recipe, grow(recipe, device))) == 70_000


def test_small_nodes_of_a_tall_table_take_the_best_cut(monkeypatch, device):
    monkeypatch.setattr(binning, "_TALL_CELLS", 0)
    recipe = make_recipe(30_000, 5, n_trees=1, bag_share=0.01, max_depth=5)
    assert len(audit(recipe, grow(recipe, device))) > 15


@pytest.mark.parametrize("change", [{"max_features": 1}, {"min_leaf": 4}, {"max_depth": 2}, {"min_gain": 0.05}])
def test_the_audit_refuses_a_forest_grown_to_other_limits(change):
    recipe, other = make_recipe(60), make_recipe(60, **change)
    for claimed, grown in ((recipe, other), (other, recipe)):
        with pytest.raises(AssertionError):
            audit(claimed, grow(grown))


def test_the_audit_refuses_cuts_chosen_by_another_criterion():
    gini, entropy = (make_recipe(300, criterion=kind, n_classes=7, max_depth=3) for kind in ("gini", "entropy"))
    with pytest.raises(AssertionError, match=r"^$|gain|>="):
        audit(gini, grow(entropy))


def _by_hand(X, y, weights=None, **options):
    recipe = make_recipe(len(y), len(X[0]), n_trees=1, bag_share=0, **options)
    return replace(recipe, X=np.array(X, float), targets=np.array(y, float)[:, None], weights=weights)


def test_an_impure_node_splits_at_zero_gain(device):
    recipe = _by_hand([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    trees = grow(recipe, device).trees
    assert trees.leaf_value[reference.route(trees, recipe.X)[:, 0], 0].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(("limit", "exact"), [("min_leaf_weight", 0.25), ("min_gain", 3 / 16)])
def test_a_cut_that_meets_a_limit_exactly_is_taken(device, limit, exact):
    recipe = _by_hand([[0], [1]], [1, 0], np.array([1.0, 3.0]))
    for value, n_nodes in ((exact, 3), (exact * 1.0001, 1)):
        limited = replace(recipe, limits=recipe.limits._replace(**{limit: value}))
        assert len(grow(limited, device).trees.left) == n_nodes


@pytest.mark.parametrize(
    "pair", [(1.0, np.nextafter(1, 2)), (1.7e308, 1.79e308), (-1.79e308, 1.79e308), (0.0, 5e-324), (-5e-324, 0.0)]
)
def test_a_threshold_parts_neighbouring_and_extreme_values(device, pair):
    threshold = grow(_by_hand([[x] for x in pair], [0, 1]), device).trees.threshold[0]
    assert pair[0] <= threshold < pair[1]


def test_rows_drawn_millions_of_times_take_the_best_cut(device):
    recipe = make_recipe(12, n_trees=1, max_depth=2)
    drawn = grow(replace(recipe, limits=recipe.limits._replace(n_draws=MAX_ROWS // 20)), device).trees
    counts = np.bincount(*drawn.members.T)
    weighted = replace(recipe, weights=counts, limits=recipe.limits._replace(n_draws=0))
    forest = grow(weighted, device)
    audit(weighted, forest)
    assert np.array_equal(drawn.threshold, forest.trees.threshold)
    assert np.array_equal(drawn.leaf_value, forest.trees.leaf_value)
