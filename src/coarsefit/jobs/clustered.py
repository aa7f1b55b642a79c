"""`fit` where there is more to estimate than a rate: clusters, or a test's accuracy."""

from collections.abc import Sequence

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Bools
from coarsefit.inference.dilution import judge_patterns
from coarsefit.inference.fitting import STATUSES, estimate, point_estimates
from coarsefit.inference.methods import Method
from coarsefit.inference.misfit import fit_warnings
from coarsefit.inference.regression.levels import LevelFit
from coarsefit.inference.regression.model import FEW_CLUSTERS, Model
from coarsefit.inference.regression.one_rate import (
    RateFit,
    fit_rate,
    rests_on_saturation,
    summarise,
)
from coarsefit.jobs.common import settings_of
from coarsefit.jobs.rates import Rates, rate_columns
from coarsefit.jobs.survey import Level, Sample, Survey
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import POISSON
from coarsefit.model.reports import Recorded
from coarsefit.tables.results import ResultTable, plain


def fit_survey(fine: Recorded, survey: Survey, method: Method, per: float) -> Rates:
    data, samples = survey.samples(fine)
    clustering = survey.clustering(data.cells)
    pooled = point_estimates(data.cells)
    models: list[Model | None] = [None] * len(samples)
    fits = [RateFit()] * len(samples)
    for group in progress.track(np.flatnonzero(~np.isnan(pooled.rate)).tolist(), "Fitting"):
        models[group] = model = fit_rate(*samples[group], clustering)
        fits[group] = summarise(model, samples[group].cells, method.confidence)
    status = [
        STATUSES[own] if model is None else rate_status(fit.rate, data.cells)
        for model, fit, own in zip(models, fits, pooled.status.tolist(), strict=True)
    ]
    values = {name: np.array([getattr(fit, name) for fit in fits]) for name in RateFit._fields[:-1]}
    settings = settings_of(data.rule, method, per) | survey.settings(data.cells)
    origin = data.origin
    flags = survey_notes(data.cells, survey, samples, models)
    if method.confidence.side != "both" and method.named_interval is None:
        # A bound decides a pass or a fail, and admitting to more uncertainty must not win a pass.
        exact = estimate(data.cells, method)
        widened = (exact.low < values["low"]) | (exact.high > values["high"])
        values["low"] = np.minimum(values["low"], exact.low)
        values["high"] = np.maximum(values["high"], exact.high)
        values["icc_at_high"][widened] = np.nan
        if widened.any():
            settings |= {"interval": exact.interval} if widened.all() else {}
            origin = origin.remarking(
                "Where the likelihood-ratio bound was tighter than the exact one for a known "
                "accuracy and no clusters, the exact one is given."
            )
    elif (saturated := flags["saturated-clusters"]).any() and method.named_interval is None:
        # Pooling the clusters can only understate their mean, whatever the form of their spread.
        pooled_low = estimate(data.cells, method).low
        values["low"] = np.where(saturated, np.minimum(values["low"], pooled_low), values["low"])
    rates = np.array([values["rate"], values["low"], values["high"]]) * per
    if data.cells.hidden is POISSON and not survey.columns:
        flags["rare-outcome"] = judge_patterns(data.cells).improbable
    columns = rate_columns(data, rates, values["loglik"], status, flags)
    if survey.columns:
        levels = [_levels(survey, *each) for each in zip(samples, fits, strict=True)]
        columns |= {
            "clusters": np.array([each[0].clusters for each in levels], dtype=np.float64),
            "icc": np.array([each[-1].icc for each in levels], dtype=np.float64),
            **{name: values[name] for name in ("icc_at_high", "design_effect", "cluster_effect")},
            "levels": levels,
        }
    return Rates(ResultTable(settings, data.groups, columns, origin), [data.cells])


def rate_status(rate: float, cells: Cells) -> str:
    if np.isnan(rate):
        return "not-converged"
    return "at-zero" if rate == 0 else "at-limit" if rate == cells.hidden.limit else "ok"


def survey_notes(
    cells: Cells, survey: Survey, samples: Sequence[Sample], models: Sequence[Model | None]
) -> dict[str, Bools]:
    """`cells` has a group for each sample. A model is None where there was nothing to fit."""
    estimated = bool(survey.columns) and not survey.icc
    clusters = np.array([sample.counts[0] if estimated else 0 for sample in samples])
    loglik = np.array([model.pools_loglik if model else np.nan for model in models])
    return {
        **fit_warnings(cells, loglik),
        "one-cluster": clusters == 1,
        "few-clusters": (clusters > 1) & (clusters < FEW_CLUSTERS),
        "spread-unknown": (clusters > 1) & [bool(m and m.spread_unknown) for m in models],
        "spread-at-limit": np.array([bool(m and m.spread_at_limit) for m in models]),
        "saturated-clusters": np.array(
            [
                bool(model and rests_on_saturation(model, sample.cells))
                for model, sample in zip(models, samples, strict=True)
            ]
        ),
    }


def _levels(survey: Survey, sample: Sample, fit: RateFit) -> tuple[Level, ...]:
    unfitted = [LevelFit(icc) for icc in survey.icc] or [LevelFit()] * len(survey.columns)
    return tuple(
        Level(column, count, *plain(tuple(found), finite=False))
        for column, count, found in zip(
            survey.columns, sample.counts, fit.levels or unfitted, strict=True
        )
    )
