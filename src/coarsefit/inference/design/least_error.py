"""The pool size, or mix of sizes, with the least error."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters, performance
from coarsefit.inference.design.performance import LARGE_SAMPLE, MOST_UNDEFINED, Assessed, errors
from coarsefit.inference.design.plans import Candidate, Costs, Plan, Setting
from coarsefit.inference.design.sizing import least_size, most_informative_size
from coarsefit.model.hidden import BINOMIAL

CLEAR_WIN = 0.9  # A mix is more work at the bench, so it must cut the error by a tenth.
_SHORTLIST = 10
_TROUGHS = 6
_SHOWN = 5
_PENALTY = 1e100


@dataclass(frozen=True, kw_only=True)
class Costed(Assessed):
    cost: float | None


@dataclass(frozen=True, kw_only=True)
class LargeStudy(Candidate):
    """Any number of pools like those of the plan, which is one pool or one cluster."""

    cost_variance: float
    method: str = LARGE_SAMPLE


@dataclass
class SizeSearch:
    """Plans are ranked by their worst RMSE relative to the rate; those that break a limit, last.

    With neither `pools` nor `budget` the study is large, and cost times variance is what counts.
    """

    setting: Setting
    rates: Sequence[float]
    smallest: float
    largest: float
    pools: int | None = None
    budget: float | None = None
    costs: Costs = field(default_factory=Costs)
    max_bias: float = np.inf
    scores: dict[Plan, float] = field(default_factory=dict)

    @property
    def large(self) -> bool:
        return self.pools is None and self.budget is None

    def best_plans(self, cluster_pools: Sequence[int]) -> list[Costed | LargeStudy]:
        """The best few that can be had, with any of these numbers of pools in a cluster."""
        self._try_single_sizes(cluster_pools)
        if self.scores and len(self.rates) > 1 and not (self.large or self.setting.icc):
            self._try_mixes()
        assess = self._assess_large if self.large else self._assess
        return [assess(plan) for plan in self._ranked()[:_SHOWN]]

    def large_sample_size(self) -> float | None:
        """The size that information alone would choose, where that answers the same question."""
        setting = self.setting
        if self.budget is not None or len(self.rates) > 1 or setting.icc:
            return None
        if not setting.rule.reports:
            return None
        largest = limits.POOL_SIZE if setting.hidden is BINOMIAL else limits.LARGEST_AMOUNT
        return most_informative_size(setting, self.rates, largest)

    def by_size(self, best: Plan) -> tuple[Floats, Floats]:
        """The single sizes tried, and the error of each; in a large study, over the best one's."""
        singles = sorted(
            plan
            for plan in self.scores
            if len(plan.sizes) == 1
            and plan.cluster_pools == best.cluster_pools
            and self._allowed(plan)
        )
        scores = np.array([self.scores[plan] for plan in singles])
        sizes = np.array([plan.sizes[0] for plan in singles])
        return sizes, scores / self.scores[best] if self.large else scores

    def _assess(self, plan: Plan) -> Costed:
        """A plan's figures at the rate that is worst for it."""
        relative = errors(self.setting, [plan], self.rates).rmse[0] / self.rates
        rate = self.rates[relative.argmax()]
        return Costed(
            plan=plan,
            rate=rate,
            reached=self._allowed(plan),
            performance=performance.evaluate(self.setting, plan, rate),
            cost=self.costs.of(plan) if any(self.costs) else None,
        )

    def _assess_large(self, plan: Plan) -> LargeStudy:
        variances = np.array([clusters.variance(self.setting, plan, rate) for rate in self.rates])
        worst = int((variances / np.square(self.rates)).argmax())
        return LargeStudy(
            plan=plan,
            rate=self.rates[worst],
            reached=self._allowed(plan),
            cost_variance=variances[worst] * self.costs.of(plan),
        )

    def _ranked(self) -> list[Plan]:
        """Every plan that was tried and can be had, best first."""
        return sorted(self.scores, key=lambda plan: (self.scores[plan], plan))

    def _allowed(self, plan: Plan) -> bool:
        return self.scores[plan] < _PENALTY

    def _try_single_sizes(self, cluster_pools: Sequence[int]) -> None:
        for each in cluster_pools:
            least_size(self.setting, self.smallest, self.largest, partial(self._score_sizes, each))
            if self.budget is not None and self.costs.trial and self.scores:
                self._score_sizes(each, self._dearest_sizes(self.budget, each))

    def _dearest_sizes(self, budget: float, cluster_pools: int) -> Floats:
        """Under a budget the error is saw-toothed, with a trough where the money is just spent."""
        units = self._ranked()[0].total // cluster_pools + np.arange(-_TROUGHS, _TROUGHS + 1)
        left = budget / units[units > 0] - self.costs.cluster
        sizes = (left / cluster_pools - self.costs.pool) / self.costs.trial
        if self.setting.hidden is BINOMIAL:
            sizes = np.floor(sizes * (1 + 1e-12))
        return self.setting.tidy_sizes(sizes[(sizes >= self.smallest) & (sizes <= self.largest)])

    def _try_mixes(self) -> None:
        """Two or three sizes in equal numbers, shortlisted by their large-sample error."""
        best = self._ranked()[0]
        sizes = self.setting.tidy_sizes(np.geomspace(self.smallest, self.largest, 24))
        information = np.array(
            [self.setting.information(sizes, rate) * rate**2 for rate in self.rates]
        )
        highest = self.setting.log_intensity(max(self.rates))
        log_positive = np.array(
            [self.setting.all_positive(Plan.of(size, 1), highest)[0] for size in sizes]
        )
        # If every pool is positive the estimate is 1, or for amounts infinite: a wild error.
        wild_error = 1 / max(self.rates) if self.setting.hidden is BINOMIAL else 100
        shortlist = []
        for count in (2, 3):
            squared_errors = {}
            for chosen in map(list, combinations(range(len(sizes)), count)):
                if (plan := self._plan(tuple(sizes[chosen].tolist()), 1)) is not None:
                    variance = 1 / max((information[:, chosen] @ plan.pools).min(), 1e-300)
                    all_positive = np.exp(log_positive[chosen] @ plan.pools)
                    squared_errors[plan] = variance + all_positive * wild_error**2
            shortlist += sorted(squared_errors, key=squared_errors.__getitem__)[:_SHORTLIST]
        self._score(shortlist)
        for plan in shortlist:
            if self.scores[plan] > CLEAR_WIN * self.scores[best]:
                del self.scores[plan]

    def _plan(self, sizes: tuple[float, ...], cluster_pools: int) -> Plan | None:
        """As many pools as may be had, shared equally; None if that leaves a size without any."""
        most = [] if self.pools is None else [self.pools // cluster_pools]
        if self.budget is not None:
            each = self.costs.of(Plan.of(float(np.mean(sizes)), cluster_pools, cluster_pools))
            most.append(int(self.budget / each * (1 + 1e-12)))
        whole, spare = divmod(min(most, default=1) * cluster_pools, len(sizes))
        return (
            Plan(sizes, tuple(whole + (i < spare) for i in range(len(sizes))), cluster_pools)
            if whole
            else None
        )

    def _score_sizes(self, cluster_pools: int, sizes: Floats) -> Floats:
        return self._score([self._plan((size,), cluster_pools) for size in sizes])

    def _score(self, plans: Sequence[Plan | None]) -> Floats:
        new = [plan for plan in plans if plan is not None and plan not in self.scores]
        if self.large:
            for plan in new:
                worst = max(
                    clusters.variance(self.setting, plan, rate) / rate**2 for rate in self.rates
                )
                self.scores[plan] = float(np.sqrt(worst * self.costs.of(plan)))
        elif new:
            bias, rmse, undefined = errors(self.setting, new, self.rates)
            over = np.maximum(np.abs(bias) / self.max_bias, undefined / MOST_UNDEFINED).max(axis=1)
            worst = np.where(over > 1, _PENALTY * over, (rmse / self.rates).max(axis=1))
            self.scores.update(zip(new, worst.tolist(), strict=True))
        return np.array([np.inf if plan is None else self.scores[plan] for plan in plans])
