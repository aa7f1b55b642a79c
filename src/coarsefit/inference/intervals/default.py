"""The interval that is given when none is named: exact wherever it can be, and never empty.

It is Blaker's for two sides and the equal-tailed one for a single bound. An interval that holds
an exact one covers at least as often, so widening it keeps the guarantee.
"""

from dataclasses import replace

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.intervals.exact import MANY_POSITIVES, exact_ends
from coarsefit.inference.intervals.inversion import Search
from coarsefit.inference.intervals.ratio import lr
from coarsefit.inference.maximum import Maximum, depth_for, maximise
from coarsefit.model.cells import Cells

LR_USED = "lr-used"


def default(top: Maximum, confidence: Confidence) -> Limits:
    """Exact limits, moved out to the likelihood ratio's where the reports squeeze them.

    With test errors, reports can be unusual even at a boundary: fewer positives, say, than false
    alarms alone should give. An exact test then rejects nearly every rate, or all of them.
    """
    test = Search.blaker if confidence.side == "both" else Search.equal_tailed
    ends, inexact = exact_ends(top, confidence, test, MANY_POSITIVES)
    sides = np.array([[-1], [1]])
    short = ~(sides * ends > sides * top.log_intensity) & (top.log_intensity != sides * np.inf)
    suspect = short.any(axis=0) | ~top.identified
    if not top.cells.rule.error_free:
        suspect |= ~top.inside
    if (suspect & inexact).any() and not _ordered(top.cells):
        suspect &= ~inexact
    groups = np.flatnonzero(suspect)

    limits = top.cells.hidden.rate(ends)
    widened = np.zeros_like(inexact)
    if len(groups):
        least = _least_limits(top.take(groups), confidence)
        asked = np.array([[confidence.side != "upper"], [confidence.side != "lower"]])
        moved = ~(sides * limits[:, groups] >= sides * least * (1 - sides * 1e-7)) & asked
        limits[:, groups] = np.where(moved, least, limits[:, groups])
        widened[groups] = moved.any(axis=0) & (not top.cells.rule.error_free)
    return Limits(limits[0], limits[1], {LR_USED: inexact, "widened": widened & top.identified})


def _ordered(cells: Cells) -> bool:
    return cells.rule.complete and cells.rule.order(cells.hidden.most(cells.size).max()) is not None


def _least_limits(top: Maximum, confidence: Confidence) -> Floats:
    """The limits of `lr`, and at a boundary no tighter than if every pool had spoken for it.

    One more positive pool thus never lowers an upper limit.
    """
    low, high, _ = lr(top, confidence)
    groups = np.flatnonzero(top.identified & ~top.inside)
    if len(groups) and top.cells.rule.reports:
        design = top.cells.strata.take(groups)
        at_top = top.log_intensity[groups] > 0
        order = design.rule.order(design.hidden.most(design.size).max())
        assert order is not None
        counts = design.hidden.most(design.size)
        possible = design.rule.weights(np.where(at_top[design.group], counts, 0))[:, order] > 0
        highest = len(order) - 1 - possible[:, ::-1].argmax(axis=1)
        code = order[np.where(at_top[design.group], highest, possible.argmax(axis=1))]
        unanimous = lr(
            maximise(replace(design, code=code), depth_for(confidence.alpha)), confidence
        )
        low[groups] = np.where(at_top, np.minimum(low[groups], unanimous.low), low[groups])
        high[groups] = np.where(at_top, high[groups], np.maximum(high[groups], unanimous.high))
    return np.array([low, high])
