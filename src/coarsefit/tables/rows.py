"""A tally of raw cells, read as numbers and labels, with an account of every row."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coarsefit import progress
from coarsefit.arrays import Bools, Floats, Ints, rank
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Key
from coarsefit.model.numbers import exact
from coarsefit.model.reports import Origin, Skipped
from coarsefit.model.rule import fold
from coarsefit.tables import dates, labels
from coarsefit.tables.numbers import read_numbers
from coarsefit.tables.options import NumberOrColumn
from coarsefit.tables.sources.headers import find_column, matches
from coarsefit.tables.sources.source import ROWS, Source, slot


class Field(NamedTuple):
    """A column of the source that an option names, or one part of the dates in it."""

    column: int
    option: str
    part: str = ""


@dataclass(frozen=True)
class Texts:
    """Row r of a tally holds distinct[index[r]]. A blank cell is ""."""

    distinct: pl.Series
    index: Ints

    def where(self, condition: pl.Series) -> Bools:
        return np.asarray(condition.to_numpy()[self.index])

    def of_row(self, row: int) -> str:
        return str(self.distinct[int(self.index[row])])


def split_part(name: str) -> tuple[str, str]:
    """`Date:epiweek` as a column and a part of its dates."""
    column, colon, part = name.rpartition(":")
    return (column, fold(part)) if colon and fold(part) in dates.PARTS else (name, "")


def find_field(source: Source, name: str, option: str) -> Field:
    name = str(name)
    column, part = (name, "") if matches(source.columns, name) else split_part(name)
    stem, colon, rest = name.rpartition(":")
    if colon and not part and not matches(source.columns, name) and matches(source.columns, stem):
        raise InputError(
            f"{quoted(rest)} is not a part of a date. Choose from {', '.join(dates.PARTS)}.",
            option=option,
        )
    return Field(find_column(source.columns, column, option), option, part)


def find_value(source: Source, value: object, option: str) -> Field | float:
    """What an option means that takes a column or a number."""
    number = None if type(value) is str else exact(value)
    if isinstance(value, NumberOrColumn) and number is not None and matches(source.columns, value):
        raise InputError(
            f"--{option} {value} is both a number and the name of a column. Write {value}.0 for "
            f"the number, or {value}#1 for the column.",
            option=option,
        )
    if number is not None and abs(number) < 1e300:
        return float(number)
    if not isinstance(value, str):
        raise InputError(
            f"With a file or a dataframe, --{option} takes a column's name or one number.",
            option=option,
        )
    return Field(find_column(source.columns, value, option), option)


class Rows:
    """The distinct rows of some fields. `count` is how many rows of the source each stands for."""

    def __init__(
        self,
        source: Source,
        fields: Iterable[Field],
        options: Mapping[str, Any],
        merge: bool = True,
        ordered: bool = False,
    ) -> None:
        self.source, self.options = source, options
        columns = sorted({field.column for field in fields}) or [0]
        for _ in progress.track([source], f"Reading {source.name}", always=True):
            self._tally = source.tally(columns, merge)
        if ordered and merge:  # Sums of floats then come out the same on every run.
            self._tally = self._tally.sort(pl.exclude(ROWS))
        self.count: Floats = self._tally[ROWS].to_numpy().astype(np.float64)
        self.live: Bools = np.ones(len(self.count), dtype=np.bool_)
        self.remarks = list(source.remarks)
        self._skipped = Counter(source.skipped())
        self._texts: dict[int, Texts] = {}
        self.skip(self._repeats_header(columns), "repeated header")
        if not self.live.any():
            raise InputError(
                f"{quoted(source.name, 200)} has a header but no rows at all.", option="file"
            )

    def name(self, field: Field) -> str:
        return self.source.columns[field.column].strip()

    def origin(self) -> Origin:
        skipped = tuple(Skipped(reason, rows) for reason, rows in self._skipped.items() if rows)
        return Origin(self.source.name, self.options, skipped, tuple(dict.fromkeys(self.remarks)))

    def skip(self, marked: Bools, reason: str) -> None:
        self._skipped[reason] += int(self.count[marked & self.live].sum())
        self.live = self.live & ~marked

    def first(self, marked: Bools, field: Field | float | None) -> tuple[str, int]:
        """The place in the source of the first marked row, and its row in the tally."""
        rows = np.flatnonzero(marked)
        number, which = self.source.locate(self._tally[rows])
        column = self.name(field) if isinstance(field, Field) else None
        return self.source.place(number, column), int(rows[which])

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
        option = option or (field.option if isinstance(field, Field) else None)
        if isinstance(field, float):
            raise InputError(message(int(bad.argmax())), option=option)
        place, row = self.first(bad, field)
        others = int(self.count[bad].sum()) - 1
        more = (
            f" ({others:,} more {'row has' if others == 1 else 'rows have'} such a fault.)"
            if others
            else ""
        )
        raise InputError(f"{place}: {message(row)}{more}", option=option)

    def is_numeric(self, field: Field) -> bool:
        return self._tally[slot(field.column)].dtype.is_numeric()

    def texts(self, field: Field) -> Texts:
        if field.column not in self._texts:
            cells = self._tally[slot(field.column)]
            if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
                raise InputError(
                    f"The column {quoted(self.name(field))} holds {cells.dtype}, not text, numbers "
                    "or dates.",
                    option=field.option,
                )
            distinct, index = _factorise(cells)
            self._texts[field.column] = Texts(_as_text(distinct), index)
        return self._texts[field.column]

    def blank(self, field: Field | float) -> Bools:
        if isinstance(field, float):
            return np.zeros_like(self.live)
        if self.is_numeric(field):
            return np.isnan(self._floats(field))
        texts = self.texts(field)
        return texts.where(texts.distinct == "")

    def numbers(
        self, field: Field | float, among: Bools | None = None, strict: bool = True
    ) -> Floats:
        """NaN for a blank cell. Text that is no number is refused in live rows, if `strict`."""
        if isinstance(field, float):
            return np.full(len(self.count), field)
        if self.is_numeric(field):
            return self._floats(field)
        texts, source = self.texts(field), self.source
        among = self.live if among is None else among
        read = read_numbers(
            texts.distinct, self.options.get("decimal"), source.decimal_point, source.typed_numbers
        )
        self.refuse(
            read.ambiguous[texts.index] & among,
            field,
            lambda row: (
                f"{quoted(texts.of_row(row))} is ambiguous: its mark could be a decimal mark or "
                "could separate thousands. Name the decimal mark with --decimal point or "
                "--decimal comma."
            ),
            "decimal",
        )
        values = read.values[texts.index]
        self.refuse(
            np.isnan(values) & ~self.blank(field) & among & strict,
            field,
            lambda row: (
                f"{quoted(texts.of_row(row))} is not a number, which --{field.option} needs. "
                "Correct the cell, or leave the row out with --where."
            ),
        )
        return values

    def key(self, field: Field, strict: bool = True) -> Key:
        """Labels for every row. A date that cannot be read is refused if `strict`, else blank."""
        texts, cells = self.texts(field), self._tally[slot(field.column)]
        plain = not field.part and "dates" not in self.options
        if plain and cells.dtype.is_integer() and not cells.has_nulls():
            return Key(texts.distinct.to_list(), texts.index, ordered=True)  # Already in order.
        days = (
            self.date_labels(field, texts.distinct)
            if field.part
            else self._plain_days(field, texts.distinct)
        )
        if days is None:
            return labels.label_key(texts.distinct, texts.index, self.count)
        self.refuse(
            texts.where(days.is_null() & (texts.distinct != "")) & strict,
            field,
            lambda row: (
                f"{quoted(texts.of_row(row))} is not a date. "
                + (
                    "If it is a spreadsheet's number of a day, add --dates excel."
                    if texts.of_row(row)[:5].isdecimal()
                    and len(texts.of_row(row).partition(".")[0]) == 5
                    else "Write it like 2024-03-04, or leave the row out with --where."
                )
            ),
        )
        return labels.label_key(days.fill_null(""), texts.index, self.count, field.part or "day")

    def date_labels(self, field: Field, texts: pl.Series) -> pl.Series:
        days, index = _factorise(texts.str.replace(dates.CLOCK, ""))
        found = dates.date_labels(
            days.to_list(), field.part or "day", self.options.get("dates"), self.name(field)
        )
        return pl.Series(found, dtype=pl.String).gather(index)

    def _plain_days(self, field: Field, texts: pl.Series) -> pl.Series | None:
        """Labels that are all whole days are spelled one way, to sort and plot by date."""
        filled = texts.filter(texts != "")
        if "dates" not in self.options and not filled.str.contains(labels.LOOKS_LIKE_A_DATE).all():
            return None
        if filled.is_empty() or filled.str.extract(dates.CLOCK, 0).str.contains("[1-9]").any():
            return None
        if self.options.get("dates") == "excel" and "date" not in fold(self.name(field)):
            return None
        days = self.date_labels(field, texts)
        return days if days.count() == len(filled) else None

    def _floats(self, field: Field) -> Floats:
        cells = self._tally[slot(field.column)]
        if cells.dtype == pl.Float32:  # Its decimal is what was meant: 0.1, not 0.100000001.
            cells = cells.cast(pl.String)
        return cells.cast(pl.Float64).to_numpy()

    def _repeats_header(self, columns: list[int]) -> Bools:
        """Files that were pasted together keep their headers."""
        repeats = np.full(len(self.count), len(columns) > 1)
        for column in columns:
            if not repeats.any() or self._tally[slot(column)].dtype != pl.String:
                return np.zeros_like(repeats)
            texts = self.texts(Field(column, ""))
            repeats &= texts.where(
                texts.distinct.str.to_lowercase() == self.name(Field(column, "")).lower()
            )
        return repeats


def _factorise(cells: pl.Series) -> tuple[pl.Series, Ints]:
    if cells.dtype.is_numeric():
        distinct = cells.unique().sort()
        if (
            cells.dtype.is_integer()
            and distinct[0] is not None
            and 0 <= distinct[0] <= distinct[-1] < 2**62
        ):
            return distinct, rank(cells.cast(pl.Int64).to_numpy(), distinct[-1] + 1)[0]
        return distinct, distinct.search_sorted(cells, side="left").to_numpy().astype(np.int64)
    cells = cells.cast(pl.String).fill_null("")
    distinct = cells.unique()
    return distinct, cells.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_integer():
        return values.cast(pl.String).fill_null("")
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    text = (
        values.cast(pl.String).fill_null("").str.replace_all("[\ufeff\u200b]", "").str.strip_chars()
    )
    return text.str.replace(r'^="(.*)"$', "${1}")  # How exports keep an id's zeros from Excel.
