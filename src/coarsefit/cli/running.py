"""Running a job, and delivering its result."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from coarsefit import progress
from coarsefit.cli.options import Output, RuleWords
from coarsefit.jobs.results import PLOT_SUFFIXES, TABLE_SUFFIXES, Results
from coarsefit.tables.writing import csv_text, require_writable, write_files
from coarsefit.views import notes
from coarsefit.views.view import printable

_QUIET_SECONDS = 1.0


def deliver(
    job: Callable[..., Any],
    files: list[str | None],
    data: RuleWords | None,
    out: Output | None,
    **options: Any,
) -> None:
    """Nothing is written or printed until everything has been worked out."""
    out, options = out or Output(), {**(data.options() if data else {}), **options}
    inputs = [*files, *(options.get(name) for name in ("rule", "to", "predict", "catches"))]
    inputs += [0] * ("-" in inputs)
    paths = [path for path in (out.output, out.plot) if path]
    for path, suffixes, option in (
        (out.output, TABLE_SUFFIXES, "output"),
        (out.plot, PLOT_SUFFIXES, "plot"),
    ):
        if path:
            require_writable(path, suffixes, inputs, option)
    with _progress_shown():
        results: Results[Any] = job(*files, **options, per=out.per).as_table()
        contents = {path: results.to_bytes(path.suffix.lower()) for path in paths}
        shape = out.format or (None if out.output else "table")
        text = _text(results, shape)
    write_files(contents)
    sys.stdout.write(text)
    sys.stdout.flush()
    legend = {} if shape == "table" else notes.table_legend(results.table)
    told = [
        *notes.account(results.table),
        *(f"{word}: {meaning}" for word, meaning in legend.items()),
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
