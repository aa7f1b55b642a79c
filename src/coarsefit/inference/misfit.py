"""A quick screen for data that grossly contradict their rule.

It compares the fitted model with two that have no rate at all and learn the reports' frequencies
as they go: one for each size apart, one for all sizes together. The mean of the two likelihood
ratios is an e-value, so by Markov's inequality a true model reaches ODDS at most once in ODDS
times, whatever the design. In practice it does so far less often.
"""

import numpy as np
from scipy.special import gammaln

from coarsefit.arrays import Bools, Floats, sum_by
from coarsefit.inference.maximum import Maximum
from coarsefit.model.cells import Cells

ODDS = 200
_GROSS = 0.1


def poor_fit(top: Maximum) -> Bools:
    """With enough pools any model is surely wrong, so the gap must also be gross.

    It is, if it is a tenth of the log-likelihood or has driven the estimate to a boundary.
    """
    cells, loglik = top.cells, top.loglik
    together = cells.retally(size=np.ones_like(cells.size))
    rival = np.logaddexp(_learning_loglik(cells), _learning_loglik(together)) - np.log(2)
    needed = np.maximum(np.log(ODDS), -_GROSS * loglik * top.inside)
    return np.asarray(rival - loglik > needed)


def _learning_loglik(cells: Cells) -> Floats:
    """The log-probability of the reports under a Polya urn of weight 1 for each size."""
    reports, count = len(cells.rule.reports), cells.code.astype(np.float64)
    prior = 1 / reports if reports else 1 / ((count + 1) * (count + 2))
    drawn = sum_by(cells.group, gammaln(cells.pools + prior) - gammaln(prior), cells.groups)
    return drawn - sum_by(cells.strata.group, gammaln(cells.strata.pools + 1), cells.groups)
