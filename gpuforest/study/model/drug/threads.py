"""Sharing the threads among the drugs' models."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gpuforest.engine.placement.scheduling import host_threads, map_on_host
from gpuforest.study.model.drug.drug_model import DrugModel

Result = TypeVar("Result")

_DRUGS_PER_THREAD = 16  # between two reports of progress


def map_models(
    function: Callable[[DrugModel], Result],
    models: Sequence[DrugModel],
    device: str,
    n_jobs: int | None,
    advance: Callable[[int], None] = lambda done: None,
) -> list[Result]:
    """The first drug goes alone, and leaves the work that the others share. Many drugs then take a thread each."""
    threads = host_threads(n_jobs)
    side_by_side, size = threads if len(models) > 2 * threads else 1, _DRUGS_PER_THREAD * threads
    results: list[Result] = []
    for batch in [models[:1], *(models[start : start + size] for start in range(1, len(models), size))]:
        for model in batch:
            for forest in model.forest, model.predictor.forest:
                forest.device, forest.n_jobs = device, threads // side_by_side
        results += map_on_host(function, batch, device, side_by_side)
        advance(len(batch))
    return results
