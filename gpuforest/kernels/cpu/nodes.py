"""Passes over the structure of trees, which always run on the host."""

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.layout import Array, Trees


@kernel
def summarize_nodes(trees: Trees, leaf_values: Array, weights: Array, means: Array) -> None:
    """Every node's weight, and its mean of `leaf_values`."""
    for tree in range(len(trees.weighting)):
        root = trees.first_node[tree]
        for node in range(trees.first_node[tree + 1] - 1, root - 1, -1):  # children come after their parent
            if trees.left[node] < 0:
                leaf = trees.first_leaf[tree] + ~trees.left[node]
                weights[node] = trees.leaf_weight[leaf]
                for column in range(means.shape[1]):
                    means[node, column] = leaf_values[leaf, column]
            else:
                left = root + trees.left[node]
                weights[node] = weights[left] + weights[left + 1]
                for column in range(means.shape[1]):
                    total = weights[left] * means[left, column] + weights[left + 1] * means[left + 1, column]
                    means[node, column] = total / weights[node]
