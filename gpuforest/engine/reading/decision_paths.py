"""From the leaves that rows reach to the nodes that they pass."""

import numpy as np
from scipy import sparse

from gpuforest.engine.grown.trees import node_depths, node_of_leaf, parent_of_node
from gpuforest.kernels.layout import Trees

_PATHS_AT_ONCE = 2**13  # they stay in the cache


def path_matrix(trees: Trees, leaves: np.ndarray) -> sparse.csr_matrix:
    """(rows, nodes of all trees): 1 where the row passes the node. `leaves` is (rows, trees)."""
    parents, nodes = parent_of_node(trees), node_of_leaf(trees)[leaves].ravel()
    ends = np.r_[0, np.cumsum(node_depths(trees)[nodes] + 1)]
    columns = np.empty(ends[-1], np.int32 if max(ends[-1], len(parents)) < 2**31 else np.int64)
    for start in range(0, len(nodes), _PATHS_AT_ONCE):
        current, places = nodes[start:][:_PATHS_AT_ONCE], ends[start + 1 :][:_PATHS_AT_ONCE]
        while len(current):  # each path is written backwards, from its leaf
            places = places - 1
            columns[places], current = current, parents[current]
            if (has_ended := current < 0).any():
                current, places = current[~has_ended], places[~has_ended]
    parts = np.ones(len(columns), np.int64), columns, ends[:: leaves.shape[1]]
    return sparse.csr_matrix(parts, shape=(len(leaves), len(parents)))
