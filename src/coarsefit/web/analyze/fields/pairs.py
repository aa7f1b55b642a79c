"""Fields whose entries the command line writes with a sign between their parts."""

import re
from collections.abc import Sequence

from coarsefit.tables.conditions import conditions
from coarsefit.web.analyze.fields.base import (
    BLANK_CELL,
    Control,
    Entry,
    Field,
    Offers,
    as_choices,
    select,
)


class Filter(Field):
    _SIGNS = (
        ("", "is"),
        ("!=", "is not"),
        (">=", "is at least"),
        (">", "is above"),
        ("<=", "is at most"),
        ("<", "is below"),
    )

    @property
    def help(self) -> str:
        return re.sub(r"with COL=VALUE(;.*?\.$|\.)", "that match.", self.option.help)

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        column = select("column", offers.named(periods=True), self._blank)
        if entry.is_blank:
            return [column]
        return [column, Control("test", self._SIGNS), offers.label_control(entry.first, "value")]

    def value(self, entry: Entry) -> str:
        if not entry.first or not entry.third or entry.second not in dict(self._SIGNS):
            raise self._unfinished()
        doubled = "==" if entry.third.startswith("=") else "="
        return f"{entry.first}{entry.second or doubled}{entry.third.strip()}"

    def parts(self, text: str) -> Sequence[str]:
        (condition,) = conditions(text)
        sign = "" if condition.sign == "=" else condition.sign
        return [condition.column, sign, condition.value or BLANK_CELL]


class Pair(Field):
    """An option that is written `LEFT=RIGHT` on the command line."""

    help = ""

    def value(self, entry: Entry) -> str:
        if not entry.first or not entry.second:
            raise self._unfinished()
        return f"{entry.first.strip()}={entry.second.strip()}"

    def parts(self, text: str) -> Sequence[str]:
        left, sign, right = text.rpartition("=")
        return [left or BLANK_CELL, right] if sign else [text, text]

    def words(self, text: str) -> str:
        left, right = self.parts(text)
        return f"{left.strip() or '(blank)'} → {right}"


class Meaning(Pair):
    help = "The meaning may be positive, negative, another result, or skip."

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        word = offers.label_control(self.sent.values.get("report", ""), "word", self._blank)
        if not self.sent.values.get("report"):
            word = Control("word", example="a word")
        return [word] if entry.is_blank else [word, Control("meaning", example="its meaning")]


class Rename(Pair):
    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        # In a stack, the old name may be that of a column which only a later file has.
        column = select("column", offers.named(), self._blank)
        return [column] if entry.is_blank else [column, Control("new name", example="its new name")]


class Match(Pair):
    help = "The column of your table, and the column of the second table that holds the same."

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        theirs = as_choices(offers.other_columns.get("join", ()))
        ours = select("column", offers.named(), self._blank)
        return [ours] if entry.is_blank else [ours, select("second table's column", theirs)]


class Recode(Field):
    help = ""

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        column = select("column", offers.named(), self._blank)
        if entry.is_blank:
            return [column]
        old = offers.label_control(entry.first, "old value")
        return [column, old, Control("new value", example="its new value")]

    def value(self, entry: Entry) -> str:
        if not all(entry[1:]):
            raise self._unfinished()
        return f"{entry.first}:{entry.second.strip()}={entry.third.strip()}"

    def parts(self, text: str) -> Sequence[str]:
        left, _, new = text.rpartition("=")
        column, _, old = left.partition(":")
        return [column, old or BLANK_CELL, new]
