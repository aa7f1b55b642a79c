"""A recipe on the page. Its paths are only matched against the uploads, and never opened."""

import functools
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PureWindowsPath
from typing import Any

from coarsefit import limits
from coarsefit.errors import InputError, listed, quoted, worded
from coarsefit.jobs.recipes import Recipe, Step, read_recipe
from coarsefit.jobs.recipes.reading import blaming, find_job
from coarsefit.model.rules import Alarm
from coarsefit.options import Option, declared
from coarsefit.tables.pool_options import PoolOptions
from coarsefit.tables.recipe_text import as_key
from coarsefit.tables.rule_files import is_rule_file, load_rule, named_rule
from coarsefit.tables.scans.once import reading_once
from coarsefit.tables.source import source_of
from coarsefit.web.analyze.fields.base import Control, Entry, Field, Missing, Offers
from coarsefit.web.analyze.preview import preview
from coarsefit.web.analyze.prompts import Answer, Prompt
from coarsefit.web.analyze.reopening import as_form
from coarsefit.web.analyze.submission import DATA, SentFile, Submission
from coarsefit.web.analyze.tables import look_at
from coarsefit.web.analyze.tasks import MEASURES
from coarsefit.web.analyze.trapping import understand_trapping
from coarsefit.web.analyze.understanding import understand

