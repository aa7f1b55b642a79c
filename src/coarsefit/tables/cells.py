"""A column's cells as text, and the differences between texts that people do not mean."""

import numpy as np
import polars as pl

from coarsefit.arrays import Ints, rank

# An East Asian keyboard types letters and digits in this wide form too.
FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}


def factorise(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct values, and each cell's place among them."""
    if cells.dtype.is_numeric():
        distinct = cells.unique().sort()
        if (
            cells.dtype.is_integer()
            and distinct[0] is not None
            and 0 <= distinct[0] <= distinct[-1] < 2**62
        ):
            return distinct, rank(cells.cast(pl.Int64).to_numpy(), distinct[-1] + 1)[0]
        return distinct, distinct.search_sorted(cells, side="left").to_numpy().astype(np.int64)
    cells = cells.cast(pl.String).fill_null("")
    rows = cells.to_frame("cell").with_row_index()
    first = rows.select(pl.col("index").first().over("cell")).to_numpy()[:, 0]
    is_first = first == np.arange(len(first))
    return cells.filter(is_first), (np.cumsum(is_first) - 1)[first]


def as_text(values: pl.Series) -> pl.Series:
    """A blank cell becomes the empty text."""
    if values.dtype.is_integer():
        return values.cast(pl.String).fill_null("")
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    text = values.cast(pl.String).fill_null("").str.replace_all("[\ufeff\u200b]", "")
    # This is how exports keep an id's zeros from Excel.
    return text.str.strip_chars().str.replace(r'^="(.*)"$', "${1}")


def folded(texts: pl.Expr, keep_case: bool = False) -> pl.Expr:
    spaced = texts.str.replace_many(FULL_WIDTH).str.normalize("NFC").str.replace_all(r"\s+", " ")
    return spaced if keep_case else spaced.str.to_lowercase()


def comparable(texts: pl.Series, keep_case: bool = False) -> pl.Series:
    """Equal for texts that name the same thing: 2013.0 is 2013, but 007 is not 7."""
    same = folded(pl.first(), keep_case).str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")
    return texts.to_frame("text").select(same).to_series()
