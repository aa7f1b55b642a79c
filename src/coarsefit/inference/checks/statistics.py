"""Test statistics, for many groups at once. Each group is at the maximum of its likelihood."""

import numpy as np

from coarsefit.arrays import Floats, sum_by
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.probabilities import ReportProbabilities


def deviance(cells: Cells, log_intensity: Floats) -> Floats:
    """G = 2 sum of observed log(observed / expected), over every size and report."""
    saturated = cells.total(np.log(cells.pools / cells.strata.pools[cells.stratum]))
    return np.maximum(2 * (saturated - likelihood.loglik(cells, log_intensity)), 0)


def dispersion(cells: Cells, log_intensity: Floats) -> Floats:
    """1 + (sum of P'' / P) / I: the score for a rate that varies from pool to pool.

    For counts it is the observed variance over the expected one.
    """
    at = _finite(log_intensity)
    terms = cells.probabilities.terms(at[cells.group])
    ratio = _ratio(
        cells.total(terms.curvature + terms.slope**2), likelihood.moments(cells, at).information
    )
    return np.where(np.isfinite(log_intensity), 1 + ratio, 1.0)


def slope_score(cells: Cells, log_intensity: Floats) -> Floats:
    """The score for log size as a covariate, its variance, and a bound on its third moment."""
    at, strata = _finite(log_intensity), cells.strata
    each = likelihood.pool_moments(
        cells.rule, cells.hidden, strata.size, at[strata.group]
    ).information
    centre = _ratio(strata.total(each * np.log(strata.size)), strata.total(each))
    lever = np.log(strata.size) - centre[strata.group]
    score = cells.total(cells.probabilities.terms(at[cells.group]).slope * lever[cells.stratum])
    sums = np.array([score, strata.total(each * lever**2), strata.total(each * np.abs(lever) ** 3)])
    return np.where(np.isfinite(log_intensity), sums, 0.0)


def slope_z(cells: Cells, log_intensity: Floats, parts: int) -> Floats:
    """The standardised score for one slope that each run of `parts` groups shares, unsigned."""
    score, variance, _ = slope_score(cells, log_intensity).reshape(3, -1, parts).sum(axis=-1)
    return _ratio(np.abs(score), np.sqrt(variance))


def variation(cells: Cells, log_intensity: Floats, parts: int) -> Floats:
    """Two standardised scores for each run of `parts` groups that were fitted with one rate.

    The first is for rates that differ at random among the groups, and the second for a trend
    along their order.
    """
    at = _finite(log_intensity)
    _, score, curvature = (term.reshape(-1, parts) for term in likelihood.terms(cells, at))
    information = likelihood.moments(cells, at).information.reshape(-1, parts)
    total, square, cube = ((information**power).sum(axis=1) for power in (1, 2, 3))
    # The moments of the sum of squared scores, given that the scores add up to 0.
    shared = _ratio(square, total)
    variance = 2 * (square - 2 * _ratio(cube, total) + shared**2)
    differing = _ratio(
        (score**2 + curvature).sum(axis=1) + shared, np.sqrt(np.maximum(variance, 0))
    )
    lever = np.arange(parts) - _ratio(information @ np.arange(parts), total)[:, None]
    trend = _ratio((score * lever).sum(axis=1), np.sqrt((information * lever**2).sum(axis=1)))
    return np.where(np.isfinite(log_intensity[::parts]), [differing, trend], 0.0)


def possible_reports(cells: Cells) -> Floats:
    """How many reports a pool of each stratum can give."""
    strata, reports = cells.strata, len(cells.rule.reports)
    if not reports:
        return cells.hidden.most(strata.size) + 1
    possible = ReportProbabilities.of_all(cells.rule, cells.hidden, strata.size).possible
    return sum_by(np.arange(len(possible)) // reports, possible, len(strata.size))


def _finite(log_intensity: Floats) -> Floats:
    return np.where(np.isfinite(log_intensity), log_intensity, 0.0)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 1e-150)
