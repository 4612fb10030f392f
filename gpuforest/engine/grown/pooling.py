"""Merging a forest's training rows, so that its leaves no longer tell them apart."""

import numpy as np
from scipy import sparse

from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import take_trees
from gpuforest.kernels.layout import Trees


def pool_rows(forest: Forest, responses: np.ndarray) -> tuple[Forest, np.ndarray]:
    """A forest in which rows with the same `responses` and weights are one row, and those rows' responses.

    It predicts as before, but for the last bits. Its quantiles are those of `responses`, by which the rows are sorted.
    """
    trees, mapping = forest.trees, forest.channel_map
    _, first, pool = np.unique(np.c_[responses, forest.row_weight.T], axis=0, return_index=True, return_inverse=True)
    rows, draws = trees.members.T
    shape = len(trees.leaf_weight), len(first)
    leaves = sparse.csr_array((draws, pool.ravel()[rows], trees.first_member), shape=shape, copy=True)
    leaves.sum_duplicates()
    members = np.column_stack([leaves.indices, leaves.data]).astype(np.int32)
    trees = _without_numbers(trees._replace(members=members, first_member=leaves.indptr.astype(np.int64)))
    if mapping.values.size:  # they follow from each row's own responses, and only importances read them
        mapping = mapping._replace(values=np.zeros_like(mapping.values[first]), n_whitened=0)
    row_weight = np.ascontiguousarray(forest.row_weight[:, first])
    return Forest(trees, row_weight, mapping, forest.n_features), responses[first]


def _without_numbers(trees: Trees) -> Trees:
    """The trees in an order that follows from their content, and without their keys.

    A tree's key, or its number and the seed, tells which rows it drew. Its mean would then be a linear equation in the
    training responses, and as many trees as rows would give them all away.
    """
    order = np.lexsort([trees.leaf_value[trees.first_leaf[:-1], 0], trees.threshold[trees.first_node[:-1]]])
    return take_trees(trees, order)._replace(keys=np.zeros_like(trees.keys))
