"""A job's form, made from its declared options, and the keywords that the filled form gives."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from coarsefit.errors import flag, require_choice
from coarsefit.options import Option, declared
from coarsefit.tables.options import SourceOptions
from coarsefit.web.analyze.fields import kind_of
from coarsefit.web.analyze.fields.base import Field, Missing, Offers
from coarsefit.web.analyze.fields.choices import Menu, MoreSheets, Scale
from coarsefit.web.analyze.fields.columns import TrayColumns
from coarsefit.web.analyze.fields.series import Series, TrayCounts
from coarsefit.web.analyze.submission import DATA, Submission, Upload
from coarsefit.web.analyze.tasks import (
    ABOUT_SITES,
    AMOUNTS_ONLY,
    FIRST,
    GROUPS,
    MEASURES,
    SHAPES,
    TASKS,
    Shape,
    job_of,
)

SERIES = "series"
_MORE_SHEETS = "more_sheets"
_SHEETS = ("sheet", _MORE_SHEETS)
_ABOUT_THE_FILE = (*_SHEETS, "header_row")
# These change what the results mean, so they are not left folded away.
_FIRST_IF_SET = ("by", "per", "rule", "positive_if", "freq", "pool_id")
_NEED_COLUMNS = ("overall", "form", "icc")
_NEVER_OFFERED = ("tally",)
_OF_SOME_SHAPE = {name for shape in SHAPES.values() for name in (*shape.needs, *shape.allows)}
_TYPED_LABELS = {"amount": "Amount in each", "pools": "Tubes tested", "positives": "Positive tubes"}


class Form:
    def __init__(self, sent: Submission) -> None:
        require_choice("task", sent.task, [name for name in TASKS if TASKS[name].commands])
        self.sent = sent
        self.task = TASKS[sent.task]
        self.fields: dict[str, Field] = {}
        self.first: set[str] = set()  # The fields that are in view from the start.
        questions = {command: _summary(command) for command in self.task.commands}
        self.command = self._menu("question", "Question", questions)
        self.job = job_of(self.command)
        self.declared = declared(self.job)
        left_out = set(_NEVER_OFFERED)
        if self.task.input == "table":
            left_out |= self._describe_rows()
        elif self.task.input == "series":
            left_out |= self._describe_series()
        required = [name for name, option in self.declared.items() if option.required]
        for name in (*required, *FIRST.get(self.command, ())):
            if name not in left_out:
                self._add(name, first=True)
        for name in self.declared:
            if name not in left_out:
                self._add(name)

    def options(self, among: Iterable[str] | None = None) -> dict[str, Any]:
        names = self.fields if among is None else [name for name in among if name in self.fields]
        given: dict[str, Any] = {}
        for name in names:
            given |= self.fields[name].options()
        return {name: value for name, value in given.items() if value is not None}

    def complete_options(self) -> dict[str, Any]:
        if self.task.input == "table" and not self.sent.data:
            raise Missing("Choose a file.", option=DATA)
        for name, field in self.fields.items():
            if field.option.required and not field.entries():
                raise Missing(f"Fill in {flag(name)} to go on.", option=name)
        return self.options()

    def uploads(self) -> list[Upload]:
        """The main files, freshly opened. A job that reads no table has none."""
        if self.task.input != "table":
            return []
        more = [entry.first for entry in self.fields[_MORE_SHEETS].entries()]
        sheets = dict.fromkeys([self.sent.values.get("sheet", ""), *more]) if more else [""]
        return [file.open(sheet) for file in self.sent.data for sheet in sheets]

    def field_of(self, option: str | None) -> Field | None:
        series = self.fields.get(SERIES)
        if isinstance(series, Series) and option in series.listed:
            return series
        return self.fields.get(option or "")

    def spelling(self, option: str, value: str | None) -> str:
        """An option as this form's messages name it."""
        field = self.field_of(option)
        if isinstance(field, Series):
            label = field.listed.get(option, field.option.label)
        elif field:
            label = field.option.label
        else:
            label = label_of(option, self.declared)
        if value is None:
            return f"“{label}”"
        return f"“{label}: {field.words(value) if field else value}”"

    def drawn(self, offers: Offers) -> list[dict[str, Any]]:
        """Every field as the page's script draws it."""
        places = [DATA, "", *GROUPS.values()]

        def place(field: Field) -> tuple[int, bool]:
            group = self._group(field)
            return places.index(group) if group in places else len(places), field.name != "where"

        has_sheets = len(offers.sheets.get(DATA, ())) > 1
        return [
            field.drawn(offers, self._group(field), self.spelling)
            for field in sorted(self.fields.values(), key=place)
            if has_sheets or field.name not in _SHEETS or field.entries()
        ]

    def _add(
        self, name: str, first: bool = False, needed: bool = False, kind: type[Field] | None = None
    ) -> None:
        if name in self.fields or name not in self.declared:
            return
        option = self.declared[name]
        kind = kind or kind_of(name, option)
        option = replace(
            option, required=option.required or needed, repeats=option.repeats or kind.JOINS
        )
        field = kind(name, option, self.sent)
        if isinstance(field, Scale):
            field = replace(field, of=f"{self.command} {self._kind_of_pool()}")
        self.fields[name] = field
        if first or needed or (name in _FIRST_IF_SET and field.entries()):
            self.first.add(name)

    def _kind_of_pool(self) -> str:
        for name in ("measure", "shape"):
            if isinstance(menu := self.fields.get(name), Menu):
                return menu.chosen.removeprefix("total_")
        return "amount" if self.sent.values.get("amount") else "size"

    def _menu(self, name: str, label: str, choices: Mapping[str, str]) -> str:
        menu = Menu(name, Option(label, ""), self.sent, choices)
        if len(choices) > 1:
            self.fields[name] = menu
            self.first.add(name)
        return menu.chosen

    def _series(self, listed: Mapping[str, str], of_columns: bool) -> None:
        help = (
            "Choose each column of results, and say what went into its tubes or plates."
            if of_columns
            else "An amount is in grams or millilitres, say. The rate comes out per that unit."
        )
        option = Option("Dilutions", help, repeats=True, required=True)
        self.fields[SERIES] = Series(SERIES, option, self.sent, listed, of_columns)
        self.first.add(SERIES)

    def _describe_rows(self) -> set[str]:
        """Add the fields that say what a row holds. Gives the options that then do not apply."""
        self._add("sheet")
        stacked = Option("Also the sheet", "", repeats=True)
        self.fields[_MORE_SHEETS] = MoreSheets(_MORE_SHEETS, stacked, self.sent)
        shape = SHAPES[self._menu("shape", "Each row is", {n: s.label for n, s in SHAPES.items()})]
        for name in shape.needs:
            self._add(name, needed=True)
        measure = self._describe_measure(shape) if shape.is_measured else ""
        if "tray" in shape.needs:
            self._add("positives", first=True, kind=TrayColumns)
        for name in shape.allows:
            self._add(name, first=name == "retest")
        has_amounts = "amount" in measure or "dilution" in shape.allows
        return {*_OF_SOME_SHAPE, *MEASURES, *(() if has_amounts else AMOUNTS_ONLY)}

    def _describe_measure(self, shape: Shape) -> str:
        is_batch = "positives" in shape.needs
        measures = {name: MEASURES[name] for name in MEASURES if is_batch or "total" not in name}
        measure = self._menu("measure", "You know", measures)
        if shape.lists:
            names = (shape.lists[0], measure, *shape.lists[1:])
            self._series({name: self.declared[name].label for name in names}, of_columns=True)
        else:
            self._add(measure, needed=True)
        if "amount" in measure:
            self._add("dilution", first=not shape.lists)
        return measure

    def _describe_series(self) -> set[str]:
        measures = {name: MEASURES[name] for name in ("amount", "size")}
        measure = self._menu("measure", "You know", measures | {"tray": "a tray's positive wells"})
        if measure == "tray":
            self._add("tray", needed=True)
            self._add("positives", needed=True, kind=TrayCounts)
        else:
            labels = _TYPED_LABELS if measure == "amount" else {}
            names = (measure, "pools", "positives")
            listed = {name: labels.get(name, self.declared[name].label) for name in names}
            self._series(listed, of_columns=False)
        about_files = {
            name
            for name, option in self.declared.items()
            if option.takes in ("column", "value") or name in declared(SourceOptions)
        }
        unused = AMOUNTS_ONLY if measure == "size" else ("dilution_as",)
        return {*about_files, *_OF_SOME_SHAPE, *unused, *_NEED_COLUMNS}

    def _group(self, field: Field) -> str:
        if field.name in _ABOUT_THE_FILE:
            return DATA
        if field.name in self.first:
            return ""
        group = "Sites" if field.name in ABOUT_SITES else field.option.group
        return GROUPS.get(group, group)


def label_of(option: str, among: Mapping[str, Option]) -> str:
    return among[option].label if option in among else option.replace("_", " ").capitalize()


def _summary(command: str) -> str:
    return (inspect.getdoc(job_of(command)) or "").partition("\n")[0].rstrip(".")
