"""Zoomed and refined cuts against the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.binning import bin_features
from tests.support import reference
from tests.support.audit import audit
from tests.support.fine_columns import FINE_COLUMNS, fine_recipe
from tests.support.recipes import CRITERIA, grow, make_recipe


@pytest.mark.parametrize("kind", FINE_COLUMNS)
@pytest.mark.parametrize(("dtype", "max_bins"), [(np.float32, 255), (np.float64, 4)])
def test_each_kind_of_column_is_cut_at_the_best_place(device, kind, dtype, max_bins):
    recipe = fine_recipe([kind], 1500, dtype=dtype, max_bins=max_bins, min_split=50)
    sizes = audit(recipe, grow(recipe, device))
    assert min(sizes) <= reference.RANKED_ROWS < max(sizes)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=6)
@given(
    kinds=st.lists(st.sampled_from(list(FINE_COLUMNS)), min_size=2, max_size=3),
    max_bins=st.sampled_from([12, 2, 40]),
    weights=st.sampled_from(["whole", "skewed", "equal"]),
    missing=st.sampled_from([0.3, 0]),
    min_leaf=st.sampled_from([1, 7]),
    min_leaf_weight=st.sampled_from([0, 0.03]),
    seed=st.integers(0, 1000),
)
def test_fine_cuts_heed_the_criterion_weights_and_limits(device, criterion, kinds, **options):
    recipe = fine_recipe(kinds, 400, criterion, max_features=2, min_split=30, max_depth=5, **options)
    audit(recipe, grow(recipe, device))


@pytest.mark.parametrize(("n_rows", "winner"), [(reference.RANKED_ROWS, 0), (reference.RANKED_ROWS + 1, 1)])
def test_only_small_nodes_zoom_in_on_ranks(device, n_rows, winner):
    """The far value leaves all others in one of the equal parts. Then the second feature wins, though one row off."""
    x = np.append(np.arange(n_rows - 1.0), 1e12)
    recipe = make_recipe(n_rows, 2, n_trees=1, bag_share=0, max_depth=1, max_bins=2)
    recipe = replace(recipe, X=np.column_stack([x, x < 9]), targets=(x < 8)[:, None] * 1.0)
    forest = grow(recipe, device)
    audit(recipe, forest)
    assert forest.trees.feature[0] == winner


@pytest.mark.parametrize(("max_bins", "winner"), [(8, 0), (9, 1)])
def test_only_narrow_nodes_zoom(device, max_bins, winner):
    """The ninth bin starts a second octet. Without a zoom the second feature wins, though one row off."""
    x = np.arange(200.0)
    recipe = make_recipe(len(x), 2, n_trees=1, bag_share=0, max_depth=1, max_bins=max_bins)
    recipe = replace(recipe, X=np.column_stack([x, x < 59]), targets=(x < 58)[:, None] * 1.0)
    assert grow(recipe, device).trees.feature[0] == winner


@pytest.mark.parametrize(
    ("omit", "rule"),
    [
        (lambda x, bins, zoom_octets: [bins], "searched_bins"),
        (lambda refined: np.empty(0), "places_to_move_to"),
        (0, "RANKED_ROWS"),
    ],
    ids=["zoom", "refine", "ranks"],
)
def test_the_audit_depends_on_each_part_of_the_rule(monkeypatch, omit, rule):
    recipe = fine_recipe(["clumps", "every magnitude"], 1500, min_split=20)
    monkeypatch.setattr(reference, rule, omit)
    with pytest.raises(AssertionError):
        audit(recipe, grow(recipe))


def test_whole_numbers_zoom_sooner_than_measurements(device):
    whole = np.arange(-300.0, 300)
    X = np.column_stack([whole, whole * 10**15, whole + 0.5, whole / 4, whole * 1e300, whole % 7])
    ids, times, *measurements, few = to_host(bin_features(X, None, 255, choose_device(device)).zoom_octets)
    assert ids == times > max(measurements) == min(measurements) > few == 0


def test_a_few_rows_are_found_among_a_million_distinct_values(fast_device):
    x = np.random.default_rng(0).permutation(10**6).astype(np.float32)[:, None]
    is_inside = (x >= 300_010) & (x < 300_015)
    recipe = replace(make_recipe(10, 1, n_trees=1, bag_share=0), X=x, targets=is_inside * 1.0)
    forest = grow(recipe, fast_device)
    audit(recipe, forest)
    assert {300_009.5, 300_014.5} <= set(forest.trees.threshold)
