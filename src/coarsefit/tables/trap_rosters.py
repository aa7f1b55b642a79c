"""`--roster`: the traps that were set, since one that caught nothing often has no row."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from coarsefit.arrays import Floats, sum_by
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Groups
from coarsefit.model.rule import fold
from coarsefit.tables.effort import Effort, TrapsSeen, filtered, has_column, read_nights
from coarsefit.tables.pools import read_groups
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.source import companion
from coarsefit.tables.table import OpenTable, open_table, split_part

_TIME = re.compile(r"(?i)date|day|week|month|year|season")


class TrapRoster(NamedTuple):
    groups: Groups  # It may lack the columns of time.
    nights: Floats
    entries: Floats
    remarks: Sequence[str]


def read_roster(
    data: object, effort: Effort, options: Mapping[str, Any], seen: TrapsSeen
) -> TrapRoster:
    """A table of the traps that were set. Its rows' nights add up within each group."""
    option = "nights" if effort.total_nights is None else "total_nights"
    stated = getattr(effort, option)
    try:
        table = open_table(companion(data, options), [*effort.by, stated])
        conditions = [c for c in options.get("where", ()) if fold(c.column) != fold(effort.species)]
        table, remarks = filtered(table, conditions, "roster")
        kinds = [c for c in effort.catches_where if fold(c.column) != fold(effort.species)]
        table, unfiltered = filtered(table, kinds, "roster", "catches_where")
        periods = _missing_periods(table, effort, stated)
        by = {name: table.field(name, "by") for name in effort.by if name not in periods}
        traps = {name: table.field(name, "trap") for name in effort.trap if has_column(table, name)}
        role = table.value(stated, option)
        rows = table.rows([*by.values(), *traps.values(), role])
        nights = read_nights(rows, role, option, least=0)
        for name in seen.left_out.keys() & traps.keys() if unfiltered else ():
            _refuse_other_traps(rows, traps[name], seen.left_out[name])
        if option == "nights" and effort.places and list(traps) == effort.places != effort.trap:
            _require_every_visit(rows, by | traps, nights, seen.most_nights)
        if traps and len(traps) == len(effort.trap):
            listed, entry = read_groups(rows, by | traps)
            twice = sum_by(entry, rows.count * rows.live, listed.count)[entry] > 1
            rows.refuse(twice, traps[effort.trap[0]], lambda _: "this collection is listed twice.")
        groups, group = read_groups(rows, by)
    except InputError as error:
        raise error.within("In --roster", option="roster") from None
    remarks += unfiltered
    remarks += ["The same traps were taken to be set in every period."] if periods else []
    remarks += [f"In --roster: {remark}" for remark in rows.remarks]
    used = rows.live & (nights > 0)
    return TrapRoster(
        groups,
        nights=sum_by(group[used], (nights * rows.count)[used], groups.count),
        entries=sum_by(group[used], rows.count[used], groups.count),
        remarks=remarks,
    )


def _refuse_other_traps(rows: Rows, field: Field, labels: set[str]) -> None:
    rows.refuse(
        rows.comparable(field).is_in(list(labels)).to_numpy(),
        field,
        lambda row: (
            f"--catches-where leaves out the catches of {quoted(rows.texts(field).of_row(row))}, "
            "but its nights would count. Give the roster the column that --catches-where names, "
            "or list only the traps that count."
        ),
    )


def _require_every_visit(
    rows: Rows, trap: Mapping[str, Field], nights: Floats, seen: float
) -> None:
    """A roster with no dates lists a trap once, however often it was emptied in a group."""
    traps, index = read_groups(rows, trap)
    listed = sum_by(index, np.where(rows.live, nights, 0) * rows.count, traps.count).max(initial=0)
    if seen > listed * (1 + 1e-9):
        raise InputError(
            f"The collections show {seen:g} nights at one trap within a group, but the roster "
            f"has at most {listed:g}. Group by week with --by, so that the roster holds for each "
            "week, or give it a row for each collection."
        )


def _missing_periods(table: OpenTable, effort: Effort, nights: object) -> list[str]:
    """The times for each of which a roster holds. One with times of its own must match them."""
    used = {fold(split_part(str(name))[0]) for name in (*effort.by, nights)}
    if any(_TIME.search(name) and fold(name) not in used for name in table.scan.columns):
        return []
    return [name for name in effort.by if _TIME.search(name) and not has_column(table, name)]
