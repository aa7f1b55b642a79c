"""`regress`: a rate that varies with covariates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats, run_starts
from coarsefit.errors import InputError, listed, quoted
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.links import choose_link
from coarsefit.inference.misfit import fit_warnings
from coarsefit.inference.mixing import normal_form
from coarsefit.inference.regression.contrasts import Contrasts, Effects
from coarsefit.inference.regression.fitting import add_clusters, fit_model
from coarsefit.inference.regression.levels import LevelFit, Levels
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.rows import ModelRows
from coarsefit.jobs.common import note_lists, recorded, scale, settings_of
from coarsefit.jobs.options import Level, Per
from coarsefit.jobs.predictions import (
    Predictions,
    cluster_notes,
    contrast_status,
    predict_rates,
    stacked,
)
from coarsefit.jobs.results import Results
from coarsefit.jobs.survey import Level as ClusterLevel
from coarsefit.jobs.survey import check_nesting, nested_columns, overall_remarks, refusing_crossed
from coarsefit.model.cells import Cells
from coarsefit.model.members import validations_of
from coarsefit.options import Option
from coarsefit.tables.covariates import Observations
from coarsefit.tables.options import Names, ReadOptions
from coarsefit.tables.regrouped_observations import read_observations
from coarsefit.tables.results import ResultTable
from coarsefit.views import regress as regress_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Term:
    group: Mapping[str, str]
    term: str
    estimate: float | None
    se: float | None
    low: float | None
    high: float | None
    p_value: float | None
    ratio: float | None  # The odds ratio or rate ratio, with its limits.
    ratio_low: float | None
    ratio_high: float | None
    status: str
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TermTest:
    group: Mapping[str, str]
    term: str
    statistic: float | None
    df: int
    p_value: float | None
    method: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Regression(Results[Term]):
    """One row for each term. `loglik`, `aic` and `sd` are None with `by`: see `to_json`."""

    row_type = Term
    observations: Observations
    fits: Sequence[Effects]

    @property
    def terms(self) -> dict[str, Term]:
        return {", ".join([*term.group.values(), term.term]): term for term in self}

    @property
    def loglik(self) -> float | None:
        return self.table.settings.get("loglik")

    @property
    def aic(self) -> float | None:
        return self.table.settings.get("aic")

    @property
    def sd(self) -> float | None:
        return self.table.settings.get("sd")

    @property
    def levels(self) -> list[ClusterLevel]:
        """With `random`, how much each level's clusters vary; with `by`, for each group in turn."""
        records = self.table.parts["levels"]().records() if "levels" in self.table.parts else []
        return [ClusterLevel(**{k: v for k, v in each.items() if k != "group"}) for each in records]

    @property
    def tests(self) -> list[TermTest]:
        """Whether each term could be dropped. The smaller models are fitted on first use."""
        return [TermTest(**record) for record in self.table.parts["tests"]().records()]

    def predict(self, data: Any) -> Predictions:
        """The rate per trial for each row of a file, a dataframe or a mapping of columns."""
        return predict_rates(self.observations, self.fits, data, self.table.settings)

    def view(self) -> View:
        return regress_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.jobs.fitted_curves import fitted_panels
        from coarsefit.plots.regression import plot_regression

        return plot_regression(self.table, *fitted_panels(self.observations, self.fits))


