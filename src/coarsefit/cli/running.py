"""Running a job or a recipe, and delivering its result."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from coarsefit import progress
from coarsefit.errors import InputError, worded
from coarsefit.jobs.results import PLOT_SUFFIXES, TABLE_SUFFIXES, Results
from coarsefit.options import Option, declared, several, takes_options
from coarsefit.tables.writing import csv_text, input_files, require_writable, write_files
from coarsefit.views import notes
from coarsefit.views.view import printable

_QUIET_SECONDS = 1.0
_PRINTS = "What to print. The default is a table, or nothing if a file is written."
_output = partial(Option, group="Output")


@takes_options
def deliver(
    job: Callable[..., Any],
    files: list[str],
    options: Mapping[str, Any],
    /,
    *,
    format: Annotated[
        str | None, _output("Format", _PRINTS, choices=("table", "csv", "json"))
    ] = None,
    output: Annotated[
        str | None,
        _output("Save as", "Write a .csv, .json, .parquet or .xlsx file, or an .html report."),
    ] = None,
    plot: Annotated[str | None, _output("Plot", "Draw to a .png, .svg or .pdf file.")] = None,
    save_recipe: Annotated[
        str | None,
        _output("Save the recipe", "Write what was asked to a .toml file, for coarsefit run."),
    ] = None,
) -> None:
    """Nothing is written or printed until everything has been worked out."""
    inputs = input_files(files, options, declared(job))
    paths = [
        *_destinations(output, TABLE_SUFFIXES, inputs, "output"),
        *_destinations(plot, PLOT_SUFFIXES, inputs, "plot"),
        *_destinations(save_recipe, (".toml",), inputs, "save-recipe"),
    ]
    shape = format or (None if output else "table")
    with _progress_shown():
        results: Results[Any] = job(*([files] if files else []), **options).as_table()
        contents = {path: results.content_for(path) for path in paths}
        text = _text(results, shape)
    legend = {} if shape == "table" else notes.table_legend(results.table)
    meanings = [f"{word}: {worded(meaning)}" for word, meaning in legend.items()]
    _hand_over(contents, text, [*notes.account(results.table), *meanings], shape)


@takes_options
def run_recipe(
    files: Sequence[str],
    /,
    *,
    format: Annotated[str | None, _output("Format", _PRINTS, choices=("table", "json"))] = None,
    output: Annotated[
        Sequence[str] | None,
        _output("Save as", "Write an .html, .xlsx or .json file.", repeats=True),
    ] = None,
) -> None:
    """Make one document from the commands in a recipe."""
    from coarsefit.jobs import recipes
    from coarsefit.jobs.recipes.document import SUFFIXES
    from coarsefit.tables.recipe_text import as_key

    if len(files) != 1:
        raise InputError("Give one recipe, as in: coarsefit run bulletin.toml", option="file")
    recipe = recipes.load_recipe(files[0])
    paths = _destinations(output, SUFFIXES, recipe.files(), "output")
    shape = format or (None if output else "table")
    with _progress_shown():
        document = recipes.run_recipe(recipe)
        contents = {path: document.to_bytes(path.suffix.lower()) for path in paths}
        text = document.to_json() if shape == "json" else ""
        text = document.text(as_key) + "\n" if shape == "table" else text
    _hand_over(contents, text, document.account(), shape)


def _destinations(
    names: object, suffixes: Sequence[str], inputs: Sequence[object], option: str
) -> list[Path]:
    paths = [Path(os.path.expanduser(name)) for name in several(names)]
    for path in paths:
        require_writable(path, suffixes, inputs, option)
    return paths


def _text(results: Results[Any], shape: str | None) -> str:
    if shape == "table":
        return results.shown().text() + "\n"
    return results.to_json() if shape == "json" else csv_text(results.table) if shape else ""


def _hand_over(
    contents: Mapping[Path, bytes], text: str, remarks: Sequence[str], shape: str | None
) -> None:
    write_files(contents)
    sys.stdout.write(text)
    sys.stdout.flush()
    told = [*remarks, *(f"Wrote {path}" for path in contents)]
    for line in ["", *told] if told and shape == "table" else told:
        print(printable(line), file=sys.stderr)


@contextmanager
def _progress_shown() -> Iterator[None]:
    """On a terminal, a bar appears once the work has taken a moment."""
    if not sys.stderr.isatty():
        yield
        return
    state: list[Any] = ["Working", 0, 1]
    finished = threading.Event()

    def show() -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task("", total=None)
            while not finished.wait(0.1):
                doing, done, steps = state
                bar.tasks[0].total = steps if steps > 1 and done < steps else None
                bar.update(task, description=printable(doing), completed=done)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    token = progress.listener.set(lambda *now: state.__setitem__(slice(None), now))
    try:
        yield
    finally:
        progress.listener.reset(token)
        finished.set()
        thread.join()
