"""Selected quantiles against the running sum of the forest's weights."""

import numpy as np
import pytest

from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading.reader import _BLOCK_CELLS, Reader
from gpuforest.engine.reading.voting import Voting
from gpuforest.kernels.cpu.reading.quantiles import place_members, select_quantiles
from tests.support import reference
from tests.support.readings import probes
from tests.support.recipes import grow, make_recipe

LEVELS = np.array([0, 1e-12, 0.05, 0.25, 0.5, 0.51, 0.95, 1 - 1e-12, 1])


def expected_quantiles(reader, X, responses):
    rows = reader.weights(X).toarray()
    return [[[reference.quantile(y[w > 0], w[w > 0], level) for level in LEVELS] for y in responses.T] for w in rows]


@pytest.mark.parametrize("voting", [None, Voting(1, True, "binary"), Voting(1, False, "majority")])
@pytest.mark.parametrize(("n_trees", "min_leaf", "weights"), [(1, 1, "equal"), (12, 3, "mild"), (3, 40, "skewed")])
def test_buckets_of_many_places_are_searched(monkeypatch, voting, n_trees, min_leaf, weights):
    recipe = make_recipe(3000, criterion="joint_gini", n_trees=n_trees, min_leaf=min_leaf, weights=weights)
    reader = Reader(grow(recipe), choose_device("cpu"), voting)
    responses = np.column_stack([recipe.targets[:, :2], np.arange(3000.0)])
    X = probes(recipe, reader.forest, 19)
    monkeypatch.delattr(Reader, "_accumulate")
    assert reader.quantiles(X, responses, LEVELS).tolist() == expected_quantiles(reader, X, responses)


def test_a_level_that_rounding_decides_is_left_to_the_running_sum():
    recipe = make_recipe(4, 1, n_trees=1, bag_share=0, min_leaf=4)  # one leaf of four equal weights
    forest, places = grow(recipe), np.arange(4, dtype=np.int32)[None]
    members = place_members(forest.trees, forest.row_weight, places, 4)
    leaves, equal = np.zeros((1, 1), np.int64), np.empty((0, 0))
    assert select_quantiles(members, leaves, equal, np.array([0.5, 0.5 + 2e-9])).tolist() == [[[1, 2]]]

    edge = 0.5 + 1e-9 + np.array([-2e-16, 2e-16])
    assert select_quantiles(members, leaves, equal, edge).tolist() == [[[-1, -1]]]
    assert Reader(forest, choose_device("cpu")).quantiles(recipe.X[:1], places.T, edge).tolist() == [[[1, 2]]]


def test_leaves_too_large_to_list_give_the_same_quantiles(monkeypatch):
    recipe = make_recipe(200, n_trees=5, min_leaf=30)
    reader, X = Reader(grow(recipe), choose_device("cpu")), recipe.X[:5]
    monkeypatch.setitem(_BLOCK_CELLS, "cpu", 100)
    monkeypatch.delattr(reader.device.kernels, "select_quantiles")
    assert reader.quantiles(X, recipe.targets, LEVELS).tolist() == expected_quantiles(reader, X, recipe.targets)
