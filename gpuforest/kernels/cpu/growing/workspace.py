"""The working memory of one thread, apart from its searcher's. It is reused from node to node."""

from typing import NamedTuple

import numpy as np

from gpuforest.kernels.cpu.growing.layout import BATCH, BYTE_LANES
from gpuforest.kernels.cpu.growing.thresholds import WAITING_FIELDS
from gpuforest.kernels.cpu.memory import aligned_empty, reserve
from gpuforest.kernels.layout import Array, Limits
from gpuforest.kernels.rules.bins import N_CODES

KEPT_ROWS = 2**16  # a larger node with random cuts gathers its values twice
CUT_LINES = 4  # of `BATCH` numbers that describe those cuts


class Workspace(NamedTuple):
    pending: Array  # the stack of nodes still to split
    waiting: Array  # the splits without a threshold yet: see `thresholds`
    features: Array  # this node's draws
    offsets: Array  # (BATCH,) where a batch's features are in the table
    zoom_octets: Array  # (BATCH,) theirs
    zoomed_columns: Array  # (BATCH,) the column that each of a zoomed batch came from
    batch_codes: Array  # (places, BATCH); it also lends room to steps that come before and after the search
    best_codes: Array  # (places,) for the feature of the best cut so far
    values: Array  # some of the node's values of one feature
    near_places: Array  # the rows in the two bins beside the best cut, like their `values`
    near_codes: Array  # their refined codes
    sorted_places: Array  # the same three, by refined code
    sorted_codes: Array
    sorted_values: Array
    code_counts: Array  # (N_CODES,)


class RandomCutWorkspace(Workspace):
    """For `random_cuts`, which keeps a batch's values in `values`, and leaves the arrays after it unused."""


def make_workspace(most_rows: int, limits: Limits) -> Workspace:
    """For nodes of up to `most_rows`. Most of the long arrays are seldom used far, and so cost little."""
    places = most_rows + BYTE_LANES
    n_values = (min(places, KEPT_ROWS) + CUT_LINES) * BATCH if limits.random_cuts else places
    return (RandomCutWorkspace if limits.random_cuts else Workspace)(
        pending=reserve((most_rows + 1, 5), np.int64),
        waiting=reserve((most_rows, WAITING_FIELDS), np.int64),
        features=np.zeros(limits.max_features + 4 * BATCH, np.int32),
        offsets=np.empty(BATCH, np.int64),
        zoom_octets=np.zeros(BATCH, np.uint8),
        zoomed_columns=np.empty(BATCH, np.int64),
        batch_codes=aligned_empty(places * BATCH, np.uint8),
        best_codes=aligned_empty(places, np.uint8),
        values=aligned_empty(n_values, np.float64) if limits.random_cuts else reserve((n_values,), np.float64),
        near_places=reserve((places,), np.int32),
        near_codes=reserve((places,), np.int32),
        sorted_places=reserve((places,), np.int32),
        sorted_codes=reserve((places,), np.int32),
        sorted_values=reserve((places,), np.float64),
        code_counts=np.empty(N_CODES, np.int32),
    )
