"""The answer to every change: the form, the preview, and what was understood or is lacking."""

import functools
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from coarsefit.errors import InputError, quoted
from coarsefit.options import declared
from coarsefit.tables.exports import Recognised
from coarsefit.tables.options import SourceOptions
from coarsefit.web.analyze import prompts, recipes, suggestions, tables, understanding
from coarsefit.web.analyze.fields.base import TYPED, Offers
from coarsefit.web.analyze.fields.columns import Column, Covariates
from coarsefit.web.analyze.fields.series import Series
from coarsefit.web.analyze.fields.uploads import SecondTable
from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.preview import preview
from coarsefit.web.analyze.prompts import Answer, Prompt
from coarsefit.web.analyze.submission import DATA, SentFile, Submission
from coarsefit.web.analyze.tables import Look
from coarsefit.web.analyze.trapping import understand_trapping

_MOST_SHEETS_TRIED = 20


def review(sent: Submission) -> dict[str, Any]:
    if sent.task == "recipe":
        return recipes.review(sent)
    state = _Review(sent)
    try:
        state.go_through()
    except InputError as error:
        state.refuse(error)
    return {
        "fields": state.form.drawn(state.offers),
        "suggested": state.suggested,
        "preview": state.preview(),
        "prompt": state.prompt,
        "understood": state.understood,
        "remarks": state.remarks,
        # The page then keeps the files that it had.
        "unreadable": state.is_unreadable,
    }


def offers_of(sent: Submission) -> Offers:
    """What the tables hold, as far as they can be read."""
    state = _Review(sent)
    if state.form.uploads():
        with suppress(InputError):
            state.find_table()
    return state.offers


class _Review:
    """Each step adds what it can, so that a refusal still leaves a form and a preview."""

    def __init__(self, sent: Submission) -> None:
        self._sent = sent
        self.form = Form(sent)
        self.offers = Offers()
        self.suggested: dict[str, str] = {}
        self.prompt: Prompt | None = None
        self.understood = ""
        self.remarks: list[Prompt] = []
        self._look: Look | None = None
        self._recognised: dict[str, str] = {}  # A known export's columns, with their labels.
        self._fault: InputError | None = None

    def go_through(self) -> None:
        if self.form.task.input == "table" and self._sent.data:
            self.prompt = self.find_table() or self._find_columns()
        if self.prompt:
            return
        options = self.form.complete_options()
        if self.form.task.input != "plan":
            self._understand(options)

    def refuse(self, error: InputError) -> None:
        self._fault = error
        self.prompt = prompts.refusal(error, self.form, self.offers)

    @property
    def is_unreadable(self) -> bool:
        about_file = self._fault is not None and self._fault.option == DATA
        return about_file and bool(self._sent.data) and not self.offers.columns

    def _suggest(self, values: Mapping[str, str]) -> None:
        self.suggested |= values
        self.form = Form(self._sent.filled(self.suggested))

    def _source_options(self) -> dict[str, Any]:
        """A field that is half filled in is refused later, once there is a table to show."""
        options: dict[str, Any] = {}
        for name in declared(SourceOptions):
            with suppress(InputError):
                options |= self.form.options([name])
        if ("join" in options) != ("on" in options):
            options = {name: value for name, value in options.items() if name not in ("join", "on")}
        return options

    def _named_columns(self) -> dict[str, str]:
        """Each column that a field names, with that field's label."""
        named: dict[str, str] = {}
        for field in self.form.fields.values():
            listed = isinstance(field, Series) and field.of_columns
            if listed or isinstance(field, Column | Covariates):
                columns = (entry.first for entry in field.entries())
                named |= {name: field.option.label for name in columns if name not in ("", TYPED)}
        return named

    def _look_at(self, file: SentFile, also_row: int | None = None) -> Look:
        return tables.look_at(file, self._source_options(), list(self._named_columns()), also_row)

    def find_table(self) -> Prompt | None:
        first = self._sent.data[0]
        look = self._look_at(first)
        self.offers.sheets[DATA] = sheets = sorted(look.sheets)
        if len(sheets) > 1 and not self._sent.values.get("sheet"):
            likely = [title for title in sheets if _may_hold_pools(first, title, len(sheets))]
            if len(likely) != 1 or "sheet" in self._sent.values:
                ordered = dict.fromkeys([*likely, *sheets])
                answers = [Answer(title, {"sheet": title}) for title in ordered]
                return Prompt("Which sheet holds the pools?", "sheet", answers)
            self._suggest({"sheet": likely[0]})
            look = self._look_at(first)
        if len(self._sent.data) == 1 and not any(column.cells for column in look.columns):
            raise InputError(f"{quoted(first.name)} has no rows below its header.", option=DATA)
        self._look = look
        self.offers.columns = [column.name for column in look.columns]
        self.offers.dated = [column.name for column in look.columns if column.is_dated]
        self.offers.header_row = look.header_row
        self._offer_second_tables()
        names = list(self._named_columns())
        whole = tables.open_whole(self.form.uploads(), self._source_options(), names)
        self.offers.columns = tables.column_names(whole)
        self.offers.labels = functools.cache(functools.partial(tables.labels_in, whole))
        if export := Recognised.of(whole, {}):
            self._suggest({"shape": "export"})
            own = export.options({}) if self.form.sent.values["shape"] == "export" else {}
            self._recognised = {own[name]: self.form.declared[name].label for name in own}
        return None

    def _offer_second_tables(self) -> None:
        for name, field in self.form.fields.items():
            if isinstance(field, SecondTable) and field.files():
                with suppress(InputError):  # The job says what is wrong with it.
                    look = tables.look_at(field.files()[0], {"sheet": field.sheet or None})
                    self.offers.sheets[name] = sorted(look.sheets)
                    self.offers.other_columns[name] = [column.name for column in look.columns]

    def _find_columns(self) -> Prompt | None:
        assert self._look
        suggestion = suggestions.suggest(self._look.columns, self.form.sent.values, self._sent.task)
        self._suggest(suggestion.values)
        return suggestion.question

    def _understand(self, options: Mapping[str, Any]) -> None:
        data = self.form.uploads() or None
        sentence, account = understanding.understand(data, options)
        if self.form.command == "vector_index":
            # An upload can be read only once, so each is opened afresh.
            trapping, account = understand_trapping(self.form.uploads(), self.form.options())
            sentence += f" {trapping}"
        self.understood = sentence
        self.remarks = [
            Prompt(
                prompts.in_page_words(line, self.form),
                "",
                prompts.remedies(line, self.form, self.offers),
            )
            for line in account
        ]

    def preview(self) -> dict[str, Any] | None:
        if self._look is None:
            return None
        look = self._look
        fault = self._fault if self._fault and self._fault.row else None
        files = [file for file in self._sent.data if fault and fault.file in (None, file.name)]
        if fault and files:
            with suppress(InputError):
                look = self._look_at(files[0], fault.row)
        roles = self._recognised | self._named_columns()
        return preview(look, roles, fault if files else None, len(self._sent.data))


def _may_hold_pools(file: SentFile, title: str, sheets: int) -> bool:
    if sheets > _MOST_SHEETS_TRIED:
        return True
    try:
        return suggestions.has_outcome(tables.look_at(file, {"sheet": title}).columns)
    except InputError:
        return False
