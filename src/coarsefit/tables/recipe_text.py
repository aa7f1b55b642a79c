"""What a job was asked, as the text of a recipe."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from coarsefit.errors import InputError, quoted
from coarsefit.options import Option, declared
from coarsefit.tables.commands import storable, typed_options
from coarsefit.tables.options import SourceOptions
from coarsefit.tables.results import ResultTable
from coarsefit.tables.rule_files import is_rule_file
from coarsefit.tables.source import Source

FORMAT = 1
# TOML gives these back with the same digits.
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|0\.[0-9]{0,12}[1-9]")
_SEVERAL_VALUES = re.compile(
    r"(?P<fact>No row has '(?P<values>[^']*)' in '(?P<column>[^']*)'\. For several values, )"
    r"repeat --where"
)


def as_key(option: str, value: str | None) -> str:
    """An option as a message about a recipe words it."""
    if value is None:
        return quoted(option)
    return (
        f"{option} = {value if _NUMBER.fullmatch(value) else json.dumps(value, ensure_ascii=False)}"
    )


def with_lists(message: str, value: object = None) -> str:
    """TOML forbids a repeated key, so advice to repeat an option becomes advice to write a list."""

    def shown(key: str, text: str, prefix: str = "") -> str:
        items = [prefix + part.strip() for part in text.split(",")]
        return f"write a list: {_lines({key: items}).strip()}"

    if isinstance(value, str) and "," in value:
        message = message.replace("repeat --by", shown("by", value))
    message = _SEVERAL_VALUES.sub(
        lambda found: found["fact"] + shown("where", found["values"], f"{found['column']}="),
        message,
    )
    return without_repeats(message)


def without_repeats(message: str) -> str:
    """The same advice, where the entries of the list are not known."""
    return re.sub(r"\brepeat (--[a-z-]+)", r"give \1 a list", message)


def recipe_of(table: ResultTable, folder: Path) -> str:
    """The recipe that gives a result again, when it is saved in this folder."""
    if table.origin.paths is None or "-" in table.origin.paths:
        raise _not_savable()

    def relative(path: str) -> str:
        path = os.path.abspath(os.path.expanduser(path))
        same_drive = PurePath(path).drive == folder.absolute().drive
        return PurePath(os.path.relpath(path, folder) if same_drive else path).as_posix()

    return write_recipe(
        table.command, table.origin.paths, table.options, table.declarations, relative
    )


def write_recipe(
    command: str,
    files: Sequence[str],
    values: Mapping[str, Any],
    declarations: Mapping[str, Option],
    spell_path: Callable[[str], str] = str,
) -> str:
    """A recipe with one section."""
    tables: dict[str, dict[str, Any]] = {}

    def entries(values: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
        typed = typed_options(storable(values), options)
        if typed is None:
            raise _not_savable()
        return {name: entry(name, value, options[name]) for name, value in typed.items()}

    def entry(name: str, value: Any, option: Option) -> Any:
        if isinstance(value, Source):
            if value.borrows and not value.options:
                paths = [spell_path(path) for path in value.files]
                return paths[0] if len(paths) == 1 and "." in paths[0] else paths
            return add_table(name, value.files, value.options)
        if value is True:
            return True
        if option.takes == "rule" and is_rule_file(value[0]):
            return spell_path(value[0])
        plain = option.takes == "column" or option.repeats or name in ("title", "sheet")
        items = [
            text if plain or not _NUMBER.fullmatch(text) else json.loads(text) for text in value
        ]
        return items if option.repeats or len(items) != 1 else items[0]

    def add_table(name: str, paths: Sequence[str], options: Mapping[str, Any]) -> str:
        while name in tables:
            name += "_2"
        tables[name] = {"files": [spell_path(path) for path in paths]}
        tables[name] |= entries(options, declared(SourceOptions))
        return name

    own = dict(values)
    title = own.pop("title", None)
    section: dict[str, Any] = {"command": command}
    if files:
        tidying = {name: own.pop(name) for name in declared(SourceOptions) if name in own}
        section["data"] = add_table("data", files, tidying)
    section |= entries(own, declarations)
    return _recipe_text(title, tables, section)


def is_replaceable(path: Path) -> bool:
    """Whether a file holds no more than `write_recipe` gives: no comment, text or other section."""
    try:
        text = path.read_text(encoding="utf-8")
        if not text.strip():
            return True
        content = tomllib.loads(text)
        (section,) = content["sections"]
        tables = content.get("tables", {})
        values = [value for keys in (section, *tables.values()) for value in keys.values()]
        return (
            text == _recipe_text(content.get("title"), tables, section)
            and section.keys().isdisjoint(("title", "text", "table", "plot"))
            and all(name in values for name in tables)
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


def _recipe_text(
    title: object, tables: Mapping[str, Mapping[str, Any]], section: Mapping[str, Any]
) -> str:
    blocks = [
        _lines({"format": FORMAT} | ({"title": str(title)} if title else {})),
        *(f"[tables.{name}]\n{_lines(keys)}" for name, keys in tables.items()),
        f"[[sections]]\n{_lines(section)}",
    ]
    return "\n".join(blocks)


def _lines(entries: Mapping[str, Any]) -> str:
    """JSON's strings, numbers and lists are TOML's too, except for the character DEL."""
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in entries.items())
    return "".join(lines).replace("\x7f", "\\u007f")


def _not_savable() -> InputError:
    return InputError(
        "A recipe names files, so it cannot hold standard input, a dataframe or a rule made in "
        "Python. Save the data or the rule as a file first.",
        option="save_recipe",
    )
