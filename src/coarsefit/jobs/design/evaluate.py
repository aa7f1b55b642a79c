"""`design evaluate`: how well given pools will do."""

from dataclasses import replace
from typing import Annotated, Any, Unpack

import numpy as np

from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.plans import Plan
from coarsefit.inference.design.sizing import neighbours
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer, performance_fields, plan_fields
from coarsefit.jobs.design.study import (
    Amounts,
    Numbers,
    Rate,
    Sizes,
    Study,
    StudyOptions,
)
from coarsefit.jobs.options import Estimator, Interval, Level, Side
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.rule import Rule
from coarsefit.model.validity import choose_hidden, require_served
from coarsefit.options import Option
from coarsefit.tables.rule_files import to_rule
from coarsefit.views import numbers
from coarsefit.views.design import Chart


@recorded
def evaluate(
    *,
    rate: Rate,
    pools: Annotated[Numbers, Option("Pools", "The number of pools, or one number for each size.")],
    size: Sizes = None,
    amount: Amounts = None,
    versus: Annotated[
        Rule | str, Option("Against the rule", "The rule to compare with.", "rule")
    ] = "count",
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    side: Side = "both",
    **options: Unpack[StudyOptions],
) -> Designs:
    """With these pools at this rate, what are the bias, error, width and coverage?"""
    study = Study.of(
        rate, choose_hidden(size, amount), choose(estimator, interval, level, side), **options
    )
    plan, other = study.plan(amount if size is None else size, pools), to_rule(versus)
    require_served(other, study.setting.hidden, np.array(plan.sizes))
    rows = [_row(study, plan, at, other) for at in study.rates]
    rows.sort(key=lambda row: -np.nan_to_num(row["relative_error"], nan=np.inf))
    worst = rows[0]
    if len(rows) == 1 and len(plan.sizes) == 1:
        rows += [
            _row(study, plan._replace(sizes=(s,)), study.rates[0], other)
            for s in neighbours(study.setting, plan.sizes[0])
        ]
    where = study.at_rates() + (
        f", the worst case is {study.scaled(worst['rate'] / study.per)}, where"
        if len(study.rates) > 1
        else ","
    )
    sentence = f"with {study.describe(plan)} {where} {_verdict(worst)}"
    if np.isfinite(worst["pools_versus"]) and other != study.setting.rule:
        sentence += (
            f" In large samples it takes {numbers.figure(worst['pools_versus'], 3)} times as many "
            f"pools as the rule {other}."
        )

    def chart() -> Chart:
        top = min(study.rates[-1] * 5, (study.rates[-1] + study.setting.hidden.limit) / 2)
        rates = np.geomspace(study.rates[0] / 5, top, 25)
        error = performance.errors(study.setting, [plan], rates.tolist())[1, 0] / rates
        mark = worst["rate"], worst["relative_error"]
        return Chart(
            numbers.rate_name({"per": study.per}, "true rate"),
            "RMSE / rate",
            {str(plan): (rates * study.per, error)},
            mark,
            log_x=True,
        )

    return answer(study, sentence, rows, chart, versus=other.name)


def _row(study: Study, plan: Plan, rate: float, other: Rule) -> dict[str, Any]:
    setting, sizes = study.setting, np.array(plan.sizes)
    own, rival = (
        float(setting.information(sizes, rate, rule) @ plan.pools) for rule in (setting.rule, other)
    )
    singly = np.nan
    if setting.hidden is BINOMIAL and setting.rule.size is None:
        singly = clusters.variance(replace(setting, icc=0), Plan((1.0,), (int(plan.trials),)), rate)
    return {
        **plan_fields(study, plan, rate),
        **performance_fields(study, performance.evaluate(setting, plan, rate), rate),
        "information": own / plan.total,
        "pools_versus": rival / own if own else np.inf,
        "design_effect": clusters.variance(setting, plan, rate) / singly
        if np.isfinite(singly)
        else np.nan,
    }


def _verdict(row: dict[str, Any]) -> str:
    if not np.isfinite(row["rmse"]):
        clustered = (
            " Clusters this small cannot show how the rate varies between them."
            if "clusters" in row
            else ""
        )
        return f"the reports cannot identify the rate.{clustered}"
    large = "large-sample " if row["method"] == performance.LARGE_SAMPLE else ""
    covers = "" if large else f" and covers the rate {numbers.percent(row['coverage'])} of the time"
    finite = (
        " The RMSE and the width leave out that outcome, whose estimate is infinite."
        if "amount" in row and row["all_positive"] > 1e-6
        else ""
    )
    return (
        f"the {large}RMSE is {numbers.figure(row['rmse'], 3)} "
        f"({numbers.percent(row['relative_error'])} of the rate). The interval is "
        f"{numbers.figure(row['width'], 3)} wide on average{covers}. The chance that every pool "
        f"is positive is {numbers.percent(row['all_positive'])}.{finite}"
    )
