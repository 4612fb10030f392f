"""Which samples train, which calibrate, and which test.

Draws are hashes of ids, so they ignore the order of rows and every response. A patient's samples stay together,
and duplicates count as one patient's.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gpuforest.conformal import minimum_calibration_size
from gpuforest.io import TableError
from gpuforest.io.frames import count, name_some
from gpuforest.study.data.messages import warn
from gpuforest.study.data.samples import by_text_id, tissues_of
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import SPLITS, Settings

FOLDS = 5

_CALIBRATION_SHARE = 0.2
_FEWEST_TO_LEAVE_OUT = 10  # smaller tissues are left out together
_ROLES = "train", "calibration", "test"


@dataclass(frozen=True, eq=False)
class PatientOrder:
    """Random orders of the patients. A sample without one counts as its own. Rows are positions in `ids`."""

    ids: pd.Index
    patients: pd.Series
    seed: int

    @cached_property
    def _patient_names(self) -> list[str]:
        known = self.patients.to_dict()
        return [f"patient:{known[sample]}" if sample in known else sample for sample in self.ids]

    def _places(self, purpose: str) -> np.ndarray:
        hashes = [hashlib.sha256(f"{self.seed}:{purpose}{name}".encode()).hexdigest() for name in self._patient_names]
        return np.unique(hashes, return_inverse=True)[1]

    @cached_property
    def _calibration_places(self) -> np.ndarray:
        return self._places("")

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's patient, numbered at random."""
        return self._places("fold:")

    def first(self, rows: np.ndarray, size: int) -> np.ndarray:
        """The rows of the first patients, until there are `size` of them."""
        places = self._calibration_places[rows]
        return rows[np.isin(places, np.sort(places)[:size])]

    def is_related(self, rows: np.ndarray) -> np.ndarray:
        """Whether each of all rows has the patient of one of these."""
        return np.isin(self.places, self.places[rows])


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of the screen. Without `calibration`, each drug draws its own from `known`."""

    order: PatientOrder
    known: np.ndarray  # training and calibration rows
    test: np.ndarray
    calibration: np.ndarray | None = None
    is_fixed: bool = False  # the user named the calibration rows, so no drug may add to them

    def calibration_among(self, measured: np.ndarray, alpha: float) -> np.ndarray:
        """The calibration rows of a drug that was measured on these known rows."""
        size = round(_CALIBRATION_SHARE * len(measured))
        if self.calibration is not None:
            shared = measured[np.isin(measured, self.calibration)]
            if self.is_fixed:
                return shared
            size = len(shared)
        return self.order.first(measured, max(size, minimum_calibration_size(alpha)))


def split_for_fitting(screen: Screen, settings: Settings, roles: pd.Series | None) -> Split:
    order = PatientOrder(screen.features.ids, screen.groups, settings.seed)
    if roles is None:
        return Split(order, np.arange(len(order.ids)), np.arange(0))
    return _given_split(order, roles, screen)


def splits_for_study(screen: Screen, settings: Settings, split: str | pd.Series) -> list[Split]:
    """One split for each round. No sample is tested twice, and all drugs share each round's calibration rows."""
    order = PatientOrder(screen.features.ids, screen.groups, settings.seed)
    rows = np.arange(len(order.ids))
    if not isinstance(split, str):
        given = _given_split(order, split, screen)
        if not len(given.test):
            raise TableError("The split has no test sample among those with features and responses.")
        return [given if given.is_fixed else _calibrating(order, given.known, given.test)]
    if split not in SPLITS:
        raise ValueError(f"split must be a table of roles, or one of {', '.join(SPLITS)}; but got {split!r}.")
    rounds = _tissue_rounds(screen) if split == "tissue" else order.places % FOLDS
    tests = [rows[rounds == number] for number in np.unique(rounds)[: 1 if split == "holdout" else None]]
    return [_calibrating(order, rows[~order.is_related(test)], test) for test in tests]


def _calibrating(order: PatientOrder, known: np.ndarray, test: np.ndarray) -> Split:
    return Split(order, known, test, order.first(known, round(_CALIBRATION_SHARE * len(known))))


def _tissue_rounds(screen: Screen) -> np.ndarray:
    if screen.tissues is None:
        raise ValueError("Leaving tissues out needs a table of samples with a column 'tissue' (--samples).")
    tissues = tissues_of(screen.features.ids, screen.tissues)
    _, rounds, sizes = np.unique(tissues, return_inverse=True, return_counts=True)
    rounds[sizes[rounds] < _FEWEST_TO_LEAVE_OUT] = len(sizes)
    if len(np.unique(rounds)) < 2:
        raise ValueError(f"Leaving tissues out needs two of them, with {_FEWEST_TO_LEAVE_OUT} samples or more.")
    return rounds


def _given_split(order: PatientOrder, roles: pd.Series, screen: Screen) -> Split:
    roles = by_text_id(roles, "split")
    if unknown := sorted(set(roles) - set(_ROLES)):
        raise TableError(f"A split holds {name_some(_ROLES)}, but this one has {name_some(unknown)}.")
    role_of = roles.reindex(order.ids).dropna()
    if not (role_of == "train").any():
        raise TableError(
            f"The split has no training sample among those with features and responses. Its ids are "
            f"{name_some(roles.index, 3)}, and theirs {name_some(order.ids, 3)}."
        )
    sides = role_of.groupby(screen.patients).nunique()
    if len(divided := sides.index[sides > 1]):
        raise TableError(f"The split parts the samples of the patient {name_some(divided)}. Keep them on one side.")
    ranks = role_of.map(_ROLES.index)
    if len(parted := role_of.index[ranks < ranks.groupby(order.patients).transform("max")]):
        warn(
            f"The split parts duplicates, so {count(len(parted), 'sample')} with one among the test or calibration "
            f"samples took no part: {name_some(parted, 3)}.",
            kept=screen.match.warnings,
        )
        role_of = role_of.drop(parted)
    train, calibration, test = (order.ids.get_indexer(role_of.index[role_of == role]) for role in _ROLES)
    is_fixed = len(calibration) > 0
    return Split(order, np.union1d(train, calibration), test, calibration if is_fixed else None, is_fixed)
