"""The slope b in log(-log P(no success)) = a + b log(size), which is 1 for independent trials."""

import numpy as np

from coarsefit.arrays import Floats, Ints, sum_by
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells

_STEEPEST = 30.0


def fit_slopes(cells: Cells, log_intensity: Floats, family: Ints) -> tuple[Floats, Floats]:
    """One slope for each family of groups, with its standard error from the expected information.

    Each group has its own intercept, and its maximum at `log_intensity`. `family` is sorted and
    has no gaps. NaN where the likelihood keeps rising with the slope.
    """
    families = int(family[-1]) + 1
    log_size = np.log(cells.size) - (cells.total(np.log(cells.size)) / cells.total())[cells.group]

    def log_intensities(excess: Floats) -> Floats:
        """Each cell's log intensity, with the best intercepts for slopes of 1 + excess."""
        offset = excess[family][cells.group] * log_size

        def restrict(rows: Ints) -> Evaluate:
            def evaluate(intercept: Floats) -> tuple[Floats, Floats]:
                every = log_intensity.copy()
                every[rows] = intercept
                terms = cells.probabilities.terms(np.clip(every[cells.group] + offset, -200, 200))
                return cells.total(terms.slope)[rows], cells.total(terms.curvature)[rows]

            return evaluate

        intercept = solve(restrict, log_intensity - 60, log_intensity + 60, log_intensity)
        return np.clip(intercept[cells.group] + offset, -200, 200)

    def profile(excess: Floats) -> tuple[Floats, Floats]:
        """The score for the slope and its information, net of the intercepts."""
        at = log_intensities(excess)
        each = likelihood.pool_moments(cells.rule, cells.hidden, cells.size, at).information
        centred = (
            log_size - (cells.total(each * log_size) / (cells.total(each) + 1e-300))[cells.group]
        )
        score = cells.total(cells.probabilities.terms(at).slope * centred)
        information = cells.total(each * centred**2)
        return sum_by(family, score, families), sum_by(family, information, families)

    def restrict(rows: Ints) -> Evaluate:
        def evaluate(excess: Floats) -> tuple[Floats, None]:
            every = np.zeros(families)
            every[rows] = excess
            score, information = profile(every)
            return np.where(information > 1e-12, score, 0.0)[rows], None

        return evaluate

    far = np.full(families, _STEEPEST)
    excess = solve(restrict, -far, far)
    information = profile(excess)[1]
    found = (information > 1e-6) & (np.abs(excess) < _STEEPEST - 1e-6)
    return np.where(found, 1 + excess, np.nan), np.where(found, information, np.nan) ** -0.5
