"""Refining the cut of each huge node, and dividing its members there."""

from cupyx import jit

from gpuforest.kernels.cuda.growing import nodes, partition
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.growing.huge_nodes.chunks import (
    WARPS,
    WINDOW,
    Chunk,
    Level,
    chunk_at,
    count_chunks,
    first_chunk_of,
    load_choice,
    load_scaling,
    store_choice,
)
from gpuforest.kernels.cuda.growing.huge_nodes.totals import add_chunk, prepare_from_totals, totals_of, without_rows
from gpuforest.kernels.cuda.growing.nodes import Growth
from gpuforest.kernels.cuda.growing.recoding import note_refined_codes, note_zoomed_codes
from gpuforest.kernels.cuda.growing.search import refine, refined_group
from gpuforest.kernels.cuda.reductions import THREADS, thread_in_block, warp_in_block
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.rules.scalars import int32
from gpuforest.kernels.rules.zooming import Window


def divide_nodes(batch: Batch, growth: Growth, level: Level) -> None:
    n_chunks = len(level.node_of_chunk)
    _survey.on_blocks(n_chunks, THREADS, batch, growth, level, 0)
    if not batch.random_cuts:
        _sum_refined.on_blocks(n_chunks, THREADS, batch, growth, level)
        _score_refined.on_blocks(len(level.nodes), THREADS, batch, growth, level)
        _survey.on_blocks(n_chunks, THREADS, batch, growth, level, 1)
    _move.on_blocks(n_chunks, THREADS, batch, growth, level)


@rawkernel
def _survey(batch: Batch, growth: Growth, level: Level, after_refining: int) -> None:
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    choice = load_choice(chunk.state)
    if choice.score < 0 or (after_refining > 0 and not choice.is_recoded):
        return
    if choice.is_recoded and after_refining == 0:
        window = Window(chunk.state[WINDOW], chunk.state[WINDOW + 1])
        note_zoomed_codes(batch, chunk.node, chunk.part, choice.feature, window)
    survey = partition.survey_run(batch, chunk.node, chunk.part, choice)
    partition.store_survey(survey, level.surveys, int32(jit.blockIdx.x) * WARPS + warp_in_block())


def _node_survey(level: Level, chunk: Chunk) -> partition.Survey:
    surveys = level.surveys + chunk.first_chunk * (WARPS * partition.SURVEY_SIZE)
    own_run = chunk.part.first // int32(level.chunk_rows) * WARPS + warp_in_block()
    return partition.join_surveys(surveys, count_chunks(level, chunk.node) * WARPS, own_run)


@rawkernel
def _sum_refined(batch: Batch, growth: Growth, level: Level) -> None:
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    choice = load_choice(chunk.state)
    if choice.score >= 0:
        survey = _node_survey(level, chunk)
        if partition.can_refine(batch, survey):
            note_refined_codes(batch, chunk.node, chunk.part, choice, survey.left, survey.right)
            group = refined_group(chunk.part, choice, totals_of(level.refined_totals, 1, chunk, 0))
            add_chunk(chunk.part, group, load_scaling(batch, level, chunk).n_active)


def _refine_node(batch: Batch, growth: Growth, level: Level) -> None:
    """A block for each node."""
    chunk = chunk_at(batch, growth, level, first_chunk_of(level, int32(jit.blockIdx.x)))
    choice = load_choice(chunk.state)
    if choice.score < 0:
        return
    survey = _node_survey(level, chunk)
    if partition.can_refine(batch, survey):
        part = without_rows(batch, growth, chunk)
        totals = totals_of(level.refined_totals, 1, chunk, 0)
        choice = refine(batch, chunk.node, part, load_scaling(batch, level, chunk), choice, survey.left, totals)
        if thread_in_block() == 0:
            store_choice(choice, chunk.state)


@rawkernel
def _move(batch: Batch, growth: Growth, level: Level) -> None:
    chunk = chunk_at(batch, growth, level, int32(jit.blockIdx.x))
    choice = load_choice(chunk.state)
    if choice.gain < 0:
        partition.finish_leaf(growth, chunk.node, chunk.part)
        return
    survey = _node_survey(level, chunk)
    partition.move_run(growth, chunk.node, chunk.part, choice, survey)
    if chunk.part.first == 0 and thread_in_block() < 2:
        nodes.enqueue(growth, nodes.child_of(chunk.node, thread_in_block(), survey.n_left))
        if thread_in_block() == 0:
            partition.note_choice(batch, growth, chunk.node, choice, survey)


_score_refined = rawkernel(_refine_node, prepare=prepare_from_totals)
