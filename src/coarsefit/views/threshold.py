"""Whether the data show the rate to be below a threshold, in one sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

from coarsefit.views import notes, numbers
from coarsefit.views.view import Column

_VERDICTS = {True: "yes", False: "not shown", None: numbers.NONE}


def columns(records: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> list[Column]:
    bounds = [numbers.figure(r["upper_bound"], _digits(r, settings)) for r in records]
    verdicts = [_VERDICTS[record["below_threshold"]] for record in records]
    verdict = Column(f"below {numbers.short(settings['threshold'], 10)}", verdicts, False)
    if settings.get("side") == "upper" and settings["bound"] == settings["interval"]:
        return [verdict]
    return [Column(numbers.level_name({**settings, "side": "upper"}), bounds), verdict]


def sentence(records: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> str:
    threshold = numbers.rate_name(settings, numbers.short(settings["threshold"], 10))
    level = numbers.level_name({**settings, "side": "upper"})
    bound = f"one-sided {notes.INTERVALS[settings['bound']]} {level}"
    warned = any({"poor-fit", "worse-than-chance"} & set(record["notes"]) for record in records)
    ending = ", but see the warning below." if warned else "."
    if len(records) != 1:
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
        f"{threshold}: the {bound} is {numbers.rate_name(settings, value)}{ending}"
    )


def _digits(record: Mapping[str, Any], settings: Mapping[str, Any]) -> int:
    """Enough to tell the bound from the threshold."""
    for digits in range(4, 12):
        pair = (record["upper_bound"], settings["threshold"])
        if pair[0] is None or len({f"{value:.{digits}g}" for value in pair}) == 2:
            return digits
    return 4
