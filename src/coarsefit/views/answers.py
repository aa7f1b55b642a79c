"""The answer that a table of estimates gives, in a few sentences."""

import re
from collections.abc import Iterator

import numpy as np

from coarsefit.arrays import Bools
from coarsefit.model.groups import OVERALL
from coarsefit.tables.periods import finest_time, is_time
from coarsefit.tables.regrouping import overall_rows
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.included import column_name, joined
from coarsefit.views.quantities import has_amounts, quantity, scaled

_MOST_NAMED = 6
_WHOLE = "the whole"
# What a note says of a group, and what follows for the whole.
_GAPS = {
    "no-catch": (
        "No catch is recorded{}, which counts as an index of 0.",
        " If records are missing, the overall index may be too low.",
    ),
    "untested-species": (
        "There is no index{}, since a species was caught but has no test result.",
        " The overall index gives that catch the rate found elsewhere.",
    ),
    "no-trap-nights": (
        "There is no index{}, since no trap-nights are known.",
        " The overall index takes its abundance from the other groups.",
    ),
}


def answer(table: ResultTable) -> str:
    """Over time it speaks of the latest period, and otherwise of the whole or the highest."""
    if not len(table):
        return ""
    known = ~np.isnan(table.columns[table.estimate])
    is_whole = overall_rows(table.groups, table.options)
    time = _time_axis(table)
    current = np.ones_like(known)
    when = ""
    if time and (now := _latest(table, known)).any():
        current = now
        preposition = "On" if table.groups.keys[time].dated == "day" else "In"
        when = f"{preposition} {_name(table, int(now.argmax()), times=True)}, "
    rows = np.flatnonzero(current & known)
    wholes = np.flatnonzero(current & known & is_whole)
    sentences = []
    if len(table) == 1 or len(rows) == 1 or len(wholes) == 1:
        row = int(wholes[0] if len(wholes) == 1 else rows[0] if len(rows) else 0)
        sentences.append(_one(table, row, when, bool(time)))
    elif not has_amounts(table):
        sentences.append(when + _counts(table, current & ~is_whole) + ".")
    if len(parts := np.flatnonzero(current & known & ~is_whole)) > 1:
        sentences.append(_highest(table, parts, bool(time)))
    if "action_level" in table.settings and len(rows):
        sentences.append(_action(table, rows, bool(time)))
    sentences += _gaps(table, current & ~is_whole, bool(time), bool(len(wholes)))
    if not current.all() and "earlier" not in table.settings:
        sentences.append(_whole_period(table, known, is_whole))
    sentences.append(_warning(table))
    return " ".join(each[0].upper() + each[1:] for each in sentences if each)


def _gaps(table: ResultTable, shown: Bools, timed: bool, has_whole: bool) -> Iterator[str]:
    """Groups that lack data, which could otherwise pass for groups with little infection."""
    for note, (fact, effect) in _GAPS.items():
        rows = [
            row for row in np.flatnonzero(shown).tolist() if note in table.columns["notes"][row]
        ]
        if len(rows) > _MOST_NAMED:
            yield fact.format(f" for {len(rows):,} groups") + effect * has_whole
        elif rows:
            names = _listing(table, rows, False if timed else None)
            yield fact.format(names and f" for {names}") + effect * has_whole


def _warning(table: ResultTable) -> str:
    warned = {words for words in set(table.columns["notes"]) if set(words) & set(notes.WARNINGS)}
    rows = [row for row, words in enumerate(table.columns["notes"]) if words in warned]
    if not rows or len(table) == 1:
        return "Read the warning below before you use this." if rows else ""
    which = f"{len(rows):,} groups" if len(rows) > _MOST_NAMED else _listing(table, rows, None)
    return f"Read the warning below, which concerns {which}."


def _listing(table: ResultTable, rows: list[int], times: bool | None) -> str:
    return joined([_name(table, row, times) for row in rows])


def _whole_period(table: ResultTable, known: Bools, is_whole: Bools) -> str:
    rows = np.flatnonzero(known & ~is_whole)
    peak = _highest(table, rows, timed=False, always=True) if len(rows) > 1 else ""
    if has_amounts(table):
        return peak
    return f"Over the whole period, {_counts(table, ~is_whole)}. {peak}".strip()


def _time_axis(table: ResultTable) -> str | None:
    """Where the periods are added up, the whole is the answer and not the latest of them."""
    name = finest_time(table.groups)
    return None if name is None or table.groups.keys[name].labels[-1] == OVERALL else name


def _latest(table: ResultTable, known: Bools) -> Bools:
    """The rows of the last week with any pools or any estimate, in the last such year."""
    finest = finest_time(table.groups)
    times = [name for name, key in table.groups.keys.items() if is_time(name, key)]
    has_data = known | (table.columns["pools"] > 0)
    chosen = np.ones_like(known)
    for name in sorted(times, key=lambda name: name == finest):
        key = table.groups.keys[name]
        chosen &= key.index == key.index[chosen & has_data & ~key.blank()].max(initial=-1)
    return chosen


