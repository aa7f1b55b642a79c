"""Fields for several dilutions or sizes of well at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from coarsefit.errors import flag
from coarsefit.model.numbers import exact
from coarsefit.options import NumberOrColumn, comma_list
from coarsefit.web.analyze.fields.base import (
    Control,
    Entry,
    Field,
    Missing,
    Offers,
    not_a_number,
    select,
)


@dataclass(frozen=True)
class Series(Field):
    """A row for each dilution, whose controls make up the lists of several options."""

    listed: Mapping[str, str] = field(default_factory=dict)  # Each option, and its label.
    of_columns: bool = False  # Whether the first of them names a column.

    def shown(self) -> list[Entry]:
        """An emptied row keeps its place, so that the rows below keep their numbers."""
        last = int(self.spare().name.rpartition(".")[2])
        return [self._entry(f"{self.name}.{row}") for row in range(max(last + 1, 3))]

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        controls = [Control(label) for label in self.listed.values()]
        if self.of_columns:
            controls[0] = select(controls[0].label, offers.named())
        return controls

    @property
    def _headings(self) -> list[str]:
        return list(self.listed.values())

    def row_of(self, entry: Entry) -> int:
        return int(entry.name.rpartition(".")[2]) + 1

    def options(self) -> dict[str, Any]:
        entries = self.entries()
        lists = {
            option: ", ".join(self._cell(entry, place, option) for entry in entries)
            for place, option in enumerate(self.listed, 1)
        }
        return {option: NumberOrColumn(text) for option, text in lists.items() if text}

    def holding(self, options: Mapping[str, Any]) -> dict[str, str]:
        lists = [comma_list(str(options.get(option, ""))) for option in self.listed]
        rows = (Entry(f"{self.name}.{i}", *row) for i, row in enumerate(zip(*lists, strict=False)))
        return {name: text for row in rows for name, text in row.values.items()}

    def _cell(self, entry: Entry, place: int, option: str) -> str:
        text = entry[place].strip()
        row = self.row_of(entry)
        if not text:
            raise Missing(f"Row {row} still needs {flag(option)}.", option=option, row=row)
        if self.of_columns and place == 1:
            return text
        number = exact(text)
        if number is None or abs(number) > 1e300:
            raise not_a_number(option, text, row)
        return f"{float(number):.15g}" if "," in text else text


class TrayCounts(Field):
    help = "With wells of two sizes, the large and then the small, as in 45,12."
