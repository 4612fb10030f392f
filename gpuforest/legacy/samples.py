"""A config's sets of samples, joined by id from its scores, labels and expression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuforest.io import TableError, read_table
from gpuforest.io.frames import name_some
from gpuforest.io.matching.names import whole_ids
from gpuforest.legacy.config import Config, Tool, warn
from gpuforest.legacy.lists import read_genes, read_values


class Samples(NamedTuple):
    ids: np.ndarray
    X: np.ndarray
    y: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(*(column[rows] for column in self))


@dataclass(frozen=True)
class Data:
    genes: list[str]
    classes: np.ndarray
    training: Samples
    test: Samples
    calibration: Samples | None
    swap: bool

    def calibrated_pairs(self) -> list[tuple[Samples, Samples]]:
        """For each result file, the samples that calibrate and those that it holds."""
        assert self.calibration is not None
        return [(self.calibration, self.test), (self.test, self.calibration)][: 1 + self.swap]

    def predicted_sets(self) -> list[Samples]:
        return [predicted for _, predicted in self.calibrated_pairs()] if self.swap else [self.test]


def read_data(config: Config) -> Data:
    is_morgoth = config.tool == Tool.MORGOTH
    conformal = config.flag("conformal_prediction") if is_morgoth else config.tool == Tool.CONFORMAL_SAURON
    swap = config.tool != Tool.SAURON and config.flag("swap_test_calibration")
    keys = ["tr_matrix_file", "te_matrix_file", *(["cal_matrix_file"] if conformal or swap else [])]

    expression = _read_expression(config)
    labels = read_values(config.file("cl_matrix_file"), "label", expression.index)
    sets = [_read_samples(config, key, expression, labels) for key in keys]
    training, test, calibration = sets[0], sets[1], sets[2] if len(sets) > 2 else None
    data = Data(list(expression.columns), _classes(config, sets), training, test, calibration, swap)

    for calibrating, _ in data.calibrated_pairs() if conformal else ():
        if shared := _shared(calibrating, training):
            raise TableError(f"{shared} would both train and calibrate, which voids the coverage. Keep the sets apart.")
    for name, other in zip(("training", "calibration"), sets[::2], strict=False):
        if shared := _shared(test, other):
            warn(f"The test and {name} sets share {shared}, so the test results flatter the forest.")
    return data


def _read_expression(config: Config) -> pd.DataFrame:
    """The chosen genes, in the order in which the tool hands them to its forest."""
    is_morgoth, source = config.tool == Tool.MORGOTH, config.file("ge_matrix_file")
    ranked = read_genes(config.file("wanted_genes"), by_score=is_morgoth and not config.flag("already_sorted"))
    wanted = ranked[: config.count("nr_of_w_genes")]
    expression = read_table(source, columns=set(wanted))
    expression.index = pd.Index(whole_ids(expression.index.to_series()))
    if absent := [gene for gene in wanted if gene not in expression]:
        problem = f"{source} lacks {len(absent)} of the {len(wanted)} wanted genes: {name_some(absent)}."
        if is_morgoth or len(absent) == len(wanted):
            raise TableError(problem)
        warn(f"{problem} They are left out.")
    return expression[wanted] if is_morgoth else expression


def _read_samples(config: Config, key: str, expression: pd.DataFrame, labels: pd.Series) -> Samples:
    source, label_source = config.file(key), config.file("cl_matrix_file")
    scores = read_values(source, "score", expression.index)
    for known, other in (expression.index, config.file("ge_matrix_file")), (labels.index, label_source):
        if len(absent := scores.index.difference(known, sort=False)):
            raise TableError(
                f"{source} has samples that {other} lacks: {name_some(absent)}. Add them, or drop their scores."
            )
    classes = labels[scores.index]
    if len(wrong := classes[(classes % 1 != 0) | (classes.abs() > 2**53)]):
        raise TableError(f"{label_source} labels {wrong.index[0]!r} as {wrong.iloc[0]}, but classes are integers.")
    X = np.ascontiguousarray(expression.loc[scores.index])
    return Samples(scores.index.to_numpy(object), X, scores.to_numpy(), classes.to_numpy(np.int64))


def _classes(config: Config, sets: list[Samples]) -> np.ndarray:
    present = np.unique(np.concatenate([samples.labels for samples in sets]))
    declared = config.numbers("all_available_labels") if config.tool == Tool.CONFORMAL_SAURON else []
    if declared and not (set(present) <= set(declared) and all(label.is_integer() for label in declared)):
        raise config.refuse("all_available_labels", f"but must be integers that include {present.tolist()}")
    return np.array(declared, np.int64) if declared else present


def _shared(first: Samples, second: Samples) -> str:
    return name_some(sorted(set(first.ids) & set(second.ids)))
