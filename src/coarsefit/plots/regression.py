"""The fitted curve over the grouped estimates."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.arrays import Floats, Ints, run_starts, sum_by
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.fitting import estimate
from coarsefit.inference.methods import Method
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.model.groups import Key
from coarsefit.plots.canvas import COLOURS, canvas, label, plain_ticks
from coarsefit.plots.intervals import draw_intervals, span_of
from coarsefit.tables.covariates import Observations
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers

_MOST_PANELS, _MOST_BINS, _MOST_LEVELS = 9, 25, 40
_SAMPLE = 300


def plot_regression(table: ResultTable, seen: Observations, models: Sequence[Model]) -> Figure:
    """Along the first numeric covariate, with a panel for each group or level of the first label.

    The curve is averaged over the panel's own rows, so it estimates what the points do.
    """
    labels = [name for name, values in seen.covariates.items() if isinstance(values, Key)]
    along = next(
        (name for name in seen.covariates if name not in labels), labels[0] if labels else None
    )
    split = next(
        (
            seen.covariates[n]
            for n in labels
            if n != along and len(seen.terms.levels[n]) <= _MOST_PANELS
        ),
        None,
    )
    panel, names = (
        (split.index, split.labels)
        if isinstance(split, Key) and not seen.groups.keys
        else (seen.group, seen.groups.names())
    )
    shown = np.unique(panel)[:_MOST_PANELS]
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    title = (
        f"Fitted rate (orange) over the estimates of pools grouped by {along or 'nothing'} (blue)"
    )
    figure, grid = canvas(7.5 if columns == 1 else 11, 1.4 + 2.9 * rows, title, rows, columns)
    for axes, index in zip(grid.flat, shown, strict=False):
        chosen = np.flatnonzero(panel == index)
        _draw(axes, table, seen, models[seen.group[chosen[0]]], chosen, along)
        axes.set(xlabel=label(along or ""), ylabel=numbers.rate_name(table.settings))
        if len(shown) > 1:
            axes.set_title(label(names[index]), loc="left", fontsize=9.5)
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    return figure


def _draw(
    axes: Axes, table: ResultTable, seen: Observations, model: Model, rows: Ints, along: str | None
) -> None:
    confidence, per = Confidence(table.settings["level"]), table.settings["per"]
    values = Key([""], 0 * seen.group) if along is None else seen.covariates[along]
    x = (values.index if isinstance(values, Key) else values)[rows].astype(np.float64)
    at, estimates = _grouped(seen, rows, x, isinstance(values, Key), confidence)
    outcomes = seen.outcomes
    weight = (
        outcomes.size * outcomes.pools
        if isinstance(outcomes, PoolOutcomes)
        else np.ones(len(seen.group))
    )

    def fitted(among: Ints, value: float | None = None) -> Floats:
        among = np.random.default_rng(0).choice(among, min(len(among), _SAMPLE), replace=False)
        covariates = {name: column.take(among) for name, column in seen.covariates.items()}
        covariates |= {} if value is None or along is None else {along: np.full(len(among), value)}
        if not model.summit.converged:
            return np.full(3, np.nan)
        return model.average(seen.terms.matrix(covariates, len(among)), weight[among], confidence)

    if isinstance(values, Key):
        levels = np.unique(x)[:_MOST_LEVELS]
        curve = np.array([fitted(rows[x == level]) for level in levels]).T * per
        span, places = (
            span_of(np.c_[estimates * per, curve]),
            np.arange(len(levels), dtype=np.float64),
        )
        draw_intervals(axes, places + 0.1, curve, span, upright=True, size=5, colour=COLOURS[1])
        draw_intervals(
            axes,
            places[np.searchsorted(levels, at)] - 0.1,
            estimates * per,
            span,
            upright=True,
            size=5,
        )
        turned = (
            {"rotation": 30, "ha": "right"}
            if sum(len(values.labels[int(i)]) for i in levels) > 30
            else {}
        )
        axes.set_xticks(places, [label(values.labels[int(i)], 25) for i in levels], **turned)  # type: ignore[arg-type]
        axes.set_xlim(-0.6, len(levels) - 0.4)
    else:
        grid = np.linspace(x.min(), x.max(), 50)
        curve = np.array([fitted(rows, value) for value in grid]).T * per
        axes.fill_between(grid, curve[1], curve[2], color=COLOURS[1], alpha=0.18, linewidth=0)
        axes.plot(grid, curve[0], color=COLOURS[1], linewidth=2)
        axes.locator_params(axis="x", integer=bool((x % 1 == 0).all()), nbins=6)
        span = span_of(estimates * per)
        draw_intervals(
            axes,
            at,
            estimates * per,
            span._replace(end=np.nanmax(np.r_[span.end, curve[0]])),
            upright=True,
        )
    plain_ticks(axes, "y")


def _grouped(
    seen: Observations, rows: Ints, x: Floats, levels: bool, confidence: Confidence
) -> tuple[Floats, Floats]:
    """Where each bin of pools stands, and its own estimate. A pool stands at its members' mean."""
    pool = np.searchsorted(seen.outcomes.starts, rows, side="right") - 1
    whole = np.bincount(pool)[pool] == np.diff(np.r_[seen.outcomes.starts, len(seen.group)])[pool]
    rows, x, pool = rows[whole], x[whole], np.cumsum(run_starts(pool[whole])) - 1
    place = (sum_by(pool, x, 0) / np.bincount(pool))[pool]
    if levels:
        kept = (sum_by(pool, place != x, 0) == 0)[pool] & np.isin(x, np.unique(x)[:_MOST_LEVELS])
        rows, place = rows[kept], place[kept]
    if not len(rows):
        return np.zeros(0), np.zeros((3, 0))
    edges = np.unique(place)
    if len(edges) > _MOST_BINS and not levels:
        edges = np.quantile(place, np.linspace(0, 1, 11)[:-1])
    _, group = np.unique(np.searchsorted(edges, place, side="right"), return_inverse=True)
    found = estimate(
        seen.outcomes.take(rows).cells(group, group.max() + 1), Method(confidence=confidence)
    )
    return sum_by(group, place, 0) / np.bincount(group), np.array(
        [found.rate, found.low, found.high]
    )
