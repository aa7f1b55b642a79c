"""How well given pools will do, beside other sizes and another rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.performance import Assessed
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.design.sizing import other_sizes
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Evaluated(Assessed):
    information: float
    pools_versus: float
    design_effect: float


@dataclass(frozen=True)
class Evaluation:
    setting: Setting
    rates: Sequence[float]
    versus: Rule

    def with_alternatives(self, plan: Plan) -> list[Evaluated]:
        """The plan at each rate of a range, the worst first; or at one rate, beside other sizes."""
        found = [self._assess(plan, rate) for rate in self.rates]
        found.sort(key=lambda each: -np.nan_to_num(each.relative_error, nan=np.inf))
        if len(self.rates) == 1 and len(plan.sizes) == 1:
            for size in other_sizes(self.setting, plan.sizes[0], self.rates):
                found.append(self._assess(plan._replace(sizes=(size,)), self.rates[0]))
        return found

    def by_rate(self, plan: Plan) -> tuple[Floats, Floats]:
        """True rates around those assumed, and the plan's RMSE over the rate at each."""
        highest = min(5 * self.rates[-1], (self.rates[-1] + self.setting.hidden.limit) / 2)
        rates = np.geomspace(self.rates[0] / 5, highest, 25)
        return rates, performance.errors(self.setting, [plan], rates.tolist()).rmse[0] / rates

    def _assess(self, plan: Plan, rate: float) -> Evaluated:
        own = self._information(plan, rate, self.setting.rule)
        return Evaluated(
            plan=plan,
            rate=rate,
            performance=performance.evaluate(self.setting, plan, rate),
            information=own / plan.total,
            pools_versus=self._information(plan, rate, self.versus) / own if own else np.inf,
            design_effect=design_effect(self.setting, plan, rate),
        )

    def _information(self, plan: Plan, rate: float, rule: Rule) -> float:
        return float(self.setting.information(np.array(plan.sizes), rate, rule) @ plan.pools)


def design_effect(setting: Setting, plan: Plan, rate: float) -> float:
    """The variance over that of the same trials, tested singly and independently."""
    if setting.hidden is not BINOMIAL or setting.rule.size is not None:
        return np.nan
    singly = clusters.variance(replace(setting, icc=0), Plan.of(1, int(plan.trials)), rate)
    return clusters.variance(setting, plan, rate) / singly if np.isfinite(singly) else np.nan
