"""Whether the data show the rate to be below a threshold, in one sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit.tables.regrouping import overall_rows
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.view import Column

_VERDICTS = {True: "yes", False: "not shown", None: numbers.NONE}


def columns(records: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> list[Column]:
    bounds = [numbers.figure(r["upper_bound"], _digits(r, settings)) for r in records]
    verdicts = [_VERDICTS[record["below_threshold"]] for record in records]
    verdict = Column(f"below {numbers.short(settings['threshold'], 10)}", verdicts, False)
    if settings.get("side") == "upper" and settings["bound"] == settings["interval"]:
        return [verdict]
    return [Column(numbers.level_name({**settings, "side": "upper"}), bounds), verdict]


def sentence(table: ResultTable) -> str:
    """A row for all is not one of the groups."""
    is_whole = overall_rows(table.groups, table.options)
    if is_whole.all() or not is_whole.any():
        return _verdict(table)
    text = _verdict(table.take(np.flatnonzero(~is_whole)), counted=True)
    wholes = [table.columns["below_threshold"][row] for row in np.flatnonzero(is_whole)]
    if len(wholes) > 1:
        return text
    return f"{text} For the whole, they {'show' if wholes[0] else 'do not show'} it."


def _verdict(table: ResultTable, counted: bool = False) -> str:
    records = table.records()
    settings = table.settings
    threshold = quantities.scaled(table, numbers.short(settings["threshold"], 10))
    level = numbers.level_name({**settings, "side": "upper"})
    bound = f"one-sided {notes.INTERVALS[settings['bound']]} {level}"
    warned = any({"poor-fit", "worse-than-chance"} & set(record["notes"]) for record in records)
    ending = ", but see the warning below." if warned else "."
    if counted or len(records) != 1:
        passed = sum(record["below_threshold"] is True for record in records)
        return (
            f"The data show the rate to be below {threshold} in {passed:,} of {len(records):,} "
            f"groups, each judged alone by its {bound}{ending}"
        )
    (record,) = records
    if record["below_threshold"] is None:
        return f"With no upper bound, the data do not show the rate to be below {threshold}."
    value = numbers.figure(record["upper_bound"], _digits(record, settings))
    return (
        f"The data {'show' if record['below_threshold'] else 'do not show'} the rate to be below "
        f"{threshold}: the {bound} is {quantities.scaled(table, value)}{ending}"
    )


def _digits(record: Mapping[str, Any], settings: Mapping[str, Any]) -> int:
    """Enough to tell the bound from the threshold."""
    for digits in range(4, 12):
        pair = (record["upper_bound"], settings["threshold"])
        if pair[0] is None or len({f"{value:.{digits}g}" for value in pair}) == 2:
            return digits
    return 4
