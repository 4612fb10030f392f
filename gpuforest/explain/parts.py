"""Any estimator as the plain forests in it. Only a `HierarchicalForest` has several."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.estimators import HierarchicalForest, JointForest, internals
from gpuforest.estimators.classes.response_classes import known_classes


class Part(NamedTuple):
    forest: Any
    reader: PlacedReader
    rows: np.ndarray  # the samples that this forest answers for
    X: Any  # and their features


def whole(forest: Any, X: Any) -> Part:
    return Part(forest, internals.reader_of(forest), np.arange(X.shape[0]), X)


def classifier_of(forest: HierarchicalForest) -> Any:
    return internals.with_device_of(forest, forest.classifier_)


def answering_parts(forest: Any, X: Any, labels: Any = None) -> Iterator[Part]:
    """The forests whose leaves give the predictions for the checked `X`. Each sample is in one part."""
    if labels is not None and not isinstance(forest, JointForest | HierarchicalForest):
        raise ValueError(f"labels need a JointForest or a HierarchicalForest, not a {type(forest).__name__}.")
    classes = None if labels is None else known_classes(forest.classes_, labels, X.shape[0])
    if not isinstance(forest, HierarchicalForest):
        part = whole(forest, X)
        yield part._replace(reader=replace(part.reader, classes=classes))
        return
    classes = to_host(classifier_of(forest).predict(X)) if classes is None else classes
    for position in np.unique(classes):
        if forest.regressors_[position] is None:
            raise ValueError(f"labels holds the class {forest.classes_[position]}, which had no training rows.")
        rows = np.flatnonzero(classes == position)
        yield whole(internals.with_device_of(forest, forest.regressors_[position]), X[rows])._replace(rows=rows)


def used_rows(forest: Any) -> np.ndarray:
    """For each training row, whether it had any weight."""
    first = internals.grown_forest(forest.classifier_ if isinstance(forest, HierarchicalForest) else forest)
    return first.derived("used_rows", choose_device("cpu"), lambda: first.row_weight.any(axis=0))


def training_parts(forest: Any) -> list[tuple[Any, np.ndarray]]:
    """Each plain forest, the classifier first, with the training rows that it was given."""
    used = used_rows(forest)
    if not isinstance(forest, HierarchicalForest):
        return [(forest, np.arange(len(used)))]
    classifier = classifier_of(forest)
    codes = internals.training_responses(classifier)[:, 0]
    return [(classifier, np.arange(len(used)))] + [
        (internals.with_device_of(forest, forest.regressors_[position]), np.flatnonzero(used & (codes == code)))
        for code, position in enumerate(classifier.classes_)
    ]


def training_rows(forest: Any, part: Part) -> np.ndarray:
    return next(rows for plain, rows in training_parts(forest) if internals.grown_forest(plain) is part.reader.forest)
