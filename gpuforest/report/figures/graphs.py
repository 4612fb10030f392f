"""Forest graphs. Features stand on a ring, each on a line of its own side, so that no labels can collide."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from gpuforest.report.figures.glossary import documented
from gpuforest.report.figures.style import BLUE, GREY, INK, ORANGE, PALE, add_legend, axes, literal, shortened

if TYPE_CHECKING:
    import networkx as nx

_WIDEST, _DEEPEST_LEVEL = 4.5, 5

Edge = tuple[Any, Any, float, dict[str, Any]]  # source, target, strength, and the look of its line


@documented
def plot_forest_graph(graph: "nx.Graph", *, max_edges: int = 25, ax: Axes | None = None) -> Axes:
    """The edges with the largest counts, as wide as those, between features coloured by their rounded level.

    Of `explain.difference_graph`, which has no counts, the edges nearest the root are drawn.

    Parameters
    ----------
    graph : networkx.Graph or networkx.DiGraph
        From `explain.forest_graph` or `explain.difference_graph`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_forest_graph
    >>> from gpuforest import RandomForestRegressor, explain
    >>> forest = RandomForestRegressor(bootstrap=False).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6])
    >>> ax = plot_forest_graph(explain.forest_graph(forest))
    """
    ax, levels = axes(ax), dict(graph.nodes(data="level"))
    ranked = sorted(
        graph.edges(data="count", default=1), key=lambda edge: (-edge[2], levels[edge[0]] + levels[edge[1]])
    )
    edges: list[Edge] = [(source, target, count, {"color": GREY}) for source, target, count in ranked[:max_edges]]
    places = _draw_edges(ax, edges, graph.is_directed())
    rounded = {name: min(round(levels[name]), _DEEPEST_LEVEL) for name in places}
    for level in sorted(set(rounded.values())):
        label = f"level {level}{'+' * (level == _DEEPEST_LEVEL)}"
        level_places = [places[name] for name in places if rounded[name] == level]
        _draw_nodes(ax, level_places, colormaps["viridis"](level / _DEEPEST_LEVEL), label)
    add_legend(ax, _DEEPEST_LEVEL + 1)
    if edges and graph.is_directed():
        ax.set_xlabel(f"{len(edges)} of {len(ranked):,} edges, taken {edges[-1][2]:,.5g} to {edges[0][2]:,.5g} times")
    return ax


@documented
def plot_difference_graph(
    edges: pd.DataFrame,
    groups: Sequence[str] = ("sensitive", "resistant"),
    *,
    max_edges: int = 24,
    ax: Axes | None = None,
) -> Axes:
    """The edges that each of two groups takes most in excess of the other, as wide as that excess.

    Parameters
    ----------
    edges : pandas.DataFrame
        With the columns `source`, `target` and `groups`: one drug's rows of `Study.edges`, or `explain.edge_test`.
    groups : sequence of two str
        The columns that hold the two groups' mean counts.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuforest.report.figures import plot_difference_graph
    >>> import pandas as pd
    >>> edges = pd.DataFrame({"source": ["BRAF"], "target": ["KRAS"], "sensitive": [9], "resistant": [2]})
    >>> ax = plot_difference_graph(edges)
    """
    ax, drawn = axes(ax), []
    looks: list[dict[str, Any]] = [{"color": BLUE}, {"color": ORANGE, "linestyle": (0, (3, 0.8))}]
    for group, other, look in zip(groups, groups[::-1], looks, strict=True):
        strongest = edges.assign(excess=(edges[group] - edges[other]).astype(float)).nlargest(max_edges // 2, "excess")
        drawn += [(row.source, row.target, row.excess, look) for row in strongest.itertuples() if row.excess > 0]
        ax.plot([], [], linewidth=2, label=f"more in {literal(group)}", **look)
    _draw_nodes(ax, _draw_edges(ax, drawn, True).values(), PALE)
    add_legend(ax)
    if excess := [edge[2] for edge in drawn]:
        ax.set_xlabel(f"{min(excess):.3g} to {max(excess):.3g} more steps per sample")
    return ax


def _draw_edges(ax: Axes, edges: list[Edge], is_directed: bool) -> dict[Any, Any]:
    """Draw the edges, label their nodes, and return the nodes' places."""
    strengths = np.array([edge[2] for edge in edges], float)
    places = _ring([edge[:2] for edge in edges], strengths / strengths.max(initial=0))
    for source, target, strength, look in edges:
        width = 0.5 + (_WIDEST - 0.5) * strength / max(strengths) if np.ptp(strengths) else 1.5
        start, end = places[source], places[target]
        if source == target:
            ax.scatter(
                start[0], start[1], 260, facecolor="none", edgecolor=look["color"], linewidth=min(width, 3), zorder=2
            )
            continue
        # Bent towards the middle, and more so in one direction, so that a pair's two edges stay apart.
        inwards = np.sign(start[1] * end[0] - start[0] * end[1]) or 1
        bend = inwards * (0.6 / (1 + 2 * np.hypot(*(end - start)))) + 0.07
        shape: dict[str, Any] = {"arrowstyle": "-|>" if is_directed else "-", "connectionstyle": f"arc3,rad={bend}"}
        shape |= {"mutation_scale": 7 + width, "shrinkA": 6, "shrinkB": 7, "linewidth": width}
        patch = FancyArrowPatch(start, end, alpha=0.8, capstyle="butt", joinstyle="miter", **shape, **look)
        ax.add_artist(patch).set_in_layout(False)
    for name, place in places.items():
        offset, side = (12, "left") if place[0] > 0 else (-12, "right")
        ax.annotate(literal(shortened(name)), place, (offset, 0), textcoords="offset points", ha=side, va="center")
    if not edges:
        ax.text(0, 0, "There are no edges to draw.", ha="center")
    ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[], frame_on=False)
    return places


def _draw_nodes(ax: Axes, places: Iterable[np.ndarray], colour: Any, label: str | None = None) -> None:
    x, y = np.reshape(list(places), (-1, 2)).T
    ax.plot(x, y, "o", color=colour, markersize=9, markeredgecolor=INK, markeredgewidth=0.6, label=label, zorder=3)


def _ring(pairs: list[tuple[Any, Any]], weights: np.ndarray) -> dict[Any, Any]:
    """Swap places as long as that leaves fewer edges crossing, or fewer wide ones squeezed along the rim."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    ends = np.array([[names.index(name) for name in pair] for pair in pairs], int).reshape(-1, 2)

    def clutter(order: np.ndarray) -> float:
        low, high = np.sort(order[ends]).T
        crossings = np.sum((low[:, None] < low) & (low < high[:, None]) & (high[:, None] < high))
        return crossings + 12 * weights**2 @ (1 / np.minimum(high - low, len(names) - high + low).clip(1))

    order = np.arange(len(names))
    least, before = clutter(order), None
    while least != before:
        before = least
        for first, second in combinations(range(len(names)), 2):
            swapped = order.copy()
            swapped[[first, second]] = order[[second, first]]
            if (cost := clutter(swapped)) < least:
                order, least = swapped, cost
    per_side = max(1, -(-len(names) // 2))
    sides = np.where(order < per_side, 1, -1)
    y = sides * (1 - (2 * (order % per_side) + 1) / per_side)
    return dict(zip(names, np.c_[sides * np.sqrt(1 - 0.9 * y**2), y], strict=True))
