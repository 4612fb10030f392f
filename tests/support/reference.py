"""Random forests by their definitions, in slow float64 NumPy.

Only the order in which a node draws features comes from the kernels' rules, which have tests of their own.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata

from gpuforest.kernels.rules.draws import draw_feature, low_bits_for

RANKED_ROWS = 64
ZOOMED_BINS, PARTS_OF_A_REFINED_BIN = 255, 126


def split_mix(key, counter):
    x = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def tree_key(recipe, tree):
    return split_mix(split_mix(recipe.seed, 0), recipe.trees[tree])


def feature_order(node_key, n_features):
    key, bits = np.uint64(split_mix(node_key, 2)), low_bits_for(n_features)
    with np.errstate(over="ignore"):
        return [int(draw_feature(key, draw, n_features, bits)) for draw in range(n_features)]


def random_cut(node_key, feature, x):
    """The threshold, and whether NaN goes left."""
    bits, low, high = split_mix(split_mix(node_key, 4), feature), np.nanmin(x), np.nanmax(x)
    if low == high:
        return np.inf, False
    share = (bits >> 11) / 2**53
    threshold = low * (1 - share) + high * share
    return threshold if low < threshold < high else low, bits % 2 == 1


def bag(recipe, tree):
    """How often the tree draws each row, and the weight that the row then has."""
    n_rows, n_draws = len(recipe.targets), recipe.limits.n_draws
    weights = np.ones(n_rows) if recipe.weights is None else recipe.weights
    counts = (weights > 0).astype(int)
    if n_draws:
        chances, weights = (weights, counts) if recipe.draw_by_weight else (counts, weights)
        key = split_mix(tree_key(recipe, tree), 3)
        uniform = np.array([split_mix(key, draw) >> 11 for draw in range(n_draws)]) / 2**53
        ends = np.cumsum(chances)
        counts = np.bincount(np.searchsorted(ends, uniform * ends[-1], side="right"), minlength=n_rows)
    if recipe.balanced_classes is not None:
        for classes in recipe.balanced_classes.T:
            weights = weights / np.maximum(np.bincount(classes, counts), 1)[classes]
    return counts, counts * weights


def impurity(kind, values, weights):
    """Entropy is in bits, as in scikit-learn."""
    if not np.ptp(values, axis=0).any():
        return 0.0
    if kind == "entropy":
        shares = np.average(values, axis=0, weights=weights)
        return -xlogy(shares, shares).sum() / np.log(2)
    if kind == "poisson":
        return sum(np.average(_poisson_losses(z, weights, z - z.min()), weights=weights) for z in values.T)
    values = values - values[weights.argmax()]  # an offset would cost digits
    deviations = values - np.average(values, axis=0, weights=weights)
    return np.average(deviations**2, axis=0, weights=weights).sum()  # of indicators, this is Gini's


def _poisson_losses(z, weights, excesses):
    """Half the deviance of `z.min() + excesses` from the mean of `z`, also if that is large and they are close."""
    mean_excess = np.average(z - z.min(), weights=weights)
    mean = z.min() + mean_excess or 1.0
    t = (excesses - mean_excess) / mean
    ratio = (z.min() + excesses) / mean
    return mean * np.where(abs(t) < 1e-4, t**2 / 2 - t**3 / 6 + t**4 / 12, xlogy(ratio, ratio) - t)


def tree_terms(recipe, weights):
    """The terms of one tree's criterion, with each share scaled as that tree scales it."""
    terms, rows = [term for term in recipe.criterion.terms if term.share], weights > 0
    if not recipe.criterion.root_scaled:
        return terms
    roots = [impurity(term.impurity, recipe.targets[rows][:, term.columns], weights[rows]) for term in terms]
    return [term._replace(share=term.share / root) for term, root in zip(terms, roots, strict=True) if root]


def cost(terms, targets, weights):
    return weights.sum() * sum(t.share * impurity(t.impurity, targets[:, t.columns], weights) for t in terms)


def gain(terms, targets, weights, goes_left):
    sides = (cost(terms, targets[side], weights[side]) for side in (goes_left, ~goes_left))
    return cost(terms, targets, weights) - sum(sides)


class Cuts(NamedTuple):
    gain: np.ndarray
    fewest_rows: np.ndarray  # of the two sides; for Poisson, 0 if all of a column's counts are on one
    least_weight: np.ndarray
    last_left_bin: np.ndarray
    missing_left: np.ndarray


def all_cuts(terms, targets, weights, bins):
    """Every way to part the rows between two bins, with those of bin NaN on either side."""
    names, bin_of_row = np.unique(bins, return_inverse=True)  # NaN sorts last
    left, last_left_bin = np.tri(len(names), dtype=bool)[:-1], names[:-1]
    if np.isnan(names[-1]):
        left, last_left_bin = np.vstack([left, left[:-1] | np.isnan(names)]), np.append(names[:-1], names[:-2])

    def sides(values):
        in_bins = np.bincount(bin_of_row, values)
        return np.stack([left @ in_bins, ~left @ in_bins])

    side_weights, gains = sides(weights), np.zeros(len(left))
    fewest_rows = sides(np.ones(len(bins))).min(axis=0)
    for kind, columns, share in terms:
        for z in targets[:, columns].T:
            if kind == "poisson":
                losses = _poisson_losses(z, weights, sides(weights * (z - z.min())) / side_weights)
                gains += share * (side_weights * losses).sum(axis=0)
                fewest_rows *= sides(z).all(axis=0) | ~z.any()
                continue
            z = z if kind == "entropy" else z - z[weights.argmax()]
            children = _score(kind, sides(weights * z), side_weights).sum(axis=0)
            gains += share * (children - _score(kind, weights @ z, weights.sum()))
    return Cuts(gains, fewest_rows, side_weights.min(axis=0), last_left_bin, left[:, -1])


