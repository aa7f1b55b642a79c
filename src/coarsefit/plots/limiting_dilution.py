"""The plot of a limiting dilution: the share of negative wells, on a log axis, against the dose."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coarsefit.arrays import Floats, sum_by
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import POISSON
from coarsefit.model.rules import is_perfect_alarm
from coarsefit.plots.canvas import COLOURS, GREY, WIDTH, canvas, caption, label, legend, plain_ticks
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers


def is_limiting_dilution(table: ResultTable, cells: Cells) -> bool:
    """Whether a few groups were each tested at several doses, which are whole numbers of cells."""
    if "one_in" not in table.columns or "tcid50" in table.columns:
        return False
    doses = np.diff(cells.strata.starts)
    frequent = (table.columns["one_in"] < 1) & (table.columns["one_in"] > 0)
    in_cells = cells.hidden is POISSON and (cells.size % 1 == 0).all() and not frequent.any()
    return bool(
        (in_cells or table.settings.get("like") == "elda")
        and is_perfect_alarm(cells.rule)
        and 0 < len(table) <= len(COLOURS)
        and doses.max() > 1
    )


def plot_limiting_dilution(table: ResultTable, cells: Cells) -> Figure:
    strata = cells.strata
    negative = ~np.isin(cells.code, cells.rule.positives)
    share = sum_by(cells.stratum, cells.pools * negative, len(strata.size)) / strata.pools
    floor = 0.5 / max(strata.pools.max(), 5)  # Below any share that can be seen, except 0.
    end = 1.05 * strata.size.max()
    pools = "wells" if table.nouns.pools == "pools" else table.nouns.pools
    title = f"Negative {pools} by dose, with fitted lines and {numbers.level_name(table.settings)}s"
    figure, ((axes,),) = canvas(WIDTH, 4.5, title)
    rates = np.array([table.columns[name] for name in ("rate", "low", "high")])
    intensities = cells.hidden.intensity(rates / table.settings["per"])
    for group, colour in enumerate(COLOURS[: len(table)]):
        _draw_fit(axes, intensities[:, group], end, floor, colour)
        for shown, marker in ((share > 0, "o"), (share == 0, "v")):
            own = shown & (strata.group == group)
            heights = np.maximum(share[own], floor)
            axes.plot(strata.size[own], heights, marker, color=colour, clip_on=False, zorder=3)
    axes.axhline(np.exp(-1), color=GREY, linewidth=0.8, linestyle=":")
    axes.annotate("37%", (end, np.exp(-1)), ha="right", va="bottom", fontsize=8)
    axes.set(
        xlim=(0, end),
        ylim=(floor, 1),
        xlabel=label(f"dose ({table.nouns.unit})" if table.nouns.unit else "dose"),
        ylabel=label(f"negative {pools}"),
    )
    plain_ticks(axes, "x")
    plain_ticks(axes, "y", log=True, percent=True)
    legend(figure, _names(table))
    caption(figure, "Triangle: none was negative." if (share == 0).any() else "")
    return figure


def _draw_fit(axes: Axes, intensities: Floats, end: float, floor: float, colour: str) -> None:
    """Under one hit, the log of the negative share is minus the intensity times the dose."""
    dose = np.r_[0, np.geomspace(end * 1e-6, end, 200)]
    rate, low, high = np.minimum(intensities, 1e100)
    with np.errstate(under="ignore"):
        line, top, bottom = (np.maximum(np.exp(-t * dose), floor / 1e3) for t in (rate, low, high))
    axes.fill_between(dose, bottom, top, color=colour, alpha=0.12, linewidth=0)
    if np.isfinite(intensities[0]):
        axes.plot(dose, line, color=colour, linewidth=1.5)


def _names(table: ResultTable) -> list[str]:
    names = []
    for name, record in zip(table.groups.names(), table.records(), strict=True):
        if record["status"] == "at-zero":
            frequency = f"at most 1 in {numbers.figure(record['one_in_low'], 3)}"
        elif record["status"] == "at-limit":
            frequency = f"at least 1 in {numbers.figure(record['one_in_high'], 3)}"
        elif record["one_in"] is None:
            frequency = record["status"]
        else:
            frequency = f"1 in {numbers.figure(record['one_in'], 3)}"
        names.append(f"{name}: {frequency}" if table.groups.keys else frequency)
    return names
