"""The probability that a plan's interval falls wholly on one side of a threshold."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.pass_marks import (
    PassMarks,
    as_one_size,
    inverts_exact_test,
    one_total_decides,
)
from coarsefit.inference.design.performance import EXACT, LARGE_SAMPLE, SIMULATION
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.intervals.exact import report_order
from coarsefit.inference.intervals.rounded_score import RoundedScore
from coarsefit.inference.links import choose_link


class Chance(NamedTuple):
    value: float
    method: str
    se: float = np.nan  # Of a simulation.


@dataclass(frozen=True)
class ThresholdTest:
    """A study passes if its interval lies wholly on the side of the threshold that is aimed at."""

    setting: Setting
    threshold: float
    above: bool  # Whether the aim is to show that the rate is above the threshold.
    _intervals: dict[Plan, str] = field(default_factory=dict, compare=False)

    def chance(self, plan: Plan, rate: float) -> Chance:
        return self.chances(plan, [rate])[0]

    def has_pass_mark(self, plan: Plan) -> bool:
        return one_total_decides(self.setting, plan)

    def pass_mark(self, plan: Plan) -> tuple[float, float]:
        """The most that shows the rate to be below the threshold; the least that shows it above."""
        if not self.has_pass_mark(plan):
            return np.nan, np.nan
        critical = self.marks.critical_total(*as_one_size(plan)).item()
        if not self.above:
            return critical - 1 if critical else np.nan, np.nan
        most = self.setting.hidden.most(np.array([plan.trials])).item()
        possible = critical <= (plan.total if self.setting.rule.reports else most)
        return np.nan, critical if possible else np.nan

    def chances(self, plan: Plan, rates: list[float]) -> list[Chance]:
        """The probability that a plan passes, at each true rate."""
        if not self.has_pass_mark(plan):
            return [self._chance_without_mark(plan, rate) for rate in rates]
        size, pools = as_one_size(plan)
        critical = self.marks.critical_total(size, pools)
        return [
            Chance(self.marks.chance(size, pools, critical, rate).item(), EXACT) for rate in rates
        ]

    def wrong_side(self, plan: Plan, rate: float) -> float:
        """A two-sided test's power also counts the intervals on the threshold's other side."""
        if self.setting.method.confidence.side != "both":
            return 0.0
        return replace(self, above=not self.above).chances(plan, [rate])[0].value

    def by_convolution(self, plan: Plan) -> bool:
        """Whether the exact test's own distribution gives the chance, with no outcome fitted."""
        # A fit that is exact for a larger plan is so for this one, and a search asks of few such.
        larger = plan._replace(pools=tuple(2 ** n.bit_length() for n in plan.pools))
        if not inverts_exact_test(self.setting):
            return False
        if larger not in self._intervals:
            self._intervals[larger] = performance.interval_used(
                self.setting, larger, self.threshold
            )
        return self._intervals[larger] == "exact"

    def normal_chance(self, plan: Plan, rate: float) -> float:
        """The chance of passing a normal test on the link's scale."""
        null_error, true_error, gap = self.normal_test(plan, rate)
        return float(ndtr((gap - self.setting.method.confidence.z * null_error) / true_error))

    def normal_test(self, plan: Plan, rate: float) -> tuple[float, float, float]:
        """The standard errors at the threshold and at a rate, and how far the rate is past it."""
        link = choose_link(None, self.setting.hidden)
        rates = [self.threshold, rate]
        ends = link.of_rate(np.array(rates))
        variances = [clusters.variance(self.setting, plan, each) for each in rates]
        null_error, true_error = np.minimum(np.sqrt(variances) / link.rate_terms(ends)[1], 1e150)
        return null_error, true_error, (ends[1] - ends[0]) * (1 if self.above else -1)

    @cached_property
    def marks(self) -> PassMarks:
        return PassMarks(self.setting, self.threshold, self.above)

    def _chance_without_mark(self, plan: Plan, rate: float) -> Chance:
        setting = self.setting
        if self.by_convolution(plan):
            design = setting.design(plan)
            order = report_order(design)
            assert order is not None
            null, true = setting.hidden.log_intensity(np.array([self.threshold, rate]))
            side = 1 if self.above else -1
            chance = RoundedScore(design, order).power(
                null, true, side, setting.method.confidence.tail
            )
            return Chance(float(np.clip(chance, 0, 1)), EXACT)
        if (fits := performance.fitted_outcomes(setting, plan, rate)) is None:
            return Chance(self.normal_chance(plan, rate), LARGE_SAMPLE)
        passes = fits.low > self.threshold if self.above else fits.high < self.threshold
        chance = min(float(fits.weight[passes].sum()), 1.0)
        if fits.method == EXACT:
            return Chance(chance, EXACT)
        return Chance(chance, SIMULATION, np.sqrt(chance * (1 - chance) / len(fits.weight)))
