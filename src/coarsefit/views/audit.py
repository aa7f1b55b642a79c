"""What coarsening removed."""

from collections.abc import Mapping
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.fit import count_columns, estimate_columns
from coarsefit.views.view import Column, Grid, View, label_columns

_NAIVE = {
    "positives_per_pool": "positive pools / pools",
    "positives_per_trial": "positive pools / trials",
}


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    fine, coarse = (
        (notes.rule_name(settings), settings["to"])
        if settings["to"]
        else ("count", notes.rule_name(settings))
    )
    words = [
        [*notes.words_of(r["before"] or {}), *notes.words_of(r["after"]), *r["notes"]]
        for r in records
    ]
    title = f"What the rule {coarse} keeps of the rule {fine}."
    blocks = (
        _many(table, records, words)
        if table.groups.keys
        else _one(records[0], settings, fine, coarse)
    )
    if records and records[0]["merged"]:
        merges = [
            f"{', '.join(olds[:8])}{', ...' if len(olds) > 8 else ''} into {new}"
            for new, olds in records[0]["merged"].items()
        ]
        blocks.append(f"Merged: {'; '.join(merges[:8])}.")
    return View(title, blocks, notes.legend(words))


def _one(
    record: Mapping[str, Any], settings: Mapping[str, Any], fine: str, coarse: str
) -> list[Grid | str]:
    fits = {
        f"before ({fine})": record["before"],
        f"after ({coarse})" if record["before"] else "as recorded": record["after"],
    }
    fits = {name: fit for name, fit in fits.items() if fit}
    rates = estimate_columns(
        list(fits.values()), numbers.rate_name(settings), numbers.level_name(settings)
    )
    words = notes.note_column(map(notes.words_of, fits.values()))
    naive = record["naive"]
    seen = record["frequencies"]
    return [
        Grid([Column("fit", list(fits), False), *rates, *words]),
        _kept(record, fine),
        Grid(
            [
                Column("naive answer", [_NAIVE[name] for name in naive], False),
                Column(
                    numbers.rate_name(settings), [numbers.figure(n.rate) for n in naive.values()]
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
                Column("report", [str(row.report) for row in seen], False),
                Column("observed", [numbers.count(row.observed) for row in seen]),
                Column("fitted", [numbers.figure(row.fitted, 3) for row in seen]),
            ]
        ),
    ]


def _kept(record: Mapping[str, Any], fine: str) -> str:
    kept = record["information_kept"]
    pools = record["pools"]
    lost = "" if record["identified"] else " The coarse reports do not identify the rate."
    if kept is None:
        return "The share of information kept is undefined here." + lost
    if record["pools_needed"] == float("inf"):
        return (
            "At this rate no information is kept, so no number of pools would make up for "
            f"it.{lost}"
        )
    return (
        f"{numbers.percent(kept)} of the information is kept: it takes {record['pools_needed']:,} "
        f"such pools to be as precise as {pools:,} under the rule {fine}.{lost}"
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
    rate = numbers.rate_name(table.settings)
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
        "Pools needed is how many coarse pools are as precise as these would be under the finer "
        "rule.",
    ]
