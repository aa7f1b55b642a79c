"""The probability of finding at least one positive pool."""

from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.design import clusters
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.model.bands import band_terms


class Misses(NamedTuple):
    """Log-probabilities for one cluster, or for one pool where there are no clusters."""

    true: float  # Of no true detection.
    any: float  # Of no positive pool at all.
    clean: float  # Of no positive pool when the rate is 0.


def misses(setting: Setting, plan: Plan, rate: float) -> Misses:
    """A pool is positive unless it gives the rule's quiet report.

    The detection is true if the pool held enough successes for the rule to tell from none.
    """
    rule, size = setting.rule, np.array(plan.sizes[:1])
    nodes = clusters.spread(setting, rate)
    quiet = rule.layers(np.array([rule.nonreactive]))
    edges = np.union1d(rule.edges, [1.0])
    reactive = 1 - quiet.at_count(edges[:, None])[:, 0]
    real = np.cumsum(np.abs(reactive - reactive[0]) > 1e-12) > 0
    logs = band_terms(
        setting.hidden,
        edges,
        np.r_[edges[1:] - 1, np.inf],
        size,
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
