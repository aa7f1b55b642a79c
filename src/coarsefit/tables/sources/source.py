"""What every source of rows offers, and the source that polars can scan."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from coarsefit.errors import InputError, quoted

ROWS = "rows"  # In a tally, the number of rows with these values. Other columns are c0, c1, ...


def slot(column: int) -> str:
    """A column's name inside a tally, where users' names could collide or be taken for patterns."""
    return f"c{column}"


class Source(ABC):
    name: str
    columns: Sequence[str]
    in_memory = False
    remarks: Sequence[str] = ()
    # Text that matches this is a number with a decimal point, though `1.500` could be thousands.
    decimal_point = r"\."
    # Whether that is certain because the program that saved the file wrote the number.
    typed_numbers = False

    @abstractmethod
    def tally(self, columns: Sequence[int], merge: bool = True) -> pl.DataFrame:
        """The distinct rows of some columns, with how often each occurs; or all rows, once each."""

    @abstractmethod
    def locate(self, cells: pl.DataFrame) -> tuple[int | None, int]:
        """The number of the first row among some of a tally's, if known, and which one it is."""

    def place(self, row: int | None, column: str | None) -> str:
        """How a message begins that is about one row, or one of its cells."""
        where = "A row" if row is None else f"Row {row:,}"
        return where if column is None else f"{where}, column {quoted(column)}"

    def skipped(self) -> dict[str, int]:
        """Rows that were left out of the tally, by reason."""
        return {}


@dataclass
class PolarsSource(Source):
    name: str
    columns: Sequence[str]
    frame: pl.LazyFrame  # Its columns are named by `slot`.
    first_row: int = 1
    in_memory: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame | pl.LazyFrame) -> "PolarsSource":
        try:
            columns = frame.collect_schema().names()
        except pl.exceptions.PolarsError as error:
            raise unreadable(name, error) from None
        slotted = frame.lazy().rename({column: slot(i) for i, column in enumerate(columns)})
        return cls(name, columns, slotted, in_memory=isinstance(frame, pl.DataFrame))

    def tally(self, columns: Sequence[int], merge: bool = True) -> pl.DataFrame:
        if not merge:
            return self.collect(self.frame.select(*map(slot, columns), pl.lit(1).alias(ROWS)))
        return self.collect(self.frame.group_by(list(map(slot, columns))).agg(count_rows()))

    def locate(self, cells: pl.DataFrame) -> tuple[int | None, int]:
        keys = [column for column in cells.columns if column != ROWS]
        numbered = self.frame.select(keys).with_row_index("row", self.first_row)
        first = numbered.group_by(keys).agg(pl.col("row").min())
        return first_among(self.collect(first), cells)

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect(engine="in-memory" if self.in_memory else "streaming")
        except pl.exceptions.PolarsError as error:
            raise unreadable(self.name, error) from None


def count_rows() -> pl.Expr:
    return pl.len().alias(ROWS)


def first_among(first_rows: pl.DataFrame, cells: pl.DataFrame) -> tuple[int | None, int]:
    """`Source.locate`, given the first row of every distinct set of values."""
    keys = [column for column in first_rows.columns if column != "row"]
    found = first_rows.join(cells.with_row_index("cell"), on=keys, nulls_equal=True)
    earliest: dict[str, Any] = next(
        found.sort("row").iter_rows(named=True), {"row": None, "cell": 0}
    )
    return earliest["row"], earliest["cell"]


def unreadable(name: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0]
    hint = ""
    if "utf" in cause.lower():
        cause, hint = (
            "its later rows are not UTF-8 text",
            " Name its encoding, like --encoding cp1252.",
        )
    elif "CSV malformed" in cause or "escaped" in str(error) or "could not parse" in cause:
        cause, hint = 'it has a stray or unclosed quote (")', " Remove or close it."
    return InputError(f"Cannot read {quoted(name, 200)}: {cause.rstrip('.')}.{hint}", option="file")
