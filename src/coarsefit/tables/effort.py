"""Catches and trap-nights, for the vector index. Effort is never guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, max_by, min_by, run_starts, sum_by
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Groups
from coarsefit.tables import where
from coarsefit.tables.layout import column_choices
from coarsefit.tables.options import several
from coarsefit.tables.pools import read_groups
from coarsefit.tables.rows import Field, Rows, find_field, find_value, split_part
from coarsefit.tables.sources import open_source
from coarsefit.tables.sources.headers import matches
from coarsefit.tables.sources.source import Source


class Catch(NamedTuple):
    """For each (group, species): how many were caught, in the group's trap-nights."""

    groups: Groups
    caught: Floats
    nights: Floats
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Effort:
    """`nights` is for each collection, which `trap` columns tell apart; or a group's `total`."""

    species: str
    nights: object
    trap: Sequence[str]
    total: bool

    @property
    def option(self) -> str:
        return "total-nights" if self.total else "nights"

    def fields(self, source: Source) -> tuple[Field | float, dict[str, Field]]:
        nights = find_value(source, self.nights, self.option)
        return nights, {name: find_field(source, name, "trap") for name in self.trap}

    def catch(
        self,
        rows: Rows,
        by: Mapping[str, Field],
        caught: Floats,
        other_species: Bools,
        one_row_each: bool,
    ) -> Catch:
        """Rows of species that were not asked for still show that a trap was set."""
        role, traps = self.fields(rows.source)
        nights = rows.numbers(role)
        rows.refuse(
            ~((nights > 0) & (nights < 1e15)),
            role,
            lambda _: "trap-nights must be a number above 0.",
            self.option,
        )
        for field in traps.values():
            rows.refuse(
                rows.blank(field),
                field,
                lambda _: "a collection needs this to be told from the others.",
            )
        live, remarks = np.flatnonzero(rows.live), list(rows.remarks)
        species = find_field(rows.source, self.species, "species")
        pairs, pair = read_groups(rows, {**by, self.species: species})
        collections, collection = read_groups(rows, {**by, **traps})
        rows.remarks[:] = remarks
        groups, parent = pairs.without(self.species)
        if (
            not traps
            and not self.total
            and not (one_row_each and sum_by(pair[live], rows.count[live], pairs.count).max() == 1)
        ):
            raise InputError(
                "Several rows may share one trap's nights, so they cannot simply be added up. "
                "Name the columns that tell one collection from another (--trap Trap --trap "
                "Date), or, if the number is each group's total, give it as --total-nights.",
                option="trap",
            )
        each = self._agreed(rows, role, nights, collection, collections.count)
        home = np.zeros(collections.count, dtype=np.int64)
        home[collection[live]] = parent[pair[live]]
        # A group in which only other species were caught has a catch of 0.
        own = live[~other_species[live]]
        kept = np.isin(np.arange(pairs.count), pair[own])
        kept |= (
            run_starts(parent) & (np.bincount(parent[kept], minlength=groups.count) == 0)[parent]
        )
        total = sum_by(pair[own], (caught * rows.count)[own], pairs.count)
        label = pairs.keys[self.species]
        index = np.where(
            np.isin(label.index, label.index[pair[own]]), label.index, label.index[pair[own[0]]]
        )
        pairs = replace(pairs, keys={**pairs.keys, self.species: replace(label, index=index)})
        wanted = np.flatnonzero(kept)
        return Catch(
            pairs.take(wanted), total[wanted], sum_by(home, each, groups.count)[parent][wanted]
        )

    def _agreed(
        self, rows: Rows, role: Field | float, nights: Floats, collection: Ints, count: int
    ) -> Floats:
        live = rows.live
        most = max_by(collection[live], nights[live], count)
        rows.refuse(
            (most > min_by(collection[live], nights[live], count))[collection],
            role,
            lambda _: (
                f"rows of one {'collection' if self.trap else 'group'} give different numbers of "
                "trap-nights. Correct them, or tell the collections apart with --nights and --trap."
            ),
        )
        return most


def split_tests(
    source: Source, species: str, tests: Sequence[tuple[Field, where.Condition]]
) -> tuple[list[tuple[Field, where.Condition]], list[tuple[Field, where.Condition]]]:
    """The conditions on the species, and the others."""
    column = find_field(source, species, "species").column
    return [t for t in tests if t[0].column == column], [t for t in tests if t[0].column != column]


def read_catches(data: object, caught: str, effort: Effort, options: Mapping[str, Any]) -> Catch:
    """A second table, with the pools' names for its groups and species."""
    by, conditions = several(options.get("by")), where.conditions(options.get("where"))
    reading = {
        name: options[name]
        for name in ("decimal", "dates", "totals", "encoding")
        if name in options
    }
    with open_source(
        data, column_choices([*by, effort.species, caught, *effort.trap]), reading
    ) as source:
        try:
            shared = [c for c in conditions if matches(source.columns, split_part(c.column)[0])]
            tests = [(find_field(source, c.column, "where"), c) for c in shared]
            keys = {name: find_field(source, name, "by") for name in by}
            count, species = (
                find_field(source, caught, "caught"),
                find_field(source, effort.species, "species"),
            )
            nights, traps = effort.fields(source)
            fields = [
                *keys.values(),
                *traps.values(),
                count,
                species,
                nights,
                *(field for field, _ in tests),
            ]
            rows = Rows(source, [field for field in fields if isinstance(field, Field)], reading)
            on_species, others = split_tests(source, effort.species, tests)
            rows.skip(where.excluded(rows, others), where.LEFT_OUT)
            numbers = rows.numbers(count)
            rows.refuse(
                ~((numbers >= 0) & (numbers < 1e15)),
                count,
                lambda _: "a catch must be a number, 0 or more.",
            )
            catch = effort.catch(
                rows, keys, numbers, where.excluded(rows, on_species), one_row_each=True
            )
        except InputError as error:
            raise InputError(f"In --catches: {error}", option="catches") from None
    missing = {c.column for c in conditions} - {c.column for c in shared}
    remarks = [
        f"The catches have no column {quoted(name)}, so that --where applies to the pools alone."
        for name in sorted(missing)
    ]
    return catch._replace(remarks=remarks)
