"""The bags that trees draw."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from gpuforest.engine.grown.trees import slice_trees
from tests.support import reference
from tests.support.recipes import grow, make_recipe, recipes


def draw_counts(recipe, device="cpu"):
    """(trees, rows)"""
    trees = grow(replace(recipe, limits=recipe.limits._replace(max_depth=0)), device).trees
    bags = (slice_trees(trees, tree, tree + 1).members for tree in range(len(recipe.trees)))
    return np.array([np.bincount(*members.T, len(recipe.targets)) for members in bags])


def assert_plausible(counts, expected, freedom):
    """Too good a fit fails too: it would mean that the draws depend on one another."""
    assert 1e-4 < chi2.cdf(((counts - expected) ** 2 / expected).sum(), freedom) < 1 - 1e-4


@given(recipe=recipes(st.integers(1, 300)))
def test_bags_are_those_of_the_reference(device, recipe):
    assert np.array_equal(draw_counts(recipe, device), [reference.bag(recipe, t)[0] for t in range(2)])


@pytest.mark.parametrize("n_rows", [3, 50, 1000])
@pytest.mark.parametrize(("weights", "by_weight"), [("equal", True), ("mild", True), ("mild", False)])
def test_rows_are_drawn_in_proportion_to_their_odds(device, n_rows, weights, by_weight):
    recipe = make_recipe(n_rows, n_trees=300, weights=weights, draw_by_weight=by_weight, bag_share=20)
    odds = recipe.weights if by_weight and weights != "equal" else np.ones(n_rows)
    counts, expected = draw_counts(recipe, device), 20 * n_rows * odds / odds.sum()
    assert_plausible(counts, expected, 300 * (n_rows - 1))
    assert_plausible(counts.sum(axis=0), 300 * expected, n_rows - 1)


def test_the_bags_of_neighbouring_trees_and_seeds_are_unrelated():
    counts = np.vstack([draw_counts(replace(make_recipe(10_000, n_trees=10), seed=seed)) for seed in range(4)])
    assert abs(np.corrcoef(counts) - np.eye(40)).max() < 5 / np.sqrt(10_000)


@pytest.mark.parametrize("odds", [[1, 1, 1], [1, 1e-5, 2]])
def test_millions_of_draws_of_one_row_are_all_counted(device, odds):
    recipe = replace(make_recipe(3, bag_share=4e6, draw_by_weight=True), weights=np.array(odds, float))
    counts = draw_counts(recipe, device)
    assert counts.sum(axis=1).tolist() == [12_000_000] * 2
    assert_plausible(counts, 12e6 * recipe.weights / sum(odds), 4)


def test_balanced_bags_give_each_class_the_same_weight():
    recipe = make_recipe(200, criterion="gini", n_trees=5, balanced=True, max_depth=0)
    np.testing.assert_allclose(grow(recipe).trees.leaf_value, np.full((5, 3), 1 / 3))
