"""Result tables as the bytes of a file, and files written whole or not at all."""

import codecs
import io
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coarsefit.errors import InputError, quoted
from coarsefit.options import Option
from coarsefit.tables.across import wide
from coarsefit.tables.paths import located
from coarsefit.tables.recipe_text import is_replaceable
from coarsefit.tables.results import ResultTable
from coarsefit.tables.source import Source

if TYPE_CHECKING:
    import polars as pl

# A spreadsheet runs a cell that begins like this, unless it is simply a number.
_FORMULA, _NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^[+-]?[0-9]+(\.[0-9]+)?$"


def main_frame(table: ResultTable) -> "pl.DataFrame":
    """What a format with room for one table holds: the predictions, if any were asked for."""
    if "predictions" in table.parts:
        return table.parts["predictions"]().to_file_frame()
    return (wide(table) if "across" in table.settings else table).to_file_frame()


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


WRITERS: Mapping[str, Callable[[ResultTable], bytes]] = {
    ".csv": _csv,
    ".json": lambda table: table.to_json().encode(),
    ".parquet": _parquet,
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
    if path.suffix.lower() == ".toml" and path.is_file() and not is_replaceable(path):
        raise InputError(
            f"{quoted(path, 200)} holds more than one saved command, such as further sections, "
            "text or comments, and these would be lost. Choose another name, and copy the new "
            "section across.",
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
