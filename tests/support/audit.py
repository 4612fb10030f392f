"""Checks every node of a grown forest against the reference.

How far a chosen split's gain may fall short of the best, for a node of n rows and weight W:

- Weights are rounded to a unit q <= 2**-29 * min(W + n * 2**-21 * m, min(n, 8192) * h), where m is the
  largest row weight in the tree and h the largest drawn weight in the node.
- That moves a row's weight by at most q and its channel, scaled to [0, 1], by q / 2. S**2 / W has slopes of
  at most 1 in W and 2 in S, so a cut's score moves by 2 n q, and the gap between two cuts by 4 n q.
- Narrowing to 31 bits and scoring in float32 add less than 2**-20 * W.

So the shortfall is at most (4 n q + 2**-20 W) * sum over columns of (share * range**2), with the range taken
within the node. For entropy the slope reaches 31 bits, and the bound is ten times that. A joint criterion's
root entropy is known to `ENTROPY_ERROR` bits, which shifts the balance of its terms by as much.
"""

import numpy as np

from gpuforest.engine.binning import bin_features
from gpuforest.engine.devices import choose_device
from gpuforest.kernels.rules.bins import MISSING
from tests.support import reference

ENTROPY_ERROR = 2.0**-21


def audit(recipe, forest):
    """Return the number of rows in each node that split."""
    used = slice(None) if recipe.used_rows is None else recipe.used_rows
    codes = bin_features(recipe.X, recipe.used_rows, recipe.max_bins, choose_device("cpu", 1)).codes.T
    bins = np.full(recipe.X.shape, np.nan)
    bins[used] = np.where(codes == MISSING, np.nan, codes)
    return [size for tree in range(forest.n_trees) for size in _TreeAudit(recipe, forest, tree, bins).run()]


class _TreeAudit:
    def __init__(self, recipe, forest, tree, bins):
        self.recipe, self.limits, self.trees, self.tree, self.bins = (recipe, recipe.limits, forest.trees, tree, bins)
        self.counts, self.weights = reference.bag(recipe, tree)
        self.terms = reference.tree_terms(recipe, self.weights)
        self.root_weight = self.weights.sum()
        self.stored_weight = forest.row_weight[forest.trees.weighting[tree]]
        self.unit = self.root_weight / (self.counts @ self.stored_weight)  # the engine rescales weights

    def run(self):
        bag, key = np.flatnonzero(self.counts), reference.tree_key(self.recipe, self.tree)
        for node in reference.descend(self.trees, self.tree, self.recipe.X, bag, key):
            if node.leaf is None:
                self.check_limits(node)
                self.check_best(node)
                self.check_threshold(node)
                yield len(node.rows)
            else:
                self.check_stop(node)
                self.check_leaf(node)

    def rounding(self, rows):
        """n q: how far the weight of either side may be off."""
        n, weights, largest = len(rows), self.weights[rows], self.stored_weight.max() * self.unit
        return n * 2.0**-29 * min(weights.sum() + n * 2.0**-21 * largest, min(n, 8192) * weights.max())

    def bound(self, rows):
        targets, weights, bound = self.recipe.targets[rows], self.weights[rows], 0.0
        for term in self.terms:
            stake = term.share * (np.ptp(targets[:, term.columns], axis=0) ** 2).sum()
            error = stake * (4 * self.rounding(rows) + 2.0**-20 * weights.sum())
            bound += 10 * error if term.impurity == "entropy" else error
            if term.impurity == "entropy" and self.recipe.criterion.root_scaled:
                per_root_bit = term.share / self.recipe.criterion.terms[-1].share
                bound += reference.cost([term], targets, weights) * ENTROPY_ERROR * per_root_bit
        return bound

    def best_gain(self, rows, features, margin=1):
        """Of the cuts allowed beyond doubt, or with `margin=-1` those that may be. -inf if there is none."""
        least = self.limits.min_leaf_weight * self.root_weight
        least += margin * 2 * self.rounding(rows) if least else 0
        best, targets = -np.inf, self.recipe.targets[rows]
        for feature in features:
            cuts = reference.all_cuts(self.terms, targets, self.weights[rows], self.bins[rows, feature])
            allowed = (cuts.fewest_rows >= self.limits.min_leaf) & (cuts.least_weight >= least)
            best = cuts.gain[allowed].max(initial=best)
        return best

    def may_split(self, node):
        impure = any(np.ptp(self.recipe.targets[node.rows][:, t.columns], axis=0).any() for t in self.terms)
        return impure and len(node.rows) >= self.limits.min_split and node.depth < self.limits.max_depth

    def check_limits(self, node):
        assert self.may_split(node)
        least_weight = self.limits.min_leaf_weight * self.root_weight - 2 * self.rounding(node.rows)
        for side in (node.rows[node.goes_left], node.rows[~node.goes_left]):
            assert len(side) >= self.limits.min_leaf
            assert self.weights[side].sum() >= least_weight

    def check_best(self, node):
        rows, order = node.rows, reference.feature_order(node.key, self.bins.shape[1])
        position = order.index(self.trees.feature[node.number])
        if position >= self.limits.max_features:
            assert self.best_gain(rows, order[:position]) == -np.inf
        best = self.best_gain(rows, order[: max(self.limits.max_features, position + 1)])
        gain = reference.gain(self.terms, self.recipe.targets[rows], self.weights[rows], node.goes_left)
        assert gain >= max(best, self.limits.min_gain * self.root_weight) - self.bound(rows)

    def check_stop(self, node):
        if not self.may_split(node):
            return
        rows, order = node.rows, reference.feature_order(node.key, self.bins.shape[1])
        if not self.limits.min_gain:
            assert self.best_gain(rows, order) == -np.inf
            return
        drawn = self.limits.max_features
        while drawn < len(order) and self.best_gain(rows, order[:drawn], margin=-1) == -np.inf:
            drawn += 1
        assert self.best_gain(rows, order[:drawn]) <= self.limits.min_gain * self.root_weight + self.bound(rows)

    def check_threshold(self, node):
        """It lies midway between the nearest bins that the node's two sides hold."""
        feature, threshold = self.trees.feature[node.number], self.trees.threshold[node.number]
        x, bins = self.recipe.X[:, feature].astype(np.float64), self.bins[:, feature]
        present = ~np.isnan(x[node.rows])
        left, right = (bins[node.rows[side & present]] for side in (node.goes_left, ~node.goes_left))
        if len(right):
            assert threshold == (x[bins == left.max()].max() + x[bins == right.min()].min()) / 2
        else:
            assert threshold == np.inf
        if present.all():
            assert self.trees.missing_left[node.number] == (len(left) > len(right))

    def check_leaf(self, node):
        trees, rows, leaf = self.trees, node.rows, node.leaf
        members = trees.members[trees.first_member[leaf] : trees.first_member[leaf + 1]]
        assert np.array_equal(members, np.column_stack([rows, self.counts[rows]]))
        targets, weights = self.recipe.targets[rows], self.weights[rows]
        assert abs(trees.leaf_weight[leaf] * self.unit / weights.sum() - 1) < 1e-11
        error = trees.leaf_value[leaf] - np.average(targets, axis=0, weights=weights)
        assert (abs(error) <= 1e-11 * np.average(abs(targets), axis=0, weights=weights)).all()
