"""Fields that take a file on the command line. Here they take an upload, and never a path."""

from collections.abc import Mapping, Sequence
from typing import Any

from coarsefit.errors import InputError, flag
from coarsefit.tables.rule_files import named_rule
from coarsefit.web.analyze.fields.base import (
    Control,
    Entry,
    Field,
    Missing,
    Offers,
    as_choices,
    select,
)
from coarsefit.web.analyze.submission import DATA, SentFile


class RuleChoice(Field):
    _KINDS: Mapping[str, str] = {
        "alarm": "positive or negative",
        "count": "an exact count",
        "count:": "a count, up to a limit…",
        "threshold:": "positive from several hits…",
        "bins:": "a range of counts…",
        "file": "as in a rule file…",
    }
    _DETAILS: Mapping[str, Control] = {
        "count:": Control("limit", example="the limit, such as 250"),
        "threshold:": Control("hits", example="the hits needed, such as 3"),
        "bins:": Control("ranges", example="such as 0,1-3,4+"),
        "file": Control("rule file", kind="file"),
    }

    @property
    def help(self) -> str:
        return "" if self.name == "rule" else self.option.help

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        usual = "alarm" if self.name == "rule" else self.option.default
        others = [each for each in self._KINDS.items() if each[0] != usual]
        detail = [self._DETAILS[entry.first]] if entry.first in self._DETAILS else []
        return [select("kind", others, self._KINDS.get(usual, "none")), *detail]

    def entries(self) -> list[Entry]:
        return [entry for entry in super().entries() if entry.first]

    def value(self, entry: Entry) -> Any:
        files = self.sent.files.get(entry.names[1], ())
        detail = self._DETAILS.get(entry.first)
        if detail and not (files if entry.first == "file" else entry.second.strip()):
            raise Missing(f"Give the {detail.label} for {flag(self.name)}.", option=self.name)
        if entry.first == "file":
            return files[0].open()
        try:
            # Only a rule's own name goes on, so no text from here is ever taken for a path.
            return named_rule(entry.first + (entry.second if detail else "")).name
        except InputError as error:
            raise InputError(error.message, option=self.name) from None

    def parts(self, text: str) -> Sequence[str]:
        kind, colon, detail = text.partition(":")
        return ["" if (self.name, kind) == ("rule", "alarm") else kind + colon, detail]

    def words(self, text: str) -> str:
        kind, colon, detail = text.partition(":")
        return f"{self._KINDS.get(kind + colon, kind).rstrip('…')} {detail}".strip()


class SecondTable(Field):
    """Its own upload, or another sheet of the main workbooks."""

    @property
    def sheet(self) -> str:
        return self._entry(self.name).third

    def files(self) -> Sequence[SentFile]:
        where = self.sent.values.get(self.name)
        control = DATA if where == "sheet" else f"{self.name}.1"
        return self.sent.files.get(control, ()) if where else ()

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        places = [("file", "another file…")]
        if len(offers.sheets.get(DATA, ())) > 1 or entry.first == "sheet":
            places.append(("sheet", "another sheet of the same workbook…"))
        controls = [select("where it is", places, "none")]
        sheets = offers.sheets.get(self.name, ())
        if entry.first:
            controls.append(Control("file", kind="file"))
        if entry.first and (len(sheets) > 1 or entry.third):
            controls.append(select("sheet", as_choices(sheets), "choose the sheet…"))
        return controls

    def entries(self) -> list[Entry]:
        return [entry for entry in super().entries() if entry.first]

    def value(self, entry: Entry) -> Any:
        if not self.files():
            raise Missing(f"Choose the file for {flag(self.name)}.", option=self.name)
        if entry.first == "sheet" and not entry.third:
            raise Missing(f"Choose the sheet for {flag(self.name)}.", option=self.name)
        uploads = [file.open(entry.third) for file in self.files()]
        return uploads[0] if len(uploads) == 1 else uploads

    def holding(self, options: Mapping[str, Any]) -> dict[str, str]:
        if self.name not in options:
            return {}
        first = (
            options[self.name][0] if isinstance(options[self.name], list) else options[self.name]
        )
        return Entry(self.name, "file", "", getattr(first, "upload_sheet", None) or "").values
