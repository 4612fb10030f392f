"""Extra trees against the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from gpuforest.kernels.cpu.growing.workspace import KEPT_ROWS
from tests.support.audit import audit
from tests.support.recipes import assert_same_forest, grow, make_recipe, recipes

CLASSES, FEATURES = st.sampled_from([2, 3, 12]), st.sampled_from([1, 3, 6, 20])


@settings(max_examples=60)
@given(recipes(st.integers(1, 60), n_trees=1, random_cuts=True, n_classes=CLASSES, n_features=FEATURES))
def test_nodes_take_the_best_allowed_of_their_random_cuts_or_have_none(recipe):
    audit(recipe, grow(recipe))


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "poisson"])
def test_so_do_nodes_too_large_for_one_block_of_values_or_32_bits(device, criterion):
    recipe = make_recipe(
        KEPT_ROWS + 99, 4, criterion, n_classes=8, n_trees=1, bag_share=0, max_depth=1, random_cuts=True
    )
    assert audit(recipe, grow(recipe, device)) == [KEPT_ROWS + 99]


@pytest.mark.parametrize("n_rows", [400, KEPT_ROWS + 99])
def test_values_in_any_form_give_the_same_trees(n_rows):
    recipe = make_recipe(n_rows, 5, n_trees=1, bag_share=0, missing=0, max_depth=5, random_cuts=True)
    X = np.rint(np.clip(300 * recipe.X, -1e6, 1e6))
    expected = grow(replace(recipe, X=X))
    for form in np.float32, np.int32, np.asfortranarray, sparse.csc_array:
        assert_same_forest(grow(replace(recipe, X=form(X))), expected)


@pytest.mark.parametrize("ends", [(-1.7e308, 1.7e308), (1.0, np.nextafter(1, 2)), (-5e-324, 0.0), (-0.0, np.nan)])
def test_a_cut_parts_the_ends_however_far_or_near(device, ends):
    recipe = make_recipe(2, 1, n_trees=20, bag_share=0, random_cuts=True)
    recipe = replace(recipe, X=np.array(ends)[:, None])
    forest = grow(recipe, device)
    assert audit(recipe, forest) == [2] * 20
    assert_same_forest(forest, grow(recipe))
