"""The pool size, or mix of sizes, with the least error."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters
from coarsefit.inference.design.performance import MOST_UNDEFINED, errors
from coarsefit.inference.design.plans import Costs, Plan, Setting

CLEAR_WIN = 0.9  # A mix is more work at the bench, so it must cut the error by a tenth.
_SHORTLIST, _TROUGHS = 10, 6
_PENALTY = 1e100


@dataclass
class Search:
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

    def ranked(self) -> list[Plan]:
        """Every plan that was tried and can be had, best first."""
        return sorted(self.scores, key=lambda plan: (self.scores[plan], plan))

    def allowed(self, plan: Plan) -> bool:
        return self.scores[plan] < _PENALTY

    def try_single_sizes(self, cluster_pools: Sequence[int]) -> None:
        for each in cluster_pools:
            least_size(self.setting, self.smallest, self.largest, partial(self._score_sizes, each))
            if self.budget is not None and self.costs.trial and self.scores:
                self._score_sizes(each, self._dearest_sizes(self.budget, each))

    def _dearest_sizes(self, budget: float, cluster_pools: int) -> Floats:
        """Under a budget the error is saw-toothed, with a trough where the money is just spent."""
        units = self.ranked()[0].total // cluster_pools + np.arange(-_TROUGHS, _TROUGHS + 1)
        left = budget / units[units > 0] - self.costs.cluster
        sizes = (left / cluster_pools - self.costs.pool) / self.costs.trial
        if self.setting.hidden.limit == 1:
            sizes = np.floor(sizes * (1 + 1e-12))
        return self.setting.tidy_sizes(sizes[(sizes >= self.smallest) & (sizes <= self.largest)])

    def try_mixes(self) -> None:
        """Two or three sizes in equal numbers, shortlisted by their large-sample error."""
        best = self.ranked()[0]
        sizes = self.setting.tidy_sizes(np.geomspace(self.smallest, self.largest, 24))
        information = np.array(
            [self.setting.information(sizes, rate) * rate**2 for rate in self.rates]
        )
        safety = np.array(
            [
                self.setting.all_positive(
                    Plan.of(s, 1), self.setting.log_intensity(max(self.rates))
                )[0]
                for s in sizes
            ]
        )
        shortlist = []
        for count in (2, 3):
            worth = {}
            for chosen in map(list, combinations(range(len(sizes)), count)):
                if (plan := self._plan(tuple(sizes[chosen].tolist()), 1)) is not None:
                    # An all-positive outcome is rare but gives a wild estimate, so it counts too.
                    risk = (
                        np.exp(safety[chosen] @ plan.pools)
                        / min(max(self.rates), 1e-2 ** (self.setting.hidden.limit > 1)) ** 2
                    )
                    worth[plan] = (
                        1 / max((information[:, chosen] @ plan.pools).min(), 1e-300) + risk
                    )
            shortlist += sorted(worth, key=worth.__getitem__)[:_SHORTLIST]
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
        if self.pools is None and self.budget is None:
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


def least_size(
    setting: Setting, smallest: float, largest: float, score: Callable[[Floats], Floats]
) -> float:
    """The size with the least score: a wide scan, and then closer ones around the best."""
    sizes, seen = setting.tidy_sizes(np.geomspace(smallest, largest, 20)), dict[float, float]()
    while len(
        sizes := np.array(
            [s for s in sizes if s not in seen and smallest <= s <= largest]
            or ([] if seen else [largest])
        )
    ):
        seen.update(zip(sizes.tolist(), score(sizes).tolist(), strict=True))
        tried = sorted(seen)
        best = tried.index(min(tried, key=seen.__getitem__))
        sizes = setting.tidy_sizes(
            np.geomspace(tried[max(best - 1, 0)], tried[min(best + 1, len(tried) - 1)], 7)
        )
    return min(seen, key=seen.__getitem__)


def neighbours(setting: Setting, size: float, largest: float = np.inf) -> Iterator[float]:
    """Other sizes that are worth showing beside one."""
    if setting.rule.size is None:
        for other in setting.tidy_sizes(size * np.array([0.5, 0.75, 1.5, 2])).tolist():
            if (
                other != size
                and other <= largest
                and setting.hidden.most(np.array([other]))[0] <= setting.rule.most
            ):
                yield other
