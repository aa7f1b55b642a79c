"""The rows under a sheet's header, held in order, for the rules that depend on that order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import quoted
from coarsefit.tables.cells import factorise
from coarsefit.tables.numbers import readings
from coarsefit.tables.scans.scan import slot

BLANK, DIGITS, WORDS = range(3)  # What a cell looks like.


@dataclass(frozen=True)
class Body:
    """No row is empty. A blank cell is the empty text."""

    cells: pl.DataFrame
    row: Ints  # Each one's number in the sheet.
    after_gap: Bools  # Whether an empty row, a title or a header stands right above it.

    @classmethod
    def of(cls, cells: pl.DataFrame, first_row: int) -> "Body":
        cells = cells.select(pl.all().fill_null("").str.strip_chars())
        every = cls(cells, np.arange(cells.height) + first_row, np.zeros(cells.height, np.bool_))
        return every.without(~cells.select(pl.any_horizontal(pl.all() != "")).to_numpy()[:, 0])

    def __len__(self) -> int:
        return len(self.row)

    def column(self, place: int) -> pl.Series:
        return self.cells[slot(place)]

    def with_column(self, place: int, cells: pl.Series) -> "Body":
        return replace(self, cells=self.cells.with_columns(cells.alias(slot(place))))

    def without(self, dropped: Bools) -> "Body":
        if not dropped.any():
            return self
        after_gap = self.after_gap | np.r_[False, dropped[:-1]]
        return Body(self.cells.filter(~dropped), self.row[~dropped], after_gap[~dropped])

    @cached_property
    def looks(self) -> Ints:
        """BLANK, DIGITS or WORDS, for each row and column."""
        cell = pl.all()
        looks = (cell != "").cast(pl.Int8) * (WORDS - cell.str.contains("[0-9]").cast(pl.Int8))
        return self.cells.select(looks).to_numpy()

    def numbers(self, place: int) -> Floats:
        """A rough reading, NaN where a cell is no count. A mark in doubt separates thousands."""
        texts, index = factorise(self.column(place))
        values = np.fmax(*readings(texts, counts=True))[index]
        return np.where(values >= 0, values, np.nan)

    def quote(self, index: int) -> str:
        """A row as a message shows it."""
        return quoted(", ".join(filter(None, self.cells.row(index))))
