"""Posterior densities."""

import numpy as np
from matplotlib.figure import Figure

from coarsefit.inference.credible import densities
from coarsefit.inference.priors import choose_prior
from coarsefit.model.cells import Cells
from coarsefit.plots.curves import draw_curves, estimates_of, overlay, rate_axis, shown_groups
from coarsefit.tables.results import ResultTable


def plot_posteriors(table: ResultTable, cells: Cells) -> Figure:
    groups = shown_groups(cells)
    per = table.settings["per"]
    groups = groups[~np.isnan(table.columns["rate"][groups])]
    figure, ((axes,),) = overlay(
        f"Posterior under the prior {table.settings['prior']}", "median", table, groups, 1
    )
    if not len(groups):
        return figure
    part = cells.take(groups)
    marks = estimates_of(table, groups)
    axis = rate_axis(part, marks)
    heights = densities(part, choose_prior(table.settings["prior"], cells.hidden), axis.rates)
    heights = [
        height * (rates if axis.log else 1 / per)
        for height, rates in zip(heights, axis.rates, strict=True)
    ]
    draw_curves(axes, axis, heights, marks, per)
    axes.set_ylabel("density of the log rate" if axis.log else "density")
    return figure
