"""Wald intervals: the estimate, give or take z standard errors, on one scale or another.

A standard error means nothing at a boundary, so there each takes the limits of `lr`, with a note.
"""

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.intervals.ratio import lr
from coarsefit.inference.maximum import Maximum
from coarsefit.model import likelihood
from coarsefit.model.rules import is_perfect_alarm

_SIDES = np.array([[-1.0], [1.0]])


def wald(top: Maximum, confidence: Confidence) -> Limits:
    """mle +/- z / sqrt(I), cut to the range."""
    return _finish(top, confidence, top.rate + _stretch(top) * _margins(top, confidence))


def log_wald(top: Maximum, confidence: Confidence) -> Limits:
    """mle exp(+/- z / (mle sqrt(I)))."""
    return _on_log_scale(top, confidence, _margins(top, confidence))


def jarvis(top: Maximum, confidence: Confidence) -> Limits:
    """`log_wald` with the observed information, as Jarvis's MPN tables have it."""
    return _on_log_scale(top, confidence, _margins(top, confidence, -top.curvature))


def cloglog_wald(top: Maximum, confidence: Confidence) -> Limits:
    """Wald's interval for log(-log(1 - rate)), as ELDA has it; `log_wald` for an amount."""
    with np.errstate(over="ignore"):
        ends = top.cells.hidden.rate(_log_intensity(top) + _margins(top, confidence))
    return _finish(top, confidence, ends)


def share_wald(top: Maximum, confidence: Confidence) -> Limits:
    """Wald's interval for the share of positive pools, mapped to the rate, as in digital PCR."""
    cells = top.cells
    if not is_perfect_alarm(cells.rule) or len(cells.strata.size) > cells.groups:
        raise InputError(
            f"--interval share-wald is defined only for an alarm with no test errors, on pools of "
            f"one {cells.hidden.measure} in each group. Use --interval lr.",
            option="interval",
        )
    share = cells.positives() / cells.total()
    shares = share + _SIDES * confidence.z * np.sqrt(share * (1 - share) / cells.total())
    with np.errstate(divide="ignore"):
        log_intensity = np.log(-np.log1p(-np.clip(shares, 0, 1)) / cells.strata.size)
    return _finish(top, confidence, cells.hidden.rate(log_intensity))


def _log_intensity(top: Maximum) -> Floats:
    return np.where(top.inside, top.log_intensity, 0.0)


def _stretch(top: Maximum) -> Floats:
    return top.cells.hidden.rate_derivatives(_log_intensity(top))[0]


def _margins(top: Maximum, confidence: Confidence, information: Floats | None = None) -> Floats:
    """Minus and plus z standard errors of the log intensity."""
    if information is None:
        information = likelihood.moments(top.cells, _log_intensity(top)).information
    with np.errstate(divide="ignore"):
        return np.asarray(_SIDES * confidence.z / np.sqrt(np.maximum(information, 0)))


def _on_log_scale(top: Maximum, confidence: Confidence, margins: Floats) -> Limits:
    with np.errstate(all="ignore"):
        return _finish(top, confidence, top.rate * np.exp(_stretch(top) * margins / top.rate))


def _finish(top: Maximum, confidence: Confidence, ends: Floats) -> Limits:
    boundary = top.identified & ~top.inside
    ends = np.where(top.inside, np.clip(ends, 0, top.cells.hidden.limit), np.nan)
    if boundary.any():
        ends = np.where(boundary, lr(top, confidence)[:2], ends)
    return Limits(ends[0], ends[1], {"lr-at-boundary": boundary})
