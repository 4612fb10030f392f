"""What shuffling each feature does to a tree's error. This always runs on the host.

A row changes its leaf only for features that its path tests, so all features take one pass together.
"""

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules.leaves import value_goes_right


@kernel
def add_shuffling_losses(
    trees: Trees, tree: int, X: Array, targets: Array, sample: tuple[Array, Array, Array], parted: Array, losses: Array
) -> None:
    """Add to each feature's loss the rise in the rows' weighted squared error if they take their donors' values.

    `sample` holds the rows, their donors and their weights. `parted` starts at -1 for each feature.
    """
    root, (rows, donors, weights) = trees.first_node[tree], sample
    for i in range(len(rows)):
        target, row, donor = targets[rows[i]], pointer(X, rows[i] * X.shape[1]), pointer(X, donors[i] * X.shape[1])
        error = _squared_error(trees, tree, _descend(trees, root, root, row, donor, -1), target)
        node = root
        while trees.left[node] >= 0:
            feature = trees.feature[node]
            below, astray = _child(trees, root, node, row[feature]), _child(trees, root, node, donor[feature])
            if astray != below and parted[feature] != i:  # after it has parted, the row never gets here
                parted[feature] = i
                end = _descend(trees, root, astray, row, donor, feature)
                losses[feature] += weights[i] * (_squared_error(trees, tree, end, target) - error)
            node = below


@step
def _child(trees: Trees, root: int, node: int, x: float) -> int:
    right = value_goes_right(x, node, pointer(trees.threshold, 0), pointer(trees.missing_left, 0))
    return root + pointer(trees.left, 0)[node] + right


@step
def _descend(trees: Trees, root: int, node: int, row: Array, donor: Array, shuffled: int) -> int:
    while pointer(trees.left, 0)[node] >= 0:
        feature = pointer(trees.feature, 0)[node]
        node = _child(trees, root, node, donor[feature] if feature == shuffled else row[feature])
    return node


@step
def _squared_error(trees: Trees, tree: int, node: int, target: Array) -> float:
    leaf, total = trees.first_leaf[tree] + ~trees.left[node], 0.0
    for column in range(len(target)):
        total += (trees.leaf_value[leaf, column] - target[column]) ** 2
    return total
