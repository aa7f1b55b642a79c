"""A table of fitted rates."""

from collections.abc import Mapping, Sequence
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities, threshold
from coarsefit.views.levels import fit_blocks
from coarsefit.views.methods import estimation
from coarsefit.views.view import Column, Grid, View, label_columns

Records = Sequence[Mapping[str, Any]]


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    columns = [
        *label_columns(table),
        *count_columns(records, "clusters", "pools", "positives", "trials"),
        *estimate_columns(
            records,
            quantities.axis_name(table),
            numbers.level_name(settings),
        ),
    ]
    verdict = ""
    if "threshold" in settings:
        columns += threshold.columns(records, settings) if table.groups.keys else []
        verdict = threshold.sentence(table)
    rare = 0 < max((r["rate"] or 0 for r in records), default=0) < 0.1
    if "one_in" in table.columns and (
        settings.get("like") == "elda" or (rare and settings["per"] == 1)
    ):
        columns += _one_in_columns(records)
    figures = [("adjusted", "bias-adjusted", 4), ("rarity", "rarity", 3)]
    figures += [] if "icc" in settings else [("icc_at_high", "icc at upper limit", 3)]
    figures += [("design_effect", "design effect", 3)]
    for name, heading, digits in figures:
        if any(record.get(name) is not None for record in records):
            columns.append(figure_column(records, heading, name, digits))
    words = [notes.words_of(record) for record in records]
    grid = Grid([*columns, *notes.note_column(words)])
    blocks = [grid, *fit_blocks(table)]
    return View(title(table), blocks, notes.legend(words), verdict, estimation(table))


def title(table: ResultTable) -> str:
    sites = table.settings.get("cluster")
    mean = f", as the population's mean over {sites}" if sites else ""
    return quantities.heading(table) + mean + quantities.by_groups(table)


def count_columns(records: Records, *names: str) -> list[Column]:
    """Those of the named counts that any record has."""
    return [
        Column(name.replace("_", " "), [numbers.count(record[name]) for record in records])
        for name in names
        if any(record.get(name) is not None for record in records)
    ]


def estimate_columns(
    records: Records, name: str, interval: str, key: str = "rate", prefix: str = ""
) -> list[Column]:
    """Estimates and their limits. One at the top of the range gives way to its lower limit."""
    estimates = []
    intervals = []
    for record in records:
        value, low, high = (record[prefix + field] for field in (key, "low", "high"))
        shown, limits = numbers.estimate(value, low, high)
        if key == "rate" and _at_top(record, prefix):
            shown = numbers.at_least(limits.partition(" to ")[0])
        estimates.append(shown)
        intervals.append(limits)
    return [Column(name, estimates), Column(interval, intervals)]


def _at_top(record: Mapping[str, Any], prefix: str = "") -> bool:
    rate, low, high = (record[prefix + field] for field in ("rate", "low", "high"))
    if low and "saturated-clusters" in record.get("notes", ()):
        return True
    return record.get(prefix + "status") == "at-limit" and rate is not None and rate == high


def _one_in_columns(records: Records) -> list[Column]:
    estimates = []
    intervals = []
    for record in records:
        shown, limits = numbers.estimate(*(record[f"one_in{end}"] for end in ("", "_low", "_high")))
        estimates.append(f"at most {limits.partition(' to ')[2]}" if _at_top(record) else shown)
        intervals.append(limits)
    return [Column("1 in", estimates), Column("1 in (interval)", intervals)]


def figure_column(records: Records, name: str, key: str | None = None, digits: int = 4) -> Column:
    return Column(name, [numbers.figure(record[key or name], digits) for record in records])
