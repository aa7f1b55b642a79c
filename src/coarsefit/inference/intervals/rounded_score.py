"""A whole-number stand-in for the score, whose exact distribution is one convolution.

Any statistic gives an exact test if its weights are chosen without looking at the reports. The
score at the rate under test gives the most powerful one nearby. Its weights are rounded, and held
fixed over segments of the log intensity. Within a segment the tails are then monotone, so the
outermost accepted rate can be found for certain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsefit import limits
from coarsefit.arrays import BLOCK, Bools, Floats, Ints, blocks, members, rank
from coarsefit.inference.intervals.convolution import Sums, convolve, half_window
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.probabilities import ReportProbabilities

# For each row, P(T >= observed + offset) where the flag is set, and elsewhere P(T < that).
Tails = Callable[[Floats, Bools], Floats]

_NARROWEST_SEGMENT = 0.125
# Units in a typical step from one report to the next. Every step gets at least one, or else pools
# that must be positive at some rate could not speak against it.
_UNITS = 4
_LARGEST_STEP = 10  # In typical steps.
# With test errors, the score at a far-off rate is flat for the very pools that refute that rate.
# A chord of the log-probability, over so many segments to each side, still tells them apart.
_CHORD = 5


@dataclass(frozen=True, eq=False)
class Statistics:
    """The statistic T in each of some rows, a row being a group with one segment's weights."""

    score: "RoundedScore"
    sums: Sums
    stratum: Ints  # Where each stratum of `sums` stands among those of the groups.

    def take(self, rows: Ints) -> "Statistics":
        """The chosen rows, which are distinct and in order."""
        if len(rows) == len(self.sums.starts) - 1:
            return self
        sums, chosen = self.sums.take(rows)
        return Statistics(self.score, sums, self.stratum[chosen])

    def tails(self, log_intensity: Floats) -> Tails:
        law = convolve(self.sums, self.probabilities(log_intensity))
        observed = self._observed(law.origin) if law.origin.any() else self._observed_total

        def tails(offset: Floats, upper: Bools) -> Floats:
            below = law.below(observed + offset)
            return np.where(upper, 1 - below, below)

        return tails

    def probabilities(self, log_intensity: Floats) -> Floats:
        """P(report) at each row's log intensity, with axes (reports, strata)."""
        return self.score.probabilities(self._size, log_intensity[self.sums.owner])

    @cached_property
    def _size(self) -> Floats:
        return self.score.cells.strata.size[self.stratum]

    @cached_property
    def _observed_total(self) -> Floats:
        return self._observed(0)

    def _observed(self, origin: Ints | int) -> Floats:
        seen = self.score.seen.take(self.stratum, axis=1)
        each = (seen * (self.sums.weights - origin)).sum(axis=0)
        return np.add.reduceat(each, self.sums.starts[:-1])

    def count_variance(self, log_intensity: Floats) -> Floats:
        """The variance of the number of positives or, with more reports, of their summed ranks."""
        probability = self.probabilities(log_intensity)
        ranks = np.arange(len(probability))[:, None]
        mean = (probability * ranks).sum(axis=0)
        return self.sums.total((probability * (ranks - mean) ** 2).sum(axis=0))

    def surely_rejects(self, log_intensity: Floats, side: Ints, tail: float) -> Bools:
        """Whether a bound shows, with no convolution, that the near tail is below `tail`."""
        seen = self.score.seen.take(self.stratum, axis=1)
        return _tail_bound(self.sums, self.probabilities(log_intensity), seen, side, tail) < tail

    def affordable(self, low: Floats, high: Floats) -> Bools:
        """Whether the convolution stays within the limits at all log intensities of a range."""
        at_most = np.cumsum(self.probabilities(low), axis=0)[:-1]
        above = np.cumsum(self.probabilities(high)[::-1], axis=0)[-2::-1]
        steps = np.diff(self.sums.weights, axis=0)
        deviation = (steps * np.sqrt(at_most * above)).sum(axis=0)
        in_reach = at_most * above * self.sums.pools > 1e-20
        jump = self.sums.largest((steps * in_reach).sum(axis=0))
        window = np.minimum(
            2 * half_window(self.sums.total(deviation**2), jump),
            self.sums.total(self.sums.weights[-1]),
        )
        cells = np.diff(self.sums.starts) * len(self.sums.weights)
        return np.asarray((window <= limits.EXACT_VALUES) & (window * cells <= limits.EXACT_WORK))


