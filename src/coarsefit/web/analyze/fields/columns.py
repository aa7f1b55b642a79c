"""Fields that name columns."""

import re
from collections.abc import Sequence
from typing import Any

from coarsefit.errors import flag
from coarsefit.model.numbers import exact
from coarsefit.options import NumberOrColumn, declared
from coarsefit.tables.pool_options import PoolOptions
from coarsefit.web.analyze.fields.base import (
    PERIODS,
    TYPED,
    Choices,
    Control,
    Entry,
    Field,
    Missing,
    Offers,
    as_choices,
    not_a_number,
    select,
)


class Column(Field):
    @property
    def help(self) -> str:
        is_plain = "COL" not in self.option.help and not self._is_a_role
        return re.sub(r"(: a column|, or one for each).*", ".", self.option.help) * is_plain

    @property
    def _is_a_role(self) -> bool:
        """Whether the choices of a row's shape and measure, just above it, have explained it."""
        return self.option.required and self.name in declared(PoolOptions)

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        blank = self._blank if entry.is_blank else "none"
        return [select("column", self._columns(offers), blank)]

    def _columns(self, offers: Offers) -> Choices:
        """A job's own options may also name the columns of its second tables."""
        if self.name in declared(PoolOptions):
            return offers.named()
        others = (name for names in offers.other_columns.values() for name in names)
        extra = [name for name in dict.fromkeys(others) if name not in offers.columns]
        return [*offers.named(periods=True), *as_choices(extra)]


class ColumnOrNumber(Column):
    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        choices = [*self._columns(offers), (TYPED, "the same number throughout…")]
        number = [Control("number", example="a number")] if entry.first == TYPED else []
        return [select("column", choices, self._blank), *number]

    def entries(self) -> list[Entry]:
        return [entry for entry in super().entries() if entry.first]

    def value(self, entry: Entry) -> str | None:
        if entry.first != TYPED:
            return entry.first
        if not entry.second.strip():
            raise Missing(f"Type the number for {flag(self.name)}.", option=self.name)
        if not re.search(r"\d", entry.second):
            raise not_a_number(self.name, entry.second)
        return NumberOrColumn(entry.second.strip())

    def parts(self, text: str) -> Sequence[str]:
        return [text] if exact(text) is None else [TYPED, text]


class TrayColumns(Column):
    JOINS = True
    help = "The column of large wells and then that of small ones, unless their headings say so."

    def options(self) -> dict[str, Any]:
        return {self.name: ",".join(entry.first for entry in self.entries()) or None}


class Covariates(Field):
    """A formula, put together from columns and from any terms that are typed."""

    JOINS = True
    help = "What the rate may depend on. A column of numbers is fitted as a trend."

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        choices = [*offers.named(periods=True), (TYPED, "a formula's terms…")]
        terms = [Control("terms", example="species * site")] if entry.first == TYPED else []
        return [select("column", choices, "add…"), *terms]

    def entries(self) -> list[Entry]:
        return [entry for entry in super().entries() if entry.first]

    def options(self) -> dict[str, Any]:
        terms = " + ".join(map(self.value, self.entries()))
        return {self.name: f"~ {terms}"} if terms else {}

    def value(self, entry: Entry) -> str:
        if entry.first == TYPED:
            if not entry.second.strip():
                raise Missing(f"Type the terms of {flag(self.name)}.", option=self.name)
            return entry.second.strip().removeprefix("~").strip()
        column, colon, part = entry.first.rpartition(":")
        if not colon or part not in PERIODS:
            return _in_formula(entry.first)
        return f"{_in_formula(column)}:{part}"

    def parts(self, text: str) -> Sequence[str]:
        return [TYPED, text]


def _in_formula(column: str) -> str:
    return column if column.isidentifier() else f"`{column}`"
