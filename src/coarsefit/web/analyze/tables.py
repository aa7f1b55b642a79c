"""A look at the uploaded tables, through the same source that the job will read."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from coarsefit.errors import InputError
from coarsefit.tables.scans.headers import unique_names
from coarsefit.tables.scans.scan import ROW, PolarsScan, slot
from coarsefit.tables.scans.sheets import Sheet
from coarsefit.tables.source import source
from coarsefit.tables.table import OpenTable, open_table
from coarsefit.web.analyze.columns import Sample
from coarsefit.web.analyze.submission import SentFile, Upload

_SAMPLED_ROWS = 1_000
_MOST_LABELS = 500
# These act on a table once its header is found. The preview shows the cells as they were saved.
_LATER = ("where", "join", "on", "unmatched", "recode", "repeats")
# The job's own reading asks about each of these, when there is a preview to ask beside.
_LENIENT: dict[str, Any] = dict.fromkeys(("last_line", "totals", "repeats", "blanks"), "keep")
# No sheet has this heading, so the reader lists the sheets and never refuses to choose one.
_NO_HEADING = "\0"


@dataclass(frozen=True)
class Look:
    """The top of one file."""

    name: str
    sheets: Sequence[str]
    header_row: int
    row_numbers: Sequence[int]
    columns: Sequence[Sample]


def look_at(
    file: SentFile,
    options: Mapping[str, Any],
    names: Sequence[str] = (),
    also_row: int | None = None,
) -> Look:
    """`names` are the chosen columns, which help to find the header just as they do in a job."""
    opening = {name: value for name, value in options.items() if name not in _LATER}
    scan = open_table(source(file.open(), **(_LENIENT | opening)), [*names, _NO_HEADING]).scan
    assert isinstance(scan, PolarsScan)
    kinds = scan.frame.collect_schema()
    texts = [
        pl.col(slot(i)).cast(pl.String, strict=False).fill_null("").alias(name)
        for i, name in enumerate(unique_names(scan.columns))
        if scan.columns[i].strip() and not kinds[slot(i)].is_nested()
    ]
    number = pl.col(ROW)
    numbered = scan.frame.with_row_index(ROW, scan.first_row)
    reach = max(_SAMPLED_ROWS, (also_row or 0) - scan.first_row + 1)
    wanted = (number < scan.first_row + _SAMPLED_ROWS) | (number == (also_row or 0))
    head = scan.collect(numbered.head(reach).filter(wanted))
    columns = [
        Sample(column.name, [cell.strip().removesuffix(" 00:00:00") for cell in column])
        for column in head.select(texts)
    ]
    sheets = scan.titles if isinstance(scan, Sheet) else ()
    return Look(file.name, sheets, scan.first_row - 1, head[ROW].to_list(), columns)


def open_whole(
    uploads: Sequence[Upload], options: Mapping[str, Any], names: Sequence[str]
) -> OpenTable:
    """Every file, stacked and joined, with no row left out."""
    unfiltered = {name: value for name, value in options.items() if name != "where"}
    unmatched = {"unmatched": "keep"} if "join" in options else {}
    return open_table(source(uploads, **(_LENIENT | unmatched | unfiltered)), names)


def column_names(table: OpenTable) -> list[str]:
    columns = table.scan.columns
    return [
        name for name, saved in zip(unique_names(columns), columns, strict=True) if saved.strip()
    ]


def labels_in(table: OpenTable, column: str) -> Sequence[str] | None:
    """The values of a whole column, in order. None if they cannot be offered as a list."""
    with suppress(InputError):
        field = table.field(column, "by")
        labels = table.rows([field]).key(field, strict=False).labels
        return labels if len(labels) <= _MOST_LABELS else None
    return None
