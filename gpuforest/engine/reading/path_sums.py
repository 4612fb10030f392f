"""Sums over the nodes on rows' paths: of the steps between features, and of the changes in the prediction."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import node_of_leaf, parent_of_node, summarize
from gpuforest.engine.reading.reader import Block, Reader
from gpuforest.kernels.layout import Array

Result = TypeVar("Result")

_BLOCK_CELLS = {"cpu": 2**21, "cuda": 2**25}


class Steps(NamedTuple):
    """Steps from a split on one feature to a split on the next. Every path starts with one from the source -1."""

    rows: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    counts: np.ndarray
    level_sums: np.ndarray  # of the splits that the steps arrive at


class _NodeTable(NamedTuple):
    """What each node adds to a row that passes it, and where."""

    slots: Array
    values: Array
    n_slots: int


def path_contributions(reader: Reader, X: Any, name: Hashable, leaf_values: Callable[[], np.ndarray]) -> np.ndarray:
    """(rows, features + 1, columns): how each feature's splits moved the mean of `leaf_values`, and last its start."""
    forest = reader.forest

    def tabulate() -> _NodeTable:
        trees, parents = forest.trees, _parents(forest)
        means, below = summarize(trees, leaf_values())[1], parents >= 0
        means[below] -= means[parents[below]]
        slots = np.where(below, trees.feature[parents], forest.n_features).astype(np.int64)
        return _NodeTable(slots, means, forest.n_features + 1)

    def read(first: int, sums: Array, tree_weights: Array) -> np.ndarray:
        if len(tree_weights):  # `sum` would add a lone row's weights in another order
            sums /= reader.device.put(to_host(tree_weights).cumsum(axis=0)[-1, :, None, None])
        else:
            sums /= forest.n_trees
        return to_host(sums)

    parts = _sum_paths(reader, X, name, tabulate, read)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def steps_of_rows(reader: Reader, X: Any) -> Steps:
    """The steps that each row takes, in all trees alike."""
    sources, targets, table = _step_table(reader.forest)

    def read(first: int, sums: Array, tree_weights: Array) -> Steps:
        taken = reader.device.xp.flatnonzero(sums[:, :, 0])  # a row takes few of the steps, so only those are copied
        rows, slots = np.divmod(to_host(taken), table.n_slots)
        return Steps(first + rows, sources[slots], targets[slots], *to_host(sums.reshape(-1, 2).take(taken, axis=0)).T)

    return join_steps(_sum_paths(replace(reader, voting=None), X, "steps", lambda: table, read))


def steps_of_group(reader: Reader, X: Any) -> Steps:
    """The steps of all rows together, as row 0. Without `X`, every step of the forest once."""
    forest, (sources, targets, table) = reader.forest, _step_table(reader.forest)
    trees, splits = forest.trees, table.slots >= 0
    visits = np.ones(len(splits))
    if X is not None:
        arrivals, size = np.zeros(len(trees.leaf_weight)), max(1, _BLOCK_CELLS["cpu"] // forest.n_trees)
        for start in range(0, X.shape[0], size):
            np.add.at(arrivals, to_host(reader.leaves(X[start : start + size])).ravel("K"), 1.0)
        visits = summarize(trees._replace(leaf_weight=arrivals), np.empty((len(arrivals), 0)))[0]
    counts, levels = (np.bincount(table.slots[splits], (visits * column)[splits]) for column in table.values.T)
    taken = np.flatnonzero(counts)
    return Steps(np.zeros_like(taken), sources[taken], targets[taken], counts[taken], levels[taken])


def join_steps(parts: list[Steps]) -> Steps:
    return Steps(*map(np.concatenate, zip(*parts, strict=True)))


def _parents(forest: Forest) -> np.ndarray:
    return forest.derived("parents", choose_device("cpu"), lambda: parent_of_node(forest.trees))


def _step_table(forest: Forest) -> tuple[np.ndarray, np.ndarray, _NodeTable]:
    """The sources and targets of the forest's distinct steps, which are the slots. A split adds 1 and its level."""

    def tabulate() -> tuple[np.ndarray, np.ndarray, _NodeTable]:
        trees, parents = forest.trees, _parents(forest)
        splits = np.flatnonzero(trees.left >= 0)
        sources = np.where(parents[splits] >= 0, trees.feature[parents[splits]], -1).astype(np.int64)
        slots, values = np.full(len(parents), -1), np.tile([1.0, 0.0], (len(parents), 1))
        keys, slots[splits] = np.unique(sources * forest.n_features + trees.feature[splits], return_inverse=True)
        above = parents[splits]
        while len(splits := splits[above >= 0]):
            values[splits, 1] += 1
            above = parents[above[above >= 0]]
        return keys // forest.n_features, keys % forest.n_features, _NodeTable(slots, values, len(keys))

    return forest.derived("step_table", choose_device("cpu"), tabulate)


def _sum_paths(
    reader: Reader,
    X: Any,
    name: Hashable,
    tabulate: Callable[[], _NodeTable],
    read: Callable[[int, Array, Array], Result],
) -> list[Result]:
    """`read` gets each block's first row and, on the device, its sums (rows, slots, columns) and tree weights."""
    forest, device, xp = reader.forest, reader.device, reader.device.xp

    def upload() -> _NodeTable:
        slots, values, n_slots = tabulate()
        return _NodeTable(device.put(slots), device.put(values), n_slots)

    table = forest.derived(("node_table", name), device, upload)
    ends, parents = forest.derived(
        "links", device, lambda: (device.put(node_of_leaf(forest.trees)), device.put(_parents(forest)))
    )
    row_cells = max(1, table.n_slots * table.values.shape[1])
    size = max(1, reader.cells_at_once(X.shape[0] * row_cells, _BLOCK_CELLS[device.name]) // row_cells)

    def visit(block: Block) -> list[Result]:
        nodes, tree_weights, results = ends.take(block.leaves), reader.tree_weights(block), []
        for start in range(0, nodes.shape[1], size):
            reached, weights = (xp.ascontiguousarray(array[:, start : start + size]) for array in (nodes, tree_weights))
            sums = device.kernels.sum_paths(reached, weights, parents, *table)
            results.append(read(block.rows.start + start, sums, weights))
        return results

    return [result for results in reader.map_blocks(X, visit) for result in results]
