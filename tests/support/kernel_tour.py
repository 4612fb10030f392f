"""Fits and reads forests on the stand-in, so as to launch every kernel with every type that it takes."""

import gc
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading.reader import Reader
from gpuforest.engine.reading.voting import Voting
from tests.support import stand_in
from tests.support.readings import read_all, read_paths
from tests.support.recipes import grow, make_recipe
from tests.support.type_surprises import watching_types


class Tour(NamedTuple):
    launched: list  # our own kernels, without CuPy's
    never_launched: list[str]
    type_surprises: list[str]


def take_tour(empty_folder):
    """In a new process with an empty cache, since a kernel is transpiled only once."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_tour, empty_folder).result()


def _tour(cache):
    with stand_in.switched_on() as card, watching_types() as surprises:
        os.environ["CUPY_CACHE_DIR"] = str(cache)
        _fit_and_read()
    launched = sorted({launch.kernel for launch in card.launches if not launch.kernel.is_cupys})
    never_launched = [name for name in _defined_kernels() if not any(name in kernel.name for kernel in launched)]
    return Tour(launched, never_launched, surprises)


def _fit_and_read():
    for dtype in (np.float32, np.float64):
        recipe = make_recipe(600, 2, "joint_gini", dtype=dtype)
        reader = Reader(grow(recipe, "cuda"), choose_device("cuda"), Voting(1, True))
        for voting in (reader.voting, Voting(1, False, "majority")):
            read_all(replace(reader, voting=voting), recipe.X[:9], recipe.targets[:, :1])
            read_paths(replace(reader, voting=voting), recipe.X[:9])
    for criterion in ("squared_error", "gini"):
        grow(make_recipe(9000, 2, criterion, n_trees=1, bag_share=0, min_leaf=10, dtype=np.float32), "cuda")
    recipe = make_recipe(20, n_trees=8, min_leaf=8)  # rows reach more members than there are training rows
    Reader(grow(recipe), choose_device("cuda")).quantiles(recipe.X, recipe.targets, np.linspace(0, 1, 101))


def _defined_kernels():
    from gpuforest.kernels.cuda.runtime import rawkernel

    return sorted({found.function.__name__ for found in gc.get_objects() if type(found) is rawkernel})
