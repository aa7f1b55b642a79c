"""`fit --threshold`: whether the data show the rate to be below a given one."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from coarsefit.errors import InputError, quoted
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.intervals.default import LR_USED
from coarsefit.inference.methods import Method
from coarsefit.jobs.rates import Rates
from coarsefit.model.hidden import Hidden
from coarsefit.model.numbers import exact
from coarsefit.model.reports import Origin, require_rates


def given_rate(value: float | Fraction | str, hidden: Hidden, option: str) -> float:
    """A rate as it was typed: 0.0005, 0.05% or 0.5/1000."""
    number = exact(value)
    if number is None or abs(number) > 1e300:
        raise InputError(
            f"--{option} takes a rate like 0.0005 or 0.5/1000, not {quoted(value)}.", option=option
        )
    return float(require_rates(hidden, number, option))


def remark_on_scale(origin: Origin, typed: object, rate: float, per: float, option: str) -> Origin:
    """Say so where a bare number may have been meant per so many."""
    if per == 1 or "/" in str(typed) or "%" in str(typed):
        return origin
    return origin.remarking(
        f"--{option} is not scaled by --per: {rate:g} is {rate * per:g} per {per:,}. For "
        f"{rate:g} per {per:,}, write {rate:g}/{per}."
    )


def bounding_method(interval: str | None, level: float) -> Method:
    """The one-sided bound that is held against a threshold: exact, unless another is named."""
    named = None if interval == "blaker" else interval
    return Method(named_interval=named, confidence=Confidence(level, "upper"))


def with_threshold(rates: Rates, bounds: Rates, threshold: float | Fraction | str) -> Rates:
    """The rates with a verdict for each group. `bounds` is the same fit with upper bounds."""
    table = rates.table
    per = table.settings["per"]
    limit = _threshold(threshold, rates.cells[0].hidden)
    bound = bounds.table.columns["high"]
    verdicts = [None if np.isnan(each) else bool(each < limit * per) for each in bound]
    notes = [
        (*own, LR_USED) if LR_USED in other and LR_USED not in own else own
        for own, other in zip(table.columns["notes"], bounds.table.columns["notes"], strict=True)
    ]
    columns = {"notes": notes, "upper_bound": bound, "below_threshold": verdicts}
    settings = {"threshold": limit * per, "bound": bounds.table.settings["interval"]}
    judged = replace(
        table,
        settings={**table.settings, **settings},
        columns={**table.columns, **columns},
        origin=remark_on_scale(table.origin, threshold, limit, per, "threshold"),
    )
    return replace(rates, table=judged)


def _threshold(value: float | Fraction | str, hidden: Hidden) -> float:
    number = exact(value)
    if number is not None and not 0 < number < hidden.limit:
        span = "above 0 and below 1" if hidden.limit == 1 else "above 0"
        raise InputError(
            f"--threshold must be a rate {span}, not {quoted(value)}. It is not scaled by --per: "
            "for 5 per 1,000, write 5/1000.",
            option="threshold",
        )
    return given_rate(value, hidden, "threshold")
