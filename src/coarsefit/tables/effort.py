"""The options that state the trapping effort, which is never guessed, and their filters."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from coarsefit.arrays import Floats
from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.conditions import Condition, conditions
from coarsefit.tables.periods import DATE_NAME, TIME_NAME
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.source import source
from coarsefit.tables.table import OpenTable, split_part


@dataclass(frozen=True)
class Effort:
    """The options that say what was caught, and in how many nights."""

    species: str
    by: Sequence[str]
    nights: object  # Of each collection,
    trap: Sequence[str]  # which these columns tell apart.
    total_nights: object
    catches_where: Sequence[Condition]
    has_roster: bool

    @classmethod
    def of(cls, options: Mapping[str, Any], shown: Sequence[str]) -> "Effort":
        """The species may be among the columns that are `shown`, but it divides no trap-nights."""
        named = options["species"]
        species = next((name for name in shown if fold(name) == fold(named)), named)
        with as_catches_where():
            tests = conditions(options.get("catches_where"))
        return cls(
            species=species,
            by=[name for name in shown if name != species],
            nights=options.get("nights"),
            trap=several(options.get("trap")),
            total_nights=options.get("total_nights"),
            catches_where=tests,
            has_roster=options.get("roster") is not None,
        )

    @property
    def places(self) -> list[str]:
        """The columns that tell traps apart, and not their visits."""
        return [
            name for name in self.trap if not (TIME_NAME.search(name) or DATE_NAME.search(name))
        ]

    def __post_init__(self) -> None:
        if self.nights is None and self.total_nights is None:
            raise InputError(
                "Effort is never guessed. Give --nights (for each collection, with --trap naming "
                "the columns that tell collections apart) or --total-nights (for each group).",
                option="nights",
            )
        if self.trap and self.nights is None:
            raise InputError(
                "--trap needs the nights of each collection, as in `--nights 1`.", option="nights"
            )
        if not self.trap and self.nights is not None and self.total_nights is not None:
            raise InputError(
                "With both --nights and --total-nights, name the columns that tell collections "
                "apart with --trap.",
                option="trap",
            )


class TrapsSeen(NamedTuple):
    """What the catches show of the traps, to which a roster must be true."""

    left_out: Mapping[str, set[str]]  # In each column, the labels that --catches-where drops.
    most_nights: float  # Of any one trap in one group.


@contextmanager
def as_catches_where() -> Iterator[None]:
    """Its conditions are read as those of --where are."""
    try:
        yield
    except InputError as error:
        message = error.message.replace("--where", "--catches-where")
        raise InputError(message, option="catches_where") from None


def has_column(table: OpenTable, name: str) -> bool:
    return table.has(name) or table.has(split_part(name)[0])


def filtered(
    table: OpenTable, tests: Sequence[Condition], option: str, given: str = "where"
) -> tuple[OpenTable, list[str]]:
    """A further table under those conditions whose columns it has, with a remark on each other."""
    shared = [condition for condition in tests if has_column(table, condition.column)]
    missing = dict.fromkeys(c.column for c in tests if c not in shared)
    remarks = [
        f"{flag(option)} has no column {quoted(name)}, so that {flag(given)} does not apply to it."
        for name in missing
    ]
    return replace(
        table, source=source(table.source, where=[str(each) for each in shared])
    ), remarks


def read_nights(rows: Rows, role: Field | float, option: str, least: float = 1e-9) -> Floats:
    nights = rows.numbers(role)
    bound = "above 0" if least else "that is 0 or more"
    is_valid = (nights >= least) & (nights < 1e15)
    rows.refuse(~is_valid, role, lambda _: f"trap-nights must be a number {bound}.", option)
    return nights
