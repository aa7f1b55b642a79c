"""Results as an Excel workbook: a sheet for each table, and one that says where they came from."""

import io
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from coarsefit import limits
from coarsefit.errors import InputError, flag, worded
from coarsefit.model.groups import OVERALL
from coarsefit.tables.across import wide
from coarsefit.tables.commands import command_line, option_text
from coarsefit.tables.dates import PARTS
from coarsefit.tables.results import ResultTable
from coarsefit.version import __version__

if TYPE_CHECKING:
    import polars as pl

_ABOUT = "About"
_NAME_LENGTH = 31
# Excel shows these with the same digits. 007 and 1.50 would lose some, so they stay text.
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,10}|-?(0|[1-9][0-9]{0,4})\.[0-9]{0,4}[1-9]")
_DAY = re.compile(r"(19[1-9]|2[0-4][0-9])[0-9]-[0-9]{2}-[0-9]{2}")


class Part(NamedTuple):
    """One section of a workbook. A paragraph alone has no table."""

    title: str
    text: str = ""
    table: ResultTable | None = None
    included: Sequence[str] = ()
    legend: Mapping[str, str] = {}


def workbook(parts: Sequence[Part], title: str = "", recipe: str = "") -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    about: list[tuple[str, object]] = [("title", title)] if title else []
    about += [("coarsefit version", __version__), *([("recipe", recipe)] if recipe else [])]
    tables: list[tuple[str, ResultTable]] = []
    extras: list[tuple[str, ResultTable]] = []
    taken = {_ABOUT.casefold(), "history"}  # Excel keeps History for itself.
    for number, part in enumerate(parts, 1):
        about += [("", ""), ("section", part.title)] if len(parts) > 1 else []
        about += [("text", part.text)] if part.text else []
        if part.table is not None:
            name = _sheet_name(part.title or f"Section {number}", taken)
            is_wide = "across" in part.table.settings
            tables.append((name, wide(part.table) if is_wide else part.table))
            about += [("sheet", name), *_about(part, part.table)]
            further = {"details": part.table} if is_wide else {}
            further |= {kind: make() for kind, make in part.table.parts.items()}
            for kind, table in further.items():
                own = kind.capitalize() if len(parts) == 1 else _further_name(name, kind)
                extras.append((_sheet_name(own, taken), table))
    with xlsxwriter.Workbook(buffer, options) as book:
        for name, table in tables:
            _write_table(book, name, table)
        items, values = zip(*about, strict=True)
        _write_sheet(book, _ABOUT, {"item": items, "value": values})
        for name, table in extras:
            _write_table(book, name, table)
    return buffer.getvalue()


def _further_name(name: str, kind: str) -> str:
    """The first words of a section's name, and what its further sheet holds."""
    room = _NAME_LENGTH - len(f" ({kind})")
    if len(name) > room:
        name = textwrap.wrap(name.partition(", ")[0] or name, room)[0]
    return f"{name} ({kind})"


def _sheet_name(title: str, taken: set[str]) -> str:
    """Excel's names are short, unique whatever their case, and free of some signs."""
    stem = " ".join(re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", title).split())
    number = 1
    while True:
        ending = f" {number}" if number > 1 else ""
        room = 2 * (_NAME_LENGTH - len(ending))
        start = stem.encode("utf-16-le", "replace")[:room].decode("utf-16-le", "ignore")
        name = (start.strip("' ") or "Sheet") + ending
        if name.casefold() not in taken:
            taken.add(name.casefold())
            return name
        number += 1


def _write_table(book: Any, name: str, table: ResultTable) -> None:
    frame = table.to_file_frame()
    if frame.height > limits.EXCEL_ROWS or frame.width > limits.COLUMNS:
        raise InputError(
            f"There are {frame.height:,} rows of results in {frame.width:,} columns, past Excel's "
            f"limit of {limits.EXCEL_ROWS:,} by {limits.COLUMNS:,}. Write .csv or .parquet.",
            option="output",
        )
    headings = part_names(table.groups.keys, frame.columns)
    columns = {
        headings.get(column.name, column.name): _labels(column)
        if place < len(table.groups.keys)
        else column.to_list()
        for place, column in enumerate(frame)
    }
    sheet = _write_sheet(book, name, columns)
    if frame.width:
        sheet.autofilter(0, 0, frame.height, frame.width - 1)


def part_names(keys: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """A reader's heading for `date:epiweek` is `epiweek`, unless another column would share it."""
    parts = {name: name.rpartition(":")[2] for name in keys if ":" in name}
    taken = [*parts.values(), *(name for name in others if name not in parts)]
    return {name: part for name, part in parts.items() if part in PARTS and taken.count(part) == 1}


def _labels(column: "pl.Series") -> list[Any]:
    """Labels that are all numbers, or all days, are stored as such."""
    cells = column.to_list()
    distinct = set(cells) - {None, "", OVERALL}
    for pattern, read in ((_NUMBER, float), (_DAY, date.fromisoformat)):
        if all(pattern.fullmatch(str(label)) for label in distinct):
            try:
                values = {label: read(str(label)) for label in distinct}
            except ValueError:  # Such as 2024-13-01.
                break
            return [values.get(cell, cell) for cell in cells]
    return cells


def _write_sheet(book: Any, name: str, columns: Mapping[str, Sequence[Any]]) -> Any:
    sheet = book.add_worksheet(name)
    bold = book.add_format({"bold": True, "bottom": 1})
    left = book.add_format({"align": "left"}) if name == _ABOUT else None
    for number, (heading, cells) in enumerate(columns.items()):
        widths = [len(cell) if isinstance(cell, str) else 12 for cell in cells[:500]]
        sheet.set_column(number, number, min(max([len(heading) + 2, *widths]) + 2, 90), left)
        sheet.write_string(0, number, heading, bold)
        for row, cell in enumerate(cells, 1):
            if isinstance(cell, float) and math.isinf(cell):
                cell = "Infinity" if cell > 0 else "-Infinity"
            if cell is not None and cell != "":
                (sheet.write_string if isinstance(cell, str) else sheet.write)(row, number, cell)
    sheet.freeze_panes(1, 0)
    return sheet


def _about(part: Part, table: ResultTable) -> Iterator[tuple[str, object]]:
    origin = table.origin
    yield "input", origin.name
    yield from (("included", sentence) for sentence in part.included)
    if line := command_line(table):
        yield "command", line
    for name, value in table.settings.items():
        if value is not None:
            yield name, value if isinstance(value, int | float) else option_text(value)
    for name, value in table.options.items():
        if value is not None:
            yield flag(name), option_text(value)
    yield "skipped rows", sum(rows for _, rows in origin.skipped)
    yield from ((f"skipped: {reason}", rows) for reason, rows in origin.skipped)
    yield from (("remark", worded(remark)) for remark in origin.remarks)
    yield from ((word, worded(meaning)) for word, meaning in part.legend.items())
