"""Questions and refusals in the form's own words, with each way out as a button."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from coarsefit.errors import InputError, quoted, worded
from coarsefit.model.numbers import exact
from coarsefit.tables.scans.headers import matches
from coarsefit.tables.table import split_part
from coarsefit.web.analyze.fields.base import Entry, Field, Missing, Offers
from coarsefit.web.analyze.fields.choices import Menu
from coarsefit.web.analyze.fields.columns import Column, ColumnOrNumber
from coarsefit.web.analyze.fields.series import Series
from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.submission import DATA
from coarsefit.web.analyze.tasks import ABOUT_THE_CATCH, MEASURES


class Answer(NamedTuple):
    label: str
    values: Mapping[str, str] = {}  # What it puts in the controls.
    focus: str = ""  # The field that it leads to.
    opens: Mapping[str, Any] | None = None  # Another job, with its own choices and files.


class Prompt(NamedTuple):
    text: str
    field: str = ""
    answers: Sequence[Answer] = ()
    detail: str = ""
    is_error: bool = False
    control: str = ""  # The one at fault, where the field has many.


def refusal(error: InputError, form: Form, offers: Offers) -> Prompt:
    field = form.field_of(error.option)
    if isinstance(field, Series) and (error.row or not field.of_columns):
        return _about_series(error, field, form)
    if isinstance(error, Missing):
        text = in_page_words(error.message, form)
        return Prompt(text, field.name if field else "", _ways_to_fields(error, (), form))
    answers = [*remedies(error.message, form, offers), *_renamings(error, form, offers)]
    if error.option == "means" and any(option == "means" for option, _ in error.remedies):
        return _about_a_word(error, answers, form)
    if error.column and error.value is not None and "--where" in error.message:
        left_out = f"{error.column}!={error.value}"
        which = f"is {quoted(error.value)}" if error.value else "is blank"
        answers += filter(
            None, [_setting(form, "where", left_out, f"Leave out rows where it {which}")]
        )
    if isinstance(field, Column) and field.entries():
        answers.append(Answer(f"Choose another column for “{field.option.label}”", {}, field.name))
    if field and field.entries() and not field.option.required and not isinstance(field, Menu):
        answers.append(_removal(field, error.value))
    answers += _ways_to_fields(error, answers, form)
    return Prompt(
        in_page_words(error.message, form),
        field.name if field else DATA if error.option == DATA else "",
        answers,
        is_error=True,
    )


def in_page_words(message: str, form: Form) -> str:
    text = worded(message, form.spelling).replace(" a Parquet file,", "")
    return re.sub(r"\badd “", "choose “", re.sub(r"\bAdd “", "Choose “", text))


def remedies(message: str, form: Form, offers: Offers) -> list[Answer]:
    offered = dict.fromkeys(InputError(message).remedies)
    answers = (
        _remedy(form, offers, option, value)
        for option, value in offered
        if not re.search(r"\b(COL|COLUMN|FILE|REPORT|X)$", value)
    )
    return list({repr(answer): answer for answer in answers if answer}.values())


def _remedy(form: Form, offers: Offers, option: str, value: str) -> Answer | None:
    """A column in a message may be only an example. If the table lacks it, lead to the field."""
    field = form.fields.get(option)
    is_number = isinstance(field, ColumnOrNumber) and exact(value) is not None
    if not isinstance(field, Column) or is_number:
        return _setting(form, option, value)
    columns = offers.columns
    if option in ABOUT_THE_CATCH:
        columns = offers.other_columns.get("catches", columns)
    for name, part in ((value, ""), split_part(value)):
        if found := matches(columns, name):
            return _setting(form, option, columns[found[0]] + f":{part}" * bool(part))
    return Answer(f"Go to “{field.option.label}”", {}, option)


def _renamings(error: InputError, form: Form, offers: Offers) -> list[Answer]:
    """Two tables must call a column alike, so the pools' column takes the other's name."""
    rename = form.fields.get("rename")
    if not rename or not isinstance(error.value, str) or "There is no column" not in error.message:
        return []
    name = split_part(error.value)[0]
    for entry in rename.entries():
        if entry.first == name and entry.second:
            fields = (each for each in form.fields.values() if isinstance(each, Column))
            values = {
                each.name: each.first.replace(name, entry.second, 1)
                for field in fields
                for each in field.entries()
                if split_part(each.first)[0] == name
            }
            return [Answer(f"Use its new name, {quoted(entry.second)}", values)] * bool(values)
    spare = rename.spare().name
    if error.option in offers.other_columns and name in offers.columns:
        return [Answer(rename.option.label, Entry(spare, name).values, rename.name)]
    if name not in offers.columns and any(name in each for each in offers.other_columns.values()):
        return [Answer(rename.option.label, Entry(spare, "", name).values, rename.name)]
    return []


def _setting(form: Form, option: str, value: str, label: str = "") -> Answer | None:
    """None if the form has no such field. Another measure takes the place of the chosen one."""
    measure = {"measure": option} if option in MEASURES else {}
    field = Form(replace(form.sent, values={**form.sent.values, **measure})).fields.get(option)
    if not field:
        return None
    if option == "means":
        meaning = value.rpartition("=")[2]
        label = "Skip those rows" if meaning == "skip" else f"It means {meaning}"
    parts = field.parts("" if value == str(field.option.default) else value)
    label = label or form.spelling(option, value).strip("“”")
    return Answer(label, measure | Entry(field.spare().name, *parts).values)


def _removal(field: Field, value: object) -> Answer:
    """Of the entry at fault alone, where it is known."""
    label = field.option.label
    for entry in field.entries():
        if field.option.repeats and value in (entry.first, split_part(entry.first)[0]):
            return Answer(f"Remove {quoted(entry.first)} from “{label}”", Entry(entry.name).values)
    names = (name for entry in field.entries() for name in entry.names)
    return Answer(f"Clear “{label}”", dict.fromkeys(names, ""))


def _ways_to_fields(error: InputError, answers: Sequence[Answer], form: Form) -> list[Answer]:
    """A button for each field that the message names, and that no other button deals with."""
    named = [error.option]

    def note(option: str, value: str | None) -> str:
        named.append(option)
        return ""

    worded(error.message, note)
    set_by_others = {name.partition(".")[0] for each in answers for name in each.values}
    dealt_with = set_by_others | {each.focus for each in answers}
    fields = {field.name: field for field in map(form.field_of, named) if field}
    return [
        Answer(f"Go to “{field.option.label}”", {}, name)
        for name, field in fields.items()
        if name not in dealt_with
    ]


def _about_a_word(error: InputError, answers: Sequence[Answer], form: Form) -> Prompt:
    word = quoted(error.value) if error.value else "a blank"
    others = [Answer("Choose another result column", {}, "report")] * ("report" in form.fields)
    if not any(each.label.startswith("It means") for each in answers):
        others += [Answer("Type its meaning", {}, "means"), Answer("Change the kind", {}, "rule")]
    cause = re.sub(r" Say what it means with (`[^`]*`(, | or )?)+\.", "", error.message)
    return Prompt(f"What does {word} mean?", "", [*answers, *others], in_page_words(cause, form))


def _about_series(error: InputError, field: Series, form: Form) -> Prompt:
    """The library counts entries, and the form counts rows, of which some may be empty."""
    message = error.message
    row = error.row
    if row and message.startswith("Entry"):
        row = field.row_of(field.entries()[row - 1])
        message = re.sub(r"^Entry \d+( of)?", lambda m: f"Row {row}{',' * bool(m[1])}", message)
    elif field.of_columns and error.column:
        row = None  # It is a row of the file.
    control = ""
    if row and error.option and error.option in field.listed:
        control = Entry(f"{field.name}.{row - 1}").names[list(field.listed).index(error.option)]
    message = re.sub(r", or leave the row out with --where", "", message)
    is_error = not isinstance(error, Missing)
    return Prompt(in_page_words(message, form), field.name, is_error=is_error, control=control)
