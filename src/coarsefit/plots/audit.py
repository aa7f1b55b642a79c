"""The likelihood before and after coarsening, and the information kept against the rate."""

import numpy as np
from matplotlib.figure import Figure

from coarsefit.inference.audit import information_kept
from coarsefit.model.cells import Cells
from coarsefit.plots.canvas import COLOURS, WIDTH, canvas, label, legend, plain_ticks
from coarsefit.plots.curves import (
    draw_curves,
    estimates_of,
    log_curves,
    rate_axis,
    shown_groups,
)
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers, quantities
from coarsefit.views.audit import readings
from coarsefit.views.audit import title as audit_title

_MOST_GROUPS = 6


def plot_audit(table: ResultTable, fine: Cells, coarse: Cells) -> Figure:
    per, tested = table.settings["per"], shown_groups(coarse)
    groups = np.sort(tested[np.argsort(-coarse.total()[tested], kind="stable")[:_MOST_GROUPS]])
    fits = {f"read as {readings(table)[1]}": (table.columns["after"], coarse)}
    if table.settings["to"]:
        fits = {f"read finely, as {readings(table)[0]}": (table.columns["before"], fine), **fits}
    title = audit_title(table)
    title += (
        f" (the {len(groups)} groups with most pools, of {len(table):,})"
        if len(groups) < len(table)
        else ""
    )
    figure, grid = canvas(
        WIDTH, 1.3 + len(groups) * (2.2 if len(groups) == 1 else 1.9), title, len(groups), 2
    )
    for (left, right), group, name in zip(
        grid, groups[:, None], table.groups.take(groups).names(), strict=True
    ):
        # Rules differ, so each curve is worked out apart, along an axis that suits them all.
        marks = np.concatenate([estimates_of(fit, group) for fit, _ in fits.values()], axis=1)
        axis = rate_axis(coarse.take(group), marks.reshape(-1, 1))
        heights = [
            np.exp(log_curves(cells.take(group), axis)[0] - fit.columns["loglik"][group])
            for fit, cells in fits.values()
        ]
        draw_curves(left, axis._replace(rates=[axis.rates[0]] * len(fits)), heights, marks, per)
        left.set(xlabel=label(quantities.axis_name(table), 80), ylabel="likelihood / maximum")
        if table.groups.keys:
            left.set_title(label(name, 60), loc="left", fontsize=9.5)

        rates = np.linspace(0, min(3 * axis.end, fine.hidden.limit), 121)
        kept = information_kept(
            fine.take(np.repeat(group, len(rates))), coarse.rule, fine.hidden.log_intensity(rates)
        )
        right.plot(rates * per, kept, color="#333333", linewidth=1.8)
        share = table.columns["information_kept"][group[0]]
        if np.isfinite([share, marks[0, 0]]).all():
            right.plot(marks[0, 0] * per, share, "o", color=COLOURS[0], clip_on=False)
            right.annotate(
                numbers.percent(share),
                (marks[0, 0] * per, share),
                (7, 5),
                textcoords="offset points",
                fontsize=9,
            )
        right.set(
            xlabel=label(quantities.axis_name(table), 80),
            ylabel="information kept",
            ylim=(0, 1.08),
            xlim=(0, rates[-1] * per),
        )
        plain_ticks(right, "x")
        plain_ticks(right, "y", percent=True)
    if len(fits) > 1:
        legend(figure, list(fits))
    return figure
