"""Several tables as one, matched by the names of their columns."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.lazy import Lazy
from coarsefit.model.rule import fold
from coarsefit.tables.cells import as_text
from coarsefit.tables.scans.headers import matches
from coarsefit.tables.scans.repeats import require_different_starts, require_distinct
from coarsefit.tables.scans.scan import Field, File, Places, Scan, Tally

FILE = "file"


class Stack(Scan):
    """Its last column is `file`, unless one of the tables has a column of that name."""

    def __init__(self, parts: Sequence[Scan], names: Sequence[str], may_repeat: bool) -> None:
        self._parts = parts
        self._names = names
        self._may_repeat = may_repeat
        spelled: dict[tuple[str, int], str] = {}
        self._own: list[dict[tuple[str, int], int]] = []  # Each part's place for each column.
        for part in parts:
            seen: Counter[str] = Counter()
            self._own.append({})
            for place, column in enumerate(part.columns):
                seen[fold(column)] += 1
                spelled.setdefault((fold(column), seen[fold(column)]), column)
                self._own[-1][fold(column), seen[fold(column)]] = place
        self._keys = list(spelled)
        self.columns = list(spelled.values())
        if not matches(self.columns, FILE):
            self.columns.append(FILE)
        self.name = names[0] if len(parts) == 1 else f"{len(parts):,} files"
        self.advice = parts[0].advice
        self.in_memory = all(part.in_memory for part in parts)
        self.types = {}
        for place, key in enumerate(self._keys):
            first, *rest = (
                p.types.get(own.get(key, -1)) for p, own in zip(parts, self._own, strict=True)
            )
            if first and all(other == first for other in rest):
                self.types[place] = first

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        real = [field for field in fields if field.column < len(self._keys)]
        tallies = [self._tally_part(part, real, merge) for part in range(len(self._parts))]
        if len(real) == len(fields) and not self._may_repeat:
            self._require_distinct(real)
        file = np.repeat(np.arange(len(tallies)), [len(tally.count) for tally in tallies])
        cells = {}
        for column in sorted({field.column for field in fields}):
            if column == len(self._keys):
                cells[column] = pl.Series(_labels(self._names))[file]
            else:
                own = (places[self._keys[column]] for places in self._own)
                cells[column] = _joined([t.cells[i] for t, i in zip(tallies, own, strict=True)])
        files = [
            File(name if len(tallies) > 1 else "", tally.places.files[0].style)
            for name, tally in zip(self._names, tallies, strict=True)
        ]
        rows = Lazy(lambda: np.concatenate([tally.places.rows() for tally in tallies]))
        return Tally(
            cells,
            np.concatenate([tally.count for tally in tallies]),
            Places(files, file, rows),
            sum((Counter(tally.skipped) for tally in tallies), Counter[str]()),
            self._remarks(tallies),
        )

    def _tally_part(self, part: int, fields: Sequence[Field], merge: bool) -> Tally:
        scan, name, own = self._parts[part], self._names[part], self._own[part]
        for field in fields:
            if self._keys[field.column] not in own:
                column = self.columns[field.column].strip()
                known = [each.strip() for each in scan.columns if each.strip()]
                raise InputError(
                    f"{quoted(name, 200)} has no column {quoted(column)}, which other files have."
                    f"{suggestion(column, known)} Its columns are {listed(known, 20)}. If it has "
                    "another name there, use --rename.",
                    option=field.option,
                    file=name,
                    column=column,
                )
        placed = [field._replace(column=own[self._keys[field.column]]) for field in fields]
        try:
            return scan.tally(placed, merge)
        except InputError as error:
            raise (in_file(error, name) if len(self._parts) > 1 else error) from None

    def _require_distinct(self, fields: Sequence[Field]) -> None:
        if len(self._parts) < 2:
            return
        shared = [key for key in self._keys if key[0] and all(key in own for own in self._own)]
        needed = [self._keys[field.column] for field in fields if field.is_outcome]
        numbers = [self._keys[field.column] for field in fields if not field.is_label]

        def prints(keys: Sequence[tuple[str, int]]) -> list[pl.Series]:
            return [
                part.fingerprints([own[key] for key in keys], [own[key] for key in needed])
                for part, own in zip(self._parts, self._own, strict=True)
            ]

        require_distinct(prints(shared), self._names, len(shared))
        if numbers and len(numbers) < len(shared):  # A column such as the day of export may differ.
            require_different_starts(prints(numbers), self._names, changes=8)

    def _remarks(self, tallies: Sequence[Tally]) -> list[str]:
        """What is true of every file is said once."""
        times = Counter(remark for tally in tallies for remark in set(tally.remarks))
        remarks = []
        for name, tally in zip(self._names, tallies, strict=True):
            for remark in tally.remarks:
                common = times[remark] == len(tallies)
                remarks.append(remark if common else f"In {quoted(name, 200)}: {remark}")
            if not len(tally.count):
                remarks.append(f"{quoted(name, 200)} has a header but no rows.")
        return remarks


def in_file(error: InputError, name: str) -> InputError:
    if quoted(name, 200) in error.message:
        error.file = name
        return error
    return error.within(f"In {quoted(name, 200)}", file=name)


def _labels(names: Sequence[str]) -> list[str]:
    """The names without their folders, if that tells them apart."""
    short = [os.path.basename(name) for name in names]
    return short if len(set(map(fold, short))) == len(short) else list(names)


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    alike = all(part.dtype == parts[0].dtype for part in parts)
    return pl.concat([part if alike else as_text(part) for part in parts])
