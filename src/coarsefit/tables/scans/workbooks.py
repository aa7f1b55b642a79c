"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from coarsefit import limits
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.model.rule import fold
from coarsefit.tables.scans.headers import Wanted, header_row
from coarsefit.tables.scans.scan import Style, slot
from coarsefit.tables.scans.sheets import Sheet

_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>/]*><(?!/)')


def open_workbook(path: Path, name: str, wanted: Wanted, options: Mapping[str, Any]) -> Sheet:
    """The named sheet, or the only one that has the wanted columns."""
    try:
        _require_small(path)
        book = fastexcel.read_excel(path.read_bytes())
        title = _choose_sheet(book, wanted, options.get("sheet"), "join" in options)
        cells = _cells(book, title)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"{quoted(name, 200)} is not a workbook that can be opened: it may be damaged, locked "
            f"with a password, or another kind of file ({str(error).splitlines()[0]}).",
            option="file",
        ) from None
    top = _texts(cells.head(limits.HEADER_ROW))
    (_, filled), row = header_row(top, wanted)
    if not filled:
        raise InputError(
            f"The sheet {quoted(title)} is empty: it has no rows at all.", option="file"
        )
    body = cells.slice(row + 1).with_columns(pl.lit(None, pl.String).alias(slot(cells.width)))
    return Sheet(
        name,
        top[row],
        body.lazy(),
        first_row=row + 2,
        last_rows=_texts(body.filter(pl.any_horizontal(pl.all().str.strip_chars() != "")).tail(2)),
        totals=options.get("totals"),
        # A real number is never written with a trailing 0.
        style=Style(r"\.\d*[1-9]$", typed_numbers=True),
        titles=sorted(book.sheet_names, key=lambda other: other != title),
        remarks=[f"The rows are from the sheet {quoted(title)}."]
        if len(book.sheet_names) > 1
        else [],
    )


def _require_small(path: Path) -> None:
    """The reader holds each sheet's whole rectangle in memory, however empty it is."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > limits.WORKBOOK_BYTES:
            raise InputError(
                f"The workbook unpacks to {unpacked / 1e6:,.0f} MB, past the limit of "
                f"{limits.WORKBOOK_BYTES / 1e6:,.0f} MB. Save the sheet as CSV, which has no "
                "limit.",
                option="file",
            )
        for entry in archive.namelist():
            if "worksheets/" in entry and entry.endswith(".xml"):
                rows, columns = _extent(archive, entry)
                if rows * columns > limits.WORKBOOK_CELLS:
                    raise InputError(
                        f"A sheet spans {rows:,} rows and {columns:,} columns, past the limit of "
                        f"{limits.WORKBOOK_CELLS:,} cells. Delete stray cells far from the table.",
                        option="file",
                    )


def _extent(archive: zipfile.ZipFile, entry: str) -> tuple[int, int]:
    rows, columns = 0, 0
    with archive.open(entry) as sheet:
        while chunk := sheet.read(1 << 24):
            if found := _CELL.findall(chunk):
                rows = max(rows, int(found[-1][1]))
                for letters in {letters for letters, _ in found}:
                    number = sum(26**i * (letter - 64) for i, letter in enumerate(letters[::-1]))
                    columns = max(columns, number)
    return rows, columns


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: Wanted, named: str | None, joined: bool
) -> str:
    titles = book.sheet_names
    if named is not None:
        for title in titles:
            if fold(title) == fold(named):
                return title
        raise InputError(
            f"There is no sheet {quoted(named)}.{suggestion(str(named), titles)} The sheets are "
            f"{listed(titles)}.",
            option="sheet",
        )
    if len(titles) == 1:
        return titles[0]
    scores = {}
    enough = 1 if joined else len(wanted)  # A second table may hold the rest.
    for title in titles:
        top = _load(book, title, "string", limits.HEADER_ROW)
        found, filled = header_row(_texts(top.to_polars()), wanted)[0] if top.width else (0, 0)
        # Where no sheet has every column, the widest is the best guess.
        scores[title] = (
            found,
            filled > 0,
            top.visible == "visible",
            filled * (found < enough),
        )
    best = [title for title in titles if scores[title] == max(scores.values())]
    if len(best) > 1 and scores[best[0]][1] and scores[best[0]][0] >= enough:
        raise InputError(
            f"The sheets {listed(best)} could each hold the data. Choose one with --sheet.",
            option="sheet",
        )
    return best[0]


def _load(
    book: fastexcel.ExcelReader, title: str, dtype: Any, rows: int | None = None
) -> fastexcel.ExcelSheet:
    return book.load_sheet(title, header_row=None, skip_rows=0, n_rows=rows, dtypes=dtype)


def _cells(book: fastexcel.ExcelReader, title: str) -> pl.DataFrame:
    """Every cell as text. The reader rounds numbers to nine decimals, so those are read again."""
    sheet = _load(book, title, "string")
    if not sheet.width:
        return pl.DataFrame()
    columns = []
    for text, number in zip(
        sheet.to_polars(), _load(book, title, "float").to_polars(), strict=True
    ):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(text.zip_with(~rounded, number.cast(pl.String)) if rounded.any() else text)
    return pl.DataFrame({slot(i): column for i, column in enumerate(columns)})


def _texts(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.iter_rows()]
