"""The chart behind the answer to a design question."""

import numpy as np
from matplotlib.figure import Figure

from coarsefit.plots.canvas import COLOURS, GREY, canvas, legend, plain_ticks
from coarsefit.views.design import Chart


def plot_design(chart: Chart) -> Figure:
    title = f"{chart.y_label[0].upper()}{chart.y_label[1:]} by {chart.x_label} (dots: the answer"
    figure, ((axes,),) = canvas(
        7.5, 4.2, title + ("; dashes: the target" if chart.target is not None else "") + ")"
    )
    for colour, (x, y) in zip(COLOURS, chart.lines.values(), strict=False):
        axes.plot(x, y, color=colour, linewidth=1.6)
    if chart.target is not None:
        axes.axhline(chart.target, color=GREY, linestyle="--", linewidth=1.2)
    across, height = np.atleast_1d(chart.chosen[0]), chart.chosen[1]
    axes.plot(across, np.full(len(across), height), "o:", color="#222222", markersize=7, zorder=3)
    # Errors soar far from the best plan, and would flatten the part that matters.
    top = axes.get_ylim()[1]
    if np.isfinite(chart.chosen[1]) and chart.chosen[1] > 0:
        top = min(top, 4 * max(chart.chosen[1], chart.target or 0))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=(0, top))
    plain_ticks(axes, "x", chart.log_x)
    plain_ticks(axes, "y", percent=chart.share)
    if len(chart.lines) > 1:
        legend(figure, list(chart.lines))
    return figure
