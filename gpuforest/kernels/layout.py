"""The arrays that kernels take and return. They are NumPy's on the CPU and CuPy's on the GPU."""

from typing import Any, NamedTuple

Array = Any


class Values(NamedTuple):
    """The features' own values, for the rows in bins that hold several. Where possible, this is the user's array.

    A dense feature has its value for a row at `first[feature] + row * row_step`. A sparse one has its values, other
    than zero, from `first[feature]` to `first[feature + 1]`. Features with one value in each bin may be left out.
    """

    single: Array  # flat float32; empty if the values are in `double`
    double: Array  # flat float64; empty if they are in `single`
    first: Array  # (features + 1,) int64
    row_step: int  # 0 if sparse
    rows: Array  # int32, if sparse: each value's row, rising within a feature


class Table(NamedTuple):
    """Features as bin codes."""

    codes: Array  # (features, rows) uint8; on the CPU, perhaps only a view of `codes_by_row`
    codes_by_row: Array  # the transpose, for tall tables only; otherwise empty
    levels: Array  # float64: a bin's one value, or NaN if it must be read from `values`
    first_level: Array  # (features,) int64: where each feature starts in `levels`; several may share a run of NaN
    zoom_octets: Array  # (features,) uint8: see `rules.zooming.is_narrow`; 0 if each bin holds one value
    values: Values


class Channels(NamedTuple):
    """What a split is scored on. These arrays are always on the host."""

    values: Array  # (1 or trees, rows, channels) float64, within ±2**20 if quadratic or Poisson, else [0, 1]
    factors: Array  # (channels,) float64: each channel's share of the criterion
    terms: Array  # (channels,) int32: channels with one id are scaled by one root impurity; -1 for none
    n_quadratic: int  # the first channels take the quadratic score
    score: int  # and the rest this one of `rules.scores`
    n_whitened: int  # this many of the first are whitened in each tree's bag before a kernel sees them


class Limits(NamedTuple):
    """How a tree grows and when it stops."""

    n_draws: int  # size of the bootstrap sample; 0 takes every row once
    max_features: int
    max_depth: int
    min_split: int  # at least twice `min_leaf`
    min_leaf: int
    min_leaf_weight: float  # as a share of the root's weight
    min_gain: float  # per unit of the root's weight
    max_leaves: int = 0  # unless 0, a tree makes its best possible split until it has so many leaves
    random_cuts: bool = False  # see `rules.random_cuts`


class Job(NamedTuple):
    """Trees to grow on one table. Only the table is on the device."""

    table: Table
    channels: Channels
    limits: Limits
    keys: Array  # (trees,) uint64: the source of all of a tree's draws
    odds: Array  # (rows,) float64 running sum of the rows' chances to be drawn; empty if equal
    row_weight: Array  # (weightings, rows) float64 in (0, 1]
    weighting: Array  # (trees,) int32: each tree's line of `row_weight`
    targets: Array  # (rows, columns) float64: what leaves average


class Trees(NamedTuple):
    """A forest as flat arrays, one tree after another.

    A tree's root is its node 0. Siblings are adjacent, and pairs follow the depth-first order of their
    parents. Leaves count from left to right:

             0             left   = [1, 3, ~2, ~0, ~1]
            / \\
           1   2           leaf 0 is node 3, leaf 1 is node 4, leaf 2 is node 2
          / \\
         3   4
    """

    first_node: Array  # (trees + 1,) int64
    first_leaf: Array  # (trees + 1,) int64
    left: Array  # (nodes,) int32: the left child within its tree, or ~(the leaf's number within its tree)
    feature: Array  # (nodes,) int32; 0 in leaves
    threshold: Array  # (nodes,) float64: x <= threshold goes left; 0 in leaves
    missing_left: Array  # (nodes,) bool: whether NaN goes left
    first_member: Array  # (leaves + 1,) int64
    members: Array  # (in-bag rows of all trees, 2) int32: the row, and how often it was drawn
    leaf_weight: Array  # (leaves,) float64
    leaf_value: Array  # (leaves, columns) float64: the weighted mean of the targets
    keys: Array  # as in `Job`
    max_features: Array  # (trees,) int32: with the key, enough to repeat a node's draws
    weighting: Array  # as in `Job`
    factors: Array  # (trees, channels) float64: as in `Channels`, after scaling by the root's impurity
