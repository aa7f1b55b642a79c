"""The rates that a regression predicts for new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats
from coarsefit.inference.regression.contrasts import Effects
from coarsefit.inference.regression.model import FEW_CLUSTERS, Model
from coarsefit.jobs.common import note_lists
from coarsefit.jobs.results import Results
from coarsefit.model.groups import Groups, Key
from coarsefit.model.reports import Origin
from coarsefit.tables.covariates import Observations, read_new_rows
from coarsefit.tables.results import ResultTable
from coarsefit.views.regress import predictions_view
from coarsefit.views.view import View


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """With a random intercept, `typical_*` and `mean_*` stand in the place of the one rate."""

    group: Mapping[str, str]  # The row's covariates.
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    typical_rate: float | None = None
    typical_low: float | None = None
    typical_high: float | None = None
    mean_rate: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None
    status: str
    notes: tuple[str, ...]


class Predictions(Results[Prediction]):
    row_type = Prediction

    def view(self) -> View:
        return predictions_view(self.table)


def predict_rates(
    seen: Observations, fits: Sequence[Effects], data: object, settings: Mapping[str, Any]
) -> Predictions:
    labels, covariates, matrix = read_new_rows(data, seen.terms, seen.origin.options)
    outside = np.zeros(labels.count, dtype=np.bool_)
    for name, new in covariates.items():
        if not isinstance(new, Key) and not isinstance(old := seen.covariates[name], Key):
            outside |= (new < old.min()) | (new > old.max())
    origin = Origin()
    if fits[0].interval is None and len(np.unique(matrix, axis=0)) > limits.PROFILED_ROWS:
        fits = [replace(fit, interval="wald") for fit in fits]
        settings = {**settings, "interval": "wald"}
        origin = origin.remarking(
            f"Past {limits.PROFILED_ROWS} different rows, predictions have Wald limits. Add "
            "`--interval profile` to wait for profile limits."
        )
    tables = []
    for fit in fits:
        model = fit.model
        found = fit.coefficients(matrix, tested=False)
        typical = model.rows.link.rate(np.array([found.estimate, found.low, found.high]))
        rates = {"": typical}
        if model.random:
            rates = {
                "typical_": typical,
                "mean_": model.rows.link.rate(fit.population_means(matrix)),
            }
        columns: dict[str, Any] = {
            prefix + name: values * settings["per"]
            for prefix, three in rates.items()
            for name, values in zip(("rate", "low", "high"), three, strict=True)
        }
        columns["status"] = contrast_status(model, found.estimate, "at-zero", "at-limit")
        flags = {"extrapolated": outside, **cluster_notes(fit, matrix, found.estimate)}
        tables.append(columns | {"notes": note_lists(flags, labels.count)})
    table = stacked(seen.groups, tables)
    repeated = labels.take(np.tile(np.arange(labels.count), len(fits)))
    groups = Groups({**table.groups.keys, **repeated.keys}, len(table))
    return Predictions(replace(table, settings=settings, groups=groups, origin=origin))


def cluster_notes(fit: Effects, rows: Floats, estimate: Floats) -> dict[str, Bools]:
    support = fit.support(rows)
    finite = np.isfinite(estimate)
    return {
        "few-clusters": finite & (support < FEW_CLUSTERS),
        "no-robust-error": (finite & np.isnan(support)) | (fit.model.robust and fit.model.at_edge),
        "spread-unknown": np.full(len(rows), fit.model.spread_unknown),
    }


def contrast_status(model: Model, estimate: Floats, below: str, above: str) -> list[str]:
    if not model.optimum.converged:
        return ["not-converged"] * len(estimate)
    cases = [np.isnan(estimate), estimate == -np.inf, estimate == np.inf]
    return list(map(str, np.select(cases, ["not-identified", below, above], "ok")))


def stacked(groups: Groups, tables: Sequence[Mapping[str, Any]]) -> ResultTable:
    """One table from each group's columns."""
    columns = {
        name: [cell for table in tables for cell in table[name]]
        if isinstance(first, list)
        else np.concatenate([t[name] for t in tables])
        for name, first in tables[0].items()
    }
    lengths = [len(next(iter(table.values()))) for table in tables]
    return ResultTable({}, groups.take(np.repeat(np.arange(len(tables)), lengths)), columns)
