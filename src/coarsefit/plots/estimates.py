"""Estimates by group: over time where a group is a date or a week, and otherwise a line each."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from coarsefit.arrays import Floats
from coarsefit.plots.canvas import GREY, WIDTH, action_line, canvas, caption, label, plain_ticks
from coarsefit.plots.intervals import draw_intervals, estimates_to_draw, key_to_marks, span_of
from coarsefit.plots.timelines import not_drawn, plot_timelines
from coarsefit.tables.periods import finest_time
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers, quantities

_LINES_IN_A_COLUMN = 70
_MOST_LINES = 420
_CROWDED = 30


def plot_fits(table: ResultTable) -> Figure:
    values = estimates_to_draw(table)
    name = quantities.axis_name(table)
    title = f"{quantities.heading(table)}, with {numbers.level_name(table.settings)}s"
    level = table.settings.get("action_level")
    if (time := finest_time(table.groups)) is not None:
        figure = plot_timelines(
            title, name, values, table.groups, time, level, quantities.has_amounts(table)
        )
        if figure is not None:
            return figure
    names = np.array(table.groups.names(), dtype=object)
    if not table.groups.keys:
        names[:] = f"all {table.nouns.pools}"
    for row in np.flatnonzero(table.at_top()):
        names[row] += f" (at least {numbers.figure(values[1, row], 3)})"
    unknown = np.isnan(values).all(axis=0)
    zero = (values[0] == 0) & (len(table) > _CROWDED)
    shown = ~unknown & ~zero
    if not shown.any():
        return _one_line_each(title, name, values, names.tolist(), level)
    figure = _one_line_each(title, name, values[:, shown], names[shown].tolist(), level)
    caption(
        figure,
        not_drawn("as there is no estimate", names[unknown].tolist()),
        not_drawn("as the estimate is 0", names[zero].tolist()),
    )
    return figure


def plot_differences(table: ResultTable) -> Figure:
    every_pair = table.settings["pairs"] == "all"
    prefixes = [f"{name}: " if table.groups.keys else "" for name in table.groups.names()]
    pairs = [
        (prefix + pair.label + f" minus {pair.baseline}" * every_pair, pair.difference)
        for prefix, each in zip(prefixes, table.columns["pairs"], strict=True)
        for pair in each
    ]
    values = (
        np.array([[d.estimate, d.low, d.high] for _, d in pairs], dtype=np.float64).reshape(-1, 3).T
    )
    baseline = table.settings.get("baseline")
    quantity = quantities.quantity(table)
    subject = (
        f"Differences between {quantity}s"
        if every_pair
        else f"{quantity.capitalize()} minus that of {baseline}"
    )
    title = f"{subject}, with {numbers.level_name(table.settings)}s"
    figure = _one_line_each(
        title, quantities.scaled(table, "difference"), values, [name for name, _ in pairs]
    )
    for axes in figure.axes if len(pairs) <= _MOST_LINES else ():
        axes.axvline(0, color=GREY, linewidth=1)
    return figure


def _one_line_each(
    title: str, name: str, values: Floats, names: Sequence[str], level: float | None = None
) -> Figure:
    span = span_of(values, may_log=True)
    span = span._replace(end=max(span.end, 1.05 * (level or 0)))
    key = key_to_marks(span.cuts(values[2]), values[0] if span.start >= 0 else values[0, :0], level)
    if len(names) > _MOST_LINES:
        figure, ((axes,),) = canvas(WIDTH, 4.5, title)
        order = np.lexsort((values[2], values[0]))[:: max(len(names) // 5000, 1)]
        draw_intervals(
            axes,
            np.linspace(1, len(names), len(order)),
            values[:, order],
            span,
            upright=True,
            size=1.5,
        )
        axes.set(xlabel=f"{len(names):,} groups, in order of estimate", ylabel=label(name, 80))
        action_line(axes, level, upright=True)
        caption(figure, key)
        plain_ticks(axes, "y", span.log)
        return figure
    columns = min(max(-(-len(names) // _LINES_IN_A_COLUMN), 1), 4)
    lines = max(-(-len(names) // columns), 1)
    crowded = len(names) > _CROWDED
    figure, (panels,) = canvas(
        WIDTH if columns == 1 else 5 * columns,
        1.2 + lines * (0.16 if crowded else 0.24),
        title,
        1,
        columns,
    )
    for column, axes in enumerate(panels):
        part = slice(column * lines, (column + 1) * lines)
        at = np.arange(len(names[part]), dtype=np.float64)
        draw_intervals(axes, at, values[:, part], span, upright=False, size=3.5 if crowded else 5.5)
        axes.set_yticks(at, [label(text) for text in names[part]], fontsize=7 if crowded else 9)
        axes.set(ylim=(lines - 0.4, -0.6), xlabel=label(name, 80))
        action_line(axes, level, upright=False)
        axes.tick_params(axis="y", length=0)
        axes.tick_params(axis="x", labeltop=crowded)
        plain_ticks(axes, "x", span.log)
    caption(figure, key)
    return figure
