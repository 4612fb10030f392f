"""From the leaves that rows reach to the nodes that they pass."""

import numpy as np
from scipy import sparse

from gpuforest.engine.trees import node_of_leaf, parent_of_node
from gpuforest.kernels.layout import Trees


def path_matrix(trees: Trees, leaves: np.ndarray) -> sparse.csr_matrix:
    """(rows, nodes of all trees): 1 where the row passes the node. `leaves` is (rows, trees)."""
    parents = parent_of_node(trees)
    nodes, rows = node_of_leaf(trees)[leaves].ravel(), np.repeat(np.arange(len(leaves)), leaves.shape[1])
    levels = []
    while len(nodes):
        levels.append((rows, nodes))
        nodes = parents[nodes]
        rows, nodes = rows[nodes >= 0], nodes[nodes >= 0]
    rows, nodes = (np.concatenate(parts) for parts in zip(*levels, strict=True))
    return sparse.csr_matrix((np.ones(len(rows), np.int64), (rows, nodes)), shape=(len(leaves), len(parents)))
