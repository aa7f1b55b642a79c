"""Group labels: spellings that differ only in case or spaces are one, and the order is natural."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coarsefit.arrays import Floats, Ints, sum_by
from coarsefit.model.groups import Key
from coarsefit.tables.cells import folded
from coarsefit.tables.dates import month_number

_DIGITS = 24
# Two-digit fields with dashes or points may be ids, such as 1-2-10, so they are left as typed.
LOOKS_LIKE_A_DATE = (
    r"(?i)\d{4}[-/. ]+\w+[-/. ]+\d"  # 2024-03-04
    r"|\w[-/., ]+\w+[-/., ]+\d{4}"  # 4 March 2024
    r"|^\d+/\d+/\d+$"  # 4/3/24
    r"|\d[- ]?[a-z]{3}[- ]?\d\d"  # 04Mar24
)


def natural(texts: pl.Expr) -> pl.Expr:
    """Text that sorts with week 2 before week 10."""
    padded = folded(texts).str.replace_all(r"([0-9]+)", "0" * _DIGITS + "${1}")
    return padded.str.replace_all(rf"0*([0-9]{{{_DIGITS},}})", "${1}")


def label_key(
    texts: pl.Series,
    index: Ints,
    rows: Floats,
    dated: str = "",
    keep_case: bool = False,
    categories: Sequence[str] = (),
) -> Key:
    """The key of rows whose labels are texts[index]. A label is spelled as most rows spell it.

    `categories` gives the labels' order, where a dataframe's column has one of its own.
    """
    text = pl.col("text")
    spellings = pl.DataFrame({"text": texts, "rows": sum_by(index, rows, len(texts))})
    spellings = spellings.with_row_index("old").with_columns(
        fold=folded(text, keep_case or bool(categories)),
        natural=natural(text),
        number=text.cast(pl.Float64, strict=False),
    )
    filled = spellings.filter(text != "")
    numeric = not filled["number"].null_count()
    months = not numeric and len(filled) < 100 and all(map(month_number, filled["text"]))
    if categories:
        places = {name.strip(): place for place, name in enumerate(categories)}
        order = text.replace_strict(places, default=None)
    elif numeric:
        order = pl.col("number")
    elif months:
        order = pl.lit(pl.Series([month_number(word) for word in texts], dtype=pl.Int8))
    else:
        order = pl.col("natural")
    spellings = spellings.sort(
        text == "", order, "fold", pl.col("rows").sum().over("text") * -1, "text"
    ).with_columns(new=pl.col("fold").rle_id())
    place = np.empty(len(texts), dtype=np.int64)
    place[spellings["old"].to_numpy()] = spellings["new"].to_numpy()
    labels = (
        spellings.filter(pl.col("new").is_first_distinct())["text"]
        .str.replace_all(r"\s+", " ")
        .to_list()
    )
    ordered = bool(dated or categories) or numeric or months or numbered(labels)
    return Key(labels, place[index], dated, ordered)


def numbered(labels: list[str]) -> bool:
    """Whether labels count up, like `week 7` or `2024-W07`; `03/04/24` does not."""
    texts = pl.Series(labels, dtype=pl.String)
    texts = texts.filter(texts != "")
    if not texts.str.contains(r"^(\d{4}\D+)?\D*\d+\D*$").all():
        return False
    return texts.str.replace_all(r"\d+", "").str.to_lowercase().n_unique() == 1
