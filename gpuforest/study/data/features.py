"""Some samples' features, and the work on them that all drugs share."""

from collections.abc import Callable, Hashable
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

Result = TypeVar("Result")

_ROWS_AT_ONCE = 16


class Features:
    """Some `rows` of a table of samples by genes. Taking a part copies nothing."""

    def __init__(self, table: np.ndarray, ids: pd.Index, genes: pd.Index, rows: np.ndarray | None = None) -> None:
        self.table, self.ids, self.genes, self.rows = table, ids, genes, rows
        self._shared: dict[Hashable, tuple[Hashable, Any]] = {}

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, ids: pd.Index | None = None, genes: pd.Index | None = None) -> Self:
        """A copy of all of `frame`, or of these rows and columns."""
        ids, genes = frame.index if ids is None else ids, frame.columns if genes is None else genes
        rows = np.arange(len(frame)) if ids is frame.index else frame.index.get_indexer(ids)
        return cls(_cells(frame.to_numpy(np.float64), rows, _positions(frame.columns, genes)), ids, genes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.table, self.ids, self.genes, self.rows)  # a cluster's workers redo the shared work

    def __len__(self) -> int:
        return len(self.ids)

    def part(self, rows: np.ndarray) -> "Features":
        """The samples at these positions."""
        if np.array_equal(rows, np.arange(len(self))):
            return Features(self.table, self.ids, self.genes, self.rows)
        return Features(self.table, self.ids[rows], self.genes, rows if self.rows is None else self.rows[rows])

    def values(self, genes: pd.Index | None = None) -> np.ndarray:
        """(samples, genes), which must not be changed."""
        if genes is None or genes.equals(self.genes):
            return self.table if self.rows is None else self.table[self.rows]
        columns = self.columns_of(genes)
        return self.table.take(columns, axis=1) if self.rows is None else _cells(self.table, self.rows, columns)

    def columns_of(self, genes: pd.Index) -> np.ndarray:
        # Many drugs in a row ask for the same thousands of genes. Holding `genes` stops its id from being reused.
        return self.shared("columns", id(genes), lambda: (genes, _positions(self.genes, genes)))[1]

    def gaps(self, genes: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the samples that lack any of `genes`, and which of them each lacks."""

        def find() -> tuple[np.ndarray, np.ndarray]:
            is_missing = np.isnan(self.values())
            return np.flatnonzero(has_gaps := is_missing.any(axis=1)), is_missing[has_gaps]

        rows, is_missing = self.shared("gaps", None, find)
        if len(rows):
            is_missing = is_missing[:, self.columns_of(genes)]
        return rows[kept := is_missing.any(axis=1)], is_missing[kept]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values(), self.ids, self.genes, copy=False)

    def shared(self, name: Hashable, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, which is kept until `name` is asked for with another `key`."""
        entry = self._shared.get(name)
        if entry is None or entry[0] != key:
            self._shared[name] = entry = key, compute()
        return entry[1]

    def forget_shared(self) -> None:
        self._shared = {}


def _cells(table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For many columns, whole rows are copied a few at a time, which is four times as fast as indexing each cell."""
    if 4 * len(columns) < table.shape[1]:
        return table[np.ix_(rows, columns)]
    cells = np.empty((len(rows), len(columns)), table.dtype)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        cells[start : start + _ROWS_AT_ONCE] = table[rows[start : start + _ROWS_AT_ONCE]].take(columns, axis=1)
    return cells


def _positions(known: pd.Index, genes: pd.Index) -> np.ndarray:
    positions = known.get_indexer(genes)
    if (positions < 0).any():
        raise KeyError(f"The features lack the gene {genes[positions.argmin()]!r}.")
    return positions
