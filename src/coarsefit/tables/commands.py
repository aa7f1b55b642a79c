"""The command line that gives a result again."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from coarsefit.errors import InputError, flag
from coarsefit.model.rule import Rule
from coarsefit.model.rules import Threshold
from coarsefit.options import Option, several
from coarsefit.shell import quote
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
    options = typed_options(table.options, table.declarations)
    if table.origin.paths is None or options is None:
        return None
    words = ["coarsefit", *table.command.split()]
    words += [f"./{path}" if path[:1] == "-" != path else path for path in table.origin.paths]
    for name, value in options.items():
        if isinstance(value, Source):
            if value.options or len(value.files) > 1:
                return None
            words += [flag(name), *value.files]
        elif value is True:
            words.append(flag(name))
        else:
            for text in value if table.declarations[name].repeats else [_as_one(value)]:
                words += [flag(name), text]
    return " ".join(map(quote, words))


def _as_one(texts: list[str]) -> str:
    """1,100 could be one number, and a space shows that it is two."""
    return (", " if any(re.match(r"\d{3}(?!\d)", text) for text in texts[1:]) else ",").join(texts)


def typed_options(
    values: Mapping[str, Any], declarations: Mapping[str, Option]
) -> dict[str, Any] | None:
    """Each option as True, a source or the texts that one would type. None if one cannot be."""
    typed: dict[str, Any] = {}
    for name, value in values.items():
        option = declarations[name]
        if value is None or (option.takes == "switch" and not value):
            continue
        typed[name] = True if option.takes == "switch" else _typed(value, option)
        if typed[name] is None:
            return None
        if isinstance(value, Threshold) and not value.perfect:
            if name != "rule" or values.keys() & {"sensitivity", "specificity"}:
                return None
            typed["sensitivity"] = [str(value.sensitivity)]
            typed["specificity"] = [str(value.specificity)]
    return typed


def _typed(value: object, option: Option) -> Source | list[str] | None:
    if option.takes == "table":
        files: list[Any] = several(value) if isinstance(value, list | tuple) else [value]
        if all(isinstance(file, str | os.PathLike) for file in files):
            return Source(tuple(os.fspath(file) for file in files), borrows=True)
        return value if isinstance(value, Source) else None
    if isinstance(value, InMemory):
        return None
    if isinstance(value, Rule):
        try:
            return [named_rule(value.name).name]
        except InputError:
            return None
    if isinstance(value, Mapping):
        return pair_texts(value)
    return [f"{v:.15g}" if isinstance(v, float) else str(v) for v in several(value)]


def pair_texts(pairs: Mapping[Any, Any]) -> list[str]:
    """`LEFT=RIGHT` for each value of each key, and `COL:OLD=NEW` for a mapping within."""
    texts = []
    for left, rights in pairs.items():
        if isinstance(rights, Mapping):
            texts += [f"{left}:{text}" for text in pair_texts(rights)]
        else:
            texts += [f"{left}={right}" for right in several(rights)]
    return texts


def option_text(value: object) -> str:
    """An option's value for a person to read."""
    if isinstance(value, Source):
        own = "".join(f"; {name}: {option_text(each)}" for name, each in value.options.items())
        return option_text(value.files) + own
    return ", ".join(pair_texts(value) if isinstance(value, Mapping) else map(str, several(value)))
