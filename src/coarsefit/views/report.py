"""The page of a report: what was included, the answers, and then the checks and methods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from importlib.resources import files
from typing import NamedTuple

import jinja2

from coarsefit.errors import as_flag
from coarsefit.shell import quote
from coarsefit.tables.commands import command_line
from coarsefit.tables.recipe_text import as_key
from coarsefit.tables.results import ResultTable
from coarsefit.version import __version__
from coarsefit.views import notes
from coarsefit.views.methods import methods
from coarsefit.views.view import Section, View


class Chapter(NamedTuple):
    """One answer in the main part. A paragraph alone has no view and no table."""

    heading: str
    text: str
    view: View | None = None
    images: Sequence[str] = ()
    table: ResultTable | None = None


def page(
    title: str, chapters: Sequence[Chapter], appendices: Sequence[Section] = (), recipe: str = ""
) -> str:
    """`recipe` is the name of the file that asked for the chapters, if one did."""
    spelling = as_key if recipe or len(chapters) > 1 else as_flag
    accounts = {}
    sentences = {}
    commands = []
    for number, (heading, _, view, _, table) in enumerate(chapters, 1):
        if view is not None and table is not None:
            name = heading if heading and heading not in accounts else f"Section {number}"
            accounts[name] = notes.account(table, spelling)
            sentences[name] = methods(table, view)
            commands.append(command_line(table))
    if recipe or len(commands) != 1:
        commands = [recipe and f"coarsefit run {quote(recipe)}"]
    included, chapters = said_once(chapters)
    template = files("coarsefit.views").joinpath("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["paragraphs"] = paragraphs
    return environment.from_string(template).render(
        title=title,
        included=included,
        chapters=[_without_method(chapter) for chapter in chapters],
        appendices=appendices,
        spelling=spelling,
        account=shared(accounts),
        skipped=any(each.table is not None and each.table.origin.skipped for each in chapters),
        methods=shared(sentences),
        command=commands[0],
        version=__version__,
        today=date.today().isoformat(),
    )


def _without_method(chapter: Chapter) -> Chapter:
    if chapter.view is None:
        return chapter
    title = "" if chapter.view.title == chapter.heading else chapter.view.title
    return chapter._replace(view=replace(chapter.view, title=title, method=()))


def said_once(chapters: Sequence[Chapter]) -> tuple[list[str], list[Chapter]]:
    """What all chapters include, and the chapters without that or any meaning given before."""
    views = [chapter.view for chapter in chapters if chapter.view and chapter.view.included]
    common = [
        sentence
        for view in views[:1]
        for sentence in view.included
        if all(sentence in other.included for other in views)
    ]
    explained: set[tuple[str, str]] = set()
    shortened = []
    for chapter in chapters:
        if view := chapter.view:
            legend = {
                word: text for word, text in view.legend.items() if (word, text) not in explained
            }
            explained |= legend.items()
            own = [sentence for sentence in view.included if sentence not in common]
            chapter = chapter._replace(view=replace(view, included=own, legend=legend))
        shortened.append(chapter)
    return common, shortened


def shared(lines: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each line once, under the names of the chapters that have it; under "" if all do."""
    owners: dict[str, list[str]] = {}
    for name, each in lines.items():
        for line in dict.fromkeys(each):
            owners.setdefault(line, []).append(name)
    grouped: dict[str, list[str]] = {"": []}
    for line, names in owners.items():
        grouped.setdefault("" if len(names) == len(lines) else "; ".join(names), []).append(line)
    return {names: each for names, each in grouped.items() if each}


def paragraphs(text: str) -> list[str]:
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]
