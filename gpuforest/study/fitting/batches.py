"""Running tasks in batches, here or on a Dask cluster. No result depends on how they are batched."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from gpuforest import distributed
from gpuforest.engine.placement.scheduling import (
    BatchLimits,
    batch_limits,
    host_threads,
    map_in_pairs,
    release_free_memory,
)
from gpuforest.study.data.progress import Progress
from gpuforest.study.data.screen import Screen
from gpuforest.study.fitting.tasks import Task

Result = TypeVar("Result")

_MOST_COPIES = 4  # of the whole table of features, in one batch


@dataclass(frozen=True, eq=False)
class Context:
    """What every batch needs."""

    screen: Screen
    device: str
    n_jobs: int | None
    most_bag_rows: int  # of the forests that are in memory together
    stop: Event | None = None  # set when the caller no longer waits for the result

    def check_wanted(self, n_trees: int = 0) -> None:
        if self.stop and self.stop.is_set():
            raise CancelledError


Work = Callable[[Context, list[Task]], Result]


def run_tasks(
    work: Work[Result],
    screen: Screen,
    tasks: Sequence[Task],
    device: str,
    n_jobs: int | None,
    client: Any,
    progress: Progress,
) -> Iterator[tuple[list[int], Result]]:
    """Yield the positions of each batch's tasks, and its result, as they finish."""
    limits = batch_limits([task.workload for task in tasks], "cpu" if client else device, n_jobs)
    if client:  # every thread of the cluster should get some
        fair_share = len(tasks) // max(1, 2 * sum(client.nthreads().values()))
        limits = limits._replace(workloads=max(1, min(limits.workloads, fair_share)))
    context, batches = Context(screen, device, n_jobs, limits.bag_rows), _batches(tasks, limits)
    jobs = [[tasks[position] for position in batch] for batch in batches]
    if client is None:
        finished = _run_here(work, context, jobs)
    else:
        finished = distributed.map_jobs(partial(_on_worker, work), context, jobs, client)
    total = sum(len(task.thresholds) for task in tasks)
    progress("Fitting drugs", 0, total)
    with closing(finished):
        for number, result in finished:
            yield batches[number], result
            progress("Fitting drugs", sum(len(task.thresholds) for task in jobs[number]), total)
    screen.features.forget_shared()
    release_free_memory()


def _run_here(
    work: Work[Result], context: Context, jobs: list[list[Task]]
) -> Generator[tuple[int, Result], None, None]:
    """The first batch has all threads, as it does the work that the others share.

    Then two batches run at a time, so that one grows trees while the other is in Python.
    """
    threads = host_threads(context.n_jobs)
    n_alone = 1 if threads > 1 and len(jobs) > 2 else len(jobs)
    with threadpool_limits(threads):
        yield from enumerate(map(partial(work, context), jobs[:n_alone]))
    release_free_memory()
    stop, threads = Event(), -(-threads // 2)
    run = partial(work, replace(context, n_jobs=threads, stop=stop))
    with threadpool_limits(threads), closing(map_in_pairs(run, jobs[n_alone:], context.device, stop.set)) as results:
        yield from enumerate(results, n_alone)


def _on_worker(work: Work[Result], context: Context, job: list[Task], threads: int) -> Result:
    return work(replace(context, n_jobs=threads), job)


def _batches(tasks: Sequence[Task], limits: BatchLimits) -> list[list[int]]:
    batches: list[list[int]] = []
    room = 0
    for position, task in enumerate(tasks):
        size = max(task.workload.bag_rows, task.method.copies_features * limits.bag_rows // _MOST_COPIES)
        if size > room or len(batches[-1]) == limits.workloads:
            batches.append([])
            room = limits.bag_rows
        batches[-1].append(position)
        room -= size
    return batches
