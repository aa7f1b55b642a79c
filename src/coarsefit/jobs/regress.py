"""`regress`: a rate that varies with covariates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats, Ints, run_starts
from coarsefit.errors import InputError, listed
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.fitting import estimate
from coarsefit.inference.links import choose_link
from coarsefit.inference.regression.fitting import fit_model
from coarsefit.inference.regression.model import Contrasts, Model
from coarsefit.inference.regression.study import Study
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
from coarsefit.model.cells import Cells
from coarsefit.options import Option
from coarsefit.tables.covariates import Observations, read_observations
from coarsefit.tables.options import ReadOptions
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
    models: Sequence[Model]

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
    def tests(self) -> list[TermTest]:
        """Whether each term could be dropped. The smaller models are fitted on first use."""
        return [TermTest(**record) for record in self.table.parts["tests"]().records()]

    def predict(self, data: Any) -> Predictions:
        """The rate per trial for each row of a file, a dataframe or a mapping of columns."""
        return predict_rates(self.observations, self.models, data, self.table.settings)

    def view(self) -> View:
        return regress_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.regression import plot_regression

        return plot_regression(self.table, self.observations, self.models)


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
        str | None,
        Option(
            "Sites, for robust errors", "A column of sites, for cluster-robust errors.", "column"
        ),
    ] = None,
    random: Annotated[
        str | None,
        Option("Sites, as a random effect", "A column of sites, for a random intercept.", "column"),
    ] = None,
    interval: Annotated[
        str, Option("Interval", "How the limits are found.", choices=("wald", "profile"))
    ] = "wald",
    level: Level = 0.95,
    predict: Annotated[
        Any, Option("Predict for", "A table of covariates to predict the rate for.", "table")
    ] = None,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Regression:
    """Let the rate vary with covariates."""
    confidence, per = Confidence(level), scale(per)
    if cluster is not None and (random is not None or interval == "profile"):
        raise InputError(
            "--cluster corrects Wald errors, so it goes with neither --random nor --interval "
            "profile.",
            option="cluster",
        )
    site = (
        ("cluster", cluster)
        if cluster is not None
        else ("random", random)
        if random is not None
        else None
    )
    seen = read_observations(data, options, formula, site)
    pooled = seen.outcomes.cells(seen.group, seen.groups.count)
    models = list(_models(seen, pooled, link, random is not None))
    names = [*seen.terms.names, *([f"sd({random})"] if random else [])]
    standing = note_lists(estimate(pooled).rule_notes(), pooled.groups)
    rows = [
        _terms(model, len(seen.terms.names), confidence, interval == "profile", notes)
        for model, notes in zip(models, standing, strict=True)
    ]
    table = stacked(seen.groups, [{"term": names, **each} for each in rows])
    table.columns["ratio"][np.array(table.columns["term"]) == "Intercept"] = np.nan
    for end in ("ratio_low", "ratio_high"):
        table.columns[end][np.isnan(table.columns["ratio"])] = np.nan
    summary = stacked(
        seen.groups,
        [_summary(model, pools) for model, pools in zip(models, pooled.total(), strict=True)],
    )
    first = models[0]
    settings = settings_of(
        pooled.rule,
        None,
        per,
        formula=formula,
        link=first.study.link.name,
        cluster=cluster,
        random=random,
    )
    settings |= {
        "estimator": "mle",
        "interval": interval,
        "level": confidence.level,
        "ratio": first.study.link.ratio,
    }
    settings["information"] = (
        "cluster-robust" if first.robust else "observed" if first.expected is None else "expected"
    )
    if not seen.groups.keys:
        settings |= {name: summary.values(name)[0] for name in ("loglik", "aic", "sd")}
    parts: dict[str, Callable[[], ResultTable]] = {
        "models": lambda: summary,
        "tests": cache(partial(_tests, seen, models)),
    }
    if predict is not None:
        predictions = predict_rates(seen, models, predict, settings).table
        parts["predictions"] = lambda: predictions
    collinear = [
        name
        for name, notes in zip(table.columns["term"], table.columns["notes"], strict=True)
        if "collinear" in notes
    ]
    origin = seen.origin
    if collinear:
        named = listed(dict.fromkeys(collinear), 40)
        remark = f"These terms are collinear, so they have no estimates of their own: {named}."
        origin = origin.remarking(remark)
    return Regression(
        replace(table, settings=settings, origin=origin, parts=parts),
        observations=seen,
        models=models,
    )


def _models(seen: Observations, cells: Cells, link: str | None, random: bool) -> Iterator[Model]:
    starts = np.r_[np.flatnonzero(run_starts(seen.group)), len(seen.group)]
    whole = Study(seen.matrix, seen.outcomes, choose_link(link, cells.hidden), seen.cluster)
    for group in progress.track(range(seen.groups.count), "Fitting", always=True):
        study = whole.part(slice(starts[group], starts[group + 1]))
        cluster = study.cluster
        if cluster is not None and cluster[0] == cluster[-1] and not seen.groups.keys:
            raise InputError(
                "There is only one cluster, so nothing shows how clusters vary.",
                option="random" if random else "cluster",
            )
        pooled = cells.take(np.array([group]))
        if (
            random
            and cluster is not None
            and len(pooled.rule.reports) == 2
            and not seen.groups.keys
        ):
            _require_shared_clusters(pooled, cluster)
        yield fit_model(study, pooled, random)


def _require_shared_clusters(pooled: Cells, cluster: Ints) -> None:
    if pooled.pools.sum() == np.count_nonzero(run_starts(cluster)):
        raise InputError(
            "Every cluster has one pool, whose report cannot show how clusters vary. Leave out "
            "--random: such pools are independent already.",
            option="random",
        )


def _terms(
    model: Model, count: int, confidence: Confidence, profiled: bool, standing: tuple[str, ...]
) -> dict[str, Any]:
    """`standing` holds the notes on the rule, which go with every term."""
    every = np.eye(count)
    found = model.contrasts(every, confidence, profiled)
    with np.errstate(over="ignore"):
        ratios: Floats = np.exp([found.estimate, found.low, found.high])
    flags = {"collinear": ~model.basis.sees(every), **cluster_notes(model, every, found.estimate)}
    notes = note_lists(flags, count)
    if model.random:
        found = Contrasts(*np.c_[np.array(found), np.array(model.spread(confidence, profiled))])
        ratios = np.c_[ratios, np.full(3, np.nan)]
        notes.append(("spread-unknown",) if model.spread_unknown else ())
    standing += ("several-maxima",) if model.several else ()
    columns = found._asdict() | dict(zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True))
    return columns | {
        "status": contrast_status(model, found.estimate, "separated", "separated"),
        "notes": [standing + own for own in notes],
    }


def _summary(model: Model, pools: float) -> dict[str, Any]:
    loglik = model.loglik if model.summit.converged else np.nan
    values = {
        "pools": pools,
        "clusters": model.clusters or np.nan,
        "parameters": model.parameters,
        "loglik": loglik,
        "aic": 2 * (model.parameters - loglik),
        "sd": model.sd if model.random and model.summit.converged else np.nan,
    }
    return {name: np.array([value], dtype=np.float64) for name, value in values.items()}


def _tests(seen: Observations, models: Sequence[Model]) -> ResultTable:
    droppable, every = seen.terms.droppable(), np.eye(len(seen.terms.names))
    tables = []
    for model in models:
        found = [
            model.test(np.delete(every, columns, axis=1))
            for columns in progress.track(list(droppable.values()), "Testing terms")
        ]
        values = dict(
            zip(("statistic", "df", "p_value"), np.reshape(found, (-1, 3)).T, strict=True)
        )
        method = "cluster-robust Wald" if model.robust else "likelihood ratio"
        tables.append({"term": list(droppable), **values, "method": [method] * len(found)})
    return stacked(seen.groups, tables)
