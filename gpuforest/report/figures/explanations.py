"""What moved a prediction, and how well samples fit their leaf-mates."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpuforest.report.figures.glossary import documented
from gpuforest.report.figures.style import (
    DIRECTION_COLOURS,
    GREY,
    GUIDE,
    INK,
    PALE,
    RED,
    add_legend,
    axes,
    draw_fitted_line,
    name_rows,
    shortened,
)
from gpuforest.study.data.classes import is_single_class

_SILHOUETTE = "silhouette (higher is a poorer fit)"


@documented
def plot_contributions(contributions: pd.DataFrame, *, count: int = 15, ax: Axes | None = None) -> Axes:
    """The first rows of an `Explanation`'s contributions, and the sum of the others.

    Parameters
    ----------
    contributions : pandas.DataFrame
        An `Explanation`'s `contributions`.
    count : int
        How many get a bar of their own.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_contributions
    >>> import pandas as pd
    >>> table = pd.DataFrame({"feature": ["BRAF"], "contribution": [-0.2], "towards": ["sensitive"]})
    >>> ax = plot_contributions(table)
    """
    moved = contributions[contributions["contribution"] != 0]
    top, others = moved[:count], moved["contribution"][count:]
    ax = axes(ax, len(top) + 1)
    for towards, colour in DIRECTION_COLOURS.items():
        if len(rows := np.flatnonzero(top["towards"] == towards)):
            ax.barh(rows, top["contribution"].iloc[rows], color=colour, label=f"towards {towards}")
    if len(others):
        ax.barh(len(top), others.sum(), color=GREY)
    name_rows(ax, [*map(shortened, top["feature"]), *[f"the other {len(others):,}"] * bool(len(others))])
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_xlabel("change in the prediction")
    ax.locator_params("x", nbins=6)
    add_legend(ax)
    return ax


@documented
def plot_silhouette(silhouette: float, training: pd.Series, *, ax: Axes | None = None) -> Axes:
    """One sample's silhouette among those of the training samples.

    Parameters
    ----------
    silhouette : float
        The sample's.
    training : pandas.Series
        Those of the training samples.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_silhouette
    >>> import pandas as pd
    >>> ax = plot_silhouette(0.3, pd.Series([-0.1, 0.0, 0.05, 0.1]))
    """
    ax = axes(ax)
    ax.hist(training.dropna(), 30, color=PALE, edgecolor="white", label="training samples")
    ax.axvline(silhouette, color=INK, linewidth=2, label="this sample")
    ax.set(xlabel=_SILHOUETTE, ylabel="samples")
    add_legend(ax)
    return ax


@documented
def plot_error_against_silhouette(predictions: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """One drug's rows of a study's `predictions`, by whether their set is a single class, with a fitted line.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_error_against_silhouette
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"truth": [0.1, 0.5, 0.9], "prediction": 0.4, "silhouette": [0.1, 0, 0.3]})
    >>> ax = plot_error_against_silhouette(rows.assign(set="sensitive"))
    """
    ax, rows = axes(ax), predictions.dropna(subset=["truth", "prediction", "silhouette"])
    x, y, is_sure = rows["silhouette"], (rows["truth"] - rows["prediction"]) ** 2, is_single_class(rows["set"])
    for label, shown, colour, marker in ("set of one class", is_sure, GREY, "o"), ("other set", ~is_sure, RED, "^"):
        ax.plot(x[shown], y[shown], marker, color=colour, alpha=0.75, markersize=4.5, markeredgewidth=0, label=label)
    draw_fitted_line(ax, x, y)
    ax.axvline(0, **GUIDE)
    ax.set(xlabel=_SILHOUETTE, ylabel="squared error")
    add_legend(ax)
    return ax
