"""What `fit --cluster`, with its default form, makes of simulated studies, a thousand at once.

A cluster has few possible outcomes. Their log-probabilities are tabulated once, on a grid of the
mean rate and the spread, and a study's whole likelihood surface is then one matrix product.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.design import clusters
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.mixing import LARGEST_ICC, Beta, choose_form
from coarsefit.inference.profile import Calibration
from coarsefit.inference.regression.quadrature import FLAT, Nodes
from coarsefit.inference.regression.spread import allowed_spread
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells

STUDIES = 1_000
_MOST_OUTCOMES = 1_000
_LARGE = 0.02  # With a relative error below this, a study counts as a large sample.
# Offsets from the true mean, on the link's scale. Whatever a study's precision, a few of them
# fall within a standard error.
_OUTWARD = np.r_[0.02 * np.sinh(np.linspace(0.1, 6.2, 62)), np.arange(5.5, 33, 0.5)]
_OFFSETS = np.r_[-_OUTWARD[::-1], 0, _OUTWARD]
_SPREADS = np.sinh(np.r_[np.linspace(0, np.arcsinh(3), 19), np.arange(1.92, 4, 0.1), 4.3, 5, 7, 30])


def draw_studies(setting: Setting, plan: Plan, rate: float) -> tuple[Cells, Floats]:
    """A cluster's outcomes, and how many clusters of each study gave each of them."""
    cells, chance = _outcomes(setting, plan.sizes[0], plan.cluster_pools, rate)
    generator = np.random.default_rng(setting.seed)
    return cells, generator.multinomial(int(plan.clusters), chance, STUDIES).astype(np.float64)


def simulated_fits(setting: Setting, plan: Plan, rate: float) -> Floats | None:
    """Rows of (rate, low, high); None where the large-sample figures must serve instead."""
    error = np.sqrt(clusters.variance(setting, plan, rate))
    if not _LARGE * rate < error < np.inf:
        return None
    if _outcomes(setting, plan.sizes[0], plan.cluster_pools, rate)[0].groups > _MOST_OUTCOMES:
        return None
    cells, counts = draw_studies(setting, plan, rate)
    form = choose_form(None, setting.hidden)
    confidence = setting.method.confidence
    logs = _surface(setting, plan.sizes[0], plan.cluster_pools, rate)
    heights = (counts.astype(np.float32) @ logs).reshape(STUDIES, len(_SPREADS), -1)
    largest = np.full(STUDIES, np.inf)
    if not isinstance(form, Beta):
        by_spread = heights.max(axis=2)
        gained = by_spread.max(axis=1) > by_spread[:, 0] + 1e-3
        largest = allowed_spread(_SPREADS[by_spread.argmax(axis=1)] * gained)
    profile = _over_spreads(heights, np.searchsorted(_SPREADS, largest * (1 + 1e-9)))
    best, below = _peaks(profile)
    edge = (counts @ cells.reactive() == 0) | (best == np.inf)
    # One cluster shows nothing of how clusters vary, so it rules out no rate.
    calibration = Calibration(plan.clusters, plan.clusters - 1)
    drop = calibration.drop(confidence) if plan.clusters > 1 else np.inf
    drops = np.where(edge & (plan.clusters > 1), -np.log(confidence.alpha), drop)
    excess = np.sqrt(drops)[:, None] - np.sqrt(below)
    ends = np.array([best, _first_accepted(excess), -_first_accepted(excess[:, ::-1])])
    ends[1, :] = -np.inf if confidence.side == "upper" else ends[1]
    ends[2, :] = np.inf if confidence.side == "lower" else ends[2]
    return form.link.rate(form.link.of_rate(np.array([rate])) + ends)


@lru_cache(maxsize=16)
def _outcomes(setting: Setting, size: float, pools: int, rate: float) -> tuple[Cells, Floats]:
    """The outcomes of one cluster that a simulation could meet, with their probabilities."""
    cells, chance, _ = clusters.cluster_outcomes(setting, size, pools, rate)
    likely = np.flatnonzero(chance > 1e-9 * min(chance.max(), 1 - chance.max()))
    return cells.take(likely), chance[likely] / chance[likely].sum()


