"""`--where COL=VALUE`: which rows to keep."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from coarsefit.arrays import Bools
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.model.groups import Key
from coarsefit.model.numbers import exact
from coarsefit.tables import labels
from coarsefit.tables.cells import folded
from coarsefit.tables.conditions import Condition
from coarsefit.tables.numbers import LOOKS_LIKE_A_NUMBER, read_numbers
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field, Style

_PERIODS = {
    "year": r"\d{4}",
    "month": r"\d{4}-\d\d",
    "week": r"\d{4}-W\d\d",
    "epiweek": r"\d{4}-W\d\d",
}
_EXAMPLES = {
    "year": "2013",
    "month": "2013-08",
    "week": "2013-W33",
    "epiweek": "2013-W33",
    "day": "2013-08-15",
}


def excluded(rows: Rows, tests: Sequence[tuple[Field, Condition]]) -> Bools:
    """The rows that fail. Repeats of `=` on one column are alternatives."""
    kept = np.ones_like(rows.live)
    alternatives: dict[Field, Bools] = {}
    for field, condition in tests:
        if condition.sign in ("=", "!="):
            equal = _equal(rows, field, condition)
            if condition.sign == "=":
                alternatives[field] = alternatives.get(field, False) | equal
            else:
                kept &= ~equal
    for equal in alternatives.values():
        kept &= equal
    for field, condition in tests:
        if condition.sign in (">=", "<="):
            gap = _gap(rows, field, condition, kept & rows.live)
            kept &= gap >= 0 if condition.sign == ">=" else gap <= 0
    if tests and not (kept & rows.live).any():
        cause = " ".join(rows.remarks) or "No row meets all the conditions together."
        raise InputError(f"--where leaves no rows at all. {cause}", option="where")
    return ~kept


def _equal(rows: Rows, field: Field, condition: Condition) -> Bools:
    key = rows.key(field, strict=False)
    wanted = (
        _period(rows, field, key, condition) if key.dated and condition.value else condition.value
    )
    text = pl.Series([*key.labels, wanted]).to_frame().select(folded(pl.first())).to_series()
    text = text.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")  # 2013.0 is 2013, but 007 is not 7.
    same = (text[:-1] == text[-1]).to_numpy()
    if not same.any():
        hint = suggestion(wanted, key.labels[:10_000]) or f" It has {listed(key.labels, 8)}."
        if "," in wanted:
            hint = " For several values, repeat --where."
        rows.remarks.append(
            f"No row has {quoted(condition.value)} in {quoted(condition.column)}.{hint}"
        )
    return np.asarray(same[key.index])


def _gap(rows: Rows, field: Field, condition: Condition, among: Bools) -> np.ndarray:
    """Above 0 where the cell is past the value, below 0 where short of it, and NaN for a blank."""
    if not field.part:
        texts = rows.texts(field).distinct
        texts = texts.filter(texts != "")
        dated, numeric = (
            texts.str.contains(pattern).sum() > len(texts) / 2
            for pattern in (labels.LOOKS_LIKE_A_DATE, LOOKS_LIKE_A_NUMBER)
        )
        if dated or re.search(labels.LOOKS_LIKE_A_DATE, condition.value):
            field = field._replace(part="day")
        elif numeric or exact(condition.value) is not None:
            return rows.numbers(field, among) - _bound(rows, condition)
    key = rows.among(among).key(field)
    bound = _period(rows, field, key, condition) if key.dated else condition.value
    order = (
        pl.Series([*key.labels, bound]).to_frame().select(labels.natural(pl.first())).to_series()
    )
    gap = (order > order[-1]).to_numpy().astype(np.float64) - (order < order[-1]).to_numpy()
    return np.where((order == "").to_numpy(), np.nan, gap)[key.index]


def _bound(rows: Rows, condition: Condition) -> float:
    text = pl.Series([condition.value])
    (value,), (ambiguous,) = read_numbers(text, Style(), rows.options.get("decimal"))
    if np.isnan(value):
        fault = "ambiguous: write it with no mark for thousands" if ambiguous else "not a number"
        raise InputError(
            f"--where compares the numbers in {quoted(condition.column)} with "
            f"{quoted(condition.value)}, which is {fault}.",
            option="where",
        )
    return float(value)


def _period(rows: Rows, field: Field, key: Key, condition: Condition) -> str:
    """The condition's value, read as the column's own dates are."""
    value = condition.value.upper()
    if re.fullmatch(_PERIODS.get(key.dated, "$^"), value):
        return value
    texts = pl.concat([rows.texts(field).distinct, pl.Series([condition.value])])
    label = rows.date_labels(field, texts)[-1]
    if label is None:
        part = next((part for part, form in _PERIODS.items() if re.fullmatch(form, value)), None)
        hint = f" For that period, use the column {rows.name(field)}:{part}." if part else ""
        raise InputError(
            f"--where compares {quoted(condition.column)} with {quoted(condition.value)}, but its "
            f"values are written like {_EXAMPLES[key.dated]}.{hint}",
            option="where",
        )
    return str(label)
