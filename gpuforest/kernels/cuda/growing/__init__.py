"""Growing a batch of trees together. A node's size decides who splits it:

| rows | threads | sums left of a cut | module |
|---|---|---|---|
| over 8,192 | a block for each chunk, a level at a time | histograms, joined in 64 bits | `huge_nodes` |
| hundreds or thousands | a block for the subtree, depth first | histograms | `subtrees` |
| dozens or hundreds | a warp for the subtree | histograms | `subtrees` |
| a few dozen at most | a warp for the subtree | comparing each row with each other | `subtrees` |

Each hands the nodes that have become too small for it to the next, through a queue. All of them `quantize` a node,
`search` it and `partition` it with the same functions.
"""

from gpuforest.kernels.cuda.growing.batch import pack
from gpuforest.kernels.cuda.growing.bootstrap import draw_bags
from gpuforest.kernels.cuda.growing.finishing import finish_trees
from gpuforest.kernels.cuda.growing.huge_nodes import split_huge_nodes
from gpuforest.kernels.cuda.growing.nodes import start_growth
from gpuforest.kernels.cuda.growing.roots import plant_roots
from gpuforest.kernels.cuda.growing.subtrees import SIZE_LIMITS, grow_subtrees
from gpuforest.kernels.cuda.runtime import free_memory
from gpuforest.kernels.layout import Array, Job, Trees

_MOST_BYTES = 2**34  # which also keeps a batch's nodes and members countable in 31 bits


def grow(jobs: list[Job]) -> tuple[Trees, Array]:
    """The trees of all jobs, in order. The jobs must be fit to `pack` together.

    `Limits.max_leaves` is left to the caller, who gets the gain of each node that splits if it is set.
    """
    batch = pack(jobs)
    members, bag_starts = draw_bags(batch, jobs)
    growth = start_growth(batch, jobs, members, SIZE_LIMITS)
    batch = plant_roots(batch, growth, jobs, members, bag_starts)
    split_huge_nodes(batch, growth, jobs)
    grow_subtrees(batch, growth)
    return finish_trees(batch, growth, jobs, members, bag_starts)


def bytes_per_tree(job: Job) -> int:
    """A generous estimate of the memory that growing one tree takes."""
    _, n_rows, n_channels = job.channels.values.shape
    most_leaves = n_rows // job.limits.min_leaf + 1
    return n_rows * (24 + 4 * n_channels) + most_leaves * (152 + 16 * n_channels + 8 * job.targets.shape[1])


def batch_budget() -> int:
    return min(free_memory() * 3 // 4, _MOST_BYTES)
