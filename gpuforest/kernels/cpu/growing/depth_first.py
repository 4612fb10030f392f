"""Growing trees on one thread, one after another, depth first."""

from typing import Any, NamedTuple

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.growing.splitting import find_split, node_of, partition, tree_of
from gpuforest.kernels.cpu.growing.thresholds import MOST_WAITING, WAITING_FIELDS, place_thresholds
from gpuforest.kernels.cpu.growing.workspace import Workspace
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array, Job, Trees
from gpuforest.kernels.rules import draws, splits
from gpuforest.kernels.rules.scalars import int64, uint64


class Roots(NamedTuple):
    """The nodes to grow from: the roots of a job's trees, or nodes further down."""

    tree: Array  # the number in the job
    start: Array  # in `Trees.members`
    stop: Array
    depth: Array
    key: Array  # uint64
    tree_weight: Array  # of the whole tree's bag


@kernel
def grow_from_roots(
    job: Job, roots: Roots, equal_weights: bool, searcher: Any, work: Workspace, out: Trees, cancelled: Array
) -> None:
    """Fill `out` with a tree for each root, and put its members in the order of its leaves.

    Each further layer of calls would compile this loop again.
    """
    table, pending = job.table, work.pending
    for root in range(len(roots.tree)):
        tree = tree_of(job, roots.tree[root], roots.tree_weight[root], equal_weights, out.factors)
        first_node, first_leaf = out.first_node[root], out.first_leaf[root]
        _push(pending, 0, 0, roots.start[root], roots.stop[root], roots.depth[root], roots.key[root])
        n_nodes, n_leaves, n_pending, n_waiting = 1, 0, 1, 0
        while n_pending:
            n_pending -= 1
            entry = pointer(pending, n_pending * pending.shape[1])
            at, start, stop, depth, key = uint64(first_node + entry[0]), entry[1], entry[2], entry[3], uint64(entry[4])
            node = node_of(table, out.members, start, stop)
            waiting = pointer(work.waiting, n_waiting * WAITING_FIELDS)
            split, _ = find_split(job, tree, node, depth, key, searcher, work, waiting, cancelled)
            if split.score < 0:
                out.left[at], out.feature[at], out.threshold[at], out.missing_left[at] = ~n_leaves, 0, 0, False
                n_leaves += 1
                out.first_member[uint64(first_leaf + n_leaves)] = stop
                if n_waiting >= MOST_WAITING or not n_pending:
                    place_thresholds(table, work.waiting, n_waiting, out)
                    n_waiting = 0
                continue
            codes, room = pointer(work.best_codes, 0), pointer(work.batch_codes, 0)
            n_left = partition(node.members, node.n_rows, codes, split.cut, room)
            out.left[at], out.feature[at], out.threshold[at] = n_nodes, split.feature, split.threshold
            waiting[0], n_waiting = at, n_waiting + (split.threshold != split.threshold)
            out.missing_left[at] = splits.missing_goes_left(split.cut, split.saw_missing, n_left, node.n_rows)
            _push(pending, n_pending, n_nodes + 1, start + n_left, stop, depth + 1, draws.child_key(key, 1))
            _push(pending, n_pending + 1, n_nodes, start, start + n_left, depth + 1, draws.child_key(key, 0))
            n_nodes, n_pending = n_nodes + 2, n_pending + 2
        out.first_node[root + 1], out.first_leaf[root + 1] = first_node + n_nodes, first_leaf + n_leaves


@step
def _push(pending: Array, place: int, number: int, start: int, stop: int, depth: int, key: int) -> None:
    entry = pointer(pending, place * pending.shape[1])
    entry[0], entry[1], entry[2], entry[3], entry[4] = number, start, stop, depth, int64(key)
