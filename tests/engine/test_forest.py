"""Kernels test no index, so loading must refuse any forest that they could not read safely."""

import numpy as np
import pytest

from gpuforest import JointForest, ModelFileError, load
from gpuforest.engine.archive import read_archive, write_archive
from gpuforest.kernels.layout import Trees
from tests.support.recipes import make_recipe

DATA = make_recipe(12, 2)
ARRAYS = [*Trees._fields, "row_weight", "columns", "exponents"]
INDICES = ["first_node", "first_leaf", "first_member", "left", "feature", "members", "weighting", "columns"]


@pytest.fixture
def load_with(tmp_path):
    """Load a saved forest after changing one of its parts. The file's checksums stay valid."""
    path, forest = (tmp_path / "model.gpf", JointForest(2, thresholds=[0], max_depth=2, random_state=0, device="cpu"))
    forest.fit(DATA.X, DATA.targets[:, 0]).save(path)

    def load_changed(name, change):
        kind, document = read_archive(path)
        parts = document["forest"]
        owner = next(part for part in (parts, parts["trees"], parts["channel_map"]) if name in part)
        owner[name] = change(owner[name])
        write_archive(tmp_path / "changed.gpf", kind, document)
        return load(tmp_path / "changed.gpf")

    assert np.array_equal(load_changed("left", np.copy).predict(DATA.X), forest.predict(DATA.X))
    return load_changed


def setting(position, value):
    def change(array):
        array.reshape(len(array), -1)[position, 0] = value
        return array

    return change


@pytest.mark.parametrize("name", INDICES)
def test_an_index_out_of_range_is_refused(load_with, name):
    for position in (0, 1, -1):
        for value in (-(2**31), -100, 100, 2**31 - 1):
            with pytest.raises(ModelFileError, match=r"changed\.gpf"):
                load_with(name, setting(position, value))


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [
        ("left", 0, 0),  # a loop
        ("left", 0, ~0),  # a leaf with two nodes
        ("feature", 0, 2),
        ("members", 0, 12),
        ("members", 0, -1),
        ("weighting", 0, 1),
        ("first_member", 1, 0),
        ("columns", 0, 3),
        ("leaf_weight", 0, 0),
        ("leaf_value", 0, np.inf),
        ("threshold", 0, np.nan),
        ("factors", 0, np.nan),
        ("row_weight", 0, np.nan),
    ],
)
def test_a_value_just_out_of_range_is_refused(load_with, name, position, value):
    with pytest.raises(ModelFileError):
        load_with(name, setting(position, value))


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_of_another_size_or_type_is_refused(load_with, name):
    for change in (lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[None], lambda a: None):
        with pytest.raises(ModelFileError):
            load_with(name, change)
    if name != "row_weight":  # which is converted
        with pytest.raises(ModelFileError):
            load_with(name, lambda array: array.astype(np.float32))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("row_weight", np.zeros_like),
        ("row_weight", np.negative),
        ("n_features", lambda n: n - 1),
        ("n_features", lambda n: n + 1),
        ("n_quadratic", lambda n: n + 1),
        ("n_quadratic", lambda n: -1),
        ("n_quadratic", float),
    ],
)
def test_parts_that_disagree_are_refused(load_with, name, change):
    with pytest.raises(ModelFileError):
        load_with(name, change)
