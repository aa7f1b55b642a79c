"""Delimited text: CSV and its relatives."""

import codecs
import csv
import io
import mmap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from charset_normalizer import from_bytes

from coarsefit import limits
from coarsefit.errors import InputError, quoted
from coarsefit.tables.scans.headers import Wanted, header_row
from coarsefit.tables.scans.scan import Style, slot
from coarsefit.tables.scans.sheets import TOTAL_HINTS, Sheet

_HEAD_BYTES, _END_BYTES = 16_000_000, 1_000_000
_SEPARATORS = ",;\t|"
_NEVER = r"[^\s\S]"


def open_text(
    path: Path, name: str, scratch: Path, wanted: Wanted, options: Mapping[str, Any]
) -> Sheet:
    """Polars scans the file itself if it is plain UTF-8 CSV, and otherwise a copy that is."""
    head = _head(path)
    encoding = _encoding(head, name, options.get("encoding"))
    text = head.decode(encoding, errors="ignore").lstrip("\ufeff")
    if "\0" in text:
        raise _not_text(name)
    separator, before, header = _find_header(text[:_END_BYTES], wanted, name)
    ends_whole = _end(path).rstrip(b"\0 ").endswith((b"\n", b"\r"))
    plain = encoding == "utf-8" and _is_plain(
        text, separator, whole=len(head) == path.stat().st_size
    )
    if not plain:
        path = _plain_copy(path, scratch / "plain", encoding, separator, name)
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        quote_char='"' if _has_quotes(path) else None,  # Rows split much faster without.
        skip_rows=before + 1,
        schema=dict.fromkeys(map(slot, range(len(header) + 1)), pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    )
    end = _end(path).decode(errors="ignore")
    rows = [
        row for line in end[-100_000:].splitlines()[1:][-200:] for row in _rows(line, separator)
    ]
    rows = [row for row in rows if any(map(str.strip, row))]
    body = text.partition("\n")[2] if plain else text
    sheet = Sheet(
        name,
        header,
        frame,
        first_row=before + 2,
        last_rows=rows[-2:],
        may_have_totals=pl.Series([body, end[-100_000:].partition("\n")[2]])
        .str.contains("(?i)" + "|".join(TOTAL_HINTS))
        .any(),
        totals=options.get("totals"),
        style=Style(r"\." if separator == "," else _NEVER),
    )
    if not ends_whole and _is_cut_off(rows, len(header), end):
        _settle_last_line(sheet, end.splitlines()[-1], options.get("last_line"))
    return sheet


def _head(path: Path) -> bytes:
    """The first whole lines. A cut through a character would look like another encoding."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if len(head) < _HEAD_BYTES:
        return head
    end = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1
    return head[: end + (head[end : end + 1] == b"\0" and end % 2)] or head


def _has_quotes(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b'"') >= 0


def _end(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _END_BYTES, 0))
        return file.read()


def _encoding(head: bytes, name: str, named: str | None) -> str:
    if named is None:
        best = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if best is None:
            raise _not_text(name)
        named = best.encoding
    try:
        b"a".decode(named, errors="ignore")
    except (LookupError, ValueError):
        raise InputError(f"{quoted(named)} is not an encoding.", option="encoding") from None
    return codecs.lookup(named).name


def _not_text(name: str) -> InputError:
    return InputError(
        f"{quoted(name, 200)} is not a workbook, a Parquet file, or text in UTF-8, UTF-16 or "
        "Windows-1252. If it is text in another encoding, name that with --encoding.",
        option="file",
    )


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
    except csv.Error:
        return


def _find_header(text: str, wanted: Wanted, name: str) -> tuple[str, int, list[str]]:
    """The separator, the rows above the header, and the header."""
    tables = {s: list(islice(_rows(text, s), limits.HEADER_ROW)) for s in _SEPARATORS}
    found = {separator: header_row(rows, wanted) for separator, rows in tables.items()}
    separator = max(found, key=lambda s: found[s][0])
    (_, filled), row = found[separator]
    if not filled:
        raise InputError(f"{quoted(name, 200)} has no header and no rows at all.", option="file")
    if len(tables[separator][row]) > limits.COLUMNS:
        raise InputError(
            f"The header is past the limit of {limits.COLUMNS:,} columns.", option="file"
        )
    return separator, row, tables[separator][row]


def _is_plain(text: str, separator: str, whole: bool) -> bool:
    """Whether lines end in a line feed, and every quote is around a whole cell."""
    if '"' not in text and "\r" not in text:
        return True
    edge = "\\" + separator if separator == "|" else separator
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{edge}]*)'
    last = cell if whole else rf'(?:{cell}|"(?:[^"]|"")*)'
    return bool(pl.Series([text]).str.contains(rf"\A(?:{cell}(?:{edge}|\r?\n))*{last}\z").item())


def _plain_copy(path: Path, copy: Path, encoding: str, separator: str, name: str) -> Path:
    """The same cells as regular UTF-8 CSV. A quote inside a cell, as in `5" trap`, stays text."""
    record: list[str] = []

    def lines() -> Iterator[str]:
        with path.open(encoding=encoding, newline="") as file:
            for line in file:
                record.append(line.lstrip("\ufeff"))
                yield record[-1]

    number = 0
    try:
        with copy.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
                if len(record) > 1:  # Only a well-closed quote may join lines.
                    list(
                        csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True)
                    )
                writer.writerow(row)
                record.clear()
                number += 1
    except UnicodeError:
        raise InputError(
            f"{quoted(name, 200)} is not {encoding} text throughout. Name its encoding with "
            "--encoding.",
            option="encoding",
        ) from None
    except csv.Error:
        raise InputError(
            f"Row {number + 1:,} opens a quote that is never closed. Close or remove it.",
            row=number + 1,
            option="file",
        ) from None
    return copy


def _is_cut_off(rows: Sequence[Sequence[str]], width: int, end: str) -> bool:
    """Whether a last line with no line end is shorter than the header and every row before it."""
    if not rows or not end.splitlines()[-1].strip():
        return False
    return len(rows[-1]) < min([width, *(len(row) for row in rows[:-1] if len(row) > 1)])


def _settle_last_line(sheet: Sheet, line: str, choice: str | None) -> None:
    if choice is None:
        raise InputError(
            f"The last line, {quoted(line)}, stops short of the header's {len(sheet.columns)} "
            "columns, so the file may have been cut off. Get the whole file, or add `--last-line "
            "skip` to leave that line out, or `--last-line keep` to read it as it is.",
            option="last-line",
        )
    if choice == "skip":
        sheet.frame = sheet.frame.head(sheet.collect(sheet.frame.select(pl.len())).item() - 1)
        sheet.last_rows = ()
        sheet.left_out["cut-off last line"] = 1
