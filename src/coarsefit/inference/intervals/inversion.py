"""From an exact test to a limit: the outermost rate that it accepts within a range.

The test's statistic T is a whole number that tends to grow with the rate. Its *near* tail holds
the observed T, and shrinks as the rate moves outward. A *far* tail lies on the opposite side, and
begins some *gap* of steps past the observed T. Equations are solved on the scale of normal
quantiles, where they are almost straight.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import ndtri

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.intervals.rounded_score import Tails
from coarsefit.inference.roots import solve_smooth

_ROUGH = 3e-4  # A tolerance, in normal quantiles.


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
        # The equal-tailed limit serves only to tell the gap, so a rough one will mostly do.
        end = replace(self, tolerance=_ROUGH).equal_tailed(confidence)
        gap, to_jump, to_alpha = np.full((3, len(end)), np.nan)
        rows = np.flatnonzero(~np.isnan(end))
        if len(rows):
            gap[rows], to_jump[rows], to_alpha[rows] = self._margins(rows, end[rows], confidence)
        rows = np.flatnonzero(np.minimum(to_jump, to_alpha) < 10 * _ROUGH)
        if len(rows):
            end[rows] = replace(self._take(rows), guess=end[rows]).equal_tailed(confidence)
            rows = rows[~np.isnan(end[rows])]
        if len(rows):
            gap[rows], to_jump[rows], to_alpha[rows] = self._margins(rows, end[rows], confidence)
        rows = np.flatnonzero((to_alpha >= 0) & ~np.isnan(end))
        inward = replace(self._take(rows), outer=end[rows])
        end[rows] = inward._move_in(gap[rows], to_jump[rows], to_alpha[rows], confidence)
        return end

    def _margins(
        self, rows: Ints, log_intensity: Floats, confidence: Confidence
    ) -> tuple[Floats, Floats, Floats]:
        """The gap that applies, and how far the two ways of passing alpha are from happening."""
        tails = self._tails(rows, log_intensity)
        near = tails.near()
        gap = tails.gap(near)
        to_jump = _quantile(tails.far(gap - 1)) - _quantile(near)
        return gap, to_jump, -_sum_excess(near, tails.far(gap), confidence)

    def _move_in(
        self, gap: Floats, to_jump: Floats, to_alpha: Floats, confidence: Confidence
    ) -> Floats:
        latest = np.empty(len(gap))
        jump_tolerance = 1000 * self.tolerance

        def jump_excess(rows: Ints, log_intensity: Floats) -> Floats:
            tails = self._tails(rows, log_intensity)
            near = tails.near()
            latest[rows] = _sum_excess(near, tails.far(gap[rows]), confidence)
            # Coverage jumps here too, so the solver's error must fall on the safe side.
            return _quantile(near) - _quantile(tails.far(gap[rows] - 1)) + 10 * jump_tolerance

        slope = -2 * self.side * self.steepness
        guess = np.where(np.isfinite(self.outer), self.outer + to_jump / slope, self.guess)
        end = solve_smooth(jump_excess, self.inner, self.outer, guess, slope, jump_tolerance)

        # The last point tried was next to the jump, so a sum clearly below alpha stays below it.
        early = np.flatnonzero(latest > -_ROUGH)

        def sum_excess(chosen: Ints, log_intensity: Floats) -> Floats:
            tails = self._tails(early[chosen], log_intensity)
            return _sum_excess(tails.near(), tails.far(gap[early[chosen]]), confidence)

        jump = end[early]
        outer = self.outer[early]
        with np.errstate(invalid="ignore", divide="ignore"):
            chord = (latest + to_alpha)[early] / (jump - outer)
            guess = jump - latest[early] / chord
        guess = np.where(np.isfinite(guess), guess, jump)
        end[early] = solve_smooth(sum_excess, jump, outer, guess, chord, self.tolerance)
        return np.where(end == self.inner, np.nan, end)

    def _take(self, rows: Ints) -> "Search":
        return Search(
            self.statistic.take(rows),
            self.side[rows],
            self.inner[rows],
            self.outer[rows],
            self.guess[rows],
            self.steepness[rows],
            self.tolerance,
        )

    def _tails(self, rows: Ints, log_intensity: Floats) -> _SidedTails:
        return _SidedTails(self.statistic.take(rows).tails(log_intensity), self.side[rows] > 0)


def _quantile(probability: Floats) -> Floats:
    return np.asarray(ndtri(np.clip(probability, 1e-300, 1 - 1e-16)))


def _sum_excess(near: Floats, far: Floats, confidence: Confidence) -> Floats:
    """Above 0 where the two tails add up to more than alpha."""
    return _quantile((near + far) / 2) + confidence.z
