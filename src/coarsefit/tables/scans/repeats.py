"""Files that repeat one another's rows, as a report and its updated copy do."""

from collections.abc import Sequence

import polars as pl

from coarsefit.errors import InputError, quoted

_TELLING_CELLS = 12  # Fewer equal cells than this may well be chance.
_FIRST_ROWS = 12


def require_distinct(prints: Sequence[pl.Series], names: Sequence[str], columns: int) -> None:
    """`prints` has a hash of each row of each file.

    Rows with no id or date are often equal by chance, so those must agree in their order too.
    """
    distinct = [each.unique() for each in prints]
    rows = pl.concat(
        pl.DataFrame({"row": each}).with_columns(file=pl.lit(file, pl.Int64))
        for file, each in enumerate(distinct)
    )
    rows = rows.with_columns(first=pl.col("file").min().over("row"))
    shared = rows.filter(pl.col("file") != pl.col("first")).group_by("first", "file").len()
    for first, file, count in shared.sort("file", "first").iter_rows():
        smaller = min(first, file, key=lambda each: len(prints[each]))
        own = len(distinct[smaller])
        individual = 4 * own >= 3 * len(prints[smaller])
        # Of a long file half is telling, and of a short one, most.
        cells = count * columns
        most = 2 * count >= own if cells >= _TELLING_CELLS else cells > 5 and 3 * count >= 2 * own
        if (individual and most) or _begins_alike(prints[first], prints[file], 3):
            raise _question(names[first], names[file])
    require_different_starts(prints, names, changes=3)


def require_different_starts(
    prints: Sequence[pl.Series], names: Sequence[str], changes: int
) -> None:
    """No file is the start of another, if it changes from row to row at least so often."""
    openings: dict[tuple[int, ...], int] = {}
    for file, each in enumerate(prints):
        first = openings.setdefault(tuple(each.head(_FIRST_ROWS)), file)
        if first != file and _begins_alike(prints[first], each, changes):
            raise _question(names[first], names[file])


def _begins_alike(one: pl.Series, other: pl.Series, changes: int) -> bool:
    length = min(len(one), len(other))
    start = one.head(length)
    if len(one) == len(other):  # A whole copy is more telling than a start.
        changes -= 2
    return len(start.rle()) > changes and start.equals(other.head(length))


def _question(first: str, second: str) -> InputError:
    return InputError(
        f"{quoted(first, 200)} and {quoted(second, 200)} hold many of the same rows, as a report "
        "and its updated copy do, so pools would be counted twice. Leave out the older file, or "
        "add `--repeats keep` if these are different pools.",
        option="repeats",
        file=second,
    )
