"""Pass marks for plans that one total decides: that of the positive pools, or of the counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.inference.design.counting import least_true
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.fitting import estimate
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL, Hidden

_BATCH = 200  # Fitting this many outcomes together takes little longer than fitting one.


def decided_by_total(setting: Setting) -> bool:
    """Whether, for pools of one size, the interval depends on the reports through one total."""
    rule = setting.rule
    two_in_order = len(rule.reports) == 2 and rule.order(np.inf) is not None
    return not setting.icc and (two_in_order or not rule.reports)


def one_total_decides(setting: Setting, plan: Plan) -> bool:
    return decided_by_total(setting) and (len(plan.sizes) == 1 or not setting.rule.reports)


def as_one_size(plan: Plan) -> tuple[Floats, Floats]:
    """The size and pools of such a plan. Counts of several sizes are as that of one large pool."""
    if len(plan.sizes) > 1:
        return np.array([plan.trials]), np.ones(1)
    return np.array(plan.sizes), np.array([float(plan.total)])


def coverage_by_total(setting: Setting, plan: Plan, rate: float) -> float:
    """The probability that the interval is neither above the true rate nor below it."""
    sides = {"both": (False, True), "upper": (False,), "lower": (True,)}
    misses = [
        PassMarks(setting, rate, above).power(*as_one_size(plan), rate).item()
        for above in sides[setting.method.confidence.side]
    ]
    return 1 - float(sum(misses))


def inverts_exact_test(setting: Setting) -> bool:
    """Whether a limit passes the threshold just when the one-sided exact test rejects it.

    With test errors the default is wider than that for some outcomes.
    """
    method = setting.method
    widened = method.named_interval is None and not setting.rule.error_free
    return method.interval == "exact" and not widened


@dataclass(frozen=True)
class PassMarks:
    """A study passes if its interval lies wholly on one side of the threshold.

    Arrays have an entry for each plan of so many `pools` of one `size`.
    """

    setting: Setting
    threshold: float
    above: bool  # Whether the aim is to show that the rate is above the threshold.

    def critical_total(self, size: Floats, pools: Floats) -> Floats:
        """The least total at which the interval is above the threshold, or no longer below it.

        Unless the interval is the exact test's own, that test only tells the fit where to look.
        """
        trials, intensity = self._distribution(size, pools, self.threshold)
        self.setting.require_countable(trials.max(), self.threshold)
        most = self._family.most(trials)
        with np.errstate(divide="ignore"):
            mean = trials * self._family.rate(np.log(intensity))
        spread = np.sqrt(mean * (np.exp(-intensity) if self._family is BINOMIAL else 1))
        confidence = self.setting.method.confidence
        normal = mean + (confidence.z if self.above else -confidence.z) * spread + self.above

        def by_exact_test(rows: Ints, total: Floats) -> Bools:
            if self.above:
                return (
                    self._family.tail(total, trials[rows], intensity[rows], True) < confidence.tail
                )
            return (
                self._family.tail(total + 1, trials[rows], intensity[rows], False)
                >= confidence.tail
            )

        def by_fit(rows: Ints, total: Floats) -> Bools:
            fitted = estimate(self._outcomes(size[rows], pools[rows], total), self.setting.method)
            return fitted.low > self.threshold if self.above else ~(fitted.high < self.threshold)

        exact = least_true(by_exact_test, normal, most)
        return exact if inverts_exact_test(self.setting) else least_true(by_fit, exact, most)

    def chance(self, size: Floats, pools: Floats, critical: Floats, rate: float) -> Floats:
        """The probability of a total on the passing side of the critical one."""
        return self._family.tail(critical, *self._distribution(size, pools, rate), self.above)

    def power(self, size: Floats, pools: Floats, rate: float) -> Floats:
        return self.chance(size, pools, self.critical_total(size, pools), rate)

    def pools_needed(
        self, size: float, rate: float, target: float, most: int
    ) -> tuple[int, int] | None:
        """The number of pools that first reaches a power, and that from which it stays there."""
        horizon = 3 * int(min(self._approximate_pools(size, rate, target), most)) + 30
        while self.power(np.full(2, size), np.array([horizon // 2, horizon]), rate).min() < target:
            if horizon > 2 * most:
                return None
            horizon *= 2
        pools, power = self._near_crossings(size, rate, target, horizon)
        reached = power >= target
        return int(pools[reached].min()), int(pools[~reached].max(initial=0)) + 1

    def _approximate_pools(self, size: float, rate: float, target: float) -> float:
        """A normal test on the scale that steadies the total's variance: arcsine, or root."""
        roots = []
        for each in (rate, self.threshold):
            (trials,), intensity = self._distribution(np.array([size]), np.ones(1), each)
            if self._family is BINOMIAL:
                roots.append(np.sqrt(trials) * np.arccos(np.exp(-intensity[0] / 2)))
            else:
                roots.append(np.sqrt(trials * intensity[0]))
        gap = max(2 * abs(roots[0] - roots[1]), 1e-100)
        return float(((self.setting.method.confidence.z + ndtri(target)) / gap) ** 2)

    def _near_crossings(
        self, size: float, rate: float, target: float, horizon: int
    ) -> tuple[Floats, Floats]:
        """Numbers of pools with their power, with no gap wherever that could cross the target."""
        tried = []
        # Each row runs across one gap. The next round divides those parts of it that may cross.
        grid = np.round(np.geomspace(1, horizon, _BATCH))[None, :]
        while len(grid):
            pools, place = np.unique(grid, return_inverse=True)
            critical = self.critical_total(np.full(len(pools), size), pools)
            tried.append([pools, self.chance(np.array([size]), pools, critical, rate)])
            ends = np.array([place[:, :-1].ravel(), place[:, 1:].ravel()])
            ends = ends[:, pools[ends[1]] - pools[ends[0]] > 1]
            ends = ends[:, self._may_cross(size, pools[ends], critical[ends], rate, target)]
            pieces = max(_BATCH // max(ends.shape[1], 1), 4)
            start, end = pools[ends]
            grid = np.round(start[:, None] + np.outer(end - start, np.linspace(0, 1, pieces + 1)))
        pools, power = np.concatenate(tried, axis=1)
        return pools, power

    def _may_cross(
        self, size: float, pools: Floats, critical: Floats, rate: float, target: float
    ) -> Bools:
        """Whether the power could cross the target within each gap, whose ends are the two rows.

        One more pool never lowers the critical total, so a gap's ends bound the power within it.
        Nor does it raise that of positive pools by more than 1, which gives the tighter bound
        where most pools are positive.
        """
        added = pools[1] - pools[0]
        if not self.setting.rule.reports or critical[1].sum() < pools[1].sum() / 2:
            added = 0 * added
        start = self.chance(np.array([size]), pools[0], critical[1] - added, rate)
        end = self.chance(np.array([size]), pools[1], critical[0] + added, rate)
        return np.asarray((start >= target) != (end >= target))

    @property
    def _family(self) -> Hidden:
        return BINOMIAL if self.setting.rule.reports else self.setting.hidden

    @cached_property
    def _codes(self) -> Ints:
        """The lower report's code, and then the higher one's."""
        return np.asarray(self.setting.rule.order(np.inf))

    def _distribution(self, size: Floats, pools: Floats, rate: float) -> tuple[Floats, Floats]:
        """The size and intensity under which the total is a binomial or Poisson count."""
        size, pools = np.broadcast_arrays(size, pools)
        log_intensity = self.setting.log_intensity(rate)
        if not self.setting.rule.reports:
            return size * pools, np.full(len(size), np.exp(log_intensity[0]))
        return pools, np.abs(self.setting.chance(self._codes[0], size, log_intensity))

    def _outcomes(self, size: Floats, pools: Floats, total: Floats) -> Cells:
        """A group for each plan, with reports that have this total."""
        group = np.arange(len(total))
        if self.setting.rule.reports:
            size = np.tile(size, 2)
            code = np.repeat(self._codes, len(total))
            pools = np.r_[pools - total, total]
            group = np.tile(group, 2)
        else:
            size = size * pools
            code = total.astype(np.int64)
            pools = np.ones(len(total))
        return Cells.tally(
            self.setting.rule,
            self.setting.hidden,
            size=size,
            code=code,
            pools=pools,
            group=group,
            groups=len(total),
        )
