"""What a dilution assay reports beside the rate."""

import numpy as np

from coarsefit.arrays import Floats, sum_by
from coarsefit.inference.estimators import bias_adjusted
from coarsefit.inference.maximum import maximise
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.probabilities import ReportProbabilities


def adjusted_and_rarity(cells: Cells) -> Floats:
    """The bias-adjusted most probable number, and the rarity index. NaN where undefined."""
    values = np.full((2, cells.groups), np.nan)
    for block in cells.batches():
        top = maximise(cells.take(block), depth=0)
        adjusted = bias_adjusted(top)
        values[0, block] = np.where(adjusted >= 0, adjusted, np.nan)
        if len(cells.rule.reports) == 2:
            values[1, block] = np.where(
                top.identified, _rarity(top.cells, top.log_intensity), np.nan
            )
    return values


def _rarity(cells: Cells, log_intensity: Floats) -> Floats:
    """The outcome's probability over that of the most probable outcome, at the estimate."""
    strata = cells.strata
    second = sum_by(cells.stratum, cells.pools * cells.code, len(strata.size))
    first = ReportProbabilities.of(cells.rule, cells.hidden, strata.size, strata.code)
    t = np.clip(-first.log(log_intensity[strata.group]), 1e-200, 600)
    mode = np.minimum(np.floor((strata.pools + 1) * -np.expm1(-t)), strata.pools)
    seen, best = (BINOMIAL.mass(count, strata.pools, t).value for count in (second, mode))
    return np.exp(np.minimum(sum_by(strata.group, seen - best, cells.groups), 0))
