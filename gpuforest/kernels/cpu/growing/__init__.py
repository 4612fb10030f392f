"""Growing trees on the CPU.

`depth_first` holds the loop over nodes, and `best_first` that for a limited number of leaves. In `splitting`, a node's
rows are turned into fixed point. For each batch of drawn features (`feature_draws`), their codes are copied into one
block (`gathering_codes`) and searched (`search`), and again where `zooming` gives new codes. The best cut is refined
(`refining`), and the rows are divided. Extra trees have `random_cuts` in place of that search.

The scores come from one of three searchers, which `layout` describes: `one_channel`, `many_channels` or `many_classes`.
"""

from gpuforest.kernels.cpu.growing.bootstrap import draw_bags
from gpuforest.kernels.cpu.growing.jobs import JobTraits, find_traits, grow_nodes, make_thread_memory
from gpuforest.kernels.cpu.growing.leaves import summarize_leaves
from gpuforest.kernels.cpu.growing.subtrees import SpareThreads, grow_in_parts
from gpuforest.kernels.layout import Array, Job, Trees

__all__ = ["SpareThreads", "find_traits", "grow"]


def grow(job: Job, traits: JobTraits, spare: SpareThreads | None, cancelled: Array) -> Trees:
    """Setting `cancelled[0]` ends the call early, with trees that are of no use."""
    bags = draw_bags(job, traits.equal_weights)
    if spare and len(job.keys) == 1 and not job.limits.max_leaves:
        trees = grow_in_parts(job, traits, bags, spare, cancelled)
    else:
        trees = grow_nodes(job, traits, bags, bags.roots, make_thread_memory(job, traits, bags), cancelled)
    return summarize_leaves(trees, job, traits.equal_weights, traits.classes)
