import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpuforest.engine.grown import importance
from gpuforest.engine.grown.importance import impurity_importances, split_gains
from tests.support import reference
from tests.support.recipes import grow, make_recipe, recipes

# With an offset, leaf means keep too few digits for the tolerances below. Root entropies are float32.
RECIPES = recipes(
    st.integers(2, 80),
    response=st.sampled_from(["plain", "tied", "tiny", "huge", "heavy_tailed"]),
    weights=st.sampled_from(["equal", "whole", "mild"]),
)


def tolerance(recipe):
    return 1e-5 if recipe.criterion.root_scaled and recipe.criterion.terms[1].impurity == "entropy" else 1e-9


def gains_by_node(recipe, trees):
    """(trees, nodes of the forest) each split's drop in impurity, and each root's impurity."""
    gains, roots = np.zeros((len(recipe.trees), len(trees.left))), []
    for tree in range(len(gains)):
        _, weights = reference.bag(recipe, tree)
        terms, bag, weights = reference.tree_terms(recipe, weights), weights > 0, weights / weights.sum()
        roots.append(reference.cost(terms, recipe.targets[bag], weights[bag]))
        for node in reference.descend(trees, tree, recipe.X, np.flatnonzero(bag)):
            if node.leaf is None:
                gain = reference.gain(terms, recipe.targets[node.rows], weights[node.rows], node.goes_left)
                gains[tree, node.number] = gain
    return gains, np.array(roots)


@given(RECIPES)
def test_a_gain_is_the_drop_in_weighted_impurity(recipe):
    forest = grow(recipe)
    trees, (expected, roots) = forest.trees, gains_by_node(recipe, forest.trees)
    tree = np.repeat([0, 1], np.diff(trees.first_node))[trees.left >= 0]
    unit = recipe.criterion.in_channel_units(1.0, forest.channel_map)
    root_weight = np.add.reduceat(trees.leaf_weight, trees.first_leaf[:-1])
    found = split_gains(trees, forest.channel_map, forest.row_weight) / root_weight[tree] / unit
    assert (abs(found - expected.sum(axis=0)[trees.left >= 0]) <= tolerance(recipe) * roots[tree]).all()


@given(RECIPES)
def test_importances_average_each_trees_shares_of_its_gain(recipe):
    forest = grow(recipe)
    gains, roots = gains_by_node(recipe, forest.trees)
    by_feature = gains @ np.eye(forest.n_features)[forest.trees.feature]
    shares = [tree / tree.sum() for tree, root in zip(by_feature, roots, strict=True) if tree.sum() > 1e-12 * root]
    expected = np.mean(shares, axis=0) if shares else np.zeros(forest.n_features)
    np.testing.assert_allclose(impurity_importances(forest), expected, atol=tolerance(recipe))


def test_importances_do_not_depend_on_the_size_of_blocks(monkeypatch):
    forest = grow(make_recipe(100, 5, "joint_entropy", n_trees=7))
    at_once = impurity_importances(forest)
    monkeypatch.setattr(importance, "_BLOCK_CELLS", forest.trees.leaf_value.size // 3)
    np.testing.assert_allclose(impurity_importances(forest), at_once, rtol=1e-12)
