"""From the user's names, comparators and grid to the methods that will run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpuforest.io.frames import name_some
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import Settings
from gpuforest.study.data.splits import Split
from gpuforest.study.methods import NAMES, PERMUTATIONS, method_named
from gpuforest.study.methods.shared.comparators import Comparator
from gpuforest.study.methods.shared.method import Grid, Method

_SET_BY_OPTIONS = frozenset({"thresholds", "doses", "random_state", "device", "n_jobs", "sensitive_class"})


def choose_methods(
    names: Iterable[str], comparators: Mapping[str, Any], tune: bool, grid: Grid | None, permute: Iterable[str] = ()
) -> list[Method]:
    """Each method takes those entries of `grid` that it has, in place of its own. Shuffled baselines come last."""
    if taken := [name for name in comparators if name in NAMES or not isinstance(name, str)]:
        raise ValueError(f"A comparator needs a name of its own, not {name_some(taken)}.")
    methods = [*map(method_named, dict.fromkeys(names)), *(Comparator.of(*entry) for entry in comparators.items())]
    if not methods:
        raise ValueError("Name at least one method.")
    methods = _with_grids([method if tune else replace(method, grid={}) for method in methods], grid or {})
    return methods + [twin for what in dict.fromkeys(permute) for twin in _permuted(methods, what)]


def prepare_methods(methods: list[Method], screen: Screen, settings: Settings, split: Split) -> list[Method]:
    """Raise at a table that a method lacks, or that none would read."""
    if split.is_fixed and settings.calibration is None:  # the user has named the calibration samples
        settings = replace(settings, calibration="split")
    prepared = [method.prepared(screen, settings) for method in methods]
    for table in "labels", "smiles":
        if getattr(screen, table) is not None and not any(method.reads == table for method in methods):
            users = " and ".join(name for name in NAMES if method_named(name).reads == table)
            raise ValueError(f"No method here reads {table}, which are for {users}.")
    if settings.calibrate_by_tissue and screen.tissues is None:
        raise ValueError("Calibrating by tissue needs a table of samples with a column 'tissue' (--samples).")
    return prepared


def _with_grids(methods: list[Method], grid: Grid) -> list[Method]:
    for name, values in grid.items():
        if isinstance(values, str) or not np.iterable(values) or not len(values):
            raise ValueError(f"The grid needs a list of values for {name}, but got {values!r}.")
    if not all(np.issubdtype(type(count), np.integer) and count > 0 for count in grid.get("genes", ())):
        raise ValueError(f"The grid's genes must be whole numbers above 0, but got {grid['genes']}.")
    tunable = [{"genes", *method.new_estimator().get_params()} - _SET_BY_OPTIONS for method in methods]
    if unknown := sorted(set(grid).difference(*tunable)):
        known = ", ".join(sorted(set().union(*tunable)))
        raise ValueError(f"No method here has a setting {name_some(unknown)} to tune. They have {known}.")
    return [
        replace(method, grid={name: grid[name] for name in grid if name in settings} or method.grid)
        for method, settings in zip(methods, tunable, strict=True)
    ]


def _permuted(methods: list[Method], what: str) -> list[Method]:
    if what not in PERMUTATIONS:
        raise ValueError(f"permute must be among {', '.join(PERMUTATIONS)}, but got {what!r}.")
    if not (methods := [method for method in methods if what in method.permutations]):
        able = " and ".join(name for name in NAMES if what in method_named(name).permutations)
        raise ValueError(f"Only the method {able} has {what} to permute.")
    return [replace(method, name=f"{method.name}_permuted_{what}", permuted=what) for method in methods]
