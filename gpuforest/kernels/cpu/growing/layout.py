"""What the steps of growing a node hand to each other."""

from typing import Any, NamedTuple

from gpuforest.kernels.cpu.compiler import by_class
from gpuforest.kernels.cpu.simd import Pointer, Vector
from gpuforest.kernels.layout import Array, Table

BATCH = 16  # features that are searched together, one in each lane of a vector
BYTE_LANES = 64  # codes in the longest vector; buffers have this many elements to spare
ROWS_AHEAD = 32  # between a prefetch and its use


class Tree(NamedTuple):
    """What one tree is grown on, beside the table."""

    values: Array  # (rows, channels)
    row_weight: Array  # (rows,)
    factors: Array  # (channels,)
    weight: float  # of its bag, if a limit needs that
    low_bits: int  # see `rules.draws`


class Node(NamedTuple):
    """A node's rows, and where their codes are: `codes[row * row_step + feature * feature_step]`."""

    members: Pointer  # to (row, draws) pairs; a pair's number is its row's *place* in the node
    n_rows: int
    codes: Pointer
    row_step: int
    feature_step: int


class Scaling(NamedTuple):
    """How a node was turned into fixed point. See `rules.fixed_point`."""

    largest_unit: float  # 0 in a pure node, whose other fields then mean nothing
    scale: float
    shift: int
    weight: int  # of the node, after the shift
    n_active: int  # channels that vary in the node
    n_quadratic: int  # of those


class Sides(NamedTuple):
    """What a cut divides, and how much it must leave on each side."""

    n_rows: int
    min_leaf: int
    least_weight: int  # in fixed point


class Batch(NamedTuple):
    """Up to `BATCH` columns of codes, for the rows of a node. Bit k of a set of columns stands for column k."""

    codes: Pointer  # (places, BATCH)
    n_columns: int
    lowest: Vector  # each column's lowest code
    highest: Vector  # and its highest but for `MISSING`
    varied: int  # the set of columns with several codes
    missing: int  # and of those, the ones with `MISSING`


class Goal(NamedTuple):
    """Which cut of a batch is wanted: the best, or the best of the first column that allows any."""

    first_useful: bool
    least_score: float  # a cut that scores less need not be found


class Cut(NamedTuple):
    score: float  # negative if there is no cut
    column: int
    name: int  # the last code on the left, and the side of NaN: see `rules.splits`


class Split(NamedTuple):
    score: float  # negative if the node cannot split
    feature: int
    cut: int  # of `Workspace.best_codes`
    threshold: float  # NaN if it is to be placed later: see `thresholds`
    saw_missing: bool


class Task(NamedTuple):
    """What the search of one node is given, once its rows are in fixed point."""

    node: Node
    key: int
    draws: Any  # `drawing.Draws`, of which the wanted ones have been started
    scaling: Scaling
    sides: Sides


class Neighbours(NamedTuple):
    """The rows in the two bins beside a cut, in the order of their refined codes."""

    places: Pointer
    refined_codes: Pointer
    n_rows: int
    codes: Pointer  # (places,) of all the node's rows, for the cut's feature
    cut: int


# The class of a thread's `Workspace` decides whether these two steps search for cuts or draw them.


@by_class
def choose_cut(work: Any, task: Task, table: Table, searcher: Any, cancelled: Array) -> Any:
    """The best cut, whose `score` is negative if there is none."""
    raise NotImplementedError


@by_class
def place_cut(work: Any, task: Task, table: Table, choice: Any, searcher: Any, waiting: Pointer) -> Split:
    raise NotImplementedError


# A *searcher* holds one thread's working memory, and scores cuts in the way that suits the job's channels.
# There is one in each subfolder. All give the scores that `rules.scores` defines, through these four steps.


@by_class
def quantize(searcher: Any, node: Node, tree: Tree) -> Scaling:
    """Turn the node's rows into fixed point, and keep them for the other steps."""
    raise NotImplementedError


@by_class
def search_batch(searcher: Any, batch: Batch, goal: Goal, scaling: Scaling, sides: Sides) -> Cut:
    """Of equal scores, the first column's wins, and then the lowest cut's."""
    raise NotImplementedError


@by_class
def search_neighbours(searcher: Any, near: Neighbours, scaling: Scaling, sides: Sides) -> tuple[float, int]:
    """The best score of a refined cut, and how many of the neighbours then go left."""
    raise NotImplementedError


@by_class
def score_sides(searcher: Any, codes: Pointer, n_columns: int, scaling: Scaling, sides: Sides) -> Vector:
    """For a batch whose codes are 0 and 1: the bits of each column's `splits.final_score`. Rows need not be counted."""
    raise NotImplementedError
