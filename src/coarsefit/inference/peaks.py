"""One group's likelihood where it may have several peaks: each peak, and each range around them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.fitting import tidy
from coarsefit.inference.intervals.ratio import lr
from coarsefit.inference.maximum import Maximum


class Peak(NamedTuple):
    rate: float
    height: float  # The likelihood as a share of its maximum.


def peaks(top: Maximum) -> list[Peak]:
    """The local maxima, boundaries included, in order of rate."""
    land = top.landscape
    chosen = land.peak if top.several[0] else land.log_intensity == top.log_intensity[0]
    rates = tidy(top.cells.hidden.rate(land.log_intensity[chosen]))
    heights = np.exp(land.value[chosen] - top.loglik[0])
    return [Peak(*peak) for peak in zip(rates.tolist(), heights.tolist(), strict=True)]


def likelihood_ratio_ranges(top: Maximum, confidence: Confidence) -> list[tuple[float, float]]:
    """The separate ranges that the `lr` interval spans, without the rates ruled out between."""
    low, high, notes = lr(top, confidence)
    if not notes["split-interval"][0]:
        return [(float(low[0]), float(high[0]))]
    # The deepest valley within a split interval is ruled out, so each side can be taken alone.
    rates = top.cells.hidden.rate(top.landscape.log_intensity)
    within = (low < rates) & (rates < high)
    valley = rates[np.argmin(np.where(within, top.landscape.value, np.inf))]
    return [
        *likelihood_ratio_ranges(_only(top, rates < valley), confidence),
        *likelihood_ratio_ranges(_only(top, rates > valley), confidence),
    ]


def _only(top: Maximum, kept: Bools) -> Maximum:
    """The same maximum, with every turning point but the kept ones ruled out."""
    value = np.where(kept, top.landscape.value, -np.inf)
    return replace(top, landscape=top.landscape._replace(value=value))
