"""Cutting, joining and checking the flat arrays of trees, on the host."""

import numpy as np
from scipy import sparse

from gpuforest.kernels.cpu.reading.nodes import summarize_nodes
from gpuforest.kernels.cpu.threads import map_on_threads
from gpuforest.kernels.layout import Trees

_OFFSETS = ("first_node", "first_leaf", "first_member")
_THREAD_BYTES = 2**22  # fewer are copied sooner than threads start
_DTYPES = Trees("i8", "i8", "i4", "i4", "f8", "?", "i8", "i4", "f8", "f8", "u8", "i4", "i4", "f8")
_DIMENSIONS = Trees(1, 1, 1, 1, 1, 1, 1, 2, 1, 2, 1, 1, 1, 2)

_Index = slice | np.ndarray


def slice_trees(trees: Trees, start: int, stop: int) -> Trees:
    first_node, first_leaf = trees.first_node[start : stop + 1], trees.first_leaf[start : stop + 1]
    nodes, leaves = slice(first_node[0], first_node[-1]), slice(first_leaf[0], first_leaf[-1])
    first_member = trees.first_member[leaves.start : leaves.stop + 1]
    offsets = (starts - starts[0] for starts in (first_node, first_leaf, first_member))
    return _gather(trees, slice(start, stop), nodes, leaves, slice(first_member[0], first_member[-1]), *offsets)


def take_trees(trees: Trees, numbers: np.ndarray) -> Trees:
    """A copy of these trees, in this order."""
    nodes, first_node = _take_runs(trees.first_node, numbers)
    leaves, first_leaf = _take_runs(trees.first_leaf, numbers)
    members, first_member = _take_runs(trees.first_member, leaves)
    return _gather(trees, numbers, nodes, leaves, members, first_node, first_leaf, first_member)


