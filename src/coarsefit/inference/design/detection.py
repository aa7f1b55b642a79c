"""The probability of finding at least one positive pool, and the plans that reach it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters
from coarsefit.inference.design.counting import fewest
from coarsefit.inference.design.performance import EXACT
from coarsefit.inference.design.plans import Candidate, Plan, Setting
from coarsefit.inference.design.sizing import neighbours
from coarsefit.model.bands import band_terms


class Misses(NamedTuple):
    """Log-probabilities for one cluster, or for one pool where there are no clusters."""

    true: float  # Of no true detection.
    any: float  # Of no positive pool at all.
    clean: float  # Of no positive pool when the rate is 0.


@dataclass(frozen=True, kw_only=True)
class DetectionCandidate(Candidate):
    probability: float
    any_positive: float
    false_alarm: float
    freedom: float
    pools_needed: float
    pools_for_95: float
    clusters_for_95: float | None
    method: str = EXACT


@dataclass(frozen=True)
class Detection:
    setting: Setting
    rate: float
    target: float  # The probability of a true detection that is sought.
    cluster_pools: int = 1

    def fewest_pools(self, size: float, most: int) -> list[DetectionCandidate]:
        """The plan for this size, or the nearest to it, and then plans for other sizes."""
        most = max(most // self.cluster_pools, 1) * self.cluster_pools
        return [
            self._assess(each, int(min(self._pools_needed(each), most)), sought=True)
            for each in (size, *neighbours(self.setting, size))
        ]

    def smallest_size(self, pools: int, largest: int) -> float:
        """The least size with which so many pools reach the target, or else the nearest."""
        rule = self.setting.rule
        largest = int(min(largest, rule.most))
        found = rule.size or fewest(lambda size: self._pools_needed(size) <= pools, 1, largest)
        # A pool that expects 50 successes is as sure to hold one as any larger pool.
        return float(found or min(largest, int(50 / self.rate)))

    def with_alternatives(self, plan: Plan, sought: bool) -> list[DetectionCandidate]:
        """A plan, and then as many pools of other sizes. One that was `sought` has a target."""
        (size,) = plan.sizes
        sizes = (size, *neighbours(self.setting, size))
        return [self._assess(each, plan.total, sought) for each in sizes]

    def by_pools(self, plan: Plan) -> tuple[Floats, Floats, Floats]:
        """Numbers of pools, and with each the chance of a true detection and of a false alarm."""
        units = np.unique(np.ceil(np.linspace(0.01, 2, 200) * plan.clusters))
        miss = misses(self.setting, plan, self.rate)
        pools = units * self.cluster_pools
        return pools, -np.expm1(units * miss.true), -np.expm1(units * miss.clean)

    def _pools_needed(self, size: float) -> float:
        one_cluster = Plan.of(size, self.cluster_pools, self.cluster_pools)
        miss = misses(self.setting, one_cluster, self.rate)
        return units_needed(miss.true, self.target) * self.cluster_pools

    def _assess(self, size: float, pools: int, sought: bool) -> DetectionCandidate:
        plan = Plan.of(size, pools, self.cluster_pools)
        miss = misses(self.setting, plan, self.rate)
        true, any_positive, false_alarm = np.abs(np.expm1(plan.clusters * np.array(miss)))
        units_for_95 = units_needed(miss.any, 0.95)
        return DetectionCandidate(
            plan=plan,
            rate=self.rate,
            reached=not sought or true >= self.target - 1e-12,
            probability=true,
            any_positive=any_positive,
            false_alarm=false_alarm,
            freedom=1 / (1 + np.exp(plan.clusters * (miss.any - miss.clean))),
            pools_needed=units_needed(miss.true, self.target) * self.cluster_pools,
            pools_for_95=units_for_95 * self.cluster_pools,
            clusters_for_95=units_for_95 if self.setting.icc else None,
        )


def misses(setting: Setting, plan: Plan, rate: float) -> Misses:
    """A pool is positive unless it gives the rule's quiet report.

    The detection is true if the pool held enough successes for the rule to tell from none.
    """
    rule = setting.rule
    nodes = clusters.spread(setting, rate)
    quiet = rule.layers(np.array([rule.nonreactive]))
    edges = np.union1d(rule.edges, [1.0])
    reactive = 1 - quiet.at_count(edges[:, None])[:, 0]
    real = np.cumsum(np.abs(reactive - reactive[0]) > 1e-12) > 0
    logs = band_terms(
        setting.hidden,
        edges,
        np.r_[edges[1:] - 1, np.inf],
        np.array(plan.sizes[:1]),
        np.exp(nodes.log_intensity)[:, None],
    ).value

    def missed(found: Floats) -> float:
        with np.errstate(divide="ignore"):
            each = plan.cluster_pools * np.log1p(-np.minimum(found, 1))
            return float(np.log1p(-min(nodes.weight @ -np.expm1(each), 1)))

    return Misses(
        missed(np.exp(logs) @ (reactive * real)),
        missed(np.exp(logs) @ reactive),
        missed(np.full(len(logs), reactive[0])),
    )


def units_needed(log_miss: float, probability: float) -> float:
    """The fewest pools or clusters among which one succeeds with a probability."""
    return (
        max(float(np.ceil(np.log1p(-probability) / log_miss * (1 - 1e-13))), 1.0)
        if log_miss < 0
        else np.inf
    )
