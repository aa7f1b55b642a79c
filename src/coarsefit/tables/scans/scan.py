"""What every opened table offers: its columns, and a tally of some of them."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.lazy import Lazy
from coarsefit.model.groups import ColumnType

BLOCK = "block"  # The column of titles, where a sheet holds several tables.
ROWS, ROW = "rows", "row"  # Beside the columns c0, c1, ...: how many rows, and the first one.

_SHORT = 500_000

# What the columns of some options hold. Any other column holds labels.
_OUTCOMES = {"report", "retest", "positives", "negatives", "freq", "caught"}
_COUNTS = {"size", "total_size", "pools", "positives", "negatives", "freq", "report", "caught"}
_MEASURES = {"amount", "total_amount", "dilution", "nights", "total_nights"}


def slot(column: int) -> str:
    """A column's name inside a query, where users' names could collide or be taken for patterns."""
    return f"c{column}"


class Field(NamedTuple):
    """A column that an option names, or one part of the dates in it."""

    column: int
    option: str
    part: str = ""
    chosen: bool = False  # Whether its name, such as `size#1`, set it apart from a namesake.

    @property
    def is_outcome(self) -> bool:
        """Whether it holds what was observed, which is never filled in from another row."""
        return self.option in _OUTCOMES

    @property
    def is_count(self) -> bool:
        return self.option in _COUNTS

    @property
    def is_label(self) -> bool:
        return self.option not in _OUTCOMES | _COUNTS | _MEASURES


class Style(NamedTuple):
    """How a file writes its numbers and dates."""

    # Text that matches this has a decimal point, though `1.500` could be thousands.
    decimal_point: str = r"\."
    # Whether that is certain, because the program that saved the file wrote the number.
    typed_numbers: bool = False
    day_zero: date = date(1899, 12, 30)  # The day that a spreadsheet numbers 0.
    zone_lost: bool = False  # Whether times with a zone are shown in the engine's, not their own.


class File(NamedTuple):
    name: str  # Empty where a message needs none, since there is only one file.
    style: Style


@dataclass(frozen=True)
class Places:
    """Where each row of a tally first stands."""

    files: Sequence[File]
    file: Ints
    rows: Callable[[], Ints]  # 0 where unknown. It may be slow, and only a message needs it.

    def take(self, chosen: Ints) -> "Places":
        return Places(self.files, self.file[chosen], lambda: self.rows()[chosen])

    def settled(self, numbered: bool) -> "Places":
        """The same with no tie to any file."""
        return replace(self, rows=(self.rows() if numbered else 0 * self.file).copy)


class Unmatched(NamedTuple):
    """The rows of a tally that a join found nothing for."""

    rows: Bools
    keys: Sequence[Field]
    table: str


@dataclass(frozen=True)
class Tally:
    """The rows of some columns, with equal ones merged where that saves work, and their counts."""

    cells: Mapping[int, pl.Series]
    count: Floats
    places: Places
    skipped: Mapping[str, int] = field(default_factory=dict)  # Rows left out, by reason.
    remarks: Sequence[str] = ()
    joined: Mapping[int, Places] = field(default_factory=dict)  # Of the columns looked up.
    unmatched: Unmatched | None = None

    def places_of(self, column: int | None) -> Places:
        return self.places if column is None else self.joined.get(column, self.places)

    def sorted(self) -> "Tally":
        """In an order that is the same on every run, so that sums of floats are too."""
        frame = pl.DataFrame({slot(column): cells for column, cells in self.cells.items()})
        order = frame.select(pl.arg_sort_by(frame.columns, maintain_order=True)).to_numpy()[:, 0]
        return replace(
            self,
            cells={column: cells[order] for column, cells in self.cells.items()},
            count=self.count[order],
            places=self.places.take(order),
            joined={column: places.take(order) for column, places in self.joined.items()},
            unmatched=self.unmatched and self.unmatched._replace(rows=self.unmatched.rows[order]),
        )


class Scan(ABC):
    name: str
    columns: Sequence[str]
    in_memory = False
    distributed = False  # Whether its rows stay in an engine of their own.
    advice = ""  # What else to say if a column is not found.
    types: Mapping[int, ColumnType] = {}  # Of the columns that are more than text.

    @abstractmethod
    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        """Without `merge`, equal rows stay apart and in their order."""

    def fingerprints(self, columns: Sequence[int], needed: Sequence[int]) -> pl.Series:
        """In order, a hash of some columns for each row that has something in the needed ones."""
        raise NotImplementedError

    def place(self, row: int | None, column: str | None) -> str:
        """How a message begins that is about one row, or one of its cells."""
        where = "A row" if row is None else f"Row {row:,}"
        return where if column is None else f"{where}, column {quoted(column)}"


@dataclass
class PolarsScan(Scan):
    name: str
    columns: Sequence[str]
    frame: pl.LazyFrame  # Its columns are named by `slot`.
    first_row: int = 1
    in_memory: bool = field(default=False, kw_only=True)
    style: Style = field(default=Style(), kw_only=True)

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame | pl.LazyFrame) -> "PolarsScan":
        try:
            columns = frame.collect_schema().names()
        except pl.exceptions.PolarsError as error:
            raise unreadable(name, error) from None
        kinds = frame.collect_schema().dtypes()
        slotted = frame.lazy().select(
            _stored(pl.nth(i), kind).alias(slot(i)) for i, kind in enumerate(kinds)
        )
        scan = cls(name, columns, slotted, in_memory=isinstance(frame, pl.DataFrame))
        scan.types = dict(enumerate(map(ColumnType, slotted.collect_schema().dtypes())))
        return scan

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        keys = slots(fields)
        if merge and not (self.in_memory and self._is_short()):
            return self.tally_of(self.collect(self.frame.group_by(keys).agg(pl.len().alias(ROWS))))
        return self.tally_of(self.collect(self.frame.select(*keys, pl.lit(1).alias(ROWS))))

    def _is_short(self) -> bool:
        """Equal pools are merged later in any case, so a short frame gains nothing by it here."""
        return bool(self.collect(self.frame.select(pl.len())).item() <= _SHORT)

    def tally_of(self, counted: pl.DataFrame) -> Tally:
        keys = counted.drop(ROWS)

        def first_rows() -> Ints:
            numbered = self.frame.select(keys.columns).with_row_index(ROW, self.first_row)
            first = self.collect(numbered.group_by(keys.columns).agg(pl.col(ROW).min()))
            found = keys.join(first, keys.columns, "left", nulls_equal=True, maintain_order="left")
            return found[ROW].fill_null(0).to_numpy().astype(np.int64)

        cells = {int(column.name[1:]): column for column in keys}
        count = counted[ROWS].to_numpy().astype(np.float64)
        file = np.zeros(len(count), dtype=np.int64)
        return Tally(cells, count, Places([File("", self.style)], file, Lazy(first_rows)))

    def fingerprints(self, columns: Sequence[int], needed: Sequence[int]) -> pl.Series:
        def text(column: int) -> pl.Expr:
            cells = pl.col(slot(column)).cast(pl.String).fill_null("").str.strip_chars()
            cells = cells.str.replace(r"(\.0| 00:00:00)$", "").str.to_lowercase()
            # A spreadsheet saves a date again in its own order, and without its zeros.
            parts = cells.str.replace_all(r"\b(?:20(\d\d)|0(\d))\b", "${1}${2}").str.extract_all(
                r"\d+"
            )
            is_date = cells.str.contains(r"^\d+[-/.]\d+[-/.]\d+$")
            return pl.when(is_date).then(parts.list.sort().list.join("-")).otherwise(cells)

        kinds = self.frame.collect_schema()
        flat = [column for column in columns if not kinds[slot(column)].is_nested()]
        rows = self.frame.filter(*(text(column) != "" for column in needed or flat[:1]))
        return self.collect(
            rows.select(pl.concat_str(map(text, flat), separator="\0").hash())
        ).to_series()

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect(engine="in-memory" if self.in_memory else "streaming")
        except pl.exceptions.PolarsError as error:
            raise unreadable(self.name, error) from None


@dataclass
class Kept(Scan):
    """The columns that reports hold on to, so that their file is never read again."""

    name: str
    columns: Sequence[str]
    kept: Tally

    @classmethod
    def of(cls, scan: Scan, tally: Tally, numbered: bool) -> "Kept":
        places = tally.places.settled(numbered)
        joined = {column: each.settled(numbered) for column, each in tally.joined.items()}
        kept = cls(scan.name, scan.columns, replace(tally, places=places, joined=joined))
        kept.types = scan.types
        return kept

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        for each in fields:
            if each.column not in self.kept.cells:
                name = self.columns[each.column].strip()
                raise InputError(
                    f"These reports did not keep the column {quoted(name)}. Give cf.read "
                    f"`--keep {name}`, or give the file itself.",
                    option=each.option,
                    column=name,
                )
        return self.kept


def _stored(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Another library's type as it is stored, but a period of pandas as its name."""
    if not isinstance(dtype, pl.Extension):
        return column
    if dtype.ext_name() != "pandas.period":
        return column.ext.storage()

    def names(ordinals: pl.Series) -> pl.Series:
        import pandas as pd

        frequency = json.loads(dtype.ext_metadata() or "")["freq"]
        distinct = ordinals.drop_nulls().unique()
        periods = {each: str(pd.Period(ordinal=each, freq=frequency)) for each in distinct}
        return ordinals.replace_strict(periods, default=None, return_dtype=pl.String)

    return column.ext.storage().map_batches(names, pl.String, is_elementwise=True)


def slots(fields: Sequence[Field]) -> list[str]:
    return [slot(column) for column in sorted({each.column for each in fields}) or [0]]


def unreadable(name: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0]
    hint = ""
    if "utf" in cause.lower():
        cause = "its later rows are not UTF-8 text"
        hint = " Name its encoding, like `--encoding cp1252`."
    elif "CSV malformed" in cause or "escaped" in str(error) or "could not parse" in cause:
        cause = "it has a stray or unclosed quotation mark"
        hint = " Remove or close it."
    return InputError(f"Cannot read {quoted(name, 200)}: {cause.rstrip('.')}.{hint}", option="file")
