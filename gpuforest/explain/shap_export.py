"""A forest in the form that the `shap` package reads."""

from typing import Any

import numpy as np

from gpuforest.engine.grown.trees import summarize
from gpuforest.estimators import HierarchicalForest, internals
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import check_forest
from gpuforest.explain.outputs import Output, choose_output, in_all_classes, leaf_values


@documented
def to_shap(forest: Any, *, output: Output | None = None) -> dict[str, Any]:
    """Any forest as a model for `shap.TreeExplainer`, with its thresholds in float64.

    The output must be a plain mean over the trees, so tree weights are refused.

    Returns
    -------
    dict
        The model, in the form that shap takes for trees of other libraries.

    Examples
    --------
    >>> from gpuforest.explain import to_shap
    >>> import numpy as np, shap
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> shap.TreeExplainer(to_shap(forest)).shap_values(np.array([[1, 0]]))
    array([[ 2., -1.]])
    """
    check_forest(forest)
    output = choose_output(forest, output)
    if output == "response":
        _check_plain(forest)
    plain = forest.classifier_ if isinstance(forest, HierarchicalForest) else forest
    trees, values = internals.grown_forest(plain).trees, leaf_values(plain, output)
    weights, means = summarize(trees, values if plain is forest else in_all_classes(forest, values))
    splits = trees.left >= 0
    nodes = {
        "children_left": np.where(splits, trees.left, -1),
        "children_right": np.where(splits, trees.left + 1, -1),
        "children_default": np.where(splits, trees.left + ~trees.missing_left, -1),
        "features": np.where(splits, trees.feature, -1),
        "thresholds": trees.threshold.copy(),
        "values": means / internals.grown_forest(plain).n_trees,
        "node_sample_weight": weights,
    }
    by_tree = zip(*(np.split(array, trees.first_node[1:-1]) for array in nodes.values()), strict=True)
    return {
        "trees": [dict(zip(nodes, arrays, strict=True)) for arrays in by_tree],
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
        "tree_output": "probability" if output == "proba" else "raw_value",
        "objective": "binary_crossentropy" if output == "proba" else "squared_error",
    }


def _check_plain(forest: Any) -> None:
    if isinstance(forest, HierarchicalForest):
        cause = "A HierarchicalForest picks its trees for each sample"
    elif getattr(forest, "tree_weighting", "uniform") != "uniform":
        cause = f"tree_weighting={forest.tree_weighting!r} weighs the trees for each sample"
    else:
        return
    raise ValueError(f"{cause}, which shap cannot follow. Use contributions, or export output='proba'.")
