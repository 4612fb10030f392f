"""Calibrated answers as numbers, and as the words of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.study.data.classes import class_names, set_names
from gpuforest.study.model.drug.flags import Flag, spell_flags

WITHHELD = -1
PLAIN_IC50S = "ic50", "ic50_lower", "ic50_upper", "ic50_threshold"


class Answers(NamedTuple):
    """An entry for each sample. Responses are in the user's unit. Where there is no answer, NaN or `WITHHELD`."""

    prediction: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    call: np.ndarray
    set: np.ndarray  # the sum of 2 ** class over its classes
    probability: np.ndarray  # of the sensitive class
    threshold: np.ndarray  # of that class, also where there is no answer
    balanced_call: np.ndarray  # which studies score, whatever the settings call
    flags: np.ndarray  # the sum of their bits
    n_classes: int
    curves: np.ndarray | None = None  # (samples, doses, 3): the prediction and its band, if the model has curves
    from_measured: np.ndarray | None = None  # what the samples' measurements added, if a table of them was given

    @classmethod
    def interleave(cls, by_drug: Sequence["Answers"]) -> "Answers":
        """For the first sample those of every drug, then for the second, and so on."""
        fields = zip(*(answers._replace(curves=None) for answers in by_drug), strict=True)
        return cls._make(
            np.stack(values, axis=1).ravel() if isinstance(values[0], np.ndarray) else values[0] for values in fields
        )

    @property
    def is_measured(self) -> np.ndarray:
        """Where the sample's own measurements tell the answer, which must then not be scored."""
        return self.flags & (Flag.MEASURED.bit | Flag.COMPOUND_MEASURED.bit) > 0

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers._make(values[rows] if isinstance(values, np.ndarray) else values for values in self)

    def flagged(self, flag: Flag, raised: np.ndarray) -> "Answers":
        return self._replace(flags=self.flags | flag.bit * raised)

    def columns(self) -> dict[str, Any]:
        combinations, codes = np.unique(self.flags, return_inverse=True)
        return {
            "prediction": self.prediction,
            "lower": self.lower,
            "upper": self.upper,
            "class": words_at(list(class_names(self.n_classes)), self.call),
            "set": words_at(set_names(self.n_classes), self.set),
            "probability": self.probability,
            "threshold": self.threshold,
            "flags": words_at(list(map(spell_flags, combinations)), codes),
        } | ({} if self.from_measured is None else {"from_measured": self.from_measured})


def words_at(words: Sequence[str], positions: np.ndarray) -> Any:
    """A column of text, which is missing at -1. Each word is converted once."""
    return pd.Index(list(words)).take(positions, fill_value=np.nan)
