"""The latest season over the mean and the range of the earlier ones."""

import numpy as np
from matplotlib.figure import Figure

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.plots.canvas import COLOURS, GREY, action_line, caption, plain_ticks
from coarsefit.plots.intervals import Span, draw_intervals, estimates_to_draw, key_to_marks, span_of
from coarsefit.plots.timelines import (
    panel_grid,
    series_names,
    shared_spans,
    time_ticks,
)
from coarsefit.tables.periods import positions
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers, quantities, seasons


def plot_seasons(table: ResultTable) -> Figure:
    settings = table.settings
    key = table.groups.keys[settings["period"]]
    at = positions(key)[key.index]
    series, parent = table.groups.without(settings["period"])
    if series.count > limits.PANELS:
        raise InputError(
            f"This plot would have {series.count:,} panels, past the limit of {limits.PANELS}.",
            option="plot",
        )
    values = estimates_to_draw(table)
    earlier = np.array([table.columns[f"earlier_{each}"] for each in ("mean", "min", "max")])
    members = [np.flatnonzero((parent == each) & ~np.isnan(at)) for each in range(series.count)]
    level = settings.get("action_level")
    # The whole band is shown, and so is every estimate of this season.
    tops = np.fmax(earlier[2], np.where(np.isinf(values[0]), values[1], 1.1 * values[0]))
    spans = [
        Span(0, np.nanmax(np.r_[span_of(values[:, rows]).end, tops[rows]])) for rows in members
    ]
    # The comparison is of the estimates, which a few wide intervals must not flatten.
    highest = np.nanmax(np.r_[tops, level or 0])
    spans = [Span(0, min(span.end, 1.7 * highest or np.inf)) for span in spans]
    spans, scale_note = shared_spans(spans, level)
    names = series_names(series, np.arange(series.count))
    name = quantities.axis_name(table)
    figure, panels = panel_grid(seasons.title(table), name, names, shares_scale=not scale_note)
    for axes, rows, span in zip(panels, members, spans, strict=True):
        mean, least, most = earlier[:, rows]
        axes.fill_between(at[rows], least, most, color=GREY, alpha=0.25, linewidth=0)
        axes.vlines(at[rows], least, most, color=GREY, alpha=0.25, linewidth=8 * (len(rows) == 1))
        axes.plot(at[rows], mean, color="#55626e", linewidth=1.3, marker="_" * (len(rows) == 1))
        axes.plot(at[rows], values[0, rows], color=COLOURS[0], linewidth=1.5)
        draw_intervals(axes, at[rows], values[:, rows], span, upright=True, size=3.5)
        action_line(axes, level, upright=True)
        plain_ticks(axes, "y")
        axes.set_xlim(np.nanmin(at) - 0.6, np.nanmax(at) + 0.6)
        time_ticks(axes, settings["period"], key, 1, len(panels))
    cut = any(span.cuts(values[2, rows]) for span, rows in zip(spans, members, strict=True))
    caption(
        figure,
        f"Blue: {settings['season']}, with {numbers.level_name(settings)}s. Grey: the mean and the "
        f"range of {seasons.earlier(table)}.",
        key_to_marks(cut, values[0], level),
        scale_note,
    )
    return figure