@recorded
def regress(
    data: Any = None,
    /,
    *,
    formula: Annotated[
        str, Option("Formula", 'The covariates, as in "~ species + bs(Date:epiweek, 4)".')
    ],
    link: Annotated[
        str | None, Option("Link", "logit (the default) or cloglog for sizes; log for amounts.")
    ] = None,
    cluster: Annotated[
        Names | None,
        Option(
            "Sites, for robust errors",
            "A column of sites, for cluster-robust errors. Of nested levels, the outermost counts.",
            "column",
            repeats=True,
        ),
    ] = None,
    random: Annotated[
        Names | None,
        Option(
            "Sites, as a random effect",
            "A column of sites, for a random intercept. For sites within villages, give the "
            "villages first.",
            "column",
            repeats=True,
        ),
    ] = None,
    interval: Annotated[
        str | None,
        Option(
            "Interval",
            "How limits and p-values are found. The default is profile, or wald for robust errors.",
            choices=("profile", "wald"),
        ),
    ] = None,
    level: Level = 0.95,
    predict: Annotated[
        Any, Option("Predict for", "A table of covariates to predict the rate for.", "table")
    ] = None,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Regression:
    """Let the rate vary with covariates."""
    confidence = Confidence(level)
    per = scale(per)
    if cluster and (random or interval == "profile"):
        raise InputError(
            "--cluster corrects Wald errors, so it goes with neither --random nor "
            "`--interval profile`. For nested levels, repeat --random.",
            option="cluster",
        )
    option = "cluster" if cluster else "random"
    sites = nested_columns(cluster or random, option)
    with refusing_crossed(sites, option):
        seen = read_observations(data, options, formula, (option, *sites) if sites else None)
    remarks = check_nesting(seen.clusters, sites, option, seen.dated_clusters)
    if cluster and len(sites) > 1:
        remarks = [f"Robust errors over {quoted(sites[0])} allow for every level nested within it."]
    remarks += overall_remarks(seen.groups, seen.group, seen.clusters, sites)
    pooled = seen.outcomes.cells(seen.group, seen.groups.count)
    models = list(_models(seen, pooled, link, option))
    fits = [Effects(model, confidence, "wald" if cluster else interval) for model in models]
    levels = sites if random else ()
    warnings = fit_warnings(pooled, np.array([model.pools_loglik for model in models]))
    table = stacked(
        seen.groups,
        [
            _terms(fit, seen.terms.names, levels, notes)
            for fit, notes in zip(fits, note_lists(warnings, pooled.groups), strict=True)
        ],
    )
    summary = stacked(seen.groups, list(map(_summary, models, pooled.total())))
    settings = settings_of(pooled.rule, None, per, formula=formula, link=models[0].rows.link.name)
    settings |= {option: " / ".join(sites)} if sites else {}
    settings |= {"accuracy": "profiled"} if validations_of(pooled.rule) else {}
    settings |= _method_settings(fits[0])
    if not seen.groups.keys:
        settings |= {name: summary.values(name)[0] for name in ("loglik", "aic", "sd")}

    parts: dict[str, Callable[[], ResultTable]] = {
        "models": lambda: summary,
        "tests": partial(_tests, seen, fits),
    }
    if levels:
        parts["levels"] = lambda: stacked(seen.groups, [_levels(fit, levels) for fit in fits])
    if predict is not None:
        predictions = predict_rates(seen, fits, predict, settings).table
        parts["predictions"] = lambda: predictions
        remarks += predictions.origin.remarks
    origin = seen.origin
    for remark in [*remarks, *_collinear_remarks(table)]:
        origin = origin.remarking(remark)
    return Regression(
        replace(table, settings=settings, origin=origin, parts=parts), observations=seen, fits=fits
    )


def _models(seen: Observations, cells: Cells, link: str | None, option: str) -> Iterator[Model]:
    starts = np.r_[np.flatnonzero(run_starts(seen.group)), len(seen.group)]
    clusters = seen.clusters if option == "random" else seen.clusters[:1]
    whole = ModelRows(seen.matrix, seen.outcomes, choose_link(link, cells.hidden), clusters)
    if clusters and not seen.groups.keys:
        _require_clusters(whole, cells, option)
    for group in progress.track(range(seen.groups.count), "Fitting", always=True):
        model = fit_model(
            whole.take(slice(*starts[group : group + 2])), cells.take(np.array([group]))
        )
        random = clusters and option == "random"
        yield add_clusters(model, normal_form(whole.link)) if random else model


def _require_clusters(rows: ModelRows, pooled: Cells, option: str) -> None:
    if len(rows.cluster_starts[0]) == 1:
        raise InputError(
            "There is only one cluster, so nothing shows how clusters vary.", option=option
        )
    alone = pooled.pools.sum() == len(rows.cluster_starts[-1])
    if option == "random" and alone and len(pooled.rule.reports) == 2:
        raise InputError(
            "Every cluster has one pool, whose report cannot show how clusters vary. Leave out "
            "that --random: such pools are independent already.",
            option="random",
        )


def _method_settings(fit: Effects) -> dict[str, Any]:
    model = fit.fit
    information = "observed" if model.expected_information is None else "expected"
    settings = {
        "estimator": "mle",
        "interval": fit.interval or "profile",
        "level": fit.confidence.level,
        "ratio": model.rows.link.ratio,
        "information": "cluster-robust" if model.robust else information,
    }
    return settings | ({"form": normal_form(model.rows.link).name} if model.random else {})


def _terms(
    fit: Effects, names: Sequence[str], levels: Sequence[str], standing: tuple[str, ...]
) -> dict[str, Any]:
    """`standing` holds the warnings about the whole fit, which go with every term."""
    model = fit.fit
    every = np.eye(len(names))
    found = fit.coefficients(every)
    with np.errstate(over="ignore"):
        ratios: Floats = np.exp([found.estimate, found.low, found.high])
    ratios[:, np.isnan(found.estimate) | (np.array(names) == "Intercept")] = np.nan
    flags = {"collinear": ~model.basis.sees(every), **cluster_notes(fit, every, found.estimate)}
    notes = note_lists(flags, len(names))
    for level in range(len(levels)):
        sd = _spread(fit).sd(level, wald=fit.interval == "wald")
        found = Contrasts(*np.c_[np.array(found), np.array(sd)])
        ratios = np.c_[ratios, np.full(3, np.nan)]
        notes.append(("spread-unknown",) if model.spread_unknown else ())
    standing += ("several-maxima",) if model.several else ()
    return {
        "term": [*names, *(f"sd({column})" for column in levels)],
        **found._asdict(),
        **dict(zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True)),
        "status": contrast_status(model, found.estimate, "separated", "separated"),
        "notes": [standing + own for own in notes],
    }


