"""What coarsening removed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.fit import count_columns, estimate_columns
from coarsefit.views.view import Column, Grid, View, label_columns

_NAIVE = {
    "positives_per_pool": "positive {pools} / {pools}",
    "positives_per_trial": "positive {pools} / {trials}",
}


_ALL_LISTED_UP_TO = 8


def view(table: ResultTable, brief: bool = False) -> View:
    """A `brief` view of many groups only sums them up."""
    method = [notes.reading(table)]
    if brief and len(table) > _ALL_LISTED_UP_TO:
        return View(title(table), [], answer=_kept_by_many(table))
    records = table.records()
    words = [
        [*notes.words_of(r["before"] or {}), *notes.words_of(r["after"]), *r["notes"]]
        for r in records
    ]
    if table.groups.keys:
        answer = _kept_by_many(table)
        blocks = _many(table, records, words)
    else:
        answer = _kept(table, records[0])
        blocks = _one(table, records[0])
    if records and records[0]["merged"]:
        merges = [
            f"{', '.join(olds[:8])}{', ...' if len(olds) > 8 else ''} into {new}"
            for new, olds in records[0]["merged"].items()
        ]
        blocks.append(f"Merged: {'; '.join(merges[:8])}.")
    return View(title(table), blocks, notes.legend(words), answer, method)


def readings(table: ResultTable) -> tuple[str, str]:
    """The finer way to record a result, and the coarser."""
    settings = table.settings
    if settings["to"]:
        return notes.rule_words(settings["rule"]), notes.rule_words(settings["to"])
    return notes.rule_words("count"), notes.rule_words(settings["rule"])


def title(table: ResultTable) -> str:
    fine, coarse = readings(table)
    return f"What is lost by reading each {table.nouns.pool} as {coarse}, and not as {fine}"


def _kept_by_many(table: ResultTable) -> str:
    kept = table.columns["information_kept"]
    # With no positive at all, nothing was there to be lost.
    kept = kept[~np.isnan(kept) & (table.columns["after"].columns["rate"] > 0)]
    if not len(kept):
        return "No group has an estimate above 0 at which to judge the loss."
    if len(kept) == 1:
        return f"{numbers.percent(kept[0])} of the information is kept where the rate is above 0."
    least, middle, most = (numbers.percent(each) for each in np.quantile(kept, [0, 0.5, 1]))
    return (
        f"In the {len(kept):,} groups with an estimate above 0, from {least} to {most} of the "
        f"information is kept, with a median of {middle}."
    )


def _one(table: ResultTable, record: Mapping[str, Any]) -> list[Grid | str]:
    settings = table.settings
    pairs = zip(readings(table), (record["before"], record["after"]), strict=True)
    fits = [(name, fit) for name, fit in pairs if fit]
    rates = estimate_columns(
        [fit for _, fit in fits],
        numbers.rate_name(settings, "most likely rate"),
        numbers.level_name(settings),
    )
    words = notes.note_column(notes.words_of(fit) for _, fit in fits)
    naive = record["naive"]
    seen = record["frequencies"]
    return [
        Grid([Column("read as", [name for name, _ in fits], False), *rates, *words]),
        Grid(
            [
                Column(
                    "naive answer",
                    [_NAIVE[name].format(**table.nouns._asdict()) for name in naive],
                    False,
                ),
                Column(
                    numbers.rate_name(settings, "naive rate"),
                    [numbers.figure(n.rate) for n in naive.values()],
                ),
                Column(
                    "makes the data",
                    [_less_likely(n, record["after"]["loglik"]) for n in naive.values()],
                    False,
                ),
            ]
        ),
        Grid(
            [
                Column("result", [str(row.report) for row in seen], False),
                Column("observed", [numbers.count(row.observed) for row in seen]),
                Column("fitted", [numbers.figure(row.fitted, 3) for row in seen]),
            ]
        ),
    ]


def _kept(table: ResultTable, record: Mapping[str, Any]) -> str:
    kept = record["information_kept"]
    pools = record["pools"]
    lost = "" if record["identified"] else " The coarse results cannot single out one rate."
    if kept is None:
        return "The share of information kept is undefined here." + lost
    if record["pools_needed"] == float("inf"):
        return (
            "At this rate no information is kept, so no number of pools would make up for "
            f"it.{lost}"
        )
    return (
        f"{numbers.percent(kept)} of the information is kept: it takes {record['pools_needed']:,} "
        f"such {table.nouns.pools} to be as precise as {pools:,} read as {readings(table)[0]}."
        f"{lost}"
    )


def _less_likely(naive: Any, best: float | None) -> str:
    if naive.loglik is None or best is None:
        return numbers.NONE
    if naive.loglik == -float("inf"):
        return "impossible"
    return (
        "as likely"
        if best - naive.loglik < 5e-3
        else f"{numbers.from_log(best - naive.loglik, 3)} times less likely"
    )


def _many(
    table: ResultTable, records: list[dict[str, Any]], words: list[list[str]]
) -> list[Grid | str]:
    # A report's own rates may be by another estimator, so these have a heading of their own.
    rate = numbers.rate_name(table.settings, "most likely rate")
    columns = [*label_columns(table), *count_columns(records, "pools")]
    for name in ("before", "after") if table.settings["to"] else ("after",):
        heading = f"{rate}, {name}" if table.settings["to"] else rate
        columns.append(estimate_columns([record[name] for record in records], heading, "")[0])
    columns.append(
        Column("information kept", [numbers.percent(r["information_kept"]) for r in records])
    )
    columns += count_columns(records, "pools_needed")
    columns.append(
        Column(
            numbers.rate_name(table.settings, "positives / trials"),
            [numbers.figure(r["naive"]["positives_per_trial"].rate) for r in records],
        )
    )
    return [
        Grid([*columns, *notes.note_column(words)]),
        "Pools needed is how many pools, read coarsely, are as precise as these would be if read "
        "finely.",
    ]
