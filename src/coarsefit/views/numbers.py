"""Numbers at the precision that a reader needs."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

NONE = "-"
TOO_HIGH = "too high to tell"


def figure(value: float | None, digits: int = 4, decimals: int = 0) -> str:
    """So many significant digits, and at least so many decimals."""
    if value is None or value != value:
        return NONE
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e13:
        shown = max(digits, decimals + _order(value) + 1) if decimals > 0 else digits
        return f"{value:.{min(shown, 17) - 1}e}"
    return f"{value:,.{max(digits - 1 - _order(value), decimals, 0)}f}"


def short(value: float | None, digits: int = 4) -> str:
    """The same without trailing zeros, for a number that was typed."""
    text = figure(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def count(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and math.isfinite(value) else figure(value)


def percent(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return figure(share)
    if 0 < share < 0.001 or 0.999 < share < 1 - 1e-12:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{100 * share:.1f}%"


def p_value(value: float | None) -> str:
    if value is not None and value < 1e-4:
        return "<0.0001"
    return figure(value, 3 if value is not None and value > 0.01 else 2)


def estimate(
    value: float | None, low: float | None, high: float | None, digits: int = 4
) -> tuple[str, str]:
    """An estimate and its interval, with the decimals that tell them apart."""
    # An estimate at the top of the range says nothing of the scale that matters.
    scales = (low, value) if value == high else (value, high, low)
    leading = next((v for v in scales if v and math.isfinite(v)), None)
    decimals = 0 if leading is None else digits - 1 - _order(leading)
    if low is None or high is None or low == high == 0:
        return figure(value, digits), NONE
    if 0 < high - low < math.inf:
        decimals = min(max(decimals, 1 - _order(high - low)), decimals + 11)

    def limit(end: float) -> str:
        far = leading is not None and math.isfinite(end) and abs(end) > 100 * abs(leading)
        if end == value == high and low < high:
            return short(end, 10)
        return figure(end, digits - 1, 0 if far else decimals)

    return figure(value, digits, decimals), f"{limit(low)} to {limit(high)}"


def from_log(log: float, digits: int = 8) -> str:
    """The exponential of a logarithm, even where no float could hold it."""
    if not math.isfinite(log) or abs(log) < 600:
        return figure(math.exp(log), digits)
    return (
        f"{Decimal(log).exp():.{min(digits, 4) - 1}e}"
        if abs(log) < 2e6
        else f"1e{log / math.log(10):+.0f}"
    )


def fraction(value: Fraction) -> str:
    """Decimal prints whole numbers of any length, which `str` refuses to."""
    top, bottom = (f"{Decimal(whole):f}" for whole in value.as_integer_ratio())
    return top if bottom == "1" else f"{top}/{bottom}"


def level_name(settings: Mapping[str, Any]) -> str:
    side = settings.get("side", "both")
    return (
        f"{short(100 * settings['level'], 10)}% {'interval' if side == 'both' else side + ' bound'}"
    )


def rate_name(settings: Mapping[str, Any], name: str = "rate") -> str:
    return name if settings["per"] == 1 else f"{name} per {short(settings['per'], 10)}"


def _order(value: float) -> int:
    return math.floor(math.log10(abs(value)) + 1e-9)


def at_least(lower_limit: str) -> str:
    """What stands for an estimate at the top of its range. An upper bound has no lower limit."""
    return TOO_HIGH if lower_limit.partition(" ")[0] == "0" else f"at least {lower_limit}"
