"""Rates that vary between clusters, with a given mean and intra-cluster correlation (icc)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import BLOCK, Floats, blocks
from coarsefit.errors import InputError
from coarsefit.inference import mixing
from coarsefit.inference.design.outcomes import every_outcome
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.stencil import differentiate
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL, POISSON, Hidden

FORMS: dict[Hidden, tuple[str, ...]] = {
    hidden: mixing.form_names(hidden) for hidden in (BINOMIAL, POISSON)
}
_STEP = 0.02


class Spread(NamedTuple):
    """A distribution of the log intensity on fine nodes."""

    log_intensity: Floats
    weight: Floats
    scores: Floats  # The derivatives of the log-density in its two parameters.
    sensitivity: Floats  # Those of its mean rate.


@lru_cache(maxsize=64)
def _spread(name: str, rate: float, icc: float) -> Spread:
    form = mixing.FORMS[name]
    mean = form.link.of_rate(np.array([rate]))
    dispersion = form.dispersions(mean, np.array([[icc]]))
    centre = form.centre(mean, dispersion)
    predictor, log_width = _fine_nodes(form, centre.item(), dispersion.item())

    def log_density(points: Floats) -> Floats:
        return form.log_density(predictor, points[:, :1], np.exp(points[:, 1:]))

    logs, scores, _ = differentiate(log_density, np.r_[centre, np.log(dispersion[0])])
    weight = np.exp(logs + log_width - (logs + log_width).max())
    kept = weight > 1e-30
    log_intensity = form.link.log_intensity(predictor[kept])
    weight = weight[kept] / weight.sum()
    scores = scores[:, kept] - (scores[:, kept] @ weight)[:, None]
    scores /= np.sqrt(scores**2 @ weight)[:, None]
    rates = form.link.hidden.rate(log_intensity)
    return Spread(log_intensity, weight, scores, scores @ (weight * rates))


def _fine_nodes(form: mixing.Form, centre: float, dispersion: float) -> tuple[Floats, Floats]:
    """Predictors that serve clusters of any size, with the log of the width of each."""
    if isinstance(form, mixing.Normal):
        sd = np.sqrt(dispersion)
        z = np.arange(-10, 10 + min(2 * sd, 10), _STEP / max(1, sd / 2))
        return centre + sd * z, np.zeros(len(z))
    hidden = form.link.hidden
    rate = float(form.link.rate(np.array(centre)))
    a, b = rate / dispersion, (1 - rate / hidden.limit) / dispersion
    # Nodes crowd around the bulk and thin out along tails that may be very long.
    width = min(1.0, float(np.sqrt(1 / a + (hidden is BINOMIAL) / b)))
    ends = np.arcsinh(np.array([-40 / a - 10 * width, 40 / min(a, b) + 10 * width]) / width)
    y = np.arange(ends[0], ends[1], _STEP / 4)
    return np.log(max(a, 1) / b) + width * np.sinh(y), np.log(np.cosh(y))


def spread(setting: Setting, rate: float) -> Spread:
    """With no clustering, all the weight is on the rate itself."""
    if not setting.icc:
        return Spread(setting.log_intensity(rate), np.ones(1), np.zeros((2, 1)), np.zeros(2))
    return _spread(setting.form, rate, setting.icc)


def variance(setting: Setting, plan: Plan, rate: float) -> float:
    """The large-sample variance of the estimated mean rate. The icc counts as estimated too."""
    if not setting.icc:
        information = float(setting.information(np.array(plan.sizes), rate) @ plan.pools)
        return 1 / information if information > 1e-300 else np.inf
    _, chance, gradient = cluster_outcomes(setting, plan.sizes[0], plan.cluster_pools, rate)
    fisher = (gradient.T / (chance + 1e-300)) @ gradient
    sensitivity = spread(setting, rate).sensitivity
    if np.linalg.det(fisher) <= 1e-12 * fisher[0, 0] * fisher[1, 1]:
        return np.inf
    return float(sensitivity @ np.linalg.solve(fisher, sensitivity)) / plan.clusters


@lru_cache(maxsize=16)
def cluster_outcomes(
    setting: Setting, size: float, pools: int, rate: float
) -> tuple[Cells, Floats, Floats]:
    """Each outcome of one cluster, its probability, and the gradient of that in the spread."""
    nodes = spread(setting, rate)
    bulk = nodes.log_intensity[np.cumsum(nodes.weight[::-1])[::-1] > 1e-10].max()
    cells = every_outcome(setting, Plan.of(size, pools), bulk)
    if cells is None:
        raise InputError(
            f"Under the rule {setting.rule}, a cluster of {pools} such pools has too many outcomes "
            "to sum over. Use fewer pools in a cluster, or a coarser rule.",
            option="cluster-pools",
        )
    chance, gradient = np.empty(cells.groups), np.empty((cells.groups, 2))
    for block in blocks(np.full(cells.groups, len(nodes.weight)), 64 * BLOCK):
        part = cells.take(block)
        (logs,) = likelihood.tabulate(part, nodes.log_intensity, likelihood.log_probabilities)
        joint = np.exp(logs + likelihood.log_orderings(part)[:, None]) * nodes.weight
        chance[block], gradient[block] = joint.sum(axis=1), joint @ nodes.scores.T
    return cells, chance, gradient


def all_pools(setting: Setting, rate: float, clusters: float, log_chance: Floats) -> float:
    """The probability that something holds in every cluster, given its log at each node."""
    weight = spread(setting, rate).weight
    fails = weight @ -np.expm1(log_chance)
    return float(
        np.exp(clusters * np.log1p(-fails))
        if fails < 0.5
        else (weight @ np.exp(log_chance)) ** clusters
    )
