"""Answers from a forest, in bounded blocks of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import Device
from gpuforest.engine.float_blocks import rows_to_route
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import bag_draws
from gpuforest.engine.reading.voting import Voting, class_support, forest_class, weigh_trees
from gpuforest.kernels.cpu.reading.averages import pack_values
from gpuforest.kernels.layout import Array

Result = TypeVar("Result")

_BLOCK_CELLS = {"cpu": 2**20, "cuda": 2**25}  # of a block's features, leaves or weights
_FEW_CELLS = 2**18  # are not worth asking the driver how much memory is free
_LEAST_VISITS = 2**14  # fewer leaves than this are not worth a thread
_SELECTED_LEVELS = 48  # for more quantiles than this, it pays to put the weights in order


class Block(NamedTuple):
    rows: slice
    leaves: Array  # (trees, rows)
    voters: Array  # (trees, rows) 1 for the trees that may take part; empty if all may


@dataclass(frozen=True)
class Reader:
    """Arrays come back on the device. `X` is a NumPy, CuPy or CSR matrix."""

    forest: Forest
    device: Device
    voting: Voting | None = None
    classes: np.ndarray | None = None  # each row's class, if the caller knows it better than the vote
    in_bag: np.ndarray | None = None  # (trees, rows) the trees that a row must do without

    def leaves(self, X: Any) -> Array:
        """(rows, trees), numbered through the whole forest."""
        return self._stack(X, lambda block: block.leaves.T)

    def means(self, X: Any) -> Array:
        values = self.forest.trees_on(self.device).leaf_value
        if self.device.name == "cpu":
            values = self.forest.derived("values", self.device, partial(pack_values, values))
        return self._stack(X, lambda block: self.device.kernels.average(block.leaves, self.tree_weights(block), values))

    def class_shares(self, X: Any) -> Array:
        return self._stack(X, self._class_shares)

    def means_and_shares(self, X: Any) -> Array:
        """The columns of `means` that are responses, and then `class_shares`, from one descent of the trees."""
        assert self.voting is not None
        values, n_outputs = self.forest.trees_on(self.device).leaf_value, self.voting.first_column

        def read(block: Block) -> Array:
            means = self.device.kernels.average(block.leaves, self.tree_weights(block), values)
            return self.device.xp.concatenate([means[:, :n_outputs], self._class_shares(block)], axis=1)

        return self._stack(X, read)

    def weights(self, X: Any) -> sparse.csr_matrix:
        """Each row's weights on the training rows."""
        forest, xp = self.forest, self.device.xp
        places = forest.derived("row_numbers", self.device, lambda: xp.arange(forest.n_rows, dtype=np.int32))

        def read(block: Block) -> list[sparse.csr_matrix]:
            pieces = (
                tuple(map(to_host, parts)) for parts in self._spread(block.leaves, self.tree_weights(block), places)
            )
            return [sparse.csr_matrix(piece, shape=(len(piece[2]) - 1, len(places))) for piece in pieces]

        matrices = [matrix for matrices in self.map_blocks(X, read) for matrix in matrices]
        return matrices[0] if len(matrices) == 1 else sparse.vstack(matrices, format="csr")

    def quantiles(self, X: Any, responses: np.ndarray, levels: np.ndarray) -> Array:
        """(rows, outputs, levels), for `responses` of shape (training rows, outputs)."""
        xp, (distinct, level_positions) = self.device.xp, np.unique(levels, return_inverse=True)
        ordered, places, starts = self.forest.derived("orders", self.device, lambda: _order(responses, xp))
        rising = xp.asarray(distinct)
        members = self._members(places) if len(rising) <= _SELECTED_LEVELS else None

        def read(block: Block) -> Array:
            leaves, weights = block.leaves, self.tree_weights(block)
            if members is None:
                return self._accumulate(leaves, weights, places, rising)
            selected = self.device.kernels.select_quantiles(members, leaves, weights, rising)
            # Where rounding decides a level, only a running sum in order gives the same on both devices.
            if int(selected.min()) < 0:
                rows = xp.flatnonzero(selected.min(axis=(1, 2)) < 0)
                selected[rows] = self._accumulate(
                    leaves[:, rows], weights[:, rows] if len(weights) else weights, places, rising
                )
            return selected

        quantiles = self._stack(X, lambda block: ordered.take(starts + read(block)))
        return quantiles if np.array_equal(levels, distinct) else quantiles.take(xp.asarray(level_positions), axis=2)

    def cells_at_once(self, wanted: int, most: int | None = None) -> int:
        """How many of the `wanted` cells to hold in memory together."""
        cells = max(1, min(wanted, most or _BLOCK_CELLS[self.device.name]))
        return cells if cells <= _FEW_CELLS else self.device.cells_that_fit(cells)

    def _stack(self, X: Any, read: Callable[[Block], Array]) -> Array:
        parts = self.map_blocks(X, read)
        return parts[0] if len(parts) == 1 else self.device.xp.concatenate(parts)

    def map_blocks(self, X: Any, read: Callable[[Block], Result]) -> list[Result]:
        device, xp, trees = self.device, self.device.xp, self.forest.trees_on(self.device)
        nodes = self.forest.derived("nodes", device, lambda: device.kernels.pack_nodes(trees))
        n_rows, n_trees = X.shape[0], self.forest.n_trees
        row_cells = max(n_trees, X.shape[1])
        most = max(1, self.cells_at_once(n_rows * row_cells) // row_cells)
        rounds = -(-n_rows // (most * device.blocks_at_once))
        size = max(-(-n_rows // (rounds * device.blocks_at_once)), min(most, _LEAST_VISITS // n_trees))

        def visit(start: int) -> Result:
            rows = slice(start, start + size)
            leaves = device.kernels.route(nodes, rows_to_route(X[rows], device))
            voters = xp.empty((0, 0)) if self.in_bag is None else xp.asarray(~self.in_bag[:, rows]).astype(np.float64)
            return read(Block(rows, leaves, voters))

        return list(device.map(visit, range(0, n_rows, size)))

    def _support(self, voting: Voting, rule: str) -> Array:
        """(leaves, classes)."""

        def compute() -> Array:
            shares = self.forest.trees_on(self.device).leaf_value[:, voting.first_column :]
            return class_support(shares, rule, self.device.xp)

        return self.forest.derived(("support", rule), self.device, compute)

    def _class_shares(self, block: Block) -> Array:
        assert self.voting is not None
        return self.device.kernels.average(block.leaves, block.voters, self._support(self.voting, self.voting.ballot))

    def tree_weights(self, block: Block) -> Array:
        """(trees, rows) tree weights; empty if they are all the same."""
        voting, xp = self.voting, self.device.xp
        if voting is None or voting.rule == "uniform":
            return block.voters
        if self.classes is None:
            classes = forest_class(self._class_shares(block), voting, xp)
        else:
            classes = xp.asarray(self.classes[block.rows])
        support = self._support(voting, voting.rule)
        return weigh_trees(support, block.leaves, classes, block.voters, voting, xp)

    def _row_weight(self) -> Array:
        return self.forest.derived("row_weight", self.device, lambda: self.device.put(self.forest.row_weight))

    def _spread(self, leaves: Array, tree_weights: Array, places: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Rows' forest weights as CSR parts, in pieces that stay small even if leaves are huge."""
        device, xp, trees = self.device, self.device.xp, self.forest.trees_on(self.device)
        sizes = self.forest.derived("leaf_sizes", device, lambda: xp.diff(trees.first_member))
        widths = np.minimum(to_host(sizes.take(leaves).sum(axis=0)), self.forest.n_rows)
        for rows in _pieces(widths, self.cells_at_once(len(widths) * int(widths.max()))):
            reached, weights = (xp.ascontiguousarray(array[:, rows]) for array in (leaves, tree_weights))
            widest = int(widths[rows].max())
            yield device.kernels.spread_weights(trees, self._row_weight(), reached, weights, places, widest)

    def _accumulate(self, leaves: Array, tree_weights: Array, places: Array, levels: Array) -> Array:
        """(rows, outputs, levels) the places at which each row's running sum of weights reaches the levels."""
        xp = self.device.xp

        def find(data: Array, columns: Array, starts: Array) -> Array:
            positions = xp.empty((len(starts) - 1, len(levels)), np.int64)
            self.device.kernels.find_quantiles(data, starts, levels, positions)
            return columns[positions]

        by_output = [[find(*piece) for piece in self._spread(leaves, tree_weights, line)] for line in places]
        return xp.stack([xp.concatenate(pieces) for pieces in by_output], axis=1)

    def _members(self, places: Array) -> Any:
        """What the device selects quantiles from; None if the leaves are too large for that."""
        device, trees, most = self.device, self.forest.trees_on(self.device), _BLOCK_CELLS[self.device.name]
        return self.forest.derived(
            "members", device, lambda: device.kernels.place_members(trees, self._row_weight(), places, most)
        )


def _pieces(widths: np.ndarray, cells: int) -> Iterator[slice]:
    """Runs of rows that fit in `cells` with each as wide as the widest of its run. A wider row goes alone."""
    start = 0
    while start < len(widths):
        widest = np.maximum.accumulate(widths[start : start + cells // widths[start]])
        size = max(1, int(np.count_nonzero(widest * np.arange(1, len(widest) + 1) <= cells)))
        yield slice(start, start + size)
        start += size


def _order(responses: np.ndarray, xp: Any) -> tuple[Array, Array, Array]:
    """The sorted responses and the rows' places in them, both (outputs, training rows), and each output's start."""
    lines = np.ascontiguousarray(responses.T)
    order, places = np.argsort(lines, kind="stable"), np.empty(lines.shape, np.int32)
    np.put_along_axis(places, order, np.arange(len(responses)), axis=1)
    starts = np.arange(len(lines))[:, None] * len(responses)
    return xp.asarray(np.take_along_axis(lines, order, axis=1)), xp.asarray(places), xp.asarray(starts)


def in_bag_rows(forest: Forest) -> np.ndarray:
    """(trees, training rows): whether the tree drew the row."""
    return bag_draws(forest.trees, forest.n_rows, np.bool_)
