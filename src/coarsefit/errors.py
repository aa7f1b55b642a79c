"""The one error that bad input raises, and how each front end words the options in a message.

A message writes an option as `--size`, and an option with a value in backticks. Users' own text
stands in quotes, and is never reworded.
"""

import re
from collections.abc import Callable, Collection, Iterable
from copy import copy
from difflib import get_close_matches
from typing import Self

from coarsefit.shell import quote

# Words an option's keyword, and perhaps a value for it.
Spelling = Callable[[str, str | None], str]

_PIECE = re.compile(
    r"""(?<!\w)'(?:[^'\\]|\\.)*'|(?<!\w)"(?:[^"\\]|\\.)*\""""
    r"|`--(?P<set>[a-z][a-z-]*) (?P<value>[^`]*)`"
    r"|(?<![\w-])--(?P<named>[a-z]+(?:-[a-z]+)*)"
)


def flag(option: str) -> str:
    """An option as the command line spells it."""
    return "--" + option.replace("_", "-")


def as_flag(option: str, value: str | None) -> str:
    return flag(option) if value is None else f"{flag(option)} {quote(value)}"


def as_keyword(option: str, value: str | None) -> str:
    if value is None:
        return f"{option}="
    return f"{option}={value if re.fullmatch(r'[0-9]+([.][0-9]+)?', value) else repr(value)}"


def worded(message: str, spelling: Spelling = as_flag) -> str:
    """A message with its options as one front end names them."""

    def word(piece: re.Match[str]) -> str:
        option = piece["set"] or piece["named"]
        return spelling(option.replace("-", "_"), piece["value"]) if option else piece[0]

    return _PIECE.sub(word, message)


class InputError(ValueError):
    """Bad input. The message names the cause and the way out.

    `option` is the keyword of the option at fault, and `file`, `row`, `column` and `value` say
    where the fault is. Each is None where it does not apply.
    """

    def __init__(
        self,
        message: str,
        *,
        option: str | None = None,
        file: str | None = None,
        row: int | None = None,
        column: str | None = None,
        value: object = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.option = option and option.replace("-", "_")
        self.file = file
        self.row = row
        self.column = column
        self.value = value

    def __str__(self) -> str:
        return worded(self.message, as_keyword)

    @property
    def remedies(self) -> list[tuple[str, str]]:
        """Each option and value that the message offers as a way out."""
        offers = (piece for piece in _PIECE.finditer(self.message) if piece["set"])
        return [(piece["set"].replace("-", "_"), piece["value"]) for piece in offers]

    def within(self, context: str, **known: object) -> Self:
        """The same error, with words in front that say where it arose."""
        error = copy(self)
        error.__dict__.update(known, message=f"{context}: {self.message}")
        return error


def quoted(value: object, most: int = 60) -> str:
    """A user's value as it stands in a message."""
    text = str(value)
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def listed(values: Iterable[object], most: int = 12) -> str:
    """Several values as they stand in a message."""
    texts = [quoted(value) for value in values]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(value: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known value, or nothing."""
    spellings = {name.casefold(): name for name in known}
    wanted = value.casefold()
    near = get_close_matches(wanted, spellings, n=1) or [s for s in spellings if wanted in s]
    return f" Did you mean {quoted(spellings[near[0]])}?" if near else ""


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{flag(option)} cannot be {quoted(value)}.{suggestion(str(value), choices)} "
            f"Choose from {', '.join(choices)}.",
            option=option,
            value=value,
        )
