"""Figures of a screen's inputs: its responses, genes and drugs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpuforest.report.figures.glossary import documented
from gpuforest.report.figures.style import (
    CLASS_LOOKS,
    DIRECTION_COLOURS,
    GREY,
    INK,
    add_legend,
    axes,
    groups_with_looks,
    literal,
    name_rows,
)
from gpuforest.study.data.classes import class_names

_BINS = 50


@documented
def plot_thresholds(
    responses: Any, thresholds: Iterable[float], *, high_is_sensitive: bool = False, ax: Axes | None = None
) -> Axes:
    """A histogram of all the responses, coloured by the classes that one or two thresholds make.

    Parameters
    ----------
    responses : array-like of any shape
        A table is pooled, and NaN is left out.
    high_is_sensitive : bool
        Whether high responses are the sensitive ones.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_thresholds
    >>> ax = plot_thresholds([0.1, 0.2, 0.7, 0.8, 0.9], [0.5])
    """
    ax, values, thresholds = axes(ax), np.asarray(responses, float).ravel(), sorted(thresholds)
    values = values[~np.isnan(values)]
    levels = np.searchsorted(thresholds, values, "left" if high_is_sensitive else "right")  # a tie is less sensitive
    names = class_names(len(thresholds) + 1)[:: 1 if high_is_sensitive else -1]
    parts, colours = [values[levels == level] for level in range(len(names))], [CLASS_LOOKS[name][0] for name in names]
    ax.hist(parts, _BINS, stacked=True, color=colours, label=list(names))
    for threshold in thresholds:
        ax.axvline(threshold, color=INK, linestyle="--", linewidth=1, label=f"{threshold:.3g}")
    ax.set(xlabel="response", ylabel="count")
    add_legend(ax, 5)
    return ax


@documented
def plot_importances(genes: pd.DataFrame | pd.Series, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """The most important genes.

    Parameters
    ----------
    genes : pandas.DataFrame or pandas.Series
        One model's rows of a study's `genes`, or importances by name.
    top : int
        How many genes to show.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_importances
    >>> import pandas as pd
    >>> ax = plot_importances(pd.Series({"BRAF": 0.6, "KRAS": 0.3, "TP53": 0.1}))
    """
    ax = axes(ax, min(top, len(genes)))
    table = genes.rename_axis("gene").reset_index(name="importance") if isinstance(genes, pd.Series) else genes
    table = table.reindex(columns=["gene", "importance", "direction"]).nlargest(top, "importance").reset_index()
    for direction, bars in table.groupby(table["direction"].astype(object).fillna("")):
        label = f"higher with {direction}" if direction else None
        ax.barh(bars.index, bars["importance"], color=DIRECTION_COLOURS.get(direction, GREY), label=label)
    name_rows(ax, table["gene"])
    ax.set_xlabel("importance")
    add_legend(ax)
    return ax


@documented
def plot_drug_space(features: pd.DataFrame, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """Drugs by name in the space of three features, coloured by their `labels`. `ax` needs projection="3d".

    Parameters
    ----------
    features : pandas.DataFrame of shape (n_drugs, 3)
        Indexed by drug.
    labels : array-like of shape (n_drugs,) or None
        Each drug's group.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_drug_space
    >>> import pandas as pd
    >>> ax = plot_drug_space(pd.DataFrame([[1, 2, 3], [2, 0, 1]], ["A", "B"], ["x", "y", "z"]))
    """
    if features.shape[1] != 3:
        raise ValueError(f"features needs three columns, but has {features.shape[1]}.")
    space = axes(ax, projection="3d")
    if space.name != "3d":
        raise ValueError("ax must be three-dimensional: make it with add_subplot(projection='3d').")
    points = features.to_numpy(float)
    for name, rows, colour, marker in groups_with_looks(labels, len(points)):
        space.plot(*points[rows].T, marker, color=colour, label=None if name is None else literal(name))
    for drug, point in zip(features.index, points, strict=True):
        space.text(*point, f"  {literal(drug)}", fontsize="x-small")
    space.set(**{f"{axis}label": literal(name) for axis, name in zip("xyz", features.columns, strict=True)})
    space.locator_params(nbins=4)
    space.set_box_aspect(None, zoom=0.85)  # room for the last label
    add_legend(space, 5)
    return space
