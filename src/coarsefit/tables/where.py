"""`--where`: which rows to keep. Values are compared as what they are, never in text order."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.model.numbers import exact
from coarsefit.tables import dates, labels
from coarsefit.tables.cells import comparable
from coarsefit.tables.conditions import Condition
from coarsefit.tables.numbers import LOOKS_LIKE_A_NUMBER, read_numbers
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field, Style

_ORDERS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
# Where an order is asked for, even 25-06-24 is taken for a date.
_ANY_DATE = rf"{labels.LOOKS_LIKE_A_DATE}|^\d\d?[-.]\d\d?[-.]\d\d\b"
_CLOCK = r"(?i)\d\d?:\d\d(:\d\d)? ?([ap]\.?m\.?)?"
_ID = r"^0\d"  # 007 is not the number 7.
_PERIODS = {
    "year": (r"\d{4}", "2013"),
    "month": (r"\d{4}-\d\d", "2013-08"),
    "week": (r"\d{4}-W\d\d", "2013-W33"),
    "epiweek": (r"\d{4}-W\d\d", "2013-W33"),
    "day": (r"\d{4}-\d\d-\d\d", "2013-08-15"),
}


def excluded(rows: Rows, tests: Sequence[tuple[Field, Condition]]) -> Bools:
    """The rows that fail. Repeats of `=` on one column are alternatives."""
    kept = np.ones_like(rows.live)
    said = len(rows.remarks)
    alternatives: dict[tuple[int, str], Bools] = {}
    for field, condition in tests:
        if condition.sign == "!=":
            kept &= ~_equal(rows, field, condition)
        elif condition.sign == "=":
            column = field.column, field.part
            alternatives[column] = alternatives.get(column, False) | _equal(rows, field, condition)
    for equal in alternatives.values():
        kept &= equal
    for field, condition in tests:
        if condition.sign in _ORDERS:
            gap = _gap(rows.among(kept & rows.live), field, condition)
            kept &= _ORDERS[condition.sign](gap, 0)
    if tests and not (kept & rows.live).any():
        cause = " ".join(rows.remarks[said:]) or "No row meets all the conditions together."
        raise InputError(f"--where leaves no rows at all. {cause}", option="where")
    return ~kept


def _equal(rows: Rows, field: Field, condition: Condition) -> Bools:
    key = rows.key(field, strict=False)
    timed = re.search(labels.LOOKS_LIKE_A_DATE, condition.value) and _mostly(
        rows, field, dates.CLOCK
    )
    if condition.value and (key.dated or timed):
        same = _date_gap(rows, field, condition, strict=False) == 0
    else:
        texts = comparable(pl.Series([*key.labels, condition.value]), rows.keeps_case)
        same = (texts[:-1] == texts[-1]).to_numpy()[key.index] | _same_number(
            rows, field, condition
        )
    if not same.any():
        hint = (
            suggestion(condition.value, key.labels[:10_000]) or f" It has {listed(key.labels, 8)}."
        )
        if "," in condition.value:
            hint = " For several values, repeat --where."
        rows.remarks.append(
            f"No row has {quoted(condition.value)} in {quoted(condition.column)}.{hint}"
        )
    return np.asarray(same)


def _same_number(rows: Rows, field: Field, condition: Condition) -> Bools:
    """0.100 is 0.1. But as ids 1.1 and 1.10 differ, so the reader is told."""
    wanted = exact(condition.value)
    if wanted is None or abs(wanted) > 1e300 or re.match(_ID, condition.value):
        return np.zeros_like(rows.live)
    texts = rows.texts(field)
    numbers = rows.numbers(field, np.zeros_like(rows.live))
    # A float cannot tell long ids apart.
    ids = texts.where(
        texts.distinct.str.contains(rf"{_ID}|\d{{16}}$") & ~texts.distinct.str.contains(r"\.")
    )
    same: Bools = (numbers == float(wanted)) & ~ids
    spellings = texts.distinct[np.unique(texts.index[same & rows.live])].sort()
    if comparable(spellings).n_unique() > 1:
        rows.remarks.append(
            f"In {quoted(condition.column)}, --where took {listed(spellings)} as one number."
        )
    return same


def _gap(rows: Rows, field: Field, condition: Condition) -> Floats:
    """Above 0 where the cell is past the value, below 0 where short of it, and NaN for a blank."""
    if categories := rows.categories(field):
        places = {name.strip(): place for place, name in enumerate(categories)}
        return _placed_gap(rows, field, condition, places.get)
    if field.part or _mostly(rows, field, _ANY_DATE) or re.search(_ANY_DATE, condition.value):
        return _date_gap(rows, field, condition)
    if dates.month_number(condition.value):
        return _placed_gap(rows, field, condition, _month)
    if re.fullmatch(_CLOCK, condition.value):
        return _placed_gap(rows, field, condition, _time_of_day)
    if _mostly(rows, field, LOOKS_LIKE_A_NUMBER) or (
        exact(condition.value) is not None and not _mostly(rows, field, r"^\pL+\.?$")
    ):
        return rows.numbers(field) - _bound(rows, condition)
    if condition.value.isdecimal():
        return _placed_gap(rows, field, condition, _month)
    try:
        return _placed_gap(rows, field, condition, partial(_counted, rows, condition.value))
    except KeyError:
        raise InputError(
            f"In {quoted(condition.column)}, the number in a date like {quoted(condition.value)} "
            "could be a day or a year. Add `--dates dmy` (25-Jun is a day and Jun-24 a month), "
            "`--dates mdy` (both are days) or `--dates ymd` (24-Jun is a month).",
            option="dates",
            column=condition.column,
        ) from None


def _month(text: str) -> int | None:
    return int(text) if text.isdecimal() and 1 <= int(text) <= 12 else dates.month_number(text)


def _time_of_day(text: str) -> str | None:
    return dates.clocks(pl.Series([f" {text}"]))[0] if re.fullmatch(_CLOCK, text) else None


def _counted(rows: Rows, bound: str, text: str) -> tuple[int, ...] | None:
    """The place of a label that counts up as the bound does, such as `week 7` or `25-Jun`."""
    order = rows.options.get("dates")
    if like := dates.month_and_number(bound, order):
        own = dates.month_and_number(text, order)
        return own if own and (own[0] > 12) == (like[0] > 12) else None
    alike = text and labels.numbered([text, bound])
    return tuple(map(int, re.findall(r"\d+", text))) if alike else None


def _placed_gap(
    rows: Rows, field: Field, condition: Condition, place: Callable[[str], Any]
) -> Floats:
    """For labels that have an order of their own. `place` gives None for one that has none."""
    texts, bound = rows.texts(field), place(condition.value)
    advice = "To keep some labels, repeat --where with = for each."
    if bound is None:
        raise InputError(
            f"--where cannot tell what comes before or after {quoted(condition.value)} in "
            f"{quoted(condition.column)}. It orders numbers, dates, months and labels like "
            f"week 7. {advice}",
            option="where",
            column=condition.column,
            value=condition.value,
        )
    places = [place(text) if text else None for text in texts.distinct]
    gap = np.array([np.nan if p is None else (p > bound) - (p < bound) for p in places])[
        texts.index
    ]
    rows.refuse(
        np.isnan(gap) & ~rows.blank(field),
        field,
        lambda row: (
            f"{quoted(texts.of_row(row))} is neither before nor after {quoted(condition.value)}. "
            + advice
        ),
    )
    return np.asarray(gap)


def _date_gap(rows: Rows, field: Field, condition: Condition, strict: bool = True) -> Floats:
    """The time of day counts only if the condition has one."""
    if (number := _number_in_year(field, condition.value)) is not None:
        key = rows.key(field._replace(part=field.part or "month"), strict)
        numbers = np.array([int(label[-2:]) if label else np.nan for label in key.labels])
        return np.asarray(numbers[key.index] - number)
    timed = not field.part and re.search(dates.CLOCK, condition.value)
    field = field._replace(part=field.part or "day")
    key, texts = rows.key(field, strict), rows.texts(field)
    cells = pl.Series(key.labels, dtype=pl.String)[key.index]
    blank = (cells == "").to_numpy()
    bound = _period(rows, field, condition)
    if timed:
        clocks = dates.clocks(rows.local_times(pl.Series([*texts.distinct, condition.value])))
        cells, bound = cells + clocks[texts.index], bound + clocks[-1]
    gap = (cells > bound).to_numpy().astype(np.float64) - (cells < bound).to_numpy()
    return np.where(blank, np.nan, gap)


def _number_in_year(field: Field, value: str) -> int | None:
    """A month or a week that is named without its year, and so is meant of every year."""
    if field.part in ("week", "epiweek"):
        return int(value) if value.isdecimal() and len(value) < 3 else None
    if field.part == "month":
        return _month(value)
    return None if field.part else dates.month_number(value)


def _mostly(rows: Rows, field: Field, pattern: str) -> bool:
    texts = rows.texts(field).distinct
    return bool(2 * texts.str.contains(pattern).sum() > (texts != "").sum())


def _bound(rows: Rows, condition: Condition) -> float:
    read = read_numbers(pl.Series([condition.value]), Style(), rows.options.get("decimal"))
    typed = exact(condition.value) if "decimal" not in rows.options else None
    value = float(typed) if typed is not None and abs(typed) < 1e300 else float(read.values[0])
    if np.isnan(value):
        fault = "ambiguous: write it with no mark for thousands"
        fault = fault if read.ambiguous[0] else "not a number"
        raise InputError(
            f"--where compares the numbers in {quoted(condition.column)} with "
            f"{quoted(condition.value)}, which is {fault}.",
            option="where",
            value=condition.value,
        )
    return value


def _period(rows: Rows, field: Field, condition: Condition) -> str:
    """The condition's value, read as the column's own dates are."""
    value = condition.value.upper()
    form, example = _PERIODS[field.part]
    if field.part != "day" and re.fullmatch(form, value):
        return value
    texts = pl.concat([rows.texts(field).distinct, pl.Series([condition.value])])
    label = rows.date_labels(field, texts)[-1]
    if label is None:
        part = next((p for p, (form, _) in _PERIODS.items() if re.fullmatch(form, value)), "day")
        hint = f" For that period, use the column {rows.name(field)}:{part}." * (part != "day")
        raise InputError(
            f"--where compares {quoted(condition.column)} with {quoted(condition.value)}, but its "
            f"values are dates, to be written like {example}.{hint}",
            option="where",
            value=condition.value,
        )
    return str(label)
