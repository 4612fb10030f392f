"""Checks every node of a grown forest against the reference.

A split must be the best cut of the drawn features' own and zoomed bins, moved to the best place in the two bins beside
it. Where rounding leaves the winner in doubt, any cut that may have won will do. Only the whole columns' bins, and how
narrow a node must be to zoom, come from the engine.

How far a chosen split's gain may fall short of the best, for a node of n rows and weight W:

- Weights are rounded to a unit q <= 2**-29 * min(W + n * 2**-21 * m, min(n, 8192) * h), where m is the
  largest row weight in the tree and h the largest drawn weight in the node.
- That moves a row's weight by at most q and its channel, scaled to [0, 1], by q / 2. S**2 / W has slopes of
  at most 1 in W and 2 in S, so a cut's score moves by 2 n q, and the gap between two cuts by 4 n q.
- Narrowing to 31 bits and scoring in float32 add less than 2**-20 * W.

So the shortfall is at most (4 n q + 2**-20 W) * sum over columns of (share * range**2), with the range taken
within the node. For entropy the slope reaches 31 bits, and the bound is ten times that. A joint criterion's
root entropy is known to `ENTROPY_ERROR` bits, which shifts the balance of its terms by as much.
For Poisson, range**2 becomes range**2 / lowest, or ten times the range if that is less.
"""

from typing import NamedTuple

import numpy as np

from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing.binning import bin_features
from gpuforest.kernels.rules.bins import MISSING
from tests.support import reference

ENTROPY_ERROR = 2.0**-21


def audit(recipe, forest):
    """Return the number of rows in each node that split."""
    used = slice(None) if recipe.used_rows is None else recipe.used_rows
    table = bin_features(recipe.X, recipe.used_rows, recipe.max_bins, choose_device("cpu", 1))
    bins = np.full(recipe.X.shape, np.nan)
    bins[used] = np.where(table.codes == MISSING, np.nan, table.codes).T
    kind = _RandomCutAudit if recipe.limits.random_cuts else _TreeAudit
    audits = (kind(recipe, forest, tree, bins, table.zoom_octets) for tree in range(forest.n_trees))
    return [size for tree in audits for size in tree.run()]


class _Search(NamedTuple):
    """One way to bin one feature in a node, with all of its cuts."""

    feature: int
    bins: np.ndarray
    cuts: reference.Cuts


