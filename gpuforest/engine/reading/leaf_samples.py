"""Statistics of the training responses that a row's leaves hold, each counted once for every time it was drawn.

This is how the package quantile-forest reads a forest. `Reader.quantiles` uses the forest weights instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gpuforest.engine.arithmetic import ratio
from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.reading.reader import Block, Reader
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules.draws import mix

_POOL_CELLS = 2**21
_KEEPING_STREAM = 2**40  # apart from the draws that grew the tree


class Pools(NamedTuple):
    """Weighted samples of one output, one after another. None is empty."""

    values: np.ndarray  # rising within a pool
    weights: np.ndarray
    starts: np.ndarray  # (pools + 1,)
    rows: np.ndarray  # (pools,) the row of X that each belongs to
    output: int

    def sums(self, terms: np.ndarray | float) -> np.ndarray:
        return np.add.reduceat(self.weights * terms, self.starts[:-1])


Statistic = Callable[[Pools], np.ndarray]  # gives (pools, columns)


def means(pools: Pools) -> np.ndarray:
    return (pools.sums(pools.values) / pools.sums(1.0))[:, None]


def quantiles(pools: Pools, levels: np.ndarray, interpolation: str) -> np.ndarray:
    """With whole weights, these are `numpy.quantile`'s of the repeated values."""
    running = np.concatenate([[0], np.cumsum(pools.weights)])
    first, stop = pools.starts[:-1, None], pools.starts[1:, None]
    position = levels * (running[stop] - running[first] - 1) + 1  # in the repeated values, counted from 1
    reached = np.searchsorted(running, running[first] + position, side="right") - 1
    low, high = pools.values[np.clip(reached - 1, first, stop - 1)], pools.values[np.clip(reached, first, stop - 1)]
    before = running[reached] - running[first]
    share = np.clip(position - before, 0, 1)
    match interpolation:
        case "lower":
            share = np.floor(share)
        case "higher":
            share = np.ceil(share)
        case "midpoint":
            share = (np.floor(share) + np.ceil(share)) / 2
        case "nearest":
            share = np.where(share == 0.5, before % 2 == 0, share > 0.5)
    return np.where(share == 1, high, low + share * (high - low))


def ranks(pools: Pools, scores: np.ndarray, kind: str) -> np.ndarray:
    """As `scipy.stats.percentileofscore`, from 0 to 1. `scores` is (rows, outputs)."""
    score = np.repeat(scores[pools.rows, pools.output], np.diff(pools.starts))
    below, up_to = pools.sums(pools.values < score), pools.sums(pools.values <= score)
    counts = {
        "strict": below,
        "weak": up_to,
        "mean": (below + up_to) / 2,
        "rank": (below + up_to + (up_to > below)) / 2,
    }
    return (counts[kind] / pools.sums(1.0))[:, None]


@dataclass(frozen=True, eq=False)
class LeafSamples:
    forest: Forest
    responses: np.ndarray  # (training rows, outputs)
    most_per_leaf: int | None
    equal_leaves: bool = False  # each leaf weighs the same, or else each draw
    by_leaf: bool = False  # take the statistic in each leaf and average, or else pool a row's leaves

    def read(self, reader: Reader, X: Array, statistic: Statistic, n_columns: int) -> np.ndarray:
        """(rows, outputs, columns); NaN for a row that no tree may answer."""
        host = choose_device("cpu")
        sizes, by_output = self.forest.derived(("leaf_samples", self.most_per_leaf), host, self._tabulate)
        totals = np.zeros((X.shape[0], len(by_output), n_columns))
        n_pools = np.zeros(X.shape[0])

        def read_block(block: Block) -> None:
            leaves = to_host(block.leaves).T
            voters = to_host(block.voters).T > 0 if len(block.voters) else np.ones(leaves.shape, bool)
            step = max(1, _POOL_CELLS // int(sizes[leaves].sum(axis=1).max()))
            for start in range(0, len(leaves), step):
                choice, rows = self._choose(leaves[start : start + step], voters[start : start + step], sizes)
                rows += block.rows.start + start
                np.add.at(n_pools, rows, 1)
                for output, (ordered, counts) in enumerate(by_output if len(rows) else []):
                    pooled = (choice @ counts).sorted_indices()
                    pools = Pools(ordered[pooled.indices], pooled.data, pooled.indptr, rows, output)
                    np.add.at(totals[:, output], rows, statistic(pools))

        reader.map_blocks(X, read_block)
        return ratio(totals, n_pools[:, None, None], np.nan)

    def _choose(self, leaves: np.ndarray, voters: np.ndarray, sizes: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """(pools, leaves) the weight of each leaf's draws, and each pool's row."""
        reached, n_voters = leaves[voters], voters.sum(axis=1)
        rows, weights = np.repeat(np.arange(len(leaves)), n_voters), np.ones(len(reached))
        if self.equal_leaves:  # the total weight stays, because interpolation depends on it
            weights = np.bincount(rows, sizes[reached])[rows] / (sizes[reached] * n_voters[rows])
        starts = np.arange(len(rows)) if self.by_leaf else np.flatnonzero(np.diff(rows, prepend=-1))
        indices = reached.astype(np.int32), np.append(starts, len(rows)).astype(np.int32)
        return sparse.csr_array((weights, *indices), shape=(len(starts), len(sizes))), rows[starts]

    def _tabulate(self) -> tuple[np.ndarray, list[tuple[np.ndarray, sparse.csr_array]]]:
        """Each leaf's number of draws, and for each output its distinct responses and their counts in each leaf."""
        trees, by_output = self.forest.trees, []
        kept = _kept_draws(trees, self.most_per_leaf)
        is_kept = kept > 0
        starts = np.concatenate([[0], np.cumsum(is_kept)])[trees.first_member]
        counts, rows = kept[is_kept].astype(np.float64), trees.members[is_kept, 0]
        starts = starts.astype(np.int32 if len(rows) < 2**31 else np.int64)  # or each product converts them again
        for responses in self.responses.T:
            ordered, places = np.unique(responses, return_inverse=True)
            parts = counts, places[rows].astype(starts.dtype), starts
            by_output.append((ordered, sparse.csr_array(parts, shape=(len(starts) - 1, len(ordered)))))
        return np.add.reduceat(kept, trees.first_member[:-1]), by_output


def _kept_draws(trees: Trees, most: int | None) -> np.ndarray:
    """For each member, how many of its draws remain when each leaf keeps `most` of them at random."""
    draws = trees.members[:, 1]
    if most is None:
        return draws
    kept = np.empty(len(draws), np.int64)
    for tree, key in enumerate(trees.keys):
        starts = trees.first_member[trees.first_leaf[tree] : trees.first_leaf[tree + 1] + 1]
        bag = draws[starts[0] : starts[-1]]
        sizes = np.add.reduceat(bag, starts[:-1] - starts[0])
        leaf, member = np.repeat(np.arange(len(sizes), dtype=np.uint64), sizes), np.repeat(np.arange(len(bag)), bag)
        with np.errstate(over="ignore"):
            random_keys = mix(mix(key, _KEEPING_STREAM), np.arange(len(leaf)))  # type: ignore[arg-type]
        shuffled = member[np.argsort(leaf << 32 | random_keys >> 32, kind="stable")]
        place_in_leaf = np.arange(len(leaf)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        kept[starts[0] : starts[-1]] = np.bincount(shuffled[place_in_leaf < most], minlength=len(bag))
    return kept
