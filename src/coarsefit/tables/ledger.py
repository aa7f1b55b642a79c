"""The account of every row: which are in use, which were skipped, and which are at fault."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.model.reports import Skipped
from coarsefit.tables.cells import as_text, factorise
from coarsefit.tables.conditions import Condition
from coarsefit.tables.scans.scan import Field, Scan, Tally

LEFT_OUT = "left out by --where"


@dataclass(frozen=True)
class Texts:
    """Row r of a tally holds distinct[index[r]]. A blank cell is ""."""

    distinct: pl.Series
    index: Ints

    def where(self, condition: pl.Series) -> Bools:
        return np.asarray(condition.to_numpy()[self.index])

    def of_row(self, row: int) -> str:
        return str(self.distinct[int(self.index[row])])


class Ledger:
    """The rows of a tally. `live` marks those that are still in use."""

    def __init__(
        self,
        scan: Scan,
        tally: Tally,
        options: Mapping[str, Any],
        tests: Sequence[tuple[Field, Condition]] = (),
    ) -> None:
        self.scan = scan
        self.tally = tally
        self.options = options
        self.keeps_case = options.get("case") == "keep"
        self.tests = tests  # The conditions of --where.
        self.count = tally.count
        self.live: Bools = np.ones(len(self.count), dtype=np.bool_)
        self.left_out = ~self.live  # By those conditions.
        self.remarks = list(tally.remarks)
        self._skipped = Counter(tally.skipped)
        self._texts: dict[int, Texts] = {}
        self.skip(self._repeats_header(), "repeated header")
        if not self.live.any():
            raise InputError(
                f"{quoted(scan.name, 200)} has a header but no rows at all.", option="file"
            )

    def name(self, field: Field) -> str:
        return self.scan.columns[field.column].strip()

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(Skipped(reason, rows) for reason, rows in self._skipped.items() if rows)

    def skip(self, marked: Bools, reason: str) -> None:
        self._skipped[reason] += int(self.count[marked & self.live].sum())
        self.live = self.live & ~marked

    def leave_out(self, marked: Bools, reason: str = LEFT_OUT) -> None:
        self.left_out = self.left_out | (marked & self.live)
        self.skip(marked, reason)

    def among(self, live: Bools) -> Self:
        """A view with other rows in use. What is skipped or remarked there stays there."""
        view = copy(self)
        view.live = live
        view.remarks = []
        view._skipped = Counter()
        return view

    def error(
        self,
        marked: Bools,
        field: Field | None,
        message: Callable[[int], str],
        option: str | None = None,
    ) -> InputError:
        """An error about the first marked row. `message` is given its place in the tally."""
        places = self.tally.places_of(field.column if field else None)
        numbers, rows = places.rows(), np.flatnonzero(marked)
        row = int(rows[np.lexsort((numbers[rows], places.file[rows]))[0]])
        number = int(numbers[row]) or None
        column = field and self.name(field)
        file = places.files[places.file[row]].name
        return InputError(
            f"{f'In {quoted(file, 200)}: ' if file else ''}{self.scan.place(number, column)}: "
            + message(row),
            file=file or self.scan.name or None,
            option=option or (field.option if field else None),
            row=number,
            column=column,
            value=field and self.texts(field).of_row(row),
        )

    def refuse(
        self,
        bad: Bools,
        field: Field | float | None,
        message: Callable[[int], str],
        option: str | None = None,
    ) -> None:
        """Raise for the first bad row that is still in use."""
        bad = bad & self.live
        if not bad.any():
            return
        if field is not None and not isinstance(field, Field):
            raise InputError(message(int(bad.argmax())), option=option, value=field)
        others = int(self.count[bad].sum()) - 1
        more = f" ({others:,} more {'row has' if others == 1 else 'rows have'} such a fault.)"
        raise self.error(bad, field, lambda row: message(row) + (more if others else ""), option)

    def texts(self, field: Field) -> Texts:
        if field.column not in self._texts:
            cells = self.tally.cells[field.column]
            if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
                raise InputError(
                    f"The column {quoted(self.name(field))} holds {cells.dtype}, not text, numbers "
                    "or dates.",
                    option=field.option,
                )
            distinct, index = factorise(cells)
            self._texts[field.column] = Texts(as_text(distinct), index)
        return self._texts[field.column]

    def _repeats_header(self) -> Bools:
        """Files that were pasted together keep their headers."""
        repeats = np.full(len(self.count), len(self.tally.cells) > 1)
        for column in self.tally.cells.keys() - self.tally.joined.keys():
            if not repeats.any() or self.tally.cells[column].dtype != pl.String:
                return np.zeros_like(repeats)
            cells = self.tally.cells[column].fill_null("").str.strip_chars().str.to_lowercase()
            repeats &= (cells == self.scan.columns[column].strip().lower()).to_numpy()
        return repeats
