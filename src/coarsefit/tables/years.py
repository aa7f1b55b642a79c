"""Weeks that are numbered anew each year have no latest, unless the year is named too."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.errors import InputError, listed, quoted
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.layout import open_layout
from coarsefit.tables.regrouping import reading_options

_YEAR = re.compile(r"(?i)\W*((epi|mmwr|iso)\W*)?(year|yr|season)\W*")


def require_one_year(data: object, options: Mapping[str, Any]) -> None:
    """Refuse a --latest that would pool one week of several years."""
    named = [
        fold(name) for key in ("by", "latest", "seasons") for name in several(options.get(key))
    ]
    if any(_YEAR.fullmatch(name.rpartition(":")[2]) for name in named):
        return
    reading, _ = reading_options(data, options)
    table = open_layout(data, reading).table
    for column in table.scan.columns:
        if not _YEAR.fullmatch(column.replace("_", " ")):
            continue
        year = table.field(column, "latest")
        times = [table.field(name, "latest") for name in several(options["latest"])]
        rows = table.rows([year, *times])
        years = rows.key(year, strict=False)
        keys = [rows.key(time) for time in times]
        # A date, or a label such as 2024-W33, has its year within it.
        if any(key.dated or re.match(r"\d{4}", key.labels[0]) for key in keys):
            return
        found = [years.labels[i] for i in np.unique(years.index[rows.live]) if years.labels[i]]
        if len(found) > 1:
            raise InputError(
                f"{quoted(column)} holds {listed(found, 3)}, so the latest week would be "
                f"pooled over them all. Give `--latest {column.strip()}` first.",
                option="latest",
            )
