"""The chart of the reference workloads."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.operations import FIT, PREDICT
from benchmarks.report import duration
from benchmarks.results import Result

_OURS, _PEER = "#0072B2", "#B4B4B4"  # these differ in lightness too, and every bar is named


def draw(results: list[Result], subtitle: str, path: Path) -> None:
    cases = list(dict.fromkeys(row.case for row in results))
    labels = list(dict.fromkeys(row.contender for row in results))
    figure = Figure(figsize=(2.5 + 2.1 * len(cases), 1.5 + 0.62 * len(labels)), layout="constrained")
    figure.get_layout_engine().set(hspace=0.1)
    figure.suptitle(f"Time on the reference workloads; shorter is better\n{subtitle}", fontsize=11)
    grid = figure.subplots(2, len(cases), sharey=True, squeeze=False)
    for operation, panels in zip((FIT.name, PREDICT.name), grid, strict=True):
        for case, axes in zip(cases, panels, strict=True):
            rows = [row for row in results if (row.case, row.operation) == (case, operation) and row.has_time]
            axes.set_title(f"{case}: {operation}", loc="left", fontsize=10, fontweight="bold")
            _draw_bars(axes, rows, labels)
    figure.savefig(path, dpi=150)


def _draw_bars(axes: Axes, rows: list[Result], labels: list[str]) -> None:
    bars = axes.barh(
        [labels.index(row.contender) for row in rows],
        [row.seconds for row in rows],
        color=[_OURS if row.is_ours else _PEER for row in rows],
        height=0.68,
    )
    axes.bar_label(bars, [duration(row.seconds, row.timed_out) for row in rows], padding=3, fontsize=9)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xticks=[], ylim=(len(labels) - 0.5, -0.5))
    axes.margins(x=0.4)  # room for the longest bar's label
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
