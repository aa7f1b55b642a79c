"""The fitted curve over the grouped estimates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.arrays import Floats
from coarsefit.plots.canvas import COLOURS, canvas, caption, label, plain_ticks
from coarsefit.plots.intervals import Span, draw_intervals, span_of
from coarsefit.plots.timelines import shared_spans
from coarsefit.tables.results import ResultTable
from coarsefit.views import quantities
from coarsefit.views.included import column_name


class Series(NamedTuple):
    at: Floats
    rates: Floats  # In rows: the rate and its two limits.


class Panel(NamedTuple):
    name: str
    fitted: Series
    grouped: Series
    labels: Sequence[str] | None  # Where the covariate is labels, those of `fitted`.


def plot_regression(table: ResultTable, along: str, panels: Sequence[Panel]) -> Figure:
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    clustered = table.settings.keys() & {"cluster", "random"}
    points = f"estimates by {column_name(along)}" if along else "the estimate"
    title = f"Fitted rate (orange) over {points} (blue{', ignoring clusters' if clustered else ''})"
    figure, grid = canvas(7.5 if columns == 1 else 11, 1.4 + 2.9 * rows, title, rows, columns)
    per = table.settings["per"]
    scaled = [[Series(at, rates * per) for at, rates in (p.fitted, p.grouped)] for p in panels]
    spans, scale_note = shared_spans(
        [_span(s[0], s[1], p.labels is None) for s, p in zip(scaled, panels, strict=True)], None
    )
    for axes, panel, (fitted, grouped), span in zip(grid.flat, panels, scaled, spans, strict=False):
        if panel.labels is None:
            _draw_curve(axes, fitted, grouped, span)
        else:
            _draw_labels(axes, fitted, grouped, panel.labels, span)
        plain_ticks(axes, "y")
        axes.set(xlabel=label(column_name(along)), ylabel=label(quantities.axis_name(table)))
        if len(panels) > 1:
            axes.set_title(label(panel.name), loc="left", fontsize=9.5)
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    caption(figure, scale_note)
    return figure


def _span(fitted: Series, grouped: Series, is_band: bool) -> Span:
    """The whole of the fitted band, and most of the estimates beside it."""
    if not is_band:
        return span_of(np.c_[grouped.rates, fitted.rates])
    band = fitted.rates[np.isfinite(fitted.rates)].max(initial=0)
    return Span(0, max(span_of(grouped.rates).end, float(band)))


def _draw_labels(
    axes: Axes, fitted: Series, grouped: Series, labels: Sequence[str], span: Span
) -> None:
    places = np.arange(len(labels), dtype=np.float64)
    draw_intervals(axes, places + 0.1, fitted.rates, span, upright=True, size=5, colour=COLOURS[1])
    beside = places[np.searchsorted(fitted.at, grouped.at)] - 0.1
    draw_intervals(axes, beside, grouped.rates, span, upright=True, size=5)
    turned = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 30 else {}
    axes.set_xticks(places, [label(each, 25) for each in labels], **turned)  # type: ignore[arg-type]
    axes.set_xlim(-0.6, len(labels) - 0.4)


def _draw_curve(axes: Axes, fitted: Series, grouped: Series, span: Span) -> None:
    rate, low, high = fitted.rates
    axes.fill_between(fitted.at, low, high, color=COLOURS[1], alpha=0.18, linewidth=0)
    axes.plot(fitted.at, rate, color=COLOURS[1], linewidth=2)
    axes.locator_params(axis="x", integer=bool((grouped.at % 1 == 0).all()), nbins=6)
    draw_intervals(axes, grouped.at, grouped.rates, span, upright=True)