def _spread(fit: Effects) -> Levels:
    return Levels(fit.fit, fit.confidence, quick=fit.interval != "profile")


def _levels(fit: Effects, columns: Sequence[str]) -> dict[str, Any]:
    found = np.array(list(map(_spread(fit).fit, range(len(columns)))))
    return {
        "column": list(columns),
        "clusters": np.array(list(map(len, fit.fit.rows.cluster_starts)), dtype=np.float64),
        **dict(zip(LevelFit._fields, found.T, strict=True)),
    }


def _summary(model: Model, pools: float) -> dict[str, Any]:
    x, _, converged = model.optimum
    loglik = model.loglik if converged else np.nan
    one_sd = model.random and len(model.rows.clusters) == 1 and converged
    values = {
        "pools": pools,
        "clusters": model.clusters or np.nan,
        "parameters": len(x),
        "loglik": loglik,
        "aic": 2 * (len(x) - loglik),
        "sd": model.likelihood.spreads_at(x)[0] if one_sd else np.nan,
    }
    return {name: np.array([value], dtype=np.float64) for name, value in values.items()}


def _tests(seen: Observations, fits: Sequence[Effects]) -> ResultTable:
    droppable = seen.terms.droppable()
    every = np.eye(len(seen.terms.names))
    tables = []
    for fit in fits:
        found = [
            fit.test(np.delete(every, columns, axis=1))
            for columns in progress.track(list(droppable.values()), "Testing terms")
        ]
        values = dict(
            zip(("statistic", "df", "p_value"), np.reshape(found, (-1, 3)).T, strict=True)
        )
        method = "cluster-robust Wald" if fit.model.robust else "likelihood ratio"
        tables.append({"term": list(droppable), **values, "method": [method] * len(found)})
    return stacked(seen.groups, tables)


def _collinear_remarks(table: ResultTable) -> list[str]:
    terms = zip(table.columns["term"], table.columns["notes"], strict=True)
    named = listed(dict.fromkeys(name for name, notes in terms if "collinear" in notes), 40)
    remark = f"These terms are collinear, so they have no estimates of their own: {named}."
    return [remark] if any("collinear" in notes for notes in table.columns["notes"]) else []
