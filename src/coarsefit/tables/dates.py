"""Dates as they stand in cells, and their years, months and weeks."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta

import polars as pl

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
    texts: Sequence[str], part: str, order: str | None, column: str, day_zero: date
) -> list[str | None]:
    """Each date's label for one of PARTS; None for text that is no date.

    The column as a whole settles whether 03/04/2024 is in March or in April.
    """
    readings = [_readings(text, order, day_zero) for text in texts]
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


def clocks(texts: pl.Series) -> pl.Series:
    """The time of day in each text, as 18:05:00. It is midnight where there is none."""
    pattern = r"(?i)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d))?[.,\d]* ?(?<half>[ap])?"
    parts = texts.str.extract(CLOCK, 0).str.extract_groups(pattern).struct.unnest()
    hour, half = pl.col("hour").cast(pl.Int8), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fields = (hour.cast(pl.String).str.zfill(2), pl.col("minute"), pl.col("second"))
    return parts.select(
        pl.concat_str((f.fill_null("00") for f in fields), separator=":")
    ).to_series()


def in_zone(texts: pl.Series, zone: str) -> pl.Series:
    """Times that carry an offset from UTC, as the clocks of one zone show them."""
    written = texts.str.replace("T", " ").str.replace(r"(?i) ?(z|utc|gmt)$", "+00:00")
    written = written.str.replace(r"( \d\d:\d\d) ?([+-])", "${1}:00${2}")
    instants = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", strict=False)
    try:
        local = instants.dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{quoted(zone)} is not a time zone. Name one like America/Denver, or UTC.",
            option="time_zone",
            value=zone,
        ) from None
    return local.dt.to_string("%Y-%m-%d %H:%M:%S").fill_null(texts)


def month_and_number(text: str, order: str | None) -> tuple[int, int] | None:
    """A date that lacks its day or its year, such as Jun-24, as a pair that sorts.

    A number of two digits is a day or a year by the `order`. Without one, it raises KeyError.
    """
    fields = re.fullmatch(r"(?i)(\d+|[a-z]+)[-/. ]+(\d+|[a-z]+)", text)
    if not fields or fields[1].isalpha() == fields[2].isalpha():
        return None
    word, digits = fields.groups() if fields[1].isalpha() else fields.groups()[::-1]
    month = month_number(word)
    if month is None:
        return None
    if len(digits) > 2:
        return int(digits), month
    # In 25-Jun the number leads, and in Jun-24 it follows.
    leads = not fields[1].isalpha()
    is_year = {"dmy": not leads, "mdy": False, "ymd": leads}[order or ""]
    return (2000 + int(digits), month) if is_year else (month, int(digits))


def _readings(text: str, order: str | None, day_zero: date) -> dict[str, date]:
    """The date in each order that makes one. The order is "" where the spelling leaves no doubt."""
    text = _ORDINAL.sub("", _WEEKDAY.sub("", text.lower()))
    if order == "excel" and re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return {"": day_zero + timedelta(int(text[:5]))}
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
