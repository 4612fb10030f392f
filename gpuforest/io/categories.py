"""Columns of text, such as a tissue, as one 0/1 feature for each value: `tissue=lung`."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from gpuforest.io.files.grid import Grid
from gpuforest.io.files.numbers import text_or_nan
from gpuforest.io.frames import name_some, note
from gpuforest.io.matching.names import find_name, without_slips

_MOST_LEVELS = 100


def category_columns(text: pd.DataFrame) -> list[str]:
    """The columns whose values are shared by many samples, unlike ids and remarks."""
    values = {name: text_or_nan(text[name]).dropna().map(without_slips) for name in text}
    return [name for name, cells in values.items() if 1 < cells.nunique() <= min(max(2, len(cells) / 2), _MOST_LEVELS)]


def indicators(grid: Grid, lines: pd.Index, columns: list[str], wanted: Collection[str] | None) -> pd.DataFrame:
    """A 0/1 feature for every value of `columns`, or else the `wanted` features. Values are matched ignoring case.

    A sample without a value is NaN throughout, and one with a value that is not wanted is 0.
    """
    levels: dict[str, dict[str, str]] = defaultdict(dict)  # by column: each feature's value
    for feature in sorted(key for key in wanted or () if "=" in key):
        name, _, value = feature.partition("=")
        if column := find_name(grid.names, name):
            levels[column][feature] = value
    names = columns if wanted is None else list(levels)
    text = grid.text_table(map(grid.names.index, names)).loc[lines] if names else pd.DataFrame(index=lines)
    features = {}
    for name in names:
        cells = text_or_nan(text[name])
        folded = cells.map(without_slips, na_action="ignore")
        if wanted is None:
            levels[name] = {f"{name}={value}": value for value in cells.dropna().groupby(folded).min()}
        for feature, value in levels[name].items():
            features[feature] = np.where(cells.isna(), np.nan, folded == without_slips(value))
    if names:
        note(grid.source, f"{len(features):,} features of 0 or 1 from the categories in {name_some(names)}")
    table = pd.DataFrame(features, lines)
    table.attrs["columns"] = names
    return table
