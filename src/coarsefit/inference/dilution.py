"""What a dilution assay reports beside the rate: its bias, and how improbable its pattern is."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr

from coarsefit.arrays import Bools, Floats, Ints, blocks, members, sum_by
from coarsefit.inference.estimators import bias_adjusted
from coarsefit.inference.maximum import maximise
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.probabilities import ReportProbabilities

RARE = 0.01  # A pattern is improbable if its rarity and its tail probability are both below this.
_COUNTS = 65  # A sum over more counts than this is taken over evenly spaced ones.
_STEEPEST_TILT = 30.0


class Patterns(NamedTuple):
    """One entry for each group; NaN where undefined."""

    adjusted: Floats  # The most probable number less its bias.
    rarity: Floats
    improbable: Bools


class _Series(NamedTuple):
    """For each dilution of each group, a binomial number of pools with the second report."""

    group: Ints
    pools: Floats
    seen: Floats
    t: Floats  # One pool gives the first report with probability exp(-t).

    def deviations(self, counts: Floats) -> Floats:
        """The log of the likeliest count's probability over that of each of these."""
        mode = np.minimum(np.floor((self.pools + 1) * -np.expm1(-self.t)), self.pools)
        best = BINOMIAL.mass(mode, self.pools, self.t).value
        return np.maximum(best - BINOMIAL.mass(counts, self.pools, self.t).value, 0)

    def take(self, groups: Ints, among: int) -> "_Series":
        index, group = members(np.searchsorted(self.group, np.arange(among + 1)), groups)
        return _Series(group, self.pools[index], self.seen[index], self.t[index])


def judge_patterns(cells: Cells) -> Patterns:
    """The rarity is a pattern's probability over the likeliest pattern's, at the estimate.

    It falls with every further dilution, so alone it would flag any long series.
    """
    adjusted, rarity = np.full((2, cells.groups), np.nan)
    improbable = np.zeros(cells.groups, dtype=np.bool_)
    for block in cells.batches():
        top = maximise(cells.take(block), depth=0)
        value = bias_adjusted(top)
        adjusted[block] = np.where(value >= 0, value, np.nan)
        if len(cells.rule.reports) != 2:
            continue
        series = _series(top.cells, top.log_intensity)
        total = sum_by(series.group, series.deviations(series.seen), len(block))
        rarity[block] = np.where(top.identified, np.exp(-total), np.nan)
        rare = np.flatnonzero(rarity[block] < RARE)
        for part in blocks(np.bincount(series.group)[rare] * _COUNTS):
            if len(chosen := rare[part]):
                tail = _tail_probability(series.take(chosen, len(block)), total[chosen])
                improbable[block[chosen]] = tail < RARE
    return Patterns(adjusted, rarity, improbable)


def _series(cells: Cells, log_intensity: Floats) -> _Series:
    strata = cells.strata
    seen = sum_by(cells.stratum, cells.pools * cells.code, len(strata.size))
    first = ReportProbabilities.of(cells.rule, cells.hidden, strata.size, strata.code)
    t = np.clip(-first.log(log_intensity[strata.group]), 1e-200, 600)
    return _Series(strata.group, strata.pools, seen, t)


def _tail_probability(series: _Series, total: Floats) -> Floats:
    """The probability of a pattern at least as rare, by the saddlepoint approximation.

    Minus the log of the rarity is a sum of independent deviations, with cumulant function K. With
    K'(s) = total, w = sqrt(2 (s total - K)) and u = s sqrt(K''), its tail is that of the normal
    distribution past w + log(u / w) / w. Chernoff's bound exp(-w^2 / 2) serves at the far end.
    """
    groups = len(total)
    deviation, log_weight = _distributions(series)
    starts = np.searchsorted(series.group, np.arange(groups + 1))

    def cumulants(chosen: Ints, tilt: Floats) -> tuple[Floats, Floats, Floats]:
        index, group = members(starts, chosen)
        values = deviation[:, index]
        tilted = log_weight[:, index] + tilt[group] * values
        log_sum = logsumexp(tilted, axis=0)
        weight = np.exp(tilted - log_sum)
        mean = (weight * values).sum(axis=0)
        variance = (weight * (values - mean) ** 2).sum(axis=0)
        value, slope, curvature = (sum_by(group, k, len(chosen)) for k in (log_sum, mean, variance))
        return value, slope, curvature

    def equations(chosen: Ints) -> Evaluate:
        def evaluate(tilt: Floats) -> tuple[Floats, Floats]:
            _, slope, curvature = cumulants(chosen, tilt)
            return slope - total[chosen], curvature

        return evaluate

    tilt = solve(equations, np.full(groups, _STEEPEST_TILT), np.zeros(groups), np.full(groups, 0.5))
    value, _, curvature = cumulants(np.arange(groups), tilt)
    with np.errstate(all="ignore"):
        w = np.sqrt(2 * np.maximum(tilt * total - value, 0))
        tail = ndtr(-w - np.log(tilt * np.sqrt(curvature) / w) / w)
    return np.where(w < 1, 1.0, np.fmin(tail, np.exp(-(w**2) / 2)))


def _distributions(series: _Series) -> tuple[Floats, Floats]:
    """The deviations that each dilution may give, in a column, and their log probabilities."""
    mean = series.pools * -np.expm1(-series.t)
    reach = np.maximum(8 * np.sqrt(mean * np.exp(-series.t)), _COUNTS // 2)
    step = np.ceil(reach / (_COUNTS // 2))
    last_start = np.maximum(series.pools - step * (_COUNTS - 1), 0)
    start = np.clip(np.rint(mean) - step * (_COUNTS // 2), 0, last_start)
    counts = start + step * np.arange(min(_COUNTS, series.pools.max() + 1))[:, None]
    deviation = series.deviations(np.minimum(counts, series.pools))
    log_weight = np.where(counts <= series.pools, -deviation, -np.inf)
    return deviation, log_weight - logsumexp(log_weight, axis=0)
