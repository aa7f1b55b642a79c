"""The report's page, and its paragraph on methods."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from pathlib import PurePath

import jinja2

from coarsefit.tables.commands import command_line
from coarsefit.tables.results import ResultTable
from coarsefit.version import __version__
from coarsefit.views import notes, numbers
from coarsefit.views.view import Section

_NOTED = {
    "lr-used": "Groups for which no exact interval could be computed have likelihood-ratio limits.",
    "widened": (
        "Where the reports were unusual for the stated test errors, the exact limits were widened "
        "to likelihood-ratio ones."
    ),
}


def page(table: ResultTable, sections: Sequence[Section], today: date) -> str:
    template = files("coarsefit.views").joinpath("report.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        .from_string(template)
        .render(
            name=PurePath(table.origin.name).name,
            sections=sections,
            account=notes.account(table),
            skipped=bool(table.origin.skipped),
            methods=methods(table),
            command=command_line(table),
            version=__version__,
            today=today.isoformat(),
        )
    )


def methods(table: ResultTable) -> str:
    settings = table.settings
    if table.command != "fit":
        return f"The results were computed with coarsefit {__version__}."
    amounts = "adjusted" in table.columns
    hidden = (
        "Poisson, with a mean of the rate times its amount"
        if amounts
        else "binomial: its trials are independent and share one rate"
    )
    sentences = [
        f"The number of successes in each pool was taken to be {hidden}.",
        f"It was seen only through the rule {notes.rule_name(settings)}.",
        f"Rates were estimated by {notes.ESTIMATORS[settings['estimator']]}"
        + (f", separately for each {' and '.join(table.groups.keys)}" if table.groups.keys else "")
        + f", with {notes.INTERVALS[settings['interval']]} limits "
        f"({numbers.level_name(settings)}).",
    ]
    if "cluster" in settings:
        sentences.append(
            f"The rate was allowed to vary between values of {settings['cluster']}, and its mean "
            "over them is given."
        )
    elif settings["interval"] == "lr" and {"at-zero", "at-limit"} & set(table.columns["status"]):
        sentences.append(
            "Where every pool gave the lowest or the highest report, the limit is the rate at "
            "which that outcome has a probability of "
            f"{numbers.short(100 * (1 - settings['level']))}%."
        )
    for note, sentence in _NOTED.items():
        if any(note in each for each in table.columns["notes"]):
            sentences.append(sentence)
    if "threshold" in settings:
        sentences.append(
            f"A rate was taken to be below the threshold if its one-sided "
            f"{notes.INTERVALS[settings['bound']]} upper bound was."
        )
    sentences.append(f"The calculations were made with coarsefit {__version__}.")
    return " ".join(sentences)
