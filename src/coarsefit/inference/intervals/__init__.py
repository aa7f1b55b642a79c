"""Intervals for the rate. Each is the smallest that holds its accepted rates and the MLE."""

from collections.abc import Callable, Mapping

import numpy as np

from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.intervals import exact, ratio, score, wald
from coarsefit.inference.maximum import Maximum

Interval = Callable[[Maximum, Confidence], Limits]

INTERVALS: Mapping[str, Interval] = {
    "lr": ratio.lr,
    "lr-plain": ratio.lr_plain,
    "score": score.score,
    "skew-score": score.skew_score,
    "wald": wald.wald,
    "log-wald": wald.log_wald,
    "exact": exact.exact,
    "blaker": exact.blaker,
    "jarvis": wald.jarvis,
    "cloglog-wald": wald.cloglog_wald,
    "share-wald": wald.share_wald,
}


def interval_of(top: Maximum, method: Interval, confidence: Confidence) -> Limits:
    """A method's limits, widened to the MLE, and opened on the side that was not asked for."""
    low, high, notes = method(top, confidence)
    if confidence.side == "upper":
        low = np.zeros_like(low)
    if confidence.side == "lower":
        high = np.full_like(high, top.cells.hidden.limit)
    missing = np.isnan(low) | np.isnan(high)
    low = np.fmin(low, top.rate)
    high = np.fmax(high, top.rate)
    low[missing] = high[missing] = np.nan
    return Limits(low, high, {**notes, "empty-interval": missing & top.identified})
