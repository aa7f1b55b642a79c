"""A plan of pools, and the setting in which plans are judged."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError
from coarsefit.inference.methods import Method
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL, Hidden
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import Rule

_LARGEST_TOTAL = 1e15


class Plan(NamedTuple):
    """So many pools of each size or amount. In clusters, each has `cluster_pools` of them."""

    sizes: tuple[float, ...]
    pools: tuple[int, ...]
    cluster_pools: int = 1

    @classmethod
    def of(cls, size: float, pools: int, cluster_pools: int = 1) -> "Plan":
        return cls((float(size),), (int(pools),), cluster_pools)

    @property
    def total(self) -> int:
        return sum(self.pools)

    @property
    def trials(self) -> float:
        return float(np.dot(self.sizes, self.pools))

    @property
    def clusters(self) -> float:
        return self.total / self.cluster_pools

    def times(self, factor: float) -> "Plan":
        """The same mix of sizes, with about so many times the pools."""
        return self._replace(pools=tuple(max(round(n * factor), 1) for n in self.pools))

    def __str__(self) -> str:
        return " + ".join(
            f"{n:,} x {size:.10g}" for size, n in zip(self.sizes, self.pools, strict=True)
        )


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A plan that answers a question. Each question adds its own figures, taken at `rate`."""

    plan: Plan
    rate: float
    reached: bool = True  # Whether it meets the question's target.


class Costs(NamedTuple):
    trial: float = 0.0  # Per unit of amount, for an amount.
    pool: float = 0.0
    cluster: float = 0.0

    def of(self, plan: Plan) -> float:
        return self.trial * plan.trials + self.pool * plan.total + self.cluster * plan.clusters


@dataclass(frozen=True)
class Setting:
    rule: Rule
    hidden: Hidden
    method: Method = field(default_factory=Method)
    icc: float = 0.0
    form: str = "beta"  # How the rate varies between clusters.
    seed: int = 0

    def log_intensity(self, rate: float) -> Floats:
        return self.hidden.log_intensity(np.array([rate]))

    def design(self, plan: Plan) -> Cells:
        """The plan's pools as one group, with placeholder reports."""
        size = np.array(plan.sizes)
        pools = np.array(plan.pools, dtype=np.float64)
        return Cells.tally(
            self.rule, self.hidden, size=size, code=np.zeros(len(size), dtype=np.int64), pools=pools
        )

    def information(self, size: Floats, rate: float, rule: Rule | None = None) -> Floats:
        """The Fisher information about the rate in one pool of each size."""
        log_intensity = self.log_intensity(rate)
        each = likelihood.pool_moments(
            rule or self.rule, self.hidden, size, log_intensity
        ).information
        return each / self.hidden.rate_derivatives(log_intensity)[0] ** 2

    def chance(self, code: int, size: Floats, log_intensity: Floats) -> Floats:
        """log P(report) for each size."""
        size, log_intensity = np.broadcast_arrays(size, log_intensity)
        return ReportProbabilities.of(self.rule, self.hidden, size, np.full(len(size), code)).log(
            log_intensity
        )

    def all_positive(self, plan: Plan, log_intensity: Floats) -> Floats:
        """At each log intensity, the log-probability that every pool gives its highest report."""
        logs = np.zeros(len(log_intensity))
        for size, pools in zip(plan.sizes, plan.pools, strict=True):
            most = self.hidden.most(np.array([size]))
            code = (
                self.rule.positives[0] if self.rule.positives else int(self.rule.likeliest(most)[0])
            )
            logs += pools * self.chance(code, np.array([size]), log_intensity)
        return logs

    def require_countable(self, trials: float, rate: float) -> None:
        """Floats hold a total count exactly only so far."""
        if not self.rule.reports and trials * rate > _LARGEST_TOTAL:
            raise InputError(
                f"Such a study would count over {_LARGEST_TOTAL:g} in all, which is past the "
                f"limit. Give a smaller --{self.hidden.measure}, or fewer --pools.",
                option=self.hidden.measure,
            )

    def saturation(self, size: float, rate: float) -> float:
        """The probability that a pool holds so many successes that more would change nothing."""
        if not self.rule.reports:
            return 0.0
        intensity = np.exp(self.log_intensity(rate))
        return self.hidden.tail(self.rule.edges[-1:], np.array([size]), intensity, True).item()

    def tidy_sizes(self, sizes: Floats) -> Floats:
        """Distinct sizes that one could really use: whole, or amounts of two digits."""
        if self.hidden is BINOMIAL:
            return np.unique(np.maximum(np.round(sizes), 1))
        return np.unique([float(f"{size:.2g}") for size in sizes])
