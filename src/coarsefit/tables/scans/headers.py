"""Finding the header among title rows, and a column among the header's names."""

import re
from collections.abc import Sequence

from coarsefit.errors import InputError, flag, listed, quoted, suggestion
from coarsefit.model.rule import fold

# The columns that a job needs. Each is a list of the names that would do.
Wanted = Sequence[Sequence[str]]

_NUMBERED = re.compile(r"(.*)#(\d{1,5})", re.DOTALL)


def header_row(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """How good the best header among some rows is, and which row it is.

    It has the most wanted columns, and of those rows the first that is about as full as any.
    """
    if not rows:
        return (0, 0), 0
    names = [{_plain(name) for name in choices} for choices in wanted]
    cells = [[fold(cell) for cell in row if cell.strip()] for row in rows]
    found = [sum(not choices.isdisjoint(row) for choices in names) for row in cells]
    best = [i for i, count in enumerate(found) if count == max(found)]
    fullest = max(len(cells[i]) for i in best)
    row = next(i for i in best if 4 * len(cells[i]) >= 3 * fullest)
    return (found[row], len(cells[row])), row


def matches(columns: Sequence[str], name: str) -> list[int]:
    """The columns that a name could mean. `size#2` is the second of those called `size`."""
    found = [i for i, column in enumerate(columns) if column.strip() == name.strip()]
    found = found or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
    if not found and (numbered := _NUMBERED.fullmatch(name)):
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
