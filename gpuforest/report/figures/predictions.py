"""Figures of predictions, from rows of a study's `predictions` or `rankings`."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from gpuforest.report.figures import style
from gpuforest.report.figures.glossary import documented
from gpuforest.report.figures.style import (
    CLASS_LOOKS,
    GUIDE,
    INK,
    add_legend,
    axes,
    draw_fitted_line,
    literal,
    looks,
    name_rows,
)

_OUTCOME_LOOKS = {"TP": (style.BLUE, "o"), "FN": (style.SKY, "v"), "TN": (style.ORANGE, "s"), "FP": (style.RED, "^")}
_SET_COLOURS = {
    "sensitive": style.BLUE,
    "ambiguous|sensitive": style.SKY,
    "ambiguous": style.GREY,
    "resistant|sensitive": style.PALE,
    "resistant|ambiguous|sensitive": style.PINK,
    "resistant|ambiguous": style.YELLOW,
    "resistant": style.ORANGE,
    "empty": INK,
}


@documented
def plot_predicted_against_actual(
    predictions: pd.DataFrame,
    *,
    by: Literal["class", "outcome"] = "class",
    thresholds: Iterable[float] = (),
    ax: Axes | None = None,
) -> Axes:
    """One drug's samples, by true class or as TP, FN, TN and FP, with a fitted line and each group's mean.

    Parameters
    ----------
    by : {"class", "outcome"}
        Whether to group by the true class, or as TP, FN, TN and FP.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_predicted_against_actual
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"truth": [0.1, 0.4, 0.9], "prediction": [0.3, 0.6, 0.8]})
    >>> rows["true_class"], rows["class"] = ["sensitive", "sensitive", "resistant"], "resistant"
    >>> ax = plot_predicted_against_actual(rows, thresholds=[0.5])
    """
    ax, rows = axes(ax), predictions.dropna(subset=["truth", "prediction"])
    is_called, is_sensitive = rows["class"] == "sensitive", rows["true_class"] == "sensitive"
    outcomes = np.array(["TN", "FP", "FN", "TP"])[2 * is_sensitive + is_called]
    groups, group_looks = {"class": (rows["true_class"], CLASS_LOOKS), "outcome": (outcomes, _OUTCOME_LOOKS)}[by]
    for name, (colour, marker) in group_looks.items():
        if len(points := rows.loc[groups == name, ["truth", "prediction"]]):
            ax.plot(*points.to_numpy().T, marker, color=colour, alpha=0.6, markersize=4, markeredgewidth=0, label=name)
    means = rows.groupby(groups)[["truth", "prediction"]].mean()
    ax.plot(*means.to_numpy().T, "X", color=INK, markeredgecolor="white", markersize=10, label="group mean")
    ends = rows["truth"].agg(["min", "max"]).to_numpy()
    ax.plot(ends, ends, label="perfect", **GUIDE)
    draw_fitted_line(ax, rows["truth"], rows["prediction"])
    for threshold in thresholds:
        ax.axvline(threshold, **GUIDE | {"linestyle": ":"})
        ax.axhline(threshold, **GUIDE | {"linestyle": ":"})
    ax.set(xlabel="measured", ylabel="predicted")
    add_legend(ax, 4)
    return ax


@documented
def plot_error_against_actual(predictions: pd.DataFrame, *, bandwidth: float = 0.08, ax: Axes | None = None) -> Axes:
    """Each method's absolute errors on one drug, smoothed by a Gaussian of `bandwidth` times the responses' range.

    Parameters
    ----------
    bandwidth : float
        As a share of the range of the responses.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_error_against_actual
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"method": "auto", "truth": [0.1, 0.5, 0.9], "prediction": [0.3, 0.5, 0.8]})
    >>> ax = plot_error_against_actual(rows)
    """
    ax, rows = axes(ax), predictions.dropna(subset=["truth", "prediction"])
    for (method, group), (colour, marker) in zip(rows.groupby("method", sort=False), looks(), strict=False):
        truth, errors = group["truth"].to_numpy(), (group["truth"] - group["prediction"]).abs().to_numpy()
        grid = np.linspace(truth.min(), truth.max(), 101)
        squares = ((grid[:, None] - truth) / (bandwidth * (np.ptp(truth) or 1))) ** 2
        weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        ax.plot(truth, errors, marker, color=colour, alpha=0.25, markersize=3, markeredgewidth=0)
        smooth = weights @ errors / weights.sum(axis=1)
        ax.plot(grid, smooth, color=colour, marker=marker, markevery=20, markersize=4, label=literal(method))
    ax.set(xlabel="measured", ylabel="absolute error")
    add_legend(ax)
    return ax


@documented
def plot_class_shares(
    predictions: pd.DataFrame, of: Literal["class", "set"] = "class", *, by: str | None = "drug", ax: Axes | None = None
) -> Axes:
    """The calls or sets that the samples of each true class got, for each group of `by`, or for all together.

    Parameters
    ----------
    of : {"class", "set"}
        Whether to show the calls or the sets.
    by : str or None
        The column that groups the samples.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_class_shares
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"true_class": "sensitive", "class": ["sensitive", "resistant"]})
    >>> ax = plot_class_shares(rows, by=None)
    """
    keys = [by, "true_class"] if by else ["true_class"]
    counts = predictions.groupby([*keys, of]).size().unstack(fill_value=0)
    ax = axes(ax, len(counts))
    sizes, start = counts.sum(axis=1), np.zeros(len(counts))
    for name in filter(counts.__contains__, _SET_COLOURS):
        shares = (counts[name] / sizes).to_numpy()
        ax.barh(range(len(counts)), shares, left=start, color=_SET_COLOURS[name], label=name.replace("|", " or "))
        start = start + shares
    name_rows(ax, [f"{': '.join(np.atleast_1d(key))} ({size:,})" for key, size in sizes.items()])
    ax.set(xlim=(0, 1), xlabel="share of the true class")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    add_legend(ax, 2 if counts.shape[1] > 3 else 3)
    return ax


@documented
def plot_ranked_drugs(ranking: pd.DataFrame, *, thresholds: Iterable[float] = (), ax: Axes | None = None) -> Axes:
    """One sample's drugs in the order given: intervals coloured by set, predictions by call, and any `truth`.

    Parameters
    ----------
    ranking : pandas.DataFrame
        One sample's rows of `prioritize`, or of a study's `rankings`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_ranked_drugs
    >>> import pandas as pd
    >>> ranking = pd.DataFrame({"drug": ["A", "B"], "prediction": [0.2, 0.3], "lower": 0.0, "upper": 0.45})
    >>> ranking["class"] = ranking["set"] = "sensitive"
    >>> ax = plot_ranked_drugs(ranking, thresholds=[0.5])
    """
    ax, rows = axes(ax, len(ranking)), ranking.dropna(subset="prediction").reset_index(drop=True)
    values = rows.filter(["prediction", "lower", "upper", "truth"]).replace([-np.inf, np.inf], np.nan)
    ends = rows[["lower", "upper"]].clip(values.min(axis=None), values.max(axis=None))  # an interval may be infinite
    for name, colour in _SET_COLOURS.items():
        if len(drugs := ends[rows["set"] == name]):
            label = f"set: {name.replace('|', ' or ')}"
            ax.hlines(drugs.index, drugs["lower"], drugs["upper"], colors=colour, linewidth=3, label=label)
    for name, (colour, marker) in CLASS_LOOKS.items():
        if len(drugs := rows.loc[rows["class"] == name, "prediction"]):
            ax.plot(drugs, drugs.index, marker, color=colour, markeredgecolor="white", label=f"called {name}")
    if "truth" in rows:
        ax.plot(rows["truth"], rows.index, "x", color=INK, label="measured")
    for threshold in thresholds:
        ax.axvline(threshold, **GUIDE)
    name_rows(ax, rows["drug"])
    ax.set_xlabel("response")
    add_legend(ax, 2)
    return ax
