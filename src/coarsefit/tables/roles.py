"""The column or number that each option gives. A wide sheet has a set of them for each dilution."""

from collections.abc import Mapping, Sequence
from typing import Any

from coarsefit import limits
from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.numbers import exact, number_list, quantity
from coarsefit.options import NumberOrColumn, several
from coarsefit.tables.dilutions import is_dilution, typed_dilutions
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.scans.typed import is_array
from coarsefit.tables.table import OpenTable

Roles = Mapping[str, Field | float]

TOTALS = ("total_size", "total_amount")
MEASURES = ("size", "amount", *TOTALS)
_OUTCOMES = ("report", "positives")  # The number of columns in one of these sets the width.
_COLUMNS = (*_OUTCOMES, "pool_id", "retest")
ROLES = (*_COLUMNS, *MEASURES, "dilution", "freq", "pools", "negatives")


def has_arrays(data: Any, options: Mapping[str, Any]) -> bool:
    """Whether lists have an entry for each row, and not for each column of a wide sheet."""
    if not any(is_array(options.get(role)) for role in ROLES):
        return False
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return False
    columns = set(map(str, frame.columns))
    names = next((options[name] for name in _OUTCOMES if name in options), None)
    if isinstance(names, str):
        return names in columns or len(_split(names)) == 1
    return not (isinstance(names, list | tuple) and set(names) <= columns)


def named_columns(options: Mapping[str, Any]) -> list[object]:
    """Every text that may name a column, by which to find the header."""
    names: list[object] = []
    for role in (role for role in ROLES if role in options):
        value = options[role]
        parts = _split(value) if isinstance(value, str) else several(value)[: limits.COLUMNS]
        if len(parts) > 1 or not isinstance(value, str):
            names += [str(part) for part in parts if role in _COLUMNS or not is_dilution(part)]
        names.append(value)
    return names


def find_roles(table: OpenTable, options: Mapping[str, Any]) -> tuple[list[Roles], list[str]]:
    """The roles of each column of outcomes, and any remarks on how the options were read."""
    outcome = next(name for name in _OUTCOMES if name in options)
    width = len(_entries(table, options[outcome], outcome, None))
    remarks: list[str] = []
    found: dict[str, Sequence[Field | float]] = {}
    for role in (role for role in ROLES if role in options):
        entries = _entries(table, options[role], role, width)
        # One total could be that of each column, or that of them all.
        if len(entries) != width and (len(entries) > 1 or role in TOTALS):
            raise InputError(
                f"{flag(role)} has {len(entries)} {'entries' if entries[1:] else 'entry'} and "
                f"{flag(outcome)} names {width} column{'s' * (width > 1)}. Give one entry for each "
                "column.",
                option=role,
            )
        if role == "dilution" and all(_is_typed(table, entry, width) for entry in entries):
            found[role], remarks = typed_dilutions(entries, options.get("dilution_as"))
        else:
            found[role] = [_role(table, entry, role, width) for entry in entries]
    if len(set(found[outcome])) < width:
        raise InputError(f"{flag(outcome)} names one column twice.", option=outcome)
    series: list[Roles] = [
        {role: values[place % len(values)] for role, values in found.items()}
        for place in range(width)
    ]
    return series, remarks


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(";" if ";" in text else ",")]


def _entries(table: OpenTable, value: object, role: str, width: int | None) -> list[object]:
    if not isinstance(value, str):
        entries = several(value)
        is_data = role in _OUTCOMES and not all(isinstance(entry, str) for entry in entries)
        return [value] if is_data else entries
    if table.has(value) or len(parts := _split(value)) == 1:
        return [value]
    if width == 1 and (quantity(value, ".") or quantity(value, ",") or None in map(exact, parts)):
        return [value]
    if role in _COLUMNS:
        return [*parts]
    return [NumberOrColumn(part) for part in number_list(value, role, width)]


def _is_typed(table: OpenTable, entry: object, width: int) -> bool:
    """A wide sheet's headings may be its dilutions, so there a number is always a number."""
    return is_dilution(entry) and (width > 1 or not isinstance(entry, str) or not table.has(entry))


def _role(table: OpenTable, entry: object, role: str, width: int) -> Field | float:
    if role in _COLUMNS and (role != "positives" or width > 1):
        return table.field(entry if isinstance(entry, str) else str(entry), role)
    if role == "dilution":
        if width > 1 and is_dilution(entry):
            raise InputError(
                f"--dilution mixes columns with numbers such as {quoted(entry)}. Give all in one "
                "way.",
                option=role,
            )
        return table.value(entry, role)
    number = exact(entry) if width > 1 and table.has(str(entry)) else None
    is_number = number is not None and role != "negatives"
    return table.value(number if is_number else entry, role)
