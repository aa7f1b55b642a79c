"""From an exact test to a limit: the outermost rate that it accepts within a range.

The test's statistic T is a whole number that tends to grow with the rate. Its *near* tail holds
the observed T, and shrinks as the rate moves outward. A *far* tail lies on the opposite side, and
begins some *gap* of steps past the observed T. Equations are solved on the scale of normal
quantiles, where they are almost straight.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtri

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.intervals.rounded_score import Tails
from coarsefit.inference.roots import solve_smooth


class Statistic(Protocol):
    """A statistic for each of some rows."""

    def take(self, rows: Ints) -> "Statistic": ...

    def tails(self, log_intensity: Floats) -> Tails: ...


@dataclass(frozen=True)
class _SidedTails:
    tails: Tails
    upward: Bools  # Whether the limit is an upper one.

    def near(self) -> Floats:
        return self.tails(self.upward.astype(np.float64), ~self.upward)

    def far(self, gap: Floats) -> Floats:
        return self.tails(np.where(self.upward, gap, 1 - gap), self.upward)

    def gap(self, most: Floats) -> Floats:
        """The smallest gap whose far tail is no more than `most`."""
        short = np.zeros(len(most))
        enough = np.ones(len(most))
        while (more := (self.far(enough) > most) & (enough < 2**52)).any():
            short = np.where(more, enough, short)
            enough = np.where(more, 2 * enough, enough)
        while (enough - short > 1).any():
            middle = np.ceil((short + enough) / 2)
            more = self.far(middle) > most
            short = np.where(more, middle, short)
            enough = np.where(more, enough, middle)
        return enough


@dataclass(frozen=True)
class Search:
    """For each row, one side's limit, between an inner and an outer log intensity."""

    statistic: Statistic
    side: Ints  # -1 for a lower limit and 1 for an upper one.
    inner: Floats
    outer: Floats
    guess: Floats
    steepness: Floats  # Roughly how fast a tail's normal quantile moves with the log intensity.
    tolerance: float

    def equal_tailed(self, confidence: Confidence) -> Floats:
        """The outermost log intensity at which the near tail is above its share, or NaN."""

        def excess(rows: Ints, log_intensity: Floats) -> Floats:
            return _quantile(self._tails(rows, log_intensity).near()) + confidence.z

        slope = -self.side * self.steepness
        end = solve_smooth(excess, self.inner, self.outer, self.guess, slope, self.tolerance)
        return np.where(end == self.inner, np.nan, end)

    def blaker(self, confidence: Confidence) -> Floats:
        """The same for the near tail plus the largest far tail that does not exceed it.

        Inward from the equal-tailed limit, that sum passes alpha by a jump, when the far tail one
        step nearer becomes small enough to count, unless it has done so smoothly before.
        """
        end = self.equal_tailed(confidence)
        rows = np.flatnonzero(~np.isnan(end))
        if not len(rows):
            return end
        tails = self._tails(rows, end[rows])
        near = tails.near()
        gap = tails.gap(near)
        rejected = near + tails.far(gap) <= confidence.alpha
        to_jump = _quantile(tails.far(gap - 1)) - _quantile(near)
        if rejected.any():
            rows = rows[rejected]
            end[rows] = self._move_in(rows, end[rows], gap[rejected], to_jump[rejected], confidence)
        return end

    def _move_in(
        self, rows: Ints, outer: Floats, gap: Floats, to_jump: Floats, confidence: Confidence
    ) -> Floats:
        inner = self.inner[rows]
        slope = -2 * self.side[rows] * self.steepness[rows]
        latest_sum = np.empty(len(rows))

        def jump_excess(chosen: Ints, log_intensity: Floats) -> Floats:
            tails = self._tails(rows[chosen], log_intensity)
            near = tails.near()
            latest_sum[chosen] = near + tails.far(gap[chosen])
            return _quantile(near) - _quantile(tails.far(gap[chosen] - 1))

        guess = np.where(np.isfinite(outer), outer + to_jump / slope, self.guess[rows])
        jump = solve_smooth(jump_excess, inner, outer, guess, slope, self.tolerance)

        # The last point tried was next to the jump, so a sum clearly below alpha stays below it.
        close = np.flatnonzero(latest_sum > 0.998 * confidence.alpha)

        def sum_excess(chosen: Ints, log_intensity: Floats) -> Floats:
            tails = self._tails(rows[close[chosen]], log_intensity)
            return _quantile((tails.near() + tails.far(gap[close[chosen]])) / 2) + confidence.z

        end = jump.copy()
        end[close] = solve_smooth(
            sum_excess, jump[close], outer[close], jump[close], slope[close] / 4, self.tolerance
        )
        return np.where(end == inner, np.nan, end)

    def _tails(self, rows: Ints, log_intensity: Floats) -> _SidedTails:
        return _SidedTails(self.statistic.take(rows).tails(log_intensity), self.side[rows] > 0)


def _quantile(probability: Floats) -> Floats:
    return np.asarray(ndtri(np.clip(probability, 1e-300, 1 - 1e-16)))
