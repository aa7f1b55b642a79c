"""The sentences on methods that end a report."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.quantities import has_amounts
from coarsefit.views.view import View

_NOTED = {
    "lr-used": "Groups for which no exact interval could be computed have likelihood-ratio limits.",
    "widened": (
        "Where the results were unusual for the stated test errors, the exact limits were widened "
        "to likelihood-ratio ones."
    ),
}


def estimation(table: ResultTable) -> list[str]:
    """How a table's rates or vector indices were estimated."""
    settings = table.settings
    if "vector_index" in table.columns:
        return [notes.reading(table), settings["method"]]
    return [
        notes.reading(table),
        f"Estimates are by {notes.ESTIMATORS[settings['estimator']]}, with "
        f"{notes.INTERVALS[settings['interval']]} limits.",
    ]


def methods(table: ResultTable, view: View) -> list[str]:
    """A view's own sentences, and for rates those that a paper would need beside them."""
    sentences = list(view.method)
    if table.command != "fit" or "rate" not in table.columns:
        return sentences
    settings = table.settings
    nouns = table.nouns
    if has_amounts(table):
        sentences.append(
            f"The count in each {nouns.pool} was taken to be Poisson, with a mean of the "
            "concentration times its amount."
        )
    else:
        sentences.append(
            f"The {nouns.trials} in each {nouns.pool} were taken to be independent and to share "
            "one rate, so that the number of positive ones is binomial."
        )
    if "cluster" in settings:
        sentences.append(
            f"The rate was allowed to vary between values of {settings['cluster']}, and its mean "
            "over them is given."
        )
    elif settings["interval"] == "lr" and {"at-zero", "at-limit"} & set(table.columns["status"]):
        sentences.append(
            f"Where every {nouns.pool} gave the lowest or the highest result, the limit is the "
            "rate at which that outcome has a probability of "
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
    return sentences
