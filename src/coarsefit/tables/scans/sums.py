"""Whether a row of numbers is the sum of other rows. NaN stands for a cell with no number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, sum_by

_TOLERANCE = 1e-6
_NEARLY = 0.8
# How unlikely a coincidence must be, in bits, where nothing else marks a row as a total.
_TELLING, _TELLING_OF_TWO_ROWS, _WITHOUT_LABELS, _TELLING_OF_A_LABEL = 6, 8, 4, 10


@dataclass(frozen=True)
class Blocks:
    """Each method says, of some `asked` rows, which are sums of the rows that are `data`."""

    values: Floats
    data: Bools

    def run(self, asked: Bools, starts: Bools | None = None, shortest: int = 2) -> Bools:
        """The sum of rows right above or below, which reach to where a block `starts`."""
        starts = np.ones_like(asked) if starts is None else starts
        found = np.zeros_like(asked)
        for order, rows, _ in self._runs(asked, starts, shortest):
            found[order[rows]] = True
        return found

    def outweighs(self, asked: Bools, ends: Bools, shortest: int) -> Bools:
        """Nearly the sum, or more, of the other rows back to the last one that `ends` a block."""
        block: Ints = np.cumsum(ends) - ends
        own = np.nan_to_num(self.values)
        counted = own * self.data[:, None]
        others = np.array([sum_by(block, column, 0)[block] for column in counted.T]).T - counted
        rows = sum_by(block, self.data, 0)[block] - self.data
        large = (np.isnan(self.values) | (own >= _NEARLY * others)).all(axis=1)
        return np.asarray(asked & large & (rows >= shortest) & (own.max(axis=1) > rows))

    def covered(self, asked: Bools, starts: Bools) -> Bools:
        """The rows that such sums add up."""
        covered = np.zeros_like(asked)
        for order, rows, first in self._runs(asked, starts, shortest=2):
            edges = np.bincount(first, minlength=len(asked)) - np.bincount(
                rows, minlength=len(asked)
            )
            covered |= (np.cumsum(edges) > 0)[order]
        return covered & self.data

    def group(self, asked: Bools, groups: Sequence[Ints]) -> Bools:
        """The sum of all other rows, or of all that share one of its labels."""
        found = np.zeros_like(asked)
        if not asked.any():
            return found
        counted = np.nan_to_num(self.values) * self.data[:, None]
        for group in (np.zeros(len(asked), dtype=np.int64), *groups):
            totals = np.array([sum_by(group, column, 0) for column in counted.T]).T
            others = totals[group[asked]] - counted[asked]
            several = sum_by(group, self.data, 0)[group[asked]] - self.data[asked] > 1
            found[asked] |= several & _equal(self.values[asked], others)
        return found

    def lengths(self) -> Iterator[tuple[Ints, Ints]]:
        """Downwards and then upwards: the order, and how many rows before it each row adds up."""
        every = np.ones_like(self.data)
        for order, rows, first in self._runs(every, every, shortest=1):
            length = np.zeros_like(order)
            length[rows] = rows - first
            yield order, length

    def _runs(
        self, asked: Bools, starts: Bools, shortest: int
    ) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Downwards and then upwards: the order of rows, the sums, and the first row of each."""
        forwards = np.arange(len(asked))
        ends = np.r_[starts[1:], True]
        for order, edges in ((forwards, starts), (forwards[::-1], ends[::-1])):
            values, data = self.values[order], self.data[order]
            rows = np.flatnonzero(asked[order] & (values > 0).any(axis=1))
            # A running sum never falls, so the possible first rows are one range.
            earliest, latest = np.zeros_like(rows), rows.copy()
            for column in values.T:
                running = np.r_[0, np.cumsum(np.nan_to_num(column) * data)]
                before = running[rows] - column[rows]
                known = ~np.isnan(before)
                low = np.searchsorted(running, before - _TOLERANCE)
                high = np.searchsorted(running, before + _TOLERANCE, side="right") - 1
                earliest = np.where(known, np.maximum(earliest, low), earliest)
                latest = np.where(known, np.minimum(latest, high), latest)
            allowed = np.r_[np.flatnonzero(edges), len(order) + 1]
            first = allowed[np.searchsorted(allowed, earliest)]
            seen = np.r_[0, np.cumsum(data)]
            fits = first <= latest
            fits[fits] = seen[rows[fits]] - seen[first[fits]] >= shortest
            yield order, rows[fits], first[fits]


