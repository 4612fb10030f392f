"""Recognising a forest's training features, which it does not keep."""

from typing import Any

import numpy as np

from gpuforest.engine.devices import choose_device
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import slice_trees
from gpuforest.engine.reading.reader import Reader

_CHECKED_TREES = 4
_MOST_STRAYS = 0.05  # a copy of the table in fewer digits may move a row or two


def are_training_rows(forest: Forest, X: Any) -> bool:
    """Whether the rows of `X`, which has as many as the forest, reach the leaves that they were drawn into."""
    trees = slice_trees(forest.trees, 0, _CHECKED_TREES)
    reached = Reader(forest.with_trees(trees), choose_device("cpu", 1)).leaves(X)
    leaves = np.repeat(np.arange(len(trees.leaf_weight)), np.diff(trees.first_member))
    tree = np.searchsorted(trees.first_leaf, leaves, side="right") - 1
    return bool(np.mean(reached[trees.members[:, 0], tree] != leaves) <= _MOST_STRAYS)
