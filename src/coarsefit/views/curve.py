"""The likelihood over the rate."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.fit import figure_column
from coarsefit.views.view import Column, Grid, View, label_columns

_LONGEST_FRACTION = 70


def view(table: ResultTable) -> View:
    settings, records = table.settings, table.records()
    columns = [
        *label_columns(table),
        Column(numbers.rate_name(settings), [numbers.short(r["rate"], 7) for r in records]),
        Column("likelihood", [numbers.from_log(r["loglik"]) for r in records]),
        Column("log-likelihood", [numbers.figure(r["loglik"], 4, 8) for r in records]),
    ]
    if settings["histogram"]:
        columns.append(
            Column("of the sequence", [numbers.figure(r["sequence_loglik"], 4, 8) for r in records])
        )
    columns.append(figure_column(records, "share of maximum", "relative"))
    if any(r["exact"] for r in records):
        exact = [r["exact"] or "" for r in records]
        long = "(too long to show; see --format json)"
        columns.append(
            Column(
                "exact likelihood",
                [e if len(e) <= _LONGEST_FRACTION else long for e in exact],
                False,
            )
        )
    subject = "histogram" if settings["histogram"] else "ordered sequence"
    title = f"Likelihood of the {subject} of results{quantities.by_groups(table)}"
    return View(title, [Grid(columns)], method=[notes.reading(table)])
