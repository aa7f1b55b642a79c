"""The parts of dates as numbers, which run on where a season crosses New Year."""

from datetime import date, timedelta

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.tables.dates import PARTS, first_day

# How many of each repeating part a year has, to judge the length of a pause.
IN_A_YEAR = {"week": 52, "epiweek": 52, "month": 12}


def part_number(label: str, part: str, season_start: float = 0) -> float:
    """A week or month before `season_start` is counted on from the last of the year before."""
    if not label:
        return np.nan
    if part == "day":
        return float((date.fromisoformat(label) - date(1970, 1, 1)).days)
    if part == "year":
        return float(label)
    number = float(label[-2:])
    if number >= season_start:
        return number
    last_of_year_before = first_day(f"{label[:-2]}01", part) - timedelta(days=1)
    return number + part_number(PARTS[part](last_of_year_before), part)


def season_start(labels: list[str], part: str) -> float:
    """Where to cut the year so that no season is split: midway through the longest pause.

    `labels` are in order of time, and of several years.
    The cut is at 0, New Year, unless seasons run through it.
    """
    year = IN_A_YEAR[part]
    numbers: Floats = np.array([part_number(label, part) for label in labels])
    distinct = np.unique(numbers)
    pauses = np.diff(distinct)
    pause_at_new_year = distinct[0] + year - distinct[-1]
    within_a_year = int(labels[-1][:4]) - int(labels[0][:4]) == 1 and numbers[-1] < numbers[0]
    if within_a_year and pause_at_new_year <= year / 4:
        return float(numbers[-1] + numbers[0]) / 2
    if pauses.max(initial=0) > max(pause_at_new_year, year / 6):
        return float(distinct[pauses.argmax()] + pauses.max() / 2)
    return 0
