"""The one grammar of numbers, for cells, options and forms.

A decimal may have either mark and groups of thousands: `0,5`, `1 000`, `1.234,5`, `1E-03`. A
quantity is a decimal, a power (`10^-2`, `2x10^3`) or a ratio (`5%`, `1/4`, `1 in 1000`).
"""

import re
from fractions import Fraction

from coarsefit.errors import InputError, flag, quoted
from coarsefit.options import several

MARKS = {"point": ".", "comma": ","}
_SPACES = " \u00a0\u202f\u2009'\u2019"
SUPERSCRIPTS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b\u207a"
_PLAIN = str.maketrans(SUPERSCRIPTS + "\u2212\u00d7", "0123456789-+-x")
_RATIO = re.compile(r"(.+?) *(?:/| in | per ) *(.+)|(.+?) *([%\u2030])")
_POWER = re.compile(r"(?:(.+?) *[x*] *)?10 *(?:\^|\*\*) *\(?([+-]?[0-9]{1,3})\)?")
_RANGE = re.compile(r"\.\.|:|;| to |[\u2013\u2014]|(?<=[0-9.%]) *-(?= *[0-9.])")
_LONGEST = 400


def grouping(mark: str) -> str:
    """The pattern of what separates thousands, where `mark` is the decimal mark."""
    return f"[{',' if mark == '.' else '.'}{_SPACES}]"


def decimal_pattern(mark: str) -> str:
    """Exponents are short, since Fraction would build every digit of 1e999999999."""
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({grouping(mark)}[0-9]{{3}})+)"
    return f"^[+-]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]{{1,3}})?$"


def quantity(text: str, mark: str) -> Fraction | None:
    """The number that a text spells with this decimal mark, or None."""
    if len(text) > _LONGEST:
        return None
    text = re.sub(f"(?<=10)(?=[{SUPERSCRIPTS}])", "^", text.strip().lower()).translate(_PLAIN)
    parts = _RATIO.fullmatch(text)
    if not parts:
        return _power(text, mark)
    if parts[4]:
        top, bottom = _power(parts[3], mark), Fraction(100 if parts[4] == "%" else 1000)
        return None if top is None else top / bottom
    top = _power(parts[1], mark)
    # Nobody writes a decimal under the line, so 1/2,000 is one in two thousand.
    thousands = re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+", parts[2])
    under = _power(parts[2], "." if thousands else mark)
    return top / under if top is not None and under and under > 0 else None


def _power(text: str, mark: str) -> Fraction | None:
    power = _POWER.fullmatch(text)
    digits = (power[1] or "1") if power else text
    if not re.fullmatch(decimal_pattern(mark), digits):
        return None
    number = Fraction(re.sub(grouping(mark), "", digits).replace(",", "."))
    return number * Fraction(10) ** int(power[2]) if power else number


def is_ratio(value: object) -> bool:
    return isinstance(value, str) and bool(_RATIO.fullmatch(value.strip()[:_LONGEST]))


def exact(value: object) -> Fraction | None:
    """The number that an option spells, or None. A float counts as its decimal: 0.95 is 19/20.

    A point is always a decimal point. A comma is refused where it could as well separate
    thousands (`1,500`) or the entries of a list (`2,5`).
    """
    if isinstance(value, Fraction):
        return value
    text = str(value).strip()
    by_point, by_comma = (quantity(text, mark) for mark in MARKS.values())
    if is_ratio(text) and None not in (by_point, by_comma) and by_point != by_comma:
        return None  # 1/1.000 is one in a thousand to many.
    if "," not in text or by_comma is None or by_point == by_comma:
        return by_point
    certain = by_point is None and (is_ratio(text) or re.match(r"[+-]?0,", text))
    return by_comma if certain else None


def spelling_hint(value: object) -> str:
    """How to write a number whose mark is in doubt; otherwise nothing."""
    if not isinstance(value, str) or exact(value) is not None:
        return ""
    readings = (quantity(value, mark) for mark in MARKS.values())
    ways = [f"{float(number):.15g}" for number in readings if number and abs(number) < 1e300]
    return f" Write {' or '.join(ways)}." if ways else ""


def number_list(value: object, option: str, expected: int | None = None) -> list[object]:
    """The entries of a list typed as `1,2,3`, where a comma may also stand inside a number.

    `expected` is the number of entries that other options call for, if they do.
    """
    if not isinstance(value, str):
        return several(value)
    if re.search(r";|, ", value):
        return [part.strip() for part in value.split(";" if ";" in value else ",")]
    parts: list[object] = [part.strip() for part in value.split(",")]
    if len(parts) == expected:
        return parts
    if exact(value) is not None:
        return [value]
    if len(parts) > 1 and quantity(value, ".") is not None:
        raise InputError(
            f"{flag(option)} is {quoted(value)}, which could be one number or {len(parts)}. Write "
            f"`{flag(option)} {value.replace(',', '')}` for one, or "
            f"`{flag(option)} {value.replace(',', ', ')}` for a list.",
            option=option,
            value=value,
        )
    return parts


def number_range(value: object, option: str) -> list[object]:
    """One number, or the two ends of a range. Those of `0.5-2%` share their unit."""
    if not isinstance(value, str):
        return several(value)
    ends = [end.strip() for end in _RANGE.split(value)]
    if len(ends) == 1 and exact(value) is None:
        ends = [end.strip() for end in value.split(",")]
    numbers = [exact(end) for end in ends]
    if len(ends) > 2 or None in numbers:
        raise InputError(
            f"{flag(option)} takes a number like 0.01, 1% or 1/100, or a range like 0.002 to "
            f"0.02, not {quoted(value)}.",
            option=option,
            value=value,
        )
    unit = _RATIO.fullmatch(ends[-1])
    first, last = numbers[0] or 0, numbers[-1] or 0
    shared = unit and (first > last or (unit[4] and _RANGE.search(value)))
    if unit and shared and not is_ratio(ends[0]):
        ends[0] += unit[4] or f"/{unit[2]}"
    return [*ends]


def probability(value: object, what: str, option: str | None = None) -> Fraction:
    """A number from 0 to 1."""
    number = exact(value)
    if number is not None and 0 <= number <= 1:
        return number
    hint = ""
    if number is not None and 1 < number <= 100:
        hint = f" For {float(number):g}%, write {float(number / 100):g}."
    raise _refusal(f"{what} must be from 0 to 1", value, option, hint)


def whole(value: object, what: str, least: int, most: int, option: str | None = None) -> int:
    """A whole number within bounds. A count is never a ratio."""
    number = None if is_ratio(value) else exact(value)
    if number is None or number.denominator != 1 or not least <= number <= most:
        raise _refusal(f"{what} must be a whole number from {least:,} to {most:,}", value, option)
    return int(number)


def positive(value: object, what: str, option: str | None = None) -> float:
    """A finite number above 0."""
    number = exact(value)
    if number is None or not 1e-300 < number < 1e300:
        raise _refusal(f"{what} must be a number above 0", value, option)
    return float(number)


def _refusal(rule: str, value: object, option: str | None, hint: str = "") -> InputError:
    message = f"{rule}, not {quoted(value)}.{hint or spelling_hint(value)}"
    return InputError(message, option=option, value=value)
