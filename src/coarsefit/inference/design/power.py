"""The plans with the power to show that the rate is below a threshold, or above it."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.pass_marks import (
    decided_by_total,
)
from coarsefit.inference.design.passing import Chance, ThresholdTest
from coarsefit.inference.design.performance import EXACT
from coarsefit.inference.design.plans import Candidate, Plan, Setting
from coarsefit.inference.design.sizing import other_sizes

_FEW = 1_000
_MANY = 50_000  # Other sizes are slow to work out beside a plan of more pools.
_PROBES = 16  # With no pass mark, this many further numbers of pools are tried for a dip.
_QUICK_PROBES = 128
_SCANNED = 2_000
_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class PowerCandidate(Candidate):
    """A pass mark is NaN where no one total decides, or where no outcome passes."""

    accept_at_most: float
    reject_at_least: float
    power: float
    power_se: float
    risk_at_threshold: float
    risk_at_rate: float
    bias: float
    first_pools: float | None = None
    large_sample_power: float | None = None
    large_sample_pools: float | None = None
    method: str
    interval: str


@dataclass(frozen=True)
class Power:
    setting: Setting
    rate: float
    threshold: float
    above: bool  # Whether the aim is to show that the rate is above the threshold.
    target: float  # The power that is sought.
    cluster_pools: int = 1

    @cached_property
    def test(self) -> ThresholdTest:
        return ThresholdTest(self.setting, self.threshold, self.above)

    @property
    def lower_rate(self) -> float:
        """Pools that are nearly all positive even at this rate cannot tell the two apart."""
        return min(self.rate, self.threshold)

    def assess(
        self, plan: Plan, sought: bool = False, first_pools: float | None = None
    ) -> PowerCandidate:
        """A plan's figures. One that was `sought` is held to the target."""
        passing, risk = self.test.chances(plan, [self.rate, self.threshold])
        accept_at_most, reject_at_least = self.test.pass_mark(plan)
        clustered = bool(self.setting.icc)
        return PowerCandidate(
            plan=plan,
            rate=self.rate,
            reached=not sought or passing.value >= self.target,
            accept_at_most=accept_at_most,
            reject_at_least=reject_at_least,
            power=passing.value + self.test.wrong_side(plan, self.rate),
            power_se=passing.se,
            risk_at_threshold=risk.value,
            risk_at_rate=1 - passing.value,
            bias=np.nan if clustered else performance.bias(self.setting, plan, self.rate),
            first_pools=first_pools,
            large_sample_power=self.test.normal_chance(plan, self.rate) if clustered else None,
            large_sample_pools=self._normal_pools(plan.sizes[0]) if clustered and sought else None,
            method=passing.method,
            interval=performance.interval_used(self.setting, plan, self.threshold),
        )

    def fewest_pools(self, size: float, most: int) -> list[PowerCandidate]:
        """The plan for this size, or the nearest to it, and then plans for other sizes."""
        found = [self._enough_pools(size, most) or self._nearest_pools(size, most)]
        quick = (self._by_total or bool(self.setting.icc)) and found[0].plan.total <= _MANY
        for other in other_sizes(self.setting, size, [self.rate, self.threshold], nearby=quick):
            if candidate := self._enough_pools(other, most):
                found.append(candidate)
        return found

    def smallest_sizes(self, pools: int, span: tuple[float, float]) -> list[PowerCandidate]:
        """The smallest sizes that reach the target, or else those that come nearest."""
        sizes = self.setting.tidy_sizes(np.geomspace(*span, 5 * _SCANNED if self._by_total else 40))
        powers = self._powers(sizes, np.array([float(pools)]))
        chosen = sizes[powers >= self.target]
        if not len(chosen):
            chosen = sizes[np.argsort(-powers, kind="stable")]
        return [self.assess(self._plan(size, pools), sought=True) for size in chosen[:_SHOWN]]

    def operating_characteristic(self, plan: Plan) -> tuple[Floats, Floats]:
        """True rates around the guess and the threshold, and the chance of passing at each."""
        low, high = sorted((self.rate, self.threshold))
        error = np.sqrt(clusters.variance(self.setting, plan, self.threshold))
        margin = min(max((high - low) / 2, 3 * error), high)
        start = max(low - margin, low / 20)
        end = min(high + margin / 2, (high + self.setting.hidden.limit) / 2)
        points = 200 if self.test.has_pass_mark(plan) else 16
        rates = np.union1d(np.linspace(start, end, points), [low, high])
        return rates, np.array([chance.value for chance in self.test.chances(plan, rates.tolist())])

    def by_pools(self, plan: Plan) -> tuple[Floats, Floats]:
        """Numbers of pools around a plan's, and the power of each."""
        if len(plan.sizes) > 1:
            plans = [plan.times(factor) for factor in np.linspace(0.25, 2, 8)]
            powers = [self.test.chance(each, self.rate).value for each in plans]
            return np.array([float(each.total) for each in plans]), np.array(powers)
        units = np.ceil(np.linspace(0.05, 2, self._curve_points) * plan.clusters)
        pools = np.union1d(units * self.cluster_pools, [plan.total])
        return pools, self._powers(np.array(plan.sizes), pools)

    def by_size(self, plan: Plan, largest: float) -> tuple[Floats, Floats]:
        """Sizes around a plan's, and the power of each."""
        sizes = self.setting.tidy_sizes(np.linspace(0.2, 3, self._curve_points) * plan.sizes[0])
        sizes = np.union1d(sizes[sizes <= largest], plan.sizes)
        return sizes, self._powers(sizes, np.array([float(plan.total)]))

    @cached_property
    def _by_total(self) -> bool:
        return decided_by_total(self.setting)

    @property
    def _curve_points(self) -> int:
        return 400 if self._by_total else 14

    def _plan(self, size: float, pools: float) -> Plan:
        return Plan.of(size, int(pools), self.cluster_pools)

    def _powers(self, size: Floats, pools: Floats) -> Floats:
        """The power of many plans of one size each."""
        size, pools = np.broadcast_arrays(size, pools)
        if self._by_total:
            return self.test.marks.power(size, pools, self.rate)
        plans = map(self._plan, size, pools)
        return np.array([self.test.chance(plan, self.rate).value for plan in plans])

    def _enough_pools(self, size: float, most: int) -> PowerCandidate | None:
        """The plan from which the power stays at the target, if there is one within the limit."""
        if self._by_total:
            found = self.test.marks.pools_needed(size, self.rate, self.target, most)
        else:
            found = self._pools_needed_without_mark(size, most)
        if found is None:
            return None
        first, stays = found
        stays += -stays % self.cluster_pools
        if stays > most:
            return None
        return self.assess(self._plan(size, stays), sought=True, first_pools=first)

    def _nearest_pools(self, size: float, most: int) -> PowerCandidate:
        """Power is saw-toothed, so it may be highest a little short of the most pools."""
        units = max(most // self.cluster_pools, 1)
        scanned = _SCANNED if self._by_total and units < 1e6 else 0
        pools = np.arange(max(units - scanned, 1), units + 1.0)[::-1] * self.cluster_pools
        best = pools[self._powers(np.array([size]), pools).argmax()]
        return self.assess(self._plan(size, best), sought=True, first_pools=np.nan)

    def _pools_needed_without_mark(self, size: float, most: int) -> tuple[int, int] | None:
        each = self.cluster_pools

        @cache
        def power(units: int) -> Chance:
            return self.test.chance(self._plan(size, units * each), self.rate)

        def enough(units: int) -> bool:
            return power(units).value >= self.target

        def next_enough(short: int) -> int | None:
            more = fewest(lambda added: enough(short + added), 1, most_units - short)
            return None if more is None else short + more

        most_units = max(most // each, 1)
        guess = self._normal_pools(size) / each
        # Where pools saturate at one of the two rates, the normal test asks for far too many.
        if guess > _FEW and enough(min(_FEW, most_units)):
            guess = _FEW
        if (first := fewest(enough, guess, most_units, doubt=0.1)) is None:
            return None
        steps = self._across_two_teeth(size, first) if power(first).method == EXACT else []
        stays: int | None = first
        if self.test.by_convolution(self._plan(size, first)):
            while peaks := [first - n for n in steps if n < first and enough(first - n)]:
                first = peaks[-1]
        while stays and (dips := [stays + n for n in steps if not enough(stays + n)]):
            stays = next_enough(dips[-1]) if dips[-1] < most_units else None
        return None if stays is None else (first * each, stays * each)

    def _across_two_teeth(self, size: float, units: int) -> list[int]:
        """The steps at which to look for a dip. A tooth is the units that add one rarer report."""
        at_threshold = self.setting.log_intensity(self.threshold)
        code = self.setting.rule.nonreactive
        quiet = np.exp(self.setting.chance(code, np.array([size]), at_threshold)).item()
        tooth = 1 / max(self.cluster_pools * min(quiet, 1 - quiet), 1 / units)
        probes = _QUICK_PROBES if self.test.by_convolution(self._plan(size, units)) else _PROBES
        return sorted({int(n) for n in np.linspace(1, max(2 * tooth, 7), probes)})

    def _normal_pools(self, size: float) -> float:
        """The pools with which that test reaches the target."""
        one_cluster = self._plan(size, self.cluster_pools)
        null_error, true_error, gap = self.test.normal_test(one_cluster, self.rate)
        with np.errstate(over="ignore"):
            reach = self.setting.method.confidence.z * null_error + ndtri(self.target) * true_error
            return float(np.ceil((reach / gap) ** 2)) * self.cluster_pools
