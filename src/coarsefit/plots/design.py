"""The charts behind the answer to a design question, one above another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.plots.canvas import COLOURS, GREY, canvas, label, legend, plain_ticks
from coarsefit.views.design.charts import Chart, Mark

_INK = "#222222"


def plot_design(charts: Sequence[Chart]) -> Figure:
    first = charts[0]
    figure, grid = canvas(7.5, 1.4 + 2.8 * len(charts), first.title, rows=len(charts))
    for axes, chart in zip(grid.flat, charts, strict=True):
        _draw(axes, chart)
        if chart is not first:
            axes.set_title(label(chart.title, 100), loc="left", fontsize=10, fontweight="bold")
    if len(first.lines) > 1:
        legend(figure, list(first.lines))
    return figure


def _draw(axes: Axes, chart: Chart) -> None:
    for colour, (x, y) in zip(COLOURS, chart.lines.values(), strict=False):
        axes.plot(x, y, color=colour, linewidth=1.6)
    if chart.target is not None:
        axes.axhline(chart.target, color=GREY, linestyle="--", linewidth=1.2)
    for mark in chart.marks:
        axes.plot(mark.x, mark.y, "o", color=_INK, markersize=7, zorder=3, clip_on=False)
    # Errors soar far from the best plan, and would flatten the part that matters.
    top = axes.get_ylim()[1]
    highest = max(mark.y for mark in chart.marks)
    if np.isfinite(highest) and highest > 0:
        top = min(top, 4 * max(highest, chart.target or 0))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=(0, top))
    plain_ticks(axes, "x", chart.log_x)
    plain_ticks(axes, "y", percent=chart.share)
    middle = np.mean([mark.x for mark in chart.marks])
    for mark in chart.marks:
        if mark.label:
            _annotate(axes, mark, leftward=bool(mark.x < middle), downward=mark.y > top / 2)


def _annotate(axes: Axes, mark: Mark, leftward: bool, downward: bool) -> None:
    """A label off the curve, with a line to its point."""
    axes.annotate(
        mark.label,
        (mark.x, mark.y),
        xytext=(-22 if leftward else 22, -45 if downward else 45),
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=9,
        arrowprops={"arrowstyle": "-", "color": GREY},
    )
