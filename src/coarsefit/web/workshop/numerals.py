"""Numbers as a learner types them, and as the lesson shows them."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from fractions import Fraction

from coarsefit.errors import InputError
from coarsefit.model.numbers import exact, whole

_PLACES = 8
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s]\d{3})+")


def read_share(text: str, field: str) -> Fraction:
    """A number from 0 to 1, written as 5/8, 0.625, .625, 0,625 or 62.5%."""
    text = text.strip()
    number = exact(text.replace(",", ".").replace("\u2212", "-"))
    if not text:
        fault = "This box is still empty. Type a fraction such as 1/4, or a decimal such as 0.25."
    elif number is None:
        zero = text.replace(" ", "").rstrip("0").endswith("/")
        fault = (
            "A fraction cannot have 0 below the line."
            if zero
            else "That does not read as a number from 0 to 1."
        )
        fault += " Try a fraction such as 1/4, or a decimal such as 0.25."
    elif 0 <= number <= 1:
        return number
    elif 1 < number <= 100 and not set(text) & set("/%"):
        fault = f"A rate or a share lies from 0 to 1. If you mean {text} in 100, type {text}%."
    else:
        fault = "A rate or a share lies from 0 to 1, and this is outside that range."
    raise InputError(fault, option=field)


def read_count(text: str, what: str, least: int, most: int, field: str) -> int:
    """A whole number, written as 5000, 5,000, 5.000 or 5 000."""
    text = text.strip()
    if _THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if not text:
        raise InputError(f"{what} is still empty.", option=field)
    return whole(text, what, least, most, field)


def decimals(value: Fraction) -> str:
    """Eight decimals, with a tie rounded up."""
    return _formatted(value, "f")


def likelihood_text(value: Fraction) -> str:
    """The same, but in scientific form below 0.001, and a plain 0 for what is impossible."""
    return "0" if not value else _formatted(value, "f" if value >= Fraction(1, 1000) else "e")


def simplest(value: float) -> Fraction | None:
    """The small fraction that a fitted value is, if it is one."""
    near = Fraction(value).limit_denominator(256)
    return near if abs(near - value) < 1e-12 else None


def _formatted(value: Fraction, form: str) -> str:
    with localcontext(Context(prec=200, rounding=ROUND_HALF_UP)):
        return f"{Decimal(value.numerator) / value.denominator:.{_PLACES}{form}}"
