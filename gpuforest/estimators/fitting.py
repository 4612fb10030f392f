"""Fitting any number of forests as one step, which either completes or changes nothing."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

from gpuforest.engine.devices import Device
from gpuforest.engine.growing.batches import Grower, Progress, grow_forests, grow_parts
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.growing.pruning import grow_pruned
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.placement.choosing import require_device, run_placed
from gpuforest.engine.placement.costs import estimate_fit
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.options import DeviceName

_other_grower: ContextVar[Grower | None] = ContextVar("grower", default=None)


class Growable(ABC):
    """What `fit_together` asks of an estimator: the steps before and after its trees grow."""

    device: DeviceName
    n_jobs: int | None
    verbose: int

    @abstractmethod
    def _plan(self, X: Any, y: Any, sample_weight: Any = None) -> Recipe:
        """Check the data, set the fitted attributes that follow from it, and describe the forest to grow."""

    @abstractmethod
    def _take_trees(self, forest: Forest | None, previous: Self) -> None:
        """Keep the new trees. Only a warm start may have none, or need the estimator as it was."""

    @abstractmethod
    def _finish_fit(self, recipe: Recipe) -> None:
        """Work out whatever needs both the new trees and their training data."""


@contextmanager
def growing_elsewhere(grower: Grower) -> Iterator[None]:
    """In this block and thread, every fit bins its features on the CPU and leaves its trees to `grower`."""
    token = _other_grower.set(grower)
    try:
        yield
    finally:
        _other_grower.reset(token)


def fit_together(
    forests: Sequence[Growable],
    Xs: Sequence[Any],
    ys: Sequence[Any],
    fit_params: Sequence[dict[str, Any]] | None = None,
    progress: Progress | None = None,
) -> None:
    """Fit each forest to its own data in one call to the engine, with the same results as one at a time.

    This keeps a GPU or many cores busy when each forest is small. If anything fails, or is interrupted, no forest
    changes.

    Parameters
    ----------
    forests : sequence of forests
        Any mix of gpuforest's forests but `HierarchicalForest`. The first one's `device` and `n_jobs` serve all.
    Xs : sequence of array-like of shape (n_rows, n_features)
        Each forest's features. Forests that are given the same object share its bins.
    ys : sequence of array-like of shape (n_rows,) or (n_rows, n_outputs)
        Each forest's responses or labels.
    fit_params : sequence of dict, optional
        Further keywords for each forest's `fit`.
    progress : callable, optional
        Is told how many more trees are done.

    Examples
    --------
    >>> from gpuforest import RandomForestRegressor, fit_together
    >>> X, forests = [[0], [1]] * 20, [RandomForestRegressor(10), RandomForestRegressor(10)]
    >>> fit_together(forests, [X, X], [[1, 2] * 20, [3, 4] * 20])
    >>> [forest.predict([[1]]).item() for forest in forests]
    [2.0, 4.0]
    """
    fit_params = [{}] * len(forests) if fit_params is None else fit_params
    for name, given in {"Xs": Xs, "ys": ys, "fit_params": fit_params}.items():
        if len(given) != len(forests):
            raise ValueError(f"{name} needs an entry for each of {len(forests)} forests, but has {len(given)}.")
    if not forests:
        return
    for forest in forests:
        if not isinstance(forest, Growable):
            raise TypeError(f"fit_together takes single gpuforest forests; call a {type(forest).__name__}'s own fit.")
        parameters.check_running_options(forest)
    other_grower = _other_grower.get()
    device = "cpu" if other_grower else forests[0].device
    require_device(device)

    copies = [_working_copy(forest) for forest in forests]
    data = zip(copies, Xs, ys, fit_params, strict=True)
    recipes = [working._plan(X, y, **params) for working, X, y, params in data]
    wanted = [recipe for recipe in recipes if recipe.trees]
    shown = progress is None and any(forest.verbose for forest in forests)
    with _progress_bar(sum(len(recipe.trees) for recipe in wanted), shown) as advance:
        grown = iter(_grow(wanted, device, forests[0].n_jobs, progress or advance, other_grower or grow_parts))
    for working, previous, recipe in zip(copies, forests, recipes, strict=True):
        working._take_trees(next(grown) if recipe.trees else None, previous)
        working._finish_fit(recipe)
    for forest, working in zip(forests, copies, strict=True):
        forest.__dict__ = working.__dict__


def _grow(
    recipes: Sequence[Recipe], device: str, n_jobs: int | None, progress: Progress | None, grower: Grower
) -> list[Forest]:
    """A fit that moves to the CPU starts again, and `progress` does not hear of the same trees twice."""
    reported = 0

    def attempt(chosen: Device) -> list[Forest]:
        done = 0

        def advance(n_trees: int) -> None:
            nonlocal done, reported
            done += n_trees
            if progress and done > reported:
                progress(done - reported)
                reported = done

        return grow_forests(recipes, chosen, advance, partial(grow_pruned, recipes, grower))

    return run_placed(attempt, device, n_jobs, partial(estimate_fit, recipes), is_fit=True)


def _working_copy(forest: Growable) -> Growable:
    """A shallow copy, without the attributes that a fit may not set again."""
    working = copy.copy(forest)
    for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
        working.__dict__.pop(name, None)
    return working


@contextmanager
def _progress_bar(n_trees: int, shown: bool) -> Iterator[Progress | None]:
    if not shown:
        yield None
        return
    from rich import console, progress  # slow to import, and most fits are silent

    with progress.Progress(console=console.Console(stderr=True)) as bar:
        task = bar.add_task("Growing trees", total=n_trees)
        yield lambda done: bar.advance(task, done)
