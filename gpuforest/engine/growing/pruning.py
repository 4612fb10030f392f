"""`Recipe.leaf_cost`, met on the host by pruning what any grower grew."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import Device
from gpuforest.engine.growing.batches import Grower, GrownParts, Part
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.criteria import ChannelMap
from gpuforest.engine.grown.importance import split_gains
from gpuforest.engine.grown.trees import slice_trees, tree_of_node
from gpuforest.kernels.cpu.pruning.choosing import drop_unprofitable
from gpuforest.kernels.cpu.pruning.rebuilding import rebuild
from gpuforest.kernels.cpu.threads import map_on_threads
from gpuforest.kernels.layout import Job, Trees

_TIE = 1 + 1e-9  # a subtree that gains exactly its cost is pruned, whatever the rounding
_PIECE_MEMBERS = 2**18


def grow_pruned(recipes: Sequence[Recipe], grower: Grower, jobs: Sequence[Job], device: Device) -> GrownParts:
    """Once given `recipes` and `grower`, this is a grower of their jobs."""
    costs = {number: _in_channel_units(recipe) for number, recipe in enumerate(recipes) if recipe.leaf_cost}

    def prune(piece: tuple[Part, Trees]) -> tuple[Part, Trees]:
        part, trees = piece
        return (part, _prune(trees, jobs[part.number], *costs[part.number])) if part.number in costs else piece

    with closing(grower(jobs, device)) as parts:
        if not costs:
            yield from parts
        pieces = _in_pieces(parts)
        while batch := list(islice(pieces, device.threads)):
            yield from map_on_threads(prune, batch, device.threads)


def _in_channel_units(recipe: Recipe) -> tuple[float, ChannelMap]:
    _, mapping = recipe.criterion.channels(
        recipe.targets, slice(None) if recipe.used_rows is None else recipe.used_rows
    )
    return recipe.criterion.in_channel_units(recipe.leaf_cost, mapping), mapping


def _in_pieces(parts: GrownParts) -> GrownParts:
    """The parts on the host, with a GPU's large ones cut into pieces for threads to share."""
    for part, trees in parts:
        trees, n_trees = Trees(*map(to_host, trees)), part.stop - part.start
        size = max(1, _PIECE_MEMBERS * n_trees // len(trees.members))
        for start in range(0, n_trees, size):
            stop = min(start + size, n_trees)
            yield Part(part.number, part.start + start, part.start + stop), slice_trees(trees, start, stop)


def _prune(trees: Trees, job: Job, leaf_cost: float, mapping: ChannelMap) -> Trees:
    splits, gains = trees.left >= 0, np.zeros(len(trees.left))
    gains[splits] = split_gains(trees, mapping, job.row_weight)
    gains /= np.add.reduceat(trees.leaf_weight, trees.first_leaf[:-1])[tree_of_node(trees)]
    drop_unprofitable(trees, gains - leaf_cost * _TIE, splits)
    return rebuild(trees, splits, job)
