"""Delimited text: CSV and its relatives."""

import codecs
import csv
import io
import mmap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import polars as pl

from coarsefit import limits
from coarsefit.errors import InputError, quoted
from coarsefit.tables.scans.headers import Header, Wanted, find_header, rows_to_search
from coarsefit.tables.scans.lines import is_plain, plain_copy
from coarsefit.tables.scans.scan import Style, slot
from coarsefit.tables.scans.sheets import Sheet
from coarsefit.tables.scans.total_labels import TOTAL_WORDS

_HEAD_BYTES, _END_BYTES = 16_000_000, 1_000_000
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATORS = ",;\t|"
_WESTERN = "The file was read as Windows-1252. If its letters look wrong, name its --encoding."
_NEVER = r"[^\s\S]"


def open_text(
    path: Path, name: str, scratch: Path, wanted: Wanted, options: Mapping[str, Any]
) -> Sheet:
    """Polars scans the file itself if it is plain UTF-8 CSV, and otherwise a copy that is."""
    head = _head(path)
    large = len(head) < path.stat().st_size
    encoding = _encoding(head, name, options.get("encoding"))
    text = head[:_END_BYTES].decode(encoding, errors="ignore").lstrip("\ufeff")
    if "\0" in text:
        raise _not_text(name)
    separator, header = _find_header(text, wanted, name, options)
    style = Style(r"\." if separator in ", " else _NEVER)
    ends_whole = _end(path).rstrip(b"\0 ").endswith((b"\n", b"\r"))
    quotes = _has_quotes(path)
    if encoding not in ("utf-8", "utf-8-sig") or not is_plain(path, head, separator, quotes):
        copy = scratch / "plain"
        separator = plain_copy(path, copy, encoding, separator, header, options.get("quotes"), name)
        path, quotes = copy, _has_quotes(copy)
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        quote_char='"' if quotes else None,  # Rows split much faster without.
        skip_rows=len(header.above) + 1,
        schema=dict.fromkeys(map(slot, range(len(header.names) + 1)), pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    )
    end = _end(path).decode(errors="ignore")
    samples = pl.Series([text.split("\n", len(header.above) + 1)[-1], end] if large else [""])
    sheet = Sheet(
        name,
        header.names,
        frame,
        first_row=len(header.above) + 2,
        style=style,
        header=header,
        options=options,
        remarks=[_WESTERN] if encoding == "cp1252" and "encoding" not in options else [],
        streams=large and not samples.str.contains(rf"(?i)\b({TOTAL_WORDS})\b").any(),
    )
    lines = end[-100_000:].splitlines()[1:][-200:] if not ends_whole else []
    rows = [row for line in lines for row in _rows(line, separator) if any(map(str.strip, row))]
    if _is_cut_off(rows, len(header.names), end):
        _settle_last_line(sheet, lines[-1], options.get("last_line"))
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
        found = chardet.detect(
            head, max_bytes=len(head), include_encodings=_ENCODINGS, no_match_encoding=None
        )
        named = found["encoding"]
        if named is None:
            raise _not_text(name)
    try:
        b"a".decode(named, errors="ignore")
    except (LookupError, ValueError):
        raise InputError(f"{quoted(named)} is not an encoding.", option="encoding") from None
    return codecs.lookup(named).name.replace("ascii", "utf-8")  # Later rows may need more.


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


def _find_header(
    text: str, wanted: Wanted, name: str, options: Mapping[str, Any]
) -> tuple[str, Header]:
    """The separator that gives the best header. Spaces count only where nothing else will do."""

    def under(separator: str, text: str) -> Header:
        rows = list(islice(_rows(text, separator), rows_to_search(options)))
        return find_header(rows, wanted, options)

    headers = {
        separator: under(separator, text)
        for separator in _SEPARATORS
        if separator in text or separator == ","
    }
    separator = max(headers, key=lambda each: (headers[each].found, headers[each].filled))
    header = headers[separator]
    if header.found < len(wanted) or header.filled < 2:
        spaced = under(" ", text.replace("\t", " "))
        better = spaced.found > header.found and (header.filled < 2 or spaced.found == len(wanted))
        # In a list of names, such as a roster, only some rows have a space.
        widths = [len(line.split()) for line in text.splitlines()[: rows_to_search(options)]]
        is_table = 3 * sum(width > 1 for width in widths) > 2 * sum(map(bool, widths))
        if is_table and (better or (not wanted and header.filled < 2 <= spaced.filled)):
            separator, header = " ", spaced
    if not header.filled:
        raise InputError(
            f"{quoted(name, 200)} has no header and no rows at all.{header.advice}",
            option="header_row" if "header_row" in options else "file",
        )
    if len(header.names) > limits.COLUMNS:
        raise InputError(
            f"The header is past the limit of {limits.COLUMNS:,} columns.", option="file"
        )
    return separator, header


def _is_cut_off(rows: Sequence[Sequence[str]], width: int, end: str) -> bool:
    """Whether a last line with no line end is shorter than the header and every row before it."""
    if not rows or not end.splitlines()[-1].strip():
        return False
    return len(rows[-1]) < min([width, *(len(row) for row in rows[:-1] if len(row) > 1)])


def _settle_last_line(sheet: Sheet, line: str, choice: str | None) -> None:
    if choice is None:
        raise InputError(
            f"The last line, {quoted(line)}, stops short of the header's {len(sheet.header.names)} "
            "columns, so the file may have been cut off. Get the whole file, or add `--last-line "
            "skip` to leave that line out, or `--last-line keep` to read it as it is.",
            option="last-line",
        )
    if choice == "skip":
        sheet.frame = sheet.frame.head(sheet.collect(sheet.frame.select(pl.len())).item() - 1)
        sheet.left_out = {"cut-off last line": 1}
