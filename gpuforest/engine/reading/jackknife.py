"""Standard errors of a forest's means, by the jackknife after the bootstrap.

The trees that did not draw a training row stand for a forest grown without it. With a 0/1 matrix of those
trees for each training row, every such forest's vote and mean is a matrix product.
"""

from typing import Any, NamedTuple

import numpy as np

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.engine.arrays import to_host
from gpuforest.engine.reading.reader import Reader, in_bag_rows
from gpuforest.engine.reading.voting import Voting, class_support, forest_class, weigh_trees
from gpuforest.kernels.layout import Array

_BLOCK_CELLS = {"cpu": 2**20, "cuda": 2**24}
_MOST_LEFT_OUT = 2**11  # training rows in one product


class Jackknife(NamedTuple):
    """Variances are (rows, outputs), in units of `unit` squared, so that no response's square overflows."""

    variance: np.ndarray
    noise: np.ndarray  # the part of it that is expected only because the trees are few
    resolution: float  # the standard deviation of that part, as a share of it
    unit: np.ndarray  # (outputs,)
    n_skipped: int  # training rows that are in every tree


class _Rule(NamedTuple):
    """A tree-weight rule on one block of rows. Its arrays are (trees, rows, classes)."""

    voting: Voting
    ballots: Array  # what the forest's vote adds up
    support: Array  # the tree's weight if the forest chooses the class
    given: Array | None  # (rows,) the caller's classes


