"""The one way in: a source is opened, its columns are found, and its rows are tallied once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from coarsefit import progress
from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.numbers import exact, is_ratio, spelling_hint
from coarsefit.model.rule import fold
from coarsefit.options import NumberOrColumn
from coarsefit.tables import dates, where
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans import open_scan
from coarsefit.tables.scans.headers import Wanted, find_column, matches
from coarsefit.tables.scans.scan import Field, Kept, Scan
from coarsefit.tables.source import Source


@dataclass(frozen=True)
class OpenTable:
    source: Source
    scan: Scan

    def has(self, name: str) -> bool:
        return bool(matches(self.scan.columns, name))

    def field(self, name: str, option: str) -> Field:
        """The column that an option names, or a part of its dates such as `Date:epiweek`."""
        name = str(name)
        column, part = (name, "") if self.has(name) else split_part(name)
        stem, colon, rest = name.rpartition(":")
        if colon and not part and not self.has(name) and self.has(stem):
            raise InputError(
                f"{quoted(rest)} is not a part of a date. Choose from {', '.join(dates.PARTS)}.",
                option=option,
                value=name,
            )
        return Field(find_column(self.scan.columns, column, option), option.replace("-", "_"), part)

    def value(self, value: object, option: str) -> Field | float:
        """What an option means that takes a column or a number."""
        number = None if type(value) is str else exact(value)
        if isinstance(value, NumberOrColumn) and number is not None and self.has(value):
            raise InputError(
                f"{quoted(value)} is both a number and the name of a column. Write "
                f"`{flag(option)} {value}.0` for the number, or `{flag(option)} {value}#1` for "
                "the column.",
                option=option,
            )
        if number is not None and is_ratio(value) and Field(0, option).is_count:
            raise InputError(f"{flag(option)} is a count, not {quoted(value)}.", option=option)
        if number is not None and abs(number) < 1e300:
            return float(number)
        if isinstance(value, NumberOrColumn) and not self.has(value) and spelling_hint(value):
            raise InputError(
                f"{flag(option)} is {quoted(value)}, which is ambiguous.{spelling_hint(value)}",
                option=option,
                value=value,
            )
        if not isinstance(value, str):
            raise InputError(
                f"With a file or a dataframe, {flag(option)} takes a column's name or one number.",
                option=option,
            )
        return Field(find_column(self.scan.columns, value, option), option.replace("-", "_"))

    def rows(
        self, used: Iterable[Field | float], merge: bool = True, ordered: bool = False
    ) -> Rows:
        """The tally of some fields, less the rows that `--where` leaves out."""
        conditions = self.source.options.get("where", ())
        tests = [(self.field(each.column, "where"), each) for each in conditions]
        fields = [each for each in used if isinstance(each, Field)] + [f for f, _ in tests]
        for _ in progress.track([self], f"Reading {self.scan.name}", always=True):
            tally = self.scan.tally(fields, merge)
        tally = replace(
            tally, style=tally.style._replace(decimal=self.source.options.get("decimal"))
        )
        tally = tally.sorted() if ordered and merge else tally
        rows = Rows(self.scan, tally, self.source.options, tests)
        rows.leave_out(where.excluded(rows, tests))
        return rows

    def keeping(self, rows: Rows, numbered: bool) -> "OpenTable":
        """A table of these rows alone, which holds no file or dataframe."""
        return OpenTable(replace(self.source, files=()), Kept.of(self.scan, rows.tally, numbered))


def open_table(source: Source, names: Iterable[object], usual: Wanted = ()) -> OpenTable:
    """The header is the row that has the most of `names`, and of the `usual` choices of name."""
    filters = (condition.column for condition in source.options.get("where", ()))
    wanted: list[Sequence[str]] = [
        (name, split_part(name)[0])
        for name in (*names, *filters)
        if isinstance(name, str) and (type(name) is str or exact(name) is None)
    ]
    (file,) = source.files
    return OpenTable(source, open_scan(file, [*wanted, *usual], source.options))


def split_part(name: str) -> tuple[str, str]:
    """`Date:epiweek` as a column and a part of its dates."""
    column, colon, part = name.rpartition(":")
    return (column, fold(part)) if colon and fold(part) in dates.PARTS else (name, "")