def _score(kind, total, weight):
    return xlogy(total, total / weight) / np.log(2) if kind == "entropy" else total**2 / weight


def equal_parts(x, n_parts):
    """Which of that many equal parts of their own range the values lie in. NaN stays NaN."""
    low, high = float(np.nanmin(x)), float(np.nanmax(x))
    if high - low == np.inf:
        return equal_parts(x / 2, n_parts)
    return np.minimum(np.floor((x - low) / (high - low or 1) * n_parts), n_parts - 1)


def searched_bins(x, bins, zoom_octets):
    """The ways in which a node bins a drawn feature: as the whole column does, and perhaps on its own range."""
    octets = bins[~np.isnan(bins)] // 8
    is_narrow = len(octets) and np.ptp(octets) < zoom_octets
    if not is_narrow:
        return [bins]
    ranks = rankdata(x, "min", nan_policy="omit").astype(np.float64)
    return [bins, ranks if len(x) <= RANKED_ROWS else equal_parts(x, ZOOMED_BINS)]


def refined_bins(x, bins, goes_left):
    """The two bins beside a cut in parts, from 0 up. Other rows, NaN included, are at infinity on their side."""
    refined = np.where(goes_left, -np.inf, np.inf)
    left, right = (bins[side & ~np.isnan(bins)] for side in (goes_left, ~goes_left))
    for k, nearest in enumerate([left.max(), right.min(initial=np.inf)]):
        if (inside := bins == nearest).any():
            refined[inside] = k * PARTS_OF_A_REFINED_BIN + equal_parts(x[inside], PARTS_OF_A_REFINED_BIN)
    return refined


def places_to_move_to(refined):
    """Each part after which a refined cut may fall: it stays within the two bins."""
    return np.unique(refined[np.isfinite(refined)])[:-1]


def is_threshold(value, left_values, right_values):
    """The middle of the gap or a hair above, but never its upper end. Infinity if only NaN goes right."""
    if not len(right_values):
        return value == np.inf
    below, above = left_values.max(), right_values.min()
    middle = float((Fraction(below) + Fraction(above)) / 2)
    highest = middle + float((Fraction(above) - Fraction(below)) / 2**24)
    return value == below if middle == above else middle <= value <= highest and value < above


class Node(NamedTuple):
    number: int  # through the whole forest
    key: int
    depth: int
    rows: np.ndarray
    goes_left: np.ndarray | None  # for each of `rows`; None in a leaf
    leaf: int | None  # through the whole forest


def descend(trees, tree, X, rows, key=0):
    """Each node of the tree, depth first, with those of `rows` that pass it."""
    root, pending = trees.first_node[tree], [(0, key, 0, rows)]
    while pending:
        number, key, depth, rows = pending.pop()
        node, left = root + number, trees.left[root + number]
        if left < 0:
            yield Node(node, key, depth, rows, None, trees.first_leaf[tree] + ~left)
            continue
        x = X[rows, trees.feature[node]].astype(np.float64)
        goes_left = np.where(np.isnan(x), trees.missing_left[node], x <= trees.threshold[node])
        yield Node(node, key, depth, rows, goes_left, None)
        pending.append((left + 1, split_mix(key, 1), depth + 1, rows[~goes_left]))
        pending.append((left, split_mix(key, 0), depth + 1, rows[goes_left]))


def route(trees, X):
    """(rows, trees) the leaf that each row reaches."""
    leaves = np.full((len(X), len(trees.weighting)), -1)
    for tree in range(leaves.shape[1]):
        for node in descend(trees, tree, X, np.arange(len(X))):
            if node.leaf is not None:
                leaves[node.rows, tree] = node.leaf
    return leaves


def leaf_mates(recipe, trees, X):
    """(rows, trees, training rows) each in-bag row's share of the weight of the leaf that a row reaches."""
    weights = np.array([bag(recipe, tree)[1] for tree in range(len(recipe.trees))])
    mates = (route(trees, X)[:, :, None] == route(trees, recipe.X).T) * weights
    return mates / mates.sum(axis=2, keepdims=True)


def mode(shares):
    """Ties, up to rounding, go to the lowest class."""
    return np.isclose(shares, shares.max(axis=-1, keepdims=True), rtol=0, atol=1e-12).argmax(axis=-1)


def class_shares(leaf_shares, hard):
    """One row's probabilities, from the (trees, classes) shares of its leaves."""
    return (np.eye(leaf_shares.shape[1])[mode(leaf_shares)] if hard else leaf_shares).mean(axis=0)


def tree_weights(leaf_shares, voting, given_class=None):
    chosen = mode(class_shares(leaf_shares, voting.hard)) if given_class is None else given_class
    weights = {"binary": mode(leaf_shares) == chosen, "majority": leaf_shares[:, chosen]}.get(voting.rule)
    if weights is None or chosen in voting.uniform_for or not weights.any():
        weights = np.ones(len(leaf_shares))
    return weights / weights.sum()


def quantile(y, weights, level):
    """The least response with weight at which the distribution reaches the level. Level 1 is the highest."""
    reached = [value for value in y[weights > 0] if weights[y <= value].sum() >= level - 1e-9]
    return min(reached) if level < 1 else max(reached)