def _take_runs(offsets: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions that these runs cover, and the runs' new offsets."""
    sizes = np.diff(offsets)[numbers]
    taken = np.r_[0, np.cumsum(sizes)]
    return np.arange(taken[-1]) + np.repeat(offsets[numbers] - taken[:-1], sizes), taken


def _gather(
    trees: Trees, numbers: _Index, nodes: _Index, leaves: _Index, members: _Index, *offsets: np.ndarray
) -> Trees:
    return Trees(
        **dict(zip(_OFFSETS, offsets, strict=True)),
        left=trees.left[nodes],
        feature=trees.feature[nodes],
        threshold=trees.threshold[nodes],
        missing_left=trees.missing_left[nodes],
        members=trees.members[members],
        leaf_weight=trees.leaf_weight[leaves],
        leaf_value=trees.leaf_value[leaves],
        keys=trees.keys[numbers],
        max_features=trees.max_features[numbers],
        weighting=trees.weighting[numbers],
        factors=trees.factors[numbers],
    )


def join_trees(parts: list[Trees], threads: int = 1) -> Trees:
    """Join trees, emptying `parts` on the way so that the forest is never in memory twice."""
    is_offset = np.isin(Trees._fields, _OFFSETS)  # offsets start with one zero between them
    lengths = np.array([[len(array) for array in part] for part in parts]) - is_offset
    starts = [Trees(*line) for line in np.cumsum([is_offset, *lengths], axis=0).tolist()]
    joined = Trees(*(np.empty((n, *like.shape[1:]), like.dtype) for n, like in zip(starts[-1], parts[0], strict=True)))
    waiting = dict(enumerate(parts))
    parts.clear()

    def copy_part(number: int) -> None:
        start, stop = starts[number], starts[number + 1]
        earlier = {"first_node": start.left, "first_leaf": start.first_member - 1, "first_member": start.members}
        part = waiting.pop(number)
        for name, array, whole, first, last in zip(Trees._fields, part, joined, start, stop, strict=True):
            if name in earlier:
                np.add(array, earlier[name], out=whole[first - 1 : last])
            else:
                whole[first:last] = array

    is_large = joined.members.nbytes + joined.leaf_value.nbytes > _THREAD_BYTES
    list(map_on_threads(copy_part, range(len(waiting)), threads if is_large else 1))
    return joined


def merge_copies(trees: Trees) -> Trees:
    """Make one member of the copies of a row, which always end side by side in one leaf."""
    rows, draws = trees.members.T
    is_first = np.concatenate([[True], rows[1:] != rows[:-1]])
    is_first[trees.first_member[:-1]] = True
    kept = np.flatnonzero(is_first)
    members = np.column_stack([rows[kept], np.add.reduceat(draws, kept, dtype=np.int32)])
    return trees._replace(members=members, first_member=np.searchsorted(kept, trees.first_member))


def bag_draws(trees: Trees, n_rows: int, dtype: type = np.int32) -> np.ndarray:
    """(trees, training rows): how often each tree drew each row."""
    parts = trees.members[:, 1].astype(dtype), trees.members[:, 0], trees.first_member[trees.first_leaf]
    return sparse.csr_array(parts, shape=(len(trees.keys), n_rows)).toarray()


def tree_of_node(trees: Trees) -> np.ndarray:
    return np.repeat(np.arange(len(trees.weighting)), np.diff(trees.first_node))


def node_of_leaf(trees: Trees) -> np.ndarray:
    """Each leaf's node, both numbered through the whole forest."""
    nodes = np.flatnonzero(trees.left < 0)
    leaf_nodes = np.empty(len(nodes), np.int64)
    leaf_nodes[trees.first_leaf[tree_of_node(trees)[nodes]] + ~trees.left[nodes]] = nodes
    return leaf_nodes


def parent_of_node(trees: Trees) -> np.ndarray:
    """Each node's parent, numbered through the whole forest; -1 for a root."""
    splits = np.flatnonzero(trees.left >= 0)
    left = trees.first_node[tree_of_node(trees)[splits]] + trees.left[splits]
    parents = np.full(len(trees.left), -1)
    parents[left] = parents[left + 1] = splits
    return parents


def node_depths(trees: Trees) -> np.ndarray:
    """Each node's depth, with the roots at 0."""
    depths, roots = np.zeros(len(trees.left), np.int64), trees.first_node[:-1]
    level, depth = roots, 0
    while len(level):
        depths[level], is_split = depth, trees.left[level] >= 0
        left = roots[is_split] + trees.left[level[is_split]]
        level, roots, depth = np.concatenate([left, left + 1]), np.tile(roots[is_split], 2), depth + 1
    return depths


def depth_of(tree: Trees) -> int:
    return int(node_depths(tree).max())


def summarize(trees: Trees, leaf_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's weight, and its mean of `leaf_values`."""
    weights, means = np.empty(len(trees.left)), np.empty((len(trees.left), leaf_values.shape[1]))
    summarize_nodes(trees, np.ascontiguousarray(leaf_values), weights, means)
    return weights, means


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def all_below(indices: np.ndarray, stop: int) -> bool:
    return bool(indices.min() >= 0 and indices.max() < stop)


def check_trees(trees: Trees, n_features: int, row_weight: np.ndarray) -> None:
    """Raise ValueError unless kernels, which test no index, can safely read these trees."""
    for name, array, dtype, ndim in zip(Trees._fields, trees, _DTYPES, _DIMENSIONS, strict=True):
        well_formed = array.dtype == dtype and array.ndim == ndim and array.flags.c_contiguous
        require(well_formed and array.size, f"{name} is not the array that it should be")
    require(row_weight.ndim == 2, "the rows' weights are malformed")
    n_weightings, n_rows = row_weight.shape
    n_trees, n_nodes, n_leaves = len(trees.weighting), len(trees.left), len(trees.leaf_weight)
    for name, count, end in zip(
        _OFFSETS, (n_trees, n_trees, n_leaves), (n_nodes, n_leaves, len(trees.members)), strict=True
    ):
        offsets = getattr(trees, name)
        spans = len(offsets) == count + 1 and offsets[0] == 0 and offsets[-1] == end
        require(spans and (offsets[1:] > offsets[:-1]).all(), f"{name} does not span its array")
    require(len(trees.feature) == len(trees.threshold) == len(trees.missing_left) == n_nodes, "nodes are missing")
    require(
        len(trees.leaf_value) == n_leaves
        and len(trees.factors) == len(trees.keys) == len(trees.max_features) == n_trees,
        "leaves are missing",
    )
    require(all_below(trees.feature, n_features), "a split uses a feature that does not exist")
    require(all_below(trees.weighting, n_weightings), "a tree uses weights that do not exist")
    require(trees.members.shape[1] == 2, "members are not pairs")
    require(all_below(trees.members[:, 0], n_rows), "a leaf holds a row that does not exist")
    require(trees.members[:, 1].min() > 0 and (trees.leaf_weight > 0).all(), "a leaf has no weight")
    numbers = trees.leaf_value, trees.leaf_weight, trees.factors, row_weight
    finite = all(np.isfinite(array).all() for array in numbers)
    require(finite and not np.isnan(trees.threshold).any(), "a value is not a number")
    weighting = np.repeat(trees.weighting, np.diff(trees.first_member[trees.first_leaf]))
    require((row_weight > 0)[weighting, trees.members[:, 0]].all(), "a leaf holds a row without weight")
    _check_links(trees)


def _check_links(trees: Trees) -> None:
    n_nodes, n_leaves = len(trees.left), len(trees.leaf_weight)
    tree, left = tree_of_node(trees), trees.left.astype(np.int64)
    child_is_later = left > np.arange(n_nodes) - trees.first_node[tree]  # so every descent ends
    sound = np.where(
        left < 0, ~left < np.diff(trees.first_leaf)[tree], child_is_later & (left + 1 < np.diff(trees.first_node)[tree])
    )
    require(sound.all(), "a node points outside its tree")
    leaves = (trees.first_leaf[tree] + ~left)[left < 0]
    require((np.bincount(leaves, minlength=n_leaves) == 1).all(), "a leaf has no node, or two")
