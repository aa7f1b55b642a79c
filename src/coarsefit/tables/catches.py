"""What each collection caught, and in how many nights, from the pools or a table of catches."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, max_by, min_by, rank, sum_by
from coarsefit.errors import InputError, quoted
from coarsefit.inference.vector_index import Trapping
from coarsefit.model.groups import Groups
from coarsefit.tables import where
from coarsefit.tables.cells import factorise
from coarsefit.tables.dates import CLOCK
from coarsefit.tables.effort import Effort, TrapsSeen, as_catches_where, filtered, read_nights
from coarsefit.tables.periods import DAY_NAME
from coarsefit.tables.pools import read_groups
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.source import companion
from coarsefit.tables.table import OpenTable, open_table

_PLACE = re.compile(
    r"(?i)^\W*(collection|sampl(e|ing)|survey|field|trap|named)?[\W_]*(site|location|station|trap)s?"
    r"[\W_]*(id|name|code|no|num|number)?\W*(\(.*\))?\W*$"
)
# A total of nights is doubted on slighter grounds.
_LIKE_A_PLACE = re.compile(r"(?i)site|location|station|trap(?![ _.-]*(date|night|type|day))")
_WEEK = re.compile(r"(?i)week|(?<![a-z])wk")


class Catches(NamedTuple):
    """A collection's nights are NaN where only the roster knows them."""

    groups: Groups
    pairs: Groups  # By group and species.
    trapping: Trapping
    total_nights: Floats  # For each group; NaN where they are simply those of its collections.
    remarks: Sequence[str]
    traps: TrapsSeen


