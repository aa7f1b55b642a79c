"""The fewest pools whose interval is narrow enough on average."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.performance import Assessed
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.design.sizing import other_sizes

_FAR_WORSE = 10  # Another size that needs this many times the pools is no alternative.


@dataclass(frozen=True)
class Precision:
    """Pools are added a unit at a time: a cluster, or one pool where there are no clusters."""

    setting: Setting
    rates: Sequence[float]
    width: float
    relative: bool  # Whether `width` is a multiple of the rate.
    cluster_pools: int = 1
    _tried: dict[Plan, tuple[float, float]] = field(default_factory=dict, compare=False)

    def fewest_pools(self, size: float, most: int) -> list[Assessed]:
        """The plan for this size, or the nearest to it, and then plans for other sizes."""
        most_units = max(most // self.cluster_pools, 1)
        own = self._solve(size, most_units)
        sampled = own.performance.method == performance.SIMULATION and not self.setting.icc
        quick = not (sampled or performance.needs_convolution(self.setting, own.plan))
        others = [
            self._solve(other, most_units)
            for other in other_sizes(self.setting, size, self.rates[-1:], nearby=quick)
            if self._normal_units(other) <= _FAR_WORSE * (own.plan.clusters + 10)
        ]
        return [own, *(other for other in others if other.reached)]

    def by_pools(self, plan: Plan) -> tuple[Floats, Floats]:
        """Numbers of pools around a plan's, and the worst width of each, measured as `width` is."""
        units = np.unique(np.ceil(plan.clusters * 3 ** np.linspace(-1, 1, 15)))
        ratios = [self._worst(self._plan(plan.sizes[0], int(each)))[0] for each in units]
        return units * self.cluster_pools, self.width * np.array(ratios)

    def _plan(self, size: float, units: int) -> Plan:
        return Plan.of(size, units * self.cluster_pools, self.cluster_pools)

    def _allowed(self, rate: float) -> float:
        return self.width * rate if self.relative else self.width

    @property
    def _hardest_rates(self) -> Sequence[float]:
        """Below a rate of 1/2 a range is worst at an end, in width and in width over the rate."""
        if self.rates[-1] < 0.5:
            return sorted({self.rates[0], self.rates[-1]})
        return self.rates

    def _normal_units(self, size: float) -> float:
        """The units that a normal interval would need."""
        z = self.setting.method.confidence.z
        one = self._plan(size, 1)
        return max(
            clusters.variance(self.setting, one, rate) * (2 * z / self._allowed(rate)) ** 2
            for rate in self._hardest_rates
        )

    def _worst(self, plan: Plan) -> tuple[float, float]:
        """The worst ratio of the mean width to the one allowed, and the rate at which it is."""
        if plan not in self._tried:
            self._tried[plan] = max((self._ratio(plan, rate), rate) for rate in self._hardest_rates)
        return self._tried[plan]

    def _ratio(self, plan: Plan, rate: float) -> float:
        found = performance.evaluate(self.setting, plan, rate, rough=True)
        if found.undefined <= performance.MOST_UNDEFINED and found.width > 0:
            return found.width / self._allowed(rate)
        return np.inf

    def _solve(self, size: float, most_units: int) -> Assessed:
        guess = self._normal_units(size)
        for _ in range(2):
            # Width falls about as the root of the pools, which makes a guess a much better one.
            guess = int(np.clip(np.ceil(guess), 1, most_units))
            ratio, _rate = self._worst(self._plan(size, guess))
            guess *= float(np.clip(ratio**2, 0.25, 4))
        units = fewest(lambda n: self._worst(self._plan(size, n))[0] <= 1, guess, most_units)
        if units is None:
            return replace(self._assess(size, most_units), reached=False)
        found = self._assess(size, units)
        # The search's rough width can be a little less than the full figure.
        while (ratio := found.performance.width / self._allowed(found.rate)) > 1:
            if units == most_units:
                return replace(found, reached=False)
            units = min(int(units * ratio**2) + 1, most_units)
            found = self._assess(size, units)
        return found

    def _assess(self, size: float, units: int) -> Assessed:
        plan = self._plan(size, units)
        _, rate = self._worst(plan)
        return Assessed(
            plan=plan, rate=rate, performance=performance.evaluate(self.setting, plan, rate)
        )
