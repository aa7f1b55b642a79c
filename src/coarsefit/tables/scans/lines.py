"""Delimited text that polars could misread, and a regular copy of it that it cannot."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from coarsefit.errors import InputError, quoted
from coarsefit.tables.scans.headers import Header

_CHUNK = 16_000_000
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")


def is_plain(path: Path, head: bytes, separator: str, quotes: bool) -> bool:
    """Whether lines end in a line feed, and every quote is around a whole cell of one line."""
    # Polars takes a file that begins with x^ for compressed data.
    if separator == " " or head.startswith((b"x^", b"x\xda")):
        return False
    if not quotes:
        return b"\r" not in head or head.count(b"\r") == head.count(b"\r\n")
    edge = re.escape(separator) if separator == "|" else separator
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{edge}]*)'
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK) + file.readline():
            text = pl.Series([chunk.decode("utf-8-sig", errors="replace")])
            if not text.str.contains(rf"\A(?:{cell}(?:{edge}|\r?\n))*{cell}\z").item():
                return False
    return True


def plain_copy(
    path: Path,
    copy: Path,
    encoding: str,
    separator: str,
    header: Header,
    quotes: str | None,
    name: str,
) -> str:
    """Write the same cells as regular UTF-8 CSV, and give its separator."""
    spaced = separator == " "
    try:
        with (
            path.open(encoding=encoding, newline="") as file,
            copy.open("w", encoding="utf-8-sig", newline="") as out,
        ):
            lines = (line.lstrip("\ufeff") for line in file)
            if spaced:
                lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
            writer = csv.writer(out, delimiter="," if spaced else separator)
            for number, row in enumerate(_records(lines, separator, header, quotes), 1):
                if spaced and number > len(header.above) and 0 < len(row) < header.filled:
                    raise InputError(
                        f"Row {number:,} has fewer values than the header has names. With columns "
                        "that are set apart by spaces, nothing shows which is missing: write NA.",
                        option="file",
                        row=number,
                    )
                writer.writerow(row)
    except UnicodeError:
        raise InputError(
            f"{quoted(name, 200)} is not {encoding} text throughout. Name its encoding with "
            "--encoding.",
            option="encoding",
        ) from None
    return "," if spaced else separator


def _records(
    lines: Iterator[str], separator: str, header: Header, quotes: str | None
) -> Iterator[list[str]]:
    """A quote inside a cell, as in `5" trap`, stays text."""
    read: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            read.append(line)
            yield line

    def parsed(lines: Iterator[str] | list[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    records = parsed(remembered())
    number = 0
    while True:
        number += 1
        if quotes == "ignore" and number > len(header.above) + 1:
            yield from (_one_line(line, separator) for line in lines)
            return
        read.clear()
        try:
            row = next(records, None)
            if len(read) > 1:  # Only a well-closed quote may join lines.
                list(parsed(read, strict=True))
        except csv.Error:
            raise InputError(
                f"Row {number:,} opens a quote that is never closed. Close or remove it, or add "
                "`--quotes ignore` to read each line as one row.",
                option="quotes",
                row=number,
            ) from None
        if row is None:
            return
        in_table = number > len(header.above) + 1
        if (
            len(read) > 1
            and in_table
            and quotes is None
            and _look_like_rows(read, separator, len(header.names))
        ):
            raise InputError(
                f"Row {number:,} opens a quote that makes one cell of {len(read):,} lines, though "
                "they look like rows. Add `--quotes ignore` to read each line as one row, or "
                "`--quotes keep` if that cell does hold several lines.",
                option="quotes",
                row=number,
            )
        yield row


def _one_line(line: str, separator: str) -> list[str]:
    """Quotes still guard a separator, if they are closed within the line."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return line.rstrip("\r\n").split(separator)


def _look_like_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the first line and a later one are both whole rows, or have numbers in one place."""
    first, *later = (line.rstrip("\r\n").split(separator) for line in lines)
    for cells in later:
        pairs = zip(first, cells, strict=False)
        alike = any(_NUMBER.fullmatch(a) and _NUMBER.fullmatch(b) for a, b in pairs)
        if len(cells) > 1 and (alike or len(cells) == len(first) == width):
            return True
    return False
