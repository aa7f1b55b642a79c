"""`design size`: the pool size, or amount, with the least error."""

from dataclasses import replace
from typing import Annotated, Any, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.plans import Costs, Plan
from coarsefit.inference.design.sizing import Search, least_size
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer, performance_fields, plan_fields
from coarsefit.jobs.design.study import (
    MaxAmount,
    MaxSize,
    Number,
    Rate,
    Study,
    StudyOptions,
    count_pools,
)
from coarsefit.jobs.options import Estimator, Interval, Level
from coarsefit.model.hidden import BINOMIAL, POISSON
from coarsefit.model.numbers import exact, positive, whole
from coarsefit.options import Option
from coarsefit.views import numbers
from coarsefit.views.design import Chart

_SHOWN = 5


@recorded
def size(
    *,
    rate: Rate,
    pools: Annotated[
        int | str | None, Option("Pools", "The number of pools that can be tested.")
    ] = None,
    budget: Annotated[Number | None, Option("Budget", "The most that the study may cost.")] = None,
    cost_trial: Annotated[
        Number, Option("Cost of a trial", "The cost of each trial, or of each unit of amount.")
    ] = 0,
    cost_pool: Annotated[Number, Option("Cost of a pool", "The cost of testing each pool.")] = 0,
    cost_cluster: Annotated[Number, Option("Cost of a cluster", "The cost of each cluster.")] = 0,
    max_size: MaxSize = None,
    max_amount: MaxAmount = None,
    max_bias: Annotated[
        Number | None, Option("Largest bias", "The largest bias to accept.")
    ] = None,
    max_cluster_pools: Annotated[
        int | str, Option("Most pools in a cluster", "The most pools that one cluster can give.")
    ] = 20,
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    **options: Unpack[StudyOptions],
) -> Designs:
    """What pool size gives the least error, for this many pools or this budget?

    The best size for so many `pools` or a `budget`; or, given only costs, for a large study.

    With `max_amount`, the best amount is sought instead.
    """
    if max_size is not None and max_amount is not None:
        raise InputError("Give either --max-size or --max-amount, not both.", option="max-size")
    study = Study.of(
        rate,
        BINOMIAL if max_amount is None else POISSON,
        choose(estimator, interval, level),
        **options,
    )
    costs = Costs(
        *(
            _cost(value, name)
            for value, name in (
                (cost_trial, "trial"),
                (cost_pool, "pool"),
                (cost_cluster, "cluster"),
            )
        )
    )
    if not any(costs) and (budget is not None or pools is None):
        raise InputError(
            "Give --pools; or give --cost-trial, --cost-pool or --cost-cluster, perhaps with a "
            "--budget.",
            option="pools",
        )
    large = pools is None and budget is None
    if max_bias is not None and (large or study.setting.icc):
        raise InputError(
            "--max-bias needs --pools or --budget, and no --icc: a large-sample figure has no "
            "bias.",
            option="max-bias",
        )
    search = Search(
        study.setting,
        study.rates,
        *size_range(study, max_size, max_amount),
        None if pools is None else count_pools(pools),
        None if budget is None else positive(budget, "--budget", "budget"),
        costs,
        np.inf if max_bias is None else positive(max_bias, "--max-bias", "max-bias"),
    )
    most = whole(max_cluster_pools, "--max-cluster-pools", 1, 100, "max-cluster-pools")
    search.try_single_sizes(
        range(1, most + 1) if study.setting.icc and study.cluster_pools is None else [study.each]
    )
    if not search.scores:
        cheapest = costs.of(
            Plan.of(search.smallest, study.cluster_pools or 1, study.cluster_pools or 1)
        )
        raise InputError(
            f"That allows no pools at all: the least study costs {cheapest:g}.", option="budget"
        )
    if len(study.rates) > 1 and not (large or study.setting.icc):
        search.try_mixes()
    ranked = search.ranked()
    rows = [_row(study, search, plan, large) for plan in ranked[:_SHOWN]]
    measure = study.setting.hidden.measure

    def chart() -> Chart:
        singles = sorted(
            p
            for p in ranked
            if len(p.sizes) == 1
            and p.cluster_pools == ranked[0].cluster_pools
            and search.allowed(p)
        )
        best = search.scores[ranked[0]]
        line = (
            [p.sizes[0] for p in singles],
            [search.scores[p] / best if large else search.scores[p] for p in singles],
        )
        height = (
            "RMSE against the best, at equal cost"
            if large
            else ("worst " if len(study.rates) > 1 else "") + "RMSE / rate"
        )
        mark = (
            ranked[0].sizes,
            1.0 if large else rows[0]["relative_error"],
        )
        return Chart(f"pool {measure}", height, {f"one {measure}": line}, mark, log_x=True)

    return answer(study, _sentence(study, search, ranked[0], rows[0], large), rows, chart)