def _name(table: ResultTable, row: int, times: bool | None) -> str:
    """A row by its labels of time, by its other labels, or for None by all of them."""
    words = []
    for name, label in table.groups.labels(row).items():
        key = table.groups.keys[name]
        if times is None or is_time(name, key) == times:
            if label == OVERALL and table.options.get("overall"):
                words.append(_WHOLE)
            else:
                needs_name = key.ordered and (not key.dated or "week" in key.dated)
                needs_name = needs_name and not label.isalpha()
                label = label[1:] if re.fullmatch(r"W\d\d", label) else label
                words.append(f"{column_name(name)} {label}" if needs_name else label or "(blank)")
    return ", ".join(words)


def _value(table: ResultTable, row: int) -> str:
    value, low, high = (
        None if np.isnan(number := float(table.columns[name][row])) else number
        for name in (table.estimate, "low", "high")
    )
    is_saturated = "all-positive-species" in table.columns["notes"][row]
    every = "every" if table.settings.get("sensitivity", 1) == 1 else "nearly every"
    cause = f"{every} {table.nouns.pool} of a species was positive"
    if table.at_top()[row]:
        return (
            numbers.at_least(scaled(table, numbers.figure(low, 3))) + f" ({cause})" * is_saturated
        )
    shown, limits = numbers.estimate(value, low, high, digits=3)
    lower, _, upper = limits.partition(" to ")
    if upper and is_saturated:
        return (
            f"at least {scaled(table, lower)} (the estimate is {shown}, but {cause}, so it may "
            "be far higher)"
        )
    limits = {"lower": lower, "upper": upper or lower}.get(table.settings.get("side", ""), limits)
    interval = "" if limits == numbers.NONE else f" ({numbers.level_name(table.settings)} {limits})"
    return scaled(table, shown) + interval


def _counts(table: ResultTable, rows: Bools) -> str:
    pools, positives = (table.columns[name][rows] for name in ("pools", "positives"))
    total = np.nansum(pools)
    noun = table.nouns.pool if total == 1 else table.nouns.pools
    if np.isnan(positives[pools > 0]).any():
        return f"{total:,.0f} {noun} {'was' if total == 1 else 'were'} tested"
    found = np.nansum(positives)
    if total == 0:
        return f"no {table.nouns.pool} was tested"
    if total == 1:
        return f"the only {noun} tested was {'positive' if found else 'negative'}"
    return f"{found:,.0f} of {total:,.0f} {noun} {'was' if found == 1 else 'were'} positive"


def _one(table: ResultTable, row: int, when: str, timed: bool) -> str:
    counts = _counts(table, np.arange(len(table)) == row)
    if np.isnan(table.columns[table.estimate][row]):
        if _GAPS.keys() & set(table.columns["notes"][row]):
            return f"{counts}."
        return f"{counts}, which gives no estimate of the {quantity(table)}."
    name = _name(table, row, False if timed else None)
    subject = f"the {quantity(table)}{name and f' for {name}'}"
    subject = f"the overall {quantity(table)}" if name == _WHOLE else subject
    earlier = ""
    if "earlier_mean" in table.columns and table.columns["earlier_seasons"][row]:
        mean, least, most = (
            numbers.figure(table.columns[f"earlier_{each}"][row], 3)
            for each in ("mean", "min", "max")
        )
        earlier = f" The mean of earlier seasons was {mean}, with a range of {least} to {most}."
    verb = "was" if when else "is"
    return f"{when}{subject} {verb} {_value(table, row)}; {counts}.{earlier}"


def _highest(table: ResultTable, rows: np.ndarray, timed: bool, always: bool = False) -> str:
    """A high estimate may rest on one small pool, so a high lower limit counts for more."""
    estimates = table.columns[table.estimate][rows]
    top = int(estimates.argmax())
    if estimates[top] == 0 or (has_amounts(table) and not timed and not always):
        return ""
    lows = np.nan_to_num(table.columns["low"][rows])
    opening = "The peak is" if always else "The highest estimate is"
    if lows[top] < lows.max() and (len(rows) > _MOST_NAMED or table.at_top()[rows[top]]):
        top = int(lows.argmax())
        opening = f"The firmest evidence of a high {quantity(table)} is"
    elif (estimates == estimates[top]).sum() > 1:
        return ""
    row = int(rows[top])
    return f"{opening} for {_name(table, row, False if timed else None)}: {_value(table, row)}."


def _action(table: ResultTable, rows: np.ndarray, timed: bool) -> str:
    level = (
        f"the action level of {scaled(table, numbers.short(table.settings['action_level'], 10))}"
    )
    reached = [int(row) for row in rows if table.columns["reaches_action_level"][row]]
    if len(rows) == 1:
        return f"The estimate {'reaches' if reached else 'is below'} {level}."
    if not reached:
        return f"No estimate reaches {level}."
    if len(reached) > _MOST_NAMED:
        return f"{len(reached):,} of {len(rows):,} estimates reach {level}."
    return f"{level} is reached for {_listing(table, reached, False if timed else None)}."
