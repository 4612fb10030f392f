"""Figures of dose-response curves. Curves are (curves, doses), with NaN at a dose that was not measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import expit

from gpuforest.pharma import CurveFeatures
from gpuforest.report.figures.glossary import documented
from gpuforest.report.figures.style import BLUE, GUIDE, INK, RED, add_legend, axes, groups_with_looks, literal

_SMOOTH = 200  # points on a drawn curve
_BELL_WIDTH = 0.8  # of the gap between doses


@documented
def plot_dose_response(curve: Mapping[str, Any], points: pd.DataFrame | None = None, *, ax: Axes | None = None) -> Axes:
    """A fitted curve, with its CMax if it has one. It is dashed where it is extrapolated.

    Parameters
    ----------
    curve : mapping or pandas.Series
        A row of `gpuforest.pharma.fit_curves`.
    points : pandas.DataFrame or None
        Its wells, with the columns `dose` and `viability`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_dose_response
    >>> ax = plot_dose_response({"ln_ic50": 0, "width": 1, "min_dose": 0.01, "max_dose": 10, "cmax": 2})
    """
    ax, low, high, cmax = axes(ax), curve["min_dose"], curve["max_dose"], curve.get("cmax", np.nan)

    def viability(doses: Any) -> Any:
        return expit((curve["ln_ic50"] - np.log(doses)) / curve["width"])

    doses = np.geomspace(low, high, _SMOOTH)
    ax.plot(doses, viability(doses), color=BLUE, label="fitted")
    if points is not None:
        ax.plot(points["dose"], points["viability"], "o", color=INK, alpha=0.6, markersize=4, label="measured")
    if cmax < low or cmax > high:
        beyond = np.geomspace(np.clip(cmax, low, high), cmax, _SMOOTH)
        ax.plot(beyond, viability(beyond), "--", color=BLUE, label="extrapolated")
    if not np.isnan(cmax):
        ax.axvline(cmax, **GUIDE)
        ax.plot(cmax, viability(cmax), "D", color=RED, label=f"{viability(cmax):.2f} at CMax")
    ax.set(xscale="log", xlabel="dose", ylabel="viability")
    ax.set_ylim(min(ax.get_ylim()[0], -0.03), max(ax.get_ylim()[1], 1.03))
    add_legend(ax, 4)
    return ax


@documented
def plot_predicted_curve(curve: pd.DataFrame, ic50: float = np.nan, *, ax: Axes | None = None) -> Axes:
    """One sample's predicted curve in its band.

    Parameters
    ----------
    curve : pandas.DataFrame
        One sample's and drug's rows of `gpuforest.study.predict_curves`.
    ic50 : float
        A dose to mark.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_predicted_curve
    >>> import pandas as pd
    >>> curve = pd.DataFrame({"dose": [0.1, 10], "prediction": [0.9, 0.1], "lower": [0.7, 0], "upper": [1, 0.4]})
    >>> ax = plot_predicted_curve(curve, ic50=1)
    """
    ax = axes(ax)
    ax.plot(curve["dose"], curve["prediction"], "o-", color=BLUE, markersize=4, label="predicted")
    if curve["lower"].notna().any():
        ax.fill_between(curve["dose"], curve["lower"], curve["upper"], color=BLUE, alpha=0.2, lw=0, label="band")
    if not np.isnan(ic50):
        ax.axvline(ic50, label=f"IC50 {ic50:.3g}", **GUIDE)
    ax.set(xscale="log", xlabel="dose", ylabel="response")
    add_legend(ax, 3)
    return ax


@documented
def plot_curves(doses: Any, curves: Any, labels: Any = None, *, predicted: Any = None, ax: Axes | None = None) -> Axes:
    """A family of curves, coloured by their `labels`. Any `predicted` curves are dashed, in the same colours.

    Parameters
    ----------
    labels : array-like of shape (n_curves,) or None
        Each curve's group.
    predicted : array-like of shape (n_curves, n_doses) or None
        The prediction of each curve.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_curves
    >>> ax = plot_curves([0.1, 1, 10], [[1, 0.5, 0], [1, 1, 0.8]], ["skin", "lung"])
    """
    ax, doses, curves = axes(ax), np.asarray(doses, float), np.atleast_2d(np.asarray(curves, float))
    for name, rows, colour, marker in groups_with_looks(labels, len(curves)):
        look = {"color": colour, "marker": marker, "markersize": 3, "markevery": max(len(doses) // 10, 1)}
        for row in rows:
            label = literal(name) if name is not None and row == rows[0] else None
            measured = ~np.isnan(curves[row])
            ax.plot(doses[measured], curves[row, measured], linewidth=1, alpha=0.8, label=label, **look)
        if predicted is not None:
            ax.plot(doses, np.atleast_2d(predicted)[rows].T, "--", color=colour, linewidth=2)
    if predicted is not None:
        ax.plot([], [], "--", color=INK, label="predicted")
    ax.set(xscale="log", xlabel="dose", ylabel="response")
    add_legend(ax, 5)
    return ax


@documented
def plot_cubic_fit(doses: Any, curve: Any, percents: Sequence[int] = (25, 50, 75), *, ax: Axes | None = None) -> Axes:
    """One curve's points, its cubic in log dose, and the IC points that `CurveFeatures` reads from that.

    Parameters
    ----------
    curve : array-like of shape (n_doses,)
        The level at each dose.
    percents : sequence of int
        The IC points to mark.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_cubic_fit
    >>> ax = plot_cubic_fit([0.01, 0.1, 1, 10, 100], [1, 0.9, 0.6, 0.2, 0.1])
    """
    ax, doses, curve = axes(ax), np.asarray(doses, float), np.asarray(curve, float)
    crossings = CurveFeatures(doses, [f"ic{percent}" for percent in percents]).fit_transform(curve[None])[0]
    doses, curve = doses[~np.isnan(curve)], curve[~np.isnan(curve)]
    cubic = np.polynomial.Polynomial.fit(np.log(doses), curve, min(3, len(doses) - 1))
    grid = np.geomspace(doses[0], doses[-1], _SMOOTH)
    ax.plot(doses, curve, "o", color=INK, markersize=4, label="measured")
    ax.plot(grid, cubic(np.log(grid)), color=BLUE, label="cubic")
    ax.plot(crossings, cubic(np.log(crossings)), "D", color=RED, label="IC points")
    for percent, dose in zip(percents, crossings, strict=True):
        ax.annotate(f"IC{percent}", (dose, cubic(np.log(dose))), (7, 4), textcoords="offset points")
    ax.set(xscale="log", xlabel="dose", ylabel="level")
    add_legend(ax)
    return ax


@documented
def plot_leaf_densities(doses: Any, curves: Any, leaves: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each leaf's mean curve, and at each dose the Gaussian of its responses, on its side and with a fixed height.

    Parameters
    ----------
    leaves : array-like of shape (n_curves,) or None
        Each curve's leaf, such as a column of `forest.apply`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_leaf_densities
    >>> ax = plot_leaf_densities([0.1, 1, 10], [[1, 0.5, 0], [0.9, 0.7, 0.2]])
    """
    ax, doses, curves = axes(ax), np.asarray(doses, float), pd.DataFrame(np.asarray(curves, float))
    steps = np.linspace(-3, 3, 61)
    bell = np.exp(_BELL_WIDTH * min(np.diff(np.log(doses)), default=1) * np.exp(-(steps**2) / 2))
    for name, rows, colour, marker in groups_with_looks(leaves, len(curves)):
        means, deviations = curves.iloc[rows].mean(), curves.iloc[rows].std(ddof=0)
        label = None if name is None else literal(f"leaf {name}")
        ax.plot(doses, means, color=colour, marker=marker, markersize=4, label=label)
        for dose, mean, deviation in zip(doses, means, deviations, strict=True):
            ax.fill_betweenx(mean + deviation * steps, dose, dose * bell, color=colour, alpha=0.35, linewidth=0)
    ax.set(xscale="log", xlabel="dose", ylabel="response")
    add_legend(ax, 5)
    return ax
