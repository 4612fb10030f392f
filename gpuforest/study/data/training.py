"""What one model learns from: its rows of the screen, and their folds."""

import hashlib
import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.study.data.classes import ClassBalance
from gpuforest.study.data.features import Features
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.splits import FOLDS


@dataclass(frozen=True, eq=False)
class Training:
    """Rows are positions in `features`. Responses and thresholds are signed, and NaN is not measured.

    The model may read the features of `usable` rows, but the responses of `rows` only. Drugs with the same `usable`
    rows have the same folds, and can share work.
    """

    screen: Screen
    features: Features  # those of the screen, unless they are shuffled
    patients: np.ndarray  # of each row of `features`, numbered at random
    seed: int
    drugs: tuple[str, ...]
    thresholds: np.ndarray  # (drugs, 1 or 2), rising
    usable: np.ndarray
    held_out: np.ndarray  # the usable rows in the folds that this model leaves out
    rows: np.ndarray
    response_rows: np.ndarray  # the rows that give the responses: the same, unless they are shuffled
    responses: np.ndarray  # (rows, drugs)

    @property
    def is_whole(self) -> bool:
        return not len(self.held_out)

    @property
    def remaining(self) -> np.ndarray:
        return np.setdiff1d(self.usable, self.held_out, assume_unique=True)

    def folds(self) -> list[tuple[Self, Self]]:
        """For each fold, the rest and the fold itself. A patient's rows share a fold. One patient gives none."""
        remaining, pairs = self.remaining, []
        numbers = np.unique(self.patients[remaining], return_inverse=True)[1] % FOLDS
        fold_of_row = numbers[np.searchsorted(remaining, self.rows)]
        for number in np.unique(fold_of_row) if np.ptp(fold_of_row) else ():
            held_out = np.union1d(self.held_out, remaining[numbers == number])
            pairs.append((self._part(fold_of_row != number, held_out), self._part(fold_of_row == number, held_out)))
        return pairs

    def _part(self, kept: np.ndarray, held_out: np.ndarray) -> Self:
        rows, response_rows, responses = self.rows[kept], self.response_rows[kept], self.responses[kept]
        return replace(self, held_out=held_out, rows=rows, response_rows=response_rows, responses=responses)

    def table(self, columns: np.ndarray) -> np.ndarray:
        return self.features.table[np.ix_(self.rows, columns)]

    def classes(self, position: int = 0) -> np.ndarray:
        return level_of(self.responses[:, position], self.thresholds[position])

    def measured(self, position: int) -> np.ndarray:
        return ~np.isnan(self.responses[:, position])

    def balance(self) -> ClassBalance:
        """The sizes of the classes, over all the drugs together."""
        classes = [self.classes(position)[self.measured(position)] for position in range(len(self.drugs))]
        return ClassBalance.of(np.concatenate(classes), self.thresholds.shape[1] + 1)

    def random(self) -> np.random.Generator:
        """A generator for these drugs alone. Drugs are alike, so the luck of a shared shuffle would not average out."""
        return np.random.default_rng([self.seed, zlib.crc32(ascii(self.drugs).encode())])

    def private_random_state(self) -> np.random.RandomState:
        """For the trees. It follows from the seed and the order of the responses, which no model file holds.

        Whoever knew the rows that each tree drew could solve the leaves for the responses.
        """
        order = np.argsort(self.responses, axis=0, kind="stable").astype("<i8")
        return np.random.RandomState([self.seed, *np.frombuffer(hashlib.sha256(order.tobytes()).digest(), "<u4")])

    def with_shuffled_responses(self) -> Self:
        order = self.random().permutation(len(self.rows))
        return replace(self, response_rows=self.response_rows[order], responses=self.responses[order])

    def with_shuffled_genes(self) -> Self:
        table = self.features.table.copy()
        table[self.rows] = self.random().permuted(table[self.rows], axis=0)
        return replace(self, features=Features(table, self.features.ids, self.features.genes))
