"""Telling replicates, whose mean is taken, from rows of different conditions."""

from collections.abc import Callable, Iterable

import pandas as pd

from gpuforest.io.files.grid import Grid
from gpuforest.io.frames import TableError, name_some, source_of
from gpuforest.io.matching.names import REPEAT_NAMES, first_named

_NEARLY_ALL = 0.9


def check_replicates(grid: Grid, keys: pd.DataFrame, columns: Iterable[str], advice: str) -> None:
    """Refuse a table whose repeated `keys` are told apart throughout by one of `columns`, such as a time or a dose.

    `keys` is indexed by line number.
    """
    cells = _find_condition(keys, columns, lambda names: grid.text_table(map(grid.names.index, names)))
    if cells is not None:
        raise TableError(
            f"{grid.source} has several rows for each {' and '.join(keys)}. They differ in the column {cells.name!r}, "
            f"which holds {name_some(cells.unique(), 3)}, so they are not averaged. {advice}. If they are "
            "replicates, name that column 'replicate'."
        )


def check_replicate_labels(labels: pd.DataFrame, keys: pd.Series, kind: str) -> None:
    """The same where one of `labels` tells them apart, which are the header's rows or the columns of text."""
    if (cells := _find_condition(keys.to_frame(kind), labels, labels.filter)) is not None:
        repeated, other = ("column", "header row") if labels.index.name == "column" else ("row", "column")
        raise TableError(
            f"{source_of(labels)} has several {repeated}s for each {kind}. They differ in a {other}, which holds "
            f"{name_some(cells.unique(), 3)}, so they are not averaged. Keep one {repeated} each. If they are "
            f"replicates, start that {other} with 'replicate'."
        )


def _find_condition(
    keys: pd.DataFrame, names: Iterable[str], read: Callable[[list[str]], pd.DataFrame]
) -> pd.Series | None:
    """A condition has few values, unlike a measurement."""
    repeats = keys[keys.duplicated(keep=False)]
    if 2 * len(repeats) < len(keys):
        return None
    groups = repeats.groupby(list(repeats), dropna=False).ngroup()
    names = [name for name in dict.fromkeys(names) if name and not first_named([name], REPEAT_NAMES)]
    for _, cells in read(names).loc[repeats.index].items() if names else ():
        if 2 * cells.nunique() <= len(cells) and (cells.groupby(groups).nunique() > 1).mean() > _NEARLY_ALL:
            return cells
    return None
