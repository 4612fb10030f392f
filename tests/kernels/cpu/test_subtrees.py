"""A tree that several threads share is the tree that one would grow."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from gpuforest.engine.devices import Device
from gpuforest.engine.growing.batches import grow_forests
from gpuforest.kernels import cpu
from gpuforest.kernels.cpu.growing import subtrees
from tests.support.recipes import assert_same_forest, grow, make_recipe


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(subtrees, "_LEAST_ROWS", 2048)


def count_grafts(recipe, threads):
    with mock.patch.object(subtrees, "_graft", wraps=subtrees._graft) as graft:
        [shared] = grow_forests([recipe], Device("cpu", threads, cpu))  # whatever cores there are
    assert_same_forest(shared, grow(recipe))
    return graft.call_count


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"criterion": "gini", "n_classes": 9, "balanced": True},
        {"criterion": "joint_gini", "min_gain": 1e-4},
        {"max_depth": 2},
        {"weights": "mild", "min_leaf_weight": 0.15},
    ],
)
@pytest.mark.parametrize(("n_trees", "threads"), [(1, 2), (3, 8), (4, 3)])
def test_spare_threads_grow_subtrees_of_the_same_forest(options, n_trees, threads):
    assert count_grafts(make_recipe(12_000, 4, n_trees=n_trees, max_features=2, **options), threads) >= 3


def test_trees_are_not_divided_while_each_thread_has_its_own():
    assert count_grafts(make_recipe(12_000, 4, n_trees=2), threads=2) == 0


def test_a_lopsided_tree_is_divided_only_near_its_root():
    recipe = make_recipe(5000, 1, n_trees=1, bag_share=0)
    x = np.maximum(np.arange(5000.0) - 4900, 0)[:, None]
    assert count_grafts(replace(recipe, X=x, targets=8**x), threads=4) == 16
