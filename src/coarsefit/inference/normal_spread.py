"""Rates that vary between clusters as the link of centre + sd * z, with z standard normal."""

from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.links import Link
from coarsefit.inference.roots import Evaluate, solve


class Mean(NamedTuple):
    """The population's mean rate, with derivatives in (centre, sd) along the last axes."""

    value: Floats
    gradient: Floats
    hessian: Floats


def normal_nodes(sd: float) -> tuple[Floats, Floats]:
    """Equal steps in z with their weights, fine enough for a smooth function of sd * z."""
    step = 0.25 / max(1.0, abs(sd))
    reach = np.ceil((9 + 2 * min(abs(sd), 8)) / step)
    z = step * np.arange(-reach, reach + 1)
    weight = np.exp(-(z**2) / 2)
    return z, weight / weight.sum()


def population_mean(link: Link, centre: Floats, sd: float) -> Mean:
    z, weight = normal_nodes(sd)
    rate, slope, curvature = link.rate_terms(centre[:, None] + sd * z)
    moved = np.array([np.ones_like(z), z])
    hessian = np.einsum("cn,in,jn->cij", curvature * weight, moved, moved)
    return Mean(rate @ weight, (slope * weight) @ moved.T, hessian)


def centre_for(link: Link, mean: float, sd: float) -> float:
    """The centre that gives a population mean."""

    def restrict(_: Ints) -> Evaluate:
        def evaluate(centre: Floats) -> tuple[Floats, Floats]:
            found = population_mean(link, centre, sd)
            return np.log(found.value / mean), found.gradient[:, 0] / found.value

        return evaluate

    far = np.full(1, 190.0)
    return float(solve(restrict, far, -far, link.of_rate(np.array([mean])))[0])


def correlation(link: Link, centre: float, sd: float) -> float:
    """The intra-cluster correlation: that of two trials, or two unit amounts, in one cluster."""
    z, weight = normal_nodes(sd)
    rate = link.rate(centre + sd * z)
    mean = rate @ weight
    between = (rate - mean) ** 2 @ weight
    return float(between / (between + (rate * (1 - rate / link.hidden.limit)) @ weight))
