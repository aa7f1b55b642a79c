"""The options with which every command takes its data."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypedDict

import numpy as np

from coarsefit.errors import InputError, quoted, require_choice, suggestion
from coarsefit.model.rule import Rule

# A column's name or one number; with no file, also a list of numbers.
Value = str | float | Sequence[float] | np.ndarray[Any, Any]
Names = str | Sequence[str]


class RuleOptions(TypedDict, total=False):
    rule: Rule | str | None
    sensitivity: float | Fraction | str | None
    specificity: float | Fraction | str | None


class UngroupedOptions(RuleOptions, total=False):
    sheet: str | None
    size: Value | None
    amount: Value | None
    dilution: Value | None
    report: str | None
    freq: Value | None
    positives: Value | None
    pools: Value | None
    tally: str | Mapping[Any, int] | None
    where: Names | Mapping[str, object] | None
    means: Names | Mapping[str, object] | None
    pool_id: str | None
    retest: str | None
    retest_sensitivity: float | Fraction | str | None
    retest_specificity: float | Fraction | str | None
    encoding: str | None
    decimal: str | None
    dates: str | None
    totals: str | None
    last_line: str | None


class ReadOptions(UngroupedOptions, total=False):
    by: Names | None


class NumberOrColumn(str):
    """Text from a command line or a form, where a number and a name look alike."""


# The options that take a column or a number.
VALUES = ("size", "amount", "dilution", "freq", "positives", "pools")
CHOICES = {
    "decimal": ("point", "comma"),
    "dates": ("dmy", "mdy", "ymd", "excel"),
    "totals": ("skip", "keep"),
    "last_line": ("skip", "keep"),
}


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, checked as far as can be done without the data."""
    for name in options:
        if name not in ReadOptions.__annotations__:
            known = ReadOptions.__annotations__
            written = name in ("output", "plot", "format")
            hint = " Use the result's save() or plot()." if written else suggestion(name, known)
            raise InputError(f"There is no option {quoted(name)}.{hint}")
    chosen = {
        name: value
        for name, value in options.items()
        if value is not None and not (isinstance(value, list | tuple) and not value)
    }
    for name in CHOICES.keys() & chosen.keys():
        require_choice(flag(name)[2:], chosen[name], CHOICES[name])
    return chosen


def flag(option: str) -> str:
    """An option as the command line spells it."""
    return "--" + option.replace("_", "-")


def several(value: object) -> list[Any]:
    """The values of a repeatable option."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def comma_list(value: object) -> list[Any]:
    """The values of an option that is typed as `1,2,3`."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else several(value)


def pairs(value: object, option: str, example: str) -> list[tuple[str, object]]:
    """The two sides of each `LEFT=RIGHT`, or a mapping's items."""
    if isinstance(value, Mapping):
        return [(str(left), right) for left, right in value.items()]
    split = [str(text).rpartition("=") for text in several(value)]
    for left, sign, right in split:
        if not sign or not right.strip():
            raise InputError(
                f"--{option} takes pairs like {example}, not {quoted(left + sign + right)}.",
                option=option,
            )
    return [(left.strip(), right.strip()) for left, _, right in split]
