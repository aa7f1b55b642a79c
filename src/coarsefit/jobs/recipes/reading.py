"""A recipe's text as the calls that it asks for. Nothing here opens a file."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from coarsefit import limits
from coarsefit.errors import InputError, listed, quoted, suggestion, worded
from coarsefit.jobs.common import takes_data
from coarsefit.model.rule import Rule
from coarsefit.options import Option, checked, declared
from coarsefit.tables.commands import pair_texts
from coarsefit.tables.options import SourceOptions
from coarsefit.tables.paths import located
from coarsefit.tables.recipe_text import FORMAT, as_key, with_lists
from coarsefit.tables.rule_files import is_rule_file
from coarsefit.tables.source import Source, source

# Gives the files that a recipe's path stands for: paths, patterns or open files. For a rule file
# it may give the rule itself.
Resolver = Callable[[str], Sequence[Any]]

_TOP_KEYS = ("format", "title", "tables", "defaults", "sections")
_TABLE_KEYS = {"files": Option("Files", "Its files.", "table"), **declared(SourceOptions)}
_DATA = {"data": Option("Data", "The table of pools.", "table")}
_PARTS = {name: Option(name, f"Show the {name}.", "switch") for name in ("table", "plot")}
_OWN_KEYS = ("title", "text", "command")


@dataclass(frozen=True)
class Step:
    """One section. A paragraph alone has no command."""

    place: str  # How a message names it.
    title: str
    text: str
    command: str = ""
    data: Any = None
    options: Mapping[str, Any] = field(default_factory=dict)
    table: bool = True
    plot: bool = True
    homes: Mapping[str, str] = field(default_factory=dict)  # Where its other keys are written.


@dataclass(frozen=True)
class Recipe:
    title: str
    steps: tuple[Step, ...]
    inputs: tuple[str, ...] = ()  # Every path and pattern that it names.
    name: str = ""

    def files(self) -> tuple[str, ...]:
        """The files that it reads. A pattern that matches nothing is refused in its section."""
        found: list[str] = []
        for path in self.inputs:
            with suppress(InputError):
                found += [file for file, _ in located([path])]
        return tuple(found)


def read_recipe(text: str, resolve: Resolver) -> Recipe:
    """Check all that can be checked without the data."""
    try:
        content = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        hint = " In a path, write / for \\." if re.search("(?i)escape|hex", str(error)) else ""
        raise InputError(f"The recipe is not valid TOML. {error}.{hint}", option="file") from None
    version = content.get("format")
    if version is None:
        raise InputError(f"A recipe must begin with the line: format = {FORMAT}", option="format")
    if type(version) is not int or version != FORMAT:
        raise InputError(
            f"The recipe has format {version!r}, and this coarsefit reads format {FORMAT}.",
            option="format",
        )
    with blaming("The recipe"):
        _require_known(content, _TOP_KEYS)
        title = _text(content, "title")
        tables = _keyed(content.get("tables", {}), "tables", "[tables.NAME]")
        defaults = _keyed(content.get("defaults", {}), "defaults", "[defaults]")
        sections = _sections(content.get("sections"))
    reader = _Reader(tables, defaults, resolve)
    for name in tables:
        reader.table(name)
    steps = tuple(reader.step(number, keys) for number, keys in enumerate(sections, 1))
    with blaming("[defaults]"):
        used = {key for step in steps if step.command for key in _keys_of(step.command)}
        if defaults.keys() - used:  # A default may outlive the section that it was written for.
            _require_known(defaults, {key for name in _commands() for key in _keys_of(name)})
    return Recipe(title, steps, tuple(reader.inputs))


class _Reader:
    def __init__(
        self, tables: Mapping[str, Any], defaults: Mapping[str, Any], resolve: Resolver
    ) -> None:
        self._tables = tables
        self._defaults = defaults
        self._resolve = resolve
        self._sources: dict[str, Source | None] = {}
        self.inputs: list[str] = []

    def table(self, name: str) -> Source:
        if name not in self._sources:
            self._sources[name] = None
            with blaming(f"Table {quoted(name)}"):
                keys = _keyed(self._tables[name], "tables", "[tables.NAME]")
                _require_known(keys, _TABLE_KEYS)
                if not keys.get("files"):
                    raise InputError('Name its files, like ["weeks/*.xlsx"].', option="files")
                files = self._files("files", keys["files"])
                tidying = {key: value for key, value in keys.items() if key != "files"}
                self._sources[name] = source(files, **self._values(tidying, _TABLE_KEYS))
        found = self._sources[name]
        if found is None:
            raise InputError(f"The table {quoted(name)} would be joined to itself.", option="join")
        return found

    def step(self, number: int, keys: Mapping[str, Any]) -> Step:
        title = keys.get("title")
        place = f"Section {number}" + (f" ({quoted(title)})" if title else "")
        with blaming(place):
            step = Step(place, _text(keys, "title"), _text(keys, "text"), _text(keys, "command"))
            if not step.command:
                if keys.keys() - set(_OWN_KEYS) or not (step.title or step.text):
                    raise InputError(
                        f"Give a command: {', '.join(_commands())}. Or give a title and text alone."
                        + "".join(suggestion(key, _OWN_KEYS) for key in keys.keys() - _OWN_KEYS),
                        option="command",
                    )
                return step
            options = _keys_of(step.command)
            _require_known(keys, [*_OWN_KEYS, *options])
        inherited = {k: v for k, v in self._defaults.items() if k in options and k not in keys}
        given = inherited | {key: value for key, value in keys.items() if key not in _OWN_KEYS}
        homes = {**self._homes(given.get("data")), **dict.fromkeys(inherited, "[defaults]")}
        homes = {key: home for key, home in homes.items() if key not in keys}
        with blaming(place, homes):
            values = self._values(given, options)
            data = values.pop("data", None)
            shown = {name: values.pop(name, True) for name in _PARTS}
            values = checked(values, declared(find_job(step.command)))
        command = step.command.replace("_", "-")
        return replace(step, command=command, data=data, options=values, homes=homes, **shown)

    def _homes(self, data: object) -> dict[str, str]:
        named = isinstance(data, str) and data in self._tables
        return dict.fromkeys(self._tables[str(data)], f"the table {quoted(data)}") if named else {}

    def _values(self, keys: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
        """`false` leaves an option out, which is how a section sets a default aside."""
        values = {key: self._value(key, value, options[key]) for key, value in keys.items()}
        return {key: value for key, value in values.items() if value is not None}

    def _value(self, key: str, value: Any, option: Option) -> Any:
        if option.takes == "switch":
            if not isinstance(value, bool):
                raise InputError(f"Write true or false, not {quoted(value)}.", option=key)
            return value
        if value is False or value == []:
            return None
        if option.takes == "table":
            return self._table_or_files(key, value)
        items = pair_texts(value) if isinstance(value, dict) else value
        items = items if isinstance(items, list) else [items]
        if any(isinstance(item, bool | list | dict) for item in items):
            raise InputError(f"It cannot be {quoted(value)}. {option.help}", option=key)
        # A job takes whatever a command line gives it, so a value is passed on as if typed.
        texts = [_as_typed(item) for item in items]
        if option.takes == "rule" and is_rule_file(", ".join(texts)):
            return self._rule_file(key, ", ".join(texts))
        if option.repeats:
            return list(map(option.typed, texts))
        if option.takes == "value" and type(value) in (int, float):
            return value
        return option.typed(", ".join(texts))

    def _table_or_files(self, key: str, value: Any) -> Any:
        if isinstance(value, str) and value in self._tables:
            return self.table(value)
        if isinstance(value, str) and not re.search(r"[./\\*]", value):
            known = f" The tables are {listed(self._tables)}." if self._tables else ""
            raise InputError(
                f"There is no table {quoted(value)}.{suggestion(value, self._tables)}{known}",
                option=key,
            )
        files = self._files(key, value)
        return files[0] if len(files) == 1 else files

    def _files(self, key: str, value: Any) -> list[Any]:
        paths = value if isinstance(value, list) else [value]
        if not all(isinstance(path, str) and path and "\0" not in path for path in paths):
            raise InputError(f"Write paths in quotes, not {quoted(value)}.", option=key)
        try:
            files = [file for path in paths for file in self._resolve(path)]
        except InputError as error:
            raise InputError(error.message, option=key, file=error.file) from None
        if not files:
            raise InputError(f"No file matches {listed(paths)}.", option=key)
        self.inputs += [file for file in files if isinstance(file, str)]
        return files

    def _rule_file(self, key: str, path: str) -> Rule | str:
        rule, *others = self._files(key, path)
        if others or not isinstance(rule, Rule | str):
            raise InputError(f"{quoted(path)} is not one rule file.", option=key)
        return rule


def _as_typed(item: object) -> str:
    """Typed, 1.125 could be a thousand and more. With a fourth decimal it cannot."""
    text = str(item)
    return f"{text}0" if isinstance(item, float) and re.search(r"\.\d{3}$", text) else text


def _commands() -> list[str]:
    package = import_module("coarsefit")
    plain = [name.replace("_", "-") for name in package.COMMANDS if name != "design"]
    return [*plain, *(f"design {question}" for question in package.design.questions)]


def find_job(command: str) -> Callable[..., Any]:
    package = import_module("coarsefit")
    name = command.replace("-", "_")
    if name in package.COMMANDS and name != "design":
        job: Callable[..., Any] = getattr(package, name)
    elif command in _commands():
        job = getattr(package.design, command.removeprefix("design "))
    else:
        raise InputError(
            f"There is no command {quoted(command)}.{suggestion(command, _commands())} Choose from "
            f"{', '.join(_commands())}.",
            option="command",
        )
    return job


def _keys_of(command: str) -> dict[str, Option]:
    job = find_job(command)
    keys = {**(_DATA if takes_data(job) else {}), **declared(job), **_PARTS}
    return {key: option for key, option in keys.items() if key not in _OWN_KEYS}


def _sections(value: object) -> list[Mapping[str, Any]]:
    if not isinstance(value, list) or not value:
        raise InputError("Begin each section with the line [[sections]].", option="sections")
    if len(value) > limits.RECIPE_SECTIONS:
        raise InputError(
            f"It is past the limit of {limits.RECIPE_SECTIONS} sections.", option="sections"
        )
    return [_keyed(each, "sections", "[[sections]]") for each in value]


def _keyed(value: object, key: str, heading: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"Write its keys under the heading {heading}.", option=key)
    return value


def _text(keys: Mapping[str, Any], key: str) -> str:
    value = keys.get(key, "")
    if not isinstance(value, str):
        raise InputError(f"Write text in quotes, not {quoted(value)}.", option=key)
    return value.strip()


def _require_known(keys: Mapping[str, Any], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            near = suggestion(key, known) or f" The keys are {listed(sorted(known), 80)}."
            if key in ("output", "format", "save_recipe"):
                near = " A recipe names no output: give that to the command that runs it."
            raise InputError(f"There is no key {quoted(key)}.{near}", value=key)


class PlacedError(InputError):
    """A mistake that says where in the recipe it is, with options worded as keys."""


@contextmanager
def blaming(place: str, homes: Mapping[str, str] | None = None) -> Iterator[None]:
    try:
        yield
    except PlacedError:
        raise
    except InputError as error:
        homes = homes or {}
        key = error.option
        if key == "file":
            key = "files" if "files" in homes else "data"
        if key:
            place += f", key {quoted(key)}" + (f" in {homes[key]}" if key in homes else "")
        message = worded(with_lists(error.message, error.value), as_key)
        placed = PlacedError("")
        vars(placed).update(vars(error), message=f"{place}: {message}")
        placed.args = (placed.message,)
        raise placed from None
