"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from coarsefit.arrays import Ints
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.model.rule import fold
from coarsefit.tables.scans import xlsx
from coarsefit.tables.scans.headers import Wanted, find_header, rows_to_search
from coarsefit.tables.scans.scan import Style, slot
from coarsefit.tables.scans.sheets import Sheet

_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
    ParseError,
    KeyError,
)


def open_workbook(path: Path, name: str, wanted: Wanted, options: Mapping[str, Any]) -> Sheet:
    """The named sheet, or the only one that has the wanted columns."""
    try:
        prepared = xlsx.prepare(path.read_bytes())
        book = fastexcel.read_excel(prepared.content)
        title = _choose_sheet(book, wanted, options)
        cells, first_column = _cells(book, title)
    except _DAMAGE:
        raise InputError(
            f"{quoted(name, 200)} is not a workbook that can be opened: it may be damaged, locked "
            "with a password, or another kind of file.",
            option="file",
        ) from None
    spans = [s._replace(column=s.column - first_column) for s in prepared.merged.get(title, ())]
    cells, merged = _unmerged(cells, spans)
    header = find_header(_texts(cells.head(rows_to_search(options))), wanted, options)
    if not header.filled:
        raise InputError(
            f"The sheet {quoted(title)} is empty: it has no rows at all.{header.advice}",
            option="header_row" if "header_row" in options else "file",
        )
    body = cells.slice(len(header.above) + 1)
    # A real number is never written with a trailing 0.
    style = Style(r"\.\d*[1-9]$", typed_numbers=True)
    several = len(book.sheet_names) > 1
    return Sheet(
        name,
        header.names,
        body.with_columns(pl.lit(None, pl.String).alias(slot(cells.width))).lazy(),
        first_row=len(header.above) + 2,
        style=style._replace(day_zero=prepared.day_zero or style.day_zero),
        header=header,
        options=options,
        titles=sorted(book.sheet_names, key=lambda other: other != title),
        remarks=[f"The rows are from the sheet {quoted(title)}."] if several else [],
        merged=merged,
    )


def _unmerged(
    cells: pl.DataFrame, spans: Sequence[xlsx.Span]
) -> tuple[pl.DataFrame, dict[int, Ints]]:
    """Each row of a merged cell with its value, and each column's rows that got one so."""
    sources: dict[int, Ints] = {}
    for column, top, bottom in spans:
        if 0 <= column < cells.width and top <= cells.height and cells[top - 1, column] is not None:
            if column not in sources:
                sources[column] = np.arange(cells.height)
            sources[column][top:bottom] = top - 1
    filled = [cells[slot(column)].gather(rows) for column, rows in sources.items()]
    own = np.arange(cells.height)
    return cells.with_columns(filled), {c: np.flatnonzero(r != own) + 1 for c, r in sources.items()}


def _choose_sheet(book: fastexcel.ExcelReader, wanted: Wanted, options: Mapping[str, Any]) -> str:
    titles, named = book.sheet_names, options.get("sheet")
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
    enough = (
        min(len(wanted), 1) if "join" in options else len(wanted)
    )  # A second table may hold the rest.
    for title in titles:
        top = _load(book, title, "string", rows_to_search(options))
        header = find_header(_texts(top.to_polars()) if top.width else [], wanted, options)
        found, filled = header.found, header.filled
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
            f"The sheets {listed(best)} could each hold the data. Choose one with --sheet, or name "
            "several files like book.xlsx#June to stack their sheets.",
            option="sheet",
        )
    return best[0]


def _load(
    book: fastexcel.ExcelReader, title: str, dtype: Any, rows: int | None = None
) -> fastexcel.ExcelSheet:
    return book.load_sheet(title, header_row=None, skip_rows=0, n_rows=rows, dtypes=dtype)


def _cells(book: fastexcel.ExcelReader, title: str) -> tuple[pl.DataFrame, int]:
    """Every cell as text, and the first column that has one.

    The reader rounds numbers to nine decimals, so those are read again.
    """
    sheet = _load(book, title, "string")
    if not sheet.width:
        return pl.DataFrame(), 0
    columns = []
    for text, number in zip(
        sheet.to_polars(), _load(book, title, "float").to_polars(), strict=True
    ):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(text.zip_with(~rounded, number.cast(pl.String)) if rounded.any() else text)
    cells = pl.DataFrame({slot(i): column for i, column in enumerate(columns)})
    return cells, sheet.selected_columns[0].absolute_index


def _texts(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.iter_rows()]
