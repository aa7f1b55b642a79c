"""The posterior of the rate."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.fit import count_columns, estimate_columns, figure_column
from coarsefit.views.view import Grid, View, label_columns


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    interval = numbers.level_name(settings).replace("interval", "credible interval")
    columns = [
        *label_columns(table),
        *count_columns(records, "pools", "positives", "trials"),
        *estimate_columns(records, numbers.rate_name(settings, "median"), interval),
        figure_column(records, "mean"),
    ]
    if settings["below"] is not None:
        limit = numbers.rate_name(settings, numbers.short(settings["below"], 7))
        columns.append(figure_column(records, f"P(rate < {limit})", "probability_below"))
    words = [notes.words_of(record) for record in records]
    title = (
        f"Posterior of the rate under the prior {settings['prior']}. Rule: "
        f"{notes.rule_name(settings)}."
    )
    return View(title, [Grid([*columns, *notes.note_column(words)])], notes.legend(words))
