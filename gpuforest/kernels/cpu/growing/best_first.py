"""Growing trees that make their best possible split until they have `Limits.max_leaves`."""

from typing import Any, NamedTuple

import numpy as np

from gpuforest.kernels.cpu.compiler import kernel, step
from gpuforest.kernels.cpu.growing.depth_first import Roots
from gpuforest.kernels.cpu.growing.heap import drop_first, offer
from gpuforest.kernels.cpu.growing.splitting import find_split, node_of, partition, tree_of
from gpuforest.kernels.cpu.growing.thresholds import waiting_threshold
from gpuforest.kernels.cpu.growing.workspace import Workspace
from gpuforest.kernels.cpu.simd import pointer
from gpuforest.kernels.layout import Array, Job, Trees
from gpuforest.kernels.rules import draws, splits
from gpuforest.kernels.rules.scalars import int64, uint64

# The columns of `Draft.nodes`. `_LEFT` is the left child, or 0 while there is none.
_START, _STOP, _DEPTH, _KEY, _LEFT, _FEATURE, _CUT, _SAW_MISSING = range(_N_FIELDS := 8)


class Draft(NamedTuple):
    """One tree while it grows, with its nodes numbered as in `heap`."""

    nodes: Array
    gains: Array
    thresholds: Array
    heap: Array
    codes: Array  # (rows of the bag,) each node's `Workspace.best_codes`, kept until its turn comes


def make_draft(most_rows: int, max_leaves: int) -> Draft:
    n_nodes = 2 * min(most_rows, max_leaves)
    nodes, heap = np.empty((n_nodes, _N_FIELDS), np.int64), np.empty(n_nodes, np.int64)
    return Draft(nodes, np.empty(n_nodes), np.empty(n_nodes), heap, np.empty(most_rows, np.uint8))


@kernel
def grow_best_first(
    job: Job,
    roots: Roots,
    equal_weights: bool,
    searcher: Any,
    work: Workspace,
    out: Trees,
    cancelled: Array,
    draft: Draft,
) -> None:
    """Like `depth_first.grow_from_roots`."""
    nodes, waiting, best_codes = draft.nodes, pointer(work.waiting, 0), pointer(work.best_codes, 0)
    for root in range(len(roots.tree)):
        tree = tree_of(job, roots.tree[root], roots.tree_weight[root], equal_weights, out.factors)
        codes = pointer(draft.codes, -roots.start[root])
        _add_node(nodes, 0, roots.start[root], roots.stop[root], 0, roots.key[root])
        n_nodes, n_searched, n_offered = 1, 0, 0
        while n_nodes < 2 * job.limits.max_leaves - 1 and (n_searched < n_nodes or n_offered):
            number = n_searched if n_searched < n_nodes else draft.heap[0]
            record = pointer(nodes, number * _N_FIELDS)
            start, stop, depth, key = record[_START], record[_STOP], record[_DEPTH], uint64(record[_KEY])
            node = node_of(job.table, out.members, start, stop)
            if n_searched < n_nodes:
                split, draft.gains[number] = find_split(job, tree, node, depth, key, searcher, work, waiting, cancelled)
                n_searched += 1
                if split.score >= 0:
                    record[_FEATURE], record[_CUT], record[_SAW_MISSING] = split.feature, split.cut, split.saw_missing
                    draft.thresholds[number] = split.threshold
                    if split.threshold != split.threshold:
                        draft.thresholds[number] = waiting_threshold(job.table, split.feature, waiting)
                    for place in range(node.n_rows):
                        codes[start + place] = best_codes[place]
                    n_offered = offer(draft.heap, n_offered, number, draft.gains)
            else:
                n_offered, room = drop_first(draft.heap, n_offered, draft.gains), pointer(work.batch_codes, 0)
                middle = start + partition(node.members, node.n_rows, pointer(codes, start), record[_CUT], room)
                _add_node(nodes, n_nodes, start, middle, depth + 1, draws.child_key(key, 0))
                _add_node(nodes, n_nodes + 1, middle, stop, depth + 1, draws.child_key(key, 1))
                record[_LEFT], n_nodes = n_nodes, n_nodes + 2
        _write_tree(draft, work.pending, out, root)


@step
def _add_node(nodes: Array, number: int, start: int, stop: int, depth: int, key: int) -> None:
    record = pointer(nodes, number * _N_FIELDS)
    record[_START], record[_STOP], record[_DEPTH], record[_KEY], record[_LEFT] = start, stop, depth, int64(key), 0


@step
def _write_tree(draft: Draft, pending: Array, out: Trees, tree: int) -> None:
    """In the order of `Trees`."""
    first_node, first_leaf = out.first_node[tree], out.first_leaf[tree]
    pending[0, 0], pending[0, 1] = 0, first_node
    n_nodes, n_leaves, n_pending = 1, 0, 1
    while n_pending:
        n_pending -= 1
        number, at = pending[n_pending, 0], pending[n_pending, 1]
        record = pointer(draft.nodes, number * _N_FIELDS)
        if record[_LEFT]:
            n_left, n_rows = draft.nodes[record[_LEFT], _STOP] - record[_START], record[_STOP] - record[_START]
            out.left[at], out.feature[at], out.threshold[at] = n_nodes, record[_FEATURE], draft.thresholds[number]
            out.missing_left[at] = splits.missing_goes_left(record[_CUT], record[_SAW_MISSING] > 0, n_left, n_rows)
            for side in range(1, -1, -1):
                pending[n_pending, 0], pending[n_pending, 1] = record[_LEFT] + side, first_node + n_nodes + side
                n_pending += 1
            n_nodes += 2
        else:
            out.left[at], out.feature[at], out.threshold[at], out.missing_left[at] = ~n_leaves, 0, 0, False
            n_leaves += 1
            out.first_member[first_leaf + n_leaves] = record[_STOP]
    out.first_node[tree + 1], out.first_leaf[tree + 1] = first_node + n_nodes, first_leaf + n_leaves
