"""`--across`: a column for each value of one group, as in a table of weeks by zones."""

from typing import NamedTuple

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Ints
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Groups
from coarsefit.tables.results import ResultTable


class Pivot(NamedTuple):
    groups: Groups  # One for each line.
    labels: list[str]  # One for each column.
    rows: Ints  # The long table's row for each line and column, or -1.


def pivot(table: ResultTable) -> Pivot:
    name = table.settings["across"]
    key = table.groups.keys[name]
    groups, line = table.groups.without(name)
    used, column = np.unique(key.index, return_inverse=True)
    if len(used) > limits.ACROSS_COLUMNS or len(used) * groups.count > limits.GROUPS:
        raise InputError(
            f"{quoted(name)} would make a table of {groups.count:,} rows by {len(used):,} columns, "
            f"past the limit of {limits.ACROSS_COLUMNS} columns or {limits.GROUPS:,} cells. "
            "Use --by.",
            option="across",
        )
    rows = np.full((groups.count, len(used)), -1)
    rows[line, column] = np.arange(len(table))
    return Pivot(groups, [key.labels[i] or "(blank)" for i in used], rows)


def remarks_by_line(table: ResultTable, spread: Pivot, quiet: tuple[str, ...]) -> list[list[str]]:
    """Each line's statuses and notes, as `zone: note`, without the `quiet` ones."""
    words = [
        [word for word in (status, *notes) if word not in quiet]
        for status, notes in zip(table.columns["status"], table.columns["notes"], strict=True)
    ]
    return [
        [
            f"{label}: {', '.join(words[row])}"
            for label, row in zip(spread.labels, line, strict=True)
            if row >= 0 and words[row]
        ]
        for line in spread.rows.tolist()
    ]


def wide(table: ResultTable) -> ResultTable:
    """The table as a spreadsheet holds it."""
    spread = pivot(table)
    estimate = "tcid50" if "tcid50" in table.columns else table.estimate
    names = [name for name in (estimate, "earlier_mean") if name in table.columns]
    columns: dict[str, object] = {
        f"{name}_{label}": np.where(rows >= 0, table.columns[name][rows], np.nan)
        for label, rows in zip(spread.labels, spread.rows.T, strict=True)
        for name in names
    }
    columns["notes"] = list(map(tuple, remarks_by_line(table, spread, ("ok",))))
    return ResultTable(table.settings, spread.groups, columns, table.origin, asked=table.asked)
