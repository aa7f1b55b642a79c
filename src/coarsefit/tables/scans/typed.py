"""Data given straight in options: `--tally`, `--positives` with `--pools`, or arrays in Python."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.numbers import exact, is_ratio, number_list, spelling_hint
from coarsefit.options import comma_list, pairs, several
from coarsefit.tables.scans.scan import Field, PolarsScan

_NEED_A_FILE = ("report", "by", "where", "sheet", "pool_id", "retest")
_BATCH = ("positives", "pools", "negatives")
_LISTS = (*_BATCH, "freq", "size", "amount", "total_size", "total_amount", "dilution")


@dataclass
class Typed(PolarsScan):
    options: Sequence[str] = ()  # The one that gave each column.

    def place(self, row: int | None, column: str | None) -> str:
        option = column and self.options[self.columns.index(column)]
        return f"Entry {row}" + (f" of {flag(option)}" if option else "")


def is_array(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def typed_source(options: Mapping[str, Any]) -> tuple[Typed, dict[str, Any]]:
    """The given values as a small table, and the options that read it."""
    listed = is_array(options.get("report"))
    if ("tally" in options) + any(name in options for name in _BATCH) + listed != 1:
        raise InputError(
            "Give the data in one way: a FILE, or `--tally negative=21,positive=3`, or "
            "`--positives 3` with `--pools 24`.",
            option="file",
        )
    arrays = any(hasattr(value, "tolist") for value in options.values())
    for name in _NEED_A_FILE[listed:] + ("freq",) * (not listed):
        if name in options:
            hint = " Put the arrays in a dataframe, and name its columns." if arrays else ""
            raise InputError(
                f"{flag(name)} refers to a file, and no file was given.{hint}", option=name
            )
    _require_one_index(None, options)
    columns: dict[str, pl.Series] = {}
    if "tally" in options:
        tally = options["tally"]
        typed = tally if isinstance(tally, Mapping) else comma_list(tally)
        entries = pairs(typed, "tally", "0=2,1=2,2=4")
        columns["report"] = _column([report for report, _ in entries])
        columns["freq"] = _numbers("tally", [pools for _, pools in entries])
    elif listed:
        columns["report"] = _column(options["report"])
    lists = {name: options[name] for name in _LISTS if name in options}
    for name, value in lists.items():
        if is_array(value):
            columns[name] = _column(value)
        elif name == "dilution":  # It has spellings of its own, such as 1:100.
            columns[name] = _column(number_list(value, name, _expected(columns, lists)))
        else:
            columns[name] = _numbers(name, number_list(value, name, _expected(columns, lists)))
    length = len(next(iter(columns.values())))
    names = ["tally" if "tally" in options and n in ("report", "freq") else n for n in columns]
    for name, column in columns.items():
        if name.startswith("total_") and ("tally" in options or len(column) != length):
            raise InputError(
                f"{flag(name)} is the total of one batch. Give --positives and --pools, with a "
                "total for each of their entries.",
                option=name,
            )
        if len(column) not in (1, length):
            raise InputError(
                f"{flag(name)} has {len(column):,} entries and {flag(names[0])} has {length:,}. "
                "Give one number, or one for each entry.",
                option=name,
            )
    frame = pl.DataFrame(
        {
            name: column.new_from_index(0, length) if len(column) == 1 else column
            for name, column in columns.items()
        }
    )
    table = PolarsScan.of("", frame)
    rest = {name: value for name, value in options.items() if name != "tally"}
    roles = {name: name for name in columns}
    return Typed("", table.columns, table.frame, in_memory=True, options=names), rest | roles


def with_arrays(
    frame: Any, options: Mapping[str, Any], roles: Iterable[str]
) -> tuple[Any, dict[str, Any]]:
    """A dataframe with a column for each option that is an array, and the options that read it."""
    import narwhals as nw

    table = nw.from_native(frame, eager_only=True)
    _require_one_index(frame, options)
    names = {role: f"{role}=" for role in roles if is_array(options.get(role))}
    for role, name in names.items():
        values = _column(options[role])
        if len(values) != len(table):
            raise InputError(
                f"{flag(role)} has {len(values):,} entries for {len(table):,} rows.", option=role
            )
        column = nw.new_series(name, values.to_list(), backend=table.implementation)
        table = table.with_columns(column)
    return table.to_native(), {**options, **names}


def _require_one_index(frame: Any, options: Mapping[str, Any]) -> None:
    """Arrays are matched by position, where a user of pandas expects a match by index."""
    indexes = {
        name: value.index
        for name, value in {"": frame, **options}.items()
        if hasattr(value, "iloc") and name in ("", "report", *_LISTS)
    }
    for name, index in indexes.items():
        if not index.equals(next(iter(indexes.values()))):
            raise InputError(
                f"{flag(name)} is a Series whose index differs from that of the other data. Put "
                "it in the dataframe as a column, or give its to_numpy() to match by position.",
                option=name,
            )


def _expected(columns: Mapping[str, pl.Series], lists: Mapping[str, object]) -> int | None:
    """How many entries a list should have. The first list leads, unless another bears it out."""
    if columns:
        return len(next(iter(columns.values())))
    first, *others = (len(comma_list(value)) for value in lists.values())
    starts_at_zero = str(next(iter(lists.values()))).startswith("0,")  # A count is never 0.5.
    return first if first in others or starts_at_zero else None


def _column(values: Any) -> pl.Series:
    """Numbers stay numbers. A mixture, as of words and numbers, becomes text."""
    entries = values.tolist() if hasattr(values, "tolist") else several(values)
    if all(type(entry) in (int, float) for entry in entries):
        return pl.Series(entries, dtype=pl.Float64, strict=False)
    missing = ("None", "nan", "<NA>")
    return pl.Series([None if str(e) in missing else str(e) for e in entries], dtype=pl.String)


def _numbers(option: str, values: list[Any]) -> pl.Series:
    if option == "positives" and any(map(is_ratio, values)):
        return _column(values)  # As in a cell, 2/3 is two of three.
    for value in values:
        number = None if is_ratio(value) and Field(0, option).is_count else exact(value)
        if number is None or abs(number) > 1e300 or re.fullmatch(r"0\d\d", str(value)):
            hint = spelling_hint(value) or " Commas separate entries, so write 0.5 and 1000."
            raise InputError(
                f"With no file, {flag(option)} takes numbers, and {quoted(value)} is not one."
                + hint,
                option=option,
                value=value,
            )
    return pl.Series([float(exact(value) or 0) for value in values])
