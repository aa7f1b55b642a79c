"""Numbers as people type them, read exactly and checked."""

import re
from fractions import Fraction

from coarsefit.errors import InputError, quoted

# Short exponents only: Fraction would otherwise build every digit of 1e999999999.
_NUMBER = re.compile(
    r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)(?: */ *(0*[1-9]\d*))?", re.IGNORECASE | re.ASCII
)
_LONGEST = 400


def exact(value: object) -> Fraction | None:
    """The number that a value spells, or None. A float counts as its decimal: 0.95 is 19/20."""
    if isinstance(value, Fraction):
        return value
    text = str(value).strip()
    parts = _NUMBER.fullmatch(text) if len(text) <= _LONGEST else None
    return Fraction(parts[1]) / int(parts[2] or 1) if parts else None


def share(value: object) -> Fraction | None:
    """The same, where a percentage such as 95% may be meant too."""
    text = str(value).strip() if isinstance(value, str) else ""
    number = exact(text[:-1] if text.endswith("%") else value)
    return number / 100 if number is not None and text.endswith("%") else number


def probability(value: object, what: str, option: str | None = None) -> Fraction:
    """A number from 0 to 1."""
    number = share(value)
    if number is not None and 0 <= number <= 1:
        return number
    percent = number is not None and 1 < number <= 100
    hint = f" For {float(number):g}%, write {float(number / 100):g}." if number and percent else ""
    raise InputError(f"{what} must be from 0 to 1, not {quoted(value)}.{hint}", option=option)


def whole(value: object, what: str, least: int, most: int, option: str | None = None) -> int:
    """A whole number within bounds."""
    number = exact(value)
    if number is None or number.denominator != 1 or not least <= number <= most:
        raise InputError(
            f"{what} must be a whole number from {least:,} to {most:,}, not {quoted(value)}.",
            option=option,
        )
    return int(number)


def positive(value: object, what: str, option: str | None = None) -> float:
    """A finite number above 0."""
    number = share(value)
    if number is None or not 1e-300 < number < 1e300:
        raise InputError(f"{what} must be a number above 0, not {quoted(value)}.", option=option)
    return float(number)