class CatchColumns:
    """Where one table holds the collections and their nights."""

    def __init__(self, table: OpenTable, effort: Effort) -> None:
        self.effort = effort
        self.by = {name: table.field(name, "by") for name in effort.by}
        self.species = table.field(effort.species, "species")
        self.traps = {name: table.field(name, "trap") for name in effort.trap}
        self.tests = [(table.field(c.column, "catches_where"), c) for c in effort.catches_where]
        self.nights: Field | float | None = None
        self.total: Field | float | None = None
        if effort.nights is not None and not self._is_left_to_roster(table):
            self.nights = table.value(effort.nights, "nights")
        if effort.total_nights is not None and not effort.has_roster:
            self.total = table.value(effort.total_nights, "total_nights")
        # A column of nights that is not said to be a total may be each site's own.
        self.doubts_total = (
            isinstance(self.total, Field)
            and not self.traps
            and "total" not in str(effort.total_nights).lower()
        )
        self.places = [
            Field(column, "trap")
            for column, name in enumerate(table.scan.columns)
            if self.doubts_total and _LIKE_A_PLACE.search(name)
        ]
        # A collection that spans several sites, or more dates than it has nights, lacks a --trap.
        self.days: list[Field] = []
        self.sites: list[Field] = []
        if self.traps and self.nights is not None:
            whole = {field.column for field in self.traps.values() if not field.part}
            times = _times(table.scan.columns)
            self.days = [Field(i, "where") for i in times[:1] if whole.isdisjoint(times)]
            if "total" not in str(effort.nights).lower():
                self.sites = [Field(i, "where") for i in _places(table.scan.columns)]

    def _is_left_to_roster(self, table: OpenTable) -> bool:
        effort = self.effort
        if not effort.has_roster:
            return False
        is_column = isinstance(effort.nights, str) and re.search("[^0-9.]", effort.nights)
        is_elsewhere = (
            is_column and effort.total_nights is None and not table.has(str(effort.nights))
        )
        return not effort.trap or bool(is_elsewhere)

    @property
    def fields(self) -> list[Field | float]:
        stated = [role for role in (self.nights, self.total) if role is not None]
        tested = [field for field, _ in self.tests]
        return [
            *self.by.values(),
            self.species,
            *self.traps.values(),
            *stated,
            *tested,
            *self.places,
            *self.days,
            *self.sites,
        ]

    def read(self, rows: Rows, count: Callable[[Rows], Floats], are_pools: bool) -> Catches:
        """Rows of species that were not asked for still show that a trap was set."""
        rows, other_species, of_other_traps = self._chosen(rows)
        remarks = list(rows.remarks)
        for field in self.traps.values():
            rows.refuse(
                rows.blank(field),
                field,
                lambda _: "a collection needs this to be told from others.",
            )
        caught = count(rows) * rows.count
        groups, group = read_groups(rows, self.by)
        collections, collection = read_groups(rows, self.by | self.traps)
        nameless = rows.blank(self.species) & (caught == 0)  # How an empty trap is often written.
        own = rows.live & ~other_species & ~nameless
        pairs, pair = read_groups(rows.among(own), {**self.by, self.effort.species: self.species})

        repeats = are_pools or sum_by(pair[own], rows.count[own], pairs.count).max(initial=0) > 1
        if repeats and self.nights is not None and not self.traps:
            names = rows.scan.columns
            found = [*_places(names)[:1], *_times(names)[:1]]
            likely = " and ".join(f"`--trap {names[i].strip()}`" for i in found)
            raise InputError(
                "Several rows may share one trap's nights, so they cannot simply be added up. "
                "Name every column that tells one collection from another, by place and by time, "
                f"with {likely or '--trap'}. Or, if the number is each group's total, give it as "
                "--total-nights.",
                option="trap",
            )
        if self.doubts_total:
            self._require_one_place(rows, group, groups.count, repeats and not are_pools)

        nights = _agreed(rows, self.nights, "nights", collection, collections.count)
        for field in self.days:
            _require_few(rows, field, collection, nights, "date")
        # The nights of a named site may be those of its several traps.
        most = nights if any(map(_PLACE.search, self.traps)) else np.ones_like(nights)
        for field in self.sites:
            _require_few(rows, field, collection, most, "site")

        home = np.zeros(collections.count, dtype=np.int64)
        home[collection[rows.live]] = group[rows.live]
        catch, catches = rank(
            collection[own] * pairs.count + pair[own], collections.count * pairs.count
        )
        example = np.zeros(catches, dtype=np.int64)
        example[catch] = np.flatnonzero(own)
        trapping = Trapping(
            groups=groups.count,
            group=home,
            nights=nights,
            copies=np.ones(collections.count),
            collection=collection[example],
            pair=pair[example],
            caught=sum_by(catch, caught[own], catches),
        )
        total = _agreed(rows, self.total, "total_nights", group, groups.count)
        seen = self._traps_seen(rows, of_other_traps, collection, nights)
        return Catches(groups, pairs, trapping, total, remarks, seen)

    def _traps_seen(
        self, rows: Rows, left_out: Bools, collection: Ints, nights: Floats
    ) -> TrapsSeen:
        if not self.effort.has_roster:
            return TrapsSeen({}, 0)
        places = {name: self.traps[name] for name in self.effort.places}
        others = {
            name: _labels_in(rows, field, left_out) - _labels_in(rows, field, rows.live)
            for name, field in places.items()
        }
        traps, trap = read_groups(rows, self.by | places)
        home = np.zeros(len(nights), dtype=np.int64)
        home[collection[rows.live]] = trap[rows.live]
        return TrapsSeen(others, sum_by(home, np.nan_to_num(nights), traps.count).max(initial=0))

    def _chosen(self, rows: Rows) -> tuple[Rows, Bools, Bools]:
        """The collections that count, their rows of other species, and the rows of other traps."""
        tests = [*rows.tests, *self.tests]
        on_species = [test for test in tests if test[0].column == self.species.column]
        rows = rows.among(rows.live | rows.left_out)
        rows.leave_out(
            where.excluded(rows, [test for test in rows.tests if test not in on_species])
        )
        with as_catches_where():
            own = [test for test in self.tests if test not in on_species]
            of_other_traps = where.excluded(rows, own) & rows.live
        rows.leave_out(of_other_traps)
        return rows, where.excluded(rows, on_species), of_other_traps

    def _require_one_place(self, rows: Rows, group: Ints, groups: int, repeats: bool) -> None:
        varied = [
            rows.name(field)
            for field in self.places
            if _differs(rows, rows.texts(field).index.astype(np.float64), group, groups).any()
        ]
        if varied or repeats:
            name = self.effort.total_nights
            what = f"values of {quoted(varied[0])}" if varied else "catches of one species"
            raise InputError(
                f"A group has several {what}, and {quoted(name)} may be the nights of each or of "
                f"them all. For each, give `--nights {name}` and `--trap "
                f"{varied[0] if varied else 'COL'}`. For all, give --total-nights as a number, or "
                "put the word total in the column's name.",
                option="total_nights",
            )


