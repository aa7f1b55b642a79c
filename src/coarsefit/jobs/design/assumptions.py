"""The options that the design questions share, read and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError, quoted, require_choice
from coarsefit.inference.design.clusters import FORMS
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.design.sizing import useful_span
from coarsefit.inference.methods import Method
from coarsefit.jobs.common import scale
from coarsefit.jobs.options import Per, Seed
from coarsefit.model import validity
from coarsefit.model.hidden import BINOMIAL, POISSON, Hidden
from coarsefit.model.numbers import number_list, number_range, positive, probability, whole
from coarsefit.options import Option, comma_list
from coarsefit.tables.options import RuleOptions
from coarsefit.tables.rule_files import choose_rule
from coarsefit.views.design.phrases import Phrases

Number = float | Fraction | str
Numbers = Number | Sequence[float]
_RATES_IN_A_RANGE = 7
_SMALLEST_RATE = 1e-15


Rate = Annotated[
    Numbers, Option("Expected rate", "A guess such as 0.01 or 10/1000, or a range: 0.002,0.02.")
]
_SIZE = Option("Pool size", "The trials of each pool.")
_AMOUNT = Option("Amount", "The volume, mass or dose of each pool.")
Size = Annotated[Number | None, _SIZE]
Sizes = Annotated[Numbers | None, _SIZE]
Amount = Annotated[Number | None, _AMOUNT]
Amounts = Annotated[Numbers | None, _AMOUNT]
MaxPools = Annotated[int | str, Option("Most pools", "The most pools that can be had.")]
MaxSize = Annotated[
    int | str | None, Option("Largest size", "The largest size that can be tested.")
]
MaxAmount = Annotated[
    Number | None, Option("Largest amount", "Give it to seek an amount, and not a size.")
]


class DesignOptions(RuleOptions, total=False):
    icc: Annotated[Number | None, Option("Correlation", "The intra-cluster correlation.")]
    cluster_pools: Annotated[
        int | str | None, Option("Pools in a cluster", "The pools in each cluster.")
    ]
    form: Annotated[
        str | None,
        Option(
            "Form of the spread",
            "How rates vary between clusters: beta, logitnorm or cloglognorm; gamma or lognorm "
            "for amounts.",
        ),
    ]
    seed: Seed
    per: Per


@dataclass(frozen=True)
class Assumptions:
    """What a plan takes as given: the rule, the rates, the clusters and how the fit is made."""

    setting: Setting
    rates: tuple[float, ...]  # One guess, or points across a range.
    cluster_pools: int | None
    per: float

    @classmethod
    def of(
        cls,
        rate: Numbers,
        hidden: Hidden,
        method: Method | None = None,
        **options: Unpack[DesignOptions],
    ) -> "Assumptions":
        icc = float(probability(options.get("icc") or 0, "--icc", "icc"))
        if icc and not 1e-9 <= icc <= 0.9:
            raise InputError(f"--icc must be 0, or from 1e-9 to 0.9, not {icc:g}.", option="icc")
        form = options.get("form") or FORMS[hidden][0]
        require_choice("form", form, FORMS[hidden])
        each = None
        if (typed := options.get("cluster_pools")) is not None:
            each = whole(typed, "--cluster-pools", 1, limits.CLUSTER_POOLS, "cluster-pools")
        seed = whole(options.get("seed", 0), "--seed", 0, 2**63, "seed")
        rule = choose_rule(
            rule=options.get("rule"),
            sensitivity=options.get("sensitivity"),
            specificity=options.get("specificity"),
        )
        setting = Setting(rule, hidden, method or Method(), icc, form, seed)
        if icc:
            setting.method.require_default("icc")
        return cls(setting, read_rates(rate, hidden), each, scale(options.get("per", 1)))

    @property
    def pools_per_cluster(self) -> int:
        """The pools in a cluster, for a question that needs to know."""
        if self.setting.icc and self.cluster_pools is None:
            raise InputError(
                "With --icc, say how many pools each cluster has: --cluster-pools.",
                option="cluster-pools",
            )
        return self.cluster_pools or 1

    def sizes(self, value: object, expected: int | None = None) -> tuple[float, ...]:
        hidden = self.setting.hidden
        parts = number_list(value, hidden.measure, expected)
        sizes = np.array([positive(part, f"--{hidden.measure}", hidden.measure) for part in parts])
        validity.require_sizes(hidden, sizes)
        validity.require_served(self.setting.rule, hidden, sizes)
        return tuple(sizes.tolist())

    def one_size(self, value: object) -> float:
        sizes = self.sizes(value)
        measure = self.setting.hidden.measure
        if len(sizes) != 1:
            raise InputError(
                f"This question takes one --{measure}. For a mix, use evaluate.", option=measure
            )
        return sizes[0]

    def plan(self, size: object, pools: object) -> Plan:
        sizes = self.sizes(size, len(comma_list(pools)))
        counts = [count_pools(part) for part in number_list(pools, "pools", len(sizes))]
        if len(counts) not in (1, len(sizes)) or not sizes:
            raise InputError(
                f"Give one number of --pools, or one for each {self.setting.hidden.measure}.",
                option="pools",
            )
        counts *= len(sizes) // len(counts)
        if self.pools_per_cluster > 1 and (len(sizes) > 1 or counts[0] % self.pools_per_cluster):
            raise InputError(
                f"In clusters, pools are of one {self.setting.hidden.measure}, and --pools (in "
                "all) is a multiple of --cluster-pools.",
                option="pools",
            )
        merged = {
            size: sum(n for s, n in zip(sizes, counts, strict=True) if s == size) for size in sizes
        }
        return Plan(tuple(merged), tuple(merged.values()), self.pools_per_cluster)

    def span(self, max_size: object, max_amount: object) -> tuple[float, float]:
        """The least and greatest size, or amount, that a search should try."""
        if max_amount is not None:
            return useful_span(self.setting, self.rates, self.one_size(max_amount))
        if max_size is None and not self.setting.rule.reports:
            raise InputError(
                "Under the rule count a larger pool is always better. Give --max-size.",
                option="max-size",
            )
        return useful_span(self.setting, self.rates, largest_size(max_size))

    @property
    def phrases(self) -> Phrases:
        return Phrases(self.setting, self.rates, self.per)


def sought_hidden(max_size: object, max_amount: object) -> Hidden:
    """Whether a search is for a size or for an amount."""
    if max_size is not None and max_amount is not None:
        raise InputError("Give either --max-size or --max-amount, not both.", option="max-size")
    return BINOMIAL if max_amount is None else POISSON


def require_size_or_pools(size: object, pools: object) -> None:
    if size is None and pools is None:
        raise InputError(
            "Give --size or --amount to find the pools, or --pools to find the size.", option="size"
        )


def largest_size(value: object) -> int:
    if value is None:
        return limits.POOL_SIZE
    return whole(value, "--max-size", 1, limits.POOL_SIZE, "max-size")


def count_pools(value: object, option: str = "pools") -> int:
    return whole(value, f"--{option}", 1, limits.DESIGN_POOLS, option)


def one_rate(value: object, hidden: Hidden, option: str) -> float:
    rate = positive(value, f"--{option}", option)
    if not _SMALLEST_RATE <= rate < min(hidden.limit, 1 / _SMALLEST_RATE):
        span = "below 1" if hidden is BINOMIAL else f"below {1 / _SMALLEST_RATE:g}"
        raise InputError(
            f"--{option} must be at least {_SMALLEST_RATE:g} and {span}, not {quoted(value)}. For "
            "2 in 1,000, write 0.002 or 2/1000.",
            option=option,
        )
    return rate


def target(value: object, option: str) -> float:
    chance = float(probability(value, f"--{option}", option))
    if not 0.5 <= chance <= limits.LEVEL:
        raise InputError(
            f"--{option} must be at least 0.5 and below 1, not {quoted(value)}.", option=option
        )
    return chance


def read_rates(value: object, hidden: Hidden) -> tuple[float, ...]:
    parts = number_range(value, "rate")
    if len(parts) not in (1, 2):
        raise InputError(f"--rate takes one guess or two, not {quoted(value)}.", option="rate")
    ends = sorted({one_rate(part, hidden, "rate") for part in parts})
    if len(ends) == 1:
        return (ends[0],)
    inner = [
        float(f"{rate:.6g}") for rate in np.geomspace(ends[0], ends[1], _RATES_IN_A_RANGE)[1:-1]
    ]
    return (ends[0], *inner, ends[1])
