"""Point estimates of the rate. U is the score and I the expected information."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats, sum_by
from coarsefit.errors import InputError
from coarsefit.inference import scoring
from coarsefit.inference.maximum import Maximum
from coarsefit.model import likelihood
from coarsefit.model.hidden import Hidden, Moments
from coarsefit.model.rules import is_perfect_alarm


class Estimate(NamedTuple):
    rate: Floats
    notes: Mapping[str, Bools]


def mle(top: Maximum) -> Estimate:
    """The rate that makes the reports most probable."""
    return Estimate(top.rate, {})


def firth(top: Maximum) -> Estimate:
    """Where U - I b falls through zero, b being the MLE's first-order bias."""
    cells = top.cells

    def equation(score: Floats, moments: Moments, log_intensity: Floats) -> Floats:
        return score - _bias_score(cells.hidden, moments, log_intensity)

    path = scoring.trace(cells, equation, 0, 0)
    falls = path.changes[path.state[path.changes] > 0]
    at_zero = path.first & (path.state < 0)
    at_limit = path.last & (path.state > 0)
    roots = sum_by(path.group, at_zero, cells.groups) + sum_by(path.group, at_limit, cells.groups)
    roots += np.bincount(path.group[falls], minlength=cells.groups)
    log_intensity = top.log_intensity.copy()
    log_intensity[path.group[at_zero]] = -np.inf
    log_intensity[path.group[at_limit]] = np.inf
    log_intensity[path.group[falls]] = scoring.crossings(
        cells, equation, path, falls, np.zeros(len(falls))
    )
    rate = np.where(roots > 1, top.rate, cells.hidden.rate(log_intensity))
    return Estimate(rate, {"firth-several-roots": (roots > 1) & top.identified})


def gart(top: Maximum) -> Estimate:
    """The MLE less its first-order bias."""
    rate = bias_adjusted(top)
    undefined = np.isnan(rate)
    outside = (rate < 0) | (rate > top.cells.hidden.limit)
    notes = {"gart-undefined": undefined & top.identified, "gart-out-of-range": outside}
    return Estimate(np.where(undefined | outside, top.rate, rate), notes)


def mir(top: Maximum) -> Estimate:
    """The minimum infection rate: positive pools / trials."""
    cells = top.cells
    if not is_perfect_alarm(cells.rule):
        raise InputError(
            "--estimator mir counts one success for each positive pool, so it is defined only for "
            "an alarm with no test errors. Use --estimator mle.",
            option="estimator",
        )
    return Estimate(cells.positives() / cells.total(cells.size), {})


def bias_adjusted(top: Maximum) -> Floats:
    """mle - b(mle), uncut. NaN at a boundary, unless the bias vanishes there."""
    cells = top.cells
    hidden = top.cells.hidden
    low, _ = likelihood.search_range(cells)
    log_intensity = np.where(top.inside, top.log_intensity, low)
    moments = likelihood.moments(cells, log_intensity)
    with np.errstate(all="ignore"):
        bias = (
            hidden.rate_derivatives(log_intensity)[0]
            * _bias_score(hidden, moments, log_intensity)
            / moments.information
        )
    vanishes = (top.rate == 0) & (np.abs(bias) * cells.total(cells.size) < 1e-4)
    return np.where(top.inside, top.rate - bias, np.where(vanishes, 0.0, np.nan))


def _bias_score(hidden: Hidden, moments: Moments, log_intensity: Floats) -> Floats:
    """I b, where b = -S[P' P'' / P] / (2 I^2) in the rate, carried over to the log intensity."""
    return (hidden.rate_derivatives(log_intensity)[1] - moments.cross / moments.information) / 2


ESTIMATORS: Mapping[str, Callable[[Maximum], Estimate]] = {
    "mle": mle,
    "firth": firth,
    "gart": gart,
    "mir": mir,
}
