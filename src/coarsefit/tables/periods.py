"""Grouping columns that stand for time: dates, their parts, and numbered weeks or years."""

import re

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.model.groups import OVERALL, Groups, Key
from coarsefit.tables.dates import first_day, month_number

TIME_NAME = re.compile(r"(?i)week|(?<![a-z])(wk|day)|year|date|month|season|semaine|semana|woche")
# The day on which a sample was taken, and not one on which it was handled later.
DAY_NAME = re.compile(
    r"(?i)^(?!.*(test|report|result|receiv|process|submit|extract|updat|add)).*date"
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
