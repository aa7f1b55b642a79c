"""A table of fitted rates."""

from collections.abc import Mapping, Sequence
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.view import Column, Grid, View, label_columns

Records = Sequence[Mapping[str, Any]]


def view(table: ResultTable) -> View:
    settings, records = table.settings, table.records()
    columns = [
        *label_columns(table),
        *count_columns(records, "clusters", "pools", "positives", "trials"),
    ]
    columns += estimate_columns(records, numbers.rate_name(settings), numbers.level_name(settings))
    rare = 0 < max((r["rate"] or 0 for r in records), default=0) < 0.1
    if "one_in" in table.columns and (
        settings.get("like") == "elda" or (rare and settings["per"] == 1)
    ):
        ends = [numbers.estimate(r["one_in"], r["one_in_low"], r["one_in_high"]) for r in records]
        columns += [
            Column("1 in", [e[0] for e in ends]),
            Column("1 in (interval)", [e[1] for e in ends]),
        ]
    for name, heading in (
        ("adjusted", "bias-adjusted"),
        ("rarity", "rarity"),
        ("icc", "icc"),
        ("design_effect", "design effect"),
    ):
        if any(record.get(name) is not None for record in records):
            columns.append(
                Column(
                    heading,
                    [numbers.figure(r[name], 4 if name == "adjusted" else 3) for r in records],
                )
            )
    words = [notes.words_of(record) for record in records]
    return View(title(settings), [Grid([*columns, *notes.note_column(words)])], notes.legend(words))


def title(settings: Mapping[str, Any]) -> str:
    subject = (
        f"Population rate, the mean over {settings['cluster']},"
        if "cluster" in settings
        else "Rate"
    )
    return (
        f"{subject} by {notes.ESTIMATORS[settings['estimator']]}, with "
        f"{notes.INTERVALS[settings['interval']]} limits. Rule: {notes.rule_name(settings)}."
    )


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
    cells = [
        numbers.estimate(r[prefix + key], r[prefix + "low"], r[prefix + "high"]) for r in records
    ]
    return [
        Column(name, [cell[0] for cell in cells]),
        Column(interval, [cell[1] for cell in cells]),
    ]


def figure_column(records: Records, name: str, key: str | None = None, digits: int = 4) -> Column:
    return Column(name, [numbers.figure(record[key or name], digits) for record in records])
