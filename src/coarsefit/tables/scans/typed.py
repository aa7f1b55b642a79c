"""Data typed straight into options, with no file: `--tally`, or `--positives` and `--pools`."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.numbers import exact
from coarsefit.options import comma_list, pairs
from coarsefit.tables.scans.scan import PolarsScan

_NEED_A_FILE = ("report", "freq", "by", "where", "sheet", "pool_id", "retest")


class Typed(PolarsScan):
    def place(self, row: int | None, column: str | None) -> str:
        option = "tally" if column in ("report", "freq") else column
        return f"Entry {row}" + (f" of --{option}" if option else "")


def typed_source(options: Mapping[str, Any]) -> tuple[Typed, dict[str, Any]]:
    """The typed numbers as a small table, and the options that read it."""
    if ("tally" in options) == ("positives" in options or "pools" in options):
        raise InputError(
            "Give the data in one way: a FILE, or `--tally negative=21,positive=3`, or "
            "`--positives 3` with `--pools 24`.",
            option="file",
        )
    for name in _NEED_A_FILE:
        if name in options:
            raise InputError(f"{flag(name)} refers to a file, and no file was given.", option=name)
    columns: dict[str, list[Any]] = {}
    if "tally" in options:
        tally = options["tally"]
        entries = pairs(
            tally if isinstance(tally, Mapping) else comma_list(tally), "tally", "0=2,1=2,2=4"
        )
        columns["report"] = [report for report, _ in entries]
        columns["freq"] = _numbers("tally", [pools for _, pools in entries])
    for name in ("positives", "pools", "size", "amount", "dilution"):
        if name in options:
            columns[name] = _numbers(name, comma_list(options[name]))
    leader, entries_given = next(iter(columns)), len(next(iter(columns.values())))
    for name, values in columns.items():
        if len(values) not in (1, entries_given):
            raise InputError(
                f"--{name} has {len(values)} entries and "
                f"--{'tally' if leader == 'report' else leader} has {entries_given}. Give one "
                "number, or one for each entry. Commas separate entries, so write 0.5 and 1000.",
                option=name,
            )
        values *= entries_given // len(values)
    table = PolarsScan.of("", pl.DataFrame(columns))
    rest = {name: value for name, value in options.items() if name != "tally"}
    return Typed(table.name, table.columns, table.frame, in_memory=True), rest | {
        name: name for name in columns
    }


def _numbers(option: str, values: list[Any]) -> list[float]:
    numbers = []
    for value in values:
        number = exact(value)
        if number is None or abs(number) > 1e300 or re.fullmatch(r"0\d\d", str(value)):
            raise InputError(
                f"With no file, --{option} takes numbers, and {quoted(value)} is not one. Commas "
                "separate entries, so write 0.5 and 1000.",
                option=option,
            )
        numbers.append(float(number))
    return numbers
