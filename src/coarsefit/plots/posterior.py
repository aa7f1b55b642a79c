"""Posterior densities."""

import numpy as np
from matplotlib.figure import Figure

from coarsefit.inference.maximum import maximise
from coarsefit.inference.posterior import density
from coarsefit.inference.priors import choose_prior
from coarsefit.model.cells import Cells
from coarsefit.plots.curves import draw_curves, estimates_of, overlay, rate_axis, shown_groups
from coarsefit.tables.results import ResultTable


def plot_posteriors(table: ResultTable, cells: Cells) -> Figure:
    groups, hidden, per = shown_groups(cells), cells.hidden, table.settings["per"]
    groups = groups[~np.isnan(table.columns["rate"][groups])]
    figure, ((axes,),) = overlay(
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
        log_intensity = hidden.log_intensity(
            np.clip(rates, rates[1] / 2, (rates[-2] + min(hidden.limit, 3 * rates[-1])) / 2)
        )
        heights.append(
            found.at(group, log_intensity)
            * (hidden.rate(log_intensity) if axis.log else 1 / per)
            / hidden.stretch(log_intensity)[0]
        )
    draw_curves(axes, axis, heights, marks, per)
    axes.set_ylabel("density of the log rate" if axis.log else "density")
    return figure
