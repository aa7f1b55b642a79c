"""The vector index."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.fit import count_columns, estimate_columns
from coarsefit.views.view import Column, Grid, View, label_columns


def view(table: ResultTable) -> View:
    settings, records = table.settings, table.records()
    words = [notes.words_of(record) for record in records]
    columns = [
        *label_columns(table),
        *(
            Column(name, [numbers.short(r[name], 7) for r in records])
            for name in ("nights", "caught")
        ),
        *count_columns(records, "pools", "positives"),
        *estimate_columns(
            records,
            numbers.rate_name(settings, "vector index"),
            numbers.level_name(settings),
            "vector_index",
        ),
    ]
    summed = (
        "" if settings["species"] in table.groups.keys else f", summed over {settings['species']}"
    )
    title = f"Vector index: infected per trap-night{summed}. Rule: {notes.rule_name(settings)}."
    return View(
        title,
        [Grid([*columns, *notes.note_column(words)]), settings["method"]],
        notes.legend(words),
    )
