"""The first rows of an upload, and a first guess at what its columns are for."""

import re
from collections.abc import Mapping, Sequence
from typing import IO, Any

import polars as pl

from coarsefit.model.numbers import exact
from coarsefit.model.rules import Alarm
from coarsefit.tables import dates, labels
from coarsefit.tables.scans import open_scan
from coarsefit.tables.scans.headers import unique_names
from coarsefit.tables.scans.scan import PolarsScan, slot
from coarsefit.tables.scans.sheets import Sheet

_SHOWN, _SAMPLED = 6, 500
# For each role, the words that a column's name may hold, from the surest to the least sure.
_WORDS = {
    "report": ("report", "result", "outcome", "present", "test", "status", "virus", "count"),
    "positives": ("positives", "positive", "pos"),
    "pools": ("pools", "tubes", "wells", "droplets", "tested", "replicates", "total", "n"),
    "amount": ("amount", "volume", "dose", "mass"),
    "dilution": ("dilution",),
    "size": ("size", "mosquitoes", "mosquitos", "num", "total", "number", "seeds", "count", "n"),
    "by": ("species", "spp", "sample", "series", "group"),
}


def preview(file: IO[bytes], options: Mapping[str, Any]) -> dict[str, Any]:
    wanted = [_WORDS["report"] + _WORDS["positives"], _WORDS["size"] + _WORDS["amount"], ()]
    source = open_scan(file, wanted, {**options, "last_line": "keep"})
    assert isinstance(source, PolarsScan)
    names, kinds = unique_names(source.columns), source.frame.collect_schema()
    kept = [
        i
        for i, name in enumerate(source.columns)
        if name.strip() and not kinds[slot(i)].is_nested()
    ]
    texts = (
        pl.col(slot(i))
        .cast(pl.String, strict=False)
        .fill_null("")
        .str.strip_chars()
        .alias(names[i])
        for i in kept
    )
    head = source.collect(source.frame.head(_SAMPLED).select(texts))
    rows = [row for row in head.rows() if any(row)]
    columns = {column.name: column.filter(column != "").to_list() for column in head}
    return {
        "sheets": list(source.titles) if isinstance(source, Sheet) else [],
        "columns": head.columns,
        "rows": [[re.sub(" 00:00:00$", "", cell)[:80] for cell in row] for row in rows[:_SHOWN]],
        "dated": [name for name, cells in columns.items() if cells and _mostly(cells, _is_date)],
        "guess": _guess(columns),
    }


def _guess(columns: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """These only preselect, in plain sight. The user confirms them."""
    numeric = [
        name
        for name, cells in columns.items()
        if _mostly(cells, lambda c: exact(c.replace(",", ".")) is not None)
    ]
    alarms = [
        name
        for name, cells in columns.items()
        if _mostly(cells, lambda c: Alarm().code(c) is not None)
    ]
    guess: dict[str, str] = {}

    def pick(role: str, among: Sequence[str]) -> None:
        free = [name for name in among if name not in guess.values()]
        for word in _WORDS[role]:
            for name in free:
                if word in re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()):
                    guess.setdefault(role, name)

    pick("report", alarms)
    if "report" not in guess:
        pick("positives", numeric)
        pick("pools", numeric if guess else ())
    if "pools" not in guess:
        guess.pop("positives", None)
        pick("report", list(columns))
        if (
            alarms
            and guess.get("report") not in alarms
            and guess.get("report", "").lower() not in ("report", "result")
        ):
            guess["report"] = alarms[-1]
    pick("amount", numeric)
    # An amount that never changes cannot already hold the dilution.
    if len(set(columns.get(guess.get("amount", ""), ()))) == 1:
        pick("dilution", list(columns))
    if any(cell.upper() == "TNTC" for cell in columns.get(guess.get("report", ""), ())):
        guess["rule"] = "count:"
    pick("size", () if "amount" in guess else numeric)
    pick("by", [name for name in columns if name not in numeric and len(set(columns[name])) <= 30])
    return guess


def _mostly(cells: Sequence[str], holds: Any) -> bool:
    return 2 * sum(map(holds, cells)) > len(cells)


def _is_date(cell: str) -> bool:
    return re.search(labels.LOOKS_LIKE_A_DATE, re.sub(dates.CLOCK, "", cell)) is not None
