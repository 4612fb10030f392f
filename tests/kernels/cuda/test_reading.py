"""The CUDA source reads a forest as the CPU does, bit for bit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading import Reader, in_bag_rows
from tests.support.readings import VOTINGS, assert_same_readings, probes, read_all
from tests.support.recipes import grow, make_recipe, recipes


def assert_same_as_cpu(recipe, voting, n_probes):
    forest = grow(recipe)
    on_cpu, X = Reader(forest, choose_device("cpu"), voting), probes(recipe, forest, n_probes)
    on_gpu, responses = replace(on_cpu, device=choose_device("cuda")), recipe.targets[:, :2]
    assert_same_readings(read_all(on_gpu, X, responses), read_all(on_cpu, X, responses))

    given = {"in_bag": in_bag_rows(forest), "classes": np.arange(forest.n_rows) % 2}
    with np.errstate(invalid="ignore"):
        found, expected = (to_host(replace(reader, **given).means(recipe.X)) for reader in (on_gpu, on_cpu))
    np.testing.assert_array_equal(found, expected)  # NaN, for rows in every bag, has no fixed bits


@settings(max_examples=20)
@given(recipe=recipes(st.integers(1, 80), criterion="joint_gini", n_trees=4), voting=VOTINGS)
def test_all_readings_are_the_same(cuda, recipe, voting):
    assert_same_as_cpu(recipe, voting, 4)


def test_subnormal_float32_features_keep_their_side(cuda):
    recipe = make_recipe(4, 1, bag_share=0)
    recipe = replace(recipe, X=np.array([[-1e-45], [0], [1e-45], [3e-45]], np.float32))
    leaves = Reader(grow(recipe, cuda), choose_device(cuda)).leaves(recipe.X)
    assert to_host(leaves)[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.gpu
@settings(max_examples=15)
@given(recipes(st.integers(1000, 20_000), criterion="joint_gini", n_trees=50), VOTINGS)
def test_all_readings_of_large_forests_are_the_same_on_a_gpu(recipe, voting):
    assert_same_as_cpu(recipe, voting, 2000)
