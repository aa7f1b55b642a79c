"""A table of estimates with one group across its top."""

import math
from dataclasses import replace

import numpy as np

from coarsefit.tables.across import pivot, remarks_by_line
from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers, quantities
from coarsefit.views.view import Column, Grid, View, label_columns

# These are plain from the cell, or concern only the limits, which this table does not show.
_QUIET = ("ok", "at-zero", "no-data", "lr-used", "score-used", "catch-taken-as-known")


def widened(view: View, table: ResultTable) -> View:
    spread = pivot(table)
    at_top = table.at_top()
    values = np.where(at_top, table.columns["low"], table.columns[table.estimate])
    decimals = _decimals(values)
    reaches = table.columns.get("reaches_action_level", [False] * len(table))
    cells = [
        "* " * bool(marked) + "at least " * top + numbers.figure(value, 1, decimals)
        for value, top, marked in zip(values.tolist(), at_top.tolist(), reaches, strict=True)
    ]
    key = [f"Each cell is the {quantities.axis_name(table)}"]
    if "earlier_mean" in table.columns:
        means = [numbers.figure(mean, 1, decimals) for mean in table.values("earlier_mean")]
        cells = [f"{cell} ({mean})" for cell, mean in zip(cells, means, strict=True)]
        key[0] += ", with the mean of the earlier seasons in brackets"
    if any(reaches):
        key.append("A star marks one that reaches the action level")
    if (spread.rows < 0).any() or np.isnan(values).any():
        key.append("A dash means that there is no estimate")
    cells.append(numbers.NONE)  # For row -1.
    columns = label_columns(replace(table, groups=spread.groups))
    columns += [
        Column(label, [cells[row] for row in rows])
        for label, rows in zip(spread.labels, spread.rows.T.tolist(), strict=True)
    ]
    remarks = ["; ".join(line) for line in remarks_by_line(table, spread, _QUIET)]
    columns += [Column("notes", remarks, False)] if any(remarks) else []
    legend = {word: text for word, text in view.legend.items() if word not in _QUIET}
    sentences = [block for block in view.blocks if isinstance(block, str)]
    return replace(view, blocks=[Grid(columns), ". ".join(key) + ".", *sentences], legend=legend)


def _decimals(values: np.ndarray) -> int:
    """The same for every cell, so that the eye can compare them."""
    usual = values[np.isfinite(values) & (values > 0)]
    return max(1 - math.floor(math.log10(np.quantile(usual, 0.25))), 0) if len(usual) else 0
