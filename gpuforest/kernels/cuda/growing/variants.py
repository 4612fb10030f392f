"""Several kernels are made from the grower's one source, by giving these names other values."""

from typing import Any

from gpuforest.kernels.cuda.compiler import Function
from gpuforest.kernels.cuda.growing.batch import Batch
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.rules.scalars import int32
from gpuforest.kernels.rules.scores import QUADRATIC

CHANNELS = 2  # summed at once. With 1 the criterion is a single quadratic channel, and much compiles away
SLOTS = 1  # features summed at once

BLOCK_SLOTS = 12, 6  # for 1 and 2 channels: what fits the 48 KB of shared memory that every GPU gives a block


class Variants:
    """A kernel for a single quadratic channel, and one for any criterion and for random cuts. `slots` are theirs."""

    def __init__(self, function: Function, slots: tuple[int, int] = BLOCK_SLOTS, **replacing: Any) -> None:
        self._kernels = [rawkernel(function, CHANNELS=1 + k, SLOTS=slots[k], **replacing) for k in range(2)]

    def on_blocks(self, n_blocks: int, threads: int, batch: Batch, *args: Any) -> None:
        self._kernels[is_general(batch)].on_blocks(n_blocks, threads, batch, *args)


def is_general(batch: Batch) -> bool:
    return (batch.n_channels, batch.n_quadratic, batch.random_cuts) != (1, 1, 0)


def score_of(batch: Batch) -> int:
    if CHANNELS == 1:
        return int32(QUADRATIC)
    return int32(batch.score)


def has_random_cuts(batch: Batch) -> bool:
    if CHANNELS == 1:
        return False
    return batch.random_cuts > 0
