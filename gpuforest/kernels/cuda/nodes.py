"""The nodes of a batch while it grows: a line of int64 each, in the order in which they were made."""

from cupyx import jit

from gpuforest.kernels.cuda.batch import MAX_DEPTH, MIN_SPLIT
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import int32, int64
from gpuforest.kernels.rules.splits import may_split

# LEFT is 0 in a leaf, which leaves the fields after it unset. The roots come first.
TREE, START, N_MEMBERS, DEPTH, KEY, LEFT, FEATURE, LAST_LEFT, FIRST_RIGHT, MISSING_GOES_LEFT = range(10)
N_FIELDS = 10

# `counters` holds the lengths of the next level's two queues, then the number of nodes.
SMALL, LARGE, N_NODES = range(3)
SMALL_ROWS = 1024  # a node up to this size gets one warp


def fill_node(node: Array, tree: int, start: int, n_members: int, depth: int, key: int) -> None:
    node[TREE] = int64(tree)
    node[START] = int64(start)
    node[N_MEMBERS] = int64(n_members)
    node[DEPTH] = int64(depth)
    node[KEY] = int64(key)
    node[LEFT] = int64(0)


def enqueue(number: int, node: Array, plan: Array, queues: Array, counters: Array) -> None:
    if may_split(node[N_MEMBERS], node[DEPTH], plan[MIN_SPLIT], plan[MAX_DEPTH]):
        queue = int32(node[N_MEMBERS] > SMALL_ROWS)
        queues[queue, jit.atomic_add(counters, queue, 1)] = int32(number)
