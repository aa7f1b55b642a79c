"""From the words of a command line to a function and its keywords."""

import argparse
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import coarsefit
from coarsefit.errors import InputError, flag, quoted, suggestion
from coarsefit.options import Option, declared

_ABOUT = "Estimate a hidden rate from pooled tests, dilution assays and other coarsened reports."
_FILE = (
    "CSV, TSV, Excel or Parquet, perhaps gzipped; - for standard input. Several files, "
    "or a pattern, are stacked. FILE#SHEET is one sheet of a workbook."
)
_RECIPE = "A .toml file. The paths within it are relative to its folder."
_HELP = ("-h", "--help")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(
            re.sub(r"^argument (\S+): expected one argument", r"\1 needs a value.", message)
        )


def dispatch(words: Sequence[str]) -> None:
    """Only the command that is run is imported."""
    if list(words) == ["--version"]:
        print(coarsefit.__version__)
        return
    commands: dict[str, Callable[[], Any]] = {
        name.replace("_", "-"): partial(getattr, coarsefit, name) for name in coarsefit.COMMANDS
    }
    commands["run"] = lambda: import_module("coarsefit.cli.running").run_recipe
    commands["serve"] = lambda: import_module("coarsefit.web.server").serve
    _choose("coarsefit", _ABOUT, commands, words)


def _choose(
    program: str, about: str, commands: Mapping[str, Callable[[], Any]], words: Sequence[str]
) -> None:
    if not words or words[0] in _HELP:
        print(f"usage: {program} COMMAND [options]\n\n{about}\n")
        for name, load in commands.items():
            print(f"  {name:<14}{_summary(load())}")
        print(f"\n{program} COMMAND --help lists a command's options.")
        return
    name, *rest = words
    if name not in commands:
        raise InputError(
            f"There is no command {quoted(name)}.{suggestion(name, commands)} Choose from "
            f"{', '.join(commands)}."
        )
    command = commands[name]()
    if hasattr(command, "questions"):
        questions = {each: partial(getattr, command, each) for each in command.questions}
        _choose(f"{program} {name}", _summary(command), questions, rest)
    else:
        _call(f"{program} {name}", command, rest)


def _call(program: str, command: Callable[..., Any], words: Sequence[str]) -> None:
    from coarsefit.cli.running import deliver, run_recipe
    from coarsefit.jobs.common import takes_data

    signature = inspect.signature(inspect.unwrap(command))
    gives_results = signature.return_annotation is not None
    options = {**declared(command), **(declared(deliver) if gives_results else {})}
    takes_files = takes_data(command)
    name, about = ("RECIPE", _RECIPE) if command is run_recipe else ("[FILE ...]", _FILE)
    parser = _parser(program, name * takes_files, _summary(command), options)
    if takes_files:
        parser.add_argument("files", nargs="*", metavar=name.strip("[ .]"), help=about)
    if set(_HELP) & set(words):
        parser.print_help()
        return
    found, unknown = parser.parse_known_intermixed_args(_attached(words, options))
    for word in unknown:
        typed = word.partition("=")[0]
        near = suggestion(typed, map(flag, options))
        raise InputError(f"{program} has no option {quoted(typed)}.{near}")
    values = {name: _value(name, option, getattr(found, name)) for name, option in options.items()}
    given = {name: value for name, value in values.items() if value is not None}
    if gives_results:
        output = {name: given.pop(name) for name in declared(deliver) if name in given}
        deliver(command, found.files if takes_files else [], given, **output)
    else:
        command(*([found.files] if takes_files else []), **given)


def _parser(program: str, files: str, about: str, options: Mapping[str, Option]) -> _Parser:
    usage = " ".join(filter(None, ["%(prog)s", files, "[options]"]))
    parser = _Parser(program, usage, about, add_help=False, allow_abbrev=False)
    groups = {"": parser.add_argument_group("Options")}
    for name, option in options.items():
        if option.group not in groups:
            groups[option.group] = parser.add_argument_group(option.group)
        text = option.description.replace("%", "%%") + " Required." * option.required
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if option.takes != "switch":
            how = {
                "action": "append",
                "metavar": {"column": "COL", "table": "FILE"}.get(option.takes, "X"),
            }
        groups[option.group].add_argument(flag(name), help=text, **how)
    return parser


def _attached(words: Sequence[str], options: Mapping[str, Option]) -> list[str]:
    """A value that begins with a hyphen, such as -1,-2, is not another option."""
    valued = {flag(name) for name, option in options.items() if option.takes != "switch"}
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in valued and word[:1] == "-" and word[:2] != "--":
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _value(name: str, option: Option, texts: list[str] | bool | None) -> Any:
    if not isinstance(texts, list):
        return texts
    if option.repeats:
        return list(map(option.typed, texts))
    if len(texts) > 1:
        raise InputError(f"{flag(name)} is given more than once.", option=name)
    return option.typed(texts[0])


def _summary(command: object) -> str:
    return (inspect.getdoc(command) or "").partition("\n")[0]
