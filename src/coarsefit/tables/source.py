"""A source says where a table comes from and how it is tidied. It reads nothing by itself."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

from coarsefit.errors import InputError, flag, quoted
from coarsefit.options import declared, several, takes_options
from coarsefit.tables.conditions import conditions, narrowed
from coarsefit.tables.options import SourceOptions

_EXAMPLES = {"rename": "Spp=Species", "recode": "Species:pipiens=Culex pipiens", "on": "id=Pool"}
# What a job's second table takes from its first.
_SHARED = ("encoding", "decimal", "dates", "totals", "case", "time_zone", "rename", "recode")


@dataclass(frozen=True)
class Pair:
    left: str
    right: str

    def __str__(self) -> str:
        return f"{self.left}={self.right}"

    def __repr__(self) -> str:
        return repr(str(self))


@dataclass(frozen=True)
class Source:
    """Made by `source`. Every function that takes a table takes one."""

    files: tuple[Any, ...]  # Paths, patterns, open files or dataframes.
    _options: tuple[tuple[str, Any], ...] = ()
    borrows: bool = False  # Whether its options were written for another table, and may not fit.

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
def source(files: Any, *more: Any, **options: Unpack[SourceOptions]) -> Source:
    """Describe a table once, for use wherever a path or a dataframe is taken.

    `files` is a path, a pattern such as `weeks/*.xlsx`, an open file or a dataframe; several of
    them, which are stacked; or another source to build on.
    """
    base = files if isinstance(files, Source) and not more else Source(_files(files, more))
    merged: dict[str, Any] = base.options | options
    if "where" in options:
        merged["where"] = narrowed(base.options.get("where", ()), conditions(options["where"]))
    for name in _EXAMPLES.keys() & options.keys():
        merged[name] = (*base.options.get(name, ()), *_pairs(merged[name], name))
    if "join" in options and "join" in base.options:
        raise InputError("This source has a --join already, and takes only one.", option="join")
    if ("join" in merged) != ("on" in merged):
        raise InputError("--join and --on go together: give both.", option="on")
    if "join" in options and not isinstance(options["join"], Source):
        merged["join"] = Source(_files(options["join"], ()), borrows=True)
    return replace(base, _options=tuple(sorted(merged.items())))


def source_of(data: Any, options: Mapping[str, Any]) -> Source:
    """The source of a job's data, given all the job's options."""
    own = {name: options[name] for name in declared(SourceOptions) if name in options}
    return source(data, **own)


def companion(data: Any, options: Mapping[str, Any]) -> Source:
    """A job's second table. It is tidied as the first is, unless it has a source of its own."""
    if isinstance(data, Source) and not data.borrows:
        return data
    shared = {name: options[name] for name in _SHARED if name in options}
    return replace(source(data, **shared), borrows=True)


def _files(files: Any, more: tuple[Any, ...]) -> tuple[Any, ...]:
    listed = isinstance(files, list | tuple | Iterator) and not hasattr(files, "read")
    every = [*(files if listed else [files]), *more]
    if not every:
        raise InputError("The list of files is empty.", option="file")
    return tuple(os.fspath(file) if isinstance(file, os.PathLike) else file for file in every)


def _pairs(value: object, option: str) -> list[Pair]:
    if isinstance(value, Mapping):
        nested = {column: each for column, each in value.items() if isinstance(each, Mapping)}
        return [
            *(Pair(str(old), str(new)) for old, new in value.items() if old not in nested),
            *(Pair(f"{c}:{old}", str(new)) for c in nested for old, new in nested[c].items()),
        ]
    return [each if isinstance(each, Pair) else _pair(str(each), option) for each in several(value)]


def _pair(text: str, option: str) -> Pair:
    left, sign, right = (side.strip() for side in text.rpartition("="))
    if option == "on" and not sign:
        return Pair(right, right)
    if not left or (":" not in left if option == "recode" else not right):
        raise InputError(
            f"{flag(option)} takes pairs like {_EXAMPLES[option]}, not {quoted(text)}.",
            option=option,
            value=text,
        )
    return Pair(left, right)
