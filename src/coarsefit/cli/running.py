"""Running a job, and delivering its result."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from coarsefit import progress
from coarsefit.errors import worded
from coarsefit.jobs.results import PLOT_SUFFIXES, TABLE_SUFFIXES, Results
from coarsefit.options import Option, declared, takes_options
from coarsefit.tables.writing import csv_text, input_files, require_writable, write_files
from coarsefit.views import notes
from coarsefit.views.view import printable

_QUIET_SECONDS = 1.0
_output = partial(Option, group="Output")


@takes_options
def deliver(
    job: Callable[..., Any],
    files: list[str],
    options: Mapping[str, Any],
    /,
    *,
    format: Annotated[
        str | None,
        _output(
            "Format",
            "What to print. The default is a table, or nothing if a file is written.",
            choices=("table", "csv", "json"),
        ),
    ] = None,
    output: Annotated[
        str | None,
        _output("Save as", "Write a .csv, .json, .parquet or .xlsx file, or an .html report."),
    ] = None,
    plot: Annotated[str | None, _output("Plot", "Draw to a .png, .svg or .pdf file.")] = None,
) -> None:
    """Nothing is written or printed until everything has been worked out."""
    inputs = input_files(files, options, declared(job))
    paths = []
    for name, suffixes, option in (
        (output, TABLE_SUFFIXES, "output"),
        (plot, PLOT_SUFFIXES, "plot"),
    ):
        if name is not None:
            paths.append(Path(name))
            require_writable(paths[-1], suffixes, inputs, option)
    with _progress_shown():
        results: Results[Any] = job(*([files] if files else []), **options).as_table()
        contents = {path: results.to_bytes(path.suffix.lower()) for path in paths}
        shape = format or (None if output else "table")
        text = _text(results, shape)
    write_files(contents)
    sys.stdout.write(text)
    sys.stdout.flush()
    legend = {} if shape == "table" else notes.table_legend(results.table)
    told = [
        *notes.account(results.table),
        *(f"{word}: {worded(meaning)}" for word, meaning in legend.items()),
    ]
    told += [f"Wrote {path}" for path in paths]
    for line in ["", *told] if told and shape == "table" else told:
        print(printable(line), file=sys.stderr)


def _text(results: Results[Any], shape: str | None) -> str:
    if shape == "table":
        return results.view().text() + "\n"
    return results.to_json() if shape == "json" else csv_text(results.table) if shape else ""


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
