"""Estimates over time: a panel for each series, on a shared scale where that helps."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates as plot_dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from coarsefit import limits
from coarsefit.arrays import Floats, Ints
from coarsefit.model.groups import Groups, Key
from coarsefit.plots.canvas import WIDTH, action_line, canvas, caption, label, plain_ticks
from coarsefit.plots.intervals import Span, draw_intervals, key_to_marks, span_of
from coarsefit.tables.periods import positions
from coarsefit.views.included import column_name, joined

_MOST_SEASONS = 8
_OFF_SEASON_DAYS = 120
_SHARED_WITHIN = 6  # On one scale, a series that is lower by more than this would lie flat.
_dates: Any = plot_dates  # The module has no type annotations.


def plot_timelines(
    title: str,
    name: str,
    values: Floats,
    groups: Groups,
    time: str,
    action_level: float | None,
    may_log: bool,
) -> Figure | None:
    """None if there are too few periods or too many series for it."""
    key = groups.keys[time]
    at = positions(key)[key.index]
    drawn = ~np.isnan(at) & ~np.isnan(values[0])
    series, parent = groups.without(time)
    tested = np.unique(parent[drawn])
    positive = np.unique(parent[drawn & (values[0] > 0)])
    shown = positive if len(tested) > 2 and len(positive) else tested
    if len(np.unique(at[drawn])) < 3 or len(shown) > limits.PANELS:
        return None
    members = [drawn & (parent == each) for each in shown]
    spans, scale_note = shared_spans([span_of(values[:, rows]) for rows in members], action_level)
    if not scale_note:  # Together, the series can do without their few widest intervals.
        end = min(spans[0].end, span_of(values[:, np.any(members, axis=0)]).end)
        spans, _ = shared_spans([Span(0, end)] * len(members), action_level)
    if may_log and (whole := span_of(values[:, drawn], may_log=True)).log:
        spans, scale_note = [whole] * len(members), ""
    stretches = _stretches(np.unique(at[drawn]), key.dated)
    names = series_names(series, shown)
    if len(stretches) == 1:
        figure, panels = panel_grid(title, name, names, shares_scale=not scale_note)
        grid = [[axes] for axes in panels]
    else:
        figure, grid = _season_grid(title, name, names, stretches)
    for row, rows, span in zip(grid, members, spans, strict=True):
        for axes, (start, end) in zip(row, stretches, strict=True):
            own = rows & (at >= start) & (at <= end)
            draw_intervals(axes, at[own], values[:, own], span, upright=True, size=3.5)
            action_line(axes, action_level, upright=True)
            plain_ticks(axes, "y", span.log)
            axes.set_xlim(start, end)
            time_ticks(axes, time, key, len(stretches), len(panels) if len(stretches) == 1 else 1)
    cut = any(span.cuts(values[2, rows]) for span, rows in zip(spans, members, strict=True))
    left_out = series_names(series, np.setdiff1d(tested, shown))
    caption(
        figure,
        key_to_marks(cut, values[0, np.any(members, axis=0)], action_level),
        scale_note,
        not_drawn("as every estimate is 0", left_out),
    )
    return figure


def not_drawn(reason: str, names: Sequence[str]) -> str:
    if len(names) > 8:
        return f"{len(names):,} groups are not drawn, {reason}."
    return f"Not drawn, {reason}: {joined(names)}." if names else ""


def series_names(series: Groups, chosen: Ints) -> list[str]:
    return series.take(chosen).names() if series.keys else [""] * len(chosen)


def shared_spans(spans: Sequence[Span], action_level: float | None) -> tuple[list[Span], str]:
    """One scale for all if their heights are alike; otherwise a sentence that warns of it."""
    ends = np.array([max(span.end, 1.05 * (action_level or 0)) for span in spans])
    if ends.max() <= _SHARED_WITHIN * np.quantile(ends, 0.5, method="lower"):
        return [Span(0, float(ends.max()))] * len(spans), ""
    return [Span(0, end) for end in ends.tolist()], "Each panel has its own scale."


def panel_grid(
    title: str, name: str, headings: Sequence[str], shares_scale: bool
) -> tuple[Figure, list[Axes]]:
    count = len(headings)
    columns = count if count <= 4 else 3
    rows = -(-count // columns)
    height = 1.1 + (1.5 if rows == 1 else 1.2 * rows)
    figure, grid = canvas(WIDTH, height, title, rows, columns, sharey=shares_scale)
    for axes in grid.flat[count:]:
        axes.remove()
    panels = list(grid.flat[:count])
    for axes, heading in zip(panels, headings, strict=True):
        if heading and count > 1:
            axes.set_title(label(heading, 100 // columns), loc="left", fontsize=9)
        elif heading:
            axes.set_title(label(heading, 40), loc="right", fontsize=9)
    _name_scale(figure, panels[0], name, rows)
    return figure, panels


def _season_grid(
    title: str, name: str, headings: Sequence[str], stretches: Sequence[tuple[float, float]]
) -> tuple[Figure, Any]:
    rows = len(headings)
    widths = [end - start for start, end in stretches]
    height = 1.4 + (2.2 if rows == 1 else 1.45 * rows)
    figure, grid = canvas(
        WIDTH, height, title, rows, len(stretches), sharex="col", sharey="row", width_ratios=widths
    )
    for axes, heading in zip(grid[:, 0], headings, strict=True):
        axes.set_title(label(heading, 30), loc="left", fontsize=9)
    _name_scale(figure, grid[0, 0], name, rows)
    return figure, grid


def _name_scale(figure: Figure, first: Axes, name: str, rows: int) -> None:
    if rows == 1:
        first.set_ylabel(label(name, 80, wrap=28), fontsize=9)
    else:
        figure.supylabel(label(name, 80), fontsize=9)


def _stretches(times: Floats, part: str) -> list[tuple[float, float]]:
    """Stretches of time with data. The winters between trapping seasons are cut out."""
    if not part:
        margin = 0.6 * np.diff(times).min() + 0.01 * np.ptp(times)
        return [(times[0] - margin, times[-1] + margin)]
    gaps = np.flatnonzero(np.diff(times) > _OFF_SEASON_DAYS)
    is_whole = part == "year" or len(gaps) >= min(_MOST_SEASONS, len(times) / 2)
    runs = [times] if is_whole else np.split(times, gaps + 1)
    least = 1 if len(runs) == 1 else 15 if part == "month" else 5
    margin = max(0.03 * sum(run[-1] - run[0] for run in runs) / len(runs), least)
    return [(run[0] - margin, run[-1] + margin) for run in runs]


def time_ticks(axes: Axes, name: str, key: Key, stretches: int, panels: int) -> None:
    start, end = axes.get_xlim()
    spec = axes.get_subplotspec()
    # A panel with none beneath it names the axis.
    is_lowest = (
        spec is None or spec.is_last_row() or 1 < panels <= spec.num1 + spec.get_geometry()[1]
    )
    most = 12 // (4 if panels == 4 else min(max(panels, stretches), 3))
    heading = ""
    years = sorted({text[:4] for text in key.labels if text[:4].isdecimal()})
    if "week" in key.dated and stretches == 1 and end - start < 370:
        _numbered_ticks(axes, key, most + 2)
        heading = f"week of {joined(years)}"
    elif not key.dated:
        _numbered_ticks(axes, key, most + 2)
        heading = label(column_name(name))
    elif stretches > 1 and end - start < 370:
        axes.xaxis.set_major_locator(_dates.MonthLocator(interval=1 + stretches // 5))
        axes.xaxis.set_major_formatter(_dates.DateFormatter("%b"))
        heading = str(_dates.num2date(start + 15).year)
    else:
        locator = _dates.AutoDateLocator(minticks=2, maxticks=max(most, 5))
        axes.xaxis.set_major_locator(locator)
        if key.dated == "year" and end - start > 1500:
            axes.xaxis.set_major_formatter(_dates.DateFormatter("%Y"))
        else:
            axes.xaxis.set_major_formatter(_dates.ConciseDateFormatter(locator, show_offset=False))
            heading = years[0] if len(years) == 1 else ""
    if is_lowest:
        axes.set_xlabel(heading, fontsize=9)


def _numbered_ticks(axes: Axes, key: Key, most: int) -> None:
    """The labels themselves, at round numbers if enough of those have one."""
    start, end = axes.get_xlim()
    named = {
        at: text for at, text in zip(positions(key), key.labels, strict=True) if start <= at <= end
    }
    named = {at: re.sub(r"^(\d{4}-)?W0?(?=\d+$)", "", text) for at, text in named.items()}
    most = max(most * 3 // max(3, *map(len, named.values())), 2)
    locator = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10])
    ticks = [at for at in locator.tick_values(start, end) if at in named]
    ticks = ticks if len(ticks) > 1 and not key.dated else list(named)[:: -(-len(named) // most)]
    axes.set_xticks(ticks, [label(named[at], 16) for at in ticks])
