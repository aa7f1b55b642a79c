"""Intervals that never cover less than their level: they invert an exact test.

The test's statistic T is a whole number that tends to grow with the rate. For counts it is their
total, and for two reports from one size it is the number of the higher report; the interval is
then Clopper and Pearson's. Otherwise it is the rounded score of `rounded_score`.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from coarsefit import limits, progress
from coarsefit.arrays import Floats, Ints
from coarsefit.errors import InputError
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.intervals.rounded_score import RoundedScore
from coarsefit.inference.maximum import Maximum
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.validity import require_complete

# For some rows, P(T >= observed + offset) if the flag is set, else P(T < that).
Tails = Callable[[Ints, Floats, Floats, bool], Floats]


def exact(top: Maximum, confidence: Confidence) -> Limits:
    """Every rate at which neither tail of T at the observed value is below alpha / 2."""
    return _limits(top, confidence, refine=False)


def blaker(top: Maximum, confidence: Confidence) -> Limits:
    """Every rate at which the smaller tail, plus the opposite one no larger, exceeds alpha."""
    if confidence.side != "both":
        raise InputError(
            "--interval blaker trades one tail against the other, so it has no one-sided form. "
            "Use --interval exact.",
            option="interval",
        )
    return _limits(top, confidence, refine=True)


def _limits(top: Maximum, confidence: Confidence, refine: bool) -> Limits:
    cells = top.cells
    order = report_order(cells)
    sizes = np.diff(cells.strata.starts)
    simple = np.full(cells.groups, True) if order is None else (sizes == 1) & (len(order) == 2)
    _require_tractable(cells.total()[~simple], sizes[~simple])
    sides = {"both": (-1, 1), "lower": (-1,), "upper": (1,)}[confidence.side]
    ends = {side: np.full(cells.groups, side * np.inf) for side in (-1, 1)}

    if simple.any():
        part = cells.take(np.flatnonzero(simple))
        tails, far = _simple_tails(part, order), np.full(part.groups, np.inf)
        start = np.clip(top.log_intensity[simple], *likelihood.search_range(part))
        for side in sides:
            test = _Test(tails, side, confidence, refine)
            ends[side][simple] = test.outermost(-side * far, side * far, start)

    for group in progress.track(np.flatnonzero(~simple).tolist(), "Exact intervals"):
        assert order is not None
        statistic = RoundedScore(cells.take(np.array([group])), order)
        for side in sides:
            ends[side][group] = _outermost_by_stretch(statistic, side, confidence, refine)
    return Limits(cells.hidden.rate(ends[-1]), cells.hidden.rate(ends[1]), {})


def report_order(cells: Cells) -> Ints | None:
    """The reports from lowest to highest; None for an open count."""
    require_complete(cells.rule)
    if not cells.rule.reports:
        return None
    order = cells.rule.order(cells.hidden.most(cells.size).max())
    if order is None:
        raise InputError(
            "An exact interval needs reports that can be put in order from low counts to high "
            f"ones, and those of the rule {cells.rule} cannot. Use --interval lr.",
            option="interval",
        )
    return order


def _require_tractable(pools: Floats, sizes: Ints) -> None:
    if (pools > limits.EXACT_POOLS).any() or (sizes > limits.EXACT_SIZES).any():
        raise InputError(
            f"With unequal sizes or more than two reports, an exact interval is limited to "
            f"{limits.EXACT_POOLS:,} pools and {limits.EXACT_SIZES} distinct sizes in a group; "
            f"here there are up to {pools.max():,.0f} and {sizes.max():,}. Use --interval lr.",
            option="interval",
        )


def _simple_tails(cells: Cells, order: Ints | None) -> Tails:
    """The tails of a T that is itself binomial or Poisson."""
    if order is None:
        total, observed = cells.total(cells.size), cells.total(cells.code.astype(np.float64))
        return lambda rows, log_intensity, offset, upper: cells.hidden.tail(
            observed[rows] + offset, total[rows], np.exp(log_intensity), upper
        )
    pools, higher = cells.total(), cells.total((cells.code == order[1]).astype(np.float64))
    lower = ReportProbabilities.of(
        cells.rule, cells.hidden, cells.strata.size, np.full(cells.groups, order[0])
    )
    return lambda rows, log_intensity, offset, upper: BINOMIAL.tail(
        higher[rows] + offset, pools[rows], np.abs(lower.take(rows).log(log_intensity)), upper
    )


def _outermost_by_stretch(
    statistic: RoundedScore, side: int, confidence: Confidence, refine: bool
) -> float:
    """Weights change from one stretch of rates to the next, so try them from the outside in."""
    for inner, outer, tails in statistic.stretches(side, confidence.tail):
        test = _Test(tails, side, confidence, refine)
        (end,) = test.outermost(np.array([inner]), np.array([outer]), None)
        if not np.isnan(end):
            return float(end)
    return np.nan


class _Test:
    """One side of the test, over a stretch in which T's tails are monotone in the rate."""

    def __init__(self, tails: Tails, side: int, confidence: Confidence, refine: bool) -> None:
        self._tails, self._side, self._confidence, self._refine = tails, side, confidence, refine

    def outermost(self, inner: Floats, outer: Floats, start: Floats | None) -> Floats:
        """The accepted log intensity nearest `outer`, or NaN."""

        def excess(rows: Ints, log_intensity: Floats) -> Floats:
            return ndtri(np.clip(self._near(rows, log_intensity), 0, 1)) + self._confidence.z

        end = _last_positive(excess, np.arange(len(inner)), inner, outer, start)
        rows = np.flatnonzero(~np.isnan(end))
        if self._refine and len(rows):
            end[rows] = self._blaker(rows, inner[rows], end[rows])
        return end

    def _blaker(self, rows: Ints, inner: Floats, outer: Floats) -> Floats:
        """Move in from the equal-tailed limit, keeping the opposite tail that applies there.

        The two tails' sum exceeds alpha either smoothly, or by a jump when the opposite tail one
        step nearer becomes small enough to count.
        """
        gap = np.zeros(rows.max(initial=0) + 1)
        gap[rows] = self._opposite_gap(rows, outer)

        def excess(rows: Ints, log_intensity: Floats) -> Floats:
            near = self._near(rows, log_intensity)
            smooth = near + self._far(rows, log_intensity, gap[rows]) - self._confidence.alpha
            return np.maximum(
                smooth, near - self._far(rows, log_intensity, np.maximum(gap[rows] - 1, 1))
            )

        return _last_positive(excess, rows, inner, outer, outer - self._side * 1e-3)

    def _opposite_gap(self, rows: Ints, log_intensity: Floats) -> Floats:
        """The fewest steps past the observed T at which the far tail is no more than the near."""
        near = self._near(rows, log_intensity)
        short, enough = np.zeros(len(rows)), np.ones(len(rows))
        while (more := (self._far(rows, log_intensity, enough) > near) & (enough < 2**52)).any():
            short, enough = np.where(more, enough, short), np.where(more, 2 * enough, enough)
        while (enough - short > 1).any():
            middle = np.ceil((short + enough) / 2)
            more = self._far(rows, log_intensity, middle) > near
            short, enough = np.where(more, middle, short), np.where(more, enough, middle)
        return enough

    def _near(self, rows: Ints, log_intensity: Floats) -> Floats:
        """The tail that holds the observed T, and that shrinks as the rate moves outward."""
        return self._tails(
            rows, log_intensity, np.full(len(rows), float(self._side > 0)), self._side < 0
        )

    def _far(self, rows: Ints, log_intensity: Floats, gap: Floats) -> Floats:
        """The opposite tail, from `gap` steps past the observed T."""
        return self._tails(rows, log_intensity, gap if self._side > 0 else 1 - gap, self._side > 0)


def _last_positive(
    excess: Callable[[Ints, Floats], Floats],
    rows: Ints,
    inner: Floats,
    outer: Floats,
    start: Floats | None,
) -> Floats:
    """Where a function that changes sign at most once stops being positive; NaN if it never is."""
    end = np.full(len(rows), np.nan)
    some = np.flatnonzero(excess(rows, inner) > 0) if len(rows) else rows
    if not len(some):
        return end
    end[some] = outer[some]
    cut = some[excess(rows[some], outer[some]) <= 0]

    def restrict(chosen: Ints) -> Evaluate:
        return lambda log_intensity: (excess(rows[cut[chosen]], log_intensity), None)

    end[cut] = solve(restrict, inner[cut], outer[cut], None if start is None else start[cut])
    return end
