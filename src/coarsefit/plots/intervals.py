"""Estimates with their intervals, on an axis that a few wide intervals cannot flatten."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from coarsefit.arrays import Floats
from coarsefit.plots.canvas import COLOURS, GREY
from coarsefit.tables.results import ResultTable


def estimates_to_draw(table: ResultTable) -> Floats:
    """Rows of estimates and their two limits. One at the top of the range has no end above it."""
    values = np.array([table.columns[name] for name in (table.estimate, "low", "high")])
    values[::2, table.at_top()] = np.inf
    return values


def key_to_marks(cut: bool, estimates: Floats, action_level: float | None = None) -> str:
    """What a caption must say about the marks that `draw_intervals` made."""
    marks = ["Hollow point: an estimate of 0."] if (estimates == 0).any() else []
    marks += ["Bar: at least this."] if (estimates == np.inf).any() else []
    marks += ["Arrow: goes beyond the axis."] if cut else []
    marks += [] if action_level is None else ["Dashed: the action level."]
    return " ".join(marks)


class Span(NamedTuple):
    start: float
    end: float
    log: bool = False

    def cuts(self, values: Floats) -> bool:
        return bool(((values > self.end) | (values < self.start)).any())


def span_of(values: Floats, may_log: bool = False) -> Span:
    """An axis for rows of (estimate, low, high). It holds most estimates and limits."""
    rate, low, high = values
    informative = (rate != 0) & np.isfinite(high) & np.isfinite(rate)
    if not informative.any():
        informative = np.isfinite(high)
    if not informative.any():
        return Span(0, 3 * float(np.nanmax(np.r_[low[np.isfinite(low)], 0]) or 1))
    at_least = low[(rate == np.inf) & np.isfinite(low)].max(initial=0)
    above = rate[informative][rate[informative] > 0]
    if may_log and len(above) and above.max() > 300 * above.min() and not (low < 0).any():
        smallest = np.r_[low[low > 0], above].min()
        return Span(float(smallest / 2), float(max(high[informative].max(), at_least) * 2), True)
    finite = high[np.isfinite(high)]
    end = max(
        min(np.quantile(high[informative], 0.8), 4 * abs(np.median(high[informative]))),
        np.nanquantile(np.r_[rate[informative], 0], 0.96, method="higher") * 1.1,
    )
    end = finite[finite <= 2.5 * end].max(initial=end) if len(rate) < 40 else end
    # However high it is, a well-determined estimate is shown with its whole interval.
    end = high[informative & (high < 3 * rate)].max(initial=end)
    # A lower bound is shown too, unless that would flatten all the rest.
    bounds = low[(rate == np.inf) & (low < 5 * end)]
    end = max(float(end), 1.15 * float(bounds.max(initial=0)))
    start = float(low[np.isfinite(low)].min(initial=0))
    return Span(start, end) if end > start else Span(start, start + 1)


def draw_intervals(
    axes: Axes,
    at: Floats,
    values: Floats,
    span: Span,
    upright: bool,
    size: float = 4,
    colour: str = COLOURS[0],
) -> None:
    """Estimates of 0 are grey and hollow, so that they do not crowd out the others."""
    rate, low, high = np.clip(values, span.start, span.end)
    zero = (values[0] == 0) & (span.start >= 0)

    def marks(
        chosen: np.ndarray, place: Floats, marker: str, tone: str, face: str, scale: float = 1
    ) -> None:
        points = (at[chosen], place[chosen]) if upright else (place[chosen], at[chosen])
        axes.plot(
            *points,
            linestyle="",
            marker=marker,
            markersize=size * scale,
            color=tone,
            markerfacecolor=face,
            markeredgewidth=0.8,
        )

    for chosen, tone, face in ((zero, GREY, "white"), (~zero, colour, colour)):
        lines = axes.vlines if upright else axes.hlines
        lines(
            at[chosen],
            low[chosen],
            high[chosen],
            color=tone,
            linewidth=size / 3.2,
            alpha=0.45 if tone == GREY else 0.8,
        )
        marks(chosen & (values[0] <= span.end), rate, "o", tone, face)
        marks(chosen & (values[2] > span.end), high, "^" if upright else ">", tone, tone, 0.8)
    bounded = (values[0] == np.inf) & (values[1] <= span.end)
    marks(bounded, low, "_" if upright else "|", colour, colour, 1.8)
    if span.log:
        limits = span.start / 1.3, span.end * 1.3
    else:
        margin = 0.04 * (span.end - span.start)
        limits = span.start - margin, span.end + margin
    (axes.set_ylim if upright else axes.set_xlim)(*limits)
