"""A recipe's one section as a filled form, so that its choices can be changed and saved again."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any

from coarsefit.errors import InputError
from coarsefit.jobs.recipes import Recipe
from coarsefit.options import several
from coarsefit.tables.source import source_of
from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.submission import DATA, SentFile, Submission, Upload
from coarsefit.web.analyze.tasks import MEASURES, SHAPES, TASKS


def as_form(recipe: Recipe) -> dict[str, Any] | None:
    """The job, the controls' text and the files' names. None unless they ask just the same."""
    if len(recipe.steps) != 1:
        return None
    (step,) = recipe.steps
    command = step.command.replace("-", "_")
    options = {**step.options, **({"title": recipe.title} if recipe.title else {})}
    uploads = {}
    if step.data is not None:
        source = source_of(step.data, options)
        options |= source.options
        uploads[DATA] = list(source.files)
    if "join" in options and options["join"].borrows:
        options["join"] = list(options["join"].files)
    for name, value in options.items():
        if isinstance(value, Upload) or all(isinstance(each, Upload) for each in several(value)):
            uploads[f"{name}.1"] = _listed(value)
    files = {n: [SentFile(u.name, u.getvalue()) for u in each] for n, each in uploads.items()}
    tasks = [
        name
        for name, task in TASKS.items()
        if command in task.commands and (task.input == "table") == (DATA in files)
    ]
    for task, shape, measure in product(tasks, SHAPES, (*MEASURES, "tray")):
        values = {"question": command, "shape": shape, "measure": measure}
        with suppress(InputError):
            for field in Form(Submission(task, values, files)).fields.values():
                values |= field.holding(options)
            form = Form(Submission(task, values, files))
            is_same = _texts(form.complete_options()) == _texts(options)
            if is_same and _texts({DATA: form.uploads()}) == _texts({DATA: uploads.get(DATA)}):
                names = {name: [file.name for file in each] for name, each in files.items()}
                return {"task": task, "values": values, "files": names}
    return None


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, Upload) else several(value)


def _texts(options: Mapping[str, Any]) -> dict[str, list[str]]:
    return {
        name: [
            str(getattr(each, "upload_name", each)).replace(", ", ",") for each in _listed(value)
        ]
        for name, value in options.items()
    }
