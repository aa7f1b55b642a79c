"""A fitted regression."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.fit import count_columns, estimate_columns, figure_column
from coarsefit.views.levels import levels_grid
from coarsefit.views.view import Column, Grid, View, label_columns

_ERRORS = {
    "expected": "the expected information",
    "observed": "the observed information",
    "cluster-robust": "a cluster-robust sandwich",
}


def view(table: ResultTable) -> View:
    settings, records = table.settings, table.records()
    interval = numbers.level_name(settings)
    words = [notes.words_of(record) for record in records]
    terms = [
        *label_columns(table),
        Column("term", [record["term"] for record in records], False),
        *estimate_columns(records, "estimate", interval, "estimate"),
        figure_column(records, "se"),
        Column("p-value", [numbers.p_value(record["p_value"]) for record in records]),
    ]
    if any(record["ratio"] is not None for record in records):
        ratios = [r | {"low": r["ratio_low"], "high": r["ratio_high"]} for r in records]
        terms += estimate_columns(ratios, settings["ratio"], interval, "ratio")
    blocks: list[Grid | str] = [
        Grid([*terms, *notes.note_column(words)]),
        f"Standard errors use {_ERRORS[settings['information']]}; the limits are "
        f"{'from the profile likelihood' if settings['interval'] == 'profile' else 'Wald limits'}."
        + (
            " The coefficients describe a typical cluster, not the population's mean."
            if "random" in settings
            else ""
        ),
        _models(table.parts["models"]()),
    ]
    if "levels" in table.parts:
        levels = table.parts["levels"]()
        blocks.append(levels_grid(label_columns(levels), levels.records(), settings))
    if len(tests := table.parts["tests"]()):
        blocks.append(_tests(tests))
    if "predictions" in table.parts:
        predicted = predictions_view(table.parts["predictions"](), "Predictions")
        blocks += predicted.blocks
        words.append(list(predicted.legend))
    title = (
        f"Regression of the {settings['link']} of the rate on {settings['formula']}. Rule: "
        f"{notes.rule_name(settings)}."
    )
    return View(title, blocks, notes.legend(words))


def predictions_view(table: ResultTable, heading: str = "") -> View:
    records = table.records()
    interval = numbers.level_name(table.settings)
    kinds = (
        {"typical_": "typical cluster", "mean_": "population mean"}
        if "mean_rate" in table.columns
        else {"": "rate"}
    )
    columns = label_columns(table)
    for prefix, name in kinds.items():
        columns += estimate_columns(
            records, numbers.rate_name(table.settings, name), interval, prefix=prefix
        )
    words = [notes.words_of(record) for record in records]
    return View(
        "Predicted rates.",
        [Grid([*columns, *notes.note_column(words)], heading)],
        notes.legend(words),
    )


def _models(table: ResultTable) -> Grid:
    records = table.records()
    fits = [
        Column(name, [numbers.figure(r[key], 4, 3) for r in records])
        for name, key in (("log-likelihood", "loglik"), ("AIC", "aic"))
    ]
    return Grid(
        [*label_columns(table), *count_columns(records, "pools", "clusters", "parameters"), *fits]
    )


def _tests(table: ResultTable) -> Grid:
    records = table.records()
    return Grid(
        [
            *label_columns(table),
            Column("term", [record["term"] for record in records], False),
            figure_column(records, "statistic"),
            *count_columns(records, "df"),
            Column("p-value", [numbers.p_value(record["p_value"]) for record in records]),
        ],
        f"Tests of dropping each term ({records[0]['method']})",
    )
