"""Any view in the user's own words, with what was included and the answer."""

from dataclasses import replace
from typing import Any

from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.results import ResultTable
from coarsefit.tables.workbook import part_names
from coarsefit.views import included, notes, numbers
from coarsefit.views.across import widened
from coarsefit.views.answers import answer
from coarsefit.views.view import Column, Grid, View

_MARKS = {True: "reached", False: "", None: ""}


def finished(view: View, table: ResultTable) -> View:
    view = replace(view, legend=notes.explained(view.legend, table))
    if "across" in table.settings:
        view = widened(view, table)
    elif "action_level" in table.settings:
        view = _with_action_level(view, table)
    blocks = [_named(each, table) if isinstance(each, Grid) else each for each in view.blocks]
    title = str(table.asked.get("title") or view.title)
    return replace(view, title=title, blocks=blocks, **opening(view, table))


def opening(view: View, table: ResultTable) -> dict[str, Any]:
    """What a view says before its tables."""
    estimates = table.command in ("fit", "vector-index")
    return {
        "included": included.sentences(table),
        "answer": f"{view.answer} {answer(table)}".strip() if estimates else view.answer,
    }


def _named(grid: Grid, table: ResultTable) -> Grid:
    """Headings in a reader's words. A latest week is named above the table, not on every line."""
    nouns = table.nouns
    counts = {"pools": nouns.pools, "trials": nouns.trials, "pools needed": f"{nouns.pools} needed"}
    keys = table.groups.keys
    parts = part_names(keys, keys)
    latest = {fold(name) for name in several(table.options.get("latest"))}
    return grid._replace(
        columns=[
            each._replace(name=(counts if each.numeric else parts).get(each.name, each.name))
            for each in grid.columns
            if each.numeric or fold(each.name) not in latest or len(set(each.cells)) > 1
        ]
    )


def _with_action_level(view: View, table: ResultTable) -> View:
    """The first block of a view of estimates has a row for each, and any notes come last."""
    grid, *rest = view.blocks
    assert isinstance(grid, Grid)
    marks = [_MARKS[reaches] for reaches in table.columns["reaches_action_level"]]
    name = f"action level {numbers.short(table.settings['action_level'], 10)}"
    columns = list(grid.columns)
    columns.insert(len(columns) - (columns[-1].name == "notes"), Column(name, marks, False))
    return replace(view, blocks=[grid._replace(columns=columns), *rest])
