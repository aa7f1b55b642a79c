"""The conditions of `--where`, as they are typed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coarsefit.errors import InputError, quoted
from coarsefit.model.rule import fold
from coarsefit.options import several

_CONDITION = re.compile(r"(.+?)(!=|>=|<=|==?)(.*)", re.DOTALL)
_STRICT = re.compile(r"(.+?)([<>])(.*)", re.DOTALL)  # Tried last, since a name may hold < or >.


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        doubled = self.sign == "=" and self.value.startswith("=")
        return f"{self.column}{'==' if doubled else self.sign}{self.value}"

    def __repr__(self) -> str:
        return repr(str(self))


def conditions(where: object) -> list[Condition]:
    if isinstance(where, Mapping):
        return [
            Condition(name, "=", str(v)) for name, values in where.items() for v in several(values)
        ]
    return [text if isinstance(text, Condition) else _parsed(str(text)) for text in several(where)]


def narrowed(earlier: Sequence[Condition], later: Sequence[Condition]) -> tuple[Condition, ...]:
    """Both sets must hold, although repeats of `=` within one set are alternatives."""
    first, second = ({fold(c.column) for c in each if c.sign == "="} for each in (earlier, later))
    allowed = {(fold(c.column), fold(c.value)) for c in earlier if c.sign == "="}
    for condition in later:
        column = fold(condition.column)
        if (
            condition.sign == "="
            and column in first
            and (column, fold(condition.value)) not in allowed
        ):
            raise InputError(
                f"--where asks for {quoted(condition)}, which the table's own filter leaves out.",
                option="where",
                value=str(condition),
            )
    return (*(c for c in earlier if c.sign != "=" or fold(c.column) not in second), *later)


def _parsed(text: str) -> Condition:
    parts = _CONDITION.fullmatch(text) or _STRICT.fullmatch(text)
    if not parts:
        raise InputError(
            f"--where takes COL=VALUE, or the same with !=, >, >=, < or <=, not {quoted(text)}.",
            option="where",
            value=text,
        )
    return Condition(parts[1].strip(), parts[2].replace("==", "="), parts[3].strip())
