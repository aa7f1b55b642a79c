"""How much the clusters of each level vary."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers
from coarsefit.views.view import Column, Grid, label_columns


def fit_blocks(table: ResultTable) -> list[Grid | str]:
    """What follows the rates of a fit with clusters."""
    if "levels" not in table.columns:
        return []
    levels = table.columns["levels"]
    labels = label_columns(table, map(len, levels))
    return [levels_grid(labels, [asdict(each) for own in levels for each in own], table.settings)]


def levels_grid(
    labels: Sequence[Column], records: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]
) -> Grid:
    def figures(name: str) -> list[str]:
        return [numbers.figure(record[name], 3) for record in records]

    columns = [
        *labels,
        Column("level", [record["column"] for record in records], False),
        Column("clusters", [numbers.count(record["clusters"]) for record in records]),
        Column("assumed icc" if "icc" in settings else "icc", figures("icc")),
    ]
    if any(record["icc_high"] is not None for record in records):
        ends = zip(figures("icc_low"), figures("icc_high"), strict=True)
        cells = [high if high == numbers.NONE else f"{low} to {high}" for low, high in ends]
        columns.append(Column(numbers.level_name({"level": settings["level"]}), cells))
    if any(record["sd"] is not None for record in records):
        columns.append(Column("sd", figures("sd")))
    return Grid(columns, f"Correlation within clusters (icc), in the {settings['form']} form")
