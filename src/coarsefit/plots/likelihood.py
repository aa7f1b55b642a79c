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
    groups, per = shown_groups(cells), fits.settings["per"]
    part, marks = cells.take(groups), estimates_of(fits, groups)
    axis, tops = rate_axis(part, marks), fits.columns["loglik"][groups]
    logs, factor = log_curves(part, axis), histogram * likelihood.log_orderings(part)
    # True heights are shown where they are of one order, and otherwise each curve's own share.
    relative = np.ptp(tops + factor) > 3 or (tops + factor).min() < -25
    sunk = np.ptp(tops) > 200
    figure, ((left, right),) = overlay("Likelihood", "maximum", fits, groups, 2)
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
