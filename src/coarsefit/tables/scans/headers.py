"""Finding the header among title rows, and a column among the header's names."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from coarsefit import limits
from coarsefit.errors import InputError, flag, listed, quoted, suggestion
from coarsefit.model.numbers import whole
from coarsefit.model.rule import fold

# The columns that a job needs. Each is a list of the names that would do.
Wanted = Sequence[Sequence[str]]

_NUMBERED = re.compile(r"(.*)#(\d{1,5})", re.DOTALL)
_SAMPLE = 50  # Rows below the header that show which columns have values.


class Header(NamedTuple):
    names: Sequence[str]
    above: Sequence[Sequence[str]]  # The rows before it.
    found: int  # How many of the wanted columns it has.
    filled: int
    advice: str = ""  # What else to say if a column is not found.


def rows_to_search(options: Mapping[str, Any]) -> int:
    """How many of the first rows `find_header` needs."""
    if "header_row" not in options:
        return limits.HEADER_ROW + 1
    return (
        whole(options["header_row"], "--header-row", 1, limits.EXCEL_ROWS, "header_row") + _SAMPLE
    )


def find_header(
    rows: Sequence[Sequence[str]], wanted: Wanted, options: Mapping[str, Any]
) -> Header:
    """It has the most wanted columns, and of those rows it is the first about as full as any."""
    searched = range(min(len(rows), limits.HEADER_ROW))
    if "header_row" in options:
        searched = range(len(rows))[rows_to_search(options) - _SAMPLE - 1 :][:1]
    if not searched:
        return Header([], [], 0, 0)
    names = [{_plain(name) for name in choices} for choices in wanted]
    cells = {i: [fold(cell) for cell in rows[i] if cell.strip()] for i in searched}
    found = {i: sum(not choices.isdisjoint(cells[i]) for choices in names) for i in searched}
    most = max(found.values())
    best = [i for i in searched if found[i] == most]
    fullest = max(len(cells[i]) for i in best)
    row = next(i for i in best if 4 * len(cells[i]) >= 3 * fullest)
    advice = ""
    if not most and len(rows) > limits.HEADER_ROW and "header_row" not in options:
        advice = (
            f" The header is looked for in the first {limits.HEADER_ROW} rows. If it is further "
            "down, give its number as --header-row."
        )
    return Header(
        _named(rows[row], rows[row + 1 : row + _SAMPLE]), rows[:row], most, len(cells[row]), advice
    )


def _named(header: Sequence[str], below: Sequence[Sequence[str]]) -> list[str]:
    """A column that has values but no name is `#1`, `#2` and so on."""
    unnamed = [place for place, name in enumerate(header) if not name.strip()]
    names = list(header)
    for number, place in enumerate(unnamed, 1):
        if any(place < len(row) and row[place].strip() for row in below):
            names[place] = f"#{number}"
    return names


def matches(columns: Sequence[str], name: str) -> list[int]:
    """The columns that a name could mean. `size#2` is the second of those called `size`."""
    found = [i for i, column in enumerate(columns) if column.strip() == name.strip()]
    found = found or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
    if not found and (numbered := _NUMBERED.fullmatch(name)) and numbered[1].strip():
        same = [i for i, column in enumerate(columns) if fold(column) == fold(numbered[1])]
        return same[int(numbered[2]) - 1 : int(numbered[2])]
    return found


def find_column(columns: Sequence[str], name: str, option: str, advice: str = "") -> int:
    found = matches(columns, name)
    if len(found) > 1:
        raise InputError(
            f"There are {len(found)} columns called {quoted(name)}. Choose one by its place among "
            f"them, as in `{flag(option)} {name}#1` or `{flag(option)} {name}#2`, or rename one.",
            column=name,
            option=option,
        )
    if not found:
        known = [column.strip() for column in columns if column.strip()]
        if any(re.fullmatch(r"#\d+", column) for column in known):
            advice += " One such as '#1' has no name: give it one, as in `--rename #1=Well`."
        joined = option == "by" and all(matches(columns, part) for part in name.split(","))
        hint = " For several columns, repeat --by." if joined else suggestion(name, known)
        raise InputError(
            f"There is no column {quoted(name)} for {flag(option)}.{hint} "
            f"The columns are {listed(known, 20)}.{advice}",
            value=name,
            option=option,
        )
    return found[0]


def unique_names(columns: Sequence[str]) -> list[str]:
    """For each column, a name that means it alone."""
    places: dict[str, list[int]] = {}
    for i, column in enumerate(columns):
        places.setdefault(fold(column), []).append(i)
    return [
        column.strip() + (f"#{same.index(i) + 1}" if len(same := places[fold(column)]) > 1 else "")
        for i, column in enumerate(columns)
    ]


def _plain(name: str) -> str:
    numbered = _NUMBERED.fullmatch(name)
    return fold(numbered[1] if numbered and numbered[1].strip() else name)