def jackknife(reader: Reader, X: Any, n_outputs: int) -> Jackknife:
    """For the first `n_outputs` columns of the leaves. A class that the reader was given stays fixed."""
    forest, device, xp = reader.forest, reader.device, reader.device.xp
    is_out_of_bag = ~in_bag_rows(forest).T[forest.row_weight.any(axis=0)]
    n_training = len(is_out_of_bag)
    is_out_of_bag = is_out_of_bag[is_out_of_bag.any(axis=1)]
    if not len(is_out_of_bag):
        raise ValueError("The jackknife needs trees that lack some training rows. Fit with bootstrap=True.")
    # A mean of some of the trees strays from the mean of all by this many times the latter's own noise.
    noise_factor = (forest.n_trees / is_out_of_bag.sum(axis=1) - 1).sum()
    unit = np.ldexp(1.0, binary_exponent(forest.trees.leaf_value[:, :n_outputs], axis=0))

    voting = None if reader.voting is None or reader.voting.rule == "uniform" else reader.voting
    leaf_value = forest.trees_on(device).leaf_value
    wanted = max(len(is_out_of_bag), forest.n_trees) * max(forest.n_trees, X.shape[0] * leaf_value.shape[1])
    cells = reader.cells_at_once(wanted, _BLOCK_CELLS[device.name])
    n_left_out = max(1, min(len(is_out_of_bag), _MOST_LEFT_OUT, cells // forest.n_trees))
    n_rows = max(1, cells // (max(n_left_out, forest.n_trees) * leaf_value.shape[1]))
    on_device, n_answers = xp.asarray(is_out_of_bag), X.shape[0] * n_outputs
    # Without a vote, the sum over training rows is a quadratic form in the trees, which many answers can share.
    is_form_cheaper = forest.n_trees * (len(is_out_of_bag) + n_answers) < len(is_out_of_bag) * n_answers
    form = xp.asarray(_quadratic_form(is_out_of_bag)) if is_form_cheaper and voting is None else None
    variance, noise = np.zeros((2, X.shape[0], n_outputs))
    for start in range(0, X.shape[0], n_rows):
        rows = slice(start, start + n_rows)
        reached = leaf_value[reader.leaves(X[rows]).T]
        rule = None if voting is None else _rule_of(voting, reader, reached, rows)
        gaps, noise[rows] = _gaps_from_mean(reached[..., :n_outputs] / xp.asarray(unit), rule, xp)
        if form is not None:
            variance[rows] = to_host((_sums(form, gaps) * gaps).sum(axis=0)).clip(0)
            continue
        for first in range(0, len(is_out_of_bag), n_left_out):
            shifts = _means_of_subsets(on_device[first : first + n_left_out].astype(np.float64), gaps, rule, xp)
            variance[rows] += to_host((shifts * shifts).sum(axis=0))
    factor = (n_training - 1) / n_training
    resolution = np.sqrt(2 / forest.n_trees + 2 / len(is_out_of_bag))  # it is a sum of squares over trees and over rows
    return Jackknife(
        factor * variance, factor * noise_factor * noise, resolution, unit, n_training - len(is_out_of_bag)
    )


def _quadratic_form(is_out_of_bag: np.ndarray) -> np.ndarray:
    """(trees, trees), for values that add up to 0 over the trees."""
    n_trees = is_out_of_bag.shape[1]
    form = np.zeros((n_trees, n_trees))
    for start in range(0, len(is_out_of_bag), _MOST_LEFT_OUT):
        subsets = is_out_of_bag[start : start + _MOST_LEFT_OUT]
        shares = subsets / subsets.sum(axis=1, keepdims=True) - 1 / n_trees
        form += shares.T @ shares
    return form


def _rule_of(voting: Voting, reader: Reader, reached: Array, rows: slice) -> _Rule:
    xp = reader.device.xp
    shares = xp.ascontiguousarray(reached[..., voting.first_column :])
    by_leaf = shares.reshape(-1, shares.shape[2])
    ballots, support = (class_support(by_leaf, rule, xp).reshape(shares.shape) for rule in (voting.ballot, voting.rule))
    given = None if reader.classes is None else xp.asarray(reader.classes[rows])
    return _Rule(voting, ballots, support, given)


def _gaps_from_mean(values: Array, rule: _Rule | None, xp: Any) -> tuple[Array, np.ndarray]:
    """Each tree's (trees, rows, outputs) value less the forest's, and the latter's variance over seeds."""
    n_trees, n_rows, _ = values.shape
    weights = xp.full((n_trees, n_rows), 1.0)
    if rule is not None:
        classes = _classes_of_subsets(xp.full((1, n_trees), 1 / n_trees), rule, xp)[0]
        places = xp.arange(n_trees * n_rows).reshape(n_trees, n_rows)
        weights = weigh_trees(rule.support.reshape(n_trees * n_rows, -1), places, classes, (), rule.voting, xp)
    weights = (weights / weights.sum(axis=0))[..., None]
    gaps = values - values[0]  # so that trees which agree leave exactly 0
    gaps -= (weights * gaps).sum(axis=0)
    return gaps, to_host(((weights * gaps) ** 2).sum(axis=0)) * n_trees / (n_trees - 1 or 1)


def _sums(subsets: Array, by_tree: Array) -> Array:
    return (subsets @ by_tree.reshape(len(by_tree), -1)).reshape(len(subsets), *by_tree.shape[1:])


def _classes_of_subsets(tree_shares: Array, rule: _Rule, xp: Any) -> Array:
    """(subsets, rows), or (1, rows) if the caller gave them."""
    if rule.given is not None:
        return rule.given[None]
    shares = _sums(tree_shares, rule.ballots)
    return forest_class(shares.reshape(-1, shares.shape[2]), rule.voting, xp).reshape(shares.shape[:2])


def _means_of_subsets(subsets: Array, values: Array, rule: _Rule | None, xp: Any) -> Array:
    """(subsets, rows, outputs): what each subset of the trees predicts alone, after a vote of its own."""
    tree_shares = subsets / subsets.sum(axis=1, keepdims=True)
    means = _sums(tree_shares, values)
    if rule is None:
        return means
    classes = _classes_of_subsets(tree_shares, rule, xp)
    for number in range(rule.support.shape[2]):
        chosen = (classes == number)[..., None]
        if number not in rule.voting.uniform_for and chosen.any():
            weights = rule.support[..., number : number + 1]
            totals = _sums(subsets, weights)
            weighted = _sums(subsets, weights * values) / xp.where(totals > 0, totals, 1.0)
            means = xp.where(chosen & (totals > 0), weighted, means)
    return means
