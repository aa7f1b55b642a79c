"""The posterior of the rate."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.fit import count_columns, estimate_columns, figure_column
from coarsefit.views.view import Grid, View, label_columns


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    interval = numbers.level_name(settings).replace("interval", "credible interval")
    columns = [
        *label_columns(table),
        *count_columns(records, "pools", "positives", "trials"),
        *estimate_columns(records, quantities.scaled(table, "median"), interval),
        figure_column(records, "mean"),
    ]
    if settings["below"] is not None:
        limit = numbers.rate_name(settings, numbers.short(settings["below"], 7))
        columns.append(figure_column(records, f"P(rate < {limit})", "probability_below"))
    words = [notes.words_of(record) for record in records]
    title = f"Posterior of the {quantities.quantity(table)}{quantities.by_groups(table)}"
    method = [notes.reading(table), f"The prior is {settings['prior']}."]
    grid = Grid([*columns, *notes.note_column(words)])
    return View(title, [grid], notes.legend(words), method=method)
