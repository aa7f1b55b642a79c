"""The latest season against the earlier ones."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.fit import count_columns, estimate_columns
from coarsefit.views.included import joined
from coarsefit.views.methods import estimation
from coarsefit.views.view import Column, Grid, View, label_columns


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    ranges = [
        f"{numbers.figure(r['earlier_min'], 3)} to {numbers.figure(r['earlier_max'], 3)}"
        if r["earlier_seasons"]
        else numbers.NONE
        for r in records
    ]
    # A period that this season has not reached shows that plainly enough.
    words = [[word for word in notes.words_of(r) if word != "no-data"] for r in records]
    columns = [
        *label_columns(table),
        *count_columns(records, "pools", "positives"),
        *estimate_columns(
            records, settings["season"], numbers.level_name(settings), table.estimate
        ),
        Column("earlier mean", [numbers.figure(r["earlier_mean"], 3) for r in records]),
        Column("earlier range", ranges),
        Column("seasons", [numbers.count(r["earlier_seasons"]) for r in records]),
        *notes.note_column(words),
    ]
    method = [
        *estimation(table),
        "The mean and the range are of the estimates of the earlier seasons that have one for "
        "that period, each counted once.",
    ]
    return View(title(table), [Grid(columns)], notes.legend(words), method=method)


def title(table: ResultTable) -> str:
    settings = table.settings
    return f"{quantities.heading(table)} in {settings['season']}, against {earlier(table)}"


def earlier(table: ResultTable) -> str:
    labels = table.settings["earlier"]
    return (
        f"{labels[0]} to {labels[-1]}" if len(labels) > 2 else joined(labels) or "no other season"
    )
