"""`--where COL=VALUE`: which rows to keep."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit.arrays import Bools
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.model.groups import Key
from coarsefit.model.numbers import exact
from coarsefit.tables import dates, labels
from coarsefit.tables.options import several
from coarsefit.tables.rows import Field, Rows

LEFT_OUT = "left out by --where"
_CONDITION = re.compile(r"(.+?)(!=|>=|<=|==?)(.*)", re.DOTALL)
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


class Condition(NamedTuple):
    column: str
    sign: str
    value: str


def conditions(where: object) -> list[Condition]:
    if isinstance(where, Mapping):
        return [
            Condition(name, "=", str(v)) for name, values in where.items() for v in several(values)
        ]
    found = []
    for text in several(where):
        parts = _CONDITION.fullmatch(str(text))
        if not parts:
            raise InputError(
                "--where takes COL=VALUE, COL!=VALUE, COL>=VALUE or COL<=VALUE, not "
                f"{quoted(text)}.",
                option="where",
            )
        found.append(Condition(parts[1].strip(), parts[2].replace("==", "="), parts[3].strip()))
    return found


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
    wanted = _period(rows, key, condition) if key.dated and condition.value else condition.value
    text = pl.Series([*key.labels, wanted]).to_frame().select(labels.folded(pl.first())).to_series()
    text = text.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")  # 2013.0 is 2013, but 007 is not 7.
    same = (text[:-1] == text[-1]).to_numpy()
    if not same.any():
        hint = suggestion(wanted, key.labels[:10_000]) or f" It has {listed(key.labels, 8)}."
        rows.remarks.append(
            f"No row has {quoted(condition.value)} in {quoted(condition.column)}.{hint}"
        )
    return np.asarray(same[key.index])


def _gap(rows: Rows, field: Field, condition: Condition, among: Bools) -> np.ndarray:
    """Above 0 where the cell is past the value, below 0 where short of it, and NaN for a blank."""
    number = exact(condition.value)
    if not field.part and number is not None and abs(number) < 1e300:
        return rows.numbers(field, among) - float(number)
    if not field.part and re.search(labels.LOOKS_LIKE_A_DATE, condition.value):
        field = field._replace(part="day")
    live, rows.live = rows.live, among
    key = rows.key(field)
    rows.live = live
    bound = _period(rows, key, condition) if key.dated else condition.value
    order = (
        pl.Series([*key.labels, bound]).to_frame().select(labels.natural(pl.first())).to_series()
    )
    gap = (order > order[-1]).to_numpy().astype(np.float64) - (order < order[-1]).to_numpy()
    return np.where((order == "").to_numpy(), np.nan, gap)[key.index]


def _period(rows: Rows, key: Key, condition: Condition) -> str:
    """The condition's value, spelled as the labels of dates are."""
    value = condition.value.upper()
    if re.fullmatch(_PERIODS.get(key.dated, "$^"), value):
        return value
    (label,) = dates.date_labels([condition.value], key.dated, rows.options.get("dates"), "--where")
    if label is None:
        raise InputError(
            f"--where compares {quoted(condition.column)} with {quoted(condition.value)}, but its "
            f"values are written like {_EXAMPLES[key.dated]}.",
            option="where",
        )
    return label
