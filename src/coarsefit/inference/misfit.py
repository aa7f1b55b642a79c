"""The warnings that go with every fit, chiefly for data that grossly contradict their rule.

The screen compares the fitted model with two that have no rate at all and learn the reports'
frequencies as they go: one for each size apart, one for all sizes together. The mean of the two
likelihood ratios is an e-value, so by Markov's inequality a true model reaches ODDS at most once
in ODDS times, whatever the design. In practice it does so far less often.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from coarsefit.arrays import Bools, Floats, Ints, rank, sum_by
from coarsefit.inference.maximum import maximum_loglik
from coarsefit.model.cells import Cells
from coarsefit.model.members import tests_of

ODDS = 200
_GROSS = 0.1


def fit_warnings(
    cells: Cells, loglik: Floats | None = None, at_boundary: Bools | None = None
) -> dict[str, Bools]:
    """The notes `poor-fit` and `worse-than-chance` of each group, for every command that fits.

    `loglik` is each group's maximum under the model that was fitted, for the ordered sequence of
    its pools, and `at_boundary` marks estimates at 0 or at the limit. The model is one rate unless
    they are given. A richer model is judged by its own maximum, since it may explain what one rate
    cannot; where that is NaN, one rate's stands in.
    """
    if loglik is None or at_boundary is None:
        log_intensity, one_rate = maximum_loglik(cells)
        loglik = one_rate if loglik is None else np.fmax(loglik, one_rate)
        at_boundary = np.isinf(log_intensity) if at_boundary is None else at_boundary
    tested = np.diff(cells.starts) > 0
    backwards = any(sum(test.accuracy) < 1 for test in tests_of(cells.rule).values())
    return {
        "poor-fit": tested & _poor_fit(cells, loglik, at_boundary),
        "worse-than-chance": tested & backwards,
    }


def _poor_fit(cells: Cells, loglik: Floats, at_boundary: Bools) -> Bools:
    """With enough pools any model is surely wrong, so the gap must also be gross.

    It is, if it is a tenth of the log-likelihood or has driven the estimate to a boundary.
    """
    if not cells.rule.complete:
        return np.zeros(cells.groups, dtype=np.bool_)
    apart = _learning_loglik(cells, cells.strata.group, cells.strata.pools)
    together = _learning_loglik(_sizes_together(cells), np.arange(cells.groups), cells.total())
    rival = np.logaddexp(apart, together) - np.log(2)
    needed = np.maximum(np.log(ODDS), np.where(at_boundary, 0, -_GROSS * loglik))
    return np.asarray(rival - loglik > needed)


def _sizes_together(cells: Cells) -> Cells:
    """Each group's histogram of reports, whatever the pools' sizes."""
    code, codes = rank(cells.code, int(cells.code.max(initial=0)) + 1)
    place, count = rank(cells.group * codes + code, cells.groups * codes)
    example = np.empty(count, dtype=np.int64)
    example[place] = np.arange(len(place))
    return replace(
        cells,
        group=cells.group[example],
        size=np.ones(count),
        code=cells.code[example],
        pools=sum_by(place, cells.pools, count),
    )


def _learning_loglik(cells: Cells, urn_group: Ints, urn_pools: Floats) -> Floats:
    """The log-probability of the reports under Polya urns that each begin with a weight of 1."""
    if cells.rule.reports:
        drawn = _log_rising(1 / len(cells.rule.reports), cells.pools)
    else:
        prior = 1 / ((cells.code + 1.0) * (cells.code + 2.0))
        drawn = gammaln(cells.pools + prior) - gammaln(prior)
    draws = sum_by(urn_group, _log_rising(1, urn_pools), cells.groups)
    return sum_by(cells.group, drawn, cells.groups) - draws


def _log_rising(first: float, terms: Floats) -> Floats:
    """log(first (first + 1) ...), with so many terms. Small numbers of them are looked up."""
    most = terms.max(initial=0)
    if most < len(terms):
        table = gammaln(np.arange(most + 1) + first) - gammaln(first)
        return np.asarray(table[terms.astype(np.int64)])
    return np.asarray(gammaln(terms + first) - gammaln(first))