def size_range(study: Study, max_size: object, max_amount: object) -> tuple[float, float]:
    """The sizes worth trying. Far past the rule's last edge, every pool gives the same report."""
    rule = study.setting.rule
    useful = 10 * (rule.edges[-1] + 1) / study.rates[0]
    if max_amount is not None:
        largest = study.one_size(max_amount)
        largest = min(largest, useful) if rule.reports else largest
        return min(largest, 1 / study.rates[-1]) / 200, largest
    if rule.size is not None:
        return rule.size, rule.size
    if max_size is None and not rule.reports:
        raise InputError(
            "Under the rule count a larger pool is always better. Give --max-size.",
            option="max-size",
        )
    largest = (
        limits.POOL_SIZE
        if max_size is None
        else whole(max_size, "--max-size", 1, limits.POOL_SIZE, "max-size")
    )
    return 1.0, float(min(largest, rule.most, np.ceil(useful) if rule.reports else np.inf))


def _cost(value: object, name: str) -> float:
    return 0.0 if exact(value) == 0 else positive(value, f"--cost-{name}", f"cost-{name}")


def _row(study: Study, search: Search, plan: Plan, large: bool) -> dict[str, Any]:
    """A plan's figures at the rate that is worst for it."""
    setting, rates = study.setting, np.array(study.rates)
    if large:
        variance = np.array([clusters.variance(setting, plan, rate) for rate in study.rates])
        worst = int((variance / rates**2).argmax())
        fields = plan_fields(study, plan, rates[worst], search.allowed(plan)) | {
            "pools": np.nan,
            "plan": f"any x {plan.sizes[0]:g}",
        }
        fields |= {"clusters": np.nan} if "clusters" in fields else {}
        return fields | {
            "cost_variance": variance[worst] * search.costs.of(plan),
            "method": performance.LARGE_SAMPLE,
        }
    rate = float(rates[(performance.errors(setting, [plan], study.rates)[1, 0] / rates).argmax()])
    fields = plan_fields(study, plan, rate, search.allowed(plan)) | performance_fields(
        study, performance.evaluate(setting, plan, rate), rate
    )
    return fields | ({"cost": search.costs.of(plan)} if any(search.costs) else {})


def _sentence(study: Study, search: Search, plan: Plan, row: dict[str, Any], large: bool) -> str:
    setting, measure = study.setting, study.setting.hidden.measure
    if not search.allowed(plan):
        limit = (
            f"keeps the bias within {search.max_bias:g} and "
            if np.isfinite(search.max_bias)
            else ""
        )
        return (
            f"no {measure} {limit}gives a finite estimate at least "
            f"{1 - performance.MOST_UNDEFINED:.0%} of the time {study.at_rates()}. The nearest is "
            f"{study.describe(plan)}; more pools, or another rule, would help."
        )
    capped = (
        f" That is the largest {measure} allowed."
        if max(plan.sizes) == search.largest > search.smallest
        else ""
    )
    if large:
        each = f", {plan.cluster_pools} to a cluster," if setting.icc else ""
        return (
            f"pools of {measure} {plan.sizes[0]:g}{each} give the least error for the money "
            f"{study.at_rates()}.{capped} This is a large-sample figure, which ignores bias; give "
            "a --budget for the best in a study of that size."
        )
    worst = "at worst " if len(study.rates) > 1 else ""
    sentence = (
        f"use {study.describe(plan)}: {study.at_rates()} the "
        f"{'large-sample ' if row['method'] == performance.LARGE_SAMPLE else ''}RMSE is "
        f"{worst}{numbers.percent(row['relative_error'])} of the rate.{capped}"
    )
    if setting.icc:
        sentence += " Plans in clusters are ranked by their large-sample error."
    if (
        search.budget is None
        and len(study.rates) == 1
        and setting.rule.reports
        and not setting.icc
        and setting.rule.size is None
    ):
        largest = size_range(
            study, None, limits.LARGEST_AMOUNT if setting.hidden is POISSON else None
        )[1]
        ideal = least_size(
            replace(setting, icc=0),
            search.smallest,
            largest,
            lambda sizes: -setting.information(sizes, study.rates[0]),
        )
        if ideal > 1.2 * plan.sizes[0] and not capped:
            sentence += (
                f" The large-sample figure, {ideal:,g}, overlooks the chance that every pool is "
                "positive."
            )
    return sentence
