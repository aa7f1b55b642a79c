"""Numbers as they stand in cells: `50.0`, `0,5`, `1 000`, `1.234,5`, `1E-03`, `1/100`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats

LOOKS_LIKE_A_NUMBER = r"^[-+\u2212]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?$"
_SPACES = "[ \u00a0\u202f\u2009'\u2019]"


class Numbers(NamedTuple):
    values: Floats  # NaN where the text is no number, or is ambiguous.
    ambiguous: Bools


def read_numbers(texts: pl.Series, decimal: str | None, point: str, certain: bool) -> Numbers:
    """Read each text both ways, and let the column settle those that differ, such as `1,000`.

    Text that matches `point` has a decimal point unless the column says otherwise, or whatever it
    says if that is `certain`.
    """
    plain = texts.cast(pl.Float64, strict=False).to_numpy()
    if (
        np.isfinite(plain).all()
        and decimal != "comma"
        and not texts.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").any()
    ):
        return Numbers(plain, np.zeros(len(plain), dtype=np.bool_))
    text = pl.first().str.replace("\u2212", "-", literal=True)
    readings = texts.to_frame().select(
        point=_reading(text, ".", ","),
        comma=_reading(text, ",", "."),
        likely=text.str.contains(point),
    )
    by_point, by_comma, likely = (readings[name].to_numpy() for name in readings.columns)
    has_point, has_comma = np.isfinite(by_point), np.isfinite(by_comma)
    differ = has_point & has_comma & (by_point != by_comma)
    fixed = has_point & likely & certain
    signs = {
        "point": (has_point & ~has_comma & ~fixed).any(),
        "comma": (has_comma & ~has_point).any(),
    }
    shown = [mark for mark, seen in signs.items() if seen]
    values = np.where(has_point, by_point, np.where(has_comma, by_comma, np.nan))
    if (decimal or shown) in ("point", ["point"]):
        return Numbers(values, np.zeros_like(differ))
    # With a comma elsewhere in the column, a likely point is in doubt, but is not thousands.
    settled_as_comma = differ & ~fixed & ((decimal == "comma") | ((shown == ["comma"]) & ~likely))
    ambiguous = differ & ~fixed & ~settled_as_comma & (~likely | signs["comma"])
    return Numbers(
        np.where(ambiguous, np.nan, np.where(settled_as_comma, by_comma, values)), ambiguous
    )


def _reading(text: pl.Expr, mark: str, other: str) -> pl.Expr:
    """The value if `mark` is the decimal mark, or null if the text cannot be read so."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{other}]|{_SPACES})\d{{3}})+)"
    number = rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"
    digits = text.str.replace_all(f"[{other}]|{_SPACES}", "").str.replace(",", ".", literal=True)
    top, bottom = (
        text.str.extract(r"^(\d+)/(10+)$", part).cast(pl.Float64, strict=False) for part in (1, 2)
    )
    return (
        pl.when(text.str.contains(number))
        .then(digits.cast(pl.Float64, strict=False))
        .otherwise(top / bottom)
    )
