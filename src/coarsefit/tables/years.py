"""Weeks that are numbered anew each year have no latest, unless the year is named too."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit.arrays import Floats, max_by, min_by
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Groups, Key
from coarsefit.options import several
from coarsefit.tables.layout import open_layout
from coarsefit.tables.periods import DATE_NAME, DAY_NAME, TIME_NAME, positions
from coarsefit.tables.regrouping import reading_options
from coarsefit.tables.table import OpenTable

_YEAR = re.compile(
    r"(?i)^(?!.*(birth|(?<![a-z])age)).*(year|yr|season|jahr|a\u00f1o|ann[\u00e9e]e)(?![a-z])"
)
_HALF_A_YEAR, _A_WEEK = 180, 7


def require_one_year(data: object, options: Mapping[str, Any]) -> None:
    """Refuse a --latest that would pool one week of several years, or pick a past year's."""
    grouped = [str(name) for key in ("by", "seasons") for name in several(options.get(key))]
    latest = [str(name) for name in several(options["latest"])]
    periods = [name for name in latest if not _YEAR.search(name)]
    if not periods or any(_YEAR.search(name) for name in grouped if name not in latest):
        return
    if options.get("seasons"):
        return
    reading, _ = reading_options(data, options)
    table = open_layout(data, reading).table
    for column in map(str.strip, table.scan.columns):
        lag = _A_WEEK if DAY_NAME.search(column) else _HALF_A_YEAR
        if periods == latest and _YEAR.search(column) and _is_out_of_step(table, latest, column):
            way = f"Give `--latest {column}` first."
        elif (
            DATE_NAME.search(column)
            and TIME_NAME.search(periods[0])
            and _is_out_of_step(table, latest, f"{column}:day", _HALF_A_YEAR, lag)
        ):
            first = f"`--latest {column}:year` first, or " * (periods == latest)
            way = f"Give {first}`--latest {column}:epiweek` instead."
        else:
            continue
        raise InputError(
            f"{quoted(column)} shows several years, so the latest {quoted(periods[0])} would be "
            f"pooled over them all, or be that of an earlier one. {way}",
            option="latest",
        )


def _is_out_of_step(
    table: OpenTable, latest: Sequence[str], clock: str, span: float = 0, lag: float = 0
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
    if keys[-1].dated or re.match(r"\d{4}", keys[-1].labels[0]):
        return False
    known = rows.live & ~np.isnan(times) & ~np.any([key.blank() for key in keys], axis=0)
    if not known.any():
        return False
    dated = np.flatnonzero(known)
    groups, period = Groups.of_rows(
        {name: key.take(dated) for name, key in zip(latest, keys, strict=True)}, len(dated)
    )
    first, last = (extreme(period, times[dated], groups.count) for extreme in (min_by, max_by))
    return bool((last - first > span).any() or first.max() > last[-1] + lag)


def _times(key: Key) -> Floats:
    """NaN where a label is no time, as that of a wet season is not."""
    years = [i if re.search(r"\d\d", label) else np.nan for i, label in enumerate(key.labels)]
    places = positions(key) if key.dated else np.array(years, dtype=np.float64)
    return np.where(key.blank(), np.nan, places[key.index])
