"""Where a likelihood is worth looking at."""

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.intervals.ratio import log_intensities_within
from coarsefit.inference.maximum import maximise
from coarsefit.model.cells import Cells

_DROP = 6.0  # Down to 1/400 of the maximum.


def visible_range(cells: Cells) -> tuple[Floats, Floats]:
    """The rates between which each group's likelihood has its shape. NaN with no pools."""
    ends = np.full((2, cells.groups), np.nan)
    for block in cells.batches():
        top = maximise(cells.take(block))
        low, high, _ = log_intensities_within(top, np.full(len(block), _DROP))
        low, high = cells.hidden.rate(np.array([low, high]))
        # An amount's likelihood may level off; the smallest amount says where.
        smallest = top.cells.size[top.cells.starts[:-1]]
        high = np.where(np.isinf(high), (2 * cells.rule.edges[-1] + 6) / smallest + 2 * low, high)
        width = high - low
        near_limit = cells.hidden.limit - high < width
        ends[:, block] = (
            np.where(low < width, 0, low),
            np.where(near_limit, cells.hidden.limit, high),
        )
    return ends[0], ends[1]


def round_steps(low: float, high: float, steps: int, limit: float) -> Floats:
    """About `steps` round rates that span a range."""
    rough = (high - low) / steps
    power = int(np.floor(np.log10(rough)))
    step = next(s for s in (1, 2, 5, 10) if s * 10.0**power >= rough * (1 - 1e-9))
    first = np.floor(low / (step * 10.0**power))
    last = np.ceil(high / (step * 10.0**power) - 1e-9)
    rates = [float(f"{k * step}e{power}") for k in range(int(first), int(last) + 1)]
    return np.unique(np.minimum(rates, limit))
