"""Whether a row of numbers is the sum of other rows. NaN stands for a cell with no number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, sum_by

_TOLERANCE = 1e-6
_NEARLY = 0.8
# How unlikely a coincidence must be, in bits, where nothing else marks a row as a total.
_TELLING, _TELLING_OF_TWO_ROWS, _WITHOUT_LABELS = 6, 8, 4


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
    values: Floats, other: Floats, groups: Sequence[Ints], eligible: Bools
) -> Bools:
    """Rows that look like any other, but between them add up all the rest.

    `other` holds numbers that need not add up, such as a dose, and `groups` the rows' labels.
    """
    values = np.nan_to_num(values)
    for totals in _candidates(values, groups):
        if not eligible[totals].all():
            continue
        rest = values[~totals]
        extra = 0 if groups or len(rest) > 3 else _WITHOUT_LABELS
        varied = (rest > 0).sum(axis=0) > 1  # A sum of one number shows nothing.
        bits = np.log2(np.maximum(values[totals][:, varied], 1)).sum()
        needed = _TELLING if len(rest) > 2 else _TELLING_OF_TWO_ROWS if varied.sum() > 1 else np.inf
        if bits >= needed + extra and all(_is_plausible(column, totals) for column in other.T):
            return totals
    return np.zeros(len(values), dtype=np.bool_)


def _candidates(values: Floats, groups: Sequence[Ints]) -> Iterator[Bools]:
    if len(values) < 3:
        return
    rows, half = np.arange(len(values)), values.sum(axis=0) / 2
    for order in (rows, rows[::-1]):
        if (ends := _tiling(values[order])) is not None:
            yield np.isin(rows, order[ends])
    if (whole := _equal(values, half)).sum() == 1:
        yield whole
    # One label, such as a county's beside its towns', may hold half of everything.
    for group in groups if values.shape[1] > 1 and (half > 1).all() else ():
        totals = np.array([sum_by(group, column, 0) for column in values.T]).T
        for label in np.flatnonzero(_equal(totals, half)):
            own = group == label
            if 2 * own.sum() <= (~own).sum() and len(np.unique(group)) > 2:
                yield own


def _tiling(values: Floats) -> list[int] | None:
    """The subtotals, if every few rows have one, and a grand total after them if there is one."""
    largest = values.max(axis=0)
    ends: list[int] = []
    running, count = np.zeros_like(largest), 0
    for row, numbers in enumerate(values):
        if count > 1 and numbers.any() and (np.abs(numbers - running) < _TOLERANCE).all():
            ends.append(row)
            running, count = np.zeros_like(largest), 0
            continue
        running, count = running + numbers, count + 1
        if (running > largest).any():
            return None
    if count == 1 and len(ends) > 1 and _equal(running[None], values[ends].sum(axis=0))[0]:
        return [*ends, len(values) - 1]
    return ends if count == 0 else None


def _is_plausible(column: Floats, totals: Bools) -> bool:
    """In a total a dose is blank, or added up too, or that of the rows that it adds up."""
    own, rest = column[totals], column[~totals]
    added = abs(np.nansum(own) - np.nansum(rest)) < _TOLERANCE * np.nansum(rest)
    return bool(added or (np.isnan(own) | np.isin(own, rest)).all())


def _equal(values: Floats, sums: Floats) -> Bools:
    agree = np.isnan(values) | (np.abs(values - sums) < _TOLERANCE)
    return np.asarray(agree.all(axis=1) & (values > 0).any(axis=1))
