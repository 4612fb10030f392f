from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading import reader as reader_module
from gpuforest.engine.reading.decision_paths import path_matrix
from gpuforest.engine.reading.reader import Reader, in_bag_rows
from gpuforest.engine.reading.voting import Voting
from tests.support import reference
from tests.support.readings import LEVELS, VOTINGS, assert_same_readings, probes, read_all, read_paths
from tests.support.recipes import assert_same_bits, grow, make_recipe, recipes

JOINT = recipes(st.integers(1, 60), criterion="joint_gini", n_trees=5)


@given(recipe=recipes(st.integers(1, 200), n_trees=3))
def test_rows_reach_the_leaves_that_the_thresholds_say(device, recipe):
    forest = grow(recipe)
    X = probes(recipe, forest, 50)
    found = to_host(Reader(forest, choose_device(device)).leaves(X))
    assert np.array_equal(found, reference.route(forest.trees, X))


@given(recipes(st.integers(1, 60)))
def test_a_path_holds_the_nodes_that_a_row_passes(recipe):
    trees = grow(recipe).trees
    expected = np.zeros((len(recipe.X), len(trees.left)))
    for tree in range(2):
        for node in reference.descend(trees, tree, recipe.X, np.arange(len(recipe.X))):
            expected[node.rows, node.number] = 1
    assert np.array_equal(path_matrix(trees, reference.route(trees, recipe.X)).toarray(), expected)


@pytest.mark.parametrize("classes_given", [False, True])
@given(recipe=JOINT, voting=VOTINGS)
def test_every_answer_follows_from_the_tree_weights(device, classes_given, recipe, voting):
    forest, targets = grow(recipe), recipe.targets
    X = probes(recipe, forest, 6)
    classes = np.arange(len(X)) % (targets.shape[1] - 1) if classes_given else None
    found = read_all(Reader(forest, choose_device(device), voting, classes), X, targets[:, :2])
    for row, mates in enumerate(reference.leaf_mates(recipe, forest.trees, X)):
        shares = mates @ targets[:, 1:]
        weights = reference.tree_weights(shares, voting, classes[row] if classes_given else None) @ mates
        np.testing.assert_allclose(found["weights"][row], weights, rtol=1e-11)
        assert (abs(found["means"][row] - weights @ targets) <= 1e-11 * weights @ abs(targets)).all()
        np.testing.assert_allclose(found["class_shares"][row], reference.class_shares(shares, voting.hard))
        quantiles = [[reference.quantile(y, weights, level) for level in LEVELS] for y in targets.T[:2]]
        assert found["quantiles"][row].tolist() == quantiles


@given(recipe=JOINT, voting=VOTINGS)
def test_out_of_bag_answers_use_only_the_trees_that_lack_the_row(device, recipe, voting):
    forest, targets = grow(recipe), recipe.targets
    lacks = np.array([reference.bag(recipe, tree)[0] == 0 for tree in range(5)])
    assert np.array_equal(in_bag_rows(forest), ~lacks)
    with np.errstate(invalid="ignore"):
        found = to_host(Reader(forest, choose_device(device), voting, in_bag=~lacks).means(recipe.X))
    for row, mates in enumerate(reference.leaf_mates(recipe, forest.trees, recipe.X)):
        mates = mates[lacks[:, row]]
        if len(mates):
            weights = reference.tree_weights(mates @ targets[:, 1:], voting) @ mates
            assert (abs(found[row] - weights @ targets) <= 1e-11 * weights @ abs(targets)).all()
        else:
            assert np.isnan(found[row]).all()


@pytest.mark.parametrize(("cells", "n_jobs"), [(1, 1), (500, 1), (500, 3)])
@pytest.mark.usefixtures("many_cores")
def test_answers_do_not_depend_on_blocks_or_threads(monkeypatch, cells, n_jobs):
    recipe = make_recipe(150, criterion="joint_gini", n_trees=30, min_leaf=10, weights="mild")
    forest, classes = grow(recipe), np.arange(150) % 3
    reader = Reader(forest, choose_device("cpu", 1), Voting(1, True, "majority"), classes, in_bag_rows(forest))
    at_once = read_all(reader, recipe.X, recipe.targets)
    monkeypatch.setitem(reader_module._BLOCK_CELLS, "cpu", cells)
    in_blocks = read_all(replace(reader, device=choose_device("cpu", n_jobs)), recipe.X, recipe.targets)
    assert_same_readings(in_blocks, at_once)


def test_short_gpu_memory_shrinks_the_blocks_and_keeps_the_answers(stand_in, monkeypatch):
    monkeypatch.setattr(reader_module, "_FEW_CELLS", 0)
    recipe = make_recipe(200, criterion="joint_gini", n_trees=8, min_leaf=10)
    reader = Reader(grow(recipe), choose_device("cpu"), Voting(1, True, "binary"))
    stand_in.free_bytes, stand_in.largest_allocation = 1_000_000, 100_000  # all weights at once take 320,000 bytes
    found = read_all(replace(reader, device=choose_device("cuda")), recipe.X, recipe.targets[:, :1])
    assert_same_readings(found, read_all(reader, recipe.X, recipe.targets[:, :1]))


@given(st.lists(st.integers(1, 30), min_size=1), st.integers(1, 100))
def test_pieces_are_as_long_as_their_widest_row_allows(widths, cells):
    pieces = list(reader_module._pieces(np.array(widths), cells))
    assert [width for rows in pieces for width in widths[rows]] == widths
    for rows in pieces:
        own, longer = widths[rows], widths[rows.start : rows.stop + 1]
        assert len(own) == 1 or len(own) * max(own) <= cells
        assert longer == own or len(longer) * max(longer) > cells


def test_contributions_of_a_lone_row_are_those_that_it_has_among_others():
    recipe = make_recipe(60, criterion="joint_gini", n_trees=40, min_leaf=5, weights="mild")
    reader = Reader(grow(recipe), choose_device("cpu"), Voting(1, False, "majority"))
    alone = [read_paths(reader, row[None])["contributions"] for row in recipe.X]
    assert_same_bits(np.concatenate(alone), read_paths(reader, recipe.X)["contributions"])
