"""Weeks that are numbered anew each year have no latest, unless the year is named too."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit.arrays import Floats, Ints, max_by, min_by, rank
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Key
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.layout import open_layout
from coarsefit.tables.periods import DAY_NAME, TIME_NAME, positions
from coarsefit.tables.regrouping import reading_options
from coarsefit.tables.table import OpenTable

_YEAR = re.compile(r"(?i)^(?!.*(birth|(?<![a-z])age)).*(year|yr|season)(?![a-z])")
_HALF_A_YEAR, _A_WEEK = 180, 7


def require_one_year(data: object, options: Mapping[str, Any]) -> None:
    """Refuse a --latest that would pool one week of several years, or pick a past year's."""
    named = [name for key in ("by", "latest", "seasons") for name in several(options.get(key))]
    if any(_YEAR.search(fold(name)) for name in named):
        return
    reading, _ = reading_options(data, options)
    table = open_layout(data, reading).table
    latest = [str(name) for name in several(options["latest"])]
    for column in map(str.strip, table.scan.columns):
        if _YEAR.search(column) and _is_out_of_step(table, latest, column, 0, 0):
            way = f"Give `--latest {column}` first."
        elif (
            DAY_NAME.search(column)
            and TIME_NAME.search(latest[0])
            and _is_out_of_step(table, latest, f"{column}:day", _HALF_A_YEAR, _A_WEEK)
        ):
            way = f"Give `--latest {column}:year` first, or `--latest {column}:epiweek` instead."
        else:
            continue
        raise InputError(
            f"{quoted(column)} shows several years, so the latest {quoted(latest[0])} would be "
            f"pooled over them all, or be that of an earlier one. {way}",
            option="latest",
        )


def _is_out_of_step(
    table: OpenTable, latest: Sequence[str], clock: str, span: float, lag: float
) -> bool:
    """Whether, by the `clock`, a period lasts beyond the `span`, or the last one lags."""
    periods = [table.field(name, "latest") for name in latest]
    try:
        field = table.field(clock, "latest")
        rows = table.rows([field, *periods])
        times = _times(rows.key(field, strict=False))
    except InputError:  # A column that was not asked for need not be readable.
        return False
    keys = [rows.key(period) for period in periods]
    # A date, or a label such as 2024-W33, has its year within it.
    if any(key.dated or re.match(r"\d{4}", key.labels[0]) for key in keys):
        return False
    known = rows.live & ~np.isnan(times) & ~np.any([key.blank() for key in keys], axis=0)
    period: Ints = np.zeros(known.sum(), dtype=np.int64)
    count = 1
    for key in keys:
        period, count = rank(period * len(key.labels) + key.index[known], count * len(key.labels))
    if not count:
        return False
    first, last = min_by(period, times[known], count), max_by(period, times[known], count)
    return bool((last - first > span).any() or first.max() > last[-1] + lag)


def _times(key: Key) -> Floats:
    places = positions(key) if key.dated else np.arange(len(key.labels), dtype=np.float64)
    return np.where(key.blank(), np.nan, places[key.index])
