"""A source says where a table comes from and how it is tidied. It reads nothing by itself."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from coarsefit.options import declared, takes_options
from coarsefit.tables.conditions import conditions, narrowed
from coarsefit.tables.options import SourceOptions


@dataclass(frozen=True)
class Source:
    """Made by `source`. Every function that takes a table takes one."""

    files: tuple[Any, ...]  # Paths, open files or dataframes.
    _options: tuple[tuple[str, Any], ...] = ()

    @property
    def options(self) -> dict[str, Any]:
        return dict(self._options)

    @property
    def paths(self) -> tuple[str, ...] | None:
        """The files as a command names them. None if any has no name to be found by."""
        names = (getattr(file, "upload_name", file) for file in self.files)
        paths = tuple(name for name in names if isinstance(name, str))
        return paths if len(paths) == len(self.files) else None

    def __repr__(self) -> str:
        files = [file if isinstance(file, str) else type(file).__name__ for file in self.files]
        options = "".join(f", {name}={value!r}" for name, value in self._options)
        return f"source({files!r}{options})"


@takes_options
def source(files: Any, **options: Unpack[SourceOptions]) -> Source:
    """Describe a table once, for use wherever a path or a dataframe is taken.

    `files` is a path, an open file, a dataframe, or another source to build on.
    """
    if not isinstance(files, Source):
        files = Source((os.fspath(files) if isinstance(files, os.PathLike) else files,))
    merged = files.options | options
    if "where" in options:
        merged["where"] = narrowed(files.options.get("where", ()), conditions(options["where"]))
    return Source(files.files, tuple(sorted(merged.items())))


def source_of(data: Any, options: Mapping[str, Any]) -> Source:
    """The source of a job's data, given all the job's options."""
    own = {name: options[name] for name in declared(SourceOptions) if name in options}
    return source(data, **own)


def companion(data: Any, options: Mapping[str, Any]) -> Source:
    """A job's second table. It is written as the first is, unless it has a source of its own."""
    shared = {name: options[name] for name in _HOW_WRITTEN if name in options}
    return data if isinstance(data, Source) else source(data, **shared)


_HOW_WRITTEN = ("encoding", "decimal", "dates", "totals")
