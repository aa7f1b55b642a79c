"""The phrases that the answers to all design questions share."""

from collections.abc import Sequence
from dataclasses import dataclass

from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.model.hidden import BINOMIAL
from coarsefit.views import numbers


@dataclass(frozen=True)
class Phrases:
    setting: Setting
    rates: Sequence[float]  # One guess, or points across a range.
    per: float

    @property
    def measure(self) -> str:
        return self.setting.hidden.measure

    @property
    def at_worst(self) -> str:
        return "at worst " if len(self.rates) > 1 else ""

    @property
    def at_rates(self) -> str:
        """The guess, or the range."""
        if len(self.rates) == 1:
            return f"at a rate of {self.rate(self.rates[0])}"
        lowest = _typed(self.rates[0] * self.per)
        return f"at rates from {lowest} to {self.rate(self.rates[-1])}"

    def with_unit(self, text: str) -> str:
        return numbers.rate_name({"per": self.per}, text)

    def rate(self, rate: float) -> str:
        """A rate that was typed, or one within a range that was."""
        within = rate in self.rates[1:-1]
        return self.with_unit(_typed(rate * self.per, 3 if within else 6))

    def figure(self, value: float) -> str:
        """An error or a width, which is in the rate's units."""
        return self.with_unit(numbers.figure(value * self.per, 3))

    def chance(self, probability: float) -> str:
        """A probability, which over a range is the worst one."""
        return f"{numbers.percent(probability)} {self.at_worst}{self.at_rates}"

    def plan(self, plan: Plan) -> str:
        measure = "" if self.setting.hidden is BINOMIAL else "amount "
        parts = [
            f"{counted(pools, 'pool')} of {measure}{_typed(size)}"
            for size, pools in zip(plan.sizes, plan.pools, strict=True)
        ]
        text = " plus ".join(parts)
        if plan.cluster_pools == 1:
            return text
        return f"{text} (in {counted(plan.clusters, 'cluster')} of {plan.cluster_pools})"


def _typed(value: float, digits: int = 6) -> str:
    return numbers.short(value, digits) if 1e-6 <= value < 1e13 else f"{value:.{digits}g}"


def counted(number: float, noun: str) -> str:
    return f"{numbers.count(number)} {noun}{'' if number == 1 else 's'}"


def typed_percent(share: float) -> str:
    """A target, with just the digits that it was given."""
    return f"{numbers.short(100 * share, 10)}%"
