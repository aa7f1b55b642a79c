"""A fitted regression."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.fit import count_columns, estimate_columns, figure_column
from coarsefit.views.included import joined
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
        terms += estimate_columns(ratios, settings["ratio"], f"{interval} of ratio", "ratio")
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
    covariates = settings["formula"].rpartition("~")[2].strip()
    title = f"How the {quantities.quantity(table)} varies with {covariates}"
    title += quantities.by_groups(table)
    model = f"This is a regression of the {settings['link']} of the rate on {settings['formula']}."
    method = [notes.reading(table), model]
    return View(title, blocks, notes.legend(words), _answer(tests, settings["level"]), method)


def _answer(tests: ResultTable, level: float) -> str:
    """Which terms the model needs. Of several models, the tables must speak for themselves."""
    records = [record for record in tests.records() if record["p_value"] is not None]
    if tests.groups.keys or not records:
        return ""
    named: dict[bool, list[str]] = {True: [], False: []}
    for record in records:
        p_value = record["p_value"]
        named[p_value < 1 - level].append(f"{record['term']} (p-value {numbers.p_value(p_value)})")
    sentences = {
        True: "There is evidence that the rate varies with {}.",
        False: "The data do not show that it varies with {}."
        if named[True]
        else "The data do not show that the rate varies with {}.",
    }
    return " ".join(
        sentences[found].format(joined(terms, "and" if found else "or"))
        for found, terms in named.items()
        if terms
    )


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