class RoundedScore:
    """The weights of T for groups whose rule's reports are in `order`.

    Segment k holds the log intensities nearest to k times `width`. A group's first and last
    segments reach to the boundaries.
    """

    def __init__(self, cells: Cells, order: Ints) -> None:
        self.cells = cells
        self._order = order
        strata = cells.strata
        self._sizes, self._kind = np.unique(strata.size, return_inverse=True)
        place = np.zeros(len(cells.rule.reports), dtype=np.int64)
        place[order] = np.arange(len(order))
        self.seen = np.zeros((len(order), len(strata.size)))
        self.seen[place[cells.code], cells.stratum] = cells.pools

        # A report that needs k successes switches on over 1 / sqrt(k) of the log intensity.
        edge = cells.rule.edges[-1]
        widest = 1.0 if cells.rule.error_free else 0.5
        self.width = float(np.clip(1 / np.sqrt(max(edge, 1)), _NARROWEST_SEGMENT, widest))
        smallest = strata.size[strata.starts[:-1]]
        saturated = np.log((2 * edge + 3 + np.log(cells.total())) / smallest)
        highest = np.minimum(saturated, likelihood.search_range(cells)[1])
        trials = cells.total(cells.size)
        lowest = np.log(0.1 / trials)
        if cells.rule.error_free:
            # Weights hardly change while even the largest pool seldom holds a success.
            largest = strata.size[strata.starts[1:] - 1]
            lowest = np.log(np.minimum(0.1 / largest, 1000 / trials))
        self.first = np.round(lowest / self.width).astype(np.int64)
        self.last = np.round(highest / self.width).astype(np.int64)

    def segment_of(self, group: Ints, log_intensity: Floats) -> Ints:
        nearest = np.round(log_intensity / self.width)
        return np.clip(nearest, self.first[group], self.last[group]).astype(np.int64)

    def end_of(self, group: Ints, segment: Ints, side: Ints) -> Floats:
        """Each segment's lower end for a side of -1, and its upper end for 1."""
        outermost = segment == np.where(side < 0, self.first[group], self.last[group])
        return np.where(outermost, side * np.inf, (segment + side / 2) * self.width)

    def candidates(self, group: Ints, side: Ints, start: Floats, tail: float) -> tuple[Ints, Ints]:
        """The segments from `start` outward that a quick bound cannot rule out.

        They come as (row of the arguments, segment), and for each row from the outside in.
        """
        home = self.segment_of(group, start)
        outermost = np.where(side < 0, self.first[group], self.last[group])
        counts = np.abs(outermost - home) + 1
        row = np.repeat(np.arange(len(group)), counts)
        inward = np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
        segment = outermost[row] - side[row] * inward
        kept = segment == home[row]
        away = np.flatnonzero(~kept)
        costs = np.diff(self.cells.strata.starts)[group[row[away]]] * len(self._order)
        for block in blocks(costs, 2 * BLOCK) if len(away) else ():
            chosen = away[block]
            rows = row[chosen]
            kept[chosen] = self._plausible(group[rows], segment[chosen], side[rows], tail)
        return row[kept], segment[kept]

    def statistics(self, group: Ints, segment: Ints) -> Statistics:
        """T for each pair of a group and a segment, in its lowest terms."""
        sums, stratum = self._sums(group, segment)
        divisor = np.gcd.reduceat(np.gcd.reduce(sums.weights[1:]), sums.starts[:-1])
        weights = sums.weights // divisor[sums.owner]
        return Statistics(self, Sums(sums.starts, sums.pools, weights), stratum)

    def power(self, null: float, truth: float, side: int, tail: float) -> float:
        """The probability that the first group's test finds the rate on one side of the null.

        The null and the truth are log intensities, and a side of -1 is below.
        """
        group = np.zeros(1, dtype=np.int64)
        statistic = self.statistics(group, self.segment_of(group, np.array([null])))
        assumed, true = (
            convolve(statistic.sums, statistic.probabilities(np.array([at])))
            for at in (null, truth)
        )
        if side < 0:
            edge = np.count_nonzero(assumed.cumulative[1:] <= tail)
        else:
            edge = np.count_nonzero(1 - assumed.cumulative > tail)
        shift = statistic.sums.total(assumed.origin - true.origin)
        below = float(true.below(assumed.first + edge + shift)[0])
        return below if side < 0 else 1 - below

    def probabilities(self, size: Floats, log_intensity: Floats) -> Floats:
        """P(report), with axes (reports, sizes)."""
        if self._alarm_weights is not None:
            with np.errstate(over="ignore"):
                log_empty = -size * np.exp(log_intensity)
            states = np.array([np.exp(log_empty), -np.expm1(log_empty)])
            return np.asarray(self._alarm_weights @ states)
        logs = self._reports(size).log(np.tile(log_intensity, len(self._order)))
        return np.exp(logs).reshape(len(self._order), -1)

    @cached_property
    def _alarm_weights(self) -> Floats | None:
        """P(report | no success) and P(report | some), if the rule tells no more counts apart."""
        rule = self.cells.rule
        return rule.weights(rule.edges).T[self._order] if rule.edges.tolist() == [0, 1] else None

    def _reports(self, size: Floats) -> ReportProbabilities:
        sizes = np.tile(size, len(self._order))
        codes = np.repeat(self._order, len(size))
        return ReportProbabilities.of(self.cells.rule, self.cells.hidden, sizes, codes)

    def _distinct(self, stratum: Ints, halves: Ints) -> tuple[Floats, Floats, Ints]:
        """The distinct pairs of a size and a log intensity, and each given pair's place in them.

        The log intensities are given in halves of a segment. Groups share most such pairs.
        """
        span = int(np.ptp(halves)) + 1
        place, count = rank(
            self._kind[stratum] * span + (halves - halves.min()), len(self._sizes) * span
        )
        example = np.empty(count, dtype=np.int64)
        example[place] = np.arange(len(place))
        return self.cells.strata.size[stratum[example]], halves[example] * self.width / 2, place

    def _sums(self, group: Ints, segment: Ints) -> tuple[Sums, Ints]:
        """The rounded weights for each pair of a group and a segment, and the pairs' strata."""
        strata = self.cells.strata
        stratum, owner = members(strata.starts, group)
        starts = np.r_[0, np.cumsum(np.diff(strata.starts)[group])]
        pools = strata.pools[stratum]
        size, log_intensity, place = self._distinct(stratum, 2 * segment[owner])
        reports = self._reports(size)
        shape = (len(self._order), -1)
        at = np.tile(log_intensity, len(self._order))
        value, slope, _ = reports.terms(at)
        if not self.cells.rule.error_free:
            above, below = (reports.log(at + side * _CHORD * self.width) for side in (1, -1))
            slope = np.subtract(above, below, out=np.zeros_like(at), where=reports.possible)
        probability = np.exp(value).reshape(shape)
        steps = np.maximum(np.diff(slope.reshape(shape), axis=0), 0)
        steps *= reports.possible.reshape(shape)[1:]

        # A step is typical as far as pools fall on both sides of it.
        at_most = np.cumsum(probability, axis=0)[:-1]
        above = np.cumsum(probability[::-1], axis=0)[-2::-1]
        relevance = at_most * above * steps
        plain, weighted = (
            np.add.reduceat(pools * each.sum(axis=0)[place], starts[:-1])
            for each in (relevance, relevance * steps)
        )
        scale = np.divide(
            _UNITS * plain, weighted, out=np.zeros_like(plain), where=weighted > 1e-250
        )
        rounded = np.rint(steps.take(place, axis=1) * scale[owner])
        weights = np.zeros((len(self._order), len(stratum)), dtype=np.int64)
        weights[1:] = np.clip(rounded, 1, _UNITS * _LARGEST_STEP)
        for report in range(2, len(weights)):
            weights[report] += weights[report - 1]
        return Sums(starts, pools, weights), stratum

    def _plausible(self, group: Ints, segment: Ints, side: Ints, tail: float) -> Bools:
        """Whether bounds on the tails, at each segment's inner end, fail to reject it."""
        sums, stratum = self._sums(group, segment)
        size, log_intensity, place = self._distinct(stratum, (2 * segment - side)[sums.owner])
        probability = self.probabilities(size, log_intensity).take(place, axis=1)
        seen = self.seen.take(stratum, axis=1)
        return _tail_bound(sums, probability, seen, side, tail) >= tail


def _tail_bound(sums: Sums, probability: Floats, seen: Floats, side: Ints, near: float) -> Floats:
    """The lesser of Cantelli's and Chernoff's bounds on a tail, sharpest for a tail `near` this.

    The tail is P(sum <= observed) for a side of 1, and P(sum >= observed) for -1.
    """
    centred = sums.weights - (probability * sums.weights).sum(axis=0)
    variance = sums.total((probability * centred**2).sum(axis=0))
    observed = np.add.reduceat((seen * centred).sum(axis=0), sums.starts[:-1])
    shortfall = np.maximum(-side * observed, 0)
    with np.errstate(all="ignore"):
        tilt = np.sqrt(-2 * np.log(near) / variance)
        # Far out, the sum's rare steps behave as a Poisson count, and need less of a tilt.
        tilt = np.minimum(tilt, np.log1p(shortfall / variance))
        generating = (probability * np.exp((-side * tilt)[sums.owner] * centred)).sum(axis=0)
        chernoff = np.exp(sums.total(np.log(generating)) - tilt * shortfall)
        cantelli = variance / (variance + shortfall**2)
    return np.where(shortfall > 1e-6, np.fmin(cantelli, chernoff), 1.0)
