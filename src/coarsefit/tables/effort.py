"""Catches and trap-nights, for the vector index. Effort is never guessed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints, max_by, min_by, run_starts, sum_by
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Groups
from coarsefit.options import several
from coarsefit.tables import where
from coarsefit.tables.pools import read_groups
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.source import companion, source
from coarsefit.tables.table import OpenTable, open_table, split_part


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

    def fields(self, table: OpenTable) -> tuple[Field | float, dict[str, Field]]:
        nights = table.value(self.nights, self.option)
        return nights, {name: table.field(name, "trap") for name in self.trap}

    def catch(
        self,
        table: OpenTable,
        rows: Rows,
        by: Mapping[str, Field],
        count: Callable[[Rows], Floats],
        one_row_each: bool,
    ) -> Catch:
        """Rows of species that were not asked for still show that a trap was set."""
        role, traps = self.fields(table)
        species = table.field(self.species, "species")
        others = [test for test in rows.tests if test[0].column != species.column]
        other_species = rows.left_out
        rows = rows.among(rows.live | rows.left_out)
        rows.leave_out(where.excluded(rows, others))
        caught = count(rows)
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
        live = np.flatnonzero(rows.live)
        pairs, pair = read_groups(rows, {**by, self.species: species})
        collections, collection = read_groups(rows, {**by, **traps})
        groups, parent = pairs.without(self.species)
        if (
            not traps
            and not self.total
            and not (one_row_each and sum_by(pair[live], rows.count[live], pairs.count).max() == 1)
        ):
            raise InputError(
                "Several rows may share one trap's nights, so they cannot simply be added up. "
                "Name the columns that tell one collection from another (`--trap Trap` and "
                "`--trap Date`), or, if the number is each group's total, give it as "
                "--total-nights.",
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


def read_catches(data: object, caught: str, effort: Effort, options: Mapping[str, Any]) -> Catch:
    """A second table, with the pools' names for its groups and species."""
    by, conditions = several(options.get("by")), options.get("where", ())

    def numbers(rows: Rows) -> Floats:
        values = rows.numbers(count)
        rows.refuse(
            ~((values >= 0) & (values < 1e15)),
            count,
            lambda _: "a catch must be a number, 0 or more.",
        )
        return values

    try:
        table = open_table(companion(data, options), [*by, effort.species, caught, *effort.trap])
        shared = [c for c in conditions if table.has(split_part(c.column)[0])]
        table = replace(table, source=source(table.source, where=shared))
        keys = {name: table.field(name, "by") for name in by}
        count = table.field(caught, "caught")
        nights, traps = effort.fields(table)
        species = table.field(effort.species, "species")
        rows = table.rows([*keys.values(), *traps.values(), count, species, nights])
        catch = effort.catch(table, rows, keys, numbers, one_row_each=True)
    except InputError as error:
        raise error.within("In --catches", option="catches") from None
    missing = {c.column for c in conditions} - {c.column for c in shared}
    remarks = [
        f"The catches have no column {quoted(name)}, so that --where applies to the pools alone."
        for name in sorted(missing)
    ]
    return catch._replace(remarks=remarks)
