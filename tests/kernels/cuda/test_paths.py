"""The CUDA source sums along paths as the CPU does, bit for bit."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading.reader import Reader
from gpuforest.engine.reading.voting import Voting
from tests.support.readings import VOTINGS, assert_same_readings, probes, read_paths
from tests.support.recipes import grow, make_recipe, recipes


@settings(max_examples=10)
@given(recipe=recipes(st.integers(1, 80), criterion="joint_gini", n_trees=4), voting=VOTINGS)
def test_steps_and_contributions_are_the_same(cuda, recipe, voting):
    forest = grow(recipe)
    on_cpu, X = Reader(forest, choose_device("cpu"), voting), probes(recipe, forest, 4)
    assert_same_readings(read_paths(replace(on_cpu, device=choose_device(cuda)), X), read_paths(on_cpu, X))


@pytest.mark.parametrize("n_features", [1, 2000])
@pytest.mark.parametrize("most_terms", [37, 2**24])
def test_sums_do_not_depend_on_the_slots_or_on_how_many_terms_fit(cuda, monkeypatch, n_features, most_terms):
    recipe = make_recipe(100, n_features, "joint_gini", n_trees=12, min_leaf=3, max_features=5, weights="mild")
    on_cpu, device = Reader(grow(recipe), choose_device("cpu"), Voting(1, False, "majority")), choose_device(cuda)
    monkeypatch.setattr(device.kernels.paths, "_FEW_TERMS", 0)
    monkeypatch.setattr(device.kernels.paths, "_MOST_TERMS", most_terms)
    assert_same_readings(read_paths(replace(on_cpu, device=device), recipe.X[:5]), read_paths(on_cpu, recipe.X[:5]))
