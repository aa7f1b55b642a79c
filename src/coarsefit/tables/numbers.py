"""A column of text as numbers. The column as a whole settles its decimal mark."""

from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit.arrays import BLOCK, Bools, Floats
from coarsefit.model.numbers import MARKS, decimal_pattern, grouping, quantity
from coarsefit.tables.cells import FULL_WIDTH
from coarsefit.tables.scans.scan import Style

LOOKS_LIKE_A_NUMBER = r"^[-+\u2212]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?$"
_POWER, _RATIO = r"10 *(\^|\*\*|[\p{No}\u207a\u207b])", r"\d *([/%\u2030]|(?i: in | per ))"


class Numbers(NamedTuple):
    values: Floats  # NaN where the text is no number, or is ambiguous.
    ambiguous: Bools


def read_numbers(
    texts: pl.Series, style: Style, decimal: str | None, counts: bool = False
) -> Numbers:
    """Read each text with both marks, and let the column settle those that differ, like `1,000`."""
    plain = texts.cast(pl.Float64, strict=False).to_numpy()
    if (
        np.isfinite(plain).all()
        and decimal != "comma"
        and not texts.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").any()
    ):
        return Numbers(plain, np.zeros(len(plain), dtype=np.bool_))
    by_point, by_comma = readings(texts, counts)
    likely = texts.str.contains(style.decimal_point).to_numpy()
    if counts:  # A count of 9,909 has no decimals.
        by_comma = np.where(np.isfinite(by_point) & (by_comma % 1 > 0), np.nan, by_comma)
    has_point, has_comma = np.isfinite(by_point), np.isfinite(by_comma)
    differ = has_point & has_comma & (by_point != by_comma)
    fixed = has_point & likely & style.typed_numbers
    signs = {
        "point": (has_point & ~has_comma & ~fixed).any(),
        "comma": (has_comma & ~has_point).any(),
    }
    shown = [mark for mark, seen in signs.items() if seen]
    values = np.where(has_point, by_point, by_comma)
    if (decimal or shown) in ("point", ["point"]):
        return Numbers(values, np.zeros_like(differ))
    # With a comma elsewhere in the column, a likely point is in doubt, but is not thousands.
    as_comma = differ & ~fixed & ((decimal == "comma") | ((shown == ["comma"]) & ~likely))
    ambiguous = differ & ~fixed & ~as_comma & (~likely | signs["comma"])
    return Numbers(np.where(ambiguous, np.nan, np.where(as_comma, by_comma, values)), ambiguous)


def readings(texts: pl.Series, counts: bool = False) -> list[Floats]:
    """The values with a decimal point, and with a decimal comma. A count is never a ratio."""
    if texts.str.contains("^[0-9]{0,15}$").all():  # As most columns are.
        return [texts.cast(pl.Float64, strict=False).to_numpy()] * 2
    texts = texts.str.replace_many({**FULL_WIDTH, "\u2212": "-"})
    composed = texts.str.contains(_POWER) & ~texts.str.contains(_RATIO)
    if not counts:
        composed |= texts.str.contains(_RATIO)
    found = []
    for mark in MARKS.values():
        digits = texts.str.replace_all(grouping(mark), "").str.replace(",", ".", literal=True)
        decimals = digits.cast(pl.Float64, strict=False).to_numpy()
        values = np.where(texts.str.contains(decimal_pattern(mark)).to_numpy(), decimals, np.nan)
        for row in composed.arg_true():
            number = quantity(texts[row], mark)
            values[row] = np.nan if number is None or abs(number) > 1e300 else float(number)
        found.append(np.where(np.isfinite(values), values, np.nan))
    return found


def snapped(values: Floats) -> Floats:
    """A spreadsheet shows 0.07 * 100 as 7, though its last binary digit is off."""
    result = values
    for start in range(0, len(values), BLOCK):
        some = values[start : start + BLOCK]
        whole = np.rint(some)
        with np.errstate(invalid="ignore"):
            off = (np.abs(some - whole) <= 1e-15 * np.abs(whole)) & (some != whole)
        if off.any():
            result = values.copy() if result is values else result
            result[start : start + BLOCK][off] = whole[off]
    return result
