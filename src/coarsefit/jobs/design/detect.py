"""`design detect`: the pools that find at least one positive."""

from functools import partial
from typing import Annotated, Unpack

from coarsefit import limits
from coarsefit.inference.design.detection import Detection, DetectionCandidate
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer
from coarsefit.jobs.design.assumptions import (
    Amount,
    Assumptions,
    DesignOptions,
    MaxPools,
    MaxSize,
    Number,
    Rate,
    Size,
    count_pools,
    largest_size,
    require_size_or_pools,
    target,
)
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.validity import choose_hidden
from coarsefit.options import Option
from coarsefit.views.design import charts, sentences
from coarsefit.views.design.charts import Chart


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
    **options: Unpack[DesignOptions],
) -> Designs:
    """How many pools find at least one positive?

    Given a size, the pools that truly detect with a `probability`; given pools, the size.
    """
    own = amount if size is None else size
    require_size_or_pools(own, pools)
    hidden = BINOMIAL if own is None else choose_hidden(size, amount)
    assumed = Assumptions.of(rate, hidden, **options)
    goal = target(probability, "probability")
    question = Detection(assumed.setting, assumed.rates[0], goal, assumed.pools_per_cluster)
    sought = own is None or pools is None
    if pools is None:
        found = question.fewest_pools(assumed.one_size(own), count_pools(max_pools, "max-pools"))
    else:
        if own is None:
            own = question.smallest_size(count_pools(pools), largest_size(max_size))
        found = question.with_alternatives(assumed.plan(assumed.one_size(own), pools), sought)
    return answer(
        assumed,
        found,
        sentences.detect(assumed.phrases, found[0], sought),
        partial(_charts, question, found[0]),
        target=goal,
    )


def _charts(question: Detection, best: DetectionCandidate) -> list[Chart]:
    return [charts.detection_by_pools(best, question.target, *question.by_pools(best.plan))]
