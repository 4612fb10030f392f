"""One of our trees as scikit-learn's `tree_`. No other module knows of that private class and its state."""

from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED
from sklearn.tree._tree import Tree as NodeTable

from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.importance import poisson_deviance
from gpuforest.engine.grown.trees import depth_of, summarize
from gpuforest.estimators.interop.thresholds import Cuts, float32_thresholds
from gpuforest.kernels.layout import Trees
from gpuforest.kernels.rules.scores import POISSON


def regression_table(tree: Forest, responses: np.ndarray, cuts: Cuts) -> Any:
    """`tree` is a forest of one, and `responses` are its training rows'. Nodes keep our numbers."""
    trees, (rows, draws) = tree.trees, tree.trees.members.T
    means = summarize(trees, trees.leaf_value)[1]
    leaf_of_member = np.repeat(np.arange(len(trees.leaf_weight)), np.diff(trees.first_member))
    weights = draws * tree.row_weight[trees.weighting[0], rows]

    def loss(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        is_poisson = tree.channel_map.score == POISSON
        return (poisson_deviance(values, centres) if is_poisson else (values - centres) ** 2).mean(axis=1)

    with np.errstate(over="ignore", invalid="ignore"):  # the squares of huge responses are infinite
        losses = loss(responses[rows], trees.leaf_value[leaf_of_member])
        within = np.bincount(leaf_of_member, weights * losses) / trees.leaf_weight
        # Losses from the root's mean, so that a large common offset cannot cancel them.
        within, from_root = summarize(trees, np.column_stack([within, loss(trees.leaf_value, means[0])]))[1].T
        impurities = within + np.maximum(from_root - loss(means, means[0]), 0)
    return _table(tree, means[:, :, None], np.ones(means.shape[1], np.intp), impurities, cuts)


def classification_table(tree: Forest, n_classes: np.ndarray, cuts: Cuts) -> Any:
    """`tree` is a forest of one, and `n_classes` has an entry for each output."""
    shares = summarize(tree.trees, tree.trees.leaf_value)[1]
    values = np.zeros((len(shares), len(n_classes), n_classes.max()))
    values[:, np.arange(n_classes.max()) < n_classes[:, None]] = shares
    terms = shares * (1 - shares) if tree.channel_map.n_quadratic else entr(shares) / np.log(2)
    return _table(tree, values, n_classes, terms.sum(axis=1) / len(n_classes), cuts)


def _table(tree: Forest, values: np.ndarray, n_classes: np.ndarray, impurities: np.ndarray, cuts: Cuts) -> Any:
    trees = tree.trees
    splits, weights = trees.left >= 0, _sums(trees, trees.leaf_weight)
    nodes = np.zeros(len(splits), NODE_DTYPE)
    nodes["left_child"] = np.where(splits, trees.left, TREE_LEAF)
    nodes["right_child"] = np.where(splits, trees.left + 1, TREE_LEAF)
    nodes["feature"] = np.where(splits, trees.feature, TREE_UNDEFINED)
    nodes["threshold"] = np.where(splits, float32_thresholds(trees, weights, cuts), TREE_UNDEFINED)
    nodes["missing_go_to_left"] = trees.missing_left
    nodes["impurity"] = impurities
    nodes["n_node_samples"] = _sums(trees, np.diff(trees.first_member))
    # A forest forgets the unit of its weights, so the root weighs as much as it has draws.
    nodes["weighted_n_node_samples"] = weights * (trees.members[:, 1].sum() / weights[0])
    table = NodeTable(tree.n_features, n_classes.astype(np.intp), len(n_classes))
    table.__setstate__({"max_depth": depth_of(trees), "node_count": len(nodes), "nodes": nodes, "values": values})
    return table


def _sums(trees: Trees, by_leaf: np.ndarray) -> np.ndarray:
    """For each node, the sum of positive numbers over its leaves."""
    return summarize(trees._replace(leaf_weight=by_leaf.astype(np.float64)), np.empty((len(by_leaf), 0)))[0]


def add_partial_dependence(table: Any, output: int, grid: np.ndarray, features: np.ndarray, sums: np.ndarray) -> None:
    """A table can do this only if it has one output."""
    if table.n_outputs > 1:
        state = table.__getstate__()
        table = NodeTable(table.n_features, np.ones(1, np.intp), 1)
        table.__setstate__(state | {"values": state["values"][:, output, None].copy()})
    table.compute_partial_dependence(np.ascontiguousarray(grid, np.float32), np.asarray(features, np.intp), sums)
