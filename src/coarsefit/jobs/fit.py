"""`fit`: the rate of each group, with its interval."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from coarsefit.inference.methods import choose
from coarsefit.jobs.common import (
    job,
    scale,
)
from coarsefit.jobs.options import Estimator, Interval, Level, Like, Per, Side
from coarsefit.jobs.rates import Fit, Rates, fit_reports
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.views.view import Section

if TYPE_CHECKING:
    pass


class Fits(Rates):
    def sections(self) -> list[Section]:
        from coarsefit.jobs.report import fit_sections

        return fit_sections(self)


@job(Fit)
def fit(
    data: Any = None,
    /,
    *,
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    side: Side = "both",
    like: Like = None,
    cluster: Annotated[
        str | None,
        Option(
            "Sites",
            "A column of sites whose rates may differ. Gives the population's mean rate.",
            "column",
        ),
    ] = None,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Fits:
    """Estimate the rate, with its interval.

    `data` is reports, or anything that `read` takes.
    """
    method, per = choose(estimator, interval, level, side, like), scale(per)
    if cluster is None:
        rates = fit_reports(gather(data, options), method, per, like)
    else:
        from coarsefit.jobs.clustered import fit_clusters

        method.require_default("cluster")
        rates = fit_clusters(gather(data, options, cluster=cluster), cluster, method, per)
    return Fits(rates.table, rates.cells)