def unmarked_totals(
    values: Floats, other: Floats, groups: Sequence[Ints], eligible: Bools, stated: Floats
) -> Bools:
    """Rows that look like any other, but add up the rest too well for chance.

    `other` holds numbers that need not add up, such as a dose, and `groups` the rows' labels.
    `stated` holds the rows that are called totals but are not the sum of these.
    """
    none = np.zeros(len(values), dtype=np.bool_)
    if not eligible.any():  # As where the results are words.
        return none
    values = np.nan_to_num(values)
    for totals in _candidates(values, groups, is_doubled=times_over(stated, values) == 2):
        if not eligible[totals].all():
            continue
        rest = values[~totals]
        extra = 0 if groups or len(rest) > 3 else _WITHOUT_LABELS
        varied = (rest > 0).sum(axis=0) > 1  # A sum of one number shows nothing.
        bits = np.log2(np.maximum(values[totals][:, varied], 1)).sum()
        needed = _TELLING if len(rest) > 2 else _TELLING_OF_TWO_ROWS if varied.sum() > 1 else np.inf
        if bits >= needed + extra and all(_is_plausible(column, totals) for column in other.T):
            return totals
    return none


def times_over(stated: Floats, values: Floats) -> int:
    """How many times the rows add up to a stated total, as they do with subtotals among them."""
    whole = np.nansum(values, axis=0)
    large = stated[np.nan_to_num(stated).max(axis=1) >= 10]
    return next((times for times in (2, 3, 4, 5) if _equal(large * times, whole).any()), 1)


def has_mean(means: Floats, values: Floats) -> bool:
    """Whether one of the `means`, which may be rounded, is that of all the rows."""
    if not len(values) or not len(means):
        return False
    near = np.abs(means - np.nan_to_num(values).mean(axis=0)) <= 0.5
    return bool(((near | np.isnan(means)).all(axis=1) & near.any(axis=1)).any())


def _candidates(values: Floats, groups: Sequence[Ints], is_doubled: bool) -> Iterator[Bools]:
    if len(values) < 3:
        return
    half = values.sum(axis=0) / 2
    adds_several = np.zeros(len(values), dtype=np.bool_)
    adds_any = adds_several.copy()
    for order, length in Blocks(values, data=np.ones_like(adds_any)).lengths():
        adds_several[order] |= length > 1
        adds_any[order] |= length > 0
        if ends := _tiling(values[order], length, is_doubled):
            yield np.isin(np.arange(len(values)), order[ends])
    if (whole := _equal(values, half)).sum() == 1:
        yield whole
    # One label, such as a county's beside its towns', may hold half of everything.
    for group in groups if values.shape[1] > 1 and (half > 1).all() else ():
        totals = np.array([sum_by(group, column, 0) for column in values.T]).T
        for label in np.flatnonzero(_equal(totals, half)):
            own = group == label
            if 2 * own.sum() <= (~own).sum() and len(np.unique(group)) > 2:
                yield own
    # Or it may add up the rows beside it wherever it stands, as a city's does its zones'.
    for group in groups:
        several = sum_by(group, adds_several, 0)
        always = np.flatnonzero((several > 1) & (sum_by(group, ~adds_any, 0) == 0))
        for label in always[np.argsort(-several[always])[:3]]:
            own = group == label
            if _surprise(values, own & adds_several) >= _TELLING_OF_A_LABEL + np.log2(len(several)):
                yield own


def _surprise(values: Floats, totals: Bools) -> float:
    """In bits. A running sum hits a given number about once in a row's mean value."""
    return sum(
        float(np.log2(np.unique(column[totals]).clip(1, max(2 * column.mean(), 1))).sum())
        for column in values.T
    )


def _tiling(values: Floats, length: Ints, is_doubled: bool) -> list[int]:
    """The subtotals, if every few rows have one, and a grand total after them if there is one."""
    last = len(values) - 1
    for grand in ([], [last]):
        ends, row = [], last - len(grand)
        while row > 0 and length[row]:
            ends.append(row)
            row -= int(length[row]) + 1
        if row >= 0 or (grand and not _equal(values[grand], values[ends].sum(axis=0))[0]):
            continue
        # The subtotal of one row is its twin, and honest rows often have twins.
        several = int((length[ends] > 1).sum())
        varied = several > 1 and 2 * len(np.unique(values[ends], axis=0)) > len(ends)
        if len(ends) > len(grand) and (several == len(ends) or varied or is_doubled):
            return ends + grand
    return []


def _is_plausible(column: Floats, totals: Bools) -> bool:
    """In a total a dose is blank, or added up too, or that of the rows that it adds up."""
    own, rest = column[totals], column[~totals]
    added = abs(np.nansum(own) - np.nansum(rest)) < _TOLERANCE * np.nansum(rest)
    return bool(added or (np.isnan(own) | np.isin(own, rest)).all())


def _equal(values: Floats, sums: Floats) -> Bools:
    agree = np.isnan(values) | (np.abs(values - sums) < _TOLERANCE)
    return np.asarray(agree.all(axis=1) & (values > 0).any(axis=1))
