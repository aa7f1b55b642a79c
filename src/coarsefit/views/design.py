"""The answer to a design question, over its alternatives."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from coarsefit.arrays import Floats
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.view import Column, Grid, View


class Chart(NamedTuple):
    """Lines over one axis, with the recommended point and the target."""

    x_label: str
    y_label: str
    lines: Mapping[str, tuple[Sequence[float] | Floats, Sequence[float] | Floats]]
    chosen: tuple[float | Sequence[float], float]  # A mix of sizes has several places.
    target: float | None = None
    log_x: bool = False
    share: bool = True  # Whether the heights are shares, to be shown as percentages.


def _figure(value: float | None) -> str:
    return numbers.figure(value, 3)


# The columns that a person reads, in order, wherever a question has them.
_SHOWN: Mapping[str, tuple[str, Callable[[float | None], str]]] = {
    "clusters": ("clusters", numbers.count),
    "cluster_pools": ("pools in each", numbers.count),
    "rate": ("at rate", numbers.short),
    "power": ("power", numbers.percent),
    "first_pools": ("first reached at", numbers.count),
    "large_sample_pools": ("large-sample pools", numbers.count),
    "probability": ("true detection", numbers.percent),
    "false_alarm": ("false alarm", numbers.percent),
    "pools_for_95": ("pools for 95% with false alarms", numbers.count),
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


def view(table: ResultTable) -> View:
    records = table.records()
    columns = [
        Column(
            f"pools x {'amount' if 'amount' in table.columns else 'size'}",
            [r["plan"] for r in records],
        )
    ]
    for key, (name, show) in _SHOWN.items():
        if any(record.get(key) is not None for record in records):
            heading = name.format(**table.settings)
            heading = (
                numbers.rate_name(table.settings, heading)
                if key in ("rate", "bias", "rmse", "width")
                else heading
            )
            columns.append(Column(heading, [show(record[key]) for record in records]))
    columns.append(Column("method", [_method(record) for record in records], False))
    words = [notes.words_of(record) for record in records]
    return View(
        table.settings["answer"], [Grid([*columns, *notes.note_column(words)])], notes.legend(words)
    )


def _method(record: Mapping[str, object]) -> str:
    errors = [
        f"{key} {numbers.figure(se, 2)}"
        for key in ("power", "rmse", "width", "coverage")
        if isinstance(se := record.get(f"{key}_se"), float)
    ]
    return f"{record['method']}" + (f" (se: {', '.join(errors)})" if errors else "")
