"""The one way in: a source is opened, its columns are found, and its rows are tallied once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import IOBase

from coarsefit import progress
from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.numbers import exact, is_ratio, spelling_hint
from coarsefit.model.rule import fold
from coarsefit.options import NumberOrColumn
from coarsefit.tables import dates, where
from coarsefit.tables.join import Joined, settle_unmatched
from coarsefit.tables.paths import located
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans import name_of, open_scan
from coarsefit.tables.scans.headers import Wanted, find_column, matches
from coarsefit.tables.scans.recoding import Recoded, recoded_column, rename
from coarsefit.tables.scans.scan import BLOCK, Field, Kept, Scan
from coarsefit.tables.scans.stack import FILE, Stack, in_file
from coarsefit.tables.source import Pair, Source, companion, source


@dataclass(frozen=True)
class OpenTable:
    source: Source
    scan: Scan
    renamed: set[Pair]  # The renamings that found their column.
    inputs: tuple[str, ...]  # The paths that it is read from.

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
        return self._found(column, option)._replace(part=part)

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
        return self._found(value, option)

    def _found(self, name: str, option: str) -> Field:
        column = find_column(self.scan.columns, name, option, self.scan.advice)
        chosen = fold(name) != fold(self.scan.columns[column])
        return Field(column, option.replace("-", "_"), chosen=chosen)

    def rows(
        self, used: Iterable[Field | float], merge: bool = True, ordered: bool = False
    ) -> Rows:
        """The tally of some fields, less the rows that `--where` leaves out."""
        conditions = self.source.options.get("where", ())
        tests = [(self.field(each.column, "where"), each) for each in conditions]
        fields = [each for each in used if isinstance(each, Field)] + [f for f, _ in tests]
        for _ in progress.track([self], f"Reading {self.scan.name}", always=True):
            tally = self.scan.tally(fields, merge)
        tally = tally.sorted() if ordered and merge else tally
        rows = Rows(self.scan, tally, self.source.options, tests)
        if not self.source.borrows:
            rows.remarks += [
                f"There is no column {quoted(pair.left)} to rename."
                for pair in self.source.options.get("rename", ())
                if pair not in self.renamed
            ]
        settle_unmatched(rows)
        rows.leave_out(where.excluded(rows, tests))
        return rows

    def keeping(self, rows: Rows, numbered: bool) -> "OpenTable":
        """A table of these rows alone, which holds no file or dataframe."""
        options = tuple(item for item in self.source.options.items() if item[0] != "join")
        kept = Kept.of(self.scan, rows.tally, numbered)
        return replace(self, source=Source((), options), scan=kept)


def open_table(source: Source, names: Iterable[object], usual: Wanted = ()) -> OpenTable:
    """The header is the row that has the most of `names`, and of the `usual` choices of name."""
    options = source.options
    filters = [condition.column for condition in options.get("where", ())]
    named = [
        name
        for name in (*names, *filters)
        if isinstance(name, str) and (type(name) is str or exact(name) is None)
    ]
    on: Sequence[Pair] = options.get("on", ())
    table = _stacked(source, [*named, *(pair.left for pair in on)], usual)
    if on:
        table = _joined(table, on, named, usual)
    if source.borrows:
        return table
    for pair in options.get("recode", ()):
        if not recoded_column(table.scan.columns, pair):
            table.field(pair.left.partition(":")[0], "recode")
    for pair in options.get("rename", ()):
        if pair not in table.renamed and pair.right in named and not table.has(pair.right):
            table.field(pair.left, "rename")
    return table


def _stacked(source: Source, names: Sequence[str], usual: Wanted) -> OpenTable:
    """A source's own files, renamed, stacked and recoded."""
    options, files = source.options, located(source.files)
    renames: Sequence[Pair] = options.get("rename", ())
    wanted = [(name, split_part(name)[0]) for name in names if fold(name) not in (FILE, BLOCK)]
    wanted_as_saved = [
        [*choices, *(p.left for p in renames if fold(p.right) in map(fold, choices))]
        for choices in (*wanted, *usual)
    ]
    parts, titles, renamed = [], [], set[Pair]()
    for number, (file, sheet) in enumerate(progress.track(files, "Opening files"), 1):
        try:
            part = open_scan(file, wanted_as_saved, options | ({"sheet": sheet} if sheet else {}))
            renamed |= rename(part, renames)
        except InputError as error:
            raise (in_file(error, name_of(file)) if len(files) > 1 else error) from None
        parts.append(part)
        title = part.name if isinstance(file, str | IOBase) else f"dataframe {number}"
        titles.append(f"{title}#{sheet}" if sheet else title)
    scan = parts[0]
    if len(parts) > 1 or FILE in map(fold, names):
        _require_local(parts, "file")
        scan = Stack(parts, titles, may_repeat="repeats" in options)
    if "recode" in options:
        quiet = source.borrows or "join" in options
        scan = Recoded(scan, options["recode"], options.get("case") == "keep", quiet)
    return OpenTable(source, scan, renamed, tuple(f for f, _ in files if isinstance(f, str)))


def _joined(ours: OpenTable, on: Sequence[Pair], names: Sequence[str], usual: Wanted) -> OpenTable:
    options = ours.source.options
    # Whatever else the second table holds, only a row that is looked up counts.
    second = source(companion(options["join"], options), totals="keep")
    missing = [name for name in names if not ours.has(name) and not ours.has(split_part(name)[0])]
    unknown = [choices for choices in usual if not any(map(ours.has, choices))]
    keys = [ours.field(pair.left, "on") for pair in on]
    try:
        theirs = open_table(second, [*missing, *(pair.right for pair in on)], unknown)
        their_keys = [theirs.field(pair.right, "on") for pair in on]
    except InputError as error:
        context = "In --join"
        if error.option == "sheet":
            context += " (whose sheet is named as in book.xlsx#Results)"
        raise error.within(context) from None
    _require_local([ours.scan, theirs.scan], "join")
    pairs = list(zip(keys, their_keys, strict=True))
    scan = Joined(ours.scan, theirs.scan, theirs.rows, pairs, options)
    return replace(ours, scan=scan, renamed=ours.renamed | theirs.renamed)


def _require_local(scans: Iterable[Scan], option: str) -> None:
    if any(scan.distributed for scan in scans):
        raise InputError(
            "Join or stack Dask, Spark and DuckDB frames in their own engine, and give the result.",
            option=option,
        )


def split_part(name: str) -> tuple[str, str]:
    """`Date:epiweek` as a column and a part of its dates."""
    column, colon, part = name.rpartition(":")
    return (column, fold(part)) if colon and fold(part) in dates.PARTS else (name, "")
