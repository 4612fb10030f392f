"""Growing the subtree of each waiting node in one block, depth first, down to the nodes of the next queue."""

from cupyx import jit

from gpuforest.kernels.cuda.growing import comparing, nodes, partition
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.nodes import NODE_SIZE, NOTES, Growth, Node
from gpuforest.kernels.cuda.growing.quantize import NodePart, has_lone_count, part_of, quantize
from gpuforest.kernels.cuda.growing.recoding import note_refined_codes, note_zoomed_codes, window_of
from gpuforest.kernels.cuda.growing.scoring import Choice, no_choice
from gpuforest.kernels.cuda.growing.search import draws_left, refine, search
from gpuforest.kernels.cuda.growing.variants import CHANNELS, Variants, score_of
from gpuforest.kernels.cuda.reductions import THREADS, WARP, thread_in_block, warp_in_block
from gpuforest.kernels.rules.fixed_point import CHUNK_ROWS
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint32
from gpuforest.kernels.rules.scores import POISSON
from gpuforest.kernels.rules.splits import FORBIDDEN

SIZE_LIMITS = 40, 512, CHUNK_ROWS  # the largest nodes for a warp that compares, a warp with histograms, and a block
_STACK = 16  # the smaller child goes first, so a node of `CHUNK_ROWS` needs fewer


def grow_subtrees(batch: Batch, growth: Growth) -> None:
    for queue, kernel, threads, smaller in (
        (nodes.LARGE, _in_blocks, THREADS, growth.most_medium),
        (nodes.MEDIUM, _in_warps, WARP, growth.most_small),
        (nodes.SMALL, _by_comparing, WARP, 0),
    ):
        kernel.on_blocks(int(growth.queue_lengths.get()[queue]), threads, batch, growth, queue, smaller)


def _grow_subtree(batch: Batch, growth: Growth, queue: int, most_handed_on: int) -> None:
    stack = jit.shared_memory(int32, _STACK * NODE_SIZE)
    if thread_in_block() == 0:
        nodes.store_node(nodes.load_node(growth.queues, growth.queue_starts[queue] + int64(jit.blockIdx.x)), stack, 0)
    top = int32(0)
    while top >= 0:
        jit.syncthreads()
        node = nodes.load_node(stack, top)
        part = part_of(batch, growth, node, int32(0), node.size, growth.notes)  # no ranges are read here
        n_left = int32(0)
        if nodes.may_split(batch, node):
            if node.size <= most_handed_on:
                if thread_in_block() == 0:
                    nodes.enqueue(growth, node)
                top -= 1
                continue
            n_left = _split(batch, growth, node, part)
        node = nodes.load_node(stack, top)  # again, so that the search need not hold it in registers
        jit.syncthreads()
        if n_left > 0:
            side = thread_in_block()
            if side < 2:  # the smaller child goes on top
                nodes.store_node(
                    nodes.child_of(node, side, n_left), stack, top + (side ^ int32(2 * n_left < node.size))
                )
            top += 1
        else:
            partition.finish_leaf(growth, node, part)
            top -= 1


def _split(batch: Batch, growth: Growth, node: Node, part: NodePart) -> int:
    """Return how many members have gone left, or 0 if the node is a leaf."""
    if score_of(batch) == POISSON and has_lone_count(part):
        return int32(0)
    if CHANNELS == 1:
        notes = jit.shared_memory(float64, NOTES)
    else:
        notes = growth.notes + int64(uint32(node.start) // uint32(growth.least_split)) * batch.n_channels * NOTES
    scaling = quantize(batch, node, part, notes)
    no_totals = growth.members  # only huge nodes read them, but a kernel has no None
    choice = no_choice(FORBIDDEN)
    drawn = int32(0)
    while scaling.largest_unit > 0 and draws_left(batch, node, choice, drawn) > 0:
        count = draws_left(batch, node, choice, drawn)
        choice = search(batch, node, part, scaling, choice, drawn, count, no_totals)
        drawn += count
    if choice.score < 0:
        return int32(0)

    if choice.is_recoded:  # a later zoom may have replaced its codes
        note_zoomed_codes(batch, node, part, choice.feature, window_of(batch, node, part, choice.feature))
    survey = _survey(batch, node, part, choice)
    if partition.can_refine(batch, survey):
        note_refined_codes(batch, node, part, choice, survey.left, survey.right)
        before = choice.score
        choice = refine(batch, node, part, scaling, choice, survey.left, no_totals)
        if choice.score > before:
            survey = _survey(batch, node, part, choice)
    if choice.gain < 0:
        return int32(0)
    partition.move_run(growth, node, part, choice, survey)
    if thread_in_block() == 0:
        partition.note_choice(batch, growth, node, choice, survey)
    return survey.n_left


def _survey(batch: Batch, node: Node, part: NodePart, choice: Choice) -> partition.Survey:
    survey = partition.survey_run(batch, node, part, choice)
    if THREADS > WARP:
        surveys = jit.shared_memory(float64, THREADS // WARP * partition.SURVEY_SIZE)
        partition.store_survey(survey, surveys, warp_in_block())
        jit.syncthreads()
        survey = partition.join_surveys(surveys, THREADS // WARP, warp_in_block())
    else:
        jit.syncthreads()
    return survey


_in_blocks = Variants(_grow_subtree)
_in_warps = Variants(_grow_subtree, (2, 1), THREADS=WARP)
_by_comparing = Variants(_grow_subtree, (24, 10), THREADS=WARP, summing=comparing, prepare=comparing.prepare)
