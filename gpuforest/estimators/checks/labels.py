"""From users' class labels to positions in `classes_`, indicators and weights."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from gpuforest.engine.arithmetic import ratio
from gpuforest.engine.growing.jobs import MAX_TARGETS
from gpuforest.estimators.checks.inputs import check_limit, check_outputs
from gpuforest.estimators.checks.parameters import number, refuse


def check_labels(given: Any, n_rows: int, name: str) -> np.ndarray:
    """Labels as (rows, outputs), in the caller's own type."""
    labels = check_outputs(given, n_rows, None, name)
    listed_text = labels.dtype.kind == "U" and isinstance(given, list | tuple)  # NumPy turns NaN into "nan"
    if labels.dtype == object or listed_text:
        items = np.asarray(given, object).ravel()
        if all(isinstance(item, Real | np.bool_) for item in items):
            return np.array(labels.tolist())
        if len({isinstance(item, str) for item in items}) > 1:
            raise ValueError(f"{name} must be all text or all numbers, with none missing.")
    return labels


def find_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels of one output, and each row's position among them."""
    check_classification_targets(labels[:, None])  # as a column, bytes pass too
    return np.unique(labels, return_inverse=True)


def positions_in(classes: np.ndarray, labels: Iterable[Any], name: str) -> np.ndarray:
    position_of = {label: position for position, label in enumerate(classes)}
    positions = []
    for label in labels:
        if np.ndim(label) or label not in position_of:
            shown = label.item() if isinstance(label, np.generic) else label
            raise refuse(name, shown, f"among the classes {classes.tolist()}")
        positions.append(position_of[label])
    return np.array(positions)


def class_indicators(positions: np.ndarray, sizes: list[int]) -> np.ndarray:
    """One column for each class of each output. `positions` is (rows, outputs)."""
    check_limit("classes", sum(sizes), MAX_TARGETS)
    indicators = np.zeros((len(positions), sum(sizes)))
    indicators[np.arange(len(positions))[:, None], positions + np.cumsum([0, *sizes[:-1]])] = 1
    return indicators


def weights_of_classes(classes: np.ndarray, weight_of: dict[Any, float]) -> np.ndarray:
    """A class that is left out weighs 1, and a fold may lack a class; both at once suggest a misspelling."""
    if (left_out := set(classes) - weight_of.keys()) and weight_of.keys() - set(classes):
        raise ValueError(
            f"class_weight lacks the classes {np.array(sorted(left_out)).tolist()}, yet names others that "
            f"are not in y: {weight_of}."
        )
    return np.array([number("Each class_weight", weight_of.get(label, 1)) for label in classes])


def balancing_weights(positions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each class, the factor that gives it an equal part of the total weight."""
    mass = np.bincount(positions, weights / weights.max())
    return ratio(mass.sum() / np.count_nonzero(mass), mass, 1)
