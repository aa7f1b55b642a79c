"""The likelihood and the log-likelihood."""

import numpy as np
from matplotlib.figure import Figure

from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.plots.curves import (
    draw_curves,
    estimates_of,
    log_curves,
    overlay,
    rate_axis,
    shown_groups,
)
from coarsefit.tables.results import ResultTable


def plot_curves(fits: ResultTable, cells: Cells, histogram: bool) -> Figure:
    groups = shown_groups(cells)
    per = fits.settings["per"]
    part = cells.take(groups)
    estimates = estimates_of(fits, groups)
    axis = rate_axis(part, estimates)
    logs = log_curves(part, axis)
    maxima = fits.columns["loglik"][groups]
    orderings = histogram * likelihood.log_orderings(part)
    figure, ((left, right),) = overlay("Likelihood", "maximum", fits, groups, 2)

    # True heights are shown where they are of one order, and otherwise each curve's own share.
    relative = np.ptp(maxima + orderings) > 3 or (maxima + orderings).min() < -25
    shifts = -maxima if relative else orderings
    heights = [np.exp(curve + shift) for curve, shift in zip(logs, shifts, strict=True)]
    draw_curves(left, axis, heights, estimates, per)
    subject = "histogram" if histogram else "sequence"
    left.set_ylabel(
        "likelihood, as a share of its maximum" if relative else f"likelihood of the {subject}"
    )

    far_apart = np.ptp(maxima) > 200
    shifts = -maxima * far_apart
    peaks = maxima + shifts
    floor = peaks.min() - max(8, np.ptp(peaks) / 2)
    heights = [curve + shift for curve, shift in zip(logs, shifts, strict=True)]
    draw_curves(right, axis, heights, estimates, per, floor)
    right.set_ylabel(
        "log-likelihood, less its maximum" if far_apart else "log-likelihood of the sequence"
    )
    right.set_ylim(top=peaks.max() + 0.05 * (peaks.max() - floor))
    return figure
