"""Each design question's answer in paragraphs, the recommendation first."""

import math
from collections.abc import Sequence

from coarsefit.inference.design import performance
from coarsefit.inference.design.detection import DetectionCandidate
from coarsefit.inference.design.evaluation import Evaluated, Evaluation
from coarsefit.inference.design.least_error import Costed, LargeStudy, SizeSearch
from coarsefit.inference.design.performance import LARGE_SAMPLE, Assessed
from coarsefit.inference.design.plans import Candidate
from coarsefit.inference.design.power import Power, PowerCandidate
from coarsefit.inference.design.sizing import saturated
from coarsefit.model.hidden import BINOMIAL
from coarsefit.views import notes, numbers
from coarsefit.views.design.phrases import Phrases, counted, typed_percent

_CLEARLY_LARGER = 1.2


def evaluate(say: Phrases, question: Evaluation, worst: Evaluated) -> list[str]:
    where = say.at_rates + ","
    if len(say.rates) > 1:
        where += f" the worst case is {say.rate(worst.rate)}, where"
    text = f"With {say.plan(worst.plan)} {where} {_performance(say, worst)}"
    if math.isfinite(worst.pools_versus) and question.versus != say.setting.rule:
        text += (
            f" In large samples it takes {numbers.figure(worst.pools_versus, 3)} times as many "
            f"pools as reading each as {notes.rule_words(question.versus.name)}."
        )
    return [text]


def _performance(say: Phrases, assessed: Assessed) -> str:
    found = assessed.performance
    if not math.isfinite(found.rmse):
        text = "the reports cannot identify the rate."
        if say.setting.icc:
            text += " Clusters this small cannot show how the rate varies between them."
        return text
    covers = ""
    if found.method != LARGE_SAMPLE:
        covers = f" and covers the rate {numbers.percent(found.coverage)} of the time"
    text = (
        f"the {_rmse(assessed)} is {say.figure(found.rmse)} "
        f"({numbers.percent(assessed.relative_error)} of the rate). The interval is "
        f"{say.figure(found.width)} wide on average{covers}. The chance that every pool is "
        f"positive is {numbers.percent(found.all_positive)}."
    )
    if say.setting.hidden is not BINOMIAL and found.all_positive > 1e-6:
        text += " The RMSE and the width leave out that outcome, whose estimate is infinite."
    return text


def _rmse(assessed: Assessed) -> str:
    return "large-sample RMSE" if assessed.performance.method == LARGE_SAMPLE else "RMSE"


def size(
    say: Phrases, search: SizeSearch, best: Costed | LargeStudy, large_sample_size: float | None
) -> list[str]:
    if not best.reached:
        return [_no_size(say, search, best)]
    capped = max(best.plan.sizes) == search.largest > search.smallest
    cap = f" That is the largest {say.measure} allowed." if capped else ""
    if isinstance(best, LargeStudy):
        each = f", {best.plan.cluster_pools} to a cluster," if say.setting.icc else ""
        return [
            f"Pools of {say.measure} {best.plan.sizes[0]:g}{each} give the least error for the "
            f"money {say.at_rates}.{cap} This is a large-sample figure, which ignores bias; give "
            "a --budget for the best in a study of that size."
        ]
    text = (
        f"Use {say.plan(best.plan)}: {say.at_rates} the {_rmse(best)} is "
        f"{say.at_worst}{numbers.percent(best.relative_error)} of the rate.{cap}"
    )
    if say.setting.icc:
        text += " Plans in clusters are ranked by their large-sample error."
    if not capped and (large_sample_size or 0) > _CLEARLY_LARGER * best.plan.sizes[0]:
        text += (
            f" The large-sample figure, {large_sample_size:,g}, overlooks the chance that every "
            "pool is positive."
        )
    return [text]


def _no_size(say: Phrases, search: SizeSearch, nearest: Candidate) -> str:
    bias = ""
    if math.isfinite(search.max_bias):
        bias = f"keeps the bias within {search.max_bias:g} and "
    return (
        f"No {say.measure} {bias}gives a finite estimate at least "
        f"{typed_percent(1 - performance.MOST_UNDEFINED)} of the time {say.at_rates}. The nearest "
        f"is {say.plan(nearest.plan)}; more pools, or another kind of result, would help."
    )


def precision(say: Phrases, found: Sequence[Assessed]) -> list[str]:
    best = found[0]
    large = "in large samples " if best.performance.method == LARGE_SAMPLE else ""
    hardest = ", the hardest in the range" if len(say.rates) > 1 else ""
    width = (
        f"{large}a mean width of {say.figure(best.performance.width)} at a rate of "
        f"{say.rate(best.rate)}{hardest}"
    )
    if best.reached:
        text = f"Use {say.plan(best.plan)}, which give {width}."
    else:
        text = f"That width is out of reach: even {say.plan(best.plan)} give {width}."
    return [text + _saturation(say, found, best.rate)]


