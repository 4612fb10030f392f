"""Spreading the trees of one fit over a cluster. Planning, binning and assembling stay with the caller."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from gpuforest.distributed.cluster import check_workers
from gpuforest.distributed.mapping import map_jobs
from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import Device
from gpuforest.engine.growing.batches import GrownParts, Part, grow_parts, plan_batches, whiten_on_threads
from gpuforest.engine.growing.unbinned_values import values_on, without_unread_columns
from gpuforest.engine.placement.choosing import run_placed
from gpuforest.engine.placement.costs import estimate_jobs
from gpuforest.estimators.bases.estimator import Estimator
from gpuforest.estimators.fitting import growing_elsewhere
from gpuforest.kernels.layout import Job, Table, Trees

if TYPE_CHECKING:
    from distributed import Client

Fitted = TypeVar("Fitted", bound=Estimator)

_TASKS_PER_THREAD = 4  # a slow or lost worker then holds up a small part of the forest
_TASK_CELLS = (2**12, 2**25)  # the least and the most; the latter about fills a GPU
_unpacking = Lock()


def fit(estimator: Fitted, X: Any, y: Any, *, client: "Client", **fit_params: Any) -> Fitted:
    """Do what `estimator.fit(X, y, **fit_params)` does, with the trees grown by the workers of a Dask `client`.

    Parameters
    ----------
    estimator : gpuforest forest
        Its `device` holds for each worker, and its `n_jobs` for the work that stays on this machine.
    X : array-like of shape (n_rows, n_features)
        The features.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The responses or labels.
    client : distributed.Client
        Such as one from `connect`.
    **fit_params
        Further keywords of the estimator's `fit`.

    Returns
    -------
    gpuforest forest
        `estimator`, with the trees that its own `fit` would grow.

    Examples
    --------
    >>> from gpuforest.distributed import fit
    >>> from dask.distributed import Client
    >>> from gpuforest import RandomForestRegressor
    >>> with Client(processes=False, dashboard_address=None) as client:
    ...     forest = fit(RandomForestRegressor(10), [[0], [1]] * 20, [2, 5] * 20, client=client)
    >>> forest.predict([[1]])
    array([5.])
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"Only a gpuforest forest can be fitted on a cluster, not a {type(estimator).__name__}.")
    threads = sum(check_workers(client).values())
    with growing_elsewhere(partial(_grow_on_cluster, client, threads, estimator.device)):
        return estimator.fit(X, y, **fit_params)


class _Task(NamedTuple):
    parts: list[Part]
    whitened: list[np.ndarray | None]  # for each part, its trees' own channels


class _Shipment:
    """Jobs on their way to a worker, which unpacks them once for each device that it uses."""

    def __init__(self, jobs: Sequence[Job], device: str) -> None:
        self.jobs, self.device = _with_tables(jobs, _pack), device
        self._by_place: dict[int | None, list[Job]] = {}

    def unpacked(self, device: Device) -> list[Job]:
        with _unpacking:
            if device.place not in self._by_place:
                self._by_place[device.place] = _with_tables(self.jobs, partial(_unpack, device=device))
            return self._by_place[device.place]


def _with_tables(jobs: Sequence[Job], convert: Callable[[Table], Table]) -> list[Job]:
    """The jobs with their tables converted. Jobs that shared a table still share one."""
    tables = {id(job.table): job.table for job in jobs}
    converted = {number: convert(table) for number, table in tables.items()}
    return [job._replace(table=converted[id(job.table)]) for job in jobs]


def _pack(table: Table) -> Table:
    """Leave out what a worker can restore or will not read."""
    with np.errstate(over="ignore"):
        narrowed = table.levels.astype(np.float32)
    return table._replace(
        codes=None if len(table.codes_by_row) else table.codes,
        levels=narrowed if np.array_equal(narrowed, table.levels, equal_nan=True) else table.levels,
        values=without_unread_columns(table),
    )


def _unpack(table: Table, device: Device) -> Table:
    by_row = device.put(table.codes_by_row)
    return Table(
        codes=device.kernels.transpose(by_row) if table.codes is None else device.put(table.codes),
        codes_by_row=by_row,
        levels=device.put(table.levels.astype(np.float64, copy=False)),
        first_level=device.put(table.first_level),
        zoom_octets=device.put(table.zoom_octets),
        values=values_on(device, table.values),
    )


def _grow_on_cluster(client: "Client", threads: int, device: str, jobs: Sequence[Job], host: Device) -> GrownParts:
    def make_task(parts: list[Part]) -> _Task:
        # The calling host whitens for every tree, because BLAS differs between machines.
        return _Task(parts, [whiten_on_threads(part, jobs, host.threads) for part in parts])

    batches = plan_batches(jobs, _TASKS_PER_THREAD * threads, _TASK_CELLS)
    results = map_jobs(_grow_task, _Shipment(jobs, device), batches, client, prepare=make_task)
    with closing(results):
        for _, grown in results:
            yield from grown


def _grow_task(shipment: _Shipment, task: _Task, threads: int) -> list[tuple[Part, Trees]]:
    def grow(device: Device) -> list[tuple[Part, Trees]]:
        with device.in_use():
            grown = []
            for piece, trees in grow_parts(_jobs_of(task, shipment.unpacked(device)), device):
                number, first, _ = task.parts[piece.number]
                grown.append((Part(number, first + piece.start, first + piece.stop), Trees(*map(to_host, trees))))
            return grown

    estimate = partial(estimate_jobs, _jobs_of(task, shipment.jobs))
    return run_placed(grow, shipment.device, threads, estimate, is_fit=True)


def _jobs_of(task: _Task, jobs: Sequence[Job]) -> list[Job]:
    task_jobs = []
    for part, values in zip(*task, strict=True):
        job = part.cut_from(jobs)
        if values is not None:
            job = job._replace(channels=job.channels._replace(values=values, n_whitened=0))
        task_jobs.append(job)
    return task_jobs
