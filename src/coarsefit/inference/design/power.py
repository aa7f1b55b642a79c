"""The probability that a study's interval will exclude a threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from coarsefit.arrays import Bools, Floats
from coarsefit.inference.design import clusters
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.performance import EXACT, LARGE_SAMPLE, SIMULATION, fitted_outcomes
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.fitting import estimate
from coarsefit.inference.intervals.exact import report_order
from coarsefit.inference.intervals.rounded_score import RoundedScore
from coarsefit.inference.links import choose_link
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL

_FEW = 1_000
_TEETH = 8  # Where power is not known to be safe, this many further numbers of pools are tried.


@dataclass(frozen=True)
class Power:
    setting: Setting
    rate: float
    threshold: float

    @property
    def side(self) -> int:
        """-1 to show that the rate is below the threshold, and 1 above."""
        return 1 if self.rate > self.threshold else -1

    def of(self, plan: Plan) -> tuple[float, float, str]:
        """The power, its standard error if simulated, and how it was found."""
        setting, confidence = self.setting, self.setting.method.confidence
        if (
            setting.method.interval == "exact"
            and not (self.by_total and len(plan.sizes) == 1)
            and setting.rule.reports
        ):
            design = setting.design(plan)
            order = report_order(design)
            assert order is not None
            null, true = (
                setting.log_intensity(self.threshold)[0],
                setting.log_intensity(self.rate)[0],
            )
            sides = (-1, 1) if confidence.side == "both" else (self.side,)
            power = sum(
                RoundedScore(design, order).power(null, true, side, confidence.tail)
                for side in sides
            )
            return float(np.clip(power, 0, 1)), np.nan, EXACT
        if (fits := fitted_outcomes(setting, plan, self.rate)) is None:
            return self.large_sample_power(plan), np.nan, LARGE_SAMPLE
        (_, low, high), weight, exact = fits
        power = min(float(weight[(high < self.threshold) | (low > self.threshold)].sum()), 1.0)
        if exact:
            return power, np.nan, EXACT
        return power, np.sqrt(power * (1 - power) / len(weight)), SIMULATION

    def large_sample_power(self, plan: Plan) -> float:
        null, true, gap = self._large_sample(plan)
        return float(ndtr((gap - self.setting.method.confidence.z * null) / true))

    def large_sample_units(self, size: float, cluster_pools: int, target: float) -> float:
        """The pools, or clusters, that a normal test on the link's scale would need."""
        null, true, gap = self._large_sample(Plan.of(size, cluster_pools, cluster_pools))
        with np.errstate(over="ignore"):
            spread = self.setting.method.confidence.z * null + ndtri(target) * true
            return float(np.ceil((spread / gap) ** 2))

    def curve(self, size: Floats, pools: Floats, cluster_pools: int = 1) -> Floats:
        """The power of many plans of one size each."""
        size, pools = np.broadcast_arrays(size, pools)
        if self.by_total:
            return self._beyond(size, pools, self._critical(size, pools))
        return np.array(
            [self.of(Plan.of(s, n, cluster_pools))[0] for s, n in zip(size, pools, strict=True)]
        )

    def pools_needed(
        self, size: float, cluster_pools: int, target: float, most: int
    ) -> tuple[int, int] | None:
        """The number of pools that first reaches a power, and that from which it stays there."""

        def enough(units: int) -> bool:
            return bool(
                self.curve(np.array([size]), np.array([units * cluster_pools]), cluster_pools)[0]
                >= target
            )

        # Where pools saturate at one of the two rates, the normal test asks for far too many.
        guess, few = (
            self.large_sample_units(size, cluster_pools, target),
            min(_FEW, max(most // cluster_pools, 1)),
        )
        if guess > few and enough(few):
            guess = few
        if self.by_total:
            horizon = 3 * int(min(guess, most)) + 30
            while not (enough(horizon) and enough(horizon // 2)):
                if horizon > 4 * most:
                    return None
                horizon *= 2
            return self._across_the_teeth(size, target, horizon)
        if guess * cluster_pools > 10 * most:
            return None
        first = stays = fewest(enough, guess, most // cluster_pools)
        if first is None or stays is None:
            return None
        while not self.setting.icc and (
            dips := [n for n in range(stays + 1, stays + _TEETH) if not enough(n)]
        ):
            stays = dips[-1] + 1
        return first * cluster_pools, stays * cluster_pools

    @cached_property
    def by_total(self) -> bool:
        """Whether one count, of positive pools or of successes, decides the interval."""
        rule = self.setting.rule
        return not self.setting.icc and (
            not rule.reports or (len(rule.reports) == 2 and rule.order(np.inf) is not None)
        )

    def _large_sample(self, plan: Plan) -> tuple[float, float, float]:
        """On the link's scale: the standard errors at the threshold and the rate, and their gap."""
        link, rates = choose_link(None, self.setting.hidden), [self.threshold, self.rate]
        ends = link.of_rate(np.array(rates))
        null, true = (
            np.sqrt([clusters.variance(self.setting, plan, rate) for rate in rates])
            / link.rate_terms(ends)[1]
        )
        return min(null, 1e150), min(true, 1e150), abs(ends[1] - ends[0])

    def _across_the_teeth(self, size: float, target: float, horizon: int) -> tuple[int, int]:
        """Halve every range of pools within which the power could cross the target.

        The critical total never falls as pools are added, so a range's two ends bound its power.
        """
        sizes = np.array([size])
        pools = np.unique(np.round(np.geomspace(1, horizon, 40)))
        critical = self._critical(sizes + 0 * pools, pools)
        while True:
            one, other = (
                self._beyond(sizes, pools[:-1], critical[1:]),
                self._beyond(sizes, pools[1:], critical[:-1]),
            )
            open_ranges = ((one >= target) != (other >= target)) & (np.diff(pools) > 1)
            if not open_ranges.any():
                break
            middle = ((pools[:-1] + pools[1:]) // 2)[open_ranges]
            order = np.argsort(np.r_[pools, middle])
            pools, critical = (
                np.r_[pools, middle][order],
                np.r_[critical, self._critical(sizes + 0 * middle, middle)][order],
            )
        reached = self._beyond(sizes, pools, critical) >= target
        return int(pools[reached][0]), int(pools[~reached].max(initial=0)) + 1

    def _law(self, size: Floats, pools: Floats, rate: float) -> tuple[Floats, Floats]:
        """The size and intensity under which the total is a binomial or Poisson count."""
        setting = self.setting
        size, pools = np.broadcast_arrays(size, pools)
        if not setting.rule.reports:
            return size * pools, np.exp(setting.log_intensity(rate)) + 0 * size
        return pools, np.abs(setting.chance(self._codes[0], size, setting.log_intensity(rate)))

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.asarray(self.setting.rule.order(np.inf))

    def _beyond(self, size: Floats, pools: Floats, critical: Floats) -> Floats:
        """The probability of a total on the rejecting side of a critical one."""
        hidden = BINOMIAL if self.setting.rule.reports else self.setting.hidden
        return hidden.tail(critical, *self._law(size, pools, self.rate), self.side > 0)

    def _critical(self, size: Floats, pools: Floats) -> Floats:
        """The least total at which the interval is above the threshold, or no longer below it."""
        hidden = BINOMIAL if self.setting.rule.reports else self.setting.hidden
        trials, t = self._law(size, pools, self.threshold)
        with np.errstate(divide="ignore"):
            mean = trials * hidden.rate(np.log(t))
        reach = 12 * np.sqrt(mean) + 40
        under, over = (
            np.maximum(np.floor(mean - reach), -1),
            np.minimum(np.ceil(mean + reach), hidden.most(trials) + 1),
        )
        while len(rows := np.flatnonzero(over - under > 1)):
            middle = (under[rows] + over[rows]) // 2
            past = self._is_past(size[rows], pools[rows], middle)
            under[rows], over[rows] = (
                np.where(past, under[rows], middle),
                np.where(past, middle, over[rows]),
            )
        return np.asarray(over)

    def _is_past(self, size: Floats, pools: Floats, total: Floats) -> Bools:
        rule, hidden, group = self.setting.rule, self.setting.hidden, np.arange(len(total))
        if rule.reports:
            size, code, pools, group = (
                np.tile(size, 2),
                np.repeat(self._codes, len(total)),
                np.r_[pools - total, total],
                np.tile(group, 2),
            )
        else:
            size, code, pools = size * pools, total.astype(np.int64), np.ones(len(total))
        cells = Cells.tally(
            rule, hidden, size=size, code=code, pools=pools, group=group, groups=len(total)
        )
        fitted = estimate(cells, self.setting.method)
        return fitted.low > self.threshold if self.side > 0 else ~(fitted.high < self.threshold)
