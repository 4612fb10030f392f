"""Passes over the structure of trees, which always run on the host."""

from gpuforest.kernels.cpu.compiler import kernel
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import draws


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


@kernel
def count_candidates(trees: Trees, keys: Array, counts: Array) -> None:
    """How often the nodes that split drew each feature. `keys` is room for one tree's nodes."""
    n_features = len(counts)
    low_bits = draws.low_bits_for(n_features)
    for tree in range(len(trees.keys)):
        root, keys[0] = trees.first_node[tree], trees.keys[tree]
        for node in range(trees.first_node[tree + 1] - root):
            left = trees.left[root + node]
            if left >= 0:
                keys[left], keys[left + 1] = draws.child_key(keys[node], 0), draws.child_key(keys[node], 1)
                met_feature = False
                for draw in range(n_features):  # a node draws on until it meets a feature that splits it
                    if met_feature and draw >= trees.max_features[tree]:
                        break
                    feature = draws.draw_feature(draws.feature_key(keys[node]), draw, n_features, low_bits)
                    counts[feature] += 1
                    met_feature |= feature == trees.feature[root + node]
