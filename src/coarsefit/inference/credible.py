"""The mean, median and credible interval of every group's posterior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coarsefit import progress
from coarsefit.arrays import BLOCK, Bools, Floats, blocks
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.maximum import maximise
from coarsefit.inference.posterior import density
from coarsefit.inference.priors import Prior
from coarsefit.model.cells import Cells


class Summary(NamedTuple):
    """One entry for each group; NaN where there are no pools or the posterior is improper."""

    mean: Floats
    median: Floats
    low: Floats
    high: Floats
    below: Floats  # The probability of a rate below the given one.
    improper: Bools
    extended: Bools  # Where Jeffreys' interval was extended to a boundary.


def summarize(cells: Cells, prior: Prior, confidence: Confidence, below: float | None) -> Summary:
    hidden = cells.hidden
    values = np.full((5, cells.groups), np.nan)
    improper = np.zeros(cells.groups, dtype=np.bool_)
    extended = np.zeros(cells.groups, dtype=np.bool_)
    tested = np.flatnonzero(cells.total())
    runs = [run for run in blocks(np.diff(cells.starts)[tested] + 10, BLOCK // 8) if len(run)]
    for run in progress.track(runs, "Integrating"):
        block = tested[run]
        top = maximise(cells.take(block))
        found = density(top, prior)
        low = found.quantile(confidence.tail)
        high = found.quantile(1 - confidence.tail)
        if prior.name == "jeffreys":
            low = np.where(top.rate == 0, 0, low)
            high = np.where(top.rate == hidden.limit, hidden.limit, high)
            extended[block] = top.identified & ~top.inside
        probability = np.full(len(block), np.nan)
        if below is not None:
            probability = found.below(hidden.log_intensity(np.array(below)).item())
        each = [found.mean(), found.quantile(0.5), low, high, probability]
        values[:, block] = np.where(found.proper, each, np.nan)
        improper[block] = ~found.proper
    mean, median, low, high, probability = values
    return Summary(mean, median, low, high, probability, improper, extended)


def densities(cells: Cells, prior: Prior, rates: Sequence[Floats]) -> list[Floats]:
    """Each group's posterior density of the rate, at its own rising rates."""
    hidden = cells.hidden
    found = density(maximise(cells), prior)
    heights = []
    for group, each in enumerate(rates):
        # The ends are taken a little way in, since a density may be infinite there.
        last = (each[-2] + min(hidden.limit, 3 * each[-1])) / 2
        log_intensity = hidden.log_intensity(np.clip(each, each[1] / 2, last))
        heights.append(found.at(group, log_intensity) / hidden.rate_derivatives(log_intensity)[0])
    return heights
