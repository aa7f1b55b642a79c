"""The command line that gives a result again."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from coarsefit.errors import InputError, flag
from coarsefit.model.rule import Rule
from coarsefit.model.rules import Threshold
from coarsefit.options import Option, several
from coarsefit.tables.results import ResultTable
from coarsefit.tables.rule_files import named_rule
from coarsefit.tables.source import Source


class InMemory:
    """Stands for a dataframe or an open file, which a result must not hold on to."""

    def __str__(self) -> str:
        return "(in memory)"


def storable(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options as a result remembers them."""
    return {name: _storable(value) for name, value in options.items()}


def _storable(value: Any) -> Any:
    if isinstance(value, Source):
        joined = _storable(value.options.get("join"))
        on_disk = value.paths and not isinstance(joined, InMemory)
        return replace(value, files=value.paths or ()) if on_disk else InMemory()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) and any(hasattr(each, "columns") for each in value):
        return InMemory()
    held = hasattr(value, "columns") or hasattr(value, "read")
    return getattr(value, "upload_name", InMemory()) if held else value


def command_line(table: ResultTable) -> str | None:
    """None where no command gives the result, as for a dataframe or a rule made in Python."""
    if table.origin.paths is None:
        return None
    words = ["coarsefit", *table.command.split()]
    words += [f"./{path}" if path[:1] == "-" != path else path for path in table.origin.paths]
    for name, value in {**table.origin.options, **table.asked}.items():
        option = table.declarations[name]
        if option.takes == "switch":
            words += [flag(name)] if value else []
            continue
        texts = _texts(value, option)
        if texts is None:
            return None
        for text in texts if option.repeats else [",".join(texts)]:
            words += [flag(name), text]
        if isinstance(value, Threshold) and not value.perfect:
            if name != "rule" or table.asked.keys() & {"sensitivity", "specificity"}:
                return None
            words += ["--sensitivity", str(value.sensitivity)]
            words += ["--specificity", str(value.specificity)]
    return shlex.join(words)


def _texts(value: object, option: Option) -> list[str] | None:
    if isinstance(value, Source):
        return None if value.options or len(value.files) > 1 else list(value.files)
    if isinstance(value, InMemory) or (option.takes == "table" and not isinstance(value, str)):
        return None
    if isinstance(value, Rule):
        try:
            return [named_rule(value.name).name]
        except InputError:
            return None
    if isinstance(value, Mapping):
        return [f"{left}={right}" for left, rights in value.items() for right in several(rights)]
    return [f"{v:.15g}" if isinstance(v, float) else str(v) for v in several(value)]
