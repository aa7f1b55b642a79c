"""`fit`: the rate of each group, with its interval."""

from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Unpack

from coarsefit.inference.methods import Method, choose
from coarsefit.jobs.common import job, scale
from coarsefit.jobs.options import Estimator, Interval, Level, Like, Per, Side
from coarsefit.jobs.rates import Fit, Rates, fit_reports
from coarsefit.jobs.threshold import bounding_method, with_threshold
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.views.view import Section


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
    threshold: Annotated[
        float | Fraction | str | None,
        Option("Threshold", "Say whether the rate is shown to be below this, such as 1/1000."),
    ] = None,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Fits:
    """Estimate the rate, with its interval.

    `data` is reports, or anything that `read` takes.
    """
    method = choose(estimator, interval, level, side, like)
    per = scale(per)
    if cluster is not None:
        method.require_default("cluster")
    reports = gather(data, options, cluster=cluster)

    def fitted(method: Method) -> Rates:
        if cluster is None:
            return fit_reports(reports, method, per, like)
        from coarsefit.jobs.clustered import fit_clusters

        return fit_clusters(reports, cluster, replace(method, named_interval="lr"), per)

    rates = fitted(method)
    if threshold is not None:
        bounding = bounding_method(interval, level)
        bounds = rates if bounding == method else fitted(bounding)
        rates = with_threshold(rates, bounds, threshold)
    return Fits(rates.table, rates.cells)
