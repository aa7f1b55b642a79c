"""`design size`: the pool size, or amount, with the least error."""

from functools import partial
from typing import Annotated, Unpack

import numpy as np

from coarsefit.errors import InputError
from coarsefit.inference.design.least_error import Costed, LargeStudy, SizeSearch
from coarsefit.inference.design.plans import Costs, Plan
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer
from coarsefit.jobs.design.assumptions import (
    Assumptions,
    DesignOptions,
    MaxAmount,
    MaxSize,
    Number,
    Rate,
    count_pools,
    sought_hidden,
)
from coarsefit.jobs.options import Estimator, Interval, Level
from coarsefit.model.numbers import exact, positive, whole
from coarsefit.options import Option
from coarsefit.views.design import charts, sentences
from coarsefit.views.design.charts import Chart
from coarsefit.views.design.phrases import Phrases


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
    **options: Unpack[DesignOptions],
) -> Designs:
    """What pool size gives the least error, for this many pools or this budget?

    The best size for so many `pools` or a `budget`; or, given only costs, for a large study.

    With `max_amount`, the best amount is sought instead.
    """
    hidden = sought_hidden(max_size, max_amount)
    assumed = Assumptions.of(rate, hidden, choose(estimator, interval, level), **options)
    search = SizeSearch(
        assumed.setting,
        assumed.rates,
        *assumed.span(max_size, max_amount),
        None if pools is None else count_pools(pools),
        None if budget is None else positive(budget, "--budget", "budget"),
        Costs(_cost(cost_trial, "trial"), _cost(cost_pool, "pool"), _cost(cost_cluster, "cluster")),
        np.inf if max_bias is None else positive(max_bias, "--max-bias", "max-bias"),
    )
    _require_answerable(search)
    cluster_pools = _cluster_pools(assumed, max_cluster_pools)
    found = search.best_plans(cluster_pools)
    if not found:
        least = search.costs.of(Plan.of(search.smallest, cluster_pools[0], cluster_pools[0]))
        raise InputError(
            f"That allows no pools at all: the least study costs {least:g}.", option="budget"
        )
    return answer(
        assumed,
        found,
        sentences.size(assumed.phrases, search, found[0], search.large_sample_size()),
        partial(_charts, assumed.phrases, search, found[0]),
    )


def _cost(value: object, name: str) -> float:
    return 0.0 if exact(value) == 0 else positive(value, f"--cost-{name}", f"cost-{name}")


def _require_answerable(search: SizeSearch) -> None:
    if not any(search.costs) and (search.budget is not None or search.pools is None):
        raise InputError(
            "Give --pools; or give --cost-trial, --cost-pool or --cost-cluster, perhaps with a "
            "--budget.",
            option="pools",
        )
    if np.isfinite(search.max_bias) and (search.large or search.setting.icc):
        raise InputError(
            "--max-bias needs --pools or --budget, and no --icc: a large-sample figure has no "
            "bias.",
            option="max-bias",
        )


def _cluster_pools(assumed: Assumptions, max_cluster_pools: object) -> list[int]:
    """The numbers of pools in a cluster that are to be tried."""
    most = whole(max_cluster_pools, "--max-cluster-pools", 1, 100, "max-cluster-pools")
    if assumed.setting.icc and assumed.cluster_pools is None:
        return list(range(1, most + 1))
    return [assumed.pools_per_cluster]


def _charts(say: Phrases, search: SizeSearch, best: Costed | LargeStudy) -> list[Chart]:
    return [charts.error_by_size(say, best, search.by_size(best.plan))]
