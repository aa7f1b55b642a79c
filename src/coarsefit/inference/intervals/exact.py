"""Intervals that never cover less than their level: they invert an exact test.

The test's statistic T is a whole number that tends to grow with the rate. For counts it is their
total, and for two reports from one size it is the number of the higher report; the interval is
then Clopper and Pearson's. Otherwise it is the rounded score of `rounded_score`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coarsefit import limits
from coarsefit.arrays import BLOCK, Bools, Floats, Ints, blocks, run_starts
from coarsefit.errors import InputError
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.intervals.inversion import Search
from coarsefit.inference.intervals.ratio import log_intensities_within, lr_drop
from coarsefit.inference.intervals.rounded_score import (
    RoundedScore,
    Statistics,
    Tails,
)
from coarsefit.inference.maximum import Maximum
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.validity import require_complete

# `Search.equal_tailed` or `Search.blaker`.
Test = Callable[[Search, Confidence], Floats]

# Of a tail, in normal quantiles.
_TOTAL_TOLERANCE = 1e-15
_CONVOLUTION_TOLERANCE = 1e-10
# From this variance of the number of positives on, the default spares itself the convolution. The
# likelihood ratio then covers within 0.3 percentage points of 95%.
MANY_POSITIVES = 600
_MANY_POOLS = 10_000  # A smaller group stays exact however many are positive.


class Ends(NamedTuple):
    """Log intensities with axes (lower and upper limit, groups). NaN if no rate is accepted."""

    log_intensity: Floats
    inexact: Bools  # The groups in which a limit is that of `lr`, for want of an exact test.


def exact(top: Maximum, confidence: Confidence) -> Limits:
    """Every rate at which neither tail of T at the observed value is below alpha / 2."""
    return _strictly(top, confidence, Search.equal_tailed)


def blaker(top: Maximum, confidence: Confidence) -> Limits:
    """Every rate at which the smaller tail, plus the opposite one no larger, exceeds alpha."""
    if confidence.side != "both":
        raise InputError(
            "--interval blaker trades one tail against the other, so it has no one-sided form. "
            "Use `--interval exact`.",
            option="interval",
        )
    return _strictly(top, confidence, Search.blaker)


def report_order(cells: Cells) -> Ints | None:
    """The reports from lowest to highest; None for an open count."""
    require_complete(cells.rule)
    if not cells.rule.reports:
        return None
    order = cells.rule.order(cells.hidden.most(cells.size).max())
    if order is None:
        raise InputError(
            "An exact interval needs reports that can be put in order from low counts to high "
            f"ones, and those of the rule {cells.rule} cannot. Leave out --interval.",
            option="interval",
        )
    return order


def exact_ends(top: Maximum, confidence: Confidence, test: Test, many: float = np.inf) -> Ends:
    """The outermost rates that are accepted: by the exact test wherever it can be worked out.

    The likelihood ratio decides where it cannot, and may do so at rates that give the number of
    positives a variance of `many`. Both depend on the rate and on the pools' sizes, and never on
    the reports, so at every other rate the exact test keeps its guarantee.
    """
    cells = top.cells
    lr_ends = np.array(log_intensities_within(top, lr_drop(top, confidence))[:2])
    ends = lr_ends.copy()
    inexact = np.ones(cells.groups, dtype=np.bool_)
    sides = np.array([[-1], [1]])
    wanted = np.array([[confidence.side != "upper"], [confidence.side != "lower"]])
    wanted = wanted & ((top.log_intensity != sides * np.inf) | ~top.identified)
    for groups, order, by_total in _kinds_of_group(cells):
        inexact[groups] = False
        which, group = np.nonzero(wanted[:, groups])
        if not len(group) or (order is not None and len(order) == 1):
            continue
        part = cells if len(groups) == cells.groups else cells.take(groups)
        part, shift = _in_own_units(part)
        chosen = (which, groups[group])
        estimate = top.log_intensity[chosen[1]] + shift[group]
        rows = _Rows.of(part, group, sides[which, 0], estimate, lr_ends[chosen] + shift[group])
        if order is None or by_total:
            ends[chosen] = test(rows.search(_Total.of(part, order).take(group)), confidence)
        else:
            ends[chosen], costly = _by_segment(
                RoundedScore(part, order), rows, confidence, test, many
            )
            inexact[chosen[1][costly]] = True
        ends[chosen] -= shift[group]
    return Ends(ends, inexact)


def _in_own_units(cells: Cells) -> tuple[Cells, Floats]:
    """Amounts as multiples of each group's largest, and what that adds to the log intensity.

    The statistic is rounded on a fixed lattice, and limits must not depend on the unit of volume.
    """
    if cells.hidden is BINOMIAL:
        return cells, np.zeros(cells.groups)
    largest = cells.size[cells.starts[1:] - 1]
    return replace(cells, size=cells.size / largest[cells.group]), np.log(largest)


def _strictly(top: Maximum, confidence: Confidence, test: Test) -> Limits:
    report_order(top.cells)
    ends, inexact = exact_ends(top, confidence, test)
    if inexact.any():
        group = int(inexact.argmax())
        raise InputError(
            f"A group of {top.cells.total()[group]:,.0f} pools in "
            f"{np.diff(top.cells.strata.starts)[group]:,} sizes is too large for an exact "
            "interval. Leave out --interval, which gives likelihood-ratio limits to such groups.",
            option="interval",
        )
    # The accepted rates may all lie to one side of the estimate.
    one_sided = top.inside & ~np.isnan(ends).all(axis=0)
    ends = np.where(np.isnan(ends) & one_sided, top.log_intensity, ends)
    low, high = top.cells.hidden.rate(ends)
    return Limits(low, high, {})


def _kinds_of_group(cells: Cells) -> Iterator[tuple[Ints, Ints | None, bool]]:
    """Groups with an exact test, the order of their reports, and whether T is a plain total."""
    rule = cells.rule
    if not rule.complete:
        return
    if not rule.reports:
        yield np.arange(cells.groups), None, True
        return
    sizes = np.diff(cells.strata.starts)
    largest = cells.hidden.most(cells.size[cells.starts[1:] - 1])
    reached = np.searchsorted(rule.edges, largest, side="right")
    for edges in np.unique(reached):
        order = rule.order(rule.edges[edges - 1])
        if order is None:
            continue
        by_total = (sizes == 1) & (len(order) == 2)
        tractable = (sizes * len(order) <= limits.EXACT_CELLS) & (
            len(order) <= limits.EXACT_REPORTS
        )
        for kind in (True, False):
            groups = np.flatnonzero((reached == edges) & (by_total == kind) & tractable)
            if len(groups):
                yield groups, order, kind


class _Rows(NamedTuple):
    """The limits to be found: one for each pair of a group and a side."""

    group: Ints
    side: Ints
    estimate: Floats
    lr_end: Floats
    guess: Floats
    steepness: Floats

    @classmethod
    def of(cls, cells: Cells, group: Ints, side: Ints, estimate: Floats, lr_end: Floats) -> "_Rows":
        low, high = likelihood.search_range(cells)
        guess = np.where(np.isfinite(lr_end), lr_end, np.where(side < 0, low[group], high[group]))
        # The root of the likelihood ratio is about 2 at its limit, and moves as the tails do.
        slope = likelihood.terms(cells.condensed.take(group), guess).slope
        steepness = np.fmax(np.abs(slope) / 2, 0.01)
        guess += side * np.minimum(0.25 / steepness**2, 0.25)  # Exact limits lie further out.
        return cls(group, side, estimate, lr_end, guess, steepness)

    def search(self, total: "_Total") -> Search:
        outer: Floats = np.copysign(np.inf, self.side)
        return Search(total, self.side, -outer, outer, self.guess, self.steepness, _TOTAL_TOLERANCE)


@dataclass(frozen=True)
class _Total:
    """A T that is itself binomial or Poisson: all the successes, or the higher reports."""

    cells: Cells
    trials: Floats
    observed: Floats
    lower_report: ReportProbabilities | None

    @classmethod
    def of(cls, cells: Cells, order: Ints | None) -> "_Total":
        if order is None:
            successes = cells.total(cells.code.astype(np.float64))
            return cls(cells, cells.total(cells.size), successes, None)
        higher = cells.total((cells.code == order[1]).astype(np.float64))
        lower = np.full(cells.groups, order[0])
        probabilities = ReportProbabilities.of(cells.rule, cells.hidden, cells.strata.size, lower)
        return cls(cells, cells.total(), higher, probabilities)

    def take(self, rows: Ints) -> "_Total":
        lower = self.lower_report and self.lower_report.take(rows)
        return replace(
            self, trials=self.trials[rows], observed=self.observed[rows], lower_report=lower
        )

    def tails(self, log_intensity: Floats) -> Tails:
        if self.lower_report is None:
            hidden = self.cells.hidden
            intensity = np.exp(log_intensity)
        else:
            hidden = BINOMIAL
            intensity = np.abs(self.lower_report.log(log_intensity))
        return lambda offset, upper: hidden.tail(
            self.observed + offset, self.trials, intensity, upper
        )


def _by_segment(
    score: RoundedScore, rows: _Rows, confidence: Confidence, test: Test, many: float
) -> tuple[Floats, Bools]:
    """Each row's limit, and whether it is that of `lr`.

    Weights change from one segment of rates to the next, so these are tried from the outside in.
    """
    ends = np.full(len(rows.group), np.nan)
    costly = np.zeros(len(rows.group), dtype=np.bool_)
    owner, segments = score.candidates(rows.group, rows.side, rows.estimate, confidence.tail)
    cells = np.diff(score.cells.strata.starts) * len(score.seen)
    while len(owner):
        outermost = run_starts(owner)
        due = np.flatnonzero(outermost)
        for block in blocks(cells[rows.group[owner[due]]], 4 * BLOCK):
            row = owner[due[block]]
            part = _Rows._make(field[row] for field in rows)
            ends[row], costly[row] = _in_segment(
                score, part, segments[due[block]], confidence, test, many
            )
        waiting = ~outermost & np.isnan(ends[owner])
        owner = owner[waiting]
        segments = segments[waiting]
    return ends, costly


def _in_segment(
    score: RoundedScore, rows: _Rows, segment: Ints, confidence: Confidence, test: Test, many: float
) -> tuple[Floats, Bools]:
    inner = score.end_of(rows.group, segment, -rows.side)
    outer = score.end_of(rows.group, segment, rows.side)
    statistics = score.statistics(rows.group, segment)
    exact = ~_left_to_lr(statistics, rows, inner, outer, confidence, many)
    chosen = np.flatnonzero(exact)
    if len(chosen):
        low, high = np.sort([inner[chosen], outer[chosen]], axis=0)
        exact[chosen] = statistics.take(chosen).affordable(low, high)
    ends = np.where(rows.side * rows.lr_end >= rows.side * inner, rows.lr_end, np.nan)
    chosen = np.flatnonzero(exact)
    search = Search(
        statistics.take(chosen),
        rows.side[chosen],
        inner[chosen],
        outer[chosen],
        rows.guess[chosen],
        rows.steepness[chosen],
        _CONVOLUTION_TOLERANCE,
    )
    ends[chosen] = test(search, confidence)
    return ends, ~exact


def _left_to_lr(
    statistics: Statistics,
    rows: _Rows,
    inner: Floats,
    outer: Floats,
    confidence: Confidence,
    many: float,
) -> Bools:
    """Whether all of a segment that is beyond the limit of `lr` can be rejected by quick means.

    It can if positives are many for some way past that limit, and a bound rejects the rest.
    """
    ranks = len(statistics.sums.weights) - 1
    huge = statistics.sums.pool_counts >= _MANY_POOLS
    if not (huge & (statistics.sums.pool_counts * ranks**2 / 4 >= many)).any():
        return np.zeros(len(inner), dtype=np.bool_)
    low, high = np.sort([inner, outer], axis=0)
    near = np.clip(rows.lr_end, low, high)
    far = np.clip(near + rows.side * 2 / rows.steepness, low, high)
    variance = np.minimum(statistics.count_variance(near), statistics.count_variance(far))
    rest_rejected = (far == outer) | statistics.surely_rejects(far, rows.side, confidence.tail)
    return np.asarray(huge & (variance >= many) & rest_rejected)
