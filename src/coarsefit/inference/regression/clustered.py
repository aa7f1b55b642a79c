"""The population's mean rate when rates vary between clusters.

The model is a random intercept with no covariates. Its parameters are changed to the link of the
population mean, so that the mean has a profile likelihood, and an angle whose sine gives the sd.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from coarsefit.arrays import Floats
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.links import Link, choose_link
from coarsefit.inference.maximum import maximise
from coarsefit.inference.newton import Objective, Point, Summit, climb, profile, profile_limit
from coarsefit.inference.normal_spread import centre_for, correlation, population_mean
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.inference.regression.random_intercept import marginal
from coarsefit.inference.regression.study import Study
from coarsefit.model.cells import Cells

LARGEST_SD = 3.0  # Rates 400 times apart, from one sd below the centre to one above.
_FIRST_ANGLES, _WIDE_ANGLE = (0.2, 0.9), 1.3
_NO_GAIN = 1e-4
_MEAN = np.array([1.0, 0.0])


class Clustered(NamedTuple):
    """NaN where there is no value."""

    rate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    loglik: float = np.nan
    icc: float = np.nan
    design_effect: float = np.nan
    sd: float = np.nan


def fit_clustered(clusters: Cells, confidence: Confidence) -> Clustered:
    """`clusters` has a group for each of two or more clusters, and their rate is identified."""
    hidden, link = clusters.hidden, choose_link(None, clusters.hidden)
    top = maximise(clusters.merged(np.zeros(clusters.groups, dtype=np.int64), 1))
    outcomes = PoolOutcomes(clusters.rule, hidden, clusters.size, clusters.code, clusters.pools)
    study = Study(np.ones((len(clusters.size), 1)), outcomes, link, clusters.group)
    objective = _in_the_mean(marginal(study), link)
    (level,) = link.predictor(top.foothold)
    angles = () if top.at_edge[0] else _FIRST_ANGLES
    summits = [climb(objective, np.array([level, angle])) for angle in angles]
    best = max(summits, key=lambda s: s.point.value + _NO_GAIN * s.converged, default=None)
    drop = (
        -np.log(confidence.alpha) if top.at_edge[0] else student_drop(confidence, clusters.groups)
    )
    no_gain = best is None or best.point.value < top.loglik[0] + _NO_GAIN
    found = Clustered(top.rate[0], loglik=top.loglik[0])
    if no_gain and not top.inside[0]:
        way = -float(np.sign(top.log_intensity[0]))
        mean, steps = min(level, 10) - 12 * way, {way: 8.0}
    elif no_gain and _fits_a_wide_spread(objective, level, found.loglik):
        mean, steps = level, {-1.0: 1.0, 1.0: 1.0}
    elif best is not None and best.converged:
        variance = np.linalg.pinv(-best.point.hessian, hermitian=True)[0, 0]
        alike = (
            -objective.evaluate(np.array([level, 0.0])).hessian[0, 0] if top.inside[0] else np.nan
        )
        found = _at_summit(best, link)._replace(design_effect=variance * alike)
        mean = best.x[0]
        steps = dict.fromkeys((-1.0, 1.0), np.clip(np.sqrt(2 * drop * abs(variance)), 1e-6, 2))
    else:
        return Clustered()
    ends = {-1.0: -np.inf, 1.0: np.inf}
    for way, step in steps.items():
        if confidence.side != ("lower" if way > 0 else "upper"):
            ends[way] = _limit(objective, mean, way * step, found.loglik - drop)
    lower, upper = link.rate(np.array([ends[-1], ends[1]]))
    return found._replace(low=lower, high=upper)


def student_drop(confidence: Confidence, clusters: int) -> float:
    """The drop in the profile that gives Student's interval for normal cluster means."""
    quantile = stdtrit(clusters - 1, confidence.tail)
    return clusters / 2 * float(np.log1p(quantile**2 / (clusters - 1)))


def _fits_a_wide_spread(objective: Objective, level: float, loglik: float) -> bool:
    """If it does as well as none, the likelihood is a ridge, and no point on it is an estimate."""
    wide = profile(objective, np.array([level, _WIDE_ANGLE]), _MEAN[::-1])
    return wide.point.value > loglik - _NO_GAIN


def _at_summit(best: Summit, link: Link) -> Clustered:
    sd, rate = abs(LARGEST_SD * np.sin(best.x[1])), float(link.rate(best.x[:1])[0])
    if sd <= 1e-4:
        return Clustered(rate, loglik=best.point.value, icc=0.0, sd=0.0)
    icc = correlation(link, centre_for(link, rate, sd), sd)
    return Clustered(rate, loglik=best.point.value, icc=icc, sd=sd)


def _limit(objective: Objective, mean: float, step: float, level: float) -> float:
    """The profile may peak at a small sd or at a large one, so follow both."""
    limits = [
        profile_limit(objective, np.array([mean, angle]), _MEAN, step * _MEAN, level, farthest=12)
        for angle in (_FIRST_ANGLES[0], _WIDE_ANGLE)
    ]
    return float(np.fmax.reduce(limits) if step > 0 else np.fmin.reduce(limits))


def _in_the_mean(inner: Objective, link: Link) -> Objective:
    def evaluate(x: Floats) -> Point:
        rate, slope, curvature = (
            term.item()
            for term in link.rate_terms(np.clip(x[:1], -150, 150 if link.hidden.limit > 1 else 28))
        )
        sd, turn = LARGEST_SD * np.sin(x[1]), LARGEST_SD * np.cos(x[1])
        centre = centre_for(link, rate, sd)
        _, (rise,), (bend,) = population_mean(link, np.array([centre]), sd)
        # Differentiate mean(centre, sd) = rate(x[0]) twice, for the centre's derivatives in x.
        first = np.array([[slope / rise[0], -rise[1] * turn / rise[0]], [0, turn]])
        sd_second = np.diag([0, -sd])
        centre_second = (
            np.diag([curvature, 0]) - first.T @ bend @ first - rise[1] * sd_second
        ) / rise[0]
        value, gradient, hessian = inner.evaluate(np.array([centre, sd]))
        second = first.T @ hessian @ first + gradient[0] * centre_second + gradient[1] * sd_second
        return Point(value, gradient @ first, second)

    return Objective(evaluate, lambda step: float(abs(step[0]) + 8 * abs(step[1])), inner.noise)
