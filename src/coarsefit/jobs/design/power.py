"""`design power`: the pools that show the rate to be below or above a threshold."""

from typing import Annotated, Any, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.confidence import SIDES
from coarsefit.inference.design import performance
from coarsefit.inference.design.plans import Plan
from coarsefit.inference.design.power import Power
from coarsefit.inference.design.sizing import neighbours
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer, plan_fields
from coarsefit.jobs.design.size import size_range
from coarsefit.jobs.design.study import (
    Amounts,
    MaxAmount,
    MaxPools,
    MaxSize,
    Number,
    Numbers,
    Rate,
    Sizes,
    Study,
    StudyOptions,
    count_pools,
    one_rate,
    target,
)
from coarsefit.jobs.options import Interval, Level
from coarsefit.model.hidden import BINOMIAL, POISSON
from coarsefit.model.validity import choose_hidden
from coarsefit.options import Option
from coarsefit.views import notes, numbers
from coarsefit.views.design import Chart

_SCANNED = 2_000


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
    **options: Unpack[StudyOptions],
) -> Designs:
    """How many pools show that the rate is below or above a threshold?

    Given a size, the pools that reach a `power`; given pools, the size; given both, the power.

    The study uses a one-sided bound toward the threshold, unless `side` is `both`.
    """
    own = amount if size is None else size
    if own is None and pools is None:
        raise InputError(
            "Give --size or --amount to find the pools, or --pools to find the size.", option="size"
        )
    hidden = (
        choose_hidden(size, amount)
        if own is not None
        else BINOMIAL
        if max_amount is None
        else POISSON
    )
    limit, goal = one_rate(threshold, hidden, "threshold"), target(power, "power")
    outline = Study.of(rate, hidden, **options)
    rates, interval = outline.rates, interval or (None if outline.setting.icc else "exact")
    if rates[0] <= limit <= rates[-1]:
        raise InputError(
            "No study can show that the rate is on one side of --threshold if it may be at the "
            "threshold itself. Give a --rate, or a range, that lies wholly on one side.",
            option="threshold",
        )
    bound = "upper" if limit > rates[-1] else "lower"
    if side not in (None, "both", bound):
        raise InputError(f"For this rate and threshold, --side is {bound} or both.", option="side")
    study = Study.of(rate, hidden, choose(None, interval, level, side or bound), **options)
    # Power grows with the distance from the threshold, so a range is worst at its nearer end.
    test = Power(study.setting, rates[-1] if bound == "upper" else rates[0], limit)
    if pools is None:
        most = count_pools(max_pools, "max-pools")
        rows = [_fewest_pools(study, test, study.one_size(own), goal, most)]
        quick = test.by_total or study.setting.icc
        others = (
            _fewest_pools(study, test, s, goal, most)
            for s in neighbours(study.setting, study.one_size(own))
            if quick
        )
        rows += [row for row in others if row["status"] == "ok"]
    elif own is None:
        rows = _smallest_sizes(
            study, test, count_pools(pools), goal, size_range(study, max_size, max_amount)
        )
    else:
        rows = [_row(study, test, study.plan(own, pools), 0)]
    best, plan = rows[0], rows[0]["of"]

    def chart() -> Chart:
        points = 400 if test.by_total else 20
        if own is None:
            sizes = study.setting.tidy_sizes(np.linspace(0.2, 3, points) * plan.sizes[0])
            sizes = sizes[sizes <= size_range(study, max_size, max_amount)[1]]
            line = {
                f"{plan.total:,} pools": (
                    sizes,
                    test.curve(sizes, np.array([plan.total]), study.each),
                )
            }
            return Chart(
                f"pool {hidden.measure}", "power", line, (plan.sizes[0], best["power"]), goal
            )
        if len(plan.sizes) > 1:
            plans = [
                plan._replace(pools=tuple(max(round(n * k), 1) for n in plan.pools))
                for k in np.linspace(0.25, 2, 8)
            ]
            counts, powers = np.array([(p.total, test.of(p)[0]) for p in plans]).T
        else:
            counts = np.unique(np.ceil(np.linspace(0.05, 2, points) * plan.clusters)) * study.each
            powers = test.curve(np.array(plan.sizes), counts, study.each)
        return Chart(
            "pools", "power", {"power": (counts, powers)}, (plan.total, best["power"]), goal
        )

    return answer(
        study,
        _sentence(study, test, best, goal, solved=pools is None or own is None),
        rows,
        chart,
        threshold=limit * study.per,
    )


