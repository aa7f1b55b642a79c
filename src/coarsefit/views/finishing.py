"""Any view in the user's own words, with what was included."""

from dataclasses import replace

from coarsefit.tables.nouns import Nouns
from coarsefit.tables.results import ResultTable
from coarsefit.views import included, notes
from coarsefit.views.view import Grid, View


def finished(view: View, table: ResultTable) -> View:
    return replace(
        view,
        title=str(table.asked.get("title") or view.title),
        included=included.sentences(table),
        blocks=[_named(b, table.nouns) if isinstance(b, Grid) else b for b in view.blocks],
        legend=notes.explained(view.legend, table),
    )


def _named(grid: Grid, nouns: Nouns) -> Grid:
    names = {"pools": nouns.pools, "trials": nouns.trials, "pools needed": f"{nouns.pools} needed"}
    return grid._replace(
        columns=[
            column._replace(name=names.get(column.name, column.name)) if column.numeric else column
            for column in grid.columns
        ]
    )
