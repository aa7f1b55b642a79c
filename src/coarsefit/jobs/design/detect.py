"""`design detect`: the pools that find at least one positive."""

from typing import Annotated, Any, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.detection import misses, units_needed
from coarsefit.inference.design.performance import EXACT
from coarsefit.inference.design.plans import Plan
from coarsefit.inference.design.sizing import neighbours
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer, plan_fields
from coarsefit.jobs.design.study import (
    Amount,
    MaxPools,
    MaxSize,
    Number,
    Rate,
    Size,
    Study,
    StudyOptions,
    count_pools,
    target,
)
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.numbers import whole
from coarsefit.model.validity import choose_hidden
from coarsefit.options import Option
from coarsefit.views import numbers
from coarsefit.views.design import Chart


@recorded
def detect(
    *,
    rate: Rate,
    size: Size = None,
    amount: Amount = None,
    pools: Annotated[
        int | str | None,
        Option("Pools", "The number of pools. With it and no size, the size is sought."),
    ] = None,
    probability: Annotated[
        Number, Option("Chance to reach", "The chance of a true detection to reach.")
    ] = 0.95,
    max_pools: MaxPools = limits.DESIGN_POOLS,
    max_size: MaxSize = None,
    **options: Unpack[StudyOptions],
) -> Designs:
    """How many pools find at least one positive?

    Given a size, the pools that truly detect with a `probability`; given pools, the size.
    """
    own = amount if size is None else size
    if own is None and pools is None:
        raise InputError(
            "Give --size or --amount to find the pools, or --pools to find the size.", option="size"
        )
    study = Study.of(rate, BINOMIAL if own is None else choose_hidden(size, amount), **options)
    goal, each, lowest = target(probability, "probability"), study.each, study.rates[0]

    def needed(size: float) -> float:
        return (
            units_needed(misses(study.setting, Plan.of(size, each, each), lowest).true, goal) * each
        )

    def plan_for(size: float) -> Plan:
        if pools is not None:
            return study.plan(size, pools)
        return Plan.of(
            size,
            int(min(needed(size), max(count_pools(max_pools, "max-pools") // each, 1) * each)),
            each,
        )

    if own is None:
        most = int(
            min(
                whole(
                    limits.POOL_SIZE if max_size is None else max_size,
                    "--max-size",
                    1,
                    limits.POOL_SIZE,
                    "max-size",
                ),
                study.setting.rule.most,
            )
        )
        own = (
            study.setting.rule.size
            or fewest(lambda s: needed(s) <= count_pools(pools), 1, most)
            or min(most, int(50 / lowest))
        )
    given = pools is not None and (size, amount) != (None, None)
    plan = plan_for(study.one_size(own))
    rows = [
        _row(study, p, 0 if given else goal)
        for p in (plan, *map(plan_for, neighbours(study.setting, plan.sizes[0])))
    ]
    best = rows[0]
    chance = study.chance(best["probability"])
    if given:
        sentence = f"the chance that {study.describe(plan)} find a true positive is {chance}."
    elif best["status"] == "ok":
        sentence = f"use {study.describe(plan)}: the chance of finding a true positive is {chance}."
    else:
        reason = (
            f"it would take {needed(plan.sizes[0]):,.0f} such pools"
            if best["probability"]
            else "the rule never detects in such a pool"
        )
        sentence = (
            f"that is out of reach: {reason}. The nearest is {study.describe(plan)}, with {chance}."
        )
    if best["false_alarm"]:
        sentence += (
            " With nothing there, the chance of a false alarm is "
            f"{numbers.percent(best['false_alarm'])}."
        )

    def chart() -> Chart:
        units, miss = (
            np.unique(np.ceil(np.linspace(0.01, 2, 200) * plan.clusters)),
            misses(study.setting, plan, lowest),
        )
        lines = {"true detection": miss.true, **({"false alarm": miss.clean} if miss.clean else {})}
        curves = {name: (units * each, -np.expm1(units * log)) for name, log in lines.items()}
        return Chart("pools", "probability", curves, (plan.total, best["probability"]), goal)

    return answer(study, sentence, rows, chart)


def _row(study: Study, plan: Plan, goal: float) -> dict[str, Any]:
    miss = misses(study.setting, plan, study.rates[0])
    true, any_positive, false_alarm = 0 - np.expm1(plan.clusters * np.array(miss))
    units = units_needed(miss.any, 0.95)
    fields = {
        "probability": true,
        "any_positive": any_positive,
        "false_alarm": false_alarm,
        "freedom": 1 / (1 + np.exp(plan.clusters * (miss.any - miss.clean))),
        "pools_for_95": units * plan.cluster_pools,
        **({"clusters_for_95": units} if study.setting.icc else {}),
    }
    return (
        plan_fields(study, plan, study.rates[0], true >= goal - 1e-12) | fields | {"method": EXACT}
    )
