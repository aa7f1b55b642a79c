"""Doing a confirmed job: its results as the page shows them, or as a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from coarsefit.errors import InputError, Spelling, require_choice
from coarsefit.jobs.recipes import Document, recipe_text, run_recipe
from coarsefit.jobs.results import Results
from coarsefit.tables.commands import command_line
from coarsefit.tables.recipe_text import as_key
from coarsefit.views import notes, report
from coarsefit.views.view import View
from coarsefit.web.analyze import prompts, recipes
from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.review import offers_of
from coarsefit.web.analyze.submission import Submission, Upload

Reply = dict[str, Any] | bytes

_DOWNLOADS = {
    "csv": "Download CSV",
    "xlsx": "Download Excel",
    "html": "Download the report",
    "toml": "Save as a recipe",
}
_BULLETIN_DOWNLOADS = {"html": "Download the bulletin", "xlsx": "Download Excel"}
PARTS = ("results", "report", *_DOWNLOADS)
_ROWS_ON_THE_PAGE = 5_000


def run(part: str, sent: Submission) -> Reply:
    """The results come first, and the slower parts of the report are asked for after them."""
    form = None if sent.task == "recipe" else Form(sent)
    try:
        return _job(part, form) if form else _recipe(part, sent)
    except InputError as error:
        if not form:
            return {"prompt": recipes.refusal(error)}
        return {"prompt": prompts.refusal(error, form, offers_of(sent))}


def _job(part: str, form: Form) -> Reply:
    options = form.complete_options()
    if part == "toml":
        named = {name: _named(value) for name, value in options.items()}
        return recipe_text(form.command, _named(form.uploads()), named).encode()
    data = [form.uploads()] if form.task.input == "table" else []
    results: Results[Any] = form.job(*data, **options).as_table()
    if part in _DOWNLOADS:
        return results.to_bytes(f".{part}")
    if part == "report":
        sections = results.sections()
        return {"sections": [_drawn(h, view, plots, form.spelling) for h, view, plots in sections]}
    view = _first_rows(results)
    view = replace(view, blocks=[*view.blocks, *notes.account(results.table, form.spelling)])
    return {
        "sections": [_drawn("", view, results.images(), form.spelling)],
        "has_report": type(results).sections is not Results.sections,
        "command": command_line(results.table),
        "downloads": _DOWNLOADS,
    }


def _named(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_named, value))
    return value.upload_name if isinstance(value, Upload) else value


def _first_rows(results: Results[Any]) -> View:
    view = results.shown()
    if len(results) <= _ROWS_ON_THE_PAGE:
        return view
    cut = f"These are the first {_ROWS_ON_THE_PAGE:,} of {len(results):,}. A download has them all."
    return replace(view, blocks=[cut, *results[:_ROWS_ON_THE_PAGE].shown().blocks])


def _recipe(part: str, sent: Submission) -> Reply:
    require_choice("part", part, ("results", *_BULLETIN_DOWNLOADS))
    document: Document = run_recipe(recipes.Opened(sent).read(sent))
    if part in _BULLETIN_DOWNLOADS:
        return document.to_bytes(f".{part}")
    included, chapters = report.said_once([each.chapter(True) for each in document.sections])
    sections = [_drawn(document.title, View("", [], included=included), [], as_key)]
    for heading, text, view, images, *_ in chapters:
        view = view or View("", [])
        blocks = [*report.paragraphs(text), *view.blocks]
        view = replace(view, title="" if view.title == heading else view.title, blocks=blocks)
        sections.append(_drawn(heading, view, images, as_key))
    sections.append(_drawn("", View("", document.account()), [], as_key))
    return {"sections": sections, "downloads": _BULLETIN_DOWNLOADS}


def _drawn(heading: str, view: View, images: Sequence[str], spelling: Spelling) -> dict[str, Any]:
    return {"heading": heading, "html": view.html(spelling), "images": images}
