"""Likelihood-ratio intervals: every rate whose log-likelihood is within a drop of the maximum."""

import numpy as np

from coarsefit.arrays import Floats, Ints, run_starts, sum_by
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.maximum import Maximum
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model import likelihood


def lr(top: Maximum, confidence: Confidence) -> Limits:
    """A drop of z^2 / 2, except at an edge, where it is -log(alpha).

    Every pool negative is such an edge. The chi-square approximation fails there, and the limit is
    instead the rate at which this very outcome has probability alpha.
    """
    return _limits(top, lr_drop(top, confidence))


def lr_drop(top: Maximum, confidence: Confidence) -> Floats:
    return np.where(top.at_edge, -np.log(confidence.alpha), confidence.z**2 / 2)


def lr_plain(top: Maximum, confidence: Confidence) -> Limits:
    """A drop of z^2 / 2 everywhere."""
    return _limits(top, np.full_like(top.loglik, confidence.z**2 / 2))


def _limits(top: Maximum, drop: Floats) -> Limits:
    low, high, pieces = log_intensities_within(top, drop)
    rate = top.cells.hidden.rate
    return Limits(rate(low), rate(high), {"split-interval": pieces > 1})


def log_intensities_within(top: Maximum, drop: Floats) -> tuple[Floats, Floats, Floats]:
    """The first and last log intensity within the drop, and the number of pieces between them."""
    cells = top.cells.condensed
    land = top.landscape
    level = top.loglik - drop
    accepted = land.value >= level[land.group]
    opens = accepted & (run_starts(land.group) | ~np.roll(accepted, 1))
    points = np.flatnonzero(accepted)
    first = run_starts(land.group[points])
    inner = np.concatenate([points[first], points[np.roll(first, -1)]])
    outward = np.repeat([-1, 1], cells.groups)
    ends = land.log_intensity[inner]

    # The likelihood is monotone from one turning point to the next, so each limit is bracketed.
    crossing = np.flatnonzero(ends != outward * np.inf)
    inner = inner[crossing]
    outward = outward[crossing]
    groups = land.group[inner]
    with np.errstate(divide="ignore", invalid="ignore"):
        away = np.sqrt(2 * (land.value[inner] - level[groups]) / -land.curvature[inner])
    from_boundary = np.log(drop / cells.total(cells.size))[groups]
    # The second term allows for the skew that a Poisson count's likelihood has.
    step = outward * np.fmin(away, 3)
    from_peak = ends[crossing] + step - step**2 / 6
    start = np.where(np.isfinite(ends[crossing]), from_peak, from_boundary)

    def restrict(rows: Ints) -> Evaluate:
        part = cells.take(groups[rows])
        target = level[groups[rows]]

        def evaluate(log_intensity: Floats) -> tuple[Floats, Floats]:
            value, slope, curvature = likelihood.terms(part, log_intensity)
            excess = value - target
            # Halley's correction of the slope saves a step, where it is small.
            with np.errstate(all="ignore"):
                correction = excess * curvature / (2 * slope**2)
            return excess, slope * np.where(np.abs(correction) < 0.5, 1 - correction, 1)

        return evaluate

    ends[crossing] = solve(restrict, ends[crossing], land.log_intensity[inner + outward], start)
    return ends[: cells.groups], ends[cells.groups :], sum_by(land.group, opens, cells.groups)
