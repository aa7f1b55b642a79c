"""Likelihood curves and posterior densities, with groups overlaid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.curves import visible_range
from coarsefit.inference.maximum import maximise
from coarsefit.inference.posterior import density
from coarsefit.inference.priors import choose_prior
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.plots.canvas import COLOURS, canvas, legend, plain_ticks
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers

_MOST_CURVES = 300
_POINTS = 200


class Axis(NamedTuple):
    """The rates at which each of some groups is drawn."""

    rates: Sequence[Floats]
    start: float
    end: float
    log: bool


def shown_groups(cells: Cells) -> Ints:
    """The groups with pools; of very many, those with the most."""
    pools = cells.total()
    return np.sort(np.argsort(-pools, kind="stable")[: min(np.count_nonzero(pools), _MOST_CURVES)])


def rate_axis(cells: Cells, marks: Floats) -> Axis:
    """One axis for all the groups, which is fine wherever any has its shape or its `marks`."""
    low, high = visible_range(cells)
    marks = np.where(np.isfinite(marks), marks, low)
    low, high = np.minimum(low, marks.min(axis=0)), np.maximum(high, marks.max(axis=0))
    log = bool(high.max() > 50 * high.min())
    start = float(np.maximum(low, high / 100).min() if log else low.min())
    shared = (np.geomspace if log else np.linspace)(start, high.max(), _POINTS)
    rates = [
        np.unique(np.r_[shared, np.linspace(low[g], high[g], _POINTS), marks[:, g]])
        for g in range(cells.groups)
    ]
    return Axis([each[each >= start] for each in rates], start, float(high.max()), log)


def log_curves(cells: Cells, axis: Axis) -> list[Floats]:
    """Each group's log-likelihood of the sequence along the axis."""
    lengths = [len(rates) for rates in axis.rates]
    group, position = (
        np.repeat(np.arange(cells.groups), lengths),
        cells.hidden.position(np.concatenate(axis.rates)),
    )
    return np.split(
        likelihood.sample(cells, group, position, likelihood.log_chances)[0],
        np.cumsum(lengths)[:-1],
    )


def draw_curves(
    axes: Axes, axis: Axis, heights: Sequence[Floats], marks: Floats, per: float, floor: float = 0.0
) -> None:
    """Curves with the estimate dashed and the interval shaded; very many are only thin lines."""
    few = len(heights) <= len(COLOURS)
    for i, (rates, height) in enumerate(zip(axis.rates, heights, strict=True)):
        colour, (best, low, high) = COLOURS[i if few else 0], marks[:, i]
        axes.plot(
            rates * per,
            height,
            color=colour,
            linewidth=1.8 if few else 0.7,
            alpha=1 if few else 0.35,
        )
        if few:
            inside = ((rates >= low) & (rates <= high)).tolist()
            axes.fill_between(
                rates * per,
                floor,
                np.maximum(height, floor),
                where=inside,
                color=colour,
                alpha=0.13,
                linewidth=0,
            )
            if axis.start <= best <= axis.end:
                axes.plot(
                    [best * per] * 2,
                    [floor, np.interp(best, rates, height)],
                    color=colour,
                    linestyle="--",
                    linewidth=1.2,
                    clip_on=False,
                )
    axes.set_xlim(axis.start * per, axis.end * per)
    axes.set_ylim(bottom=floor)
    plain_ticks(axes, "x", axis.log)
    plain_ticks(axes, "y")


def estimates_of(table: ResultTable, groups: Ints) -> Floats:
    return np.array([table.columns[name][groups] for name in ("rate", "low", "high")]) / float(
        table.settings["per"]
    )


def plot_curves(fits: ResultTable, cells: Cells, histogram: bool) -> Figure:
    groups, per = shown_groups(cells), fits.settings["per"]
    part, marks = cells.take(groups), estimates_of(fits, groups)
    axis, tops = rate_axis(part, marks), fits.columns["loglik"][groups]
    logs, factor = log_curves(part, axis), histogram * likelihood.log_orderings(part)
    # True heights are shown where they are of one order, and otherwise each curve's own share.
    relative = np.ptp(tops + factor) > 3 or (tops + factor).min() < -25
    sunk = np.ptp(tops) > 200
    figure, ((left, right),) = _figure("Likelihood", "maximum", fits, groups, 2)
    draw_curves(
        left,
        axis,
        [
            np.exp(curve + (-top if relative else f))
            for curve, top, f in zip(logs, tops, factor, strict=True)
        ],
        marks,
        per,
    )
    floor = (0 if sunk else tops.min()) - max(8, 0 if sunk else np.ptp(tops) / 2)
    draw_curves(
        right,
        axis,
        [curve - sunk * top for curve, top in zip(logs, tops, strict=True)],
        marks,
        per,
        floor,
    )
    left.set_ylabel(
        "likelihood, as a share of its maximum"
        if relative
        else f"likelihood of the {'histogram' if histogram else 'sequence'}"
    )
    right.set_ylabel(
        "log-likelihood, less its maximum" if sunk else "log-likelihood of the sequence"
    )
    right.set_ylim(top=(0 if sunk else tops.max()) + 0.05 * ((0 if sunk else tops.max()) - floor))
    return figure


def plot_posteriors(table: ResultTable, cells: Cells) -> Figure:
    groups, hidden, per = shown_groups(cells), cells.hidden, table.settings["per"]
    groups = groups[~np.isnan(table.columns["rate"][groups])]
    figure, ((axes,),) = _figure(
        f"Posterior under the prior {table.settings['prior']}", "median", table, groups, 1
    )
    if not len(groups):
        return figure
    part, marks = cells.take(groups), estimates_of(table, groups)
    axis, found = (
        rate_axis(part, marks),
        density(maximise(part), choose_prior(table.settings["prior"], hidden)),
    )
    heights = []
    for group, rates in enumerate(axis.rates):
        # The ends are drawn a little way in, since a density may be infinite there.
        position = hidden.position(
            np.clip(rates, rates[1] / 2, (rates[-2] + min(hidden.limit, 3 * rates[-1])) / 2)
        )
        heights.append(
            found.at(group, position)
            * (hidden.rate(position) if axis.log else 1 / per)
            / hidden.stretch(position)[0]
        )
    draw_curves(axes, axis, heights, marks, per)
    axes.set_ylabel("density of the log rate" if axis.log else "density")
    return figure


def _figure(
    subject: str, dashed: str, table: ResultTable, groups: Ints, panels: int
) -> tuple[Figure, np.ndarray]:
    few = len(groups) <= len(COLOURS)
    detail = (
        f"{dashed} dashed, {numbers.level_name(table.settings)} shaded"
        if few
        else f"{len(groups):,} groups"
    )
    figure, grid = canvas(10 if panels > 1 else 7.5, 4.3, f"{subject} ({detail})", 1, panels)
    for axes in grid.flat:
        axes.set_xlabel(numbers.rate_name(table.settings))
    if few and table.groups.keys and len(groups):
        names = table.groups.take(groups).names()
        numbered = len(table.groups.keys) == 1 and all(name.isdecimal() for name in names)
        legend(
            figure,
            [f"{next(iter(table.groups.keys))} {name}" if numbered else name for name in names],
        )
    return figure, grid
