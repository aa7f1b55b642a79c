"""What every field is: controls whose text makes the value of an option.

A field has entries, one unless its option repeats, and an entry has up to three controls. They are
named `where.0`, `where.0.1` and `where.0.2`, or `size` and `size.1`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from coarsefit.errors import InputError, Spelling, flag, quoted, worded
from coarsefit.model.numbers import spelling_hint
from coarsefit.options import Option, several
from coarsefit.web.analyze.submission import Submission

Choices = Sequence[tuple[str, str]]  # Each value, with the words that are shown for it.
TYPED = "\ttyped"  # No column has this name, since headings are stripped.
BLANK_CELL = " "
PERIODS = {"epiweek": "CDC week", "week": "ISO week", "month": "month", "year": "year"}


class Missing(InputError):
    """Nothing is wrong yet, but something has still to be chosen."""


class Control(NamedTuple):
    label: str  # For a screen reader, where a field has several controls.
    choices: Choices | None = None
    kind: Literal["text", "checkbox", "file"] = "text"
    example: str = ""

    def showing(self, value: str) -> "Control":
        """What was chosen stays in view even if the table no longer has it."""
        if self.choices is None or any(value == each for each, _ in self.choices):
            return self
        return self._replace(choices=[*self.choices, (value, value)])


class Entry(NamedTuple):
    name: str
    first: str = ""
    second: str = ""
    third: str = ""

    @property
    def names(self) -> tuple[str, str, str]:
        return self.name, f"{self.name}.1", f"{self.name}.2"

    @property
    def values(self) -> dict[str, str]:
        return dict(zip(self.names, self[1:], strict=True))

    @property
    def is_blank(self) -> bool:
        return not any(self[1:])


def _no_labels(column: str) -> Sequence[str] | None:
    return None


@dataclass
class Offers:
    """What the uploaded tables have to choose from."""

    columns: Sequence[str] = ()
    dated: Sequence[str] = ()
    header_row: int = 0
    labels: Callable[[str], Sequence[str] | None] = _no_labels  # None if there are too many.
    sheets: dict[str, Sequence[str]] = field(default_factory=dict)  # By the option of each table.
    other_columns: dict[str, Sequence[str]] = field(default_factory=dict)

    def named(self, periods: bool = False) -> Choices:
        parts = [
            (f"{column}:{part}", f"{column}, by {words}")
            for column in (self.dated if periods else ())
            for part, words in PERIODS.items()
        ]
        return [*as_choices(self.columns), *parts]

    def label_control(self, column: str, label: str, blank: str = "choose…") -> Control:
        labels = self.labels(column) if column else ()
        if labels is None:
            return Control(label)
        return select(label, [(text or BLANK_CELL, text or "(blank)") for text in labels], blank)


def as_choices(names: Iterable[str]) -> Choices:
    return [(name, name) for name in names]


def select(label: str, choices: Choices, blank: str = "choose…") -> Control:
    return Control(label, [("", blank), *choices])


def not_a_number(option: str, text: str, row: int | None = None) -> InputError:
    place = f"Row {row}: " if row else ""
    return InputError(
        f"{place}{flag(option)} needs a number, and {quoted(text)} is not one."
        + spelling_hint(text),
        option=option,
        row=row,
    )


@dataclass(frozen=True)
class Field:
    """Text that goes to its option as it is typed."""

    name: str
    option: Option
    sent: Submission
    JOINS: ClassVar[bool] = False  # Whether several entries make one value of its option.

    @property
    def help(self) -> str:
        return self.option.help

    @property
    def control(self) -> str:
        """The name of its entry, if it has only one."""
        return self.name

    def entries(self) -> list[Entry]:
        """Those that hold anything."""
        names = [self.control]
        if self.option.repeats:
            names = [f"{self.name}.{number}" for number in self._numbers()]
        return [entry for entry in map(self._entry, names) if not entry.is_blank]

    def spare(self) -> Entry:
        """The entry that the next value goes to."""
        if not self.option.repeats:
            return Entry(self.control)
        used = [int(entry.name.rpartition(".")[2]) for entry in self.entries()]
        return Entry(f"{self.name}.{max(used, default=-1) + 1}")

    def shown(self) -> list[Entry]:
        entries = self.entries()
        return [*entries, self.spare()] if self.option.repeats or not entries else entries

    def options(self) -> dict[str, Any]:
        """The keywords for the job."""
        values = [self.value(entry) for entry in self.entries()]
        return {self.name: values if self.option.repeats else values[0]} if values else {}

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        default = self.option.default
        return [Control("", example="" if default is None else str(default))]

    def value(self, entry: Entry) -> Any:
        return entry.first.strip() or None

    def parts(self, text: str) -> Sequence[str]:
        """What the controls hold for a value that is written as on the command line."""
        return [text]

    def words(self, text: str) -> str:
        return text

    def holding(self, options: Mapping[str, Any]) -> dict[str, str]:
        """The text of the controls that would give these keywords."""
        values: dict[str, str] = {}
        for place, value in enumerate(several(options.get(self.name))):
            name = f"{self.name}.{place}" if self.option.repeats else self.control
            values |= Entry(name, *self.parts(str(value))).values
        return values

    def drawn(self, offers: Offers, group: str, spelling: Spelling) -> dict[str, Any]:
        """As the page's script draws it."""
        return {
            "name": self.name,
            "label": self.option.label,
            "help": worded(self.help, spelling),
            "group": group,
            "set": bool(self.entries()),
            "headings": self._headings,
            "entries": [self._drawn_entry(entry, offers) for entry in self.shown()],
        }

    def _drawn_entry(self, entry: Entry, offers: Offers) -> dict[str, Any]:
        controls = zip(entry.values.items(), self.controls(entry, offers), strict=False)
        removable = self.option.repeats and not entry.is_blank and not self._headings
        return {
            "controls": [
                {"name": name, "value": value, **control.showing(value)._asdict()}
                for (name, value), control in controls
                if control.kind != "file" or entry.first == "file"
            ],
            "removal": Entry(entry.name).values if removable else None,
        }

    @property
    def _headings(self) -> list[str]:
        return []

    def _numbers(self) -> list[int]:
        found = (re.match(rf"{self.name}\.([0-9]{{1,4}})\b", name) for name in self.sent.values)
        return sorted({int(each[1]) for each in found if each})

    def _entry(self, name: str) -> Entry:
        return Entry(name, *(self.sent.values.get(part, "") for part in Entry(name).names))

    def _unfinished(self) -> InputError:
        return Missing(f"Finish {flag(self.name)}, or remove its entry.", option=self.name)

    @property
    def _blank(self) -> str:
        if self.option.required:
            return "choose…"
        return "add…" if self.option.repeats else self.option.default or "none"
