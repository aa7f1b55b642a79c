"""Grouping columns that stand for time: dates, their parts, and numbered weeks or years."""

import re

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.model.groups import OVERALL, Groups, Key
from coarsefit.tables.dates import first_day, month_number

TIME_NAME = re.compile(r"(?i)week|(?<![a-z])(wk|day)|year|date|month|season|semaine|semana|woche")
_DATE = r"date|datum|fecha|^\W*(collected|sampled)(\W+on)?\W*$"
# A date in a sample's life; and the day on which it was taken, not one on which it was handled.
DATE_NAME = re.compile(rf"(?i)^(?!.*(birth|expir|updat|valid|candid))(?=.*({_DATE}))")
DAY_NAME = re.compile(
    DATE_NAME.pattern + r"(?!.*(test|report|result|receiv|process|submit|extract|add))"
)


def is_time(name: str, key: Key) -> bool:
    """Whether a column is of dates, or is in order and named like a week or a year."""
    return bool(key.dated or (key.ordered and TIME_NAME.search(name)))


def finest_time(groups: Groups) -> str | None:
    """The column of time that has the most values."""
    times = [name for name, key in groups.keys.items() if is_time(name, key)]
    named_as_long = re.compile("(?i)year|season")
    return max(
        times,
        key=lambda name: (not named_as_long.search(name), len(set(groups.keys[name].index))),
        default=None,
    )


def positions(key: Key) -> Floats:
    """Each label's place in time: days since 1970 for dates, and otherwise its own number.

    A blank and the row for all have none. Numbers that start again, as at New Year, count on.
    """
    real = [label for label in key.labels if label not in ("", OVERALL)]
    if key.dated:
        places = [np.datetime64(first_day(label, key.dated)).astype(float) for label in real]
    else:
        numbers = np.array([_number(label) for label in real])
        steps = np.diff(numbers)
        steps = np.where(steps > 0, steps, 1)
        places = list(np.nan_to_num(numbers[:1]).sum() + np.r_[0, np.cumsum(steps)])
    place_of = dict(zip(real, places, strict=False))
    return np.array([place_of.get(label, np.nan) for label in key.labels])


def _number(label: str) -> float:
    found = re.findall(r"^-?\d+(?:\.\d+)?$|\d+", label, re.ASCII)
    return float(found[-1] if found else month_number(label) or np.nan)


def spans_new_year(name: str, key: Key, present: Ints) -> bool:
    """Whether numbered weeks or months hold both ends of a year, with a long pause between."""
    in_a_year = 12 if "month" in name.lower() else 52
    if key.dated or not TIME_NAME.search(name) or re.search("(?i)day", name):
        return False
    places = positions(key)[present]
    has_ends = places[0] <= 1 and in_a_year <= places[-1] <= in_a_year + 1
    return bool(has_ends and np.diff(places).max() > in_a_year / 6)
