"""`design precision`: the pools that give an interval of some width."""

from functools import partial
from typing import Annotated, Unpack

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.design.performance import Assessed
from coarsefit.inference.design.precision import Precision
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import recorded
from coarsefit.jobs.design.answers import Designs, answer
from coarsefit.jobs.design.assumptions import (
    Amount,
    Assumptions,
    DesignOptions,
    MaxPools,
    Number,
    Rate,
    Size,
    count_pools,
)
from coarsefit.jobs.options import Interval, Level
from coarsefit.model.hidden import Hidden
from coarsefit.model.numbers import positive
from coarsefit.model.validity import choose_hidden
from coarsefit.options import Option
from coarsefit.views.design import charts, sentences
from coarsefit.views.design.charts import Chart
from coarsefit.views.design.phrases import Phrases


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
    **options: Unpack[DesignOptions],
) -> Designs:
    """How many pools give an interval this narrow?"""
    hidden = choose_hidden(size, amount)
    assumed = Assumptions.of(rate, hidden, choose(None, interval, level), **options)
    question = Precision(
        assumed.setting,
        assumed.rates,
        _width(width, relative_width, hidden),
        relative=width is None,
        cluster_pools=assumed.pools_per_cluster,
    )
    own = assumed.one_size(amount if size is None else size)
    found = question.fewest_pools(own, count_pools(max_pools, "max-pools"))
    return answer(
        assumed,
        found,
        sentences.precision(assumed.phrases, found),
        partial(_charts, assumed.phrases, question, found[0]),
    )


def _width(width: Number | None, relative_width: Number | None, hidden: Hidden) -> float:
    if (width is None) == (relative_width is None):
        raise InputError(
            "Give either --width (high minus low) or --relative-width (that, over the rate).",
            option="width",
        )
    if width is None:
        return positive(relative_width, "--relative-width", "relative-width")
    goal = positive(width, "--width", "width")
    if goal >= hidden.limit:
        raise InputError(
            f"--width must be below 1, not {goal:g}. For 2 in 1,000, write 0.002 or 2/1000.",
            option="width",
        )
    return goal


def _charts(say: Phrases, question: Precision, best: Assessed) -> list[Chart]:
    return [charts.width_by_pools(say, question, best, question.by_pools(best.plan))]
