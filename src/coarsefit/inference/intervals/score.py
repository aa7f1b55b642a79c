"""Score intervals: every rate at which the standardised score is within z of 0."""

import numpy as np

from coarsefit.arrays import Floats, run_starts, sum_by
from coarsefit.inference import scoring
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.maximum import Maximum
from coarsefit.model.hidden import Moments


def score(top: Maximum, confidence: Confidence) -> Limits:
    """U / sqrt(I), with I taken at the rate under test. Wilson's interval for single trials."""
    return _limits(top, confidence, 0.0)


def skew_score(top: Maximum, confidence: Confidence) -> Limits:
    """U / sqrt(I) - g (z^2 - 1) / 6, where g = S[P'^3 / P^2] / I^(3/2) is the score's skewness."""
    return _limits(top, confidence, (confidence.z**2 - 1) / 6)


def _limits(top: Maximum, confidence: Confidence, correction: float) -> Limits:
    def statistic(score: Floats, moments: Moments, _: Floats) -> Floats:
        corrected = score - correction * moments.skew / moments.information
        return corrected / np.sqrt(moments.information)

    cells = top.cells
    z = confidence.z
    floor = -np.inf if confidence.side == "lower" else -z
    ceiling = np.inf if confidence.side == "upper" else z
    path = scoring.trace(cells, statistic, floor, ceiling)
    group = path.group
    state = path.state

    # With no information at any rate there is nothing to trace, and every rate is accepted.
    ends = np.repeat([[-np.inf], [np.inf]], cells.groups, axis=1)
    first_change = run_starts(group[path.changes])
    outermost = path.changes[first_change], path.changes[np.roll(first_change, -1)]
    for side, boundary in enumerate((path.first, path.last)):
        rejected = np.zeros(cells.groups, dtype=np.bool_)
        rejected[group[boundary]] = state[boundary] != 0
        changes = outermost[side][rejected[group[outermost[side]]]]
        ends[side, rejected] = np.nan
        level = z * state[changes + side].astype(np.float64)
        ends[side, group[changes]] = scoring.crossings(cells, statistic, path, changes, level)

    opens = path.first & (state == 0)
    opens[path.changes] |= state[path.changes] != 0
    low, high = cells.hidden.rate(ends)
    return Limits(low, high, {"split-interval": sum_by(group, opens, cells.groups) > 1})
