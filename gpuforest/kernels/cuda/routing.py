"""The leaf that each row reaches in each tree.

A step waits for two loads, one after the other: the node, packed in eight bytes, and the row's value. It compares
them as integers, rounded to float32. Rounding keeps their order unless it makes them equal, so only a tie, a NaN or
a node that does not fit its fields needs the trees' own arrays.
"""

from typing import NamedTuple

import cupy as cp
import numpy as np
from cupyx import jit

from gpuforest.kernels.cuda.reductions import THREADS
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array, Trees
from gpuforest.kernels.rules import leaves as rules
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint32

_FIELD = 0xFFFF  # masks a feature or a jump. As a jump, it marks a node that does not fit
_MAGNITUDE, _INFINITY, _LEAST_NORMAL = 0x7FFFFFFF, 0x7F800000, 0x800000  # as a float32's bits
_LEAST_DENORMAL = float64(2.0**-149)
_NODES_PER_BLOCK = 4 * THREADS

# A warp has four rows in eight trees, so that both its values and its nodes share cache lines.
_TILE_TREES = 8
_TILE_ROWS = THREADS // _TILE_TREES


class Nodes(NamedTuple):
    """The packed nodes, and the arrays of `Trees` that they come from.

    A split holds its threshold in the high 32 bits, then its feature and its jump, which is the distance to its
    left child. A leaf holds its number within the tree, and a jump of 0.
    """

    packed: Array  # (nodes,) int64
    first_node: Array
    first_leaf: Array
    left: Array
    feature: Array
    threshold: Array
    missing_left: Array
    n_trees: int


def pack_nodes(trees: Trees) -> Nodes:
    """The trees as `route` takes them."""
    n_trees, n_nodes = len(trees.weighting), len(trees.left)
    tests = trees.left, trees.feature, trees.threshold, trees.missing_left
    nodes = Nodes(cp.empty(n_nodes, np.int64), trees.first_node, trees.first_leaf, *tests, n_trees)
    blocks_per_tree = -(-n_nodes // (n_trees * _NODES_PER_BLOCK))
    _pack_nodes.on_blocks(n_trees * blocks_per_tree, THREADS, nodes, _float32_bits(trees.threshold), blocks_per_tree)
    return nodes


def _float32_bits(numbers: Array) -> Array:
    return numbers.astype(np.float32, copy=False).view(np.int32)


def _signed(bits: int) -> int:
    return -(bits & _MAGNITUDE) if bits < 0 else bits


def _ordered(bits: int) -> int:
    """An integer that compares as the float32 with these bits does. Denormals tie with zero."""
    return _signed(bits) if bits & _MAGNITUDE >= _LEAST_NORMAL else int32(0)


def _unflushed(x: float, bits: int) -> float:
    """The GPU widens a float32 denormal to zero, but its bits still say what it was."""
    return float64(x) if float64(x) != 0 else float64(_signed(bits)) * _LEAST_DENORMAL


@rawkernel
def _pack_nodes(nodes: Nodes, threshold_bits: Array, blocks_per_tree: int) -> None:
    tree = jit.blockIdx.x // uint32(blocks_per_tree)
    first = int64(jit.blockIdx.x - tree * uint32(blocks_per_tree)) * THREADS + int64(jit.threadIdx.x)
    root = nodes.first_node[tree]
    for node in range(root + first, nodes.first_node[int64(tree) + 1], blocks_per_tree * THREADS):
        left, feature = int64(nodes.left[node]), int64(nodes.feature[node])
        jump = root + left - node
        if left < 0:
            nodes.packed[node] = ~left << 32
        elif jump < _FIELD and feature <= _FIELD:
            nodes.packed[node] = int64(_ordered(threshold_bits[node])) << 32 | feature << 16 | jump
        else:
            nodes.packed[node] = int64(_FIELD)


def route(nodes: Nodes, X: Array) -> Array:
    """(trees, rows), numbered through the whole forest. `X` is C-contiguous, and may hold denormals."""
    leaves = cp.empty((nodes.n_trees, len(X)), np.int64)
    row_tiles, tree_tiles = -(-len(X) // _TILE_ROWS), -(-nodes.n_trees // _TILE_TREES)
    _route.on_blocks(row_tiles * tree_tiles, THREADS, nodes, X, _float32_bits(X).ravel(), leaves, row_tiles)
    return leaves


@rawkernel
def _route(nodes: Nodes, X: Array, X_bits: Array, leaves: Array, row_tiles: int) -> None:
    """Blocks that run at the same time have the same trees, which then stay in cache."""
    tree_tile = jit.blockIdx.x // uint32(row_tiles)
    row_tile = jit.blockIdx.x - tree_tile * uint32(row_tiles)
    tree = int64(tree_tile) * _TILE_TREES + int64(jit.threadIdx.x & uint32(_TILE_TREES - 1))
    row = int64(row_tile) * _TILE_ROWS + int64(jit.threadIdx.x // uint32(_TILE_TREES))
    if tree < nodes.n_trees and row < len(X):
        root, row_bits = nodes.first_node[tree], X_bits.begin() + row * int64(X.shape[1])
        node = root
        packed = nodes.packed[node]
        while int32(packed) & _FIELD:
            jump, threshold = int32(packed) & _FIELD, int32(packed >> 32)
            bits = row_bits[int32(packed >> 16) & _FIELD]
            if _ordered(bits) == threshold or bits & _MAGNITUDE > _INFINITY or jump == _FIELD:
                feature = nodes.feature[node]
                x = _unflushed(X[row, feature], row_bits[feature])
                right = rules.value_goes_right(x, node, nodes.threshold, nodes.missing_left)
                node = root + int64(nodes.left[node]) + int64(right)
            else:
                node += int64(jump + int32(_ordered(bits) > threshold))
            packed = nodes.packed[node]
        leaves[tree, row] = nodes.first_leaf[tree] + (packed >> 32)
