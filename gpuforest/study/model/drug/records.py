"""What a fit knows of its training samples. A panel predicts without it, and keeps it in a file of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpuforest.study.data.duplicates import Profiles
from gpuforest.study.data.samples import SampleMatch


class NoRecordsError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "This needs the model's training records, which are in the file MODEL.training that was saved beside it."
        )


@dataclass(frozen=True, eq=False)
class ForestRecords:
    """A forest whose leaves name their training rows, and those rows. Drugs may share it."""

    forest: Any
    X: np.ndarray | None  # None if the file that it came from kept no features
    samples: pd.Index
    drugs: pd.Index | None  # each row's, unless a row is of every drug that shares the forest


@dataclass(frozen=True, eq=False)
class DrugRecords:
    forest: ForestRecords
    training_samples: pd.Index
    responses: np.ndarray  # of those samples, signed
    calibration_samples: pd.Index
    held_out: np.ndarray | None  # the signed predictions that those were scored on
    other_samples: pd.Index  # seen too: for other drugs of a shared model, or in an earlier calibration
    errors: np.ndarray | None = None  # of the calibration samples, standardised. NaN after a patient's first

    @property
    def seen_samples(self) -> pd.Index:
        return self.training_samples.append([self.calibration_samples, self.other_samples]).unique()


def one_per_patient(errors: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """As `DrugRecords.errors`. Replicates would make chance correlations look certain."""
    return np.where(pd.Index(patients).duplicated(), np.nan, errors.round(3)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class PanelRecords:
    samples: SampleMatch
    by_drug: list[DrugRecords]  # in the order of the panel's models
    profiles: Profiles | None