def _saturation(say: Phrases, found: Sequence[Candidate], rate: float) -> str:
    """A warning, with the way out, where the pools are too large to tell much."""
    best, *others = found
    smallest = min(best.plan.sizes)
    if not saturated(say.setting, smallest, rate):
        return ""
    text = (
        f" At a rate of {say.rate(rate)} nearly every pool would be positive "
        f"({numbers.percent(say.setting.saturation(smallest, rate))}), so smaller pools tell more"
    )
    better = [
        other.plan for other in others if other.plan.total < best.plan.total or not best.reached
    ]
    if not better:
        return f"{text}."
    return f"{text}: {say.plan(min(better, key=lambda plan: plan.total))} would do."


def power(
    say: Phrases, question: Power, found: Sequence[PowerCandidate], sought: bool
) -> list[str]:
    best = found[0]
    plan = say.plan(best.plan)
    chance = say.chance(best.power)
    side = "above" if question.above else "below"
    threshold = say.rate(question.threshold)
    claim = f"show with {_interval(say, best)} that the rate is {side} {threshold}"
    if not best.reached:
        text = (
            f"A power of {typed_percent(question.target)} to {claim} is out of reach. The "
            f"nearest is {plan}, with {chance}."
        )
    elif sought:
        text = f"Use {plan} to {claim}: the power is {chance}."
    else:
        text = f"To {claim}, the power of {plan} is {chance}."
    warning = _saturation(
        say, found if best.first_pools is not None else [best], question.lower_rate
    )
    if not best.reached:
        return [text + (warning or " These pools tell too little to separate the two rates.")]
    return [
        f"{text} {_pass_mark(say, question, best)}{warning}",
        _risks(say, question, best),
        *_dips(question, best),
    ]


def _interval(say: Phrases, best: PowerCandidate) -> str:
    if say.setting.icc:
        return "a large-sample test" if best.method == LARGE_SAMPLE else "`fit --cluster`"
    method = say.setting.method
    level = numbers.level_name({"level": method.confidence.level, "side": method.confidence.side})
    name = notes.INTERVALS[best.interval]
    return f"{name} {level}" if name.startswith("Blaker") else f"the {name} {level}"


def _pass_mark(say: Phrases, question: Power, best: PowerCandidate) -> str:
    if not question.test.has_pass_mark(best.plan):
        return (
            f"No one count decides such a study, so judge its results with {_judge(say, question)}."
        )
    mark = best.reject_at_least if question.above else best.accept_at_most
    if math.isnan(mark):
        return "No result of these pools could show it."
    total = _total(say, mark, best.plan.total, "at least" if question.above else "at most")
    return f"It is shown by {total}." if question.above else f"Then accept with {total}."


def _judge(say: Phrases, question: Power) -> str:
    """The command whose limit the plan is for."""
    side = say.setting.method.confidence.side
    fit = "fit --cluster COLUMN" if say.setting.icc else "fit"
    if side == "upper":
        return f"`{fit} --threshold {question.threshold:.10g}`"
    return f"the interval of `{fit}`" if side == "both" else f"`{fit} --side lower`"


def _total(say: Phrases, mark: float, pools: int, bound: str) -> str:
    """A pass mark, in the rule's own reports."""
    rule = say.setting.rule
    if not rule.reports:
        return f"a total count of {bound} {numbers.count(mark)} in the {counted(pools, 'pool')}"
    order = rule.order(math.inf)
    assert order is not None
    if order[-1] in rule.positives:
        return f"{bound} {counted(mark, 'positive pool')} of {pools:,}"
    return f"{bound} {counted(mark, 'pool')} of {pools:,} reporting {rule.report(order[-1])}"


def _risks(say: Phrases, question: Power, best: PowerCandidate) -> str:
    wrongly, missing = (
        ("wrongly showing it above", "failing to show that")
        if question.above
        else ("wrongly accepting", "wrongly rejecting")
    )
    return (
        f"The plan has two risks. If the rate is at the threshold, the chance of {wrongly} is "
        f"{numbers.percent(best.risk_at_threshold)}. If it is {say.rate(best.rate)}, the chance "
        f"of {missing} is {numbers.percent(best.risk_at_rate)}."
    )


def _dips(question: Power, best: PowerCandidate) -> list[str]:
    if best.first_pools is None or not best.first_pools < best.plan.total:
        return []
    return [
        f"Power first reaches {typed_percent(question.target)} at "
        f"{counted(best.first_pools, 'pool')} but dips below it again; from {best.plan.total:,} it "
        "stays above."
    ]


def detect(say: Phrases, best: DetectionCandidate, sought: bool) -> list[str]:
    plan = say.plan(best.plan)
    chance = say.chance(best.probability)
    if not sought:
        text = f"The chance that {plan} find a true positive is {chance}."
    elif best.reached:
        text = f"Use {plan}: the chance of finding a true positive is {chance}."
    else:
        reason = "such a pool is never read as positive"
        if best.probability:
            reason = f"it would take {numbers.count(best.pools_needed)} such pools"
        text = f"That is out of reach: {reason}. The nearest is {plan}, with {chance}."
    if best.false_alarm:
        alarm = numbers.percent(best.false_alarm)
        text += f" With nothing there, the chance of a false alarm is {alarm}."
    return [text]
