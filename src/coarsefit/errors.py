"""The one error that bad input raises."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the way out.

    `option` is the option that settles it, where there is one, so that a form can show the
    message beside that field.
    """

    def __init__(self, message: str, *, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class UnknownReportError(InputError):
    """A word in the report column that the rule does not know."""

    def __init__(self, message: str, *, word: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message, option="means")
        self.word, self.choices = word, choices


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
    if value not in choices:
        raise InputError(
            f"--{option} cannot be {quoted(value)}.{suggestion(str(value), choices)} "
            f"Choose from {', '.join(choices)}.",
            option=option,
        )
