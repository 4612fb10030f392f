"""Answers from a forest, each computed on the device that suits its size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from gpuforest.engine.arrays import like
from gpuforest.engine.devices import Device
from gpuforest.engine.grown.forest import Forest
from gpuforest.engine.placement import costs
from gpuforest.engine.placement.choosing import run_placed
from gpuforest.engine.reading.jackknife import Jackknife, jackknife
from gpuforest.engine.reading.reader import Reader
from gpuforest.engine.reading.voting import Voting
from gpuforest.kernels.layout import Array

Result = TypeVar("Result")


@dataclass(frozen=True)
class PlacedReader:
    """A `Reader` that chooses its device for each question. Arrays come back where `X` is."""

    forest: Forest
    device: str
    n_jobs: int | None
    voting: Voting | None = None
    classes: np.ndarray | None = None
    in_bag: np.ndarray | None = None

    def leaves(self, X: Any) -> Array:
        return self.ask(X, lambda reader: like(reader.leaves(X), X))

    def means(self, X: Any) -> Array:
        return self.ask(X, lambda reader: like(reader.means(X), X))

    def class_shares(self, X: Any) -> Array:
        return self.ask(X, lambda reader: like(reader.class_shares(X), X))

    def weights(self, X: Any) -> sparse.csr_matrix:
        return self.ask(X, lambda reader: reader.weights(X), costs.MEMBERS_EFFORT)

    def quantiles(self, X: Any, responses: np.ndarray, levels: np.ndarray) -> Array:
        effort = costs.MEMBERS_EFFORT * responses.shape[1]
        return self.ask(X, lambda reader: like(reader.quantiles(X, responses, levels), X), effort)

    def jackknife(self, X: Any, n_outputs: int) -> Jackknife:
        effort = 1 + costs.LEFT_OUT_ROW_EFFORT * self.forest.n_rows * n_outputs
        return self.ask(X, lambda reader: jackknife(reader, X, n_outputs), effort)

    def ask(self, X: Any, question: Callable[[Reader], Result], effort: float = 1) -> Result:
        """Put any question about the rows `X`. Its `effort` is as in `costs.estimate_reading`."""
        forest = self.forest

        def estimate(threads: int) -> costs.Estimate:
            on_cpu, on_gpu, starts_on_gpu = costs.estimate_reading(forest, X, effort, threads)
            copying = costs.copying_seconds(forest.n_bytes)
            if not forest.is_on_host:
                on_cpu += copying
            elif not forest.is_on_gpu:  # one upload serves all later calls, so many small savings can pay for it
                unpaid = max(0.0, copying - forest.seconds_missed)
                forest.seconds_missed += max(0.0, on_cpu - on_gpu)
                on_gpu += unpaid
            return costs.Estimate(on_cpu, on_gpu, starts_on_gpu or forest.is_on_gpu)

        def answer(device: Device) -> Result:
            with device.in_use():
                return question(Reader(forest, device, self.voting, self.classes, self.in_bag))

        return run_placed(answer, self.device, self.n_jobs, estimate, is_fit=False)
