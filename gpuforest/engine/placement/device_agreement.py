"""Doing the same work on both devices, and comparing the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import Device, choose_device, describe_error, is_out_of_memory
from gpuforest.engine.growing.batches import grow_forests
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.reading.path_sums import path_contributions, steps_of_group, steps_of_rows
from gpuforest.engine.reading.reader import Reader

Arrays = dict[str, np.ndarray]

_ROUNDING = 1e-9  # readers may add in another order; the sample forests' answers are of order 1
_LEVELS = np.array([0.0, 0.1037, 0.5003, 0.8971, 1.0])  # no sum of weights lies within rounding of the inner ones
_MANY_LEVELS = np.sqrt(np.arange(0.3, 60) / 61)  # so many are found in another way


class Comparison(NamedTuple):
    """Work that must give the same arrays on both devices."""

    name: str
    compute: Callable[[Device], Arrays]
    tolerance: float = 0.0


class Finding(NamedTuple):
    name: str
    fault: str | None  # None if the devices agree
    may_pass: bool = False  # the fault lies with a file or a library, and not with the GPU


def compare_devices(comparisons: Iterable[Comparison], gpu: Device) -> Iterator[Finding]:
    """Lack of memory tells nothing about a GPU, so it is raised as a MemoryError and is no finding."""
    for comparison in comparisons:
        expected = comparison.compute(choose_device("cpu", gpu.threads))
        try:
            with gpu.in_use():
                actual = comparison.compute(gpu)
        except Exception as error:  # wrong numbers can break any later step
            if is_out_of_memory(error):
                raise MemoryError("The GPU has too little free memory to be checked.") from error
            yield Finding(comparison.name, describe_error(error), isinstance(error, OSError | ImportError))
        else:
            wrong = [name for name in expected if not _agree(actual[name], expected[name], comparison.tolerance)]
            yield Finding(comparison.name, f"it differs from the CPU in {wrong[0]}" if wrong else None)


def _agree(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if tolerance and expected.dtype.kind == "f":
        return np.allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    return np.array_equal(actual, expected)


def growing_comparison(name: str, recipes: Sequence[Recipe]) -> Comparison:
    """The forests, grown in one call, must be the same to the last bit."""

    def grow(device: Device) -> Arrays:
        forests = enumerate(grow_forests(recipes, device), 1)
        return {
            f"'{field}' of forest {number}": array
            for number, forest in forests
            for field, array in forest.trees._asdict().items()
        }

    return Comparison(name, grow)


def reading_comparisons(subject: str, reader: Reader, X: Any, responses: np.ndarray) -> list[Comparison]:
    """One for each kind of answer. The reader's forest comes from the CPU, since kernels test no index."""
    leaf_values = reader.forest.trees.leaf_value
    questions: dict[str, Callable[[Reader], Any]] = {
        "leaves": lambda reader: reader.leaves(X),
        "means": lambda reader: reader.means(X),
        "forest weights": lambda reader: reader.weights(X).toarray(),
        "quantiles": lambda reader: reader.quantiles(X, responses, _LEVELS),
        "many quantiles": lambda reader: reader.quantiles(X, responses, _MANY_LEVELS),
        "contributions": lambda reader: path_contributions(reader, X, "all", lambda: leaf_values),
        "sample graphs": lambda reader: np.array(steps_of_rows(reader, X)),
        "group graphs": lambda reader: np.array(steps_of_group(reader, X)),
    }
    if reader.voting:
        questions["class shares"] = lambda reader: reader.class_shares(X)
    return [reading_comparison(f"{name} of {subject}", reader, question) for name, question in questions.items()]


def reading_comparison(name: str, reader: Reader, question: Callable[[Reader], Any]) -> Comparison:
    return Comparison(name, lambda device: {"its answer": to_host(question(replace(reader, device=device)))}, _ROUNDING)
