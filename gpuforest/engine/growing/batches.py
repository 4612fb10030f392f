"""Growing many forests in one call, in batches of trees that suit the device."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from threading import Semaphore
from typing import NamedTuple

import numpy as np

from gpuforest.engine.arrays import is_on_gpu, like, to_host
from gpuforest.engine.devices import Device
from gpuforest.engine.growing.best_first import grow_best_first
from gpuforest.engine.growing.binning import bin_features
from gpuforest.engine.growing.jobs import Recipe, make_job, take_trees
from gpuforest.engine.grown.criteria import ChannelMap
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.grown.trees import join_trees, merge_copies, slice_trees
from gpuforest.kernels.cpu.growing import SpareThreads, find_traits
from gpuforest.kernels.cpu.threads import map_in_background, map_on_threads
from gpuforest.kernels.layout import Job, Trees

Progress = Callable[[int], object]

_TASK_CELLS = (2**12, 2**19)  # the least and most rows or draws, over all its trees, in one CPU task
_SMALL_BATCH_BYTES = 2**27  # up to this, trying is quicker than asking the GPU how much is free


class Part(NamedTuple):
    """Some of the trees of job `number`."""

    number: int
    start: int
    stop: int

    def cut_from(self, jobs: Sequence[Job]) -> Job:
        """These trees as a job of their own."""
        job, trees = jobs[self.number], slice(self.start, self.stop)
        if len(values := job.channels.values) > 1:  # the caller of a cluster has whitened them for each tree
            job = job._replace(channels=job.channels._replace(values=values[trees]))
        return job._replace(keys=job.keys[trees], weighting=job.weighting[trees])

    def of(self, jobs: Sequence[Job]) -> Job:
        """The job of `cut_from`, with its channels whitened if need be, and so ready for a kernel."""
        return take_trees(self.cut_from(jobs), 0, self.stop - self.start)


GrownParts = Generator[tuple[Part, Trees], None, None]
Grower = Callable[[Sequence[Job], Device], GrownParts]


def grow_parts(jobs: Sequence[Job], device: Device) -> GrownParts:
    """Grow on this machine. The jobs' tables are on `device`."""
    return _grow_on_cpu(jobs, device) if device.name == "cpu" else _grow_on_gpu(jobs, device)


def grow_forests(
    recipes: Sequence[Recipe], device: Device, progress: Progress | None = None, grower: Grower = grow_parts
) -> list[Forest]:
    """Each forest is the same as if it were grown alone. `progress` is told how many more trees are done.

    Features are binned on `device`. The `grower` may yield its parts in any order.
    """
    with device.in_use():
        jobs, mappings = _make_jobs(recipes, device)
        grown: list[dict[int, Trees]] = [{} for _ in jobs]
        with closing(grower(jobs, device)) as parts:
            for part, trees in parts:
                grown[part.number][part.start] = trees
                if progress:
                    progress(part.stop - part.start)
        row_weights = [job.row_weight for job in jobs]
        del jobs  # frees the tables before the trees are joined
        in_order = [[by_start.pop(start) for start in sorted(by_start)] for by_start in grown]
        pieces = zip(recipes, in_order, row_weights, mappings, strict=True)
        forests = (_assemble(*piece, device.threads) for piece in pieces)
        if any(is_on_gpu(parts[0].left) for parts in in_order):
            return list(forests)
    return list(forests)  # trees on the host are joined while another thread has the GPU


def _make_jobs(recipes: Sequence[Recipe], device: Device) -> tuple[list[Job], list[ChannelMap]]:
    tables, jobs, mappings = {}, [], []
    for recipe in recipes:
        rows = recipe.used_rows
        source = id(recipe.X), recipe.max_bins, None if rows is None else rows.tobytes()
        if source not in tables:
            try:
                tables[source] = bin_features(recipe.X, rows, recipe.max_bins, device)
            except MemoryError as error:
                raise _too_large(recipe.X.shape, recipe.X.shape[0] * recipe.X.shape[1], device) from error
        job, mapping = make_job(recipe, tables[source])
        jobs.append(job)
        mappings.append(mapping)
    return jobs, mappings


def _too_large(shape: tuple[int, int], needed: int, device: Device) -> MemoryError:
    message = f"{shape[0]:,} rows by {shape[1]:,} features need more than {needed / 1e6:,.1f} MB"
    if device.name == "cpu":
        return MemoryError(f"{message}, which this machine does not have.")
    free = device.kernels.free_memory()
    return MemoryError(f"{message}, and the GPU has {free / 1e6:,.1f} MB free. Use device='cpu'.")