@lru_cache(maxsize=16)
def _surface(setting: Setting, size: float, pools: int, rate: float) -> NDArray[np.float32]:
    """Each outcome's log-probability, less its largest, with axes (outcomes, spreads * means)."""
    cells = _outcomes(setting, size, pools, rate)[0]
    form = choose_form(None, setting.hidden)
    truth = form.link.of_rate(np.array([rate]))
    means = truth + _OFFSETS
    nodes = Nodes.spaced(0.04, 0.015, np.full(2, _OFFSETS[-1] + FLAT), tails=True)
    assert nodes is not None
    (alike,), (logs,) = (
        likelihood.tabulate(cells, form.link.log_intensity(at), likelihood.log_probabilities)
        for at in (means, truth + nodes.shifts)
    )
    top = logs.max(axis=1, keepdims=True)
    probabilities = np.exp(logs - top)
    columns = [alike - top]
    for spread in _SPREADS[1:]:
        dispersion = spread**2 * form.unit_dispersion(means)
        if isinstance(form, Beta):
            dispersion = np.minimum(dispersion, LARGEST_ICC / (1 - LARGEST_ICC))
        density = form.log_density(truth + nodes.every, means[:, None], dispersion[:, None])
        columns.append(np.log(probabilities @ nodes.weights(density).T + 1e-300))
    return np.asarray(np.maximum(np.concatenate(columns, axis=1), -1e6), dtype=np.float32)


def _over_spreads(heights: NDArray[np.float32], allowed: Ints) -> Floats:
    """The best of each study's first `allowed` spreads, by a parabola through the best three."""
    heights[np.arange(len(_SPREADS)) >= allowed[:, None]] = -np.inf
    best = heights.argmax(axis=1)[:, None]
    inside = (best > 0) & (best < allowed[:, None, None] - 1)
    before, top, after = (
        np.take_along_axis(heights, best + step * inside, 1)[:, 0].astype(np.float64)
        for step in (-1, 0, 1)
    )
    # Between unequal steps the parabola would be skewed, but there the heights are nearly level.
    gain = (after - before) ** 2 / (8 * np.maximum(2 * top - before - after, 1e-9))
    return np.asarray(top + gain * (_SPREADS[best[:, 0]] < 25))


def _peaks(profile: Floats) -> tuple[Floats, Floats]:
    """Each row's peak, by a parabola through its best three, and every point's drop from it."""
    highest, height = profile.argmax(axis=1), profile.max(axis=1)
    inside = np.maximum(profile[:, 0], profile[:, -1]) < height - 1e-3
    near = np.clip(highest, 1, len(_OFFSETS) - 2)[:, None] + np.arange(-1, 2)
    (x0, x1, x2), (y0, y1, y2) = _OFFSETS[near].T, np.take_along_axis(profile, near, 1).T
    left, right = (y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1)
    curvature = np.minimum((right - left) / (x2 - x0), -1e-12)
    shift = np.where(inside, -(left + curvature * (x1 - x0)) / curvature / 2, 0)
    boundary = np.where(profile[:, 0] > profile[:, -1], -np.inf, np.inf)
    top = height - curvature * shift**2
    return np.where(inside, x1 + shift, boundary), top[:, None] - profile


def _first_accepted(excess: Floats) -> Floats:
    """The offset at which each row first rises above 0."""
    first = (excess > 0).argmax(axis=1)
    before, after = np.take_along_axis(excess, np.c_[first - 1, first], 1).T
    with np.errstate(invalid="ignore", divide="ignore"):
        crossing = _OFFSETS[first] - np.diff(_OFFSETS)[first - 1] * after / (after - before)
    return np.where(first > 0, crossing, -np.inf)
