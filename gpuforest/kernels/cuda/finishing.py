"""From nodes in the order that the GPU made them to the arrays that the CPU would have grown."""

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda import nodes as fields
from gpuforest.kernels.cuda.batch import FIRST_FEATURE, FIRST_ROW, MAX_FEATURES, WEIGHTING, Batch
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import bins, leaves
from gpuforest.kernels.rules.scalars import int32


def finish_trees(batch: Batch, nodes: Array, members: Array, weighting: Array) -> Trees:
    n_trees, n_nodes = len(batch.plans), len(nodes)
    # Of the nodes that start at one member, a parent was made before its child: this is depth-first order.
    order = cp.argsort(nodes[:, fields.START] * n_nodes + cp.arange(n_nodes))
    is_split = nodes[:, fields.LEFT][order] > 0
    splits, leaf_nodes = order[is_split], order[~is_split]
    split_tree, leaf_tree = nodes[:, fields.TREE][splits], nodes[:, fields.TREE][leaf_nodes]
    first_leaf = cp.searchsorted(leaf_tree, cp.arange(n_trees + 1))
    first_split = first_leaf - cp.arange(n_trees + 1)
    first_node = first_leaf + first_split

    left_child = 1 + 2 * (cp.arange(len(splits)) - first_split[split_tree])
    places = cp.empty(n_nodes, np.int64)
    places[:n_trees] = first_node[:-1]
    for side in range(2):
        places[nodes[:, fields.LEFT][splits] + side] = first_node[split_tree] + left_child + side

    trees = Trees(
        first_node=first_node,
        first_leaf=first_leaf,
        left=cp.empty(n_nodes, np.int32),
        feature=cp.zeros(n_nodes, np.int32),
        threshold=cp.zeros(n_nodes),
        missing_left=cp.zeros(n_nodes, np.bool_),
        first_member=cp.concatenate([nodes[:, fields.START][leaf_nodes], cp.full(1, len(members), np.int64)]),
        members=members,
        leaf_weight=cp.empty(len(leaf_nodes)),
        leaf_value=cp.empty((len(leaf_nodes), batch.targets.shape[1])),
        keys=batch.keys,
        max_features=batch.plans[:, MAX_FEATURES].astype(np.int32),
        weighting=weighting,
        factors=batch.factors,
    )
    trees.left[places[splits]] = left_child
    trees.left[places[leaf_nodes]] = ~(cp.arange(len(leaf_nodes)) - first_leaf[leaf_tree])
    tests = trees.feature, trees.threshold, trees.missing_left
    _write_tests.on_threads(n_nodes, nodes, places, batch.plans, batch.bounds, batch.first_bin, *tests)
    bags = leaf_tree, trees.first_member, members, batch.plans, batch.row_weight, batch.targets
    _summarize_leaves.on_threads(len(leaf_nodes), *bags, trees.leaf_weight, trees.leaf_value)
    return trees


@rawkernel
def _write_tests(
    nodes: Array,
    places: Array,
    plans: Array,
    bounds: Array,
    first_bins: Array,
    feature: Array,
    threshold: Array,
    missing_left: Array,
) -> None:
    number = thread_number()
    if number < len(nodes) and nodes[number, fields.LEFT] > 0:
        node = nodes[number]
        place = places[number]
        first_bin = first_bins[plans[node[fields.TREE], FIRST_FEATURE] + node[fields.FEATURE]]
        feature[place] = int32(node[fields.FEATURE])
        threshold[place] = bins.threshold_between(bounds, first_bin, node[fields.LAST_LEFT], node[fields.FIRST_RIGHT])
        missing_left[place] = node[fields.MISSING_GOES_LEFT] > 0


@rawkernel
def _summarize_leaves(
    leaf_tree: Array,
    first_member: Array,
    members: Array,
    plans: Array,
    row_weights: Array,
    targets: Array,
    leaf_weight: Array,
    leaf_value: Array,
) -> None:
    """Also number each leaf's rows within their own job again."""
    leaf = thread_number()
    if leaf < len(leaf_tree):
        plan = plans[leaf_tree[leaf]]
        start = first_member[leaf]
        stop = first_member[leaf + 1]
        weights = row_weights[plan[WEIGHTING]]
        leaf_weight[leaf] = leaves.summarize_leaf(members, start, stop, weights, targets, leaf_value[leaf])
        for i in range(start, stop):
            members[i, 0] -= int32(plan[FIRST_ROW])
