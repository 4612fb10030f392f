"""The CUDA source reads a forest as the CPU does, bit for bit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading.reader import Reader, in_bag_rows
from gpuforest.engine.reading.voting import Voting
from tests.support.readings import VOTINGS, assert_same_readings, probes, read_all
from tests.support.recipes import assert_same_bits, grow, make_recipe, recipes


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


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_that_float32_cannot_tell_from_a_threshold_keep_their_side(cuda, dtype):
    tiny, huge, ulp = (getattr(np.finfo(dtype), name) for name in ("tiny", "max", "eps"))
    values = np.array([-huge, -1 - ulp, -1, -tiny, 0, tiny, 1, 1 + ulp, 1 + 2 * ulp, huge / 2, huge], dtype)
    forest = grow(replace(make_recipe(len(values), 1, bag_share=0), X=values[:, None]))
    X = np.append(values, np.array([-0.0, np.nan, -np.nan, np.inf, -np.inf], dtype))[:, None]
    found, expected = (to_host(Reader(forest, choose_device(name)).leaves(X)) for name in (cuda, "cpu"))
    assert expected[: len(values), 0].tolist() == list(range(len(values)))
    assert_same_bits(found, expected)


def test_features_and_jumps_too_large_to_pack_are_followed(cuda):
    forest = grow(replace(make_recipe(200, n_trees=1), X=np.random.default_rng(0).random((200, 3))))
    trees = forest.trees
    far = trees.left.copy()  # unused nodes go between the root's children and the rest
    far[(far >= 0) & (np.arange(len(far)) > 0)] += 2**16
    spaced = {
        name: np.insert(array, 3, np.full(2**16, array[3]))
        for name, array in trees._replace(left=far, feature=trees.feature + 65_535)._asdict().items()
        if name in ("left", "feature", "threshold", "missing_left")
    }
    moved = forest.with_trees(trees._replace(first_node=np.array([0, len(far) + 2**16]), **spaced))
    X = np.random.default_rng(1).random((20, 65_538), np.float32)
    expected = Reader(forest, choose_device("cpu")).leaves(X[:, -3:])
    assert_same_bits(to_host(Reader(moved, choose_device(cuda)).leaves(X)), expected)


@pytest.mark.parametrize(
    ("n_rows", "n_trees", "min_leaf"),
    [(3000, 300, 1), (3000, 3, 200), (100, 300, 2), (3000, 5, 1500)],
    ids=["sorted-tiny", "sorted-huge", "dense-tiny", "dense-huge"],
)
def test_leaves_of_any_size_give_the_same_readings(cuda, n_rows, n_trees, min_leaf):
    recipe = make_recipe(n_rows, criterion="joint_gini", n_trees=n_trees, min_leaf=min_leaf, weights="skewed")
    assert_same_as_cpu(recipe, Voting(1, False, "majority"), 3)


@pytest.mark.parametrize("n_rows", [1, 512, 513, 300_000], ids=lambda n_rows: f"{n_rows}-places")
def test_quantiles_are_selected_without_the_weights(cuda, monkeypatch, n_rows):
    recipe = make_recipe(n_rows, n_trees=3, max_depth=8, weights="mild")
    forest, levels = grow(recipe), np.array([0, 1e-12, 0.05, 0.5, 0.5001, 0.95, 1 - 1e-12, 1])
    X = probes(recipe, forest, 3)
    monkeypatch.delattr(Reader, "_accumulate")
    found, expected = (
        Reader(forest, choose_device(name)).quantiles(X, recipe.targets, levels) for name in (cuda, "cpu")
    )
    assert_same_bits(to_host(found), expected)


@pytest.mark.parametrize("n_levels", [2, 60])
def test_levels_that_rounding_decides_follow_the_running_sum(cuda, n_levels):
    recipe = make_recipe(40, n_trees=7, min_leaf=4, weights="mild")
    on_cpu, X = Reader(grow(recipe), choose_device("cpu")), recipe.X[:4]
    weights = on_cpu.weights(X).toarray()[2, np.argsort(recipe.targets[:, 0])]
    on_edge = weights[weights > 0][:3].cumsum()[-1] + 1e-9
    levels = on_edge + np.spacing(on_edge) * np.linspace(-60, 60, n_levels)
    expected = on_cpu.quantiles(X, recipe.targets, levels)
    assert expected[2, 0, 0] < expected[2, 0, -1]
    found = replace(on_cpu, device=choose_device(cuda)).quantiles(X, recipe.targets, levels)
    assert_same_bits(to_host(found), expected)


def gpu_bytes(device, read):
    """The sizes of the arrays that a second call of `read` makes on the GPU."""
    sizes = []

    def allocate(size):
        sizes.append(size)
        return device.xp.get_default_memory_pool().malloc(size)

    read()
    with device.xp.cuda.using_allocator(allocate):
        read()
    return sizes


def test_memory_follows_the_leaves_and_not_the_training_rows(cuda):
    def memory(n_rows):
        recipe = make_recipe(n_rows, n_trees=4, min_leaf=3, missing=0)
        recipe = replace(recipe, X=np.random.default_rng(0).random((n_rows, 3)))
        reader, X = Reader(grow(recipe), choose_device(cuda)), recipe.X[:20]
        few, many = np.array([0.1, 0.9]), np.linspace(0, 1, 60)

        def read():
            return reader.weights(X), [reader.quantiles(X, recipe.targets, levels) for levels in (few, many)]

        return sum(gpu_bytes(reader.device, read))

    assert memory(50_000) < 1.5 * memory(500)


@pytest.mark.gpu
@settings(max_examples=15)
@given(recipes(st.integers(1000, 20_000), criterion="joint_gini", n_trees=50), VOTINGS)
def test_all_readings_of_large_forests_are_the_same_on_a_gpu(recipe, voting):
    assert_same_as_cpu(recipe, voting, 2000)
