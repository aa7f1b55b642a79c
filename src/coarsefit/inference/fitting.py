"""The estimate, interval, status and notes of every group."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.inference.confidence import Limits
from coarsefit.inference.estimators import ESTIMATORS
from coarsefit.inference.intervals import INTERVALS, interval_of
from coarsefit.inference.intervals.default import LR_USED
from coarsefit.inference.maximum import DEPTH, Maximum, depth_for, maximise
from coarsefit.inference.methods import Method
from coarsefit.inference.misfit import fit_warnings
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.rules import is_perfect_alarm

STATUSES = ("ok", "at-zero", "at-limit", "not-identified", "no-data")
OK, AT_ZERO, AT_LIMIT, NOT_IDENTIFIED, NO_DATA = range(len(STATUSES))


@dataclass(frozen=True)
class Estimates:
    """One entry for each group; NaN where there is no value."""

    rate: Floats
    low: Floats
    high: Floats
    loglik: Floats  # The maximum, whatever the estimator.
    log_intensity: Floats  # Of the maximum.
    status: Ints
    notes: Mapping[str, Bools]
    # The method that gave the limits. Where groups differ, the note `lr-used` marks the others.
    interval: str | None = None


def estimate(cells: Cells, method: Method | None = None) -> Estimates:
    """Every group's estimate with its limits."""
    method = method or Method()
    depth = depth_for(method.confidence.alpha)
    found = _estimate(cells, method.estimator, depth, lambda top: _interval(top, method))
    notes = dict(found.notes)
    if method.named_interval is None:
        # The default holds the estimate, whichever estimator gave it.
        low = np.where(found.rate < found.low, found.rate, found.low)
        high = np.where(found.rate > found.high, found.rate, found.high)
        notes.pop("estimate-outside-interval", None)
        found = replace(found, low=low, high=high, notes=notes)
    tested = found.status != NO_DATA
    if LR_USED in notes and notes[LR_USED][tested].all():
        del notes[LR_USED]
        return replace(found, notes=notes, interval="lr")
    return replace(found, interval=method.interval)


def point_estimates(cells: Cells, estimator: str = "mle") -> Estimates:
    """The estimates, statuses and warnings alone, which is quicker. The limits are NaN."""

    def no_limits(top: Maximum) -> Limits:
        missing = np.full(top.cells.groups, np.nan)
        return Limits(missing, missing, {})

    return _estimate(cells, estimator, DEPTH, no_limits)


def _estimate(
    cells: Cells, estimator: str, depth: float, limits_of: Callable[[Maximum], Limits]
) -> Estimates:
    values = np.full((5, cells.groups), np.nan)
    status = np.full(cells.groups, NO_DATA)
    notes: dict[str, Bools] = defaultdict(lambda: np.zeros(cells.groups, dtype=np.bool_))
    for block in progress.track(cells.batches(), "Fitting"):
        top = maximise(cells.take(block), depth)
        rate, estimator_notes = ESTIMATORS[estimator](top)
        low, high, interval_notes = limits_of(top)
        log_intensity = np.where(top.identified, top.log_intensity, np.nan)
        rate, low, high = tidy(np.array([np.where(top.identified, rate, np.nan), low, high]))
        values[:, block] = rate, low, high, top.loglik, log_intensity
        status[block] = np.select(
            [~top.identified, log_intensity == -np.inf, log_intensity == np.inf],
            [NOT_IDENTIFIED, AT_ZERO, AT_LIMIT],
            OK,
        )
        found = {
            "several-maxima": top.several,
            **estimator_notes,
            **interval_notes,
            "estimate-outside-interval": (rate < low) | (rate > high),
            **fit_warnings(top.cells, top.loglik, ~top.inside),
        }
        for note, marked in found.items():
            notes[note][block] = marked
    rate, low, high, loglik, log_intensity = values
    return Estimates(rate, low, high, loglik, log_intensity, status, dict(notes))


def tidy(values: Floats) -> Floats:
    """Drop the solver's last-digit noise where a short decimal, such as 0.625, lies within it."""
    with np.errstate(all="ignore"):
        scale = 10 ** (7 - np.floor(np.log10(np.abs(values))))
        short = np.round(values * scale) / scale
        return np.where(np.abs(short - values) <= 1e-14 * np.abs(values), short, values)


def _too_tight(top: Maximum, method: Method, low: Floats, high: Floats) -> Bools:
    """Reports that are unlikely even at the boundary make a test reject nearly every rate."""
    boundary = top.identified & ~top.inside
    if top.cells.rule.error_free or method.named_interval in (None, "lr") or not boundary.any():
        return np.zeros_like(boundary)
    usual = interval_of(top, INTERVALS["lr"], method.confidence)
    hidden = top.cells.hidden
    # On the scale of the intensity, a limit is as easily compared near 1 as near 0.
    tight_high = 2 * hidden.intensity(high) < hidden.intensity(usual.high)
    tight_low = hidden.intensity(low) > 2 * hidden.intensity(usual.low)
    return np.asarray(boundary & np.where(top.log_intensity < 0, tight_high, tight_low))


def _interval(top: Maximum, method: Method) -> Limits:
    cells = top.cells
    low, high, notes = interval_of(top, method.limits, method.confidence)
    notes = {**notes, "limit-too-tight": _too_tight(top, method, low, high)}
    if not (is_perfect_alarm(cells.rule) and cells.hidden is BINOMIAL):
        return Limits(low, high, notes)
    cases = (
        (method.if_all_negative, top.rate == 0),
        (method.if_unpooled, (top.rate > 0) & (cells.total(cells.size) == cells.total())),
    )
    for convention, applies in cases:
        if convention is not None and applies.any():
            other = interval_of(top, convention[1], method.confidence)
            low, high = np.where(applies, other[:2], (low, high))
            notes = {note: marked & ~applies for note, marked in notes.items()} | {
                convention[0]: applies
            }
    return Limits(low, high, notes)
