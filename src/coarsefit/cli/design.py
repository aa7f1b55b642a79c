"""The design questions. Each class holds the options of one, under the library's names."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import App, Parameter

from coarsefit.cli.options import Estimator, Interval, Level, Output, RuleWords
from coarsefit.cli.running import deliver
from coarsefit.jobs.design import design

command = App(name="design", help="Plan a study before collecting it.")

Size = Annotated[str | None, Parameter(help="Trials per pool.")]
Amount = Annotated[str | None, Parameter(help="Volume, mass or dose per pool.")]
MaxPools = Annotated[str | None, Parameter(help="The most pools that can be had.")]
MaxSize = Annotated[str | None, Parameter(help="The largest size that can be tested.")]
MaxAmount = Annotated[
    str | None, Parameter(help="The largest amount. Give it to seek an amount, not a size.")
]


@dataclass(kw_only=True)
class Study(RuleWords):
    rate: str
    "A guess such as 0.01 or 10/1000, or a range such as 0.002,0.02."
    icc: str | None = None
    "The intra-cluster correlation."
    cluster_pools: str | None = None
    "The pools in each cluster."
    form: str | None = None
    "How rates vary between clusters: beta, logitnorm or cloglognorm; gamma or lognorm for amounts."
    seed: int = 0
    "The seed of any simulation."


@Parameter(name="*", group="Question")
@dataclass(kw_only=True)
class Evaluate(Study):
    pools: str
    "The number of pools, or one for each size."
    size: Size = None
    amount: Amount = None
    versus: str = "count"
    "The rule to compare with."
    estimator: Estimator = None
    interval: Interval = None
    level: Level = 0.95
    side: str = "both"
    "upper or lower for a one-sided bound."


@Parameter(name="*", group="Question")
@dataclass(kw_only=True)
class BestSize(Study):
    pools: str | None = None
    "The number of pools that can be tested."
    budget: str | None = None
    "The most that the study may cost."
    cost_trial: str | None = None
    "The cost of each trial, or of each unit of amount."
    cost_pool: str | None = None
    "The cost of testing each pool."
    cost_cluster: str | None = None
    "The cost of each cluster."
    max_size: MaxSize = None
    max_amount: MaxAmount = None
    max_bias: str | None = None
    "The largest bias to accept."
    max_cluster_pools: str | None = None
    "With --icc, the most pools in a cluster. The default is 20."
    estimator: Estimator = None
    interval: Interval = None
    level: Level = 0.95


@Parameter(name="*", group="Question")
@dataclass(kw_only=True)
class Precision(Study):
    size: Size = None
    amount: Amount = None
    width: str | None = None
    "The mean width of the interval: high minus low."
    relative_width: str | None = None
    "The same, as a multiple of the rate."
    max_pools: MaxPools = None
    interval: Interval = None
    level: Level = 0.95


@Parameter(name="*", group="Question")
@dataclass(kw_only=True)
class Power(Study):
    threshold: str
    "The rate that the study should rule out."
    size: Size = None
    amount: Amount = None
    pools: str | None = None
    "With it and no size, the size is sought."
    power: str = "0.8"
    "The chance of success to reach."
    max_pools: MaxPools = None
    max_size: MaxSize = None
    max_amount: MaxAmount = None
    interval: str | None = None
    "The interval that the study will use. The default is exact; with --icc it is lr."
    level: Level = 0.95
    side: str | None = None
    "both, if the study will use a two-sided interval."


@Parameter(name="*", group="Question")
@dataclass(kw_only=True)
class Detect(Study):
    size: Size = None
    amount: Amount = None
    pools: str | None = None
    "With it and no size, the size is sought."
    probability: str = "0.95"
    "The chance of a true detection to reach."
    max_pools: MaxPools = None
    max_size: MaxSize = None


@command.command(sort_key=1)
def evaluate(*, question: Evaluate, out: Output | None = None) -> None:
    """With these pools at this rate, what are the bias, error, width and coverage?"""
    deliver(design.evaluate, [], question, out)


@command.command(sort_key=2)
def size(*, question: BestSize, out: Output | None = None) -> None:
    """What pool size gives the least error, for this many pools or this budget?"""
    deliver(design.size, [], question, out)


@command.command(sort_key=3)
def precision(*, question: Precision, out: Output | None = None) -> None:
    """How many pools give an interval this narrow?"""
    deliver(design.precision, [], question, out)


@command.command(sort_key=4)
def power(*, question: Power, out: Output | None = None) -> None:
    """How many pools show that the rate is below or above a threshold?"""
    deliver(design.power, [], question, out)


@command.command(sort_key=5)
def detect(*, question: Detect, out: Output | None = None) -> None:
    """How many pools find at least one positive?"""
    deliver(design.detect, [], question, out)
