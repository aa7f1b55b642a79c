"""The page of a report: what was included, the answers, and then the checks and methods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from importlib.resources import files
from typing import NamedTuple

import jinja2

from coarsefit.errors import Spelling, as_flag
from coarsefit.shell import quote
from coarsefit.tables.commands import command_line
from coarsefit.tables.recipe_text import as_key
from coarsefit.tables.results import ResultTable
from coarsefit.version import __version__
from coarsefit.views import notes
from coarsefit.views.included import names_files
from coarsefit.views.methods import methods
from coarsefit.views.view import Grid, Section, View

_ROWS_IN_PLACE = 40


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
            accounts[name] = notes.account(table, _for_a_reader(spelling))
            sentences[name] = methods(table, view)
            commands.append(command_line(table))
    if recipe or len(commands) != 1:
        commands = [recipe and f"coarsefit run {quote(recipe)}"]
    included, chapters = said_once(chapters)
    long_tables = None
    if len(chapters) == 1 and not recipe:
        chapters[0], long_tables = _with_long_tables_apart(chapters[0])
    template = files("coarsefit.views").joinpath("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["paragraphs"] = paragraphs
    return environment.from_string(template).render(
        title=title,
        included=included,
        chapters=[_without_method(chapter) for chapter in chapters],
        appendices=appendices,
        long_tables=long_tables,
        spelling=spelling,
        account=shared(accounts),
        has_rows=any(each.table is not None and each.table.origin.name for each in chapters),
        skipped=any(each.table is not None and each.table.origin.skipped for each in chapters),
        methods=shared(sentences),
        command=commands[0],
        version=__version__,
        today=date.today().isoformat(),
    )


def _with_long_tables_apart(chapter: Chapter) -> tuple[Chapter, View | None]:
    """Where a plot gives the picture, pages of figures can wait until after the checks."""
    view = chapter.view
    if view is None or not chapter.images:
        return chapter, None
    grids = [block for block in view.blocks if isinstance(block, Grid)]
    if not grids or len(grids[0].columns[0].cells) <= _ROWS_IN_PLACE:
        return chapter, None
    sentences = [block for block in view.blocks if isinstance(block, str)]
    blocks = [*sentences, "The full table is at the end of this report."]
    brief = replace(view, blocks=blocks, legend=notes.warnings_in(view.legend))
    return chapter._replace(view=brief), View("", grids, view.legend)


def _for_a_reader(spelling: Spelling) -> Spelling:
    """One who is sent a report knows of filters, and not of the option that sets them."""

    def spell(option: str, value: str | None) -> str:
        return "the filter" if (option, value) == ("where", None) else spelling(option, value)

    return spell


def _without_method(chapter: Chapter) -> Chapter:
    if chapter.view is None:
        return chapter
    title = "" if chapter.view.title == chapter.heading else chapter.view.title
    # Under a heading, the title runs on into what was included.
    title += "." if title and title[-1] not in ".?!" else ""
    return chapter._replace(view=replace(chapter.view, title=title, method=()))


def said_once(chapters: Sequence[Chapter]) -> tuple[list[str], list[Chapter]]:
    """What a document includes, and its chapters without what has been said before.

    A filter is left with its chapter unless every chapter has it.
    """
    views = [chapter.view for chapter in chapters if chapter.view and chapter.view.included]
    common = [
        sentence
        for view in views[:1]
        for sentence in view.included
        if names_files(sentence) or all(sentence in other.included for other in views)
    ]
    explained: set[tuple[str, str]] = set()
    answers: list[str] = []
    shortened = []
    for chapter in chapters:
        if view := chapter.view:
            legend = dict(each for each in view.legend.items() if each not in explained)
            explained |= legend.items()
            own = [sentence for sentence in view.included if sentence not in common]
            rests = [view.answer.removeprefix(each).strip() for each in answers]
            answers.append(view.answer)
            answer = min(filter(None, rests), key=len, default=view.answer)
            view = replace(view, included=own, legend=legend, answer=answer)
        shortened.append(chapter._replace(view=view))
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
