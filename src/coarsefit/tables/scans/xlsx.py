"""What a workbook's XML holds that the reader of its cells would lose or fail on."""

import html
import io
import posixpath
import re
import zipfile
from datetime import date
from typing import NamedTuple
from xml.etree import ElementTree

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.model.numbers import SUPERSCRIPTS
from coarsefit.tables.scans.sheets import UNSAVED

_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>/]*><(?!/)')
_ERROR = re.compile(rb'(<(?:\w+:)?c [^>]*?\bt=")e"')
# A cell that has a formula: its prefix, its attributes and any stored value.
_FORMULA = re.compile(
    rb"<(\w+:|)c( [^>]*)?>\s*<\1f\b[^>]*?(?:/>|>[^<]*</\1f>)\s*"
    rb"(?:<\1v\s*/>|<\1v>([^<]*)</\1v>)?\s*</\1c>"
)
# Raised digits that follow a digit: all up to them, and the digits themselves.
_RAISED = re.compile(
    rb"(\d</(?:\w+:)?t>\s*</(?:\w+:)?r>\s*<(?:\w+:)?r>\s*<(?:\w+:)?rPr>(?:\s*<[^<>]*/>){0,20}?"
    rb'\s*<(?:\w+:)?vertAlign val="superscript" ?/>(?:\s*<[^<>]*/>){0,20}\s*</(?:\w+:)?rPr>\s*'
    rb"<(?:\w+:)?t(?: [^<>]*)?>)([^<]*)"
)
_RAISE = str.maketrans("0123456789-\u2212", SUPERSCRIPTS[:11] + SUPERSCRIPTS[10])
_STRINGS = "xl/sharedStrings.xml"
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')


class Span(NamedTuple):
    """Cells merged down a column. The column counts from 0, and the rows from 1."""

    column: int
    top: int
    bottom: int


class Workbook(NamedTuple):
    content: bytes  # With errors, and formulas that have no value, as text.
    merged: dict[str, list[Span]]  # By sheet.
    day_zero: date | None = None


def prepare(content: bytes) -> Workbook:
    """Any other kind of workbook is passed on as it is."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return Workbook(content, {})
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _require_small(archive)
        if "xl/workbook.xml" not in archive.namelist():
            return Workbook(content, {})
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        uncalculated = _is_set(book, "calcPr", "fullCalcOnLoad")
        merged, changed = {}, {}
        for title, entry in _sheet_entries(archive, book).items():
            sheet = archive.read(entry)
            _require_compact(sheet)
            spans = (Span(_place(c), int(a), int(b)) for c, a, b in _MERGED.findall(sheet))
            merged[title] = [span for span in spans if span.bottom > span.top]
            if (mended := _with_powers(_as_text(sheet, uncalculated))) != sheet:
                changed[entry] = mended
        strings = archive.read(_STRINGS) if _STRINGS in archive.NameToInfo else b""
        if (mended := _with_powers(strings)) != strings:
            changed[_STRINGS] = mended
        if changed:
            content = _repacked(archive, changed)
    day_zero = date(1904, 1, 1) if _is_set(book, "workbookPr", "date1904") else None
    return Workbook(content, merged, day_zero)


def _is_set(book: ElementTree.Element, element: str, attribute: str) -> bool:
    return any(each.get(attribute) in ("1", "true") for each in book.iterfind(f"{{*}}{element}"))


def _sheet_entries(archive: zipfile.ZipFile, book: ElementTree.Element) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        entry = posixpath.normpath(posixpath.join("/xl", targets.get(link, "")))[1:]
        if entry in archive.NameToInfo:
            entries[sheet.get("name", "")] = entry
    return entries


def _as_text(sheet: bytes, uncalculated: bool) -> bytes:
    """A program that cannot calculate stores no value for a formula, or 0 for every one."""
    if b't="e"' in sheet:
        sheet = _ERROR.sub(rb'\1str"', sheet)
    if b"<f" not in sheet and b":f>" not in sheet:
        return sheet
    all_zero = uncalculated and {value for *_, value in _FORMULA.findall(sheet)} <= {b"", b"0"}

    def mended(cell: re.Match[bytes]) -> bytes:
        prefix, attributes, value = cell[1], cell[2] or b"", cell[3]
        if (value and not all_zero) or b't="str"' in attributes:
            return cell[0]
        attributes = re.sub(rb' t="\w+"', b"", attributes) + b' t="str"'
        return b"<%bc%b><%bv>%b</%bv></%bc>" % (
            prefix,
            attributes,
            prefix,
            UNSAVED.encode(),
            prefix,
            prefix,
        )

    return _FORMULA.sub(mended, sheet)


def _with_powers(xml: bytes) -> bytes:
    """Without its formatting, 10 with a raised 3 would be read as 103."""
    if b'"superscript"' not in xml:
        return xml

    def raised(found: re.Match[bytes]) -> bytes:
        text = html.unescape(found[2].decode(errors="replace")).translate(_RAISE)
        return found[1] + html.escape(text).encode()

    return _RAISED.sub(raised, xml)


def _repacked(archive: zipfile.ZipFile, changed: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for entry in archive.NameToInfo:
            copy.writestr(entry, changed.get(entry) or archive.read(entry))
    return buffer.getvalue()


def _require_small(archive: zipfile.ZipFile) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > limits.WORKBOOK_BYTES:
        raise InputError(
            f"The workbook unpacks to {unpacked / 1e6:,.0f} MB, past the limit of "
            f"{limits.WORKBOOK_BYTES / 1e6:,.0f} MB. Save the sheet as CSV, which has no limit.",
            option="file",
        )


def _require_compact(sheet: bytes) -> None:
    """The reader holds each sheet's whole rectangle in memory, however empty it is."""
    letters, rows = set(), 0
    for start in range(0, len(sheet), 1 << 24):
        if found := _CELL.findall(sheet, start, start + (1 << 24) + 200):
            rows = max(rows, int(found[-1][1]))
            letters |= {column for column, _ in found}
    columns = max(map(_place, letters), default=0) + 1
    if rows * columns > limits.WORKBOOK_CELLS:
        raise InputError(
            f"A sheet spans {rows:,} rows and {columns:,} columns, past the limit of "
            f"{limits.WORKBOOK_CELLS:,} cells. Delete stray cells far from the table.",
            option="file",
        )


def _place(letters: bytes) -> int:
    return int(sum(26**power * (letter - 64) for power, letter in enumerate(letters[::-1]))) - 1