def _places(columns: Sequence[str]) -> list[int]:
    return [i for i, name in enumerate(columns) if _PLACE.search(name)]


def _times(columns: Sequence[str]) -> list[int]:
    """The columns of collection dates, or else those of weeks."""
    days = [i for i, name in enumerate(columns) if DAY_NAME.search(name)]
    return days or [i for i, name in enumerate(columns) if _WEEK.search(name)]


def _require_few(rows: Rows, field: Field, collection: Ints, most: Floats, noun: str) -> None:
    """Refuse a collection with more dates, or sites, than the `most` that its nights can cover."""
    filled = rows.live & ~rows.blank(field)
    texts = rows.texts(field)
    label = factorise(texts.distinct.str.replace(CLOCK, "").str.to_lowercase())[1][texts.index]
    pairs = np.unique(np.c_[collection[filled], label[filled]], axis=0)
    found = np.bincount(pairs[:, 0], minlength=len(most))
    for worst in np.flatnonzero(found > np.maximum(most, 1))[:1]:
        name = rows.name(field)
        limit = f", but its trap-nights are only {most[worst]:g}" if noun == "date" else ""
        other = " If a column holds the nights of them all, --rename it with the word total."
        raise InputError(
            f"One collection has {found[worst]:,} different values of {quoted(name)}{limit}. Add "
            f"`--trap {name}`, so that each counts as a collection with nights of its own."
            + other
            * (noun == "site"),
            option="trap",
            column=name,
        )


def read_catches(data: object, caught: str, effort: Effort, options: Mapping[str, Any]) -> Catches:
    """A second table, with the pools' names for its groups and species."""

    def numbers(rows: Rows) -> Floats:
        values = rows.numbers(count)
        is_valid = (values >= 0) & (values < 1e15)
        rows.refuse(~is_valid, count, lambda _: "a catch must be a number, 0 or more.")
        return values

    try:
        names = [*effort.by, effort.species, caught, *effort.trap]
        table = open_table(companion(data, options), names)
        table, remarks = filtered(table, options.get("where", ()), "catches")
        count = table.field(caught, "caught")
        columns = CatchColumns(table, effort)
        rows = table.rows([*columns.fields, count])
        catches = columns.read(rows, numbers, are_pools=False)
    except InputError as error:
        raise error.within("In --catches", option="catches") from None
    own = [f"In --catches: {remark}" for remark in (*rows.remarks, *catches.remarks)]
    return catches._replace(remarks=[*remarks, *own])


def _labels_in(rows: Rows, field: Field, among: Bools) -> set[str]:
    return set(rows.comparable(field).filter(among).unique())


def _agreed(rows: Rows, role: Field | float | None, option: str, unit: Ints, count: int) -> Floats:
    """The nights of each collection or group, which all its rows must state alike."""
    if role is None:
        return np.full(count, np.nan)
    nights = read_nights(rows, role, option)
    rows.refuse(
        _differs(rows, nights, unit, count)[unit],
        role,
        lambda _: (
            f"rows of one {'collection' if option == 'nights' else 'group'} give different numbers "
            "of trap-nights. Correct them, or tell the collections apart with --nights and --trap."
        ),
    )
    return max_by(unit[rows.live], nights[rows.live], count)


def _differs(rows: Rows, values: Floats, unit: Ints, count: int) -> Bools:
    live = rows.live
    return max_by(unit[live], values[live], count) > min_by(unit[live], values[live], count)
