"""Comparisons between groups."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.fit import Records, count_columns, figure_column
from coarsefit.views.included import column_name
from coarsefit.views.view import Column, Grid, View, label_columns


def view(table: ResultTable) -> View:
    settings, records = table.settings, table.records()
    between = settings["between"]
    interval = numbers.level_name(settings)
    quantity = quantities.quantity(table)
    pairs = [asdict(pair) for record in records for pair in record["pairs"]]
    words, pair_words = ([notes.words_of(each) for each in rows] for rows in (records, pairs))
    test = [
        figure_column(records, "statistic"),
        *count_columns(records, "df"),
        Column("p-value", [numbers.p_value(r["p_value"]) for r in records]),
    ]
    blocks: list[Grid | str] = [
        Grid(
            [*label_columns(table), *test, *notes.note_column(words)],
            f"Likelihood-ratio test that all the {quantity}s are equal",
        )
    ]
    if pairs:
        columns = [
            *label_columns(table, (len(record["pairs"]) for record in records)),
            Column(between, [pair["label"] or "(blank)" for pair in pairs], False),
            _rate_column(pairs, quantities.axis_name(table), "rate", settings),
            Column(
                "against" if settings["pairs"] == "all" else "baseline",
                [pair["baseline"] for pair in pairs],
                False,
            ),
            _rate_column(pairs, f"its {quantity}", "baseline_rate", settings),
        ]
        for contrast in ("difference", "ratio"):
            columns += _contrast_columns(pairs, contrast, interval, settings)
        columns.append(Column("p-value", [numbers.p_value(pair["p_value"]) for pair in pairs]))
        explanation = (
            f"The difference is the first {quantity} minus the second, and the ratio is the first "
            f"over the second. {_limits(settings['interval'])}"
        )
        if any(len(record["pairs"]) > 1 for record in records):
            columns.append(Column("Holm", [numbers.p_value(pair["p_holm"]) for pair in pairs]))
            explanation += " Holm's p-value allows for the number of pairs; the limits do not."
        blocks += [Grid([*columns, *notes.note_column(pair_words)]), explanation]
    subject = (
        f"Population rates, the means over {settings['cluster']} in the {settings['form']} form,"
        if "cluster" in settings
        else quantities.scaled(table, f"{quantity.capitalize()}s")
    )
    title = f"{subject} compared between {column_name(between)}{quantities.by_groups(table)}"
    legend = notes.legend([*words, *pair_words])
    if "at-limit" in legend:
        legend["at-limit"] = (
            f"A group's results were as high as this test can show, so its {quantity} has only a "
            "lower limit, which fit gives. Dilute further, or test smaller pools."
        )
    if "saturated-clusters" in legend:
        legend["saturated-clusters"] = (
            "Some clusters were too high to measure, so their group's mean may be far from its "
            "estimate. Rely on the lower limit that fit gives, and not on this comparison."
        )
    return View(title, blocks, legend, _answer(table), [notes.reading(table)])


def _at_top(pair: Mapping[str, Any], key: str, settings: Mapping[str, Any]) -> bool:
    return "at-limit" in pair["notes"] and pair[key] in (settings["per"], math.inf)


def _rate_column(pairs: Records, name: str, key: str, settings: Mapping[str, Any]) -> Column:
    cells = [
        numbers.TOO_HIGH if _at_top(pair, key, settings) else numbers.figure(pair[key])
        for pair in pairs
    ]
    return Column(name, cells)


def _contrast_columns(
    pairs: Records, name: str, interval: str, settings: Mapping[str, Any]
) -> list[Column]:
    """Where a rate is at the top of its range, the estimate gives way to its one useful limit."""
    estimates = []
    intervals = []
    for pair in pairs:
        shown, limits = numbers.estimate(*pair[name].values())
        low, _, high = limits.partition(" to ")
        first, second = (_at_top(pair, key, settings) for key in ("rate", "baseline_rate"))
        if first or second:
            bound = f"at least {low}" if first else f"at most {high}"
            shown = bound if high and first != second else numbers.NONE
        estimates.append(shown)
        intervals.append(limits)
    return [Column(name, estimates), Column(f"{interval} of {name}", intervals)]


def _answer(table: ResultTable) -> str:
    chance = 1 - table.settings["level"]
    p_values = [p for p in table.values("p_value") if p is not None]
    if not p_values:
        return ""
    differ = f"the {quantities.quantity(table)}s differ"
    if len(table) > 1:
        return (
            f"There is evidence that {differ} in {sum(p < chance for p in p_values):,} of "
            f"{len(p_values):,} comparisons, each judged alone by a p-value below "
            f"{numbers.short(chance)}."
        )
    verdict = "There is evidence" if p_values[0] < chance else "The data do not show"
    test = f"{verdict} that {differ} (p-value {numbers.p_value(p_values[0])})."
    pairs = [asdict(pair) for pair in table.columns["pairs"][0] if pair.p_value is not None]
    if not pairs or (len(pairs) > 1 and p_values[0] >= chance):
        return test
    clearest = min(pairs, key=lambda pair: pair["p_value"])
    opening = "The" if len(pairs) == 1 else "In the pair that differs most clearly, the"
    return f"{test} {opening} {_pair_in_words(clearest, table)}."


def _pair_in_words(pair: Mapping[str, Any], table: ResultTable) -> str:
    settings = table.settings
    first, second = (
        numbers.TOO_HIGH
        if _at_top(pair, key, settings)
        else quantities.scaled(table, numbers.figure(pair[key], 3))
        for key in ("rate", "baseline_rate")
    )
    words = (
        f"{quantities.quantity(table)} is {first} for {pair['label'] or '(blank)'} and {second} "
        f"for {pair['baseline'] or '(blank)'}"
    )
    if "at-limit" in pair["notes"] or not (pair["rate"] and pair["baseline_rate"]):
        return words
    value, low, high = pair["ratio"].values()
    ratio, limits = numbers.estimate(value, low, high, digits=3)
    interval = "" if limits == numbers.NONE else f" ({numbers.level_name(settings)} {limits})"
    return f"{words}, a ratio of {ratio}{interval}"


def _limits(interval: str) -> str:
    if interval == "lr":
        return "Both have likelihood-ratio limits."
    return f"Limits are {notes.INTERVALS[interval]} for the one and likelihood-ratio for the other."
