"""A figure of one tree of a forest that votes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from gpuforest.engine.grown.trees import slice_trees
from gpuforest.estimators import JointForest, internals
from gpuforest.report.figures.glossary import documented
from gpuforest.report.figures.style import GREY, add_legend, axes, literal, looks


@documented
def plot_tree(forest: Any, number: int = 0, *, ax: Axes | None = None) -> Axes:
    """One tree of a `JointForest`, such as HARF. A leaf shows its majority class and its mean (first) response.

    Samples that pass a node's test go left. Only small trees can be read.

    Parameters
    ----------
    forest : fitted JointForest
        With small trees.
    number : int
        Which of its trees.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_tree
    >>> from gpuforest import JointForest
    >>> ax = plot_tree(JointForest(5, thresholds=[0]).fit([[0], [1]] * 10, [-2, 3] * 10))
    """
    if not isinstance(forest, JointForest):
        raise TypeError(f"Only the leaves of a JointForest have classes, not those of a {type(forest).__name__}.")
    check_is_fitted(forest)
    grown = internals.grown_forest(forest)
    if not 0 <= number < grown.n_trees:
        raise ValueError(f"number must be from 0 to {grown.n_trees - 1}, but got {number}.")
    ax, tree = axes(ax), slice_trees(grown.trees, number, number + 1)
    names = getattr(forest, "feature_names_in_", [f"x{column}" for column in range(forest.n_features_in_)])
    x, depth = _places(tree.left)
    for node in np.flatnonzero(tree.left >= 0):
        fork = [tree.left[node], node, tree.left[node] + 1]
        ax.plot(x[fork], depth[fork], color=GREY, linewidth=1)
        test = f"{literal(names[tree.feature[node]])}\n\N{LESS-THAN OR EQUAL TO} {tree.threshold[node]:.3g}"
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
        ax.text(x[node], depth[node], test, ha="center", va="center", fontsize="x-small", bbox=box)
    leaves = np.flatnonzero(tree.left < 0)
    values = tree.leaf_value[~tree.left[leaves]]
    majority = values[:, forest.n_outputs_ :].argmax(axis=1)
    for (code, name), (colour, marker) in zip(enumerate(forest.classes_), looks(), strict=False):
        class_leaves = leaves[majority == code]
        ax.plot(x[class_leaves], depth[class_leaves], marker, color=colour, markersize=11, label=literal(name))
    for leaf, mean in zip(leaves, values[:, 0], strict=True):
        place = x[leaf], depth[leaf]
        ax.annotate(f"{mean:.2g}", place, (0, -16), textcoords="offset points", ha="center", fontsize="x-small")
    ax.set(xlim=(-0.6, len(leaves) - 0.4), ylim=(depth.max() + 0.5, -0.5))
    ax.set_axis_off()
    add_legend(ax, 5)
    return ax


def _places(left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leaves stand side by side, and a parent midway above its children, which follow it in `left`."""
    x, depth, parents = (~left).astype(float), np.zeros(len(left)), np.flatnonzero(left >= 0)
    for node in parents:
        depth[left[node] : left[node] + 2] = depth[node] + 1
    for node in parents[::-1]:
        x[node] = x[left[node] : left[node] + 2].mean()
    return x, depth
