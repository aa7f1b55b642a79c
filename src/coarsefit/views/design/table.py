"""The answer to a design question, over a table of its plans."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.design.phrases import typed_percent
from coarsefit.views.view import Column, Grid, View


def _figure(value: float | None) -> str:
    return numbers.figure(value, 3)


# The columns that a person reads, in order, wherever a question has them.
_SHOWN: Mapping[str, tuple[str, Callable[[float | None], str]]] = {
    "clusters": ("clusters", numbers.count),
    "cluster_pools": ("pools in each", numbers.count),
    "rate": ("at rate", numbers.short),
    "accept_at_most": ("accept at most", numbers.count),
    "reject_at_least": ("shown by at least", numbers.count),
    "power": ("power", numbers.percent),
    "risk_at_threshold": ("risk at threshold", numbers.percent),
    "first_pools": ("first reached at", numbers.count),
    "large_sample_pools": ("large-sample pools", numbers.count),
    "probability": ("true detection", numbers.percent),
    "false_alarm": ("false alarm", numbers.percent),
    "pools_needed": ("pools for {target}", numbers.count),
    "bias": ("bias", _figure),
    "rmse": ("RMSE", _figure),
    "relative_error": ("RMSE / rate", numbers.percent),
    "width": ("width", _figure),
    "coverage": ("coverage", numbers.percent),
    "all_positive": ("all positive", numbers.percent),
    "pools_versus": ("pools needed, against {versus}", lambda value: f"x {_figure(value)}"),
    "design_effect": ("design effect", _figure),
    "cost": ("cost", numbers.short),
    "cost_variance": ("cost x variance", numbers.figure),
}
_TITLES = {
    "design evaluate": "How a plan would perform",
    "design size": "The best size of pool",
    "design precision": "The pools needed for a precision",
    "design power": "The power to judge a rate against a threshold",
    "design detect": "The chance of detecting anything",
}
# These fields are in the rate's units, which --per scales.
SCALED = ("rate", "bias", "rmse", "width", "rmse_se", "width_se")


def view(table: ResultTable, paragraphs: Sequence[str]) -> View:
    records = table.records()
    measure = "amount" if "amount" in table.columns else "size"
    columns = [Column(f"pools x {measure}", [record["plan"] for record in records])]
    for key, (name, show) in _SHOWN.items():
        if any(_tells_something(record, key) for record in records):
            heading = _heading(table.settings, key, name)
            columns.append(Column(heading, [show(record[key]) for record in records]))
    columns.append(Column("method", [_method(record) for record in records], False))
    words = [notes.words_of(record) for record in records]
    grid = Grid([*columns, *notes.note_column(words)])
    return View(_TITLES[table.command], [*paragraphs[1:], grid], notes.legend(words), paragraphs[0])


def _tells_something(record: Mapping[str, Any], key: str) -> bool:
    repeats_the_plan = key == "pools_needed" and record.get(key) == record["pools"]
    return record.get(key) is not None and not repeats_the_plan


def _heading(settings: Mapping[str, Any], key: str, name: str) -> str:
    if key in SCALED:
        return numbers.rate_name(settings, name)
    return name.format(
        versus=settings.get("versus"), target=typed_percent(settings.get("target", 0))
    )


def _method(record: Mapping[str, object]) -> str:
    errors = [
        f"{key} {numbers.figure(se, 2)}"
        for key in ("power", "rmse", "width", "coverage")
        if isinstance(se := record.get(f"{key}_se"), float)
    ]
    return f"{record['method']}" + (f" (se: {', '.join(errors)})" if errors else "")
