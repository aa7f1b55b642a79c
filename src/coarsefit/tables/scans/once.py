"""Several jobs on one table, which is read only once."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from io import IOBase
from pathlib import Path
from typing import Any

import polars as pl

from coarsefit.tables.scans.headers import Wanted, matches
from coarsefit.tables.scans.scan import PolarsScan, Scan, unreadable

Opener = Callable[[object, Wanted, Mapping[str, Any]], Scan]

# These act on a scan after it is opened.
_LATER = ("rename", "recode", "join", "on", "unmatched", "repeats", "where")


@dataclass
class _Store:
    folder: Path
    scans: list[tuple[object, Scan]] = field(default_factory=list)


_store: ContextVar[_Store | None] = ContextVar("store", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Within this block, every job sees a file as it was when it was first opened."""
    if _store.get() is not None:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="coarsefit-") as folder:
        token = _store.set(_Store(Path(folder)))
        try:
            yield
        finally:
            _store.reset(token)


def remembered(open_scan: Opener) -> Opener:
    @functools.wraps(open_scan)
    def open_once(data: object, wanted: Wanted, options: Mapping[str, Any]) -> Scan:
        store = _store.get()
        if store is None or not isinstance(data, str | IOBase):
            return open_scan(data, wanted, options)
        key = data, {name: value for name, value in options.items() if name not in _LATER}
        for known, scan in store.scans:
            if known == key and ("sheet" in options or _is_the_sheet(scan, wanted)):
                return _fresh(scan)
        if isinstance(data, IOBase) and data.seekable():
            data.seek(0)
        scan = open_scan(data, wanted, options)
        if isinstance(scan, PolarsScan) and not scan.in_memory:
            _keep_cells(scan, store.folder / str(len(store.scans)))
        store.scans.append((key, scan))
        return _fresh(scan)

    return open_once


def _is_the_sheet(scan: Scan, wanted: Wanted) -> bool:
    """Where a workbook has several sheets and none is named, the wanted columns choose one."""
    if len(getattr(scan, "titles", ())) < 2:
        return True
    return all(any(matches(scan.columns, name) for name in choices) for choices in wanted)


def _keep_cells(scan: PolarsScan, path: Path) -> None:
    """On disk and by column, so that a table of any size fits and each job is quick."""
    try:
        scan.frame.sink_parquet(path, compression="lz4", statistics=False)
    except pl.exceptions.PolarsError as error:
        raise unreadable(scan.name, error) from None
    scan.frame = pl.scan_parquet(path, glob=False)


def _fresh(scan: Scan) -> Scan:
    """A job renames its scan's columns and counts its skipped rows, so each needs a copy."""
    fresh = copy(scan)
    vars(fresh).update({n: copy(v) for n, v in vars(scan).items() if isinstance(v, dict | list)})
    return fresh
