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
from coarsefit.tables.scans.body import BLANK, Body
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.scans.total_labels import TotalLabels, read_labels

_LEVELS = 4  # Of totals within totals.
_LABEL_COLUMNS = 20


class Totals(NamedTuple):
    certain: Bools
    suspected: Bools


def find_totals(body: Body, header: Sequence[str], fields: Sequence[Field]) -> Totals:
    measured = sorted({field.column for field in fields if not field.is_label})
    none = np.zeros(len(body), dtype=np.bool_)
    if not measured or len(body) < 2:
        return Totals(none, none)
    labels = read_labels(body, header)
    odd = _odd_cells(body)
    stands_out = odd.any(axis=1)
    has_content = (body.looks[:, measured] != BLANK).any(axis=1)
    called_total = labels.agrees & has_content & (labels.strong | stands_out)
    summed, other = _measures(body, fields)
    if not summed.size:
        return Totals(none, called_total)
    groups = _label_columns(body, measured)
    marked = labels.worded | stands_out
    found, confirmed = _marked_totals(body, summed, labels, odd, groups, marked)
    certain = found & labels.agrees
    suspected = (found | called_total) & ~certain
    rest = ~found & ~called_total & ~confirmed & ~np.isnan(summed).all(axis=1)
    suspected[rest] |= sums.unmarked_totals(
        summed[rest], other[rest], [group[rest] for group in groups]
    )
    return Totals(certain, suspected)


def _marked_totals(
    body: Body,
    values: Floats,
    labels: TotalLabels,
    odd: Bools,
    groups: Sequence[Ints],
    marked: Bools,
) -> tuple[Bools, Bools]:
    """The totals among the marked rows, and the rows that a named total shows to be data.

    Rows that are marked in the same way stand or fall together.
    """
    found = np.zeros_like(marked)
    confirmed = np.zeros_like(marked)
    if not marked.any():
        return found, confirmed
    named = labels.strong & labels.agrees
    kind = _kinds(labels, odd, marked)
    hard = body.after_gap | labels.agrees | np.r_[True, labels.agrees[:-1]]
    natural = hard | marked | np.r_[False, marked[:-1]]
    for group in groups:
        if 2 * np.count_nonzero(np.diff(group)) < len(group):
            natural |= np.r_[True, np.diff(group) != 0]
    for _ in range(_LEVELS):
        data = ~named & ~found
        blocks = sums.Blocks(values, data)
        is_total = named & blocks.any_run(named) | blocks.group(labels.worded, groups)
        confirmed |= blocks.covered(named, hard)
        unnamed = marked & ~named & ~found & ~confirmed & (np.nan_to_num(values).max(axis=1) > 1)
        batches = unnamed & ((values > 0).sum(axis=1) > 1) & (np.nan_to_num(values).min(axis=1) > 1)
        is_sum = blocks.natural_run(unnamed, natural) | blocks.group(batches, groups)
        is_sum |= blocks.group(unnamed, ()) | (is_total & unnamed) | found
        most = 2 * np.bincount(kind, is_sum & marked) > np.bincount(kind, marked)
        more = (is_total & named | is_sum & most[kind]) & ~found
        if not more.any():
            break
        found |= more
    return found, confirmed


def _kinds(labels: TotalLabels, odd: Bools, marked: Bools) -> Ints:
    """The same number for rows that have the same telling label and the same odd cells."""
    kind = np.zeros(len(marked), dtype=np.int64)
    ways = np.c_[np.packbits(odd[marked], axis=1), labels.label[marked]]
    kind[marked] = np.unique(ways, axis=0, return_inverse=True)[1].ravel()
    return kind


def _odd_cells(body: Body) -> Bools:
    """Cells unlike most of their column: a blank among labels, or a word among numbers."""
    looks = body.looks
    counts = np.array([(looks == each).sum(axis=0) for each in range(3)])
    usual = counts.argmax(axis=0)
    regular = (usual != BLANK) & (2 * counts.max(axis=0) > len(body))
    return np.asarray((looks != usual) & regular)


def _measures(body: Body, fields: Sequence[Field]) -> tuple[Floats, Floats]:
    """The columns that a total adds up, and the other numbers of a pool.

    Where a row is a batch, the size is that of each pool, and only the pools add up.
    """
    batch = any(field.option in ("positives", "freq") for field in fields)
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
