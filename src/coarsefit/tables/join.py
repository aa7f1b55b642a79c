"""`--join`: more columns for each row, looked up in a second table.

A row finds one match or none, so rows are never multiplied, and none is dropped unasked.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.tables import where
from coarsefit.tables.cells import comparable, factorise
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.headers import matches
from coarsefit.tables.scans.scan import Field, File, Scan, Tally, Unmatched
from coarsefit.tables.scans.stack import in_file

_NO_KEY = -1


class Joined(Scan):
    """Our columns, then theirs. One of theirs that has the name of one of ours is `name#2`."""

    def __init__(
        self,
        ours: Scan,
        theirs: Scan,
        their_rows: Callable[[Sequence[Field]], Rows],
        keys: Sequence[tuple[Field, Field]],
        options: Mapping[str, Any],
    ) -> None:
        self._ours = ours
        self._theirs = theirs
        self._their_rows = their_rows
        self._our_keys = [our for our, _ in keys]
        self._their_keys = [their for _, their in keys]
        self._options = options
        self._width = len(ours.columns)
        self._twins: dict[int, int] = {}
        self.columns = list(ours.columns)
        for place, column in enumerate(theirs.columns):
            twins = matches(ours.columns, column) if column.strip() else []
            is_key = any(key.column == place and not key.part for key in self._their_keys)
            self._twins |= {} if is_key else dict.fromkeys(twins, place)
            self.columns.append(f"{column.strip()}#{len(twins) + 1}" if twins else column)
        self.name = ours.name
        self.advice = ours.advice
        self.in_memory = ours.in_memory
        self.types = {**ours.types, **{self._width + i: t for i, t in theirs.types.items()}}

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        own = [field for field in fields if field.column < self._width]
        sought = [f._replace(column=f.column - self._width) for f in fields if f not in own]
        twins = {
            field: field._replace(column=self._twins[field.column], part="")
            for field in own
            if field.column in self._twins and not field.chosen
        }
        tally = self._ours.tally([*own, *self._our_keys], merge)
        ours = Rows(self._ours, tally, self._options)
        try:
            theirs = self._their_rows([*sought, *twins.values(), *self._their_keys])
        except InputError as error:
            raise in_file(error, self._theirs.name) from None
        our_key, their_key = _shared_keys(ours, self._our_keys, theirs, self._their_keys)
        listed_once = theirs.live & (their_key != _NO_KEY)
        used = listed_once & np.isin(their_key, our_key[ours.live])
        place = np.full(max(our_key.max(), their_key.max()) + 2, -1)
        place[their_key[used]] = np.flatnonzero(used)
        match = place[our_key]
        remarks = [
            *self._require_one_match(theirs, sought, their_key, used, place),
            *self._unused(theirs, theirs.live & ~used),
            *(f"In {quoted(self._theirs.name, 200)}: {remark}" for remark in theirs.remarks),
        ]
        for our, their in twins.items():
            self._require_agreement(ours, our, theirs, their, match)
        places = theirs.tally.places.take(np.maximum(match, 0))
        files = [File(file.name or self._theirs.name, file.style) for file in places.files]
        found = pl.Series(match).replace(-1, None)
        return replace(
            tally,
            cells={
                **tally.cells,
                **{
                    self._width + f.column: theirs.tally.cells[f.column].gather(found)
                    for f in sought
                },
            },
            remarks=[*tally.remarks, *remarks],
            joined={self._width + f.column: replace(places, files=files) for f in sought},
            unmatched=Unmatched(_matters(ours, own, match), self._our_keys, self._theirs.name),
        )

    def _require_one_match(
        self, theirs: Rows, sought: Sequence[Field], key: Ints, used: Bools, place: Ints
    ) -> list[str]:
        """A key may repeat only where its rows agree on all that is looked up."""
        repeated = used & (np.bincount(key[used], theirs.count[used], len(place))[key] > 1)
        if not repeated.any():
            return []
        name = quoted(self._theirs.name, 200)
        for field in sought:
            texts = theirs.texts(field)
            value = factorise(comparable(texts.distinct, theirs.keeps_case))[1][texts.index]
            if (differs := used & (value != value[place[key]])).any():
                raise InputError(
                    f"{name} has several rows for {_keys(theirs, self._their_keys, differs)}, "
                    f"which differ in {quoted(theirs.name(field))}. Name enough columns in --on "
                    "to tell them apart, or swap the two tables.",
                    option="on",
                    file=self._theirs.name,
                    column=theirs.name(field),
                )
        keys = _keys(theirs, self._their_keys, repeated)
        return [f"{name} has several rows for {keys}. They agree, and were used once."]

    def _unused(self, theirs: Rows, unused: Bools) -> list[str]:
        if not unused.any():
            return []
        return [
            f"No row matches {theirs.count[unused].sum():,.0f} of the rows of "
            f"{quoted(self._theirs.name, 200)}: {_keys(theirs, self._their_keys, unused)}."
        ]

    def _require_agreement(
        self, ours: Rows, our: Field, theirs: Rows, their: Field, match: Ints
    ) -> None:
        name = ours.name(our)
        first, second = _shared_keys(ours, [our._replace(part="")], theirs, [their])
        ours.refuse(
            (match >= 0) & (second[match] != _NO_KEY) & (first != second[match]),
            our,
            lambda _: (
                f"both tables have this column, and they differ. Name the first table's as "
                f"{quoted(name + '#1')}, or the second's as {quoted(name + '#2')}."
            ),
        )


def settle_unmatched(rows: Rows) -> None:
    """Rows that `--where` leaves out by their own columns need no match."""
    unmatched, choice = rows.tally.unmatched, rows.options.get("unmatched")
    if unmatched is None or not unmatched.rows.any():
        return
    own = [test for test in rows.tests if test[0].column not in rows.tally.joined]
    lacking = unmatched.rows & rows.live & ~where.excluded(rows.among(rows.live), own)
    if not lacking.any():
        return
    fault = f"{quoted(unmatched.table, 200)} has no row for {_keys(rows, unmatched.keys, lacking)}."
    if choice is None:
        advice = (
            "Correct the tables, or add `--unmatched skip` to leave such rows out, or "
            "`--unmatched keep` to read the second table's columns as blank there."
        )
        rows.refuse(lacking, unmatched.keys[0], lambda _: f"{fault} {advice}", "unmatched")
    rows.remarks.append(fault)
    rows.leave_out(lacking & (choice == "skip"), "no match in --join")


def _shared_keys(
    ours: Rows, our_fields: Sequence[Field], theirs: Rows, their_fields: Sequence[Field]
) -> tuple[Ints, Ints]:
    """A number for each row of both tables, equal where all the fields are. A blank is no key."""
    frame = pl.DataFrame(
        {
            str(number): pl.concat([ours.comparable(our), theirs.comparable(their)])
            for number, (our, their) in enumerate(zip(our_fields, their_fields, strict=True))
        }
    )
    joined = frame.select(pl.concat_str(pl.all(), separator="\0")).to_series()
    blank = frame.select(pl.any_horizontal(pl.all() == "")).to_series().to_numpy()
    key = np.where(blank, _NO_KEY, factorise(joined)[1])
    return key[: len(ours.live)], key[len(ours.live) :]


def _matters(ours: Rows, fields: Sequence[Field], match: Ints) -> Bools:
    """A row with no report is skipped in any case, so it needs no match."""
    lacking = match < 0
    for field in fields:
        if field.is_outcome and field.option != "retest":
            lacking &= ~ours.blank(field)
    return lacking


def _keys(rows: Rows, fields: Sequence[Field], marked: Bools) -> str:
    chosen = np.flatnonzero(marked)
    columns = [rows.texts(field).distinct[rows.texts(field).index[chosen]] for field in fields]
    return listed(sorted({", ".join(key) for key in zip(*columns, strict=True)}), 5)
