"""`design power`: the pools that show the rate to be below or above a threshold."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.confidence import SIDES
from coarsefit.inference.design.power import Power, PowerCandidate
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer
from coarsefit.jobs.design.assumptions import (
    Amounts,
    Assumptions,
    DesignOptions,
    MaxAmount,
    MaxPools,
    MaxSize,
    Number,
    Numbers,
    Rate,
    Sizes,
    count_pools,
    one_rate,
    read_rates,
    require_size_or_pools,
    sought_hidden,
    target,
)
from coarsefit.jobs.options import Interval, Level
from coarsefit.model.validity import choose_hidden
from coarsefit.options import Option
from coarsefit.views.design import charts, sentences
from coarsefit.views.design.charts import Chart
from coarsefit.views.design.phrases import Phrases


@recorded
def power(
    *,
    rate: Rate,
    threshold: Annotated[Number, Option("Threshold", "The rate that the study should rule out.")],
    size: Sizes = None,
    amount: Amounts = None,
    pools: Annotated[
        Numbers | None,
        Option("Pools", "The number of pools. With it and no size, the size is sought."),
    ] = None,
    power: Annotated[Number, Option("Power", "The chance of success to reach.")] = 0.8,
    max_pools: MaxPools = limits.DESIGN_POOLS,
    max_size: MaxSize = None,
    max_amount: MaxAmount = None,
    interval: Interval = None,
    level: Level = 0.95,
    side: Annotated[
        str | None,
        Option("Side", "both, if the study will use a two-sided interval.", choices=SIDES),
    ] = None,
    **options: Unpack[DesignOptions],
) -> Designs:
    """How many pools show that the rate is below or above a threshold?

    Given a size, the pools that reach a `power`; given pools, the size; given both, the power.

    The study uses a one-sided bound toward the threshold, unless `side` is `both`.
    """
    own = amount if size is None else size
    require_size_or_pools(own, pools)
    hidden = sought_hidden(max_size, max_amount) if own is None else choose_hidden(size, amount)
    limit = one_rate(threshold, hidden, "threshold")
    rates = read_rates(rate, hidden)
    bound = _bound(rates, limit, side)
    assumed = Assumptions.of(rate, hidden, choose(None, interval, level, side or bound), **options)
    # Power grows with the distance from the threshold, so a range is worst at its nearer end.
    nearest = rates[-1] if bound == "upper" else rates[0]
    goal = target(power, "power")
    question = Power(
        assumed.setting, nearest, limit, bound == "lower", goal, assumed.pools_per_cluster
    )
    span = None
    if pools is None:
        found = question.fewest_pools(assumed.one_size(own), count_pools(max_pools, "max-pools"))
    elif own is None:
        span = assumed.span(max_size, max_amount)
        found = question.smallest_sizes(assumed.plan(span[1], count_pools(pools)).total, span)
    else:
        found = [question.assess(assumed.plan(own, pools))]
    return answer(
        assumed,
        found,
        sentences.power(assumed.phrases, question, found, sought=pools is None or own is None),
        partial(_charts, assumed.phrases, question, found[0], span),
        threshold=limit * assumed.per,
    )


def _bound(rates: Sequence[float], threshold: float, side: str | None) -> str:
    """The limit that faces the threshold."""
    if rates[0] <= threshold <= rates[-1]:
        raise InputError(
            "No study can show that the rate is on one side of --threshold if it may be at the "
            "threshold itself. Give a --rate, or a range, that lies wholly on one side.",
            option="threshold",
        )
    bound = "upper" if threshold > rates[-1] else "lower"
    if side not in (None, "both", bound):
        raise InputError(f"For this rate and threshold, --side is {bound} or both.", option="side")
    return bound


def _charts(
    say: Phrases, question: Power, best: PowerCandidate, span: tuple[float, float] | None
) -> list[Chart]:
    """The chance of passing, over the power by the pools; or by the size, if that was sought."""
    plan = best.plan
    passing = charts.passing_by_rate(
        say, question.threshold, best, question.operating_characteristic(plan)
    )
    if span is None:
        name, place, line = "pools", float(plan.total), question.by_pools(plan)
    else:
        name, place, line = f"pool {say.measure}", plan.sizes[0], question.by_size(plan, span[1])
    return [passing, charts.power_by(name, place, best, question.target, line)]
