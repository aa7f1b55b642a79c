"""Dates as they stand in cells, and their years, months and weeks."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta

from coarsefit.errors import InputError, quoted

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
CLOCK = r"(?i)[ T,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?$"

_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_FIELDS = re.compile(
    r"(\d{1,4}|[a-z]{3,9})([-/., ]+)(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{1,4})\.?", re.ASCII
)
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of\b)?")
_EXCEL_ZERO = date(1899, 12, 30)
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def _epiweek(day: date) -> str:
    from epiweeks import Week

    week = Week.fromdate(day, system="cdc")
    return f"{week.year}-W{week.week:02}"


PARTS: Mapping[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: f"{day.isocalendar().year}-W{day.isocalendar().week:02}",
    "epiweek": _epiweek,
    "month": lambda day: f"{day.year}-{day.month:02}",
    "year": lambda day: str(day.year),
}


def first_day(label: str, part: str) -> date:
    """The day on which a labelled period begins."""
    if part == "epiweek":
        from epiweeks import Week

        return Week(int(label[:4]), int(label[6:]), system="cdc").startdate()
    return date.fromisoformat(
        label + {"week": "-1", "month": "-01", "year": "-01-01"}.get(part, "")
    )


def month_number(word: str) -> int | None:
    word = word.lower().rstrip(".")
    return next(
        (i for i, name in enumerate(MONTHS, 1) if len(word) > 2 and name.startswith(word)), None
    )


def date_labels(
    texts: Sequence[str], part: str, order: str | None, column: str
) -> list[str | None]:
    """Each date's label for one of PARTS; None for text that is no date.

    The column as a whole settles whether 03/04/2024 is in March or in April.
    """
    readings = [_readings(text, order) for text in texts]
    open_ones = [reading for reading in readings if reading and "" not in reading]
    orders = [
        o for o in ([order] if order else _ORDERS) if all(o in reading for reading in open_ones)
    ]
    if order is None and not orders:
        clash = dict.fromkeys(next(iter(r)) for r in open_ones if len(r) == 1)
        shown = [
            next(t for t, r in zip(texts, readings, strict=True) if list(r) == [o]) for o in clash
        ]
        raise InputError(
            f"The column {quoted(column)} mixes orders of day, month and year"
            f"{', as in ' + ' and '.join(map(quoted, shown)) if len(shown) > 1 else ''}. "
            "Write all its dates one way, such as 2024-03-04.",
            option="dates",
        )
    labels: list[str | None] = []
    for text, reading in zip(texts, readings, strict=True):
        days = [reading.get("") or reading.get(o) for o in orders or [str(order)]]
        choices = {PARTS[part](day) for day in set(days) if day}
        if len(choices) > 1:
            ways = " or ".join(f"`--dates {o}` ({_ORDERS[o]})" for o in orders)
            raise InputError(
                f"The date {quoted(text)} in the column {quoted(column)} is ambiguous, and no "
                f"other date there settles the order of day and month. Add {ways}.",
                option="dates",
            )
        labels.append(choices.pop() if choices else None)
    return labels


def _readings(text: str, order: str | None) -> dict[str, date]:
    """The date in each order that makes one. The order is "" where the spelling leaves no doubt."""
    text = _ORDINAL.sub("", _WEEKDAY.sub("", text.lower()))
    if order == "excel" and re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return {"": _EXCEL_ZERO + timedelta(int(text[:5]))}
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text)
    text = re.sub(r"^(\d\d?)([a-z]{3})(\d{4})$", r"\1-\2-\3", text)
    fields = _FIELDS.fullmatch(text)
    if not fields:
        return {}
    first, separator, second, third = fields.groups()
    if first.isalpha():
        ways = {"": (third, first, second)}
    elif len(first) == 4:
        ways = {"": (first, second, third)}
    elif second.isalpha():
        ways = {
            "": (first, second, third)
            if order == "ymd" and len(third) < 4
            else (third, second, first)
        }
    else:
        ways = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(first) == len(third) == 2 and (separator == "-" or order == "ymd"):
            ways["ymd"] = (first, second, third)
    return {way: day for way, parts in ways.items() if (day := _date(*parts))}


def _date(year: str, month: str, day: str) -> date | None:
    try:
        number = int(year) + {2: 2000 if int(year) < 70 else 1900, 4: 0}[len(year)]
        found = date(number, month_number(month) or int(month), int(day))
    except (KeyError, ValueError):
        return None
    return found if 1500 < number < 2500 else None
