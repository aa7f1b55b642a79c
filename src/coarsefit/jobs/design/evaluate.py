"""`design evaluate`: how well given pools will do."""

from functools import partial
from typing import Annotated, Unpack

import numpy as np

from coarsefit.inference.design.evaluation import Evaluated, Evaluation
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer
from coarsefit.jobs.design.assumptions import (
    Amounts,
    Assumptions,
    DesignOptions,
    Numbers,
    Rate,
    Sizes,
)
from coarsefit.jobs.options import Estimator, Interval, Level, Side
from coarsefit.model.rule import Rule
from coarsefit.model.validity import choose_hidden, require_served
from coarsefit.options import Option
from coarsefit.tables.rule_files import to_rule
from coarsefit.views.design import charts, sentences
from coarsefit.views.design.charts import Chart
from coarsefit.views.design.phrases import Phrases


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
    **options: Unpack[DesignOptions],
) -> Designs:
    """With these pools at this rate, what are the bias, error, width and coverage?"""
    method = choose(estimator, interval, level, side)
    assumed = Assumptions.of(rate, choose_hidden(size, amount), method, **options)
    plan = assumed.plan(amount if size is None else size, pools)
    question = Evaluation(assumed.setting, assumed.rates, to_rule(versus))
    require_served(question.versus, assumed.setting.hidden, np.array(plan.sizes))
    found = question.with_alternatives(plan)
    return answer(
        assumed,
        found,
        sentences.evaluate(assumed.phrases, question, found[0]),
        partial(_charts, assumed.phrases, question, found[0]),
        versus=question.versus.name,
    )


def _charts(say: Phrases, question: Evaluation, worst: Evaluated) -> list[Chart]:
    return [charts.error_by_rate(say, worst, question.by_rate(worst.plan))]
