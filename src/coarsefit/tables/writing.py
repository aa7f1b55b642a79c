"""Result tables as the bytes of a file, and files written whole or not at all."""

import codecs
import io
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coarsefit import limits
from coarsefit.errors import InputError, flag, quoted, worded
from coarsefit.options import Option, several
from coarsefit.tables.commands import command_line
from coarsefit.tables.paths import located
from coarsefit.tables.results import ResultTable
from coarsefit.tables.source import Source
from coarsefit.version import __version__

if TYPE_CHECKING:
    import polars as pl

# A spreadsheet runs a cell that begins like this, unless it is simply a number.
_FORMULA, _NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^[+-]?[0-9]+(\.[0-9]+)?$"


def main_frame(table: ResultTable) -> "pl.DataFrame":
    """What a format with room for one table holds: the predictions, if any were asked for."""
    return (table.parts["predictions"]() if "predictions" in table.parts else table).to_polars()


def csv_text(table: ResultTable) -> str:
    import polars as pl

    def as_text(cells: pl.Series) -> pl.Series:
        runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
        return ("'" + cells).zip_with(runs.fill_null(False), cells).replace("", None)

    frame = main_frame(table)
    columns = [
        as_text(column) if column.dtype == pl.String
        else column.cast(pl.String).str.replace("inf", "Infinity") if column.dtype.is_float()
        else column
        for column in (each.alias("") for each in frame)  # Polars takes ^a$ for a pattern.
    ]  # fmt: skip
    header = pl.DataFrame([as_text(pl.Series(frame.columns)).to_list()], orient="row")
    body = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)


def _csv(table: ResultTable) -> bytes:
    text = csv_text(table)
    return (b"" if text.isascii() else codecs.BOM_UTF8) + text.encode()  # Excel needs the mark.


def _parquet(table: ResultTable) -> bytes:
    buffer = io.BytesIO()
    main_frame(table).write_parquet(buffer)
    return buffer.getvalue()


def _excel(table: ResultTable) -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    as_text = dict.fromkeys(("strings_to_formulas", "strings_to_urls", "strings_to_numbers"), False)
    with xlsxwriter.Workbook(buffer, as_text | {"in_memory": True}) as book:
        frames = {"Results": table.to_polars(), "About": _about(table)}
        frames |= {name.capitalize(): part().to_polars() for name, part in table.parts.items()}
        for title, frame in frames.items():
            _write_sheet(book, title, frame)
    return buffer.getvalue()


def _write_sheet(book: Any, title: str, frame: "pl.DataFrame") -> None:
    if frame.height > limits.EXCEL_ROWS:
        raise InputError(
            f"There are {frame.height:,} rows of results, past Excel's limit of "
            f"{limits.EXCEL_ROWS:,}. Write .csv or .parquet.",
            option="output",
        )
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
    for number, column in enumerate(frame):
        longest = (
            12
            if column.dtype.is_numeric()
            else max(len(str(cell)) for cell in [column.name, *column[:500]])
        )
        sheet.set_column(number, number, min(max(longest, len(column.name) + 2) + 2, 90))
        sheet.write_string(0, number, column.name, bold)
        for row, cell in enumerate(column, 1):
            if cell in (float("inf"), -float("inf")):
                cell = "Infinity" if cell > 0 else "-Infinity"
            if cell is not None and cell != "":
                (sheet.write_string if isinstance(cell, str) else sheet.write)(row, number, cell)
    sheet.freeze_panes(1, 0)
    if title != "About" and frame.width:
        sheet.autofilter(0, 0, frame.height, frame.width - 1)


def _about(table: ResultTable) -> "pl.DataFrame":
    import polars as pl

    origin, options = table.origin, {**table.origin.options, **table.asked}
    rows = [
        ("coarsefit version", __version__),
        ("input", origin.name),
        *(("command", line) for line in [command_line(table)] if line),
        *((name, value) for name, value in table.settings.items() if value is not None),
        *(
            (flag(name), ", ".join(map(str, several(value))))
            for name, value in options.items()
            if value is not None
        ),
        ("skipped rows", sum(rows for _, rows in origin.skipped)),
        *((f"skipped: {reason}", rows) for reason, rows in origin.skipped),
        *(("remark", worded(remark)) for remark in origin.remarks),
    ]
    return pl.DataFrame(
        [(name, str(value)) for name, value in rows], ["item", "value"], orient="row"
    )


WRITERS: Mapping[str, Callable[[ResultTable], bytes]] = {
    ".csv": _csv,
    ".json": lambda table: table.to_json().encode(),
    ".parquet": _parquet,
    ".xlsx": _excel,
}


def input_files(
    data: Iterable[object], values: Mapping[str, Any], options: Mapping[str, Option]
) -> list[object]:
    """Every file that a job reads. Standard input is its descriptor."""
    named = [values[n] for n, o in options.items() if o.takes in ("table", "rule") and n in values]
    files = [file for each in (*data, *named) for file in _files(each)]
    return [0 if file == "-" else file for file, _ in located(files)]


def _files(table: object) -> list[str]:
    if isinstance(table, Source):
        return [*_files(list(table.files)), *_files(table.options.get("join"))]
    if isinstance(table, list | tuple):
        return [file for each in table for file in _files(each)]
    return [os.fspath(table)] if isinstance(table, str | os.PathLike) else []


def require_writable(
    path: Path, suffixes: Iterable[str], inputs: Iterable[object], option: str
) -> None:
    """Refuse a destination before any work is spent on it."""
    if path.suffix.lower() not in suffixes:
        raise InputError(
            f"--{option} must end in {', '.join(suffixes)}, unlike {quoted(path, 200)}.",
            option=option,
        )
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))) or os.path.isdir(path):
        fault = "it is a folder" if os.path.isdir(path) else "its folder does not exist"
        raise InputError(f"Cannot write {quoted(path, 200)}: {fault}.", option=option)
    for source in inputs:
        if isinstance(source, str | os.PathLike | int):
            try:
                same = os.path.samestat(
                    os.stat(source if isinstance(source, int) else os.path.expanduser(source)),
                    path.stat(),
                )
            except (OSError, ValueError):
                continue
            if same:
                raise InputError(
                    f"--{option} {quoted(path, 200)} is an input, which is never overwritten. "
                    "Choose another name.",
                    option=option,
                )


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write beside each destination, and move into place only when all are complete."""
    drafts = {path: path.resolve().with_name(f".coarsefit-{uuid.uuid4().hex}") for path in contents}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(
            f"Cannot write {quoted(path, 200)}: {error.strerror}.", option="output"
        ) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