class _TreeAudit:
    def __init__(self, recipe, forest, tree, bins, zoom_octets):
        self.recipe, self.limits, self.trees, self.tree = recipe, recipe.limits, forest.trees, tree
        self.bins, self.zoom_octets = bins, zoom_octets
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
            spans, lowest = np.ptp(targets[:, term.columns], axis=0), targets[:, term.columns].min(axis=0)
            per = np.maximum(np.maximum(lowest, spans / 10), 1e-300) if term.impurity == "poisson" else 1
            unit = term.share * (spans / per * spans).sum()
            error = unit * (4 * self.rounding(rows) + 2.0**-20 * weights.sum())
            bound += 10 * error if term.impurity == "entropy" else error
            if term.impurity == "entropy" and self.recipe.criterion.root_scaled:
                per_root_bit = term.share / self.recipe.criterion.terms[-1].share
                bound += reference.cost([term], targets, weights) * ENTROPY_ERROR * per_root_bit
        return bound

    def values(self, rows, feature):
        return self.recipe.X[rows, feature].astype(np.float64)

    def all_cuts(self, rows, bins):
        return reference.all_cuts(self.terms, self.recipe.targets[rows], self.weights[rows], bins)

    def search(self, rows, features):
        return [
            _Search(j, bins, self.all_cuts(rows, bins))
            for j in features
            for bins in reference.searched_bins(self.values(rows, j), self.bins[rows, j], self.zoom_octets[j])
        ]

    def allowed(self, rows, cuts, margin=1):
        """The cuts allowed beyond doubt, or with `margin=-1` those that may be."""
        least = self.limits.min_leaf_weight * self.root_weight
        least += margin * 2 * self.rounding(rows) if least else 0
        return (cuts.fewest_rows >= self.limits.min_leaf) & (cuts.least_weight >= least)

    def best_gain(self, rows, searches, margin=1):
        """-inf if no cut is allowed."""
        gains = (cuts.gain[self.allowed(rows, cuts, margin)].max(initial=-np.inf) for _, _, cuts in searches)
        return max(gains, default=-np.inf)

    def possible_winners(self, rows, searches, best):
        """For each cut that may have scored highest: its gain, the rows that it sends left, and its refined bins."""
        enough = best - self.bound(rows)
        for feature, bins, cuts in searches:
            for k in np.flatnonzero(self.allowed(rows, cuts, margin=-1) & (cuts.gain >= enough)):
                goes_left = np.where(np.isnan(bins), cuts.missing_left[k], bins <= cuts.last_left_bin[k])
                yield cuts.gain[k], goes_left, reference.refined_bins(self.values(rows, feature), bins, goes_left)

    def refined_gain(self, rows, gain, refined):
        cuts = self.all_cuts(rows, refined)
        is_inside = np.isin(cuts.last_left_bin, reference.places_to_move_to(refined))
        return cuts.gain[is_inside & self.allowed(rows, cuts)].max(initial=gain)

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
        feature, bound = self.trees.feature[node.number], self.bound(node.rows)
        position = order.index(feature)
        searches = self.search(rows, order[: max(self.limits.max_features, position + 1)])
        own, others = ([one for one in searches if (one.feature == feature) == wanted] for wanted in (True, False))
        if position >= self.limits.max_features:
            assert self.best_gain(rows, others) == -np.inf
        best = self.best_gain(rows, searches)
        gain = reference.gain(self.terms, self.recipe.targets[rows], self.weights[rows], node.goes_left)
        assert gain >= max(best, self.limits.min_gain * self.root_weight) - bound

        def explains_split(first_gain, goes_left, refined):
            place = refined[node.goes_left].max()
            moved = place in reference.places_to_move_to(refined) and np.array_equal(refined <= place, node.goes_left)
            is_reached = moved or np.array_equal(goes_left, node.goes_left)
            return is_reached and gain >= self.refined_gain(rows, first_gain, refined) - bound

        assert any(explains_split(*winner) for winner in self.possible_winners(rows, own, best))

    def check_stop(self, node):
        if not self.may_split(node):
            return
        rows, order = node.rows, reference.feature_order(node.key, self.bins.shape[1])
        if not self.limits.min_gain:
            assert self.best_gain(rows, self.search(rows, order)) == -np.inf
            return
        searches, spare = self.search(rows, order[: self.limits.max_features]), order[self.limits.max_features :]
        while spare and self.best_gain(rows, searches, margin=-1) == -np.inf:
            searches = self.search(rows, [spare.pop(0)])
        if (best := self.best_gain(rows, searches)) > -np.inf:
            most = self.limits.min_gain * self.root_weight + self.bound(rows)
            winners = self.possible_winners(rows, searches, best)
            assert any(self.refined_gain(rows, gain, refined) <= most for gain, _, refined in winners)

    def check_threshold(self, node):
        x = self.values(node.rows, self.trees.feature[node.number])
        left, right = (x[side & ~np.isnan(x)] for side in (node.goes_left, ~node.goes_left))
        assert reference.is_threshold(self.trees.threshold[node.number], left, right)
        if not np.isnan(x).any():
            assert self.trees.missing_left[node.number] == (len(left) > len(right))

    def check_leaf(self, node):
        trees, rows, leaf = self.trees, node.rows, node.leaf
        members = trees.members[trees.first_member[leaf] : trees.first_member[leaf + 1]]
        assert np.array_equal(members, np.column_stack([rows, self.counts[rows]]))
        targets, weights = self.recipe.targets[rows], self.weights[rows]
        assert abs(trees.leaf_weight[leaf] * self.unit / weights.sum() - 1) < 1e-11
        error = trees.leaf_value[leaf] - np.average(targets, axis=0, weights=weights)
        assert (abs(error) <= 1e-11 * np.average(abs(targets), axis=0, weights=weights)).all()


class _RandomCutAudit(_TreeAudit):
    """A split must be the best allowed among the random cuts of the features drawn."""

    def drawn(self, node):
        searches = []
        for draw, feature in enumerate(reference.feature_order(node.key, self.bins.shape[1])):
            if searches and draw >= self.limits.max_features:
                break
            if len(np.unique(x := self.values(node.rows, feature))) > 1:
                threshold, missing_left = reference.random_cut(node.key, feature, x)
                sides = 1.0 - np.where(np.isnan(x), missing_left, x <= threshold)
                searches.append(_Search(feature, sides, self.all_cuts(node.rows, sides)))
        return searches

    def check_best(self, node):
        searches = self.drawn(node)
        (own,) = (one for one in searches if one.feature == self.trees.feature[node.number])
        assert np.array_equal(own.bins == 0, node.goes_left)
        least = max(self.best_gain(node.rows, searches), self.limits.min_gain * self.root_weight)
        assert self.best_gain(node.rows, [own], margin=-1) >= least - self.bound(node.rows)

    def check_stop(self, node):
        if self.may_split(node):
            most = self.limits.min_gain * self.root_weight + self.bound(node.rows) if self.limits.min_gain else -np.inf
            assert self.best_gain(node.rows, self.drawn(node)) <= most

    def check_threshold(self, node):
        x = self.values(node.rows, feature := int(self.trees.feature[node.number]))
        assert self.trees.threshold[node.number] == reference.random_cut(node.key, feature, x)[0]
        if not np.isnan(x).any():
            assert self.trees.missing_left[node.number] == (node.goes_left.mean() > 0.5)