_HAS_SECTIONS = re.compile(rb"\bsections\b")
_WITH_SHEET = re.compile(r"(.*?\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE | re.DOTALL)


class _Files(Field):
    """The uploads that stand for one of the recipe's paths."""

    def controls(self, entry: Entry, offers: Offers) -> list[Control]:
        names = [(name, name) for name in offers.columns]
        return [Control("file", [("", "add…" if self.entries() else "choose…"), *names])]


class Opened:
    """An uploaded recipe, and the other uploads."""

    def __init__(self, sent: Submission) -> None:
        tomls = [file for file in sent.data if file.is_toml]
        recipes = [file for file in tomls if _HAS_SECTIONS.search(file.content)] or tomls
        if not recipes:
            raise Missing("Add the recipe, which is a file whose name ends in .toml.", option=DATA)
        if len(recipes) > 1:
            names = listed(file.name for file in recipes)
            raise InputError(f"{names} could each be the recipe. Remove all but one.", option=DATA)
        self.file = recipes[0]
        self.others = {file.name: file for file in sent.data if file is not self.file}
        self.paths = _paths_in(self._text())

    def _text(self) -> str:
        name = quoted(self.file.name)
        if len(self.file.content) > limits.RECIPE_BYTES:
            raise InputError(f"{name} is past a recipe's limit of {limits.RECIPE_BYTES:,} bytes.")
        try:
            return self.file.content.decode("utf-8-sig")
        except UnicodeError:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None

    def fields(self, sent: Submission) -> dict[str, Field]:
        return {
            path: _Files(_field_name(path), Option(f"Read as {path}", "", repeats=True), sent)
            for path in self.paths
        }

    def matches(self) -> dict[str, str]:
        """Files are matched by name. A lone path with no match gets the files that are left."""
        folders = {path: PureWindowsPath(path).parent for path in self.paths}
        named = {PureWindowsPath(path).name.casefold() for path in self.paths}
        found = {
            path: [name for name in self.others if _fits(name, path, named)] for path in self.paths
        }
        sure = {
            path: names
            for path, names in found.items()
            # An upload has lost its folder, so that cannot tell pools/*.csv from catches/*.csv.
            if not any(set(names) & set(found[p]) for p in found if folders[p] != folders[path])
        }
        unmatched = [path for path in self.paths if not found[path]]
        used = {name for names in found.values() for name in names}
        if len(unmatched) == 1:
            sure[unmatched[0]] = [
                name
                for name, file in self.others.items()
                if name not in used and file.is_toml == is_rule_file(unmatched[0])
            ]
        return {
            f"{_field_name(path)}.{place}": name
            for path, names in sure.items()
            for place, name in enumerate(names)
        }

    def chosen(self, sent: Submission) -> dict[str, list[SentFile]]:
        """The files for each path, as the user has confirmed them."""
        files = {}
        for path, field in self.fields(sent).items():
            names = dict.fromkeys(entry.first for entry in field.entries())
            if not names or not names.keys() <= self.others.keys():
                raise Missing(
                    f"The recipe reads {quoted(path, 200)}. Add the file that takes its place, or "
                    "choose it among those that you have added.",
                    option=field.name,
                )
            files[path] = [self.others[name] for name in names]
        return files

    def read(self, sent: Submission) -> Recipe:
        chosen = self.chosen(sent)

        @functools.cache  # The same open file is then read once, however many sections use it.
        def resolve(written: str) -> list[Any]:
            path, sheet = _parted(written)
            uploads = [file.open(sheet) for file in chosen[path]]
            return [*map(load_rule, uploads)] if is_rule_file(path) else [*uploads]

        recipe = read_recipe(self._text(), resolve)
        for step in filter(lambda step: step.command, recipe.steps):
            _require_no_rule_path(step)
        return Recipe(recipe.title, recipe.steps, name=self.file.name)


def _paths_in(text: str) -> list[str]:
    paths: dict[str, None] = {}

    def note(written: str) -> list[Any]:
        paths[_parted(written)[0]] = None
        return [Alarm() if is_rule_file(written) else SentFile(written, b"").open()]

    read_recipe(text, note)
    return list(paths)


def _parted(written: str) -> tuple[str, str]:
    """A path, and any sheet that it names."""
    parts = _WITH_SHEET.fullmatch(written)
    return (parts[1], parts[2]) if parts else (written, "")


def _fits(name: str, path: str, named: Collection[str]) -> bool:
    """A file that the recipe has `named` outright fits no pattern in a folder."""
    pattern = PureWindowsPath(path).name.casefold()  # It splits at either kind of slash.
    name = name.casefold()
    is_elsewhere = name in named and len(PureWindowsPath(path).parts) > 1
    return name == pattern or (fnmatchcase(name, pattern) and not is_elsewhere)


def _field_name(path: str) -> str:
    return f"path_{zlib.crc32(path.encode())}"


def _require_no_rule_path(step: Step) -> None:
    """A job would open a rule that reached it as a file's name."""
    options = declared(find_job(step.command))
    with blaming(step.place):
        for name, value in step.options.items():
            if options[name].takes == "rule" and isinstance(value, str):
                named_rule(value)


def _reopen(form: Mapping[str, Any]) -> Answer:
    return Answer("Change its choices in the form", opens=form)


def refusal(
    error: InputError, fields: Sequence[str] = (), reopened: Mapping[str, Any] | None = None
) -> Prompt:
    field = error.option if error.option in fields else ""
    answers = [Answer("Choose the file", {}, field)] if field else []
    if reopened:
        answers.append(_reopen(reopened))
    text = worded(error.message, as_key)
    return Prompt(text, field or "", answers, is_error=not isinstance(error, Missing))


def review(sent: Submission) -> dict[str, Any]:
    reply: dict[str, Any] = {"fields": [], "suggested": {}}
    try:
        _review(sent, reply)
    except InputError as error:
        names = [field["name"] for field in reply["fields"]]
        reply["prompt"] = refusal(error, names, reply.get("form"))
    return reply


def _review(sent: Submission, reply: dict[str, Any]) -> None:
    opened = Opened(sent)
    reply["suggested"] = opened.matches()
    sent = sent.filled(reply["suggested"])
    offers = Offers(list(opened.others))
    reply["fields"] = [field.drawn(offers, "", as_key) for field in opened.fields(sent).values()]
    recipe = opened.read(sent)
    reply["form"] = as_form(recipe)
    steps = [step for step in recipe.steps if step.data is not None]
    remarks = [
        f"{listed(file.name for file in files)} will be read as {quoted(path, 200)}."
        for path, files in opened.chosen(sent).items()
        if [file.name for file in files] != [path]
    ]
    used = {file.name for files in opened.chosen(sent).values() for file in files}
    remarks += [f"The recipe does not read {quoted(n)}." for n in opened.others if n not in used]
    sentences: dict[str, str] = {}  # Each, with the first section that it is true of.
    with reading_once():
        for step in steps:
            reply["preview"] = reply.get("preview") or _preview(step)
            with blaming(step.place, step.homes):
                ungrouped = {name: step.options[name] for name in step.options.keys() - {"by"}}
                sentence, account = understand(step.data, ungrouped)
                if step.command == "vector-index":
                    trapping, account = understand_trapping(step.data, step.options)
                    remarks.append(f"{step.place}: {trapping}")
            sentences.setdefault(sentence, step.place)
            remarks += [worded(line, as_key) for line in account]
    titles = [step.title or step.command for step in recipe.steps if step.command]
    title = quoted(recipe.title or recipe.name, 200)
    first, *others = sentences or [f"{title} reads no data."]
    reply["understood"] = f"{sentences[first]}: {first}" if others else first
    remarks[:0] = [f"{sentences[sentence]}: {sentence}" for sentence in others]
    reopen = [_reopen(reply["form"])] if reply["form"] else []
    sections = Prompt(f"The sections of {title}: {listed(titles, 30)}.", answers=reopen)
    reply["remarks"] = [*map(Prompt, dict.fromkeys(remarks)), sections]


def _preview(step: Step) -> dict[str, Any] | None:
    source = source_of(step.data, step.options)
    first = source.files[0]
    roles: Mapping[str, str] = {
        step.options[name]: option.label
        for name, option in declared(PoolOptions).items()
        if option.takes in ("column", "value") and isinstance(step.options.get(name), str)
    }
    options = source.options | ({"sheet": first.upload_sheet} if first.upload_sheet else {})
    usual = {} if step.options.keys() & {"report", "positives"} else {"result": "Result"}
    usual |= {} if step.options.keys() & {*MEASURES, "pool_id"} else {"size": "Pool size"}
    with suppress(InputError):  # The reading that follows says what is wrong.
        look = look_at(SentFile(first.name, first.getvalue()), options, list(roles))
        return preview(look, {**usual, **roles}, None, len(source.files))
    return None
