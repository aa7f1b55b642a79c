"""Opening one file or dataframe as a scan, which tallies columns in its own engine."""

import gzip
import io
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import polars as pl

from coarsefit.errors import InputError, quoted
from coarsefit.tables.scans.headers import Wanted
from coarsefit.tables.scans.once import remembered
from coarsefit.tables.scans.scan import PolarsScan, Scan

_GZIP, _PARQUET, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@remembered
def open_scan(data: object, wanted: Wanted, options: Mapping[str, Any]) -> Scan:
    """The rows of a path, of `-` for standard input, of an open file or of a dataframe."""
    if isinstance(data, Scan):
        return data
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return PolarsScan.of("dataframe", data)
    if not isinstance(data, str | io.IOBase):
        from coarsefit.tables.scans.frames import FrameScan

        return FrameScan(data)
    scratch = tempfile.TemporaryDirectory(prefix="coarsefit-")
    try:
        scan = _open_file(data, Path(scratch.name), wanted, options)
    except BaseException:
        scratch.cleanup()
        raise
    weakref.finalize(scan, scratch.cleanup)
    return scan


def name_of(data: object) -> str:
    if isinstance(data, io.IOBase):
        return Path(str(getattr(data, "name", "data"))).name
    if not isinstance(data, str):
        return "dataframe"
    return "standard input" if data == "-" else data


def _open_file(data: Any, scratch: Path, wanted: Wanted, options: Mapping[str, Any]) -> Scan:
    name = name_of(data)
    try:
        path = _on_disk(data, scratch)
        if _magic(path).startswith(_GZIP):
            with gzip.open(path) as packed:
                path = _spool(packed, scratch / "unpacked")
        magic = _magic(path)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            f"{quoted(name, 200)} is a damaged or cut-off gzip file.", option="file"
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot read {quoted(name, 200)}: {error.strerror}.", option="file"
        ) from None
    if not magic:
        raise InputError(f"{quoted(name, 200)} is empty: it has no rows at all.", option="file")
    if magic in (_ZIP, _OLD_EXCEL):
        from coarsefit.tables.scans.workbooks import open_workbook

        return open_workbook(path, name, wanted, options)
    if "sheet" in options:
        raise InputError(
            f"--sheet goes with a workbook, and {quoted(name, 200)} is not one.", option="sheet"
        )
    if magic == _PARQUET:
        return PolarsScan.of(name, pl.scan_parquet(path, glob=False))
    from coarsefit.tables.scans.texts import open_text

    return open_text(path, name, scratch, wanted, options)


def _on_disk(data: Any, scratch: Path) -> Path:
    """A regular file with the same bytes, since rows are read again to find one for a message."""
    if isinstance(data, io.TextIOBase):
        return _spool(io.BytesIO(data.read().encode()), scratch / "input")
    if isinstance(data, io.IOBase) or data == "-":
        return _spool(sys.stdin.buffer if data == "-" else data, scratch / "input")
    path = Path(data).expanduser().absolute()
    if path.is_file():
        return path
    with path.open("rb") as pipe:
        return _spool(pipe, scratch / "input")


def _spool(stream: IO[bytes] | Any, path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)
