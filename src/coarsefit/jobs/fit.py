"""`fit`: the rate of each group, with its interval."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats
from coarsefit.inference import fitting
from coarsefit.inference.dilution import adjusted_and_rarity
from coarsefit.inference.fitting import STATUSES, estimate
from coarsefit.inference.methods import Method, choose
from coarsefit.jobs.calling import (
    gather,
    job,
    note_lists,
    parts_by_group,
    scale,
    settings_of,
    split_off,
    tallies,
)
from coarsefit.jobs.results import Result, Results
from coarsefit.model.hidden import POISSON
from coarsefit.model.reports import Recorded
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.results import ResultTable
from coarsefit.views import fit as fit_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEW_CLUSTERS = 10
_RARE = 0.01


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
    # With `cluster`.
    clusters: int | None = None
    icc: float | None = None
    design_effect: float | None = None


class Fits(Results[Fit]):
    row_type = Fit

    def view(self) -> View:
        return fit_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.estimates import plot_fits

        return plot_fits(self.table)


@job(Fit)
def fit(
    data: Any = None,
    /,
    *,
    estimator: str | None = None,
    interval: str | None = None,
    level: float = 0.95,
    side: str = "both",
    like: str | None = None,
    cluster: str | None = None,
    per: float = 1,
    **options: Unpack[ReadOptions],
) -> Fits:
    """Estimate the rate. `data` is reports, or anything that `read` takes, with its options."""
    method, per = choose(estimator, interval, level, side, like), scale(per)
    if cluster is None:
        return fit_reports(gather(data, options), method, per, like)
    method.require_default("cluster")
    return _fit_clusters(gather(data, options, cluster=cluster), cluster, method, per)


def fit_reports(data: Recorded, method: Method, per: float, like: str | None = None) -> Fits:
    cells, found = data.cells, estimate(data.cells, method)
    rates, flags = np.array([found.rate, found.low, found.high]), dict(found.notes)
    more: dict[str, Floats] = {}
    if cells.hidden is POISSON:
        adjusted, rarity = adjusted_and_rarity(cells)
        more |= {"adjusted": adjusted * per, "rarity": rarity}
        flags["rare-outcome"] = (rarity < _RARE) & (np.diff(cells.strata.starts) <= 6)
    if cells.hidden is POISSON or like == "elda":
        with np.errstate(divide="ignore"):
            more |= dict(zip(("one_in", "one_in_high", "one_in_low"), 1 / rates, strict=True))
    columns = (
        _columns(
            data, rates * per, found.loglik, [STATUSES[s] for s in found.status.tolist()], flags
        )
        | more
    )
    settings = settings_of(cells.rule, method, per, like=like)
    return Fits(ResultTable(settings, data.groups, columns, data.origin), [cells])


def _columns(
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


def _fit_clusters(fine: Recorded, column: str, method: Method, per: float) -> Fits:
    from coarsefit.inference.regression.clustered import LARGEST_SD, Clustered, fit_clustered

    data, parent = split_off(fine, column)
    pooled = estimate(data.cells, method)
    tested = parts_by_group(fine, parent, data.groups.count)
    clusters = np.array([len(each) for each in tested], dtype=np.float64)
    values = np.array(
        [
            Clustered(rate, loglik=loglik)
            for rate, loglik in zip(pooled.rate, pooled.loglik, strict=True)
        ]
    ).T
    several = (clusters > 1) & ~np.isnan(pooled.rate)
    for group in progress.track(np.flatnonzero(several).tolist(), "Fitting clusters"):
        values[:, group] = fit_clustered(fine.cells.take(tested[group]), method.confidence)
    found = Clustered(*values)
    status = np.select(
        [~several, np.isnan(found.rate), found.rate == 0, found.rate == fine.cells.hidden.limit],
        [np.take(STATUSES, pooled.status), "not-converged", "at-zero", "at-limit"],
        "ok",
    )
    flags = {
        **pooled.rule_notes(),
        "one-cluster": clusters == 1,
        "few-clusters": several & (clusters < FEW_CLUSTERS),
        "spread-unknown": several & ~np.isnan(found.rate) & np.isnan(found.sd),
        "spread-at-limit": values[-1] > LARGEST_SD - 1e-3,
    }
    columns = _columns(data, values[:3] * per, values[3], status.tolist(), flags)
    columns |= {"clusters": clusters, "icc": found.icc, "design_effect": found.design_effect}
    settings = settings_of(data.rule, method, per, cluster=column)
    return Fits(ResultTable(settings, data.groups, columns, data.origin), [data.cells])
