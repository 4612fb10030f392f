"""What the figures share: colours that colour-blind readers can tell apart, and labels that stay text."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from gpuforest.report.words import RANKING_SCORES, SCORES, label_of

# Okabe and Ito's palette
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW = PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7"),
    *("#56b4e9", "#d55e00", "#f0e442"),
)
INK, GREY, PALE = "#222222", "#888888", "#d4d4d4"

CLASS_LOOKS = {"sensitive": (BLUE, "o"), "ambiguous": (GREY, "D"), "resistant": (ORANGE, "s")}
DIRECTION_COLOURS = {"sensitivity": BLUE, "resistance": ORANGE}
_LONGEST_LABEL = 24
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1, "zorder": 1}


def axes(ax: Axes | None, rows: int = 0, projection: str | None = None) -> Any:
    """`ax`, or else the axes of a new pyplot figure with room for so many named `rows`."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, height = pyplot.rcParams["figure.figsize"]
    size = width, max(height, 1.2 + 0.2 * rows)
    return pyplot.figure(figsize=size, layout="constrained").add_subplot(projection=projection)


def literal(name: object) -> str:
    """A label that shows a user's name as it is: no $mathematics$, and control characters spelled out."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(name)).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text  # a legend would hide "_name"


def shortened(name: object) -> str:
    text, kept = str(name), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: kept - 1]}\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"


def looks() -> Iterator[tuple[str, str]]:
    """Colours and markers for groups. The first 35 pairs differ."""
    return zip(cycle(PALETTE), cycle("os^Dv"))


def groups_with_looks(labels: Any, size: int) -> Iterator[tuple[Any, np.ndarray, str, str]]:
    """Each label, with its rows, colour and marker. Without labels, all rows are in a group named None."""
    labels = np.asarray([None] * size if labels is None else labels)
    for name, (colour, marker) in zip(dict.fromkeys(labels.tolist()), looks(), strict=False):
        yield name, np.flatnonzero(labels == name), colour, marker


def draw_fitted_line(ax: Axes, x: Any, y: Any) -> None:
    """Draw the least-squares line, if x varies."""
    ends = [x.min(), x.max()]
    if ends[0] < ends[1]:
        ax.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=INK, label="fitted")


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Label the y axis with one name for each row, from the top down."""
    labels = [literal(name) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def name_scores(axis: Any, *columns: str) -> None:
    """Title an axis that shows one score, and write shares as percentages."""
    axis.set_label_text(literal(label_of(columns[0])) if len(columns) == 1 else "")
    known = RANKING_SCORES | SCORES
    if all(name in known and known[name].form.endswith("%") for name in columns):
        axis.set_major_formatter(PercentFormatter(1))


def add_legend(ax: Axes, columns: int = 3) -> None:
    """Put the legend above the plot, where it hides nothing."""
    if ax.get_legend_handles_labels()[0]:
        tight: dict[str, Any] = {"handletextpad": 0.4, "columnspacing": 1, "handlelength": 1.4, "borderaxespad": 0.2}
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, frameon=False, fontsize="small", **tight)
