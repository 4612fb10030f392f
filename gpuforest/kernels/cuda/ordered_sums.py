"""Grouping terms by the sum that they belong to, so that one thread can add each sum's terms in the CPU's order."""

import cupy as cp
import numpy as np

from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array


def find_runs(keys: Array) -> tuple[Array, Array]:
    """The stable order of some keys, and the (runs + 1,) bounds in it of the runs of equal keys."""
    order, is_bound = cp.argsort(keys), cp.empty(len(keys) + 1, np.bool_)
    _mark_bounds.on_threads(len(is_bound), keys, order, is_bound)
    return order, cp.flatnonzero(is_bound)


@rawkernel
def _mark_bounds(keys: Array, order: Array, is_bound: Array) -> None:
    i = thread_number()
    if i <= len(keys):
        is_bound[i] = i == 0 or i == len(keys) or keys[order[i]] != keys[order[i - 1]]
