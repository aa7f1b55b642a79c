"""`fit`: the rate of each group, with its interval."""

from fractions import Fraction
from typing import Annotated, Any, Unpack

from coarsefit.errors import InputError
from coarsefit.inference.endpoints import ENDPOINTS
from coarsefit.inference.estimators import ESTIMATORS
from coarsefit.inference.methods import Method, choose
from coarsefit.jobs.common import job, scale
from coarsefit.jobs.estimate_options import EstimateOptions
from coarsefit.jobs.options import Interval, Level, Like, Per, Side
from coarsefit.jobs.rates import Fit, Rates, fit_reports
from coarsefit.jobs.survey import AssumedIcc, ClusterForm, Clusters, Survey
from coarsefit.jobs.threshold import bounding_method, with_threshold
from coarsefit.jobs.titers import bounds_in_titers, require_titration, with_endpoints, with_titers
from coarsefit.options import Option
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
    estimator: Annotated[
        str | None,
        Option("Estimator", "How the rate is estimated.", choices=(*ESTIMATORS, *ENDPOINTS)),
    ] = None,
    interval: Interval = None,
    level: Level = 0.95,
    side: Side = "both",
    like: Like = None,
    cluster: Clusters = None,
    form: ClusterForm = None,
    icc: AssumedIcc = None,
    threshold: Annotated[
        float | Fraction | str | None,
        Option("Threshold", "Say whether the rate is shown to be below this, such as 1/1000."),
    ] = None,
    titer: Annotated[
        bool,
        Option(
            "Titer", "Give the TCID50 per unit, and its log10.", "switch", group="Laboratory sheets"
        ),
    ] = False,
    per: Per = 1,
    **options: Unpack[EstimateOptions],
) -> Fits:
    """Estimate the rate, with its interval.

    `data` is reports, or anything that `read` takes.
    """
    endpoint = estimator if estimator in ENDPOINTS else None
    method = choose("mle" if endpoint else estimator, interval, level, side, like)
    per = scale(per)
    survey = Survey.of(cluster, form, icc)
    reports = survey.gather(data, options)
    modelled = survey.needs_model(reports, method)
    if titer or endpoint:
        require_titration(reports.cells, estimator, modelled)
    if "tray" in reports.origin.options and per != 1:
        raise InputError("With --tray, rates are per 100 mL, so leave out --per.", option="per")

    def fitted(method: Method) -> Rates:
        if not modelled:
            return fit_reports(reports, method, per, like)
        from coarsefit.jobs.clustered import fit_survey

        return fit_survey(reports, survey, method, per)

    rates = fitted(method)
    if threshold is not None:
        bounding = bounding_method(interval, level)
        bounds = rates if bounding == method else fitted(bounding)
        bounds = bounds_in_titers(bounds) if titer or endpoint else bounds
        rates = with_threshold(rates, bounds, threshold)
    if endpoint:
        rates = with_endpoints(rates, endpoint)
    if titer or endpoint:
        rates = with_titers(rates)
    return Fits(rates.table, rates.cells)
