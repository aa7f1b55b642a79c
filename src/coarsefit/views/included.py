"""What a result includes, in words: its files, its filters and its dates."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from coarsefit.errors import InputError
from coarsefit.model.groups import OVERALL, Key
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.conditions import conditions
from coarsefit.tables.dates import PARTS
from coarsefit.tables.paths import located
from coarsefit.tables.periods import TIME_NAME, is_time
from coarsefit.tables.results import ResultTable
from coarsefit.tables.source import Source

_FILES_NAMED = 4
_SIGNS_IN_TIME = {">=": "is {} or later", "<=": "is {} or earlier"}
_SIGNS = {"=": "is", "!=": "is not", ">=": "is at least", "<=": "is at most"}
_DATA = "The data are from"
_OTHER_TABLES = {
    "join": "Details of each row are looked up in",
    "catches": "The catches are from",
    "roster": "The traps that were set are from",
    "predict": "Predictions are for",
}


def names_files(sentence: str) -> bool:
    return sentence.startswith((_DATA, *_OTHER_TABLES.values()))


def sentences(table: ResultTable) -> list[str]:
    options = table.options
    said = []
    if paths := table.origin.inputs or table.origin.paths:
        said.append(f"{_DATA} {_files(paths, options.get('sheet'))}.")
    for option, opening in _OTHER_TABLES.items():
        if described := _other_table(options.get(option)):
            said.append(f"{opening} {described}.")
    if options.get("where"):
        said.append(f"Only rows where {_filters(options['where'])} are included.")
    if options.get("catches_where"):
        said.append(f"Abundance is from the rows where {_filters(options['catches_where'])}.")
    periods = [
        _period(name, key)
        for name, key in table.groups.keys.items()
        if _is_period(name, key, table)
    ]
    if any(periods):
        said.append(f"This covers {', '.join(filter(None, periods))}.")
    return said


def _is_period(name: str, key: Key, table: ResultTable) -> bool:
    latest = map(fold, several(table.options.get("latest")))
    return is_time(name, key) or fold(name) in latest


def column_name(name: str) -> str:
    """`date:epiweek` is simply the week."""
    _, colon, part = name.rpartition(":")
    return part.lower().removeprefix("epi") if colon and part.lower() in PARTS else name


def joined(words: Sequence[str], last: str = "and") -> str:
    if any("," in word for word in words):
        return "; ".join(words) if last == "and" else f" {last} ".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def _files(paths: Iterable[str], sheet: object = None) -> str:
    names = [PurePath(path).name if path != "-" else "standard input" for path in paths]
    names = list(dict.fromkeys(names)) if len(set(paths)) == 1 else names
    many = f"{len(names):,} files, {names[0]} to {names[-1]}"
    return (many if len(names) > _FILES_NAMED else joined(names)) + (
        f" (sheet {sheet})" if sheet else ""
    )


def _other_table(value: object) -> str:
    own = value.options if isinstance(value, Source) else {}
    paths = several(value.files if isinstance(value, Source) else value)
    if not paths or not all(isinstance(path, str) for path in paths):
        return ""
    with suppress(InputError):  # The files may have gone since they were read.
        paths = [path for path, _ in located(paths)]
    filters = f", where {_filters(own['where'])}" if own.get("where") else ""
    return _files(paths, own.get("sheet")) + filters


def _filters(where: object) -> str:
    values: dict[tuple[str, str], list[str]] = {}
    for each in conditions(where):
        values.setdefault((each.column, each.sign), []).append(each.value or "blank")
    clauses = []
    for (column, sign), listed in values.items():
        in_time = TIME_NAME.search(column) and sign in _SIGNS_IN_TIME
        pattern = _SIGNS_IN_TIME[sign] if in_time else _SIGNS[sign] + " {}"
        clauses.append(f"{column_name(column)} {pattern.format(joined(listed, 'or'))}")
    return ", and ".join(clauses)


def _period(name: str, key: Key) -> str:
    labels = [key.labels[i] for i in np.unique(key.index) if key.labels[i] not in ("", OVERALL)]
    if not labels:
        return ""
    labels = [label.removeprefix("W") if label[1:].isdecimal() else label for label in labels]
    noun = column_name(name)
    if len(labels) == 1:
        return f"{noun} {labels[0]}"
    plural = "s" * (noun.lower() in PARTS or noun.lower() == "date")
    return f"{noun}{plural} {labels[0]} to {labels[-1]}"