def _take_batch(queue: list[Part], costs: Sequence[int], budget: int) -> list[Part]:
    """Pop parts from the end of `queue` up to the budget, and at least one tree."""
    batch: list[Part] = []
    while queue and (not batch or costs[queue[-1].number] <= budget):
        part = queue.pop()
        stop = min(part.stop, part.start + max(1, budget // costs[part.number]))
        batch.append(part._replace(stop=stop))
        budget -= (stop - part.start) * costs[part.number]
        if stop < part.stop:
            queue.append(part._replace(start=stop))
    return batch


def _queue(jobs: Sequence[Job]) -> list[Part]:
    return [Part(number, 0, len(job.keys)) for number, job in enumerate(jobs)][::-1]


def plan_batches(jobs: Sequence[Job], share: int, cells: tuple[int, int] = _TASK_CELLS) -> list[list[Part]]:
    """Each batch takes one `share` of the work that is left, within the least and most `cells`.

    So batches shrink towards the end: few are needed, and those who grow them finish together.
    """
    # Drawing a bag cannot be cancelled, and whitening holds every tree's channels at once.
    costs = [max(len(job.targets) * max(1, job.channels.n_whitened), job.limits.n_draws) for job in jobs]
    left = sum(cost * len(job.keys) for cost, job in zip(costs, jobs, strict=True))
    (least, most), queue, batches = cells, _queue(jobs), []
    while queue:
        batches.append(_take_batch(queue, costs, min(max(left // share, least), most)))
        left -= sum((part.stop - part.start) * costs[part.number] for part in batches[-1])
    return batches


def _grow_on_cpu(jobs: Sequence[Job], device: Device) -> GrownParts:
    batches = plan_batches(jobs, 2 * device.threads)
    cancelled, traits = np.zeros(1, np.bool_), list(map(find_traits, jobs))
    n_last = len(batches) % device.threads  # batches that would leave the other threads idle
    spare = SpareThreads(Semaphore(device.threads), device.threads / max(n_last, 1))

    def grow(number: int) -> list[tuple[Part, Trees]]:
        helpers = spare if number >= len(batches) - n_last else None
        parts = batches[number]
        return [(part, device.kernels.grow(part.of(jobs), traits[part.number], helpers, cancelled)) for part in parts]

    # Even one thread works apart from the caller's, which must stay free to notice Ctrl-C.
    with closing(map_in_background(grow, range(len(batches)), device.threads, lambda: cancelled.fill(True))) as results:
        for result in results:
            yield from result


def whiten_on_threads(part: Part, jobs: Sequence[Job], threads: int) -> np.ndarray | None:
    """The channels of each of the part's trees, if they have their own."""
    if not jobs[part.number].channels.n_whitened:
        return None
    part_jobs = [part.cut_from(jobs)]
    pieces = [piece for batch in plan_batches(part_jobs, threads) for piece in batch]
    return np.concatenate(list(map_on_threads(lambda piece: piece.of(part_jobs).channels.values, pieces, threads)))


def _grow_on_gpu(jobs: Sequence[Job], device: Device) -> GrownParts:
    from gpuforest.kernels.cuda.memory_pool import outside_pool

    def prepare(part: Part) -> Job:
        job, values = part.cut_from(jobs), whiten_on_threads(part, jobs, device.threads)
        return job if values is None else job._replace(channels=job.channels._replace(values=values))

    kernels = device.kernels
    costs = [kernels.bytes_per_tree(job) for job in jobs]
    for numbers in _alike(jobs):
        queue = [part for part in _queue(jobs) if part.number in numbers]
        needed = sum(costs[number] * len(jobs[number].keys) for number in numbers)
        budget = needed if needed <= _SMALL_BATCH_BYTES else kernels.batch_budget()
        while queue:
            batch = _take_batch(queue, costs, budget)
            is_best_first = jobs[batch[0].number].limits.max_leaves > 0
            try:
                prepared = [prepare(part) for part in batch]
                trees = grow_best_first(prepared, device) if is_best_first else kernels.grow(prepared)[0]
            except MemoryError as error:  # the estimate was low, or another program took the memory
                first = batch[0]
                if len(batch) == 1 and first.stop - first.start == 1:
                    shape = jobs[first.number].table.codes.shape[::-1]
                    raise _too_large(shape, costs[first.number], device) from error
                budget = sum((part.stop - part.start) * costs[part.number] for part in batch) // 2
                queue += batch[::-1]
                continue
            if len(jobs) == 1 and batch[0] == (0, 0, len(jobs[0].keys)) and not is_best_first:
                trees = Trees(*outside_pool(trees))
                yield batch[0], trees  # a whole forest stays on the device
                return
            trees, start = trees if is_best_first else Trees(*map(kernels.download, trees)), 0
            for part in batch:
                yield part, slice_trees(trees, start, start := start + part.stop - part.start)


def _alike(jobs: Sequence[Job]) -> list[set[int]]:
    """The jobs that can share a launch, because their channels and targets have the same form and they grow alike."""
    groups: dict[object, set[int]] = {}
    for number, job in enumerate(jobs):
        channels = job.channels
        form = channels.terms.tobytes(), channels.n_quadratic, channels.score, channels.n_whitened, job.targets.shape[1]
        groups.setdefault((form, job.limits.random_cuts, job.limits.max_leaves > 0), set()).add(number)
    return list(groups.values())


def _assemble(recipe: Recipe, parts: list[Trees], row_weight: np.ndarray, mapping: ChannelMap, threads: int) -> Forest:
    rows = recipe.used_rows
    trees = parts.pop() if is_on_gpu(parts[0].left) else join_trees(parts, threads)
    if rows is not None:  # number the rows as the caller does
        trees.members[:, 0] = like(rows, trees.members)[trees.members[:, 0]]
        compact, row_weight = row_weight, np.zeros((len(row_weight), len(recipe.targets)))
        row_weight[:, rows] = compact
    if recipe.copies is not None:
        trees = merge_copies(Trees(*map(to_host, trees)))
    return Forest(trees, row_weight, mapping, recipe.X.shape[1])
