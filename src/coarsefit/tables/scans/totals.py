"""Totals: rows whose numbers are the sums of a block of other rows.

A total whose label says so is certain. Any other is only suspected, since an honest row may
happen to be a sum, and the less a row stands out, the more evidence that takes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.tables.cells import factorise
from coarsefit.tables.scans import sums
from coarsefit.tables.scans.body import BLANK, DIGITS, Body
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.scans.total_labels import TotalLabels, read_labels, summary_rows

_LEVELS = 4  # Of totals within totals.
_LABEL_COLUMNS = 20
_BATCHES = ("positives", "freq")  # With these, a row stands for several pools.


class Totals(NamedTuple):
    certain: Bools
    suspected: Bools
    # How many times the other rows add up to a stated total. Above 1, they hide subtotals.
    times_over: int = 1


def find_totals(body: Body, header: Sequence[str], fields: Sequence[Field]) -> Totals:
    measured = sorted({field.column for field in fields if not field.is_label})
    none = np.zeros(len(body), dtype=np.bool_)
    if not measured or len(body) < 2:
        return Totals(none, none)
    labels = read_labels(body, header)
    odd = _odd_cells(body, fields)
    stands_out = odd.any(axis=1)
    has_content = (body.looks[:, measured] != BLANK).any(axis=1)
    called_total = has_content & (labels.named | (labels.agrees & stands_out))
    mean, statistic = summary_rows(body, labels.named)
    statistic = statistic & has_content
    summed, other = _measures(body, fields)
    if not summed.size:
        return Totals(none, called_total | statistic)
    possible = labels.named | _may_be_total(body, fields)
    marked = (labels.strong | labels.agrees | stands_out) & possible
    groups = _label_columns(body, measured)
    found, single, confirmed = _marked_totals(body, summed, labels, odd, groups, marked)
    stale = _stale_totals(summed, labels, odd, marked & ~found & ~confirmed, ~found & ~labels.named)
    # "All" may be an honest label, and a total of one row may be an honest twin.
    is_batch = any(field.option in _BATCHES for field in fields)
    certain = found & (labels.named | (labels.agrees & stands_out & is_batch))
    if not (certain & ~single).any():
        certain = none
    suspected = (found | called_total | stale | (statistic & ~confirmed)) & ~certain
    rest = ~certain & ~suspected & ~np.isnan(summed).all(axis=1)
    if sums.has_mean(summed[mean], summed[rest]):
        return Totals(certain, suspected)
    stated = summed[labels.named & ~found & ~mean]
    eligible = (possible & ~confirmed)[rest]
    labelled = [group[rest] for group in groups]
    suspected[rest] |= sums.unmarked_totals(summed[rest], other[rest], labelled, eligible, stated)
    return Totals(certain, suspected, sums.times_over(stated, summed[rest & ~suspected]))


def _may_be_total(body: Body, fields: Sequence[Field]) -> Bools:
    """A total has a number for its result, and no dilution of its own."""
    possible = np.ones(len(body), dtype=np.bool_)
    for field in fields:
        if field.is_outcome and field.option != "retest":
            possible &= body.looks[:, field.column] == DIGITS
        elif field.option == "dilution":  # A falling series often has 4 = 3 + 1.
            possible &= body.looks[:, field.column] == BLANK
    return possible


def _marked_totals(
    body: Body,
    values: Floats,
    labels: TotalLabels,
    odd: Bools,
    groups: Sequence[Ints],
    marked: Bools,
) -> tuple[Bools, Bools, Bools]:
    """The totals among the marked rows; those that add up just one row; and the rows that a
    named total shows to be data.

    Unnamed rows that are marked in the same way stand or fall together.
    """
    found, single, confirmed = np.zeros((3, len(marked)), dtype=np.bool_)
    if not marked.any():
        return found, single, confirmed
    named = labels.named
    kind = _kinds(labels, odd, marked)
    worded = labels.strong | labels.agrees
    hard = body.after_gap | labels.agrees | np.r_[True, labels.agrees[:-1]]
    natural = hard | marked | np.r_[False, marked[:-1]]
    for group in groups:
        if 2 * np.count_nonzero(np.diff(group)) < len(group):
            natural |= np.r_[True, np.diff(group) != 0]
    counts = np.nan_to_num(values)
    for _ in range(_LEVELS):
        blocks = sums.Blocks(values, ~named & ~found)
        several = blocks.run(named, shortest=2) | blocks.group(named, groups)
        single = (single | blocks.run(named, shortest=1)) & ~several
        confirmed |= blocks.covered(named, hard)
        unnamed = marked & ~named & ~found & ~confirmed & (counts.max(axis=1) > 1)
        telling = unnamed & (worded | ((counts > 1).sum(axis=1) > 1))
        is_sum = blocks.run(unnamed, natural) | blocks.group(telling, groups) | found
        is_sum |= blocks.group(unnamed, ())
        most = 2 * np.bincount(kind, is_sum & marked) > np.bincount(kind, marked)
        more = (several | single | (is_sum & most[kind])) & ~found
        if not more.any():
            break
        found |= more
    return found, single, confirmed


def _stale_totals(
    values: Floats, labels: TotalLabels, odd: Bools, asked: Bools, data: Bools
) -> Bools:
    """Marked rows about as large as a whole block, as a total is that has gone stale."""
    if not asked.any():
        return asked
    blocks = sums.Blocks(values, data)
    large = blocks.outweighs(asked, np.zeros_like(asked), shortest=3)
    large |= blocks.outweighs(asked & labels.strong, labels.strong, shortest=2)
    kind = _kinds(labels, odd, asked)
    return np.asarray(large & (2 * np.bincount(kind, large) > np.bincount(kind, asked))[kind])


def _kinds(labels: TotalLabels, odd: Bools, marked: Bools) -> Ints:
    """The same number for rows that have the same telling label and the same odd cells."""
    kind = np.zeros(len(marked), dtype=np.int64)
    ways = np.c_[np.packbits(odd[marked], axis=1), labels.label[marked]]
    kind[marked] = np.unique(ways, axis=0, return_inverse=True)[1].ravel()
    return kind


def _odd_cells(body: Body, fields: Sequence[Field]) -> Bools:
    """Cells unlike most of their column: a blank among labels, or a word among numbers."""
    looks = body.looks
    counts = np.array([(looks == each).sum(axis=0) for each in range(3)])
    usual = counts.argmax(axis=0)
    regular = (usual != BLANK) & (2 * counts.max(axis=0) > len(body))
    regular[[field.column for field in fields if field.is_outcome]] = False
    return np.asarray((looks != usual) & regular)


def _measures(body: Body, fields: Sequence[Field]) -> tuple[Floats, Floats]:
    """The columns that a total adds up, and the other numbers of a pool.

    Where a row is a batch, the size is that of each pool, and only the pools add up.
    """
    batch = any(field.option in _BATCHES for field in fields)
    summed: dict[int, Floats] = {}
    other: dict[int, Floats] = {}
    for field in fields:
        if not field.is_label:
            values = body.numbers(field.column)
            adds = field.is_count and not (batch and field.option in ("size", "report"))
            if 2 * np.isfinite(values).sum() > np.count_nonzero(body.looks[:, field.column]):
                (summed if adds else other)[field.column] = values
    tables = (np.array([*each.values()]).reshape(-1, len(body)).T for each in (summed, other))
    return next(tables), next(tables)


def _label_columns(body: Body, measured: Sequence[int]) -> list[Ints]:
    """For each column of labels, a number for each row's label."""
    filled = np.flatnonzero(body.looks.any(axis=0)).tolist()
    columns = [column for column in filled if column not in measured][:_LABEL_COLUMNS]
    return [factorise(body.column(column))[1] for column in columns]
