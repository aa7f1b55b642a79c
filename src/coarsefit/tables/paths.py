"""The files that paths and patterns stand for. Not every shell expands a pattern itself."""

import glob
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from coarsefit.errors import InputError, quoted


class Located(NamedTuple):
    file: Any  # A path, an open file or a dataframe.
    sheet: str | None = None


def located(files: Iterable[Any]) -> list[Located]:
    """`book.xlsx#June` is one sheet of a workbook. A file that has the very name comes first."""
    found = [each for file in files for each in _expanded(file)]
    # Excel keeps such a file beside each workbook that is open.
    real = [each for each in found if not _is_lock(each.file)]
    return real or found


def _expanded(file: Any) -> list[Located]:
    if hasattr(file, "upload_sheet"):
        return [Located(file, file.upload_sheet)]
    if not isinstance(file, str) or os.path.lexists(os.path.expanduser(file)):
        return [Located(file)]
    stem, _, sheet = file.partition("#")
    for pattern, title in ((file, None), (stem, sheet or None)):
        if os.path.lexists(os.path.expanduser(pattern)):
            return [Located(pattern, title)]
        if paths := sorted(filter(os.path.isfile, glob.glob(os.path.expanduser(pattern)))):
            return [Located(path, title) for path in paths]
    if set(file) & set("*?"):
        raise InputError(f"No file matches {quoted(file, 200)}.", option="file", file=file)
    return [Located(file)]


def _is_lock(file: Any) -> bool:
    return isinstance(file, str) and os.path.basename(file).startswith("~$")