def _row(study: Study, test: Power, plan: Plan, goal: float) -> dict[str, Any]:
    value, se, method = test.of(plan)
    bias = (
        np.nan
        if study.setting.icc
        else performance.errors(study.setting, [plan], [test.rate])[0].item()
    )
    fields: dict[str, Any] = {
        "power": value,
        "power_se": se,
        "bias": bias * study.per,
        "method": method,
        "of": plan,
    }
    if study.setting.icc:
        fields["large_sample_power"] = test.large_sample_power(plan)
        if goal:
            units = test.large_sample_units(plan.sizes[0], plan.cluster_pools, goal)
            fields["large_sample_pools"] = units * plan.cluster_pools
    return plan_fields(study, plan, test.rate, value >= goal) | fields


def _fewest_pools(study: Study, test: Power, size: float, goal: float, most: int) -> dict[str, Any]:
    each, found = study.each, test.pools_needed(size, study.each, goal, most)
    if found and found[1] <= most:
        return _row(study, test, Plan.of(size, found[1], each), goal) | {"first_pools": found[0]}
    units = max(most // each, 1)
    counts = (
        np.arange(max(units - (_SCANNED if test.by_total and units < 1e6 else 0), 1), units + 1)
        * each
    )
    best = counts[test.curve(np.array([size]), counts.astype(np.float64), each).argmax()]
    return _row(study, test, Plan.of(size, best, each), goal) | {"first_pools": np.nan}


def _smallest_sizes(
    study: Study, test: Power, pools: int, goal: float, span: tuple[float, float]
) -> list[dict[str, Any]]:
    """The smallest sizes that reach the goal, or else those that come nearest."""
    sizes = study.setting.tidy_sizes(np.geomspace(*span, 5 * _SCANNED if test.by_total else 40))
    powers = test.curve(sizes, np.array([float(pools)]), study.each)
    chosen = (
        sizes[powers >= goal]
        if (powers >= goal).any()
        else sizes[np.argsort(-powers, kind="stable")]
    )
    return [_row(study, test, study.plan(size, pools), goal) for size in chosen[:5].tolist()]


def _sentence(study: Study, test: Power, row: dict[str, Any], goal: float, solved: bool) -> str:
    method = study.setting.method
    tool = (
        f"the {notes.INTERVALS[method.interval]} "
        f"{numbers.level_name({'level': method.confidence.level, 'side': method.confidence.side})}"
    )
    if study.setting.icc:
        tool = (
            "a large-sample test" if row["method"] == performance.LARGE_SAMPLE else "fit --cluster"
        )
    claim = (
        f"show with {tool} that the rate is {'above' if test.side > 0 else 'below'} "
        f"{study.scaled(test.threshold)}"
    )
    chance = study.chance(row["power"])
    plan = study.describe(row["of"])
    if not solved:
        return f"the chance that {plan} {claim} is {chance}."
    if row["status"] != "ok":
        reason = "these pools hold too little information about a gap this small"
        return (
            f"a power of {goal:.0%} to {claim} is out of reach: {reason}. The nearest is {plan}, "
            f"with {chance}."
        )
    dips = ""
    if row.get("first_pools", np.nan) < row["pools"]:
        dips = (
            f" Power first reaches {numbers.short(100 * goal)}% at {row['first_pools']:,} pools "
            f"but dips below it again; from {row['pools']:,} it stays above."
        )
    return f"use {plan} to {claim}: the power is {chance}.{dips}"
