"""`design precision`: the pools that give an interval of some width."""

from functools import cache
from typing import Annotated, Any, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.plans import Plan
from coarsefit.inference.design.sizing import neighbours
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer, performance_fields, plan_fields
from coarsefit.jobs.design.study import (
    Amount,
    MaxPools,
    Number,
    Rate,
    Size,
    Study,
    StudyOptions,
    count_pools,
)
from coarsefit.jobs.options import Interval, Level
from coarsefit.model.numbers import positive
from coarsefit.model.validity import choose_hidden
from coarsefit.options import Option
from coarsefit.views import numbers
from coarsefit.views.design import Chart

_FAR_WORSE = 10  # Another size that needs this many times the pools is no alternative.


@recorded
def precision(
    *,
    rate: Rate,
    size: Size = None,
    amount: Amount = None,
    width: Annotated[
        Number | None, Option("Width", "The mean width of the interval: high minus low.")
    ] = None,
    relative_width: Annotated[
        Number | None, Option("Relative width", "The mean width, as a multiple of the rate.")
    ] = None,
    max_pools: MaxPools = limits.DESIGN_POOLS,
    interval: Interval = None,
    level: Level = 0.95,
    **options: Unpack[StudyOptions],
) -> Designs:
    """How many pools give an interval this narrow?"""
    study = Study.of(rate, choose_hidden(size, amount), choose(None, interval, level), **options)
    if (width is None) == (relative_width is None):
        raise InputError(
            "Give either --width (high minus low) or --relative-width (that, over the rate).",
            option="width",
        )
    goal = positive(relative_width if width is None else width, "The width", "width")
    if width is not None and goal >= study.setting.hidden.limit:
        raise InputError(
            f"--width must be below 1, not {goal:g}. For 2 in 1,000, write 0.002 or 2/1000.",
            option="width",
        )
    setting, own, each = study.setting, study.one_size(amount if size is None else size), study.each
    most = max(count_pools(max_pools, "max-pools") // each, 1)
    # The width, and the width over the rate, each have a single trough: a range is worst at an end.
    rates = sorted({study.rates[0], study.rates[-1]} if study.rates[-1] < 0.5 else study.rates)

    def allowed(rate: float) -> float:
        return goal * rate if width is None else goal

    @cache
    def excess(size: float, units: int) -> tuple[float, float]:
        """The worst ratio of the mean width to the goal, and the rate at which it is."""
        found = [
            performance.evaluate(setting, Plan.of(size, units * each, each), rate, rough=True)
            for rate in rates
        ]
        ratios = [
            f.width / allowed(r)
            if f.undefined <= performance.MOST_UNDEFINED and f.width > 0
            else np.inf
            for f, r in zip(found, rates, strict=True)
        ]
        return max(zip(ratios, rates, strict=True))

    def solve(size: float) -> dict[str, Any]:
        one = Plan.of(size, each, each)
        guess = max(
            clusters.variance(setting, one, r) * (2 * setting.method.confidence.z / allowed(r)) ** 2
            for r in rates
        )
        if size != own and guess > _FAR_WORSE * (first["units"] + 10):
            return {"status": "unreachable"}
        units = fewest(lambda n: excess(size, n)[0] <= 1, guess, most)
        plan, worst = Plan.of(size, (units or most) * each, each), excess(size, units or most)[1]
        found = performance.evaluate(setting, plan, worst)
        return (
            plan_fields(study, plan, worst, units is not None)
            | performance_fields(study, found, worst)
            | {"units": units or most}
        )

    first = solve(own)
    others = (
        [row for other in neighbours(setting, own) if (row := solve(other))["status"] == "ok"]
        if first["method"] != performance.SIMULATION or setting.icc
        else []
    )
    plan, large = (
        Plan.of(own, first["pools"], each),
        ("in large samples " if first["method"] == performance.LARGE_SAMPLE else ""),
    )
    where = f"at a rate of {study.scaled(first['rate'] / study.per)}"
    where += ", the hardest in the range" if len(rates) > 1 else ""
    achieved = f"{large}a mean width of {numbers.figure(first['width'], 3)} {where}"
    sentence = f"use {study.describe(plan)}, which give {achieved}."
    if first["status"] != "ok":
        sentence = f"that width is out of reach: even {study.describe(plan)} give {achieved}."
        sentence += (
            " Nearly every such pool is positive, so use smaller ones."
            if first["all_positive"] > 0.01
            else ""
        )

    def chart() -> Chart:
        units = np.unique(np.maximum(np.round(first["units"] * np.geomspace(0.3, 3, 15)), 1))
        scale = goal * (1 if width is None else study.per)
        heights = [excess(own, int(n))[0] * scale for n in units]
        name = (
            "mean width / rate"
            if width is None
            else numbers.rate_name({"per": study.per}, "mean width")
        )
        mark = plan.total, excess(own, first["units"])[0] * scale
        return Chart(
            "pools",
            name,
            {f"{setting.hidden.measure} {own:g}": (units * each, heights)},
            mark,
            scale,
            share=width is None,
        )

    return answer(study, sentence, [first, *others], chart)
