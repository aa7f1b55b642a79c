"""The probability that a study's interval will exclude a threshold, and the plans that reach it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.pass_marks import (
    PassMarks,
    as_one_size,
    decided_by_total,
    inverts_exact_test,
    one_total_decides,
)
from coarsefit.inference.design.performance import EXACT, LARGE_SAMPLE, SIMULATION
from coarsefit.inference.design.plans import Candidate, Plan, Setting
from coarsefit.inference.design.sizing import other_sizes
from coarsefit.inference.intervals.exact import report_order
from coarsefit.inference.intervals.rounded_score import RoundedScore
from coarsefit.inference.links import choose_link

_FEW = 1_000
_MANY = 50_000  # Other sizes are slow to work out beside a plan of more pools.
_TEETH = 8  # Where power is not known to be safe, this many further numbers of pools are tried.
_SCANNED = 2_000
_SHOWN = 5


class Chance(NamedTuple):
    value: float
    method: str
    se: float = np.nan  # Of a simulation.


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
    """A study passes if its interval lies wholly on the side of the threshold that is aimed at."""

    setting: Setting
    rate: float
    threshold: float
    above: bool  # Whether the aim is to show that the rate is above the threshold.
    target: float  # The power that is sought.
    cluster_pools: int = 1

    @property
    def lower_rate(self) -> float:
        """Pools that are nearly all positive even at this rate cannot tell the two apart."""
        return min(self.rate, self.threshold)

    def has_pass_mark(self, plan: Plan) -> bool:
        return one_total_decides(self.setting, plan)

    def assess(
        self, plan: Plan, sought: bool = False, first_pools: float | None = None
    ) -> PowerCandidate:
        """A plan's figures. One that was `sought` is held to the target."""
        passing, risk = self.chances(plan, [self.rate, self.threshold])
        accept_at_most, reject_at_least = self._pass_mark(plan)
        clustered = bool(self.setting.icc)
        return PowerCandidate(
            plan=plan,
            rate=self.rate,
            reached=not sought or passing.value >= self.target,
            accept_at_most=accept_at_most,
            reject_at_least=reject_at_least,
            power=passing.value + self._wrong_side(plan),
            power_se=passing.se,
            risk_at_threshold=risk.value,
            risk_at_rate=1 - passing.value,
            bias=np.nan if clustered else performance.bias(self.setting, plan, self.rate),
            first_pools=first_pools,
            large_sample_power=self._normal_chance(plan, self.rate) if clustered else None,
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

    def chances(self, plan: Plan, rates: list[float]) -> list[Chance]:
        """The probability that a plan passes, at each true rate."""
        if not self.has_pass_mark(plan):
            return [self._chance_without_mark(plan, rate) for rate in rates]
        size, pools = as_one_size(plan)
        critical = self._marks.critical_total(size, pools)
        return [
            Chance(self._marks.chance(size, pools, critical, rate).item(), EXACT) for rate in rates
        ]

    def operating_characteristic(self, plan: Plan) -> tuple[Floats, Floats]:
        """True rates around the guess and the threshold, and the chance of passing at each."""
        low, high = sorted((self.rate, self.threshold))
        error = np.sqrt(clusters.variance(self.setting, plan, self.threshold))
        margin = min(max((high - low) / 2, 3 * error), high)
        start = max(low - margin, low / 20)
        end = min(high + margin / 2, (high + self.setting.hidden.limit) / 2)
        points = 200 if self.has_pass_mark(plan) else 16
        rates = np.union1d(np.linspace(start, end, points), [low, high])
        return rates, np.array([chance.value for chance in self.chances(plan, rates.tolist())])

    def by_pools(self, plan: Plan) -> tuple[Floats, Floats]:
        """Numbers of pools around a plan's, and the power of each."""
        if len(plan.sizes) > 1:
            plans = [plan.times(factor) for factor in np.linspace(0.25, 2, 8)]
            powers = [self.chances(each, [self.rate])[0].value for each in plans]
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

    @cached_property
    def _marks(self) -> PassMarks:
        return PassMarks(self.setting, self.threshold, self.above)

    @property
    def _curve_points(self) -> int:
        return 400 if self._by_total else 14

    def _plan(self, size: float, pools: float) -> Plan:
        return Plan.of(size, int(pools), self.cluster_pools)

    def _wrong_side(self, plan: Plan) -> float:
        """A two-sided test's power also counts the intervals on the threshold's other side."""
        if self.setting.method.confidence.side != "both":
            return 0.0
        return replace(self, above=not self.above).chances(plan, [self.rate])[0].value

    def _pass_mark(self, plan: Plan) -> tuple[float, float]:
        """The most that shows the rate to be below the threshold; the least that shows it above."""
        if not self.has_pass_mark(plan):
            return np.nan, np.nan
        critical = self._marks.critical_total(*as_one_size(plan)).item()
        if not self.above:
            return critical - 1 if critical else np.nan, np.nan
        most = self.setting.hidden.most(np.array([plan.trials])).item()
        possible = critical <= (plan.total if self.setting.rule.reports else most)
        return np.nan, critical if possible else np.nan

    def _powers(self, size: Floats, pools: Floats) -> Floats:
        """The power of many plans of one size each."""
        size, pools = np.broadcast_arrays(size, pools)
        if self._by_total:
            return self._marks.power(size, pools, self.rate)
        plans = map(self._plan, size, pools)
        return np.array([self._chance_without_mark(plan, self.rate).value for plan in plans])

    def _chance_without_mark(self, plan: Plan, rate: float) -> Chance:
        setting = self.setting
        if inverts_exact_test(setting) and (
            performance.interval_used(setting, plan, self.threshold) == "exact"
        ):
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
            return Chance(self._normal_chance(plan, rate), LARGE_SAMPLE)
        passes = fits.low > self.threshold if self.above else fits.high < self.threshold
        chance = min(float(fits.weight[passes].sum()), 1.0)
        if fits.method == EXACT:
            return Chance(chance, EXACT)
        return Chance(chance, SIMULATION, np.sqrt(chance * (1 - chance) / len(fits.weight)))

    def _enough_pools(self, size: float, most: int) -> PowerCandidate | None:
        """The plan from which the power stays at the target, if there is one within the limit."""
        if self._by_total:
            found = self._marks.pools_needed(size, self.rate, self.target, most)
        else:
            found = self._pools_needed_without_mark(size, most)
        if found is None or found[1] > most:
            return None
        first, stays = found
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
        def enough(units: int) -> bool:
            plan = self._plan(size, units * each)
            return self._chance_without_mark(plan, self.rate).value >= self.target

        most_units = max(most // each, 1)
        guess = self._normal_pools(size) / each
        # Where pools saturate at one of the two rates, the normal test asks for far too many.
        if guess > _FEW and enough(min(_FEW, most_units)):
            guess = _FEW
        if guess > 10 * most_units + _FEW:
            return None
        if (first := fewest(enough, guess, most_units, doubt=0.1)) is None:
            return None
        stays = first
        while not self.setting.icc and (
            dips := [n for n in range(stays + 1, stays + _TEETH) if not enough(n)]
        ):
            stays = dips[-1] + 1
        return first * each, stays * each

    def _normal_chance(self, plan: Plan, rate: float) -> float:
        """The chance of passing a normal test on the link's scale."""
        null_error, true_error, gap = self._normal_test(plan, rate)
        return float(ndtr((gap - self.setting.method.confidence.z * null_error) / true_error))

    def _normal_pools(self, size: float) -> float:
        """The pools with which that test reaches the target."""
        one_cluster = self._plan(size, self.cluster_pools)
        null_error, true_error, gap = self._normal_test(one_cluster, self.rate)
        with np.errstate(over="ignore"):
            reach = self.setting.method.confidence.z * null_error + ndtri(self.target) * true_error
            return float(np.ceil((reach / gap) ** 2)) * self.cluster_pools

    def _normal_test(self, plan: Plan, rate: float) -> tuple[float, float, float]:
        """The standard errors at the threshold and at a rate, and how far the rate is past it."""
        link = choose_link(None, self.setting.hidden)
        rates = [self.threshold, rate]
        ends = link.of_rate(np.array(rates))
        variances = [clusters.variance(self.setting, plan, each) for each in rates]
        null_error, true_error = np.minimum(np.sqrt(variances) / link.rate_terms(ends)[1], 1e150)
        return null_error, true_error, (ends[1] - ends[0]) * (1 if self.above else -1)
