"""Fields that choose among a few things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from coarsefit.errors import flag
from coarsefit.views import notes
from coarsefit.web.analyze.fields.base import (
    Control,
    Entry,
    Field,
    Missing,
    Offers,
    as_choices,
    select,
)
from coarsefit.web.analyze.submission import DATA

_LONG_CHOICE = 40
_PLAIN_WORDS = {
    "estimator": notes.ESTIMATORS,
    "interval": notes.INTERVALS,
    "like": {
        "pooledinfrate": "PooledInfRate",
        "cdc-excel": "CDC's Excel add-in",
        "pooltestr": "PoolTestR",
        "mpn": "MPN",
        "elda": "ELDA",
    },
    "dates": {
        "dmy": "day first",
        "mdy": "month first",
        "ymd": "year first",
        "excel": "Excel's day numbers",
    },
    "decimal": {"point": "point, as in 1.5", "comma": "comma, as in 1,5"},
    "side": {"both": "both limits", "upper": "upper bound", "lower": "lower bound"},
}


class Switch(Field):
    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        return [Control("", kind="checkbox")]

    def value(self, entry: Entry) -> bool:
        return True


class Choice(Field):
    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        default = self.option.default
        others = [(each, self.words(each)) for each in self.option.choices if each != default]
        return [select("", others, self.words(default) if default else "not chosen")]

    def words(self, text: str) -> str:
        return _PLAIN_WORDS.get(self.name, {}).get(text, text)


@dataclass(frozen=True)
class Menu(Field):
    """A choice of the page's own, which settles what other fields there are."""

    choices: Mapping[str, str] = field(default_factory=dict)

    @property
    def chosen(self) -> str:
        value = self.sent.values.get(self.name, "")
        return value if value in self.choices else next(iter(self.choices))

    @property
    def help(self) -> str:
        """A long choice is cut off in its box."""
        words = self.choices[self.chosen]
        return words if len(words) > _LONG_CHOICE else ""

    def shown(self) -> list[Entry]:
        return [Entry(self.name, self.chosen)]

    def options(self) -> dict[str, Any]:
        return {}

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        return [Control("", list(self.choices.items()))]


@dataclass(frozen=True)
class Scale(Field):
    """Each job and kind of pool has its own, since a rate per 1,000 makes no titer per 1,000."""

    of: str = ""
    help = ""

    @property
    def control(self) -> str:
        return f"{self.name} {self.of}".replace(" ", "-")

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        scales = [(str(10**power), f"{10**power:,}") for power in range(2, 7)]
        return [select("", scales, "1")]


class Sheet(Field):
    help = ""

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        return [select("", as_choices(offers.sheets.get(DATA, ())))]


class HeaderRow(Field):
    help = ""

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        return [Control("", example=f"found in row {offers.header_row}" * bool(offers.header_row))]


class MoreSheets(Field):
    """Further sheets to stack below the first. They are files to the job, and not an option."""

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        return [select("", as_choices(offers.sheets.get(DATA, ())), self._blank)]

    def options(self) -> dict[str, Any]:
        return {}


class Baseline(Field):
    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        return [offers.label_control(self.sent.values.get("between", ""), "", "the first group")]


class CutOff(Field):
    help = "For a result that is a reading, such as a Ct."
    _SIGNS = (("<=", "at most…"), ("<", "below…"), (">=", "at least…"), (">", "above…"))

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        number = [Control("cut-off", example="such as 37")] if entry.first else []
        return [select("test", self._SIGNS, "no cut-off"), *number]

    def entries(self) -> list[Entry]:
        return [entry for entry in super().entries() if entry.first]

    def value(self, entry: Entry) -> str:
        if not entry.second.strip():
            raise Missing(f"Type the cut-off for {flag(self.name)}.", option=self.name)
        return entry.first + entry.second.strip()

    def parts(self, text: str) -> Sequence[str]:
        number = text.lstrip("<>= ")
        return [text.removesuffix(number).strip(), number]
