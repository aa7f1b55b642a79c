"""Estimates by group: over time where a group is a date, and otherwise one line for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates as plot_dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.arrays import Floats
from coarsefit.model.groups import Groups, Key
from coarsefit.plots.canvas import GREY, canvas, label, plain_ticks
from coarsefit.plots.intervals import draw_intervals, key_to_marks, span_of
from coarsefit.tables.dates import first_day
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers

_MOST_PANELS = 12
_MOST_SEASONS = 8
_LINES_IN_A_COLUMN = 70
_MOST_LINES = 420
_OFF_SEASON_DAYS = 120
_dates: Any = plot_dates  # The module has no type annotations.


def plot_fits(table: ResultTable, key: str = "rate") -> Figure:
    values = np.array([table.columns[name] for name in (key, "low", "high")])
    status = np.array(table.columns["status"], dtype=str)
    # An estimate at the top of the range is drawn as its lower limit, with no end above it.
    at_top = (status == "at-limit") & (values[0] == values[2])
    values[0, at_top] = values[2, at_top] = np.inf
    name = numbers.rate_name(table.settings, key.replace("_", " "))
    title = f"{name.capitalize()}, with {numbers.level_name(table.settings)}s"
    for column, times in table.groups.keys.items():
        series, parent = table.groups.without(column)
        if times.dated and len(set(times.texts()) - {""}) > 2 and series.count <= _MOST_PANELS:
            return _over_time(title, name, values, times, series, parent)
    names = list(table.groups.names())
    for row in np.flatnonzero(np.isin(status, ("no-data", "not-identified", "not-converged"))):
        names[row] += f" ({status[row]})"
    for row in np.flatnonzero(at_top):
        names[row] += f" (at least {numbers.figure(values[1, row], 3)})"
    return _one_line_each(title, name, values, names)


def plot_differences(table: ResultTable) -> Figure:
    prefixes = [f"{name}: " if table.groups.keys else "" for name in table.groups.names()]
    pairs = [
        (prefix + pair.label, pair.difference)
        for prefix, each in zip(prefixes, table.columns["pairs"], strict=True)
        for pair in each
    ]
    values = (
        np.array([[d.estimate, d.low, d.high] for _, d in pairs], dtype=np.float64).reshape(-1, 3).T
    )
    title = (
        f"Rate minus that of {table.settings['baseline']}, with "
        f"{numbers.level_name(table.settings)}s"
    )
    figure = _one_line_each(
        title, numbers.rate_name(table.settings, "difference"), values, [name for name, _ in pairs]
    )
    for axes in figure.axes if len(pairs) <= _MOST_LINES else ():
        axes.axvline(0, color=GREY, linewidth=1)
    return figure


def _one_line_each(title: str, name: str, values: Floats, names: Sequence[str]) -> Figure:
    span = span_of(values, may_log=True)
    title += key_to_marks(span.cuts(values[2]), values[0] if span.start >= 0 else values[0, :0])
    if len(names) > _MOST_LINES:
        figure, ((axes,),) = canvas(10, 4.5, title)
        order = np.lexsort((values[2], values[0]))[:: max(len(names) // 5000, 1)]
        draw_intervals(
            axes,
            np.linspace(1, len(names), len(order)),
            values[:, order],
            span,
            upright=True,
            size=1.5,
        )
        axes.set(xlabel=f"{len(names):,} groups, in order of estimate", ylabel=name)
        plain_ticks(axes, "y", span.log)
        return figure
    columns = min(max(-(-len(names) // _LINES_IN_A_COLUMN), 1), 4)
    lines = max(-(-len(names) // columns), 1)
    crowded = len(names) > 30
    figure, (panels,) = canvas(
        7.5 if columns == 1 else 5 * columns,
        1.5 + lines * (0.16 if crowded else 0.3),
        title,
        1,
        columns,
    )
    for column, axes in enumerate(panels):
        part = slice(column * lines, (column + 1) * lines)
        at = np.arange(len(names[part]), dtype=np.float64)
        draw_intervals(axes, at, values[:, part], span, upright=False, size=3.5 if crowded else 5.5)
        axes.set_yticks(at, [label(text) for text in names[part]], fontsize=7 if crowded else 9)
        axes.set(ylim=(lines - 0.4, -0.6), xlabel=name)
        axes.tick_params(axis="y", length=0)
        axes.tick_params(axis="x", labeltop=crowded)
        plain_ticks(axes, "x", span.log)
    return figure


def _over_time(
    title: str, name: str, values: Floats, times: Key, series: Groups, parent: np.ndarray
) -> Figure:
    days = [_dates.date2num(first_day(t, times.dated)) if t else np.nan for t in times.labels]
    day = np.array(days)[times.index]
    seasons = _seasons(np.unique(day[~np.isnan(day)]), times.dated)
    spans = [span_of(values[:, parent == row]) for row in range(series.count)]
    cut = any(span.cuts(values[2, parent == row]) for row, span in enumerate(spans))
    widths = [end - start for start, end in seasons]
    height = 1.3 + series.count * (3 if series.count == 1 else 1.55)
    figure, grid = canvas(
        10,
        height,
        title + key_to_marks(cut, values[0]),
        series.count,
        len(seasons),
        sharex="col",
        sharey="row",
        width_ratios=widths,
    )
    for row, (panels, heading) in enumerate(zip(grid, series.names(), strict=True)):
        for axes, (start, end) in zip(panels, seasons, strict=True):
            shown = (parent == row) & (day >= start) & (day <= end)
            draw_intervals(axes, day[shown], values[:, shown], spans[row], upright=True, size=3.5)
            axes.set_xlim(start, end)
            plain_ticks(axes, "y")
        if series.keys:
            panels[0].set_title(label(heading, 80), loc="left", fontsize=9.5)
    for axes, (start, _) in zip(grid[-1], seasons, strict=True):
        _date_ticks(axes, start, len(seasons), times.dated)
    figure.supylabel(name, fontsize=10)
    return figure


def _seasons(days: Floats, part: str) -> list[tuple[float, float]]:
    """Stretches of time with data. The winters between trapping seasons are cut out."""
    gaps = np.flatnonzero(np.diff(days) > _OFF_SEASON_DAYS)
    runs = (
        [days]
        if part == "year" or len(gaps) >= min(_MOST_SEASONS, len(days) / 2)
        else np.split(days, gaps + 1)
    )
    margin = max(
        0.03 * sum(run[-1] - run[0] for run in runs) / len(runs),
        15 if len(runs) > 1 and part == "month" else 1 + 4 * (len(runs) > 1),
    )
    return [(run[0] - margin, run[-1] + margin) for run in runs]


def _date_ticks(axes: Axes, start: float, seasons: int, part: str) -> None:
    if seasons > 1 and np.ptp(axes.get_xlim()) < 370:
        axes.xaxis.set_major_locator(_dates.MonthLocator(interval=1 + seasons // 5))
        axes.xaxis.set_major_formatter(_dates.DateFormatter("%b"))
        axes.set_xlabel(str(_dates.num2date(start + 15).year))
    else:
        locator = _dates.AutoDateLocator(minticks=2, maxticks=max(12 // seasons, 5))
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(
            _dates.DateFormatter("%Y")
            if part == "year" and np.ptp(axes.get_xlim()) > 1500
            else _dates.ConciseDateFormatter(locator)
        )
