"""The table of fitted rates, on which several jobs build."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference import fitting
from coarsefit.inference.dilution import judge_patterns
from coarsefit.inference.fitting import STATUSES, estimate
from coarsefit.inference.methods import Method
from coarsefit.jobs.common import note_lists, settings_of, tallies
from coarsefit.jobs.results import Result, Results
from coarsefit.jobs.survey import Level
from coarsefit.model.hidden import POISSON
from coarsefit.model.reports import Recorded
from coarsefit.tables.results import ResultTable
from coarsefit.views import fit as fit_view
from coarsefit.views import titers as titer_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, kw_only=True)
class Fit(Result):
    """One group's estimate. None stands for a value that is undefined."""

    pools: int
    positives: int | None
    trials: int | None
    rate: float | None
    low: float | None
    high: float | None
    loglik: float | None
    status: str
    notes: tuple[str, ...]
    # For amounts.
    adjusted: float | None = None
    rarity: float | None = None
    one_in: float | None = None
    one_in_low: float | None = None
    one_in_high: float | None = None
    # With `titer`.
    tcid50: float | None = None
    tcid50_low: float | None = None
    tcid50_high: float | None = None
    log10_tcid50: float | None = None
    log10_tcid50_low: float | None = None
    log10_tcid50_high: float | None = None
    # With `cluster`.
    clusters: int | None = None
    icc: float | None = None
    icc_at_high: float | None = None
    design_effect: float | None = None
    cluster_effect: float | None = None
    levels: tuple[Level, ...] = ()
    # With `threshold`.
    upper_bound: float | None = None
    below_threshold: bool | None = None


class Rates(Results[Fit]):
    row_type = Fit

    def view(self) -> View:
        if "tcid50" in self.table.columns:
            return titer_view.view(self.table)
        return fit_view.view(self.table)

    def shown(self) -> View:
        return Results.shown(replace(self, table=titer_view.in_titers(self.table)))

    def draw(self) -> "Figure":
        from coarsefit.plots.estimates import plot_fits
        from coarsefit.plots.limiting_dilution import is_limiting_dilution, plot_limiting_dilution

        if self.cells and is_limiting_dilution(self.table, self.cells[0]):
            return plot_limiting_dilution(self.table, self.cells[0])
        return plot_fits(titer_view.in_titers(self.table))


def fit_reports(data: Recorded, method: Method, per: float, like: str | None = None) -> Rates:
    cells = data.cells
    found = estimate(cells, method)
    rates = np.array([found.rate, found.low, found.high])
    flags = dict(found.notes)
    more: dict[str, Floats] = {}
    if cells.hidden is POISSON:
        patterns = judge_patterns(cells)
        more |= {"adjusted": patterns.adjusted * per, "rarity": patterns.rarity}
        flags["rare-outcome"] = patterns.improbable
    if cells.hidden is POISSON or like == "elda":
        with np.errstate(divide="ignore"):
            more |= dict(zip(("one_in", "one_in_high", "one_in_low"), 1 / rates, strict=True))
    status = [STATUSES[code] for code in found.status.tolist()]
    columns = rate_columns(data, rates * per, found.loglik, status, flags) | more
    settings = settings_of(cells.rule, method, per, like=like) | {"interval": found.interval}
    return Rates(ResultTable(settings, data.groups, columns, data.origin), [cells])


def rate_columns(
    data: Recorded, rates: Floats, loglik: Floats, status: list[str], flags: Any
) -> dict[str, Any]:
    rate, low, high = fitting.tidy(rates)
    values = {"rate": rate, "low": low, "high": high, "loglik": loglik}
    return {
        **tallies(data.cells),
        **values,
        "status": status,
        "notes": note_lists(flags, len(status)),
    }
