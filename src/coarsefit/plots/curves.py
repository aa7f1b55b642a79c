"""Curves over the rate, with groups overlaid: what likelihoods and posteriors share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.curves import visible_range
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.plots.canvas import COLOURS, WIDTH, canvas, label, legend, plain_ticks
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers, quantities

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


def rate_axis(cells: Cells, estimates: Floats) -> Axis:
    """One axis for all the groups, which is fine wherever any has its shape or its `estimates`."""
    low, high = visible_range(cells)
    estimates = np.where(np.isfinite(estimates), estimates, low)
    low, high = np.minimum(low, estimates.min(axis=0)), np.maximum(high, estimates.max(axis=0))
    log = bool(high.max() > 50 * high.min())
    start = float(np.maximum(low, high / 100).min() if log else low.min())
    shared = (np.geomspace if log else np.linspace)(start, high.max(), _POINTS)
    rates = [
        np.unique(np.r_[shared, np.linspace(low[g], high[g], _POINTS), estimates[:, g]])
        for g in range(cells.groups)
    ]
    return Axis([each[each >= start] for each in rates], start, float(high.max()), log)


def log_curves(cells: Cells, axis: Axis) -> list[Floats]:
    """Each group's log-likelihood of the sequence along the axis."""
    lengths = [len(rates) for rates in axis.rates]
    group = np.repeat(np.arange(cells.groups), lengths)
    log_intensity = cells.hidden.log_intensity(np.concatenate(axis.rates))
    return np.split(
        likelihood.sample(cells, group, log_intensity, likelihood.log_probabilities)[0],
        np.cumsum(lengths)[:-1],
    )


def draw_curves(
    axes: Axes,
    axis: Axis,
    heights: Sequence[Floats],
    estimates: Floats,
    per: float,
    floor: float = 0.0,
) -> None:
    """Curves with the estimate dashed and the interval shaded; very many are only thin lines."""
    few = len(heights) <= len(COLOURS)
    for i, (rates, height) in enumerate(zip(axis.rates, heights, strict=True)):
        colour = COLOURS[i if few else 0]
        best, low, high = estimates[:, i]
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
    scaled: Floats = np.array([table.columns[name][groups] for name in ("rate", "low", "high")])
    return scaled / float(table.settings["per"])


def overlay(
    subject: str, dashed: str, table: ResultTable, groups: Ints, panels: int
) -> tuple[Figure, np.ndarray]:
    few = len(groups) <= len(COLOURS)
    detail = (
        f"{dashed} dashed, {numbers.level_name(table.settings)} shaded"
        if few
        else f"{len(groups):,} groups"
    )
    figure, grid = canvas(WIDTH + panels - 1, 3.6, f"{subject} ({detail})", 1, panels)
    for axes in grid.flat:
        axes.set_xlabel(label(quantities.axis_name(table), 80))
    if few and table.groups.keys and len(groups):
        names = table.groups.take(groups).names()
        numbered = len(table.groups.keys) == 1 and all(name.isdecimal() for name in names)
        legend(
            figure,
            [f"{next(iter(table.groups.keys))} {name}" if numbered else name for name in names],
        )
    return figure, grid
