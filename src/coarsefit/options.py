"""An option is declared once, as `Annotated[type, Option(...)]` in a signature or a TypedDict.

The command line, `help()`, recipes and the page's form are all made from that declaration.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, ParamSpec, TypeVar, get_args

from coarsefit.errors import InputError, flag, quoted, require_choice, suggestion

P = ParamSpec("P")
R = TypeVar("R")


class NumberOrColumn(str):
    """Text from a command line or a form, where a number and a name look alike."""


@dataclass(frozen=True)
class Option:
    label: str  # The name of its field in a form.
    help: str
    # A "value" is a column or a number. A "rule" is a rule's name or its file.
    takes: Literal["text", "column", "value", "table", "rule", "switch"] = "text"
    choices: tuple[str, ...] = ()
    repeats: bool = False
    group: str = ""  # Its heading, in help and in forms.
    default: Any = None  # These two are filled in from the signature.
    required: bool = False

    def typed(self, text: str) -> str:
        """The value that a person means by typing this text."""
        return NumberOrColumn(text) if self.takes == "value" else text

    @property
    def description(self) -> str:
        sentences = [self.help]
        if self.choices:
            sentences.append(f"One of: {', '.join(self.choices)}.")
        if self.repeats:
            sentences.append("Repeatable.")
        if self.default not in (None, False):
            sentences.append(f"The default is {self.default}.")
        return " ".join(sentences)


def declared(owner: Any) -> Mapping[str, Option]:
    """The options of a function or a TypedDict, with those of any `**options: Unpack[...]`."""
    if isinstance(owner, type):
        return {name: hint.__metadata__[0] for name, hint in owner.__annotations__.items()}
    options: dict[str, Option] = {}
    for name, parameter in inspect.signature(inspect.unwrap(owner)).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            options.update(declared(get_args(parameter.annotation)[0]))
        elif parameter.kind is parameter.KEYWORD_ONLY:
            required = parameter.default is parameter.empty
            default = None if required else parameter.default
            option = parameter.annotation.__metadata__[0]
            options[name] = replace(option, default=default, required=required)
    return options


def checked(values: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    """The options that have a value, checked as far as can be done without the data."""
    for name in values:
        if name not in options:
            written = name in ("output", "plot", "format")
            hint = " Use the result's save() or plot()." if written else suggestion(name, options)
            raise InputError(f"There is no option {quoted(name)}.{hint}", value=name)
    given = {
        name: value
        for name, value in values.items()
        if value is not None and not (isinstance(value, list | tuple) and not value)
    }
    for name, option in options.items():
        if option.required and name not in given:
            raise InputError(f"{flag(name)} is needed. {option.help}", option=name)
        if option.choices and name in given:
            require_choice(name, given[name], option.choices)
    return given


def takes_options(function: Callable[P, R]) -> Callable[P, R]:
    """Check a function's keywords when it is called, and spell them all out for `help()`."""
    options = declared(function)
    parameters = inspect.signature(function).parameters.values()
    leading = [
        parameter.replace(annotation=parameter.empty)
        for parameter in parameters
        if parameter.kind < parameter.KEYWORD_ONLY
    ]
    by_name = {each.name for each in leading if each.kind is each.POSITIONAL_OR_KEYWORD}

    @functools.wraps(function)
    def run(*args: Any, **values: Any) -> R:
        named = {name: values.pop(name) for name in by_name & values.keys()}
        return function(*args, **named, **checked(values, options))

    keywords = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if option.required else option.default,
        )
        for name, option in options.items()
    ]
    run.__dict__["__signature__"] = inspect.Signature([*leading, *keywords])
    entries = [
        f"{name}\n{textwrap.indent(option.description, '    ')}" for name, option in options.items()
    ]
    run.__doc__ = "\n".join([inspect.getdoc(function) or "", "\nParameters\n----------", *entries])
    return run


def several(value: object) -> list[Any]:
    """The values of a repeatable option."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def comma_list(value: object) -> list[Any]:
    """The values of an option that is typed as `1,2,3`."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else several(value)


def pairs(value: object, option: str, example: str) -> list[tuple[str, object]]:
    """The two sides of each `LEFT=RIGHT`, or a mapping's items."""
    if isinstance(value, Mapping):
        return [(str(left), right) for left, right in value.items()]
    split = [str(text).rpartition("=") for text in several(value)]
    for left, sign, right in split:
        if not sign or not right.strip():
            typed = left + sign + right
            raise InputError(
                f"{flag(option)} takes pairs like {example}, not {quoted(typed)}.",
                option=option,
                value=typed,
            )
    return [(left.strip(), right.strip()) for left, _, right in split]
