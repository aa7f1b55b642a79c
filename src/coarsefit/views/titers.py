"""A table of titers."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities, threshold
from coarsefit.views.fit import count_columns, title
from coarsefit.views.levels import fit_blocks
from coarsefit.views.methods import estimation
from coarsefit.views.view import Column, Grid, View, label_columns

ENDS = {"": "rate", "_low": "low", "_high": "high"}  # The field behind each titer.


def in_titers(table: ResultTable) -> ResultTable:
    """With any titers in the place of the rates, so that plots and sentences speak of those."""
    if "tcid50" not in table.columns:
        return table
    titers = {name: table.columns[f"tcid50{end}"] for end, name in ENDS.items()}
    settings = {**table.settings, "quantity": "titer in TCID50"}
    return replace(table, settings=settings, columns={**table.columns, **titers})


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    titers = [_titer(record) for record in records]
    logs = [_log_titer(record) for record in records]
    level = numbers.level_name(settings)
    words = [notes.words_of(record) for record in records]
    columns = [
        *label_columns(table),
        *count_columns(records, "clusters", "pools", "positives"),
        Column(quantities.scaled(table, "TCID50"), [shown for shown, _ in titers]),
        Column(level, [limits for _, limits in titers]),
        Column("log10", [shown for shown, _ in logs]),
        Column(f"log10 ({level})", [limits for _, limits in logs]),
    ]
    blocks = []
    if "threshold" in settings:
        columns += threshold.columns(records, settings) if table.groups.keys else []
        blocks.append(threshold.sentence(table))
        blocks.append("The threshold and its bound are in TCID50.")
    grid = Grid([*columns, *notes.note_column(words)])
    return View(
        title(in_titers(table)),
        [grid, *blocks, *fit_blocks(table)],
        notes.legend(words),
        method=estimation(table),
    )


def _titer(record: Mapping[str, Any]) -> tuple[str, str]:
    value, low, high = (record[f"tcid50{end}"] for end in ENDS)
    shown, limits = numbers.estimate(value, low, high)
    return f"at least {limits.partition(' to ')[0]}" if value == math.inf else shown, limits


def _log_titer(record: Mapping[str, Any]) -> tuple[str, str]:
    """With no positive well or no negative one, the result is the one finite limit."""
    logs = [record[f"log10_tcid50{end}"] for end in ENDS]
    value, low, high = (
        f"{log:.2f}" if log is not None and math.isfinite(log) else numbers.figure(log)
        for log in logs
    )
    shown = {math.inf: f"at least {low}", -math.inf: f"at most {high}"}.get(logs[0], value)
    return shown, numbers.NONE if None in logs[1:] else f"{low} to {high}"
